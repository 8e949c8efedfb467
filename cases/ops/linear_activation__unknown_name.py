# expect: FAILED MISMATCH
# why: no branch matches "swish", so the activation is silently skipped
# witness: M=2 N=2 K=2
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/linear-activation-6652@1.0")


@spec.node(
    "linear_silu",
    inputs={"x": "fp16[M, K]", "w": "fp16[K, N]", "bias": "fp16[N]"},
    outputs={"y": "fp16[M, N]"},
    dims={"M": (1, 2**20), "N": (1, 32768), "K": (1, 32768)},
)
def linear_silu(x, w, bias):
    return F.silu(x @ w + bias)


@triton.jit
def activate(z, ACTIVATION: tl.constexpr):
    if ACTIVATION == "relu":
        z = tl.maximum(z, 0.0)
    elif ACTIVATION == "silu":
        z = z / (1.0 + tl.exp(-z))
    return z


@tfe.implements(
    "ops/linear-activation-6652@1.0:linear_silu",
    grid=("cdiv(M, TILE)", "cdiv(N, TILE)"),
    bind={"TILE": 64, "BLOCK_K": 32, "ACTIVATION": tfe.literal("swish")},
)
@triton.jit
def linear_activation_kernel(
    X, W, Bias, Y, M, N, K, TILE: tl.constexpr, BLOCK_K: tl.constexpr, ACTIVATION: tl.constexpr
):
    rows = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)[:, None]
    cols = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    acc = tl.zeros([TILE, TILE], dtype=tl.float32)
    for start in range(0, K, BLOCK_K):
        ks = start + tl.arange(0, BLOCK_K)
        x = tl.load(X + rows * K + ks[None, :], mask=(rows < M) & (ks[None, :] < K), other=0.0)
        w = tl.load(W + ks[:, None] * N + cols, mask=(ks[:, None] < K) & (cols < N), other=0.0)
        acc = tl.dot(x, w, acc)
    bias = tl.load(Bias + cols, mask=cols < N).to(tl.float32)
    y = activate(acc + bias, ACTIVATION)
    tl.store(Y + rows * N + cols, y.to(Y.dtype.element_ty), mask=(rows < M) & (cols < N))
