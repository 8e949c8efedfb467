"""Reads and writes at positions that other tensors hold. A position out of range is `bad`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch

from theformalera.core.terms import binders, ints, logic
from theformalera.core.terms import values as v
from theformalera.core.terms.core import Index, Sort, Term, fresh
from theformalera.core.terms.values import Value
from theformalera.core.torch import copies, pointwise, session, views
from theformalera.core.torch.array import (
    Array,
    array,
    axis_of,
    broadcast,
    cast,
    choose,
    common_sizes,
    entrywise,
    fitted,
    floating,
    lift,
    op,
    put,
    size_of,
    view,
)
from theformalera.core.torch.factories import full, positions, tensor
from theformalera.core.torch.session import invalid, require, unsupported


def _checked(index: Array, size: Term, wraps: bool = False) -> Array:
    """Positions along a dim, counted from its start and `bad` where they lie outside it."""
    if index.kind is not Sort.INT:
        raise invalid(f"an index must hold integers, not {index.dtype}")
    if index.within(0, size - 1):
        return index
    wraps = wraps and not index.within(0, None)

    def check(i: Value) -> Value:
        at = logic.ite(logic.lt(i.term, 0), i.term + size, i.term) if wraps else i.term
        return Value(at, logic.any_of(i.bad, logic.not_(logic.below(at, size))))

    return entrywise(check, torch.int64, index)


class _Places:
    """For each index of `sizes`, an index of another tensor: one array for each of its axes."""

    def __init__(self, sizes: Index, coordinates: Sequence[Array]) -> None:
        self.sizes = sizes
        self.coordinates = [broadcast(x, sizes) for x in coordinates]

    def at(self, index: Index) -> tuple[Index, Term]:
        """The other tensor's index, and when it is unsound."""
        found = [x.read(index) for x in self.coordinates]
        return tuple(i.term for i in found), logic.any_of(*(i.bad for i in found))


def _own(sizes: Index, axis: int) -> Array:
    """Each entry's own position along an axis."""
    return view(positions(sizes[axis]), sizes, lambda index: (index[axis],))


def _gathered(x: Array, places: _Places) -> Array:
    def read(index: Index) -> Value:
        source, bad = places.at(index)
        value = x.read(source)
        return v.tainted(value, bad)

    return replace(array(places.sizes, x.dtype, read), copied=True)


def _scattered(x: Array, places: _Places, source: Any, accumulate: str | None) -> Array:
    """Write at the places, or take a `sum`, `max` or `min` there.

    Two different writes to one entry leave it `bad`.
    """
    if accumulate and x.kind is Sort.BOOL:
        raise unsupported("adding into a boolean tensor")
    new = broadcast(cast(lift(source), x.dtype), places.sizes)
    generic = tuple(fresh("p") for _ in places.sizes)
    target, stray = places.at(generic)
    stray = binders.exists_all(generic, logic.all_of(logic.inside(generic, places.sizes), stray))
    # An axis that is copied straight to the target is solved for rather than summed over.
    solved = {n: target.index(p) for n, p in enumerate(generic) if p in target}

    def writer(index: Index) -> tuple[Index, Index, Term]:
        at = tuple(index[solved[n]] if n in solved else fresh("p") for n in range(len(generic)))
        ranges = (
            logic.below(p, size)
            for n, (p, size) in enumerate(zip(at, places.sizes, strict=True))
            if n not in solved or size is not x.sizes[solved[n]]
        )
        free = tuple(p for n, p in enumerate(at) if n not in solved)
        return at, free, logic.all_of(*ranges, logic.same(places.at(at)[0], index))

    def read(index: Index) -> Value:
        at, free, hit = writer(index)
        old, value = x.read(index), new.read(at)
        if accumulate in ("max", "min"):
            best = v.combine_all(accumulate, free, hit, value)
            return v.tainted((v.maximum if accumulate == "max" else v.minimum)(old, best), stray)
        if accumulate:
            added = _summed(free, places.sizes, at, hit, value)
            both = v.add(old, added) if x.kind is Sort.REAL else v.strict(ints.add, old, added)
            return v.tainted(both, stray)
        if any(not term.free.isdisjoint(free) for term in value):
            if x.kind is Sort.BOOL:
                raise unsupported("scattering a boolean tensor")
            other, other_free, other_hit = writer(index)
            twice = logic.all_of(hit, other_hit, logic.not_(logic.same(at, other)))
            clash = binders.exists_all((*free, *other_free), twice)
            value = Value(*_summed(free, places.sizes, at, hit, value)[:2])
            value = v.tainted(value, clash)
        written = choose(binders.exists_all(free, hit), lambda: value, lambda: old)
        return v.tainted(written, stray)

    result = array(x.sizes, x.dtype, read)
    result.read(result.generic())
    return fitted(result) if accumulate else result


