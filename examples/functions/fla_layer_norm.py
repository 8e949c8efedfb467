# expect: PROVED
# why: both passes are right, however many multiprocessors share the rows
# needs: fla-core==0.6.2
import torch.nn.functional as F

import theformalera as tfe


def layer_norm(x, w, b, residual, eps):
    return F.layer_norm(x, w.shape, w, b, eps)


tfe.matches(
    layer_norm,
    inputs={
        "x": "bf16[T, 2048]",
        "w": "bf16[2048]",
        "b": "bf16[2048]",
        "residual": tfe.literal(None),
        "eps": "fp32",
    },
    dims={"T": (1, 262144)},
    requires=["eps > 0"],
    grad=["x", "w", "b"],
)(tfe.function("fla.modules.norm.layernorm:LayerNormFunction.apply"))
