# expect: FAILED MISMATCH
# why: the spec is -inf at 0
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/log_zero@1.0")


@spec.node(
    "f",
    inputs={"x": "fp32[N]"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 4096)},
    requires=["x >= 0"],
)
def f(x):
    return x.log()


@tfe.implements("tests/log_zero@1.0:f", grid=("cdiv(N, 64)",))
@triton.jit
def kernel(X, Y, N):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    x = tl.load(X + i, i < N, 1.0)
    tl.store(Y + i, tl.where(x > 0, tl.log(x), -100.0), i < N)