def _summed(free: Index, sizes: Index, at: Index, hit: Term, value: Value) -> Value:
    if not free:
        return v.select(Value(hit), value, Value(v.ZEROS[value.term.sort]))
    total = v.combine("sum", free[-1], hit, value)
    for p in reversed(free[:-1]):
        total = v.combine("sum", p, logic.below(p, sizes[at.index(p)]), total)
    return total


def _beside(x: Array, dim: Any, index: Array) -> _Places:
    """The places of `gather` and `scatter`: each entry's own index, but for one axis."""
    axis = axis_of(dim, x.rank)
    if index.rank != x.rank:
        raise invalid(f"the index has {index.rank} dims, and the tensor {x.rank}")
    fits = map(logic.le, put(index.sizes, axis), put(x.sizes, axis))
    require(
        logic.all_of(*fits), f"the index {session.shown(index.sizes)} is larger than the tensor"
    )
    coordinates = [_own(index.sizes, n) for n in range(x.rank)]
    coordinates[axis] = _checked(index, x.sizes[axis])
    return _Places(index.sizes, coordinates)


def _advanced(x: Array, indices: dict[int, Array], together: bool, wraps: bool) -> _Places:
    """The places of `x[indices]`. Unless the indices stand together, their dims come first."""
    shape = common_sizes(*(index.sizes for index in indices.values()))
    kept = [axis for axis in range(x.rank) if axis not in indices]
    start = min(indices) if together else 0
    sizes = (*(x.sizes[n] for n in kept[:start]), *shape, *(x.sizes[n] for n in kept[start:]))
    coordinates = {
        axis: _own(sizes, n if n < start else n + len(shape)) for n, axis in enumerate(kept)
    }
    for axis, index in indices.items():
        spread = broadcast(_checked(index, x.sizes[axis], wraps), shape)
        coordinates[axis] = view(spread, sizes, lambda i: i[start : start + len(shape)])
    return _Places(sizes, [coordinates[axis] for axis in range(x.rank)])


def _along(x: Array, dim: Any, index: Array) -> _Places:
    if index.rank > 1:
        raise invalid("the index must have one dim")
    return _advanced(x, {axis_of(dim, x.rank): views.flatten(index)}, True, False)


def _trimmed(source: Any, sizes: Index) -> Any:
    for axis, size in enumerate(sizes if isinstance(source, Array) and source.rank else ()):
        source = views.narrow(source, axis, 0, size)
    return source


op("gather")(lambda input, dim, index: _gathered(input, _beside(input, dim, index)))
op("index_select")(lambda input, dim, index: _gathered(input, _along(input, dim, index)))


@op("take_along_dim")
def take_along_dim(input: Array, indices: Array, dim: Any) -> Array:
    axis = axis_of(dim, input.rank)
    sizes = common_sizes(put(input.sizes, axis, ints.ONE), put(indices.sizes, axis, ints.ONE))
    x, index = (broadcast(a, put(sizes, axis, a.sizes[axis])) for a in (input, indices))
    return x.gather(axis, index)


