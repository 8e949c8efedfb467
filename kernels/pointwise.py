"""The residual add, the MLP's activation, and the attention gate with its split."""

import torch
import triton
import triton.language as tl

import theformalera as tfe

from ._theformalera_guards import guarded
from .common import LAYER

BLOCK = 1024
HEADS_PER_PROGRAM = tl.constexpr(8)
HEAD_GRID = ("T", f"cdiv(heads, {HEADS_PER_PROGRAM.value})")


@tfe.implements(
    [LAYER + "attn_residual", LAYER + "mlp_residual"],
    grid=("cdiv(T * H, BLOCK)",),
    bind={"X": "x", "Hh": "h", "Y": "y", "n": "T * H"},
    assume=["contiguous(X)", "contiguous(Hh)", "contiguous(Y)"],
)
@triton.jit
def residual_add_kernel(X, Hh, Y, n, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < n
    x = tl.load(X + offs, mask=mask).to(tl.float32)
    h = tl.load(Hh + offs, mask=mask).to(tl.float32)
    tl.store(Y + offs, (x + h).to(Y.dtype.element_ty), mask=mask)


def residual_add(x, h):
    y = torch.empty_like(x)
    n = x.numel()
    guarded(residual_add_kernel)[(triton.cdiv(n, BLOCK),)](x, h, y, n, BLOCK=BLOCK)
    return y


@tfe.implements(LAYER + "mlp.act", grid=("T", "cdiv(I, BLOCK)"), bind={"Out": "y"})
@triton.jit
def silu_mul_kernel(Gate, Up, Out, I: tl.constexpr, BLOCK: tl.constexpr):
    cols = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    # T * I passes 2^31 at 123,362 tokens.
    offs = tl.program_id(0).to(tl.int64) * I + cols
    mask = cols < I
    gate = tl.load(Gate + offs, mask=mask).to(tl.float32)
    up = tl.load(Up + offs, mask=mask).to(tl.float32)
    tl.store(Out + offs, (gate * tl.sigmoid(gate) * up).to(Out.dtype.element_ty), mask=mask)


def silu_mul(gate, up):
    T, I = gate.shape
    y = torch.empty_like(gate)
    guarded(silu_mul_kernel)[(T, triton.cdiv(I, BLOCK))](gate, up, y, I=I, BLOCK=BLOCK)
    return y


def head_grid(T, heads):
    return T, triton.cdiv(heads, HEADS_PER_PROGRAM.value)


@tfe.implements(LAYER + "attn.gate", grid=HEAD_GRID)
@triton.jit
def attn_gate_kernel(
    X, Gate, Y, stride_xt, stride_xh, stride_gt, stride_gh, stride_yt, stride_yh,
    heads: tl.constexpr, D: tl.constexpr,
):  # fmt: skip
    t = tl.program_id(0).to(tl.int64)
    h = tl.program_id(1).to(tl.int64) * HEADS_PER_PROGRAM + tl.arange(0, HEADS_PER_PROGRAM)[:, None]
    d = tl.arange(0, D)[None, :]
    x = tl.load(X + t * stride_xt + h * stride_xh + d, mask=h < heads).to(tl.float32)
    gate = tl.load(Gate + t * stride_gt + h * stride_gh + d, mask=h < heads).to(tl.float32)
    y = x * tl.sigmoid(gate)
    tl.store(Y + t * stride_yt + h * stride_yh + d, y.to(Y.dtype.element_ty), mask=h < heads)


def attn_gate(x, gate):
    T, heads, D = x.shape
    y = x.new_empty(x.shape)
    strides = (*x.stride()[:2], *gate.stride()[:2], *y.stride()[:2])
    guarded(attn_gate_kernel)[head_grid(T, heads)](x, gate, y, *strides, heads=heads, D=D)
    return y


@tfe.implements(LAYER + "attn.split_gate", grid=HEAD_GRID)
@triton.jit
def split_gate_kernel(QG, Q, Gate, heads: tl.constexpr, D: tl.constexpr):
    h = tl.program_id(1) * HEADS_PER_PROGRAM + tl.arange(0, HEADS_PER_PROGRAM)[:, None]
    row = tl.program_id(0).to(tl.int64) * heads + h
    d = tl.arange(0, D)[None, :]
    tl.store(Q + row * D + d, tl.load(QG + row * (2 * D) + d, mask=h < heads), mask=h < heads)
    tl.store(
        Gate + row * D + d, tl.load(QG + row * (2 * D) + D + d, mask=h < heads), mask=h < heads
    )


def split_gate(qg, heads):
    T, D = qg.shape[0], qg.shape[1] // (2 * heads)
    q, gate = qg.new_empty(T, heads, D), qg.new_empty(T, heads, D)
    guarded(split_gate_kernel)[head_grid(T, heads)](qg, q, gate, heads=heads, D=D)
    return q, gate
