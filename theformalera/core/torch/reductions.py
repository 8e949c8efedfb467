"""Sums, extremes, moments, norms, softmax and running reductions."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch

from theformalera.core.terms import binders, ints, logic, reals
from theformalera.core.terms import values as v
from theformalera.core.terms.core import Index, Sort, Term, fresh
from theformalera.core.terms.values import Value
from theformalera.core.torch import pointwise, session
from theformalera.core.torch.array import (
    Array,
    DType,
    array,
    axes_of,
    axis_of,
    cast,
    fitted,
    floating,
    lift,
    op,
    put,
    scalar,
)
from theformalera.core.torch.session import unsupported


class Extreme(NamedTuple):
    values: Any
    indices: Any


class Range(NamedTuple):
    min: Any
    max: Any


def _axes(x: Array, dim: Any) -> list[int]:
    every = dim is None or dim in ((), [])
    return list(range(x.rank)) if every else sorted(axes_of(dim, x.rank))


def _along(x: Array, axis: int, keepdim: bool, rule: Callable[..., Value]) -> Array:
    """Reduce one axis by `rule(size, entry)`."""

    def read(index: Index) -> Value:
        before, after = index[:axis], index[axis + keepdim :]
        return rule(x.sizes[axis], lambda i: x.read((*before, i, *after)))

    return array(put(x.sizes, axis, *[ints.ONE] * keepdim), x.dtype, read)


def reduced(kind: str, x: Array, dim: Any = None, keepdim: bool = False) -> Array:
    """Reduce by `sum`, `prod`, `max`, `min`, `any` or `all`. The last axis is innermost."""
    if x.kind is Sort.BOOL:
        kind = {"max": "any", "min": "all"}.get(kind, kind)
    rule = _product if kind == "prod" else partial(v.reduce, kind)
    for axis in reversed(_axes(x, dim)):
        x = _along(x, axis, bool(keepdim), rule)
    return x


def _product(count: Term, entry: Callable[[Term], Value]) -> Value:
    owner, step = fresh("self"), fresh("t")
    factor = entry(step)
    after = reals.mul(binders.previous(owner, ()), factor.term)
    bad = binders.exists(step, logic.all_of(logic.below(step, count), factor.unusable))
    return Value(binders.fold(owner, step, (), (), reals.ONE, after, (count,)), bad)


def _accumulated(x: Array, dtype: DType) -> Array:
    x = cast(x, dtype or (None if x.kind is Sort.REAL else torch.int64))
    if x.kind is Sort.BOOL:
        raise unsupported("a sum of type torch.bool")
    return x


def _real(x: Array, name: str) -> Array:
    if x.kind is not Sort.REAL:
        raise unsupported(f"{name} of {x.dtype}")
    return x


def count_of(x: Array, dim: Any = None) -> Array:
    """How many entries a reduction combines."""
    count = ints.product([x.sizes[axis] for axis in _axes(x, dim)])
    if count.op == "const" and count.data:
        session.CURRENT.get().numbers.update((float(count.data), 1 / count.data))
    return scalar(Value(count))


@op("sum")
def total(input: Array, dim: Any = None, keepdim: bool = False, *, dtype: DType = None) -> Array:
    return fitted(reduced("sum", _accumulated(input, dtype), dim, keepdim))


@op("prod")
def prod(input: Array, dim: Any = None, keepdim: bool = False, *, dtype: DType = None) -> Array:
    return reduced("prod", _real(cast(input, dtype), "prod"), dim, keepdim)


@op("mean")
def mean(input: Array, dim: Any = None, keepdim: bool = False, *, dtype: DType = None) -> Array:
    return total(_real(cast(input, dtype), "mean"), dim, keepdim) / count_of(input, dim)


def _truth(kind: str, input: Array, dim: Any = None, keepdim: bool = False) -> Array:
    if dim in ((), []):
        raise unsupported(f"{kind} over no dims")
    result = reduced(kind, cast(input, torch.bool), dim, keepdim)
    return cast(result, torch.uint8) if input.dtype is torch.uint8 else result


op("any")(partial(_truth, "any"))
op("all")(partial(_truth, "all"))
op("amax")(partial(reduced, "max"))
op("amin")(partial(reduced, "min"))
op("count_nonzero")(lambda input, dim=None: total(input.ne(0), dim))


def _position(kind: str, input: Array, dim: Any = None, keepdim: bool = False) -> Array:
    """The least index whose entry equals the extreme."""
    if dim is None:
        flat = _position(kind, input.reshape(-1), 0)
        return flat.reshape([1] * input.rank) if keepdim else flat

    def first(size: Term, entry: Callable[[Term], Value]) -> Value:
        best, i = v.reduce(kind, size, entry), fresh("i")
        hit = logic.all_of(logic.below(i, size), v.equal(entry(i), best).term)
        # With a sound extreme some entry equals it, so the minimum is not over nothing.
        least = reals.neg(binders.top_over(i, hit, reals.neg(reals.of_int(i))))
        return Value(reals.floor(least), logic.any_of(best.bad, logic.le(size, 0)))

    found = _along(floating(input), axis_of(dim, input.rank), bool(keepdim), first)
    return Array(found.sizes, torch.int64, found.read)


def _extreme(
    kind: str, input: Array, dim: Any = None, keepdim: bool = False, *, other: Any = None
) -> Any:
    if isinstance(dim, Array) or other is not None:
        pair = pointwise.maximum if kind == "max" else pointwise.minimum
        return pair(input, dim if other is None else other)
    best = reduced(kind, input, dim, keepdim)
    return best if dim is None else Extreme(best, _position(kind, input, dim, keepdim))


op("argmax")(partial(_position, "max"))
op("argmin")(partial(_position, "min"))
op("max")(partial(_extreme, "max"))
op("min")(partial(_extreme, "min"))


@op("var")
def var(
    input: Array,
    dim: Any = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Any = None,
) -> Array:
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    if correction is None:
        correction = 0 if unbiased is False else 1
    centred = input - mean(input, dim, True)
    freedom = (count_of(input, dim) - correction).clamp(min=0)
    if (count := freedom.read(()).term).op == "const" and count.data:
        lift(1 / float(count.data))
    return total(centred * centred, dim, keepdim) / freedom


@op("std")
def std(*args: Any, **keywords: Any) -> Array:
    return var(*args, **keywords).sqrt()


def _with_mean(
    spread: Callable[..., Array],
    input: Array,
    dim: Any = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: Any = None,
) -> tuple[Array, Array]:
    result = spread(input, dim, unbiased, keepdim, correction=correction)
    return result, mean(input, None if isinstance(dim, bool) else dim, keepdim)


op("torch.var_mean")(partial(_with_mean, var))
op("torch.std_mean")(partial(_with_mean, std))


@op("linalg.vector_norm")
def vector_norm(
    x: Array, ord: Any = 2, dim: Any = None, keepdim: bool = False, *, dtype: DType = None
) -> Array:
    x = _real(cast(x, dtype), "a norm")
    if ord in (math.inf, -math.inf):
        return reduced("max" if ord > 0 else "min", x.abs(), dim, keepdim)
    if not isinstance(ord, int | float) or ord <= 0:
        raise unsupported(f"the norm of order {ord}")
    powers = x * x if ord == 2 else x.abs().pow(ord)
    return total(powers, dim, keepdim).pow(1 / ord)


@op("norm")
def norm(
    input: Array, p: Any = "fro", dim: Any = None, keepdim: bool = False, dtype: DType = None
) -> Array:
    return vector_norm(input, 2 if p in ("fro", None) else p, dim, keepdim, dtype=dtype)


@op("linalg.norm")
def linalg_norm(
    input: Array, ord: Any = None, dim: Any = None, keepdim: bool = False, *, dtype: DType = None
) -> Array:
    if ord not in (None, "fro") and len(_axes(input, dim)) != 1:
        raise unsupported(f"the matrix norm of order {ord}")
    return norm(input, ord, dim, keepdim, dtype)


@op("logsumexp special.logsumexp")
def logsumexp(input: Array, dim: Any, keepdim: bool = False) -> Array:
    return total(input.exp(), dim, keepdim).log()


@op("softmax special.softmax F.softmax")
def softmax(input: Array, dim: Any, dtype: DType = None, *, _stacklevel: int = 0) -> Array:
    if dim is None:
        raise unsupported("softmax without a dim")
    weights = cast(input, dtype).exp()
    return weights / total(weights, dim, True)


@op("log_softmax special.log_softmax F.log_softmax")
def log_softmax(input: Array, dim: Any, dtype: DType = None, *, _stacklevel: int = 0) -> Array:
    if dim is None:
        raise unsupported("log_softmax without a dim")
    x = cast(input, dtype)
    return x - logsumexp(x, dim, True)


def _running(x: Array, dim: Any, rule: Callable[..., Value]) -> Array:
    axis = axis_of(dim, x.rank)
    return array(x.sizes, x.dtype, lambda i: rule(i[axis] + 1, lambda j: x.read(put(i, axis, j))))


@op("cumsum")
def cumsum(input: Array, dim: Any, *, dtype: DType = None) -> Array:
    return fitted(_running(_accumulated(input, dtype), dim, partial(v.reduce, "sum")))


@op("cumprod")
def cumprod(input: Array, dim: Any, *, dtype: DType = None) -> Array:
    return _running(_real(cast(input, dtype), "cumprod"), dim, _product)


def _running_extreme(kind: str, input: Array, dim: Any) -> Extreme:
    """The position is the last of equals, as torch has it."""

    def last(size: Term, entry: Callable[[Term], Value]) -> Value:
        best, i = v.reduce(kind, size, entry), fresh("i")
        hit = logic.all_of(logic.below(i, size), v.equal(entry(i), best).term)
        return Value(reals.floor(binders.top_over(i, hit, reals.of_int(i))), best.bad)

    if input.kind is Sort.BOOL:
        raise unsupported(f"cum{kind} of {input.dtype}")
    found = _running(floating(input), dim, last)
    best = _running(input, dim, partial(v.reduce, kind))
    return Extreme(best, Array(found.sizes, torch.int64, found.read))


@op("aminmax")
def aminmax(input: Array, *, dim: Any = None, keepdim: bool = False) -> Range:
    return Range(reduced("min", input, dim, keepdim), reduced("max", input, dim, keepdim))


op("cummax")(partial(_running_extreme, "max"))
op("cummin")(partial(_running_extreme, "min"))
op("F.softmin")(lambda input, dim, dtype=None, *, _stacklevel=0: softmax(-input, dim, dtype))
op("dist")(lambda input, other, p=2: vector_norm(input - other, p))
op("logcumsumexp")(lambda input, dim: cumsum(input.exp(), dim).log())
