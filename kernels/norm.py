"""The norms: over a token's hidden state, and over each head."""

import torch
import triton
import triton.language as tl

import theformalera as tfe

from ._theformalera_guards import guarded
from .common import LAYER, MODEL, SERVING

ROW = {"BLOCK": "next_power_of_2(H)"}


@triton.jit
def inverse_rms(x, size: tl.constexpr, eps):
    return tl.rsqrt(tl.sum(x * x, axis=-1, keep_dims=True) / size + eps)


@tfe.implements(
    [LAYER + "input_norm", LAYER + "post_attn_norm", MODEL + "final_norm"], grid=("T",), bind=ROW
)
@triton.jit
def rmsnorm_kernel(x, w, y, stride_x, stride_y, eps, H: tl.constexpr, BLOCK: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    cols = tl.arange(0, BLOCK)
    mask = cols < H
    value = tl.load(x + row * stride_x + cols, mask=mask, other=0.0).to(tl.float32)
    weight = tl.load(w + cols, mask=mask).to(tl.float32)
    normed = value * inverse_rms(value, H, eps) * (1.0 + weight)
    tl.store(y + row * stride_y + cols, normed.to(y.dtype.element_ty), mask=mask)


def rmsnorm(x, w, eps=1e-6):
    T, H = x.shape
    y = x.new_empty(T, H)
    guarded(rmsnorm_kernel)[(T,)](
        x, w, y, x.stride(0), y.stride(0), eps, H=H, BLOCK=triton.next_power_of_2(H), num_warps=8
    )
    return y


@tfe.implements(SERVING + "add_norm", grid=("T",), bind={**ROW, "Hh": "h"})
@triton.jit
def add_norm_kernel(X, Hh, W, Total, Y, eps, H: tl.constexpr, BLOCK: tl.constexpr):
    cols = tl.arange(0, BLOCK)
    offs = tl.program_id(0).to(tl.int64) * H + cols
    mask = cols < H
    total = tl.load(X + offs, mask=mask, other=0.0).to(tl.float32)
    total += tl.load(Hh + offs, mask=mask, other=0.0).to(tl.float32)
    tl.store(Total + offs, total.to(Total.dtype.element_ty), mask=mask)
    weight = tl.load(W + cols, mask=mask).to(tl.float32)
    normed = total * inverse_rms(total, H, eps) * (1.0 + weight)
    tl.store(Y + offs, normed.to(Y.dtype.element_ty), mask=mask)


def add_norm(x, h, w, eps=1e-6):
    """Return `x + h` and its norm."""
    T, H = x.shape
    total, y = torch.empty_like(x), torch.empty_like(x)
    guarded(add_norm_kernel)[(T,)](
        x, h, w, total, y, eps, H=H, BLOCK=triton.next_power_of_2(H), num_warps=8
    )
    return total, y


@tfe.implements(LAYER + "attn.q_norm", grid=("T", "cdiv(heads, BLOCK_H)"), bind={"HEADS": "heads"})
@tfe.implements(
    LAYER + "attn.k_norm", grid=("T", "cdiv(kv_heads, BLOCK_H)"), bind={"HEADS": "kv_heads"}
)
@triton.jit
def head_norm_kernel(X, W, Y, eps, HEADS: tl.constexpr, D: tl.constexpr, BLOCK_H: tl.constexpr):
    h = tl.program_id(1) * BLOCK_H + tl.arange(0, BLOCK_H)[:, None]
    d = tl.arange(0, D)[None, :]
    offs = (tl.program_id(0).to(tl.int64) * HEADS + h) * D + d
    x = tl.load(X + offs, mask=h < HEADS, other=0.0).to(tl.float32)
    y = x * inverse_rms(x, D, eps) * (1.0 + tl.load(W + d).to(tl.float32))
    tl.store(Y + offs, y.to(Y.dtype.element_ty), mask=h < HEADS)


def head_norm(x, w, eps=1e-6):
    """The norm of q or of k."""
    T, heads, D = x.shape
    y = torch.empty_like(x)
    guarded(head_norm_kernel)[(T, triton.cdiv(heads, 4))](x, w, y, eps, HEADS=heads, D=D, BLOCK_H=4)
    return y


@tfe.implements(
    LAYER + "gdn.l2norm", grid=("T",), layout={"X": tfe.layout.strided("stride_x", "DK", 1)}
)
@triton.jit
def l2norm_kernel(X, Y, stride_x, eps, k_heads: tl.constexpr, DK: tl.constexpr):
    t = tl.program_id(0).to(tl.int64)
    tile = tl.arange(0, k_heads)[:, None] * DK + tl.arange(0, DK)[None, :]
    x = tl.load(X + t * stride_x + tile).to(tl.float32)
    y = x * tl.rsqrt(tl.sum(x * x, axis=1, keep_dims=True) + eps)
    tl.store(Y + t * (k_heads * DK) + tile, y.to(Y.dtype.element_ty))


def l2norm(x, eps=1e-6):
    """`x` may be a slice of the convolution's output."""
    T, k_heads, DK = x.shape
    y = x.new_empty(x.shape)
    guarded(l2norm_kernel)[(T,)](x, y, x.stride(0), eps, k_heads=k_heads, DK=DK)
    return y


@tfe.implements(LAYER + "gdn.out_norm", grid=("T", "cdiv(v_heads, BLOCK_H)"))
@triton.jit
def gated_norm_kernel(
    X, Z, W, Y, eps, v_heads: tl.constexpr, DV: tl.constexpr, BLOCK_H: tl.constexpr
):
    h = tl.program_id(1) * BLOCK_H + tl.arange(0, BLOCK_H)[:, None]
    d = tl.arange(0, DV)[None, :]
    offs = (tl.program_id(0).to(tl.int64) * v_heads + h) * DV + d
    x = tl.load(X + offs, mask=h < v_heads, other=0.0).to(tl.float32)
    z = tl.load(Z + offs, mask=h < v_heads).to(tl.float32)
    y = x * inverse_rms(x, DV, eps) * tl.load(W + d).to(tl.float32) * (z * tl.sigmoid(z))
    tl.store(Y + offs, y.to(Y.dtype.element_ty), mask=h < v_heads)


def gated_norm(x, z, w, eps=1e-6):
    T, v_heads, DV = x.shape
    y = torch.empty_like(x)
    guarded(gated_norm_kernel)[(T, triton.cdiv(v_heads, 16))](
        x, z, w, y, eps, v_heads=v_heads, DV=DV, BLOCK_H=16
    )
    return y
