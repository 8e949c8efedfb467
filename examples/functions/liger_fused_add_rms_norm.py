# expect: PROVED
# why: the sum and its norm, with a gradient coming in for each
# needs: liger-kernel==0.8.7
import torch

import theformalera as tfe


def add_norm(x, residual, w, eps):
    total = x + residual
    return total * torch.rsqrt(total.square().mean(-1, keepdim=True) + eps) * w, total


tfe.matches(
    add_norm,
    inputs={"x": "bf16[T, N]", "residual": "bf16[T, N]", "w": "bf16[N]", "eps": "fp32"},
    dims={"T": (1, 262144), "N": (2049, 8192)},
    requires=["eps > 0"],
    grad=["x", "residual", "w"],
)(tfe.function("liger_kernel.ops.fused_add_rms_norm:LigerFusedAddRMSNormFunction.apply"))
