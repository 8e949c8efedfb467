# expect: FAILED MISMATCH
# why: with twice the squared mean it is no variance, and the clamp matters
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("traps/clamp_of_no_variance@1.0")


@spec.node(
    "var",
    inputs={"x": "fp32[N]"},
    outputs={"y": "fp32[1]"},
    dims={"N": (1, 1024)},
)
def var(x):
    return torch.rsqrt(((x * x).mean(0, True) - 2 * x.mean(0, True) ** 2).abs() + 1e-5)


@tfe.implements("traps/clamp_of_no_variance@1.0:var", grid=(1,))
@triton.jit
def clamped(X, Y, N):
    c = tl.arange(0, 1024)
    x = tl.load(X + c, c < N, 0.0)
    mu = tl.sum(x) / N
    tl.store(Y, tl.rsqrt(tl.maximum(tl.sum(x * x) / N - 2 * mu * mu, 0.0) + 1e-5))
