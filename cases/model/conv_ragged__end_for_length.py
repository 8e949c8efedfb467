# expect: FAILED OUT_OF_BOUNDS|RACE|MISMATCH|UNDEFINED
# why: the sequence's end offset is used as its length, so later sequences run past their end
# witness: B=2 S=2 len=2,2
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].gdn.conv",
    grid=("cdiv(S, BLOCK_S)", "C // BLOCK_C", "B"),
    bind={"BLOCK_S": 8, "BLOCK_C": 512},
    layout={
        "x_ptr": tfe.layout.ragged("cu_seqlens", inner=tfe.layout.strided("stride_x", 1)),
        "y_ptr": tfe.layout.ragged("cu_seqlens"),
    },
)
@triton.jit
def conv_kernel(
    x_ptr,
    w_ptr,
    y_ptr,
    cu_seqlens,
    stride_x,
    C: tl.constexpr,
    taps: tl.constexpr,
    BLOCK_S: tl.constexpr,
    BLOCK_C: tl.constexpr,
):
    s = (tl.program_id(0) * BLOCK_S + tl.arange(0, BLOCK_S))[:, None]
    c = (tl.program_id(1) * BLOCK_C + tl.arange(0, BLOCK_C))[None, :]
    b = tl.program_id(2)
    begin = tl.load(cu_seqlens + b).to(tl.int64)
    length = tl.load(cu_seqlens + b + 1)

    acc = tl.zeros((BLOCK_S, BLOCK_C), tl.float32)
    for j in tl.static_range(taps):
        src = s - (taps - 1) + j
        x = tl.load(x_ptr + (begin + src) * stride_x + c, mask=(src >= 0) & (s < length), other=0.0)
        acc += x.to(tl.float32) * tl.load(w_ptr + c * taps + j).to(tl.float32)
    y = acc * tl.sigmoid(acc)
    tl.store(y_ptr + (begin + s) * C + c, y.to(y_ptr.dtype.element_ty), mask=s < length)
