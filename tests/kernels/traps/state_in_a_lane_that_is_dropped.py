# expect: FAILED
# why: a short last block forgets the maximum so far
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/state_in_a_lane_that_is_dropped@1.0")


@spec.node(
    "largest",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M]"},
    dims={"M": (1, 4096), "N": (1, 4096)},
)
def largest(x):
    return x.amax(-1)


@tfe.implements("tests/state_in_a_lane_that_is_dropped@1.0:largest", grid=("M",))
@triton.jit
def state_in_every_lane(X, Y, N):
    best = float("-inf")
    for start in range(0, N, 8):
        i = start + tl.arange(0, 8)
        x = tl.load(X + tl.program_id(0) * N + i, i < N, float("-inf"))
        best = tl.max(tl.where(i == start + 7, tl.where(i < N, tl.maximum(x, best), x), x))
    tl.store(Y + tl.program_id(0), best)
