"""New tensors: ranges, constants and small tables."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from theformalera.core.terms import ints, logic
from theformalera.core.terms import values as v
from theformalera.core.terms.core import Index, Sort, Term
from theformalera.core.terms.values import Value
from theformalera.core.torch import copies, views
from theformalera.core.torch.array import (
    Array,
    DType,
    array,
    broadcast,
    cast,
    kind_of,
    lift,
    op,
    size_of,
    sizes_of,
)
from theformalera.core.torch.session import require, unsupported

LARGEST_TABLE = 1024


def positions(size: Term) -> Array:
    return array((size,), torch.int64, lambda index: Value(index[0]))


@op("torch.arange")
def arange(
    start: Any = 0, end: Any = None, step: Any = 1, *, dtype: DType = None, device: Any = None
) -> Array:
    given = (0, start, step) if end is None else (start, end, step)
    whole = [int(x) if isinstance(x, float) and x.is_integer() else x for x in given]
    if any(isinstance(x, float) or getattr(x, "kind", None) is Sort.REAL for x in whole):
        raise unsupported("arange over fractions, whose length depends on rounding,")
    first, stop, stride = sizes_of(whole)
    require(logic.ne(stride, 0), "the step of arange must not be 0")
    count = ints.cdiv(stop - first, stride) if stride.lo > 0 else -((first - stop) // stride)
    result = array(
        views.checked_sizes((count,)), torch.int64, lambda i: Value(first + stride * i[0])
    )
    return cast(result, dtype or (torch.float32 if float in map(type, given) else None))


@op("torch.linspace")
def linspace(start: Any, end: Any, steps: Any, *, dtype: DType = None, device: Any = None) -> Array:
    if dtype is not None and not dtype.is_floating_point:
        raise unsupported("linspace of integers")
    fraction = positions(size_of(steps)) / (lift(steps) - 1).clamp(min=1)
    return cast(fraction * (lift(end) - start) + start, dtype)


@op("torch.full")
def full(size: Any, fill_value: Any, *, dtype: DType = None, device: Any = None) -> Array:
    value = replace(cast(lift(fill_value), dtype), weak=False)
    return broadcast(value, views.checked_sizes(sizes_of(size)))


def _unset(dtype: DType) -> Array:
    garbage = v.garbage(kind_of(dtype))
    return Array((), dtype, lambda _: garbage)


def _filled(
    value: int | None, *given: Any, size: Any = None, dtype: DType = None, device: Any = None
) -> Array:
    """A value of None is whatever the memory held."""
    dtype = cast(lift(0.0), dtype).dtype
    sizes = sizes_of(*given) if size is None else size
    return full(sizes, _unset(dtype) if value is None else value, dtype=dtype)


def _like(value: int | None, input: Array, *, dtype: DType = None, device: Any = None) -> Array:
    return _filled(value, input.sizes, dtype=dtype or input.dtype)


def _new(
    value: int | None, input: Array, *size: Any, dtype: DType = None, device: Any = None
) -> Array:
    return _filled(value, *size, dtype=dtype or input.dtype)


for _name, _value in (("zeros", 0), ("ones", 1), ("empty", None)):
    op(f"torch.{_name}")(partial(_filled, _value))
    op(f"torch.{_name}_like")(partial(_like, _value))
    op(f"Tensor.new_{_name}")(partial(_new, _value))


@op("torch.full_like")
def full_like(input: Array, fill_value: Any, *, dtype: DType = None, device: Any = None) -> Array:
    return full(input.sizes, fill_value, dtype=dtype or input.dtype)


@op("Tensor.new_full")
def new_full(
    input: Array, size: Any, fill_value: Any, *, dtype: DType = None, device: Any = None
) -> Array:
    return full(size, fill_value, dtype=dtype or input.dtype)


@op("torch.eye")
def eye(n: Any, m: Any = None, *, dtype: DType = None, device: Any = None) -> Array:
    sizes = views.checked_sizes(sizes_of(n, n if m is None else m))
    return cast(array(sizes, torch.bool, lambda i: Value(logic.eq(*i))), dtype or torch.float32)


@op("torch.tensor torch.as_tensor", "maybe")
def tensor(data: Any, dtype: DType = None, device: Any = None) -> Array:
    if not isinstance(data, tuple | list):
        return replace(cast(lift(data), dtype), weak=False)
    if not data:
        return _filled(0, 0, dtype=dtype)
    result = copies.stack([tensor(part, dtype) for part in data])
    _limit(result.sizes)
    return result


op("Tensor.new_tensor")(lambda input, data, *, dtype=None: tensor(data, dtype or input.dtype))


def _limit(sizes: Index) -> None:
    if ints.product(sizes).hi > LARGEST_TABLE:
        raise unsupported(f"a constant tensor of more than {LARGEST_TABLE} entries")


def constant(real: Any) -> Array:
    """A real tensor that the spec has captured."""
    with torch._C.DisableTorchFunction():
        sizes, dtype = sizes_of(tuple(real.shape)), real.dtype
        _limit(sizes)
        if real.is_meta:
            raise unsupported("a tensor with no data")
        entries: Sequence[Any] = real.detach().flatten().tolist()
        if dtype is torch.float32:
            # The shortest decimals that give these floats are what their author wrote.
            entries = [float(str(x)) for x in real.detach().cpu().flatten().numpy()]
    return views.reshape(tensor(entries, dtype), sizes)


@op("torch.meshgrid", "view")
def meshgrid(*tensors: Array, indexing: str | None = None) -> tuple[Array, ...]:
    if indexing not in (None, "ij"):
        raise unsupported(f"meshgrid with indexing={indexing!r}")
    last = len(tensors) - 1
    return views.broadcast_tensors(
        *(views.reshape(x, -1, *[1] * (last - n)) for n, x in enumerate(tensors))
    )
