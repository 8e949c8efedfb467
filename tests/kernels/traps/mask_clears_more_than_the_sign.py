# expect: FAILED
# why: the mask clears the top bit of the exponent too
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/mask_clears_more_than_the_sign@1.0")


@spec.node("size", inputs={"x": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 4096)})
def size(x):
    return x.abs()


@tfe.implements("tests/mask_clears_more_than_the_sign@1.0:size", grid=("N",))
@triton.jit
def sign_cleared(X, Y):
    bits = tl.load(X + tl.program_id(0)).to(tl.int32, bitcast=True)
    tl.store(Y + tl.program_id(0), (bits & 0x3FFFFFFF).to(tl.float32, bitcast=True))
