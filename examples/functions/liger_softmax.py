# expect: PROVED
# why: both passes are right up to the 65536 columns that one block holds
# needs: liger-kernel==0.8.7
import torch

import theformalera as tfe


def softmax(x):
    return torch.softmax(x, dim=-1)


tfe.matches(
    softmax,
    inputs={"x": "fp32[T, N]"},
    dims={"T": (1, 8192), "N": (16385, 65536)},
    grad=["x"],
)(tfe.function("liger_kernel.ops.softmax:LigerSoftmaxFunction.apply"))
