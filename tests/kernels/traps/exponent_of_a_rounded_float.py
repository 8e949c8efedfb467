# expect: FAILED PRECISION
# why: just below 1, fp16 rounds up into the next exponent, which the table has no entry for
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/exponent_of_a_rounded_float@1.0")


@spec.node(
    "op",
    inputs={"u": "fp32[N]", "table": "fp32[2]"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 4096)},
    requires=["0.25 <= u < 1"],
)
def op(u, table):
    return table[(u.log2().floor() + 2).long()]


@tfe.implements("tests/exponent_of_a_rounded_float@1.0:op", grid=("N",))
@triton.jit
def kernel(U, Table, Y):
    bits = tl.load(U + tl.program_id(0)).to(tl.float16).to(tl.int16, bitcast=True)
    tl.store(Y + tl.program_id(0), tl.load(Table + ((bits.to(tl.int32) >> 10) - 13)))
