# expect: PROVED
# why: a scale and a shift for each image of 1024 tokens, given that dx may replace the incoming gradient
# needs: liger-kernel==0.8.7
import torch

import theformalera as tfe


def modulated_norm(x, w, scale, shift, eps):
    normed = x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps) * w
    return normed * (1 + scale[:, None]) + shift[:, None]


tfe.matches(
    modulated_norm,
    inputs={
        "x": "bf16[B, 1024, 1152]",
        "w": "bf16[1152]",
        "scale": "bf16[B, 1152]",
        "shift": "bf16[B, 1152]",
        "eps": "fp32",
    },
    dims={"B": (1, 256)},
    requires=["eps > 0"],
    grad=["x", "w", "scale", "shift"],
    overwrites=["grad"],
)(tfe.function("liger_kernel.ops.modulated_rms_norm:LigerModulatedRMSNormFunction.apply"))
