# expect: FAILED
# why: a power of two has no fraction, and must not be rounded up
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/exponent_always_rounded_up@1.0")


@spec.node(
    "binade",
    inputs={"x": "fp32[N]"},
    outputs={"y": "i32[N]"},
    dims={"N": (1, 4096)},
    requires=["0.001 <= x <= 1000"],
)
def binade(x):
    return x.log2().ceil().int()


@tfe.implements("tests/exponent_always_rounded_up@1.0:binade", grid=("N",))
@triton.jit
def rounded_up(X, Y):
    bits = tl.load(X + tl.program_id(0)).to(tl.int32, bitcast=True)
    up = ((bits & 0x7FFFFF) != 0).to(tl.int32)
    tl.store(Y + tl.program_id(0), (bits >> 23) - 127 + up * 0 + 1)
