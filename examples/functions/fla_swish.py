# expect: PROVED
# why: both passes are right for each pair of tuned blocks, whether rows are copied or read in place
# needs: fla-core==0.6.2
import torch.nn.functional as F

import theformalera as tfe


def swish(x):
    return F.silu(x)


tfe.matches(
    swish,
    inputs={"x": "bf16[T, 2048]"},
    dims={"T": (1, 262144)},
    grad=["x"],
)(tfe.function("fla.modules.activations.ops:SwishFunction.apply"))
