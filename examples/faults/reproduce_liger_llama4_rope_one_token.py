"""Liger's Llama 4 RoPE rotates the wrong rows of a transposed batch of single tokens.

Exits 1 if a head is wrong. With TRITON_INTERPRET=1 it needs no GPU.
"""

import os
import sys

import torch
from liger_kernel.ops.llama4_rope import LigerLlama4RopeFunction


def is_right(tokens):
    q, k = (torch.randn(2, 4, tokens, 32).transpose(1, 2) for _ in range(2))
    turn = torch.polar(torch.ones(tokens, 16), torch.ones(tokens, 16))
    pairs = torch.view_as_complex(q.unflatten(-1, (16, 2)).contiguous())
    expected = torch.view_as_real(pairs * turn[:, None]).flatten(-2)
    rotated, _ = LigerLlama4RopeFunction.apply(q, k, turn)
    wrong = int(((rotated - expected).abs().amax(-1) > 1e-4).sum())
    print(f"T = {tokens}, strides {q.stride()}: {wrong} of {8 * tokens} heads are wrong")
    return not wrong


torch.set_default_device("cpu" if os.environ.get("TRITON_INTERPRET") else "cuda")
sys.exit(not all([is_right(2), is_right(1)]))
