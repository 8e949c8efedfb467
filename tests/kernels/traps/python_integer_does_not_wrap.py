# expect: FAILED MISMATCH|OVERFLOW
# why: the spec's product is of Python integers, which do not wrap as the kernel's does
# gap: kernel: the spec's formula has no value past 64 bits
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/python-integer@1.0")


@spec.node("op", inputs={"x": "i64[1]", "seed": "i32"}, outputs={"y": "i64[1]"})
def op(x, seed):
    return x * 0 + seed * 6364136223846793005 // 2**40


@tfe.implements("traps/python-integer@1.0:op", grid=(1,))
@triton.jit(do_not_specialize=["seed"])
def kernel(X, Y, seed):
    tl.store(Y, seed.to(tl.int64) * 6364136223846793005 >> 40)
