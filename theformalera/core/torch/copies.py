"""Operations that copy entries into a new tensor: joining, padding, repeating, reordering."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from theformalera.core.terms import ints, logic
from theformalera.core.terms import values as v
from theformalera.core.terms.core import Index, Term
from theformalera.core.terms.values import Value
from theformalera.core.torch import session, views
from theformalera.core.torch.array import (
    Array,
    alike,
    array,
    axes_of,
    axis_of,
    cast,
    choose,
    lift,
    op,
    put,
    size_of,
    sizes_of,
    view,
)
from theformalera.core.torch.session import invalid, require, unsupported


def _remapped(x: Array, axis: int, size: Term, source: Callable[[Term], Term]) -> Array:
    return view(x, put(x.sizes, axis, size), lambda i: put(i, axis, source(i[axis])))


def _joinable(tensors: Sequence[Array]) -> list[Array]:
    if not tensors or any(x.rank != tensors[0].rank for x in tensors):
        raise invalid("expected one or more tensors with the same number of dims")
    return alike(*tensors)


@op("torch.cat torch.concat torch.concatenate")
def cat(tensors: Sequence[Array], dim: Any = 0) -> Array:
    parts = _joinable(tensors)
    axis = axis_of(dim, parts[0].rank)
    for x in parts:
        session.require_shape(x.sizes, put(parts[0].sizes, axis, x.sizes[axis]), "a part")
    starts = list(itertools.accumulate((x.sizes[axis] for x in parts), initial=ints.ZERO))

    def read(index: Index, first: int = 0, stop: int = len(parts)) -> Value:
        if stop - first == 1:
            return parts[first].read(put(index, axis, index[axis] - starts[first]))
        middle = (first + stop) // 2
        halves = partial(read, index, first, middle), partial(read, index, middle, stop)
        return choose(logic.lt(index[axis], starts[middle]), *halves)

    return array(put(parts[0].sizes, axis, starts[-1]), parts[0].dtype, read)


@op("torch.stack")
def stack(tensors: Sequence[Array], dim: Any = 0) -> Array:
    # Each part ignores its new index, which keeps it out of the part's term.
    return cat([views.unsqueeze(x, dim) for x in _joinable(tensors)], dim)


def _at_least(rank: int, x: Array) -> Array:
    return x if x.rank >= rank else _at_least(rank, views.unsqueeze(x, 0))


op("torch.atleast_1d", "maybe")(partial(_at_least, 1))
op("torch.atleast_2d", "maybe")(partial(_at_least, 2))
op("torch.vstack torch.row_stack")(lambda tensors: cat([_at_least(2, x) for x in tensors]))
op("torch.hstack")(lambda xs: cat([_at_least(1, x) for x in xs], int(xs[0].rank > 1)))


def pad_constant(x: Array, axis: int, before: Term, after: Term, value: Any = 0) -> Array:
    if before is after is ints.ZERO:
        return x
    filler, size = cast(lift(value), x.dtype).read(()), x.sizes[axis]

    def read(index: Index) -> Value:
        i = index[axis] - before
        inside = logic.all_of(
            logic.TRUE if before.hi <= 0 else logic.le(0, i),
            logic.TRUE if after.hi <= 0 else logic.lt(i, size),
        )
        return choose(inside, lambda: x.read(put(index, axis, i)), lambda: filler)

    return array(views.checked_sizes(put(x.sizes, axis, before + size + after)), x.dtype, read)


def _pad_copying(x: Array, axis: int, before: Term, after: Term, mode: str) -> Array:
    size = x.sizes[axis]
    if not session.proves(logic.all_of(logic.le(0, before), logic.le(0, after), logic.lt(0, size))):
        raise unsupported(f"{mode} padding that may be negative, or of nothing,")
    if mode != "replicate":
        most = size - int(mode == "reflect")
        fits = logic.all_of(logic.le(before, most), logic.le(after, most))
        require(fits, f"{mode} padding is wider than its dim")

    def source(padded: Term) -> Term:
        i = padded - before
        ends = {"reflect": (-i, 2 * size - 2 - i), "circular": (i + size, i - size)}
        low, high = ends.get(mode, (ints.ZERO, size - 1))
        return logic.ite(logic.lt(i, 0), low, logic.ite(logic.lt(i, size), i, high))

    return _remapped(x, axis, before + size + after, source)


@op("F.pad")
def pad(input: Array, pad: Any, mode: str = "constant", value: Any = None) -> Array:
    widths = sizes_of(pad)
    if len(widths) % 2 or len(widths) > 2 * input.rank:
        raise invalid("pad needs two widths for each of the last dims")
    if mode not in ("constant", "reflect", "replicate", "circular"):
        raise invalid(f"unknown padding mode {mode!r}")
    filler = 0 if value is None else value
    for n, (before, after) in enumerate(zip(widths[::2], widths[1::2], strict=True), 1):
        if mode == "constant":
            input = pad_constant(input, input.rank - n, before, after, filler)
        else:
            input = _pad_copying(input, input.rank - n, before, after, mode)
    return input


def _rolled(x: Array, axis: int, shift: Term) -> Array:
    size = x.sizes[axis]
    if session.proves(logic.all_of(logic.le(0, shift), logic.le(shift, size))):
        start = shift
    elif session.proves(logic.all_of(logic.le(shift, 0), logic.le(-shift, size))):
        start = shift + size
    else:
        return _remapped(x, axis, size, lambda i: (i - shift) % size)
    return _remapped(
        x, axis, size, lambda i: i - start + size * logic.indicator(logic.lt(i, start))
    )


@op("roll")
def roll(input: Array, shifts: Any, dims: Any = None) -> Array:
    if dims is None:
        return roll(views.flatten(input), shifts, 0).reshape(input.sizes)
    for shift, axis in zip(sizes_of(shifts), axes_of(dims, input.rank), strict=True):
        input = _rolled(input, axis, shift)
    return input


@op("flip")
def flip(input: Array, *given: Any, dims: Any = None) -> Array:
    axes, sizes = axes_of(sizes_of(*given) if dims is None else dims, input.rank), input.sizes
    return view(
        input,
        sizes,
        lambda index: tuple(sizes[n] - 1 - i if n in axes else i for n, i in enumerate(index)),
    )


op("fliplr")(lambda input: flip(input, 1))
op("flipud")(lambda input: flip(input, 0))


@op("Tensor.repeat tile")
def repeat(input: Array, *repeats: Any) -> Array:
    counts = views.checked_sizes(sizes_of(*repeats))
    while input.rank < len(counts):
        input = views.unsqueeze(input, 0)
    for axis, count in enumerate(counts, input.rank - len(counts)):
        if count is not ints.ONE:
            size = input.sizes[axis]
            input = _remapped(input, axis, size * count, partial(ints.mod, b=size))
    return input


def each_repeated(input: Array, repeats: Any, dim: Any) -> Array:
    x = views.flatten(input) if dim is None else input
    axis, (count,) = (
        axis_of(0 if dim is None else dim, x.rank),
        views.checked_sizes(sizes_of(repeats)),
    )
    return _remapped(x, axis, x.sizes[axis] * count, lambda i: i // count)


def _kept(x: Array, keep: Callable[[Term, Term], Term]) -> Array:
    """Zero the entries whose row and column fail a test."""
    if x.rank < 2:
        raise invalid("expected a tensor with at least 2 dims")
    zero = Value(v.ZEROS[x.kind])
    return array(x.sizes, x.dtype, lambda i: choose(keep(*i[-2:]), lambda: x.read(i), lambda: zero))


@op("tril")
def tril(input: Array, diagonal: Any = 0) -> Array:
    offset = size_of(diagonal)
    return _kept(input, lambda row, column: logic.le(column, row + offset))


@op("triu")
def triu(input: Array, diagonal: Any = 0) -> Array:
    offset = size_of(diagonal)
    return _kept(input, lambda row, column: logic.le(row + offset, column))


@op("diag_embed")
def diag_embed(input: Array) -> Array:
    return _kept(view(input, (*input.sizes, input.sizes[-1]), lambda i: i[:-1]), logic.eq)


op("diag")(lambda input: diag_embed(input) if input.rank == 1 else views.diagonal(input))


@op("diff")
def diff(input: Array, n: int = 1, dim: Any = -1, prepend: Any = None, append: Any = None) -> Array:
    axis = axis_of(dim, input.rank)
    x = cat([part for part in (prepend, input, append) if part is not None], axis)
    for _ in range(n):
        x = views.sliced(x, axis, slice(1, None)) - views.sliced(x, axis, slice(-1))
    return x if n else input
