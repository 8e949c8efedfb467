"""Qwen3.8-27B as one of 2 or 4 tensor-parallel ranks has it. See `TP` in kernels/common.py."""

import theformalera as tfe

for tp in (2, 4):
    tfe.model(f"Qwen/Qwen3.8-27B-tp{tp}@1.0", "qwen3.8-27b.json", tp=tp)
