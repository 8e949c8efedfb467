# expect: PROVED
# why: both passes are right for each pair of tuned blocks, and leave the inputs alone
# needs: fla-core==0.6.2
import torch.nn.functional as F

import theformalera as tfe


def swiglu(x, y):
    return F.silu(x) * y


tfe.matches(
    swiglu,
    inputs={"x": "bf16[T, 5632]", "y": "bf16[T, 5632]"},
    dims={"T": (1, 262144)},
    assume=["contiguous(x)", "contiguous(y)"],
    grad=["x", "y"],
)(tfe.function("fla.modules.activations.ops:SwiGLUFunction.apply"))
