# expect: UNKNOWN
# why: each round stores to one element, and threads are not followed through such a loop
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/unrolled_rounds_share_an_element@1.0")


@spec.node("op", inputs={"x": "fp32[8]"}, outputs={"y": "fp32[1]"}, dims={})
def op(x):
    return x.topk(2).values[1:]


@tfe.implements("tests/unrolled_rounds_share_an_element@1.0:op", grid=(1,))
@triton.jit
def kernel(X, Y):
    i = tl.arange(0, 8)
    x = tl.load(X + i)
    for _ in range(2):
        best, at = tl.max(x, 0, return_indices=True)
        tl.store(Y + i * 0, best, i == at)
        x = tl.where(i == at, float("-inf"), x)
