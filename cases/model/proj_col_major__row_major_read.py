# expect: FAILED MISMATCH
# why: the column-major weight is indexed as if it were row-major
# witness: T=1
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].attn.k_proj",
    grid=("cdiv(T, BLOCK_M)", "N // BLOCK_N"),
    bind={"BLOCK_M": 32, "BLOCK_N": 128, "BLOCK_K": 128},
    layout={"w_ptr": tfe.layout.col_major()},
)
@triton.jit
def col_major_matmul_kernel(
    x_ptr,
    w_ptr,
    y_ptr,
    T,
    N: tl.constexpr,
    K: tl.constexpr,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
):
    rows = (tl.program_id(0).to(tl.int64) * BLOCK_M + tl.arange(0, BLOCK_M))[:, None]
    cols = (tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N))[None, :]
    acc = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, K, BLOCK_K):
        ks = start + tl.arange(0, BLOCK_K)
        x = tl.load(x_ptr + rows * K + ks[None, :], mask=rows < T, other=0.0)
        w = tl.load(w_ptr + cols * K + ks[:, None])
        acc = tl.dot(x, w, acc)
    tl.store(y_ptr + rows * N + cols, acc.to(y_ptr.dtype.element_ty), mask=rows < T)
