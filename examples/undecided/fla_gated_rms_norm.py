# expect: PROVED
# why: the gated norm at the end of a Gated DeltaNet layer
# needs: fla-core==0.6.2
import torch
import torch.nn.functional as F

import theformalera as tfe


def gated_norm(x, g, w, bias, activation, residual, eps, prenorm, residual_in_fp32, is_rms_norm):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps) * w * F.silu(g)


tfe.matches(
    gated_norm,
    inputs={
        "x": "bf16[T, 128]",
        "g": "bf16[T, 128]",
        "w": "bf16[128]",
        "bias": tfe.literal(None),
        "activation": tfe.literal("swish"),
        "residual": tfe.literal(None),
        "eps": "fp32",
        "prenorm": tfe.literal(False),
        "residual_in_fp32": tfe.literal(False),
        "is_rms_norm": tfe.literal(True),
    },
    dims={"T": (1, 4194304)},
    requires=["eps > 0"],
    grad=["x", "g", "w"],
)(tfe.function("fla.modules.norm.fused_norm_gate:LayerNormGatedFunction.apply"))
