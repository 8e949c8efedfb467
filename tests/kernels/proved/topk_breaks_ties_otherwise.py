# expect: PROVED
# why: torch leaves the order of ties open, so this is no fault
# gap: by_rounds: only the order that takes the earlier entry first is proved
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/topk_breaks_ties_otherwise@1.0")


@spec.node(
    "top2",
    inputs={"x": "fp32[M, N]"},
    outputs={"ids": "i32[M, 2]"},
    dims={"M": (1, 4096), "N": (4, 64)},
)
def top2(x):
    return torch.topk(x, 2).indices


@tfe.implements("tests/topk_breaks_ties_otherwise@1.0:top2", grid=("M",))
@triton.jit
def by_rounds(X, Ids, N):
    i = tl.arange(0, 64)
    x = tl.load(X + tl.program_id(0) * N + i, i < N, float("-inf"))
    for rank in tl.static_range(2):
        at = tl.max(tl.where(x == tl.max(x), i, -1))
        tl.store(Ids + tl.program_id(0) * 2 + rank, at)
        x = tl.where(i == at, float("-inf"), x)
