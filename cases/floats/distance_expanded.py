# expect: PROVED
# why: the differences are taken before they are squared
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("floats/distance-expanded@1.0")


@spec.node(
    "distance",
    inputs={"a": "fp32[M, 16]", "b": "fp32[M, 16]"},
    outputs={"y": "fp32[M]"},
    dims={"M": (1, 65536)},
)
def distance(a, b):
    return ((a - b) * (a - b)).sum(-1)


@tfe.implements("floats/distance-expanded@1.0:distance", grid=("M",))
@triton.jit
def kernel(A, B, Y):
    at = tl.program_id(0) * 16 + tl.arange(0, 16)
    a, b = tl.load(A + at), tl.load(B + at)
    tl.store(Y + tl.program_id(0), tl.sum((a - b) * (a - b)))
