"""What autograd needs beyond the tracer's own operations, in terms of those."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F


def _gelu(grad: Any, x: Any, approximate: str = "none") -> Any:
    if approximate == "none":
        bell = torch.exp(-0.5 * x * x) * (1 / math.sqrt(2 * math.pi))
        return grad * (0.5 * (1 + torch.erf(x * (1 / math.sqrt(2)))) + x * bell)
    scale = math.sqrt(2 / math.pi)
    t = torch.tanh(scale * (x + 0.044715 * x * x * x))
    return grad * (0.5 * (1 + t) + 0.5 * x * (1 - t * t) * scale * (1 + 3 * 0.044715 * x * x))


def _elu(grad: Any, alpha: Any, scale: Any, inner: Any, is_result: bool, x: Any) -> Any:
    below = x + alpha * scale if is_result else alpha * scale * torch.exp(x * inner)
    return grad * torch.where(x > 0, scale, inner * below)


def _softplus(grad: Any, x: Any, beta: Any, threshold: Any) -> Any:
    return torch.where(x * beta > threshold, grad, grad * torch.sigmoid(x * beta))


def _mish(grad: Any, x: Any) -> Any:
    t = torch.tanh(F.softplus(x))
    return grad * (t + x * torch.sigmoid(x) * (1 - t * t))


def _hardswish(grad: Any, x: Any) -> Any:
    return torch.where(x <= -3, 0.0, torch.where(x < 3, grad * (x / 3 + 0.5), grad))


def _embedding(grad: Any, ids: Any, count: Any, padding: int, by_frequency: bool) -> Any:
    rows = torch.where((ids == padding).unsqueeze(-1), 0.0, grad).reshape(-1, grad.shape[-1])
    rows = rows / torch.bincount(ids.reshape(-1))[ids.reshape(-1), None] if by_frequency else rows
    return grad.new_zeros((count, grad.shape[-1])).index_add(0, ids.reshape(-1), rows)


BACKWARD: dict[str, Callable[..., Any]] = {
    "sigmoid_backward": lambda grad, y: grad * y * (1 - y),
    "tanh_backward": lambda grad, y: grad * (1 - y * y),
    "silu_backward": lambda grad, x: grad * x.sigmoid() * (1 + x * (1 - x.sigmoid())),
    "threshold_backward": lambda grad, x, edge: torch.where(x > edge, grad, 0.0),
    "leaky_relu_backward": lambda grad, x, slope, _: torch.where(x > 0, grad, grad * slope),
    "hardtanh_backward": lambda grad, x, lo, hi: torch.where((x > lo) & (x < hi), grad, 0.0),
    "hardsigmoid_backward": lambda grad, x: torch.where((x > -3) & (x < 3), grad / 6, 0.0),
    "hardswish_backward": _hardswish,
    "gelu_backward": _gelu,
    "elu_backward": _elu,
    "softplus_backward": _softplus,
    "mish_backward": _mish,
    "_softmax_backward_data": lambda g, y, dim, _: y * (g - (g * y).sum(dim, keepdim=True)),
    "_log_softmax_backward_data": lambda g, y, dim, _: g - y.exp() * g.sum(dim, keepdim=True),
    "embedding_dense_backward": _embedding,
}
"""By the names of ATen's operations."""


def _scaled(x: Any, weight: Any, bias: Any) -> Any:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _standardised(x: Any, dims: tuple[int, ...], eps: Any) -> Any:
    centred = x - x.mean(dims, keepdim=True)
    return centred * torch.rsqrt((centred * centred).mean(dims, keepdim=True) + eps)


def _layer_norm(
    input: Any, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: Any = 1e-5
) -> Any:
    dims = tuple(range(-len(normalized_shape), 0))
    return _scaled(_standardised(input, dims, eps), weight, bias).to(input.dtype)


def _rms_norm(input: Any, normalized_shape: Any, weight: Any = None, eps: Any = None) -> Any:
    if eps is None:
        return NotImplemented
    square = (input * input).mean(tuple(range(-len(normalized_shape), 0)), keepdim=True)
    return _scaled(input * torch.rsqrt(square + eps), weight, None).to(input.dtype)


def _group_norm(
    input: Any, num_groups: Any, weight: Any = None, bias: Any = None, eps: Any = 1e-5
) -> Any:
    groups = input.reshape(input.shape[0], num_groups, -1, *input.shape[2:])
    normed = _standardised(groups, tuple(range(2, groups.ndim)), eps).reshape(input.shape)
    spread = (..., *[None] * (input.ndim - 2))
    return _scaled(normed, *(x if x is None else x[spread] for x in (weight, bias)))


def _reduced(loss: Any, reduction: str) -> Any:
    return loss.mean() if reduction == "mean" else loss.sum() if reduction == "sum" else loss


def _likelihood(
    logs: Any, target: Any, weight: Any, ignore_index: int, reduction: str, smoothing: Any = 0.0
) -> Any:
    if weight is not None or logs.ndim != 2 or target.is_floating_point():
        return NotImplemented
    counted = target != ignore_index
    chosen = torch.arange(logs.shape[1], device=logs.device) == target[:, None]
    loss = -torch.where(chosen, logs, 0.0).sum(1)
    loss = (1 - smoothing) * loss - smoothing * logs.mean(1) if smoothing else loss
    loss = torch.where(counted, loss, 0.0)
    return loss.sum() / counted.sum() if reduction == "mean" else _reduced(loss, reduction)


def _cross_entropy(
    input: Any, target: Any, *, weight: Any, ignore_index: int, reduction: str, label_smoothing: Any
) -> Any:
    logs = F.log_softmax(input, -1)
    return _likelihood(logs, target, weight, ignore_index, reduction, label_smoothing)


def _kl_div(input: Any, target: Any, *, reduction: str, log_target: bool) -> Any:
    own = target.exp() * target if log_target else torch.xlogy(target, target)
    loss = own - (target.exp() if log_target else target) * input
    return loss.sum() / input.shape[0] if reduction == "batchmean" else _reduced(loss, reduction)


def _attention(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: Any = None,
    enable_gqa: bool = False,
) -> Any:
    if dropout_p or attn_mask is not None:
        return NotImplemented
    if enable_gqa:
        key, value = (x.repeat_interleave(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    scores = query @ key.transpose(-2, -1) * (query.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        rows, columns = (torch.arange(n, device=query.device) for n in scores.shape[-2:])
        scores = scores.masked_fill(rows[:, None] < columns, -math.inf)
    return scores.softmax(-1) @ value


COMPOSITES: dict[Any, Callable[..., Any]] = {
    F.layer_norm: _layer_norm,
    F.rms_norm: _rms_norm,
    F.group_norm: _group_norm,
    F.cross_entropy: _cross_entropy,
    F.nll_loss: lambda input, target, **options: _likelihood(input, target, **options),
    F.mse_loss: lambda a, b, reduction: _reduced((a - b) * (a - b), reduction),
    F.l1_loss: lambda a, b, reduction: _reduced((a - b).abs(), reduction),
    F.kl_div: _kl_div,
    F.scaled_dot_product_attention: _attention,
    F.logsigmoid: lambda input: -torch.log(1 + torch.exp(-input)),
}
"""Layers in terms of what autograd can take apart. Each may return NotImplemented."""
