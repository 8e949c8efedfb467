# expect: FAILED UNDEFINED
# why: at 0 the spec is infinite, and the kernel is 0 / 0
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/pole_nan@1.0")


@spec.node(
    "f",
    inputs={"x": "fp32[N]"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 4096)},
    requires=["x >= 0"],
)
def f(x):
    return x.rsqrt()


@tfe.implements("tests/pole_nan@1.0:f", grid=("cdiv(N, 64)",))
@triton.jit
def kernel(X, Y, N):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    x = tl.load(X + i, i < N, 1.0)
    tl.store(Y + i, tl.sqrt(x) / x, i < N)
