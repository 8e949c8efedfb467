# expect: PROVED
# why: from two tokens on: the rotation of sequence-first tensors, read through their own strides
# needs: liger-kernel==0.8.7
import torch

import theformalera as tfe


def rotated(x, cos, sin):
    a, b = x.chunk(2, dim=-1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], dim=-1)


def rope(q, k, cos, sin):
    cos, sin = cos[:, None, None], sin[:, None, None]
    return rotated(q, cos, sin), rotated(k, cos, sin)


tfe.matches(
    rope,
    inputs={
        "q": "bf16[T, B, 32, 128]",
        "k": "bf16[T, B, 8, 128]",
        "cos": "bf16[T, 64]",
        "sin": "bf16[T, 64]",
    },
    dims={"B": (1, 64), "T": (2, 8192)},
    grad=["q", "k"],
)(tfe.function("liger_kernel.ops.rope:LigerStridedRopeFunction.apply"))
