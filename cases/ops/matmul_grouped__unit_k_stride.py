# expect: FAILED MISMATCH|UNDEFINED
# why: a advances as if its K stride were 1, which fails for a transposed a past the first block
# witness: M=2 N=2 K=33 stride_am=1 stride_ak=2 BLOCK_M=32 BLOCK_N=32 BLOCK_K=32 GROUP=4
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/matmul-grouped-0284@1.0")


@spec.node(
    "matmul",
    inputs={"a": "fp16[M, K]", "b": "fp16[K, N]"},
    outputs={"c": "fp16[M, N]"},
    dims={"M": (1, 32768), "N": (1, 32768), "K": (1, 32768)},
)
def matmul(a, b):
    return a @ b


@tfe.implements("ops/matmul-grouped-0284@1.0:matmul", grid=("cdiv(M, BLOCK_M) * cdiv(N, BLOCK_N)",))
@triton.autotune(
    configs=[
        triton.Config({"BLOCK_M": 32, "BLOCK_N": 32, "BLOCK_K": 32, "GROUP": 4}, num_warps=2),
        triton.Config({"BLOCK_M": 64, "BLOCK_N": 128, "BLOCK_K": 32, "GROUP": 8}, num_warps=4),
        triton.Config({"BLOCK_M": 128, "BLOCK_N": 64, "BLOCK_K": 64, "GROUP": 8}, num_warps=8),
    ],
    key=["M", "N", "K"],
)
@triton.jit
def matmul_grouped_kernel(
    a_ptr,
    b_ptr,
    c_ptr,
    M,
    N,
    K,
    stride_am,
    stride_ak,
    stride_bk,
    stride_bn,
    stride_cm,
    stride_cn,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
    GROUP: tl.constexpr,
):
    per_group = GROUP * tl.cdiv(N, BLOCK_N)
    top = tl.program_id(0) // per_group * GROUP
    within = tl.program_id(0) % per_group
    height = tl.minimum(GROUP, tl.cdiv(M, BLOCK_M) - top)
    rows = (top + within % height) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    cols = (within // height) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]

    ks = tl.arange(0, BLOCK_K)
    a_ptrs = a_ptr + rows * stride_am + ks[None, :] * stride_ak
    b_ptrs = b_ptr + ks[:, None] * stride_bk + cols * stride_bn
    acc = tl.zeros([BLOCK_M, BLOCK_N], dtype=tl.float32)
    for start in range(0, K, BLOCK_K):
        live = ks < K - start
        a = tl.load(a_ptrs, mask=(rows < M) & live[None, :], other=0.0)
        b = tl.load(b_ptrs, mask=live[:, None] & (cols < N), other=0.0)
        acc = tl.dot(a, b, acc)
        a_ptrs += BLOCK_K
        b_ptrs += BLOCK_K * stride_bk
    c_ptrs = c_ptr + rows * stride_cm + cols * stride_cn
    tl.store(c_ptrs, acc.to(c_ptr.dtype.element_ty), mask=(rows < M) & (cols < N))
