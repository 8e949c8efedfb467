# expect: PROVED
# why: both passes are right for every width of these two blocks
# needs: liger-kernel==0.8.7
import torch.nn.functional as F

import theformalera as tfe


def relu_squared(x):
    return F.relu(x).square()


tfe.matches(
    relu_squared,
    inputs={"x": "bf16[T, N]"},
    dims={"T": (1, 262144), "N": (8193, 32768)},
    grad=["x"],
)(tfe.function("liger_kernel.ops.relu_squared:LigerReLUSquaredFunction.apply"))
