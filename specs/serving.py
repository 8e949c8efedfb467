"""A spec of one's own: three steps that a server needs and the model's catalog does not have.

Their kernels are in kernels/norm.py, kernels/cache.py and kernels/conv.py.
"""

import os

import torch
import torch.nn.functional as F

import theformalera as tfe

TP = int(os.environ.get("QWEN_TP", "1"))
spec = tfe.Spec("example/serving@1.0" if TP == 1 else f"example/serving-tp{TP}@1.0")

BATCH = {"B": (1, 1024), "S": (1, 262144)}


@spec.node(
    "add_norm",
    inputs={"x": "bf16[T, H]", "h": "bf16[T, H]", "w": "bf16[H]"},
    outputs={"total": "bf16[T, H]", "y": "bf16[T, H]"},
    dims={"T": (1, 262144), "H": 5120},
    constants={"eps": 1e-6},
)
def add_norm(x, h, w):
    """Two of the catalog's nodes, fused: the residual add and the norm that follows it."""
    total = tfe.node("Qwen/Qwen3.8-27B@1.0:layers[*].attn_residual")(x, h)
    return total, tfe.node("Qwen/Qwen3.8-27B@1.0:layers[*].post_attn_norm")(total, w)


@spec.node(
    "kv_fill",
    inputs={
        "k": "bf16[B, S, kv_heads, D]",
        "v": "bf16[B, S, kv_heads, D]",
        "seq_lens": "i32[B]",
    },
    outputs={"k_out": "bf16[B, S, kv_heads, D]", "v_out": "bf16[B, S, kv_heads, D]"},
    dims={**BATCH, "kv_heads": 4 // TP, "D": 256},
    lengths={"S": "seq_lens"},
)
def kv_fill(k, v):
    """A copy. The kernel's layouts make it one from packed prompts into a paged cache."""
    return k, v


@spec.node(
    "conv_tail",
    inputs={"x": "bf16[B, S, C]", "seq_lens": "i32[B]"},
    outputs={"state": "bf16[B, C, taps - 1]"},
    dims={**BATCH, "C": 10240 // TP, "taps": 4},
    lengths={"S": "seq_lens"},
)
def conv_tail(x, seq_lens, B, taps):
    """The state that decoding starts from: each prompt's last inputs, zero before its start."""
    padded = F.pad(x, (0, 0, taps - 1, 0))
    positions = seq_lens[:, None] + torch.arange(taps - 1)[None, :]
    return padded[torch.arange(B)[:, None], positions].transpose(1, 2)
