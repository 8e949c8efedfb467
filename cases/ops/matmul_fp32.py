# expect: PROVED warn=tf32-dot
# why: equal over the reals, but tl.dot on fp32 inputs defaults to tf32
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/matmul-fp32-7822@1.0")


@spec.node(
    "matmul",
    inputs={"a": "fp32[M, K]", "b": "fp32[K, N]"},
    outputs={"c": "fp32[M, N]"},
    dims={"M": (1, 32768), "N": (1, 32768), "K": (1, 32768)},
)
def matmul(a, b):
    return a @ b


@tfe.implements(
    "ops/matmul-fp32-7822@1.0:matmul",
    grid=("cdiv(M, BLOCK_M)", "cdiv(N, BLOCK_N)"),
    bind={"BLOCK_M": 64, "BLOCK_N": 64, "BLOCK_K": 32},
)
@triton.jit
def matmul_kernel(
    A,
    B,
    C,
    M,
    N,
    K,
    stride_a,
    stride_b,
    stride_c,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
):
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    cols = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    acc = tl.zeros([BLOCK_M, BLOCK_N], dtype=tl.float32)
    for i in range(tl.cdiv(K, BLOCK_K)):
        ks = i * BLOCK_K + tl.arange(0, BLOCK_K)
        a_mask = (rows < M) & (ks[None, :] < K)
        b_mask = (ks[:, None] < K) & (cols < N)
        a = tl.load(A + rows * stride_a + ks[None, :], mask=a_mask, other=0.0)
        b = tl.load(B + ks[:, None] * stride_b + cols, mask=b_mask, other=0.0)
        acc += tl.dot(a, b)
    tl.store(C + rows * stride_c + cols, acc.to(C.dtype.element_ty), mask=(rows < M) & (cols < N))
