"""Names and layouts that the kernels share."""

import os

import theformalera as tfe

TP = int(os.environ.get("QWEN_TP", "1"))
"""The claims are for one of this many tensor-parallel ranks. No launcher reads it."""
RANK = f"-tp{TP}" if TP != 1 else ""

MODEL = f"Qwen/Qwen3.8-27B{RANK}@1.0:"
LAYER = MODEL + "layers[*]."
SERVING = f"example/serving{RANK}@1.0:"

PAGE_SIZE = 16
PAD_SLOT = -1
"""The state slot of a row that only pads a batch to a captured size."""

PACKED = tfe.layout.ragged("cu_seqlens")
"""Sequences one after another, as `[tokens, ...]`."""
PAGED = tfe.layout.paged_kv("BT", PAGE_SIZE)
"""A cache `[pages, PAGE_SIZE, kv_heads, D]`, read through the block table `BT`."""
BLOCK_TABLE = tfe.layout.strided("stride_bt", 1)
