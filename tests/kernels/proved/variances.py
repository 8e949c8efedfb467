# expect: PROVED
# why: the signs of variances and norms, which decide a clamp, a root or a branch
# imprecise: variance_clamped_at_zero: its variance is a difference of squares
# imprecise: layer_norm_folded_into_dot: so is this one's
import torch
import torch.nn.functional as F
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("tests/variances@1.0")


@spec.node(
    "var",
    inputs={"x": "fp32[N]"},
    outputs={"y": "fp32[1]"},
    dims={"N": (1, 1024)},
)
def var(x):
    return torch.rsqrt(x.var(0, correction=0, keepdim=True) + 1e-5)


@tfe.implements("tests/variances@1.0:var", grid=(1,))
@triton.jit
def variance_clamped_at_zero(X, Y, N):
    c = tl.arange(0, 1024)
    x = tl.load(X + c, c < N, 0.0)
    mu = tl.sum(x) / N
    tl.store(Y, tl.rsqrt(tl.maximum(tl.sum(x * x) / N - mu * mu, 0.0) + 1e-5))


@spec.node(
    "normed_dot",
    inputs={"x": "fp32[K]", "w": "fp32[K]"},
    outputs={"y": "fp32[1]"},
    dims={"K": (1, 1024)},
)
def normed_dot(x, w, K):
    return (F.layer_norm(x, (K,), eps=1e-5) * w).sum().reshape(1)


@tfe.implements("tests/variances@1.0:normed_dot", grid=(1,))
@triton.jit
def layer_norm_folded_into_dot(X, W, Y, K):
    c = tl.arange(0, 1024)
    x = tl.load(X + c, c < K, 0.0)
    w = tl.load(W + c, c < K, 0.0)
    mu = tl.sum(x) / K
    r = tl.rsqrt(tl.sum(x * x) / K - mu * mu + 1e-5)
    tl.store(Y, (tl.sum(x * w) - mu * tl.sum(w)) * r)


@spec.node(
    "clipped",
    inputs={"g": "fp32[N]", "cap": "fp32"},
    outputs={"y": "fp32[N]"},
    dims={"N": (1, 1024)},
    requires=["cap > 0"],
)
def clipped(g, cap):
    return g * (cap / (g.norm() + 1e-6)).clamp(max=1.0)


@tfe.implements("tests/variances@1.0:clipped", grid=(1,))
@triton.jit
def clip_by_where(G, Y, cap, N):
    i = tl.arange(0, 1024)
    g = tl.load(G + i, i < N, 0.0)
    nrm = tl.sqrt(tl.sum(g * g)) + 1e-6
    tl.store(Y + i, g * tl.where(nrm > cap, cap / nrm, 1.0), i < N)


@tfe.implements("tests/variances@1.0:clipped", grid=(1,), bind={"G": "g -> y"})
@triton.jit
def clip_norm_early_exit(G, cap, N):
    s = tl.zeros((1024,), tl.float32)
    for o in range(0, N, 1024):
        i = o + tl.arange(0, 1024)
        g = tl.load(G + i, i < N, 0.0)
        s = tl.fma(g, g, s)
    nrm = tl.sqrt(tl.sum(s)) + 1e-6
    if nrm <= cap:
        return
    for o in range(0, N, 1024):
        i = o + tl.arange(0, 1024)
        tl.store(G + i, tl.load(G + i, i < N) * (cap / nrm), i < N)
