# expect: FAILED MISMATCH
# why: the column-major scale table is indexed as if it were row-major
# witness: T=1
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_z",
    grid=("cdiv(T, BLOCK_M)", "N // GROUP"),
    bind={"GROUP": 128, "BLOCK_M": 32},
    layout={
        "w_ptr": tfe.layout.blockwise_scaled((128, 128), "scale_ptr", inner=tfe.layout.col_major()),
        "scale_ptr": tfe.layout.col_major(),
    },
)
@triton.jit
def fp8_col_major_kernel(
    x_ptr,
    w_ptr,
    scale_ptr,
    y_ptr,
    T,
    N: tl.constexpr,
    K: tl.constexpr,
    GROUP: tl.constexpr,
    BLOCK_M: tl.constexpr,
):
    rows = (tl.program_id(0).to(tl.int64) * BLOCK_M + tl.arange(0, BLOCK_M))[:, None]
    block_n = tl.program_id(1)
    cols = (block_n * GROUP + tl.arange(0, GROUP))[None, :]
    acc = tl.zeros((BLOCK_M, GROUP), tl.float32)
    for block_k in range(K // GROUP):
        ks = block_k * GROUP + tl.arange(0, GROUP)
        x = tl.load(x_ptr + rows * K + ks[None, :], mask=rows < T, other=0.0)
        scale = tl.load(scale_ptr + block_n * (K // GROUP) + block_k)
        w = tl.load(w_ptr + ks[:, None] * N + cols).to(tl.float32) * scale
        acc = tl.dot(x, w.to(x.dtype), acc)
    tl.store(y_ptr + rows * N + cols, acc.to(y_ptr.dtype.element_ty), mask=rows < T)
