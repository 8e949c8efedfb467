# expect: PROVED
# why: Gated DeltaNet's decay, with the parameters' gradients summed over tiles of 32 tokens
# needs: fla-core==0.6.2
import torch.nn.functional as F

import theformalera as tfe


def decay(g, a_log, dt_bias):
    return -a_log.exp() * F.softplus(g.float() + dt_bias)


tfe.matches(
    decay,
    inputs={"g": "bf16[T, 48]", "a_log": "fp32[48]", "dt_bias": "fp32[48]"},
    dims={"T": (1, 262144)},
    grad=["g", "a_log", "dt_bias"],
)(tfe.function("fla.ops.gated_delta_rule.gate:GDNGateFunction.apply"))
