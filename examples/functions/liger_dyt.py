# expect: PROVED
# why: dynamic tanh, for each pair of tuned blocks and any number of multiprocessors
# needs: liger-kernel==0.8.7
import torch

import theformalera as tfe


def dyt(x, alpha, gamma, beta):
    return torch.tanh(alpha * x) * gamma + beta


tfe.matches(
    dyt,
    inputs={"x": "bf16[T, 5120]", "alpha": "bf16[1]", "gamma": "bf16[5120]", "beta": "bf16[5120]"},
    dims={"T": (1, 262144)},
    grad=["x", "alpha", "gamma", "beta"],
)(tfe.function("liger_kernel.ops.dyt:LigerDyTFunction.apply"))
