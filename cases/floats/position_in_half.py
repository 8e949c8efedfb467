# expect: PROVED
# why: the position is made a float in fp32
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("sound/position_in_half@1.0")


@spec.node(
    "ref", inputs={"freq": "fp32[64]"}, outputs={"y": "fp32[S, 64]"}, dims={"S": (1, 131072)}
)
def ref(freq, S):
    return (torch.arange(S).float()[:, None] * freq).cos()


@tfe.implements("sound/position_in_half@1.0:ref", grid=("S",))
@triton.jit
def kernel(Freq, Y):
    s, c = tl.program_id(0), tl.arange(0, 64)
    position = s.to(tl.float32)
    tl.store(Y + s * 64 + c, tl.cos(position * tl.load(Freq + c)))
