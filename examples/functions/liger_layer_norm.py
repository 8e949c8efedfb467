# expect: PROVED
# why: both passes are right, however many multiprocessors share the rows
# needs: liger-kernel==0.8.7
import torch.nn.functional as F

import theformalera as tfe


def layer_norm(x, w, b, eps):
    return F.layer_norm(x, w.shape, w, b, eps)


tfe.matches(
    layer_norm,
    inputs={"x": "bf16[T, N]", "w": "bf16[N]", "b": "bf16[N]", "eps": "fp32"},
    dims={"T": (1, 262144), "N": (2049, 8192)},
    requires=["eps > 0"],
    grad=["x", "w", "b"],
)(tfe.function("liger_kernel.ops.layer_norm:LigerLayerNormFunction.apply"))
