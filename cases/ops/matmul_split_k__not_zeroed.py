# expect: FAILED UNDEFINED
# why: nothing says that c starts at zero, so the atomics add to garbage
# witness: M=1 N=1 K=1 SPLIT_K=2
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/matmul-split-k-3e95@1.0")


@spec.node(
    "matmul",
    inputs={"a": "fp16[M, K]", "b": "fp16[K, N]"},
    outputs={"c": "fp32[M, N]"},
    dims={"M": (1, 32768), "N": (1, 32768), "K": (1, 32768)},
)
def matmul(a, b):
    return a.float() @ b.float()


@tfe.implements(
    "ops/matmul-split-k-3e95@1.0:matmul",
    grid=("cdiv(M, TILE)", "cdiv(N, TILE)", "SPLIT_K"),
    bind={"TILE": 32, "BLOCK_K": 32, "SPLIT_K": [2, 8]},
)
@triton.jit
def matmul_split_k_kernel(
    A, B, C, M, N, K, TILE: tl.constexpr, BLOCK_K: tl.constexpr, SPLIT_K: tl.constexpr
):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    cols = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    acc = tl.zeros([TILE, TILE], dtype=tl.float32)
    for start in range(tl.program_id(2) * BLOCK_K, K, SPLIT_K * BLOCK_K):
        ks = start + tl.arange(0, BLOCK_K)
        a = tl.load(A + rows * K + ks[None, :], mask=(rows < M) & (ks[None, :] < K), other=0.0)
        b = tl.load(B + ks[:, None] * N + cols, mask=(ks[:, None] < K) & (cols < N), other=0.0)
        acc += tl.dot(a, b)
    tl.atomic_add(C + rows * N + cols, acc, mask=(rows < M) & (cols < N))
