# expect: FAILED MISMATCH
# why: with BLOCK_K = 256 one step covers two scale blocks and uses the first one's scale for both
# witness: T=1 BLOCK_K=256
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].mlp.down_proj",
    grid=("cdiv(T, BLOCK_M)", "N // BLOCK_N"),
    bind={"GROUP": 128, "BLOCK_M": 16, "BLOCK_N": 256, "BLOCK_K": [128, 256]},
    layout={"w_ptr": tfe.layout.blockwise_scaled(128, "scale_ptr")},
)
@triton.jit
def fp8_matmul_kernel(
    x_ptr,
    w_ptr,
    scale_ptr,
    y_ptr,
    T,
    N: tl.constexpr,
    K: tl.constexpr,
    GROUP: tl.constexpr,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
):
    rows = (tl.program_id(0).to(tl.int64) * BLOCK_M + tl.arange(0, BLOCK_M))[:, None]
    cols = (tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N))[None, :]
    scale_row = scale_ptr + cols // GROUP * (K // GROUP)
    acc = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, K, BLOCK_K):
        ks = start + tl.arange(0, BLOCK_K)
        x = tl.load(x_ptr + rows * K + ks[None, :], mask=rows < T, other=0.0)
        w = tl.load(w_ptr + cols * K + ks[:, None]).to(x.dtype)
        acc += tl.dot(x, w) * tl.load(scale_row + start // GROUP)
    tl.store(y_ptr + rows * N + cols, acc.to(y_ptr.dtype.element_ty), mask=rows < T)
