# expect: PROVED
# why: from two tokens on: Llama's rotation, whose tables hold each angle twice, in place where the heads of a token are contiguous
# needs: liger-kernel==0.8.7
import torch

import theformalera as tfe


def rotated(x, cos, sin):
    a, b = x.chunk(2, dim=-1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], dim=-1)


def rope(q, k, cos, sin):
    cos, sin = cos[:, None, :, :64], sin[:, None, :, :64]
    return rotated(q, cos, sin), rotated(k, cos, sin)


tfe.matches(
    rope,
    inputs={
        "q": "bf16[B, 32, T, 128]",
        "k": "bf16[B, 8, T, 128]",
        "cos": "bf16[B, T, 128]",
        "sin": "bf16[B, T, 128]",
    },
    dims={"B": (1, 64), "T": (2, 8192)},
    grad=["q", "k"],
    overwrites=["q", "k", "grad"],
)(tfe.function("liger_kernel.ops.rope:LigerRopeFunction.apply"))
