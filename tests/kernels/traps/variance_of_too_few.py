# expect: FAILED
# why: the sums are divided by fewer than their terms, so the root's operand may be negative
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/variance_of_too_few@1.0")


@spec.node(
    "var",
    inputs={"x": "fp32[N]"},
    outputs={"y": "fp32[1]"},
    dims={"N": (1, 1024)},
)
def var(x):
    return torch.rsqrt(((x * x).sum(0, True) / 4 - (x.sum(0, True) / 4) ** 2).abs() + 1)


@tfe.implements("traps/variance_of_too_few@1.0:var", grid=(1,))
@triton.jit
def unclamped(X, Y, N):
    c = tl.arange(0, 1024)
    x = tl.load(X + c, c < N, 0.0)
    mu = tl.sum(x) / 4
    tl.store(Y, tl.rsqrt(tl.sum(x * x) / 4 - mu * mu + 1))
