# expect: FAILED MISMATCH
# why: a copy of logits whose last stride is not 1 needs no gradient, so the kernel computes none
# needs: liger-kernel==0.8.7
import torch.nn.functional as F

import theformalera as tfe


def cross_entropy(logits, labels, weight):
    return F.cross_entropy(logits, labels, weight), None, None, None


tfe.matches(
    cross_entropy,
    inputs={"logits": "bf16[T, 512]", "labels": "i64[T]", "weight": tfe.literal(None)},
    dims={"T": (1, 65536)},
    requires=["0 <= labels < 512 or labels == -100"],
    grad=["logits"],
    overwrites=["logits"],
)(tfe.function("liger_kernel.ops.cross_entropy:LigerCrossEntropyFunction.apply"))
