# expect: PROVED
# why: the mean loss over the labels that count, for logits with dense rows, given that the gradient may replace the logits
# needs: liger-kernel==0.8.7
import torch.nn.functional as F

import theformalera as tfe


def cross_entropy(logits, labels, weight):
    return F.cross_entropy(logits, labels, weight), None, None, None


tfe.matches(
    cross_entropy,
    inputs={"logits": "bf16[T, 128256]", "labels": "i64[T]", "weight": tfe.literal(None)},
    dims={"T": (1, 65536)},
    requires=["0 <= labels < 128256 or labels == -100"],
    assume=["stride(logits, -1) == 1"],
    grad=["logits"],
    overwrites=["logits"],
)(tfe.function("liger_kernel.ops.cross_entropy:LigerCrossEntropyFunction.apply"))
