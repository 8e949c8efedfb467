# expect: FAILED MISMATCH
# why: a factor below 0 turns a maximum into a minimum, so it cannot be taken outside
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/negative-multiple@1.0")


@spec.node("op", inputs={"x": "fp32[M, 64]"}, outputs={"y": "fp32[M]"}, dims={"M": (1, 4096)})
def op(x):
    return -2 * x.amax(1)


@tfe.implements("traps/negative-multiple@1.0:op", grid=("M",))
@triton.jit
def kernel(x, y):
    row = tl.load(x + tl.program_id(0) * 64 + tl.arange(0, 64))
    tl.store(y + tl.program_id(0), tl.max(-2 * row))
