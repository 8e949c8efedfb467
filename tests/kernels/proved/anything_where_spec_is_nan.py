# expect: PROVED warn=spec-is-nan
# why: the spec is NaN for negative inputs, so they go unchecked
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/unchecked@1.0")


@spec.node("f", inputs={"x": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 4096)})
def f(x):
    return x.sqrt()


@tfe.implements("tests/unchecked@1.0:f", grid=("cdiv(N, 64)",))
@triton.jit
def kernel(X, Y, N):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    x = tl.load(X + i, i < N, 1.0)
    tl.store(Y + i, tl.sqrt(tl.abs(x)), i < N)
