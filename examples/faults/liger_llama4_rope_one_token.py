# expect: FAILED RACE|MISMATCH
# why: the stride of the token dim stands for the batch's too, but with one token torch leaves it arbitrary
# needs: liger-kernel==0.8.7
import torch

import theformalera as tfe


def rotated(x, freqs):
    cos, sin = freqs[:, None, :, 0], freqs[:, None, :, 1]
    a, b = x[..., 0::2], x[..., 1::2]
    return torch.stack([a * cos - b * sin, a * sin + b * cos], dim=-1).flatten(-2).to(x.dtype)


def rope(q, k, freqs):
    return rotated(q, freqs), rotated(k, freqs)


tfe.matches(
    rope,
    inputs={"q": "bf16[B, T, 40, 128]", "k": "bf16[B, T, 8, 128]", "freqs": "fp32[T, 64, 2]"},
    dims={"B": (1, 64), "T": (1, 8192)},
    grad=["q", "k"],
    overwrites=["q", "k", "grad"],
)(tfe.function("liger_kernel.ops.llama4_rope:LigerLlama4RopeFunction.apply"))
