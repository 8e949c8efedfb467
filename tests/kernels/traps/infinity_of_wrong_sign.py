# expect: FAILED
# why: the kernel stores +inf for -inf
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/wrong_sign@1.0")


@spec.node("f", inputs={"x": "fp32[N]"}, outputs={"y": "fp32[N]"}, dims={"N": (1, 4096)})
def f(x):
    return x.masked_fill(x < 0, -torch.inf)


@tfe.implements("tests/wrong_sign@1.0:f", grid=("cdiv(N, 64)",))
@triton.jit
def kernel(X, Y, N):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    x = tl.load(X + i, i < N, 1.0)
    tl.store(Y + i, tl.where(x < 0, float("inf"), x), i < N)
