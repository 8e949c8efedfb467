# expect: PROVED
# why: the batch mean of the divergence from a target of log-probabilities
# needs: liger-kernel==0.8.7
import torch.nn.functional as F

import theformalera as tfe


def kl_div(log_q, log_p, reduction, log_target):
    return F.kl_div(log_q, log_p, reduction=reduction, log_target=log_target)


tfe.matches(
    kl_div,
    inputs={
        "log_q": "fp32[T, 128256]",
        "log_p": "fp32[T, 128256]",
        "reduction": tfe.literal("batchmean"),
        "log_target": tfe.literal(True),
    },
    dims={"T": (1, 8192)},
    requires=["log_q <= 0", "log_p <= 0"],
    grad=["log_q"],
)(tfe.function("liger_kernel.ops.kl_div:LigerKLDivLossFunction.apply"))
