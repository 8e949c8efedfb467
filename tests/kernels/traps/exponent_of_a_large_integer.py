# expect: FAILED PRECISION
# why: fp32 rounds 2**25 - 1 up to 2**25, whose exponent is one more
# gap: kernel: no witness need be found
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/exponent_of_a_large_integer@1.0")


@spec.node(
    "op", inputs={"n": "i32[1]"}, outputs={"y": "fp32[1]"}, dims={}, requires=["1 <= n <= 2**30"]
)
def op(n):
    return n.double().clamp(0.75, 2.0**31).log2().floor()


@tfe.implements("tests/exponent_of_a_large_integer@1.0:op", grid=(1,))
@triton.jit
def kernel(N, Y):
    bits = tl.clamp(tl.load(N).to(tl.float32), 0.75, 2.0**31).to(tl.int32, bitcast=True)
    tl.store(Y, ((bits >> 23) - 127).to(tl.float32))
