# expect: PROVED
# why: an e8m0 byte shifted into the exponent field is 2 ** (byte - 127)
import torch
import triton
import triton.language as tl

import theformalera as tfe

spec = tfe.Spec("own/mxfp4@1.0")


@spec.node(
    "dequant",
    inputs={"w": "u8[G, 16]", "scale": "u8[G]"},
    outputs={"out": "fp32[G, 32]"},
    dims={"G": (1, 1048576)},
    requires=["64 <= scale <= 190"],
)
def dequant(w, scale):
    e2m1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])
    codes = torch.stack([w & 15, w >> 4], -1).flatten(1)
    return e2m1[codes.long()] * torch.exp2(scale.float() - 127)[:, None]


@tfe.implements("own/mxfp4@1.0:dequant", grid=("G",))
@triton.jit
def dequant_kernel(W, Scale, Out):
    g = tl.program_id(0)
    i = tl.arange(0, 32)
    code = (tl.load(W + g * 16 + i // 2).to(tl.int32) >> (i % 2 * 4)) & 15
    size = code & 7
    value = tl.where(size < 4, size * 0.5, tl.where(size < 7, size - 2.0, 6.0))
    factor = (tl.load(Scale + g).to(tl.int32) << 23).to(tl.float32, bitcast=True)
    tl.store(Out + g * 32 + i, tl.where(code >= 8, -value, value) * factor)
