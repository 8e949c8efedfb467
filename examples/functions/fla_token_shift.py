# expect: PROVED
# why: RWKV's difference from the token before, for each pair of tuned blocks
# needs: fla-core==0.6.2
import torch.nn.functional as F

import theformalera as tfe


def token_shift(x):
    return F.pad(x, (0, 0, 1, -1)) - x, None


tfe.matches(
    token_shift,
    inputs={"x": "bf16[B, T, 2048]"},
    dims={"B": (1, 16), "T": (1, 32768)},
    grad=["x"],
)(tfe.function("fla.modules.token_shift.ops:TokenShift.apply"))
