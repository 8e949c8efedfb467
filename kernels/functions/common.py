"""What the claims share."""

import theformalera as tfe

from ..common import PAGE_SIZE

PACKED = tfe.layout.ragged("cu_seqlens")
OFFSETS = {"cu_seqlens": "i32[B + 1]"}

PAGED = tfe.layout.paged_kv("block_table", PAGE_SIZE)
BLOCK_TABLE = {"block_table": f"i32[B, cdiv(S, {PAGE_SIZE})]"}


def contiguous(*names):
    return [f"contiguous({name})" for name in names]
