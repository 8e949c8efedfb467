# expect: FAILED MISMATCH
# why: a count of 1 is treated as none
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/mean_of_one_is_zero@1.0")


@spec.node(
    "mean_of_some",
    inputs={"x": "fp32[L]", "ids": "i32[L]"},
    outputs={"y": "fp32[1]"},
    dims={"L": (1, 512)},
)
def mean_of_some(x, ids):
    ok = ids >= 0
    return ((x * ok).sum() / ok.sum().clamp(min=1)).reshape(1)


@tfe.implements("traps/mean_of_one_is_zero@1.0:mean_of_some", grid=(1,))
@triton.jit
def mean_of_none_is_zero(X, Ids, Y, L):
    c = tl.arange(0, 512)
    ok = tl.load(Ids + c, c < L, -1) >= 0
    n = tl.sum(ok.to(tl.int32))
    tl.store(Y, tl.where(n > 1, tl.sum(tl.load(X + c, ok, 0.0)) / n, 0.0))
