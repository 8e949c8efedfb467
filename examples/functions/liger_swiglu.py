# expect: PROVED
# why: both passes are right, given that the gradients may replace the two inputs
# needs: liger-kernel==0.8.7
import torch.nn.functional as F

import theformalera as tfe


def swiglu(a, b):
    return F.silu(a) * b


tfe.matches(
    swiglu,
    inputs={"a": "bf16[B, T, 14336]", "b": "bf16[B, T, 14336]"},
    dims={"B": (1, 64), "T": (1, 8192)},
    grad=["a", "b"],
    overwrites=["a", "b"],
)(tfe.function("liger_kernel.ops.swiglu:LigerSiLUMulFunction.apply"))
