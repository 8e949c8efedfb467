"""Each decoder layer as one claim. It rests on the claims of the launchers, which come first."""

import theformalera as tfe

from .. import layers
from ..common import TP
from . import layer_references as references
from . import projections, tokens  # noqa: F401 (their claims)
from .attention import KEYS, LENGTHS, TABLE_ROWS
from .common import BLOCK_TABLE, OFFSETS, PAGED, contiguous
from .states import SLOTS, STATES, TAIL, TAILS

if TP != 1:
    import specs.ranks  # noqa: F401 (the references call its nodes)

MOST_TOKENS = 262144
BATCH = {"B": (1, 1024), "H": 5120, "I": 17408 // TP}
SEQUENCES = {"dims": {"S": (1, MOST_TOKENS)}, "lengths": {"S": "seq_lens"}}
PROMPTS = tfe.layout.ragged("cu_seqlens", total=MOST_TOKENS)

AROUND_THE_MIXER = {
    "input_norm": "bf16[H]",
    "post_attn_norm": "bf16[H]",
    "gate_proj": "bf16[I, H]",
    "up_proj": "bf16[I, H]",
    "down_proj": "bf16[H, I]",
}
ATTENTION = {
    "dims": {"heads": 24 // TP, "kv_heads": 4 // TP, "D": 256, "R": 64},
    "weights": {
        "q_proj": "bf16[heads * 2 * D, H]",
        "k_proj": "bf16[kv_heads * D, H]",
        "v_proj": "bf16[kv_heads * D, H]",
        "q_norm": "bf16[D]",
        "k_norm": "bf16[D]",
        "o_proj": "bf16[H, heads * D]",
    },
}
DELTANET = {
    "dims": {"v_heads": 48 // TP, "DK": 128, "DV": 128, "C": 10240 // TP, "taps": 4},
    "weights": {
        "in_proj_qkv": "bf16[C, H]",
        "in_proj_z": "bf16[v_heads * DV, H]",
        "in_proj_a": "bf16[v_heads, H]",
        "in_proj_b": "bf16[v_heads, H]",
        "conv_weight": "bf16[C, taps]",
        "A_log": "fp32[v_heads]",
        "dt_bias": "fp32[v_heads]",
        "out_norm": "bf16[DV]",
        "out_proj": "bf16[H, v_heads * DV]",
    },
}


def claim(name, mixer, inputs, layout, dims=(), lengths=None, assume=()):
    weights = {**AROUND_THE_MIXER, **mixer["weights"]}
    tensors = [n for n, kind in (inputs | weights).items() if "[" in kind and n != "block_table"]
    tfe.matches(
        getattr(references, name),
        inputs=inputs,
        keywords=weights,
        dims={**BATCH, **dict(dims), **mixer["dims"]},
        lengths=lengths,
        layout=layout,
        assume=[*contiguous(*tensors), *assume],
    )(getattr(layers, name))


def rotated(rows):
    return {"x": f"bf16[{rows}, H]", **dict.fromkeys(("cos", "sin"), f"fp32[{rows}, R // 2]")}


CACHES = {"k_cache": KEYS, "v_cache": KEYS}
OWN_PAGES = [TABLE_ROWS, "distinct(block_table)"]
POOLS = {"conv_state": TAIL, "state": "fp32[B, v_heads, DK, DV]", **SLOTS}
POOLED = {"conv_state": TAILS, "state": STATES}

claim(
    "attention_prefill",
    ATTENTION,
    {**rotated("B, S"), **CACHES, **OFFSETS, "max_length": "S", **BLOCK_TABLE},
    {**dict.fromkeys(("x", "cos", "sin", "result"), PROMPTS), **dict.fromkeys(CACHES, PAGED)},
    assume=OWN_PAGES,
    **SEQUENCES,
)
claim(
    "attention_decode",
    ATTENTION,
    {**rotated("B"), **CACHES, **BLOCK_TABLE, **LENGTHS},
    dict.fromkeys(CACHES, PAGED),
    assume=OWN_PAGES,
    **SEQUENCES,
)
claim(
    "deltanet_prefill",
    DELTANET,
    {"x": "bf16[B, S, H]", **POOLS, **OFFSETS, "max_length": "S"},
    {"x": PROMPTS, "result": PROMPTS, **POOLED},
    **SEQUENCES,
)
claim("deltanet_decode", DELTANET, {"x": "bf16[B, H]", **POOLS}, POOLED)
