# expect: PROVED
# why: the K mask is dropped only when BLOCK_K divides K; wrapped rows are loaded but not stored
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/matmul-even-k-444c@1.0")


@spec.node(
    "linear",
    inputs={"x": "bf16[M, K]", "w": "bf16[N, K]"},
    outputs={"y": "bf16[M, N]"},
    dims={"M": (1, 65536), "N": (1, 16384), "K": (1, 16384)},
)
def linear(x, w):
    return F.linear(x, w)


@tfe.implements(
    "ops/matmul-even-k-444c@1.0:linear",
    grid=("cdiv(M, BLOCK_M)", "cdiv(N, BLOCK_N)"),
    bind={"BLOCK_M": 32, "BLOCK_N": 64, "BLOCK_K": [32, 64]},
)
@triton.heuristics({"EVEN_K": lambda args: args["K"] % args["BLOCK_K"] == 0})
@triton.jit
def linear_kernel(
    X,
    W,
    Y,
    M,
    N,
    K,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
    EVEN_K: tl.constexpr,
):
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    cols = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)
    x_rows = X + (rows % M)[:, None] * K
    w_rows = W + (cols % N)[:, None] * K
    acc = tl.zeros([BLOCK_M, BLOCK_N], dtype=tl.float32)
    for start in range(0, K, BLOCK_K):
        ks = start + tl.arange(0, BLOCK_K)[None, :]
        if EVEN_K:
            x = tl.load(x_rows + ks)
            w = tl.load(w_rows + ks)
        else:
            x = tl.load(x_rows + ks, mask=ks < K, other=0.0)
            w = tl.load(w_rows + ks, mask=ks < K, other=0.0)
        acc += tl.dot(x, tl.trans(w))
    mask = (rows[:, None] < M) & (cols[None, :] < N)
    tl.store(Y + rows[:, None] * N + cols[None, :], acc.to(Y.dtype.element_ty), mask=mask)
