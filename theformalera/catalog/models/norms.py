"""The norms that several blocks share."""

from __future__ import annotations

from theformalera.catalog.lazily import F, Tensor, torch


def _norm(x: Tensor, eps: float) -> Tensor:
    return x * torch.rsqrt((x * x).mean(-1, keepdim=True) + eps)


def rms_norm(x: Tensor, w: Tensor, eps: float) -> Tensor:
    """RMS norm over the last dim, scaled by w."""
    return _norm(x, eps) * w


def offset_rms_norm(x: Tensor, w: Tensor, eps: float) -> Tensor:
    """RMS norm over the last dim, scaled by 1 + w."""
    return _norm(x, eps) * (1 + w)


def gated_rms_norm(x: Tensor, z: Tensor, w: Tensor, eps: float) -> Tensor:
    """RMS norm scaled by plain w, gated by SiLU of z."""
    return _norm(x, eps) * w * F.silu(z)
