# expect: FAILED
# why: an entry of -1 ends the loop before the table does
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/table_ends_the_loop_early@1.0")


@spec.node(
    "gathered",
    inputs={"x": "fp32[E]", "used": "i32[U]"},
    outputs={"y": "fp32[U]"},
    dims={"E": (1, 64), "U": (1, 64)},
    requires=["-1 <= used < E"],
)
def gathered(x, used):
    return x[used]


@tfe.implements("tests/table_ends_the_loop_early@1.0:gathered", grid=(2,))
@triton.jit
def reads_ahead(X, Used, Y, U):
    slot = tl.program_id(0)
    row = tl.load(Used + slot, slot < U, -1)
    while row >= 0:
        tl.store(Y + slot, tl.load(X + row))
        slot += 2
        row = tl.load(Used + slot, slot < U, -1)
