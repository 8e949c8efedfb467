# expect: PROVED
# why: the Jensen-Shannon divergence of two tensors of log-probabilities
# needs: liger-kernel==0.8.7
import torch

import theformalera as tfe


def jsd(log_q, log_p):
    p, q = log_p.exp(), log_q.exp()
    log_m = torch.log((p + q) / 2)
    return (p * (log_p - log_m) + q * (log_q - log_m)).sum() / (2 * log_q.shape[0])


tfe.matches(
    jsd,
    inputs={"log_q": "fp32[T, 128256]", "log_p": "fp32[T, 128256]"},
    dims={"T": (1, 8192)},
    requires=["log_q <= 0", "log_p <= 0"],
    grad=["log_q"],
)(tfe.function("liger_kernel.ops.jsd:LigerJSDFunction.apply"))