@op("F.embedding")
def embedding(
    input: Array,
    weight: Array,
    padding_idx: Any = None,
    max_norm: Any = None,
    norm_type: Any = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Array:
    """Without `max_norm`, the other options affect only gradients."""
    if max_norm is not None:
        raise unsupported("embedding with max_norm")
    return _gathered(weight, _advanced(weight, {0: input}, True, False))


@op("F.one_hot")
def one_hot(input: Array, num_classes: Any = -1) -> Array:
    count = size_of(num_classes)
    if count.lo < 0:
        raise unsupported("one_hot without num_classes")
    return cast(views.unsqueeze(_checked(input, count), -1).eq(positions(count)), torch.int64)


@op("scatter")
def scatter(input: Array, dim: Any, index: Array, src: Any = None, *, value: Any = None) -> Array:
    source = _trimmed(value if src is None else src, index.sizes)
    return _scattered(input, _beside(input, dim, index), source, None)


@op("scatter_add")
def scatter_add(input: Array, dim: Any, index: Array, src: Array) -> Array:
    return _scattered(input, _beside(input, dim, index), _trimmed(src, index.sizes), "sum")


@op("scatter_reduce")
def scatter_reduce(
    input: Array, dim: Any, index: Array, src: Array, reduce: str, *, include_self: bool = True
) -> Array:
    places, source = _beside(input, dim, index), _trimmed(src, index.sizes)
    return _reduced_into(input, places, source, reduce, include_self)


@op("index_reduce")
def index_reduce(
    input: Array, dim: Any, index: Array, source: Array, reduce: str, *, include_self: bool = True
) -> Array:
    return _reduced_into(input, _along(input, dim, index), source, reduce, include_self)


def _reduced_into(x: Array, places: _Places, source: Array, how: str, with_old: bool) -> Array:
    if how not in ("sum", "mean", "amax", "amin") or x.kind is not Sort.REAL:
        raise unsupported(f"scattering {x.dtype} with reduce={how!r}")
    count = _scattered(pointwise.overwritten(x, 0), places, 1, "sum")
    blank = {"amax": -math.inf, "amin": math.inf}.get(how, 0)
    start = x if with_old else pointwise.overwritten(x, blank)
    result = _scattered(start, places, source, how[1:] if blank else "sum")
    result = result / (count + int(with_old)).clamp(min=1) if how == "mean" else result
    return result if with_old else pointwise.where(count.gt(0), result, x)


@op("bincount")
def bincount(input: Array, weights: Array | None = None, minlength: Any = 0) -> Array:
    size = size_of(minlength)
    current, index = session.CURRENT.get(), input.generic()
    fits = logic.implies(
        logic.inside(index, input.sizes), logic.below(input.read(index).term, size)
    )
    # A caller that splits wants only the shape, and traces the values later.
    if input.rank != 1 or not (current.splits or current.context.proves(fits, hard=True)):
        raise unsupported("bincount of values that are not shown to lie below minlength")
    bins = full((size,), 0, dtype=torch.int64 if weights is None else floating(weights).dtype)
    return _scattered(bins, _along(bins, 0, input), 1 if weights is None else weights, "sum")


@op("torch.searchsorted")
def searchsorted(
    sorted_sequence: Array,
    input: Any,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
) -> Array:
    """Counts the smaller entries. The result is `bad` where they are out of order."""
    edges, x = sorted_sequence, views.unsqueeze(lift(input), -1)
    edges = edges if edges.rank == 1 else views.unsqueeze(edges, -2)
    below = edges.le(x) if right or side == "right" else edges.lt(x)
    later, earlier = (views.sliced(below, below.rank - 1, s) for s in (slice(1, None), slice(-1)))
    disorder = later.logical_and(earlier.logical_not()).any(-1)

    def rule(count: Value, wrong: Value) -> Value:
        return v.tainted(count, logic.any_of(wrong.term, wrong.bad))

    counts = entrywise(rule, torch.int64, below.sum(-1), disorder)
    return cast(counts, torch.int32 if out_int32 else None)


@op("repeat_interleave")
def repeat_interleave(
    input: Array, repeats: Any = None, dim: Any = None, *, output_size: Any = None
) -> Array:
    """With a count for each entry, the result is `bad` unless they add up to `output_size`."""
    if repeats is None:
        input, repeats = positions(input.sizes[0]), input
    if not (isinstance(repeats, Array) and repeats.rank):
        return copies.each_repeated(input, repeats, dim)
    if output_size is None:
        raise unsupported("repeat_interleave with a count for each entry and no output_size")
    x, axis = (views.flatten(input), 0) if dim is None else (input, axis_of(dim, input.rank))
    session.require_shape(repeats.sizes, (x.sizes[axis],), "the counts")
    every = positions(ints.maximum(size_of(output_size), 0))
    wrong = repeats.lt(0).any().logical_or(repeats.sum().ne(output_size))
    owner = searchsorted(repeats.cumsum(0), every, right=True)

    def rule(at: Value, wrong: Value) -> Value:
        return v.tainted(at, logic.any_of(wrong.term, wrong.bad))

    return x.index_select(axis, entrywise(rule, torch.int64, owner, wrong))


op("torch.bucketize")(lambda input, boundaries, **how: searchsorted(boundaries, input, **how))


@op("index_add")
def index_add(input: Array, dim: Any, index: Array, source: Array, *, alpha: Any = 1) -> Array:
    places = _along(input, dim, index)
    session.require_shape(source.sizes, places.sizes, "the source of index_add")
    return _scattered(input, places, source * alpha, "sum")


@op("index_copy index_fill")
def index_copy(input: Array, dim: Any, index: Array, source: Any) -> Array:
    return _scattered(input, _along(input, dim, index), source, None)


@op("index_put")
def index_put(input: Array, indices: Any, values: Array, accumulate: bool = False) -> Array:
    places = _advanced(input, dict(enumerate(map(_as_index, indices))), True, True)
    return _scattered(input, places, values, "sum" if accumulate else None)


def _as_index(part: Any) -> Array:
    index = part if isinstance(part, Array) else tensor(part)
    if index.kind is Sort.BOOL or index.dtype is torch.uint8:
        raise unsupported("indexing by a mask, whose result has no fixed shape,")
    return index


def _parts(key: Any) -> list[Any]:
    if isinstance(key, list) and not all(isinstance(part, int) for part in key):
        raise unsupported("a list of sequences as an index")
    return list(key) if isinstance(key, tuple) else [key]


def _basic(x: Array, key: Any) -> tuple[Array, _Places | None]:
    """Apply the numbers and slices of a key. Return the view, and the places of its tensors."""
    parts = _parts(key)
    used = sum(part is not None and part is not Ellipsis for part in parts)
    if used > x.rank or sum(part is Ellipsis for part in parts) > 1:
        raise invalid(f"too many indices for a tensor of shape {session.shown(x.sizes)}")
    spare, axis, indices = x.rank - used, 0, {}
    for part in parts:
        if part is Ellipsis:
            axis += spare
        elif part is None or isinstance(part, slice):
            x = views.unsqueeze(x, axis) if part is None else views.sliced(x, axis, part)
            axis += 1
        elif type(part) is int or (index := _as_index(part)).weak:
            x = views.select(x, axis, part)
        elif index.rank == 0:
            # Torch reads a tensor with no dims as a number, so the result may be a view.
            x = replace(_gathered(x, _advanced(x, {axis: index}, True, True)), copied=False)
        else:
            indices[axis] = index
            axis += 1
    together = not indices or max(indices) - min(indices) < len(indices)
    return x, _advanced(x, indices, together, True) if indices else None


@op("Tensor.__getitem__", "view")
def getitem(input: Array, key: Any) -> Array:
    x, places = _basic(input, key)
    return x if places is None else _gathered(x, places)


op("take")(lambda input, index: getitem(views.flatten(input), index))


def written(whole: Array, part: Array, new: Array) -> Array:
    """`whole`, with `new` in place of its view `part`."""
    while part is not whole:
        window = part.window
        if window is None or window.backward is None:
            raise unsupported("a write through this kind of index")
        part, new = window.source, _overlaid(window.source, window.backward, new)
    return new


def _overlaid(old: Array, backward: Callable[[Index], tuple[Term, Index]], new: Array) -> Array:
    def read(index: Index) -> Value:
        hit, inner = backward(index)
        return choose(hit, lambda: new.read(inner), lambda: old.read(index))

    return array(old.sizes, old.dtype, read)


def assigned(input: Array, key: Any, value: Any) -> Array:
    """What `input[key] = value` leaves."""
    source = lift(value)
    if isinstance(key, Array) and key.kind is Sort.BOOL and source.rank == 0:
        session.require_shape(key.sizes, input.sizes[: key.rank], "the mask")
        mask = views.reshape(key, (*key.sizes, *[1] * (input.rank - key.rank)))
        return pointwise.masked_fill(input, mask, source)
    part, places = _basic(input, key)
    while (
        source.rank > len((part if places is None else places).sizes)
        and source.sizes[0] is ints.ONE
    ):
        source = views.select(source, 0, 0)
    if places is None:
        return written(input, part, pointwise.overwritten(part, source))
    return written(input, part, _scattered(part, places, source, None))
