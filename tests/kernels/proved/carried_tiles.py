# expect: PROVED
# why: loops that carry a tile or its last lane, or that start at the larger of two places
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/carried_tiles@1.0")


@tfe.implements("ops@1.0:sum", grid=("M",))
@triton.jit
def prefetch_sum(X, Out, N):
    X += tl.program_id(0) * N
    c = tl.arange(0, 128)
    x = tl.load(X + c, c < N, 0.0)
    s = tl.zeros((128,), tl.float32)
    for k in range(128, N, 128):
        s += x
        x = tl.load(X + k + c, k + c < N, 0.0)
    tl.store(Out + tl.program_id(0), tl.sum(s + x))


@tfe.implements("ops@1.0:cumsum", grid=("M",))
@triton.jit
def cumsum_carry_last_lane(X, Out, N):
    o = tl.program_id(0) * N
    carry = 0.0
    lane = tl.arange(0, 128)
    for s in range(0, N, 128):
        y = tl.cumsum(tl.load(X + o + s + lane, s + lane < N, 0.0), 0) + carry
        tl.store(Out + o + s + lane, y, s + lane < N)
        carry = tl.sum(tl.where(lane == 127, y, 0.0))


@spec.node(
    "two_ranges",
    inputs={"x": "fp32[N]", "W": "i32"},
    outputs={"y": "fp32[1]"},
    dims={"N": (1, 8192)},
    requires=["1 <= W <= 4096"],
)
def two_ranges_spec(x, W, N):
    n = torch.arange(N)
    return torch.where((n < 4) | (n >= N - W), x, 0.0).sum(0, keepdim=True)


@tfe.implements("tests/carried_tiles@1.0:two_ranges", grid=(1,))
@triton.jit
def two_ranges(x, y, W, N):
    t0 = tl.arange(0, 4)
    acc = tl.sum(tl.load(x + t0, mask=t0 < N, other=0.0), 0)
    for i in range(tl.maximum(4, N - W), N, 32):
        t = i + tl.arange(0, 32)
        acc += tl.sum(tl.load(x + t, mask=t < N, other=0.0), 0)
    tl.store(y, acc)
