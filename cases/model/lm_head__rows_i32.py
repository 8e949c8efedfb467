# expect: FAILED OVERFLOW|OUT_OF_BOUNDS
# why: row * 248320 wraps in i32 from T = 8650
# witness: T=8650 program=270,0
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:lm_head",
    grid=("cdiv(T, BLOCK_M)", "N // BLOCK_N"),
    bind={"BLOCK_M": 32, "BLOCK_N": 128, "BLOCK_K": 128},
)
@triton.jit
def lm_head_kernel(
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
    rows = (tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M))[:, None]
    cols = (tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N))[None, :]
    acc = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, K, BLOCK_K):
        ks = start + tl.arange(0, BLOCK_K)
        x = tl.load(x_ptr + rows * K + ks[None, :], mask=rows < T, other=0.0)
        w = tl.load(w_ptr + cols * K + ks[:, None])
        acc = tl.dot(x, w, acc)
    tl.store(y_ptr + rows * N + cols, acc.to(y_ptr.dtype.element_ty), mask=rows < T)
