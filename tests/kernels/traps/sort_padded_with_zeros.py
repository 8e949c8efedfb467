# expect: FAILED
# why: the padding sorts ahead of entries below 0
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/sort_padded_with_zeros@1.0")


@spec.node(
    "ordered",
    inputs={"x": "fp32[M, N]"},
    outputs={"y": "fp32[M, N]"},
    dims={"M": (1, 4096), "N": (4, 64)},
)
def ordered(x):
    return x.sort(descending=True).values


@tfe.implements("tests/sort_padded_with_zeros@1.0:ordered", grid=("M",))
@triton.jit
def by_network(X, Y, N):
    i = tl.arange(0, 64)
    x = tl.load(X + tl.program_id(0) * N + i, i < N, 0.0)
    tl.store(Y + tl.program_id(0) * N + i, tl.sort(x, descending=True), i < N)
