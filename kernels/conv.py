"""Gated DeltaNet's short causal convolution. Its states are pooled as `[slots, taps - 1, C]`."""

import torch
import triton
import triton.language as tl

import theformalera as tfe

from ._theformalera_guards import guarded
from .common import LAYER, PACKED, PAD_SLOT, SERVING

BLOCK_S = 16
BLOCK_C = 256
BLOCK = 512

CHANNELS_LAST = tfe.layout.permuted(0, 2, 1)


@tfe.implements(
    LAYER + "gdn.conv",
    grid=("cdiv(S, BLOCK_S)", "C // BLOCK_C", "B"),
    layout={"X": PACKED, "Y": PACKED},
)
@triton.jit
def conv_kernel(
    X, W, Y, cu_seqlens, C: tl.constexpr, taps: tl.constexpr,
    BLOCK_S: tl.constexpr, BLOCK_C: tl.constexpr,
):  # fmt: skip
    first, b = tl.program_id(0) * BLOCK_S, tl.program_id(2)
    begin = tl.load(cu_seqlens + b)
    length = tl.load(cu_seqlens + b + 1) - begin
    if first >= length:
        return
    s = first + tl.arange(0, BLOCK_S)[:, None]
    c = tl.program_id(1) * BLOCK_C + tl.arange(0, BLOCK_C)[None, :]
    offs = (begin.to(tl.int64) + s) * C + c
    acc = tl.zeros((BLOCK_S, BLOCK_C), tl.float32)
    for j in tl.static_range(taps):
        back = taps - 1 - j
        x = tl.load(X + offs - back * C, mask=(s >= back) & (s < length), other=0.0)
        acc += x.to(tl.float32) * tl.load(W + c * taps + j).to(tl.float32)
    tl.store(Y + offs, (acc * tl.sigmoid(acc)).to(Y.dtype.element_ty), mask=s < length)


def conv(x, w, cu_seqlens, max_length):
    C, taps = w.shape
    y = torch.empty_like(x)
    grid = (triton.cdiv(max_length, BLOCK_S), C // BLOCK_C, cu_seqlens.shape[0] - 1)
    guarded(conv_kernel)[grid](
        x, w, y, cu_seqlens, C=C, taps=taps, BLOCK_S=BLOCK_S, BLOCK_C=BLOCK_C, S=max_length
    )
    return y


@tfe.implements(
    SERVING + "conv_tail",
    grid=("B", "C // BLOCK"),
    bind={"Pool": "state"},
    layout={"X": PACKED, "Pool": tfe.layout.recurrent_state("Slots", inner=CHANNELS_LAST)},
)
@triton.jit
def conv_tail_kernel(
    X, Pool, Slots, cu_seqlens, C: tl.constexpr, taps: tl.constexpr, BLOCK: tl.constexpr
):
    b = tl.program_id(0)
    j = tl.arange(0, taps)[:, None]
    c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    kept = j < taps - 1
    token = tl.load(cu_seqlens + b + 1).to(tl.int64) - (taps - 1) + j
    x = tl.load(X + token * C + c, mask=kept & (token >= tl.load(cu_seqlens + b)), other=0.0)
    slot = tl.load(Slots + b).to(tl.int64)
    tl.store(Pool + (slot * (taps - 1) + j) * C + c, x, mask=kept)


def conv_tail(x, pool, slots, cu_seqlens):
    """Leave each prompt's last inputs in its slot, for `conv_step` to go on from."""
    _, kept, C = pool.shape
    guarded(conv_tail_kernel)[(slots.shape[0], C // BLOCK)](
        x, pool, slots, cu_seqlens, C=C, taps=kept + 1, BLOCK=BLOCK
    )


@tfe.implements(
    LAYER + "gdn.conv_step",
    grid=("B", "C // BLOCK"),
    bind={"Pool": "state -> state_out"},
    layout={"Pool": tfe.layout.recurrent_state("Slots", pad=PAD_SLOT, inner=CHANNELS_LAST)},
)
@triton.jit
def conv_step_kernel(
    X, W, Y, Pool, Slots, C: tl.constexpr, taps: tl.constexpr, BLOCK: tl.constexpr
):
    b = tl.program_id(0)
    slot = tl.load(Slots + b).to(tl.int64)
    if slot < 0:
        return
    c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    state = Pool + slot * ((taps - 1) * C) + c
    acc = tl.load(state).to(tl.float32) * tl.load(W + c * taps).to(tl.float32)
    for j in tl.static_range(1, taps):
        source = state + j * C if j < taps - 1 else X + b * C + c
        value = tl.load(source)
        acc += value.to(tl.float32) * tl.load(W + c * taps + j).to(tl.float32)
        tl.store(state + (j - 1) * C, value)
    tl.store(Y + b * C + c, (acc * tl.sigmoid(acc)).to(Y.dtype.element_ty))


def conv_step(x, w, pool, slots):
    C, taps = w.shape
    y = torch.empty_like(x)
    guarded(conv_step_kernel)[(x.shape[0], C // BLOCK)](
        x, w, y, pool, slots, C=C, taps=taps, BLOCK=BLOCK
    )
    return y
