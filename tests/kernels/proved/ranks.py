# expect: PROVED
# why: topk and sort, by argmax and by Triton's network, on either side of a rising function
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/ranks@1.0")


@spec.node(
    "top2",
    inputs={"x": "fp32[M, N]"},
    outputs={"ids": "i32[M, 2]"},
    dims={"M": (1, 4096), "N": (4, 64)},
)
def top2(x):
    return torch.topk(x.sigmoid(), 2).indices


@tfe.implements("tests/ranks@1.0:top2", grid=("M",))
@triton.jit
def by_rounds(X, Ids, N):
    i = tl.arange(0, 64)
    x = tl.load(X + tl.program_id(0) * N + i, i < N, float("-inf"))
    for rank in range(2):
        at = tl.argmax(x, 0)
        tl.store(Ids + tl.program_id(0) * 2 + rank, at)
        x = tl.where(i == at, float("-inf"), x)


@spec.node(
    "scaled",
    inputs={"x": "fp32[M, N]", "s": "fp32[M]"},
    outputs={"ids": "i32[M]"},
    dims={"M": (1, 4096), "N": (4, 64)},
    requires=["0.5 <= s <= 2"],
)
def scaled(x, s):
    return (x * s[:, None]).argmax(-1)


@tfe.implements("tests/ranks@1.0:scaled", grid=("M",))
@triton.jit
def before_scaling(X, S, Ids, N):
    i = tl.arange(0, 64)
    x = tl.load(X + tl.program_id(0) * N + i, i < N, float("-inf"))
    tl.store(Ids + tl.program_id(0), tl.argmax(x, 0))


@spec.node(
    "ordered",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M, N]"},
    dims={"M": (1, 4096), "N": (4, 64)},
)
def ordered(x):
    return x.sort(descending=True).values


@tfe.implements("tests/ranks@1.0:ordered", grid=("M",))
@triton.jit
def by_network(X, Y, N):
    i = tl.arange(0, 64)
    x = tl.load(X + tl.program_id(0) * N + i, i < N, float("-inf"))
    tl.store(Y + tl.program_id(0) * N + i, tl.sort(x, descending=True), i < N)


@spec.node("least", inputs={"x": "fp32[M, 32]"}, outputs={"y": "fp32[M, 4]"}, dims={"M": (1, 4096)})
def least(x):
    return x.topk(4).values


@tfe.implements("tests/ranks@1.0:least", grid=("M",))
@triton.jit
def by_topk(X, Y):
    x = tl.load(X + tl.program_id(0) * 32 + tl.arange(0, 32))
    tl.store(Y + tl.program_id(0) * 4 + tl.arange(0, 4), tl.topk(x, 4))


@spec.node(
    "largest",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M]"},
    dims={"M": (1, 4096), "N": (1, 4096)},
)
def largest(x):
    return x.amax(-1)


@tfe.implements("tests/ranks@1.0:largest", grid=("M",))
@triton.jit
def state_in_every_lane(X, Y, N):
    best = float("-inf")
    for start in range(0, N, 8):
        i = start + tl.arange(0, 8)
        x = tl.load(X + tl.program_id(0) * N + i, i < N, float("-inf"))
        best = tl.max(tl.maximum(x, best))
    tl.store(Y + tl.program_id(0), best)
