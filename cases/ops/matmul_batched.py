# expect: PROVED
# why: the batch is on grid axis 0 and its offset is 64-bit
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/matmul-batched-8d8a@1.0")


@spec.node(
    "bmm",
    inputs={"x": "fp16[B, M, K]", "w": "fp16[B, K, N]"},
    outputs={"y": "fp16[B, M, N]"},
    dims={"B": (1, 131071), "M": (1, 4096), "N": (1, 4096), "K": (1, 4096)},
)
def bmm(x, w):
    return torch.bmm(x, w)


@tfe.implements(
    "ops/matmul-batched-8d8a@1.0:bmm",
    grid=("B", "cdiv(M, TILE)", "cdiv(N, TILE)"),
    bind={"TILE": 32},
)
@triton.jit
def bmm_kernel(X, W, Y, M, N, K, TILE: tl.constexpr):
    batch, pid_m, pid_n = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    X += batch.to(tl.int64) * M * K
    W += batch.to(tl.int64) * K * N
    Y += batch.to(tl.int64) * M * N
    rows = pid_m * TILE + tl.arange(0, TILE)[:, None]
    cols = pid_n * TILE + tl.arange(0, TILE)[None, :]
    acc = tl.zeros([TILE, TILE], dtype=tl.float32)
    for start in range(0, K, TILE):
        ks = start + tl.arange(0, TILE)
        x = tl.load(X + rows * K + ks[None, :], mask=(rows < M) & (ks[None, :] < K), other=0.0)
        w = tl.load(W + ks[:, None] * N + cols, mask=(ks[:, None] < K) & (cols < N), other=0.0)
        acc = tl.dot(x, w, acc)
    tl.store(Y + rows * N + cols, acc.to(Y.dtype.element_ty), mask=(rows < M) & (cols < N))
