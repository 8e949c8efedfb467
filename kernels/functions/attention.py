"""Attention and its paged cache. A launcher that works in place is made to return the cache."""

import theformalera as tfe

from .. import cache, decode, prefill
from ..common import LAYER, SERVING
from .common import BLOCK_TABLE, OFFSETS, PACKED, PAGED, contiguous

KEYS = "bf16[B, S, kv_heads, D]"
KV = {"k": KEYS, "v": KEYS}
LENGTHS = {"seq_lens": "i32[B]"}
TABLE_ROWS = "stride(block_table, 1) == 1"


@tfe.matches(
    LAYER + "attn.kv_write",
    inputs={
        **dict.fromkeys(("k_new", "v_new"), "bf16[B, kv_heads, D]"),
        **KV,
        **BLOCK_TABLE,
        **LENGTHS,
    },
    layout=dict.fromkeys(("k", "v", "result_0", "result_1"), PAGED),
    assume=[
        *contiguous("k_new", "v_new", "k", "v", "seq_lens"),
        TABLE_ROWS,
        "distinct(block_table)",
    ],
    overwrites=["k", "v"],
)
def kv_write(k_new, v_new, k_cache, v_cache, block_table, seq_lens):
    cache.kv_write(k_new, v_new, k_cache, v_cache, block_table, seq_lens)
    return k_cache, v_cache


@tfe.matches(
    SERVING + "kv_fill",
    inputs={**KV, "k_cache": KEYS, "v_cache": KEYS, **OFFSETS, "max_length": "S", **BLOCK_TABLE},
    layout={
        **dict.fromkeys(KV, PACKED),
        **dict.fromkeys(("k_cache", "v_cache", "result_0", "result_1"), PAGED),
    },
    assume=[
        *contiguous("k", "v", "k_cache", "v_cache", "cu_seqlens"),
        TABLE_ROWS,
        "distinct(block_table)",
    ],
    overwrites=["k_cache", "v_cache"],
)
def kv_fill(k, v, k_cache, v_cache, cu_seqlens, max_length, block_table):
    cache.kv_fill(k, v, k_cache, v_cache, cu_seqlens, max_length, block_table)
    return k_cache, v_cache


for launcher in (decode.decode_attention, decode.split_decode_attention):
    tfe.matches(
        LAYER + "attn.core",
        inputs={"q": "bf16[B, heads, D]", **KV, **BLOCK_TABLE, **LENGTHS},
        layout=dict.fromkeys(KV, PAGED),
        assume=[*contiguous("q", "k", "v", "seq_lens"), TABLE_ROWS],
    )(launcher)

tfe.matches(
    LAYER + "attn.prefill",
    inputs={"q": "bf16[B, S, heads, D]", **KV, **OFFSETS, "max_length": "S"},
    layout=dict.fromkeys(("q", "k", "v", "result"), PACKED),
    assume=contiguous("q", "k", "v", "cu_seqlens"),
)(prefill.prefill_attention)

tfe.matches(
    LAYER + "attn.extend",
    inputs={
        "q": "bf16[B, Q, heads, D]",
        **KV,
        **OFFSETS,
        "max_length": "Q",
        **BLOCK_TABLE,
        **LENGTHS,
    },
    layout={"q": PACKED, "result": PACKED, "k": PAGED, "v": PAGED},
    assume=[*contiguous("q", "k", "v", "cu_seqlens", "seq_lens"), TABLE_ROWS],
)(prefill.extend_attention)
