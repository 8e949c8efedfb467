# expect: PROVED
# why: the gate and the value are the two halves of one projection
# needs: liger-kernel==0.8.7
import torch.nn.functional as F

import theformalera as tfe


def swiglu(y):
    gate, up = y.chunk(2, dim=-1)
    return F.silu(gate) * up


tfe.matches(
    swiglu,
    inputs={"y": "bf16[T, 28672]"},
    dims={"T": (1, 262144)},
    grad=["y"],
)(tfe.function("liger_kernel.ops.swiglu:LigerFusedGateUpSiLUMulFunction.apply"))
