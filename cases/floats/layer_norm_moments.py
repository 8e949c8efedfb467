# expect: FAILED PRECISION
# why: E[x^2] - E[x]^2 goes negative on a constant row of 222.75 with N = 100, giving NaN
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/layer-norm-moments-ada8@1.0")


@spec.node(
    "layer_norm",
    inputs={"x": "fp16[M, N]", "weight": "fp16[N]", "bias": "fp16[N]", "eps": "fp32"},
    outputs={"y": "fp16[M, N]"},
    dims={"M": (1, 2**20), "N": (1, 65536)},
    requires=["eps > 0"],
)
def layer_norm(x, weight, bias, eps):
    centred = x - x.mean(-1, keepdim=True)
    return centred * torch.rsqrt(centred.pow(2).mean(-1, keepdim=True) + eps) * weight + bias


@tfe.implements("ops/layer-norm-moments-ada8@1.0:layer_norm", grid=("M",), bind={"BLOCK": 1024})
@triton.jit
def layer_norm_moments_kernel(X, Weight, Bias, Y, N, eps, BLOCK: tl.constexpr):
    base = tl.program_id(0).to(tl.int64) * N
    sum_x = tl.zeros([BLOCK], dtype=tl.float32)
    sum_sq = tl.zeros([BLOCK], dtype=tl.float32)
    for start in range(0, N, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        x = tl.load(X + base + cols, mask=cols < N, other=0.0).to(tl.float32)
        sum_x += x
        sum_sq += x * x
    mean = tl.sum(sum_x, axis=0) / N
    var = tl.sum(sum_sq, axis=0) / N - mean * mean
    rstd = tl.rsqrt(var + eps)
    for start in range(0, N, BLOCK):
        cols = start + tl.arange(0, BLOCK)
        mask = cols < N
        x = tl.load(X + base + cols, mask=mask).to(tl.float32)
        y = (x - mean) * rstd * tl.load(Weight + cols, mask=mask) + tl.load(Bias + cols, mask=mask)
        tl.store(Y + base + cols, y.to(Y.dtype.element_ty), mask=mask)
