"""Losses."""

from __future__ import annotations

from typing import Any

from theformalera.core.terms.core import Sort
from theformalera.core.terms.values import Value
from theformalera.core.torch import session
from theformalera.core.torch.activations import softplus
from theformalera.core.torch.array import Array, op, put, scalar
from theformalera.core.torch.indexing import getitem
from theformalera.core.torch.pointwise import where, xlogy
from theformalera.core.torch.session import invalid, unsupported

Optional = Array | None


def _reduced(loss: Array, reduction: str, weight: Optional = None) -> Array:
    if reduction not in ("none", "sum", "mean"):
        raise invalid(f"unknown reduction {reduction!r}")
    loss = loss if weight is None else loss * weight
    return loss if reduction == "none" else loss.sum() if reduction == "sum" else loss.mean()


def _by_class(logs: Array, weight: Optional) -> tuple[Array, int]:
    """The log-probabilities with each class's weight, and the axis of the classes."""
    weighted = logs if weight is None else logs * weight.reshape(-1, *[1] * (logs.rank - 2))
    return weighted, min(logs.rank - 1, 1)


def _labelled(
    logs: Array, target: Array, weight: Optional, ignore_index: Any, reduction: str, smoothing: Any
) -> Array:
    weighted, axis = _by_class(logs, weight)
    session.require_shape(target.sizes, put(logs.sizes, axis), "the target")
    counted = target.ne(ignore_index)
    label = where(counted, target, 0)
    loss = -weighted.gather(axis, label.unsqueeze(axis)).select(axis, 0)
    if smoothing != 0:
        loss = loss - (loss + weighted.mean(axis)) * smoothing
    loss = where(counted, loss, 0)
    if reduction != "mean":
        return _reduced(loss, reduction)
    share = 1.0 if weight is None else getitem(weight, label)
    return loss.sum() / where(counted, share, 0).sum()


@op("F.nll_loss")
def nll_loss(
    input: Array,
    target: Array,
    *,
    weight: Optional = None,
    ignore_index: Any = -100,
    reduction: str = "mean",
) -> Array:
    return _labelled(input, target, weight, ignore_index, reduction, 0)


@op("F.cross_entropy")
def cross_entropy(
    input: Array,
    target: Array,
    *,
    weight: Optional = None,
    ignore_index: Any = -100,
    reduction: str = "mean",
    label_smoothing: Any = 0.0,
) -> Array:
    logs = input.log_softmax(min(input.rank - 1, 1))
    if target.kind is not Sort.REAL:
        return _labelled(logs, target, weight, ignore_index, reduction, label_smoothing)
    session.require_shape(target.sizes, input.sizes, "the target")
    weighted, axis = _by_class(logs, weight)
    target = target + (1 / scalar(Value(input.sizes[axis])) - target) * label_smoothing
    return _reduced(-(target * weighted).sum(axis), reduction)


@op("F.mse_loss")
def mse_loss(input: Array, target: Array, *, reduction: str = "mean") -> Array:
    return _reduced((input - target).square(), reduction)


@op("F.l1_loss")
def l1_loss(input: Array, target: Array, *, reduction: str = "mean") -> Array:
    return _reduced((input - target).abs(), reduction)


def _huber(gap: Array, delta: Any) -> Array:
    return where(gap.lt(delta), 0.5 * gap * gap, (2 * gap - delta) * delta * 0.5)


@op("F.huber_loss")
def huber_loss(input: Array, target: Array, *, reduction: str = "mean", delta: Any = 1.0) -> Array:
    return _reduced(_huber((input - target).abs(), delta), reduction)


@op("F.smooth_l1_loss")
def smooth_l1(input: Array, target: Array, *, reduction: str = "mean", beta: Any = 1.0) -> Array:
    gap = (input - target).abs()
    return _reduced(where(gap.lt(beta), 0.5 * gap * gap / beta, (2 * gap - beta) * 0.5), reduction)


@op("F.binary_cross_entropy")
def binary_cross_entropy(
    input: Array, target: Array, *, weight: Optional = None, reduction: str = "mean"
) -> Array:
    yes, no = input.log().clamp(min=-100), (1 - input).log().clamp(min=-100)
    return _reduced(-(target * yes + (1 - target) * no), reduction, weight)


@op("F.binary_cross_entropy_with_logits")
def binary_cross_entropy_with_logits(
    input: Array,
    target: Array,
    *,
    weight: Optional = None,
    reduction: str = "mean",
    pos_weight: Optional = None,
) -> Array:
    emphasis = 1 if pos_weight is None else 1 + (pos_weight - 1) * target
    return _reduced((1 - target) * input + softplus(-input) * emphasis, reduction, weight)


@op("F.soft_margin_loss")
def soft_margin_loss(input: Array, target: Array, *, reduction: str = "mean") -> Array:
    return _reduced(softplus(-target * input), reduction)


@op("F.margin_ranking_loss")
def margin_ranking_loss(
    input1: Array, input2: Array, target: Array, *, margin: Any = 0, reduction: str = "mean"
) -> Array:
    return _reduced((margin - target * (input1 - input2)).clamp(min=0), reduction)


@op("F.kl_div")
def kl_div(
    input: Array, target: Array, *, reduction: str = "mean", log_target: bool = False
) -> Array:
    loss = target.exp() * (target - input) if log_target else xlogy(target, target) - target * input
    if reduction != "batchmean":
        return _reduced(loss, reduction)
    if input.rank == 0:
        raise unsupported("batchmean with no batch")
    return loss.sum() / scalar(Value(input.sizes[0]))
