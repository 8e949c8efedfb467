# expect: PROVED
# why: every config's BLOCK_N divides N = 48 and its BLOCK_K divides K, so only rows need a mask
import triton
import triton.language as tl

import theformalera as tfe


@tfe.implements(
    "Qwen/Qwen3.8-27B@1.0:layers[*].gdn.in_proj_a", grid=("cdiv(T, BLOCK_M)", "cdiv(N, BLOCK_N)")
)
@triton.autotune(
    configs=[
        triton.Config({"BLOCK_M": 16, "BLOCK_N": 16, "BLOCK_K": 256}, num_warps=2),
        triton.Config({"BLOCK_M": 64, "BLOCK_N": 16, "BLOCK_K": 128}, num_warps=4),
        triton.Config({"BLOCK_M": 128, "BLOCK_N": 16, "BLOCK_K": 64}, num_warps=4),
    ],
    key=["T"],
)
@triton.jit
def narrow_matmul_kernel(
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
    cols = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    acc = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, K, BLOCK_K):
        ks = (start + tl.arange(0, BLOCK_K))[None, :]
        x = tl.load(x_ptr + rows * K + ks, mask=rows < T, other=0.0)
        w = tl.load(w_ptr + cols[:, None] * K + ks)
        acc += tl.dot(x, tl.trans(w))
    tl.store(y_ptr + rows * N + cols[None, :], acc.to(y_ptr.dtype.element_ty), mask=rows < T)
