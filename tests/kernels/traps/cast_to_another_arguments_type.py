# expect: FAILED OVERFLOW|MISMATCH
# why: a is narrowed only when it is an i64 and b is not
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/mixture@1.0")


@spec.node(
    "f",
    inputs={"a": "i64", "b": "i64"},
    outputs={"y": "i64[1]"},
    dims={},
    requires=["0 <= a <= 2**40", "0 <= b <= 2**40"],
)
def f(a, b):
    return torch.full((1,), a + b)


@tfe.implements("tests/mixture@1.0:f", grid=(1,))
@triton.jit(do_not_specialize=["a", "b"])
def kernel(Y, a, b):
    tl.store(Y, a.to(b.dtype).to(tl.int64) + b)
