# expect: PROVED warn=spec-is-nan
# why: both are infinite alike at d = 0, and the spec is NaN at 0 / 0
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/poles@1.0")


@spec.node(
    "f", inputs={"x": "fp32[N]", "d": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 4096)}
)
def f(x, d):
    return 2 * x / d


@tfe.implements("tests/poles@1.0:f", grid=("cdiv(N, 64)",))
@triton.jit
def kernel(X, D, Y, N):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    x = tl.load(X + i, i < N, 1.0)
    tl.store(Y + i, x * (2 / tl.load(D + i, i < N, 1.0)), i < N)
