# expect: PROVED
# why: GLA's gate, for each pair of tuned blocks
# needs: fla-core==0.6.2
import torch.nn.functional as F

import theformalera as tfe


def logsigmoid(x, temperature):
    return F.logsigmoid(x) / temperature


tfe.matches(
    logsigmoid,
    inputs={"x": "bf16[T, 2048]", "temperature": "fp32"},
    dims={"T": (1, 262144)},
    requires=["temperature > 0"],
    assume=["contiguous(x)"],
    grad=["x"],
)(tfe.function("fla.modules.activations.ops:LogSigmoidFunction.apply"))
