# expect: FAILED OUT_OF_BOUNDS|UNWRITTEN|UNDEFINED|RACE
# why: the store reuses the load's mask, which is right only for square edges
# witness: M=2 N=3 TILE=32
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/transpose-eff1@1.0")


@spec.node(
    "transpose",
    inputs={"x": "fp16[M, N]"},
    outputs={"y": "fp16[N, M]"},
    dims={"M": (1, 2**20), "N": (1, 2**20)},
)
def transpose(x):
    return x.T


@tfe.implements(
    "ops/transpose-eff1@1.0:transpose",
    grid=("cdiv(M, TILE)", "cdiv(N, TILE)"),
    bind={"TILE": [32, 64]},
)
@triton.jit
def transpose_kernel(X, Y, M, N, stride_x, stride_y, TILE: tl.constexpr):
    ms = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE)
    ns = tl.program_id(1).to(tl.int64) * TILE + tl.arange(0, TILE)
    mask = (ms[:, None] < M) & (ns[None, :] < N)
    tile = tl.load(X + ms[:, None] * stride_x + ns[None, :], mask=mask)
    tl.store(Y + ns[:, None] * stride_y + ms[None, :], tl.trans(tile), mask=mask)
