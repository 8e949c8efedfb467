# expect: PROVED
# why: 32 groups of 10 channels, as in a diffusion model's first block
# needs: liger-kernel==0.8.7
import torch.nn.functional as F

import theformalera as tfe


def group_norm(x, w, b, channels, groups, eps):
    return F.group_norm(x, groups, w, b, eps)


tfe.matches(
    group_norm,
    inputs={
        "x": "fp32[B, 320, 4096]",
        "w": "fp32[320]",
        "b": "fp32[320]",
        "channels": tfe.literal(320),
        "groups": tfe.literal(32),
        "eps": "fp32",
    },
    dims={"B": (1, 1024)},
    requires=["eps > 0"],
    grad=["x", "w", "b"],
)(tfe.function("liger_kernel.ops.group_norm:LigerGroupNormFunction.apply"))
