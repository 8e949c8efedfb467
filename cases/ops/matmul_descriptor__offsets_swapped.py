# expect: FAILED MISMATCH
# why: b's tile is fetched at [left, start], which is right only for the first tile
# witness: M=2 N=8 K=40
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/matmul-descriptor-9b31@1.0")


@spec.node(
    "matmul",
    inputs={"a": "fp16[M, K]", "b": "fp16[K, N]"},
    outputs={"c": "fp16[M, N]"},
    dims={"M": (1, 32768), "N": (1, 32768), "K": (1, 32768)},
)
def matmul(a, b):
    return a @ b


@tfe.implements(
    "ops/matmul-descriptor-9b31@1.0:matmul",
    grid=("cdiv(M, BLOCK_M)", "cdiv(N, BLOCK_N)"),
    bind={"BLOCK_M": 64, "BLOCK_N": 32, "BLOCK_K": 32},
    assume=["K % 8 == 0", "N % 8 == 0"],
)
@triton.jit
def matmul_descriptor_kernel(
    A, B, C, M, N, K, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr
):
    a = tl.make_tensor_descriptor(A, shape=[M, K], strides=[K, 1], block_shape=[BLOCK_M, BLOCK_K])
    b = tl.make_tensor_descriptor(B, shape=[K, N], strides=[N, 1], block_shape=[BLOCK_K, BLOCK_N])
    c = tl.make_tensor_descriptor(C, shape=[M, N], strides=[N, 1], block_shape=[BLOCK_M, BLOCK_N])
    top = tl.program_id(0) * BLOCK_M
    left = tl.program_id(1) * BLOCK_N
    acc = tl.zeros([BLOCK_M, BLOCK_N], dtype=tl.float32)
    for start in range(0, K, BLOCK_K):
        acc = tl.dot(a.load([top, start]), b.load([left, start]), acc)
    c.store([top, left], acc.to(C.dtype.element_ty))
