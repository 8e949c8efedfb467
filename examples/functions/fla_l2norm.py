# expect: PROVED
# why: both passes are right for every tuned tile height, with the gradient taken from the saved output
# needs: fla-core==0.6.2
import torch

import theformalera as tfe


def unit_rows(x, eps):
    return x * torch.rsqrt(x.square().sum(-1, keepdim=True) + eps)


tfe.matches(
    unit_rows,
    inputs={"x": "bf16[T, 16, 128]", "eps": "fp32"},
    dims={"T": (1, 262144)},
    requires=["eps > 0"],
    grad=["x"],
)(tfe.function("fla.modules.norm.l2norm:L2NormFunction.apply"))
