# expect: FAILED
# why: the order is turned round
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/argmax_after_a_falling_function@1.0")


@spec.node(
    "top2",
    inputs={"x": "fp32[M, N]"},
    outputs={"ids": "i32[M, 2]"},
    dims={"M": (1, 4096), "N": (4, 64)},
)
def top2(x):
    return torch.topk((-x).exp(), 2).indices


@tfe.implements("tests/argmax_after_a_falling_function@1.0:top2", grid=("M",))
@triton.jit
def by_rounds(X, Ids, N):
    i = tl.arange(0, 64)
    x = tl.load(X + tl.program_id(0) * N + i, i < N, float("-inf"))
    for rank in range(2):
        at = tl.argmax(x, 0)
        tl.store(Ids + tl.program_id(0) * 2 + rank, at)
        x = tl.where(i == at, float("-inf"), x)
