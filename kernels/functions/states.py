"""Gated DeltaNet's convolution and rule. A launcher that updates a pool is made to return it."""

import theformalera as tfe

from .. import conv, delta
from ..common import LAYER, PAD_SLOT, SERVING
from .common import OFFSETS, PACKED, contiguous

SLOTS = {"slots": "i32[B]"}
TAIL = "bf16[B, C, taps - 1]"
TAILS = tfe.layout.recurrent_state("slots", inner=conv.CHANNELS_LAST)
PADDED_TAILS = tfe.layout.recurrent_state("slots", pad=PAD_SLOT, inner=conv.CHANNELS_LAST)
STATES = tfe.layout.recurrent_state("slots")
PADDED_STATES = tfe.layout.recurrent_state("slots", pad=PAD_SLOT)

tfe.matches(
    LAYER + "gdn.conv",
    inputs={"x": "bf16[B, S, C]", "w": "bf16[C, taps]", **OFFSETS, "max_length": "S"},
    layout={"x": PACKED, "result": PACKED},
    assume=contiguous("x", "w", "cu_seqlens"),
)(conv.conv)


@tfe.matches(
    SERVING + "conv_tail",
    inputs={"x": "bf16[B, S, C]", "pool": TAIL, **SLOTS, **OFFSETS},
    layout={"x": PACKED, "pool": TAILS, "result": TAILS},
    assume=contiguous("x", "pool", "slots", "cu_seqlens"),
    overwrites=["pool"],
)
def conv_tail(x, pool, slots, cu_seqlens):
    conv.conv_tail(x, pool, slots, cu_seqlens)
    return pool


@tfe.matches(
    LAYER + "gdn.conv_step",
    inputs={"x": "bf16[B, C]", "w": "bf16[C, taps]", "state": TAIL, **SLOTS},
    layout={"state": PADDED_TAILS, "result_1": PADDED_TAILS},
    assume=contiguous("x", "w", "state", "slots"),
    overwrites=["state"],
)
def conv_step(x, w, pool, slots):
    return conv.conv_step(x, w, pool, slots), pool


def delta_inputs(rows):
    keys, gate = f"bf16[{rows}, k_heads, DK]", f"fp32[{rows}, v_heads]"
    values, state = f"bf16[{rows}, v_heads, DV]", "fp32[B, v_heads, DK, DV]"
    return {"q": keys, "k": keys, "v": values, "g": gate, "beta": gate, "state": state, **SLOTS}


DELTA_STRIDES = [
    *contiguous("q", "k", "g", "beta", "state", "slots"),
    "stride(v, 1) == DV",
    "stride(v, 2) == 1",
]


@tfe.matches(
    LAYER + "gdn.core",
    inputs=delta_inputs("B"),
    layout={"state": PADDED_STATES, "result_1": PADDED_STATES},
    assume=DELTA_STRIDES,
    overwrites=["state"],
)
def delta_step(q, k, v, g, beta, pool, slots):
    return delta.delta_step(q, k, v, g, beta, pool, slots), pool


@tfe.matches(
    LAYER + "gdn.prefill",
    inputs={**delta_inputs("B, S"), **OFFSETS},
    layout={
        **dict.fromkeys(("q", "k", "v", "g", "beta", "result_0"), PACKED),
        **dict.fromkeys(("state", "result_1"), STATES),
    },
    assume=[*DELTA_STRIDES, "contiguous(cu_seqlens)"],
    overwrites=["state"],
)
def delta_prefill(q, k, v, g, beta, pool, slots, cu_seqlens):
    return delta.delta_prefill(q, k, v, g, beta, pool, slots, cu_seqlens), pool
