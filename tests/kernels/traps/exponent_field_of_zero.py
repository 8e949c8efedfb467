# expect: FAILED
# why: an exponent field of 0 is 0.0, and not a power of two
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/exponent_field_of_zero@1.0")


@spec.node(
    "scale",
    inputs={"e": "u8[N]"},
    outputs={"y": "fp64[N]"},
    dims={"N": (1, 4096)},
    requires=["0 <= e <= 20"],
)
def scale(e):
    return torch.exp2(e.double() - 1)


@tfe.implements("tests/exponent_field_of_zero@1.0:scale", grid=("N",))
@triton.jit
def from_bits(E, Y):
    bits = tl.load(E + tl.program_id(0)).to(tl.int16) << 10
    tl.store(Y + tl.program_id(0), bits.to(tl.float16, bitcast=True).to(tl.float64) * 16384.0)
