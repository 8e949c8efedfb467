# expect: PROVED
# why: the delta rule's step size, widened to fp32
# needs: fla-core==0.6.2
import torch

import theformalera as tfe


def beta(x, scale):
    return torch.sigmoid(x.float()) * scale


tfe.matches(
    beta,
    inputs={"x": "bf16[B, T, H]", "scale": "fp32"},
    dims={"B": (1, 64), "T": (1, 65536), "H": (1, 64)},
    grad=["x"],
)(tfe.function("fla.ops.common.gate:BetaSigmoidFunction.apply"))
