# expect: FAILED MISMATCH
# why: the spec is infinite at 0, where the kernel stores 0
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/pole_zero@1.0")


@spec.node("f", inputs={"x": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 4096)})
def f(x):
    return 1 / x


@tfe.implements("tests/pole_zero@1.0:f", grid=("cdiv(N, 64)",))
@triton.jit
def kernel(X, Y, N):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    x = tl.load(X + i, i < N, 1.0)
    tl.store(Y + i, tl.where(x == 0, 0.0, 1 / x), i < N)
