# expect: FAILED
# why: 0 beats the rest of a row that is below 0
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/winner_struck_out_with_zero@1.0")


@spec.node(
    "top2",
    inputs={"x": "fp32[M, N]"},
    outputs={"ids": "i32[M, 2]"},
    dims={"M": (1, 4096), "N": (4, 64)},
)
def top2(x):
    return torch.topk(x.sigmoid(), 2).indices


@tfe.implements("tests/winner_struck_out_with_zero@1.0:top2", grid=("M",))
@triton.jit
def by_rounds(X, Ids, N):
    i = tl.arange(0, 64)
    x = tl.load(X + tl.program_id(0) * N + i, i < N, float("-inf"))
    for rank in range(2):
        at = tl.argmax(x, 0)
        tl.store(Ids + tl.program_id(0) * 2 + rank, at)
        x = tl.where(i == at, 0.0, x)
