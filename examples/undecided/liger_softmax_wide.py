# expect: PROVED
# why: both passes are right on both sides of the switch to the looping kernels at 65536 columns
# needs: liger-kernel==0.8.7
import torch

import theformalera as tfe


def softmax(x):
    return torch.softmax(x, dim=-1)


tfe.matches(
    softmax,
    inputs={"x": "fp32[T, N]"},
    dims={"T": (1, 8192), "N": (32769, 131072)},
    grad=["x"],
)(tfe.function("liger_kernel.ops.softmax:LigerSoftmaxFunction.apply"))
