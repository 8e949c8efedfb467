# expect: FAILED UNWRITTEN|RACE|MISMATCH
# why: every program stores its rstd to element 0
# witness: M=2 N=4
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("ops/layer-norm-stats-0cf0@1.0")


@spec.node(
    "layer_norm",
    inputs={"x": "bf16[M, N]", "weight": "bf16[N]"},
    outputs={"y": "bf16[M, N]", "mean": "fp32[M]", "rstd": "fp32[M]"},
    dims={"M": (1, 2**20), "N": (1, 8192)},
    constants={"eps": 1e-6},
)
def layer_norm(x, weight, eps):
    mean = x.mean(-1)
    rstd = torch.rsqrt(x.var(-1, correction=0) + eps)
    return (x - mean[:, None]) * rstd[:, None] * weight, mean, rstd


@tfe.implements(
    "ops/layer-norm-stats-0cf0@1.0:layer_norm",
    grid=("M",),
    bind={"BLOCK": "next_power_of_2(N)", "SAVE_STATS": True},
)
@triton.jit
def layer_norm_stats_kernel(
    X,
    Weight,
    Y,
    Mean,
    Rstd,
    stride_x,
    stride_y,
    N,
    eps,
    BLOCK: tl.constexpr,
    SAVE_STATS: tl.constexpr,
):
    row = tl.program_id(0).to(tl.int64)
    cols = tl.arange(0, BLOCK)
    mask = cols < N
    x = tl.load(X + row * stride_x + cols, mask=mask, other=0.0).to(tl.float32)
    mean = tl.sum(x, axis=0) / N
    centred = tl.where(mask, x - mean, 0.0)
    rstd = 1.0 / tl.sqrt(tl.sum(centred * centred, axis=0) / N + eps)
    if SAVE_STATS:
        tl.store(Mean + row, mean)
        tl.store(Rstd, rstd)
    y = centred * rstd * tl.load(Weight + cols, mask=mask).to(tl.float32)
    tl.store(Y + row * stride_y + cols, y.to(Y.dtype.element_ty), mask=mask)
