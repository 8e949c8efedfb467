# expect: PROVED warn=unshifted-exp
# why: a sigmoid with exp above and below the line, for inputs at which it does not overflow
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/warns_of_unshifted_exp@1.0")


@spec.node("sigmoid", inputs={"x": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 4096)})
def sigmoid(x):
    return x.sigmoid()


@tfe.implements("tests/warns_of_unshifted_exp@1.0:sigmoid", grid=("N",), assume=["x < 20"])
@triton.jit
def kernel(X, Y):
    e = tl.exp(tl.load(X + tl.program_id(0)))
    tl.store(Y + tl.program_id(0), e / (1 + e))
