"""Operations that show a tensor's entries under another shape: slices, transposes, reshapes."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import torch

from theformalera.core.terms import bits, ints, logic, values
from theformalera.core.terms.core import Index, Sort, Term
from theformalera.core.terms.values import Value
from theformalera.core.torch import session
from theformalera.core.torch.array import (
    Array,
    array,
    axes_of,
    axis_of,
    broadcast,
    cast,
    common_sizes,
    fixed,
    op,
    put,
    size_of,
    sizes_of,
    view,
)
from theformalera.core.torch.calling import DTYPE_NAMES
from theformalera.core.torch.session import invalid, require, shown, simplify, unsupported

MOST_PIECES = 1024


def strip(x: Array, axis: int, start: Term, length: Term, step: Term = ints.ONE) -> Array:
    """Every `step`-th entry along an axis. The caller has checked that they exist."""
    if start is ints.ZERO and step is ints.ONE and length is x.sizes[axis]:
        return x

    def backward(index: Index) -> tuple[Term, Index]:
        offset = index[axis] - start
        hit = logic.all_of(logic.eq(offset % step, 0), logic.below(offset // step, length))
        return hit, put(index, axis, offset // step)

    sizes = put(x.sizes, axis, length)
    return view(x, sizes, lambda i: put(i, axis, start + step * i[axis]), backward)


def from_start(position: Term, size: Term) -> Term:
    """A position, which counts from the end if it is negative."""
    return simplify(logic.ite(logic.lt(position, 0), position + size, position))


def sliced(x: Array, axis: int, part: slice) -> Array:
    size = x.sizes[axis]

    def end(given: Any, default: Term) -> Term:
        if given is None:
            return default
        return simplify(ints.minimum(ints.maximum(from_start(size_of(given), size), 0), size))

    start, stop = end(part.start, ints.ZERO), end(part.stop, size)
    step = ints.ONE if part.step is None else size_of(part.step)
    require(logic.lt(0, step), "the step of a slice must be positive")
    return strip(x, axis, start, simplify(ints.maximum(ints.cdiv(stop - start, step), 0)), step)


@op("narrow", "view")
def narrow(input: Array, dim: Any, start: Any, length: Any) -> Array:
    axis = axis_of(dim, input.rank)
    size, count = input.sizes[axis], size_of(length)
    first = from_start(size_of(start), size)
    inside = logic.all_of(logic.le(0, first), logic.le(0, count), logic.le(first + count, size))
    require(inside, f"{count!r} entries from {first!r} do not fit in {size!r}")
    return strip(input, axis, first, count)


def picked(x: Array, axis: int, at: Term) -> Array:
    """One position along an axis, which the caller has checked."""
    return view(
        x,
        put(x.sizes, axis),
        lambda i: (*i[:axis], at, *i[axis:]),
        lambda i: (logic.eq(i[axis], at), put(i, axis)),
    )


@op("select", "view")
def select(input: Array, dim: Any, index: Any) -> Array:
    axis = axis_of(dim, input.rank)
    size, given = input.sizes[axis], size_of(index)
    at = from_start(given, size)
    require(logic.below(at, size), f"index {given!r} is outside a dim of size {size!r}")
    return picked(input, axis, at)


@op("unsqueeze", "view")
def unsqueeze(input: Array, dim: Any) -> Array:
    axis = axis_of(dim, input.rank + 1)
    return view(
        input,
        (*input.sizes[:axis], ints.ONE, *input.sizes[axis:]),
        lambda i: put(i, axis),
        lambda i: (logic.TRUE, (*i[:axis], ints.ZERO, *i[axis:])),
    )


@op("squeeze", "view")
def squeeze(input: Array, dim: Any = None) -> Array:
    axes = range(input.rank) if dim is None else axes_of(dim, input.rank)
    for axis in sorted(axes, reverse=True):
        single = session.decide(logic.eq(input.sizes[axis], 1))
        if single is None:
            raise unsupported(
                f"squeeze of the dim {input.sizes[axis]!r}, which may or may not be 1,"
            )
        input = picked(input, axis, ints.ZERO) if single else input
    return input


@op("permute", "view")
def permute(input: Array, *given: Any, dims: Any = None) -> Array:
    order = axes_of(sizes_of(*given) if dims is None else dims, input.rank)
    if len(order) != input.rank:
        raise invalid(f"permute needs {input.rank} dims")
    back = [order.index(axis) for axis in range(input.rank)]
    return view(
        input,
        [input.sizes[axis] for axis in order],
        lambda i: tuple(i[axis] for axis in back),
        lambda i: (logic.TRUE, tuple(i[axis] for axis in order)),
    )


@op("transpose swapdims swapaxes", "view")
def transpose(input: Array, dim0: Any, dim1: Any) -> Array:
    a, b = axis_of(dim0, input.rank), axis_of(dim1, input.rank)
    return permute(input, [{a: b, b: a}.get(axis, axis) for axis in range(input.rank)])


@op("t Tensor.T", "view")
def reversed_dims(input: Array) -> Array:
    return permute(input, list(reversed(range(input.rank))))


op("Tensor.mT", "view")(lambda input: transpose(input, -2, -1))


@op("movedim moveaxis", "view")
def movedim(input: Array, source: Any, destination: Any) -> Array:
    sources, places = axes_of(source, input.rank), axes_of(destination, input.rank)
    order = [axis for axis in range(input.rank) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return permute(input, order)


@op("Tensor.expand broadcast_to", "view")
def expand(input: Array, *size: Any) -> Array:
    wanted = sizes_of(*size)
    own = (*wanted[: max(len(wanted) - input.rank, 0)], *input.sizes)
    sizes = tuple(a if b is ints.const(-1) else b for a, b in zip(own, wanted, strict=False))
    return broadcast(input, checked_sizes(sizes))


op("Tensor.expand_as", "view")(lambda input, other: broadcast(input, other.sizes))


@op("torch.broadcast_tensors", "view")
def broadcast_tensors(*tensors: Array) -> tuple[Array, ...]:
    sizes = common_sizes(*(x.sizes for x in tensors))
    return tuple(broadcast(x, sizes) for x in tensors)


def checked_sizes(sizes: Index) -> Index:
    if any(size.lo < 0 for size in sizes):
        require(
            logic.all_of(*map(logic.nonnegative, sizes)), f"a size in {shown(sizes)} is negative"
        )
    return sizes


def _resolved(sizes: Index, count: Term) -> Index:
    """Replace a size of -1, and check that the shape holds `count` entries."""
    if ints.const(-1) in sizes:
        axis = sizes.index(ints.const(-1))
        known = ints.product(checked_sizes(put(sizes, axis)))
        quotient = ints.exact_quotient(count, known)
        sizes = put(sizes, axis, count // known if quotient is None else quotient)
    require(logic.eq(ints.product(sizes), count), f"{shown(sizes)} cannot hold {count!r} entries")
    return checked_sizes(sizes)


def _plainly_same(a: Term, b: Term) -> bool:
    rounded = any(atom.op != "var" for monomial in (a - b).poly for atom in monomial)
    return a is b or (rounded and session.same(a, b))


def _groups(old: Index, new: Index) -> list[tuple[list[int], list[int]]]:
    """Cut two shapes of one size into the shortest runs of axes that hold the same entries."""
    left, right = ([n for n, size in enumerate(s) if size is not ints.ONE] for s in (old, new))
    groups = []
    while left or right:
        cuts = sorted(itertools.product(range(1, len(left)), range(1, len(right))), key=sum)
        for i, j in cuts:
            a, b = [old[n] for n in left[:i]], [new[n] for n in right[:j]]
            if _plainly_same(ints.product(a), ints.product(b)):
                break
        else:
            i, j = len(left), len(right)
        groups.append((left[:i], right[:j]))
        left, right = left[i:], right[j:]
    return groups


def flat_index(index: Sequence[Term], sizes: Sequence[Term]) -> Term:
    offset = ints.ZERO
    for i, size in zip(index, sizes, strict=True):
        offset = offset * size + i
    return offset


@op("reshape", "maybe")
def reshape(input: Array, *given: Any, shape: Any = None) -> Array:
    old = input.sizes
    new = _resolved(sizes_of(*given) if shape is None else sizes_of(shape), ints.product(old))
    groups = _groups(old, new)

    def forward(index: Index) -> Index:
        result = [ints.ZERO] * len(old)
        for sources, targets in groups:
            offset = flat_index([index[n] for n in targets], [new[n] for n in targets])
            for axis in reversed(sources):
                result[axis] = offset if axis == sources[0] else offset % old[axis]
                offset //= old[axis]
        return tuple(result)

    return view(input, new, forward)


def reinterpreted(x: Array, dtype: Any) -> Array:
    """The bits of integers, as another type of their size. A float's zero has no one pattern."""
    if dtype is x.dtype:
        return x
    name = DTYPE_NAMES.get(dtype, "bool")
    if x.kind is not Sort.INT or name == "bool" or dtype.itemsize != x.dtype.itemsize:
        raise unsupported(f"a view of the bits of {x.dtype} as {dtype}")
    if not dtype.is_floating_point:
        return cast(x, dtype)

    def read(index: Index) -> Value:
        whole = x.read(index)
        return values.tainted(bits.decoded(whole.term, name, lambda term: term), whole.bad)

    return array(x.sizes, dtype, read)


@op("Tensor.view", "maybe")
def view_as_shape(input: Array, *size: Any) -> Array:
    if len(size) == 1 and isinstance(size[0], torch.dtype):
        return reinterpreted(input, size[0])
    return reshape(input, *size)


op("Tensor.view_as Tensor.reshape_as", "maybe")(lambda input, other: reshape(input, other.sizes))
op("ravel", "maybe")(lambda input: reshape(input, -1))


@op("flatten", "maybe")
def flatten(input: Array, start_dim: Any = 0, end_dim: Any = -1) -> Array:
    sizes = input.sizes or (ints.ONE,)
    first, stop = axis_of(start_dim, len(sizes)), axis_of(end_dim, len(sizes)) + 1
    return reshape(input, (*sizes[:first], ints.product(sizes[first:stop]), *sizes[stop:]))


@op("unflatten", "maybe")
def unflatten(input: Array, dim: Any, sizes: Any) -> Array:
    axis = axis_of(dim, input.rank)
    return reshape(input, put(input.sizes, axis, *_resolved(sizes_of(sizes), input.sizes[axis])))


def _pieces(count: Term, name: str) -> range:
    """The count of a list of tensors, which must be one number for every shape."""
    if count.op != "const" and count.hi - count.lo < 64:
        counts = range(int(count.lo), int(count.hi) + 1)
        count = next((c for c in map(ints.const, counts) if session.same(count, c)), count)
    if count.op != "const" or count.data > MOST_PIECES:
        raise unsupported(f"{name} into {count!r} pieces")
    return range(count.data)


@op("unbind", "view")
def unbind(input: Array, dim: Any = 0) -> tuple[Array, ...]:
    axis = axis_of(dim, input.rank)
    return tuple(picked(input, axis, ints.const(i)) for i in _pieces(input.sizes[axis], "unbind"))


@op("split split_with_sizes", "view")
def split(input: Array, split_size: Any, dim: Any = 0) -> tuple[Array, ...]:
    axis = axis_of(dim, input.rank)
    size = input.sizes[axis]
    if isinstance(split_size, tuple | list):
        lengths = list(checked_sizes(sizes_of(split_size)))
        require(logic.eq(ints.total(lengths), size), f"the pieces do not add up to {size!r}")
    else:
        each = size_of(split_size)
        require(logic.lt(0, each), "the size of a piece must be positive")
        count = ints.maximum(ints.cdiv(size, each), 1)
        if count.op != "const" and each.op != "const":
            fits = (n for n in range(1, 9) if session.proves(_takes(n, each, size)))
            count = next(map(ints.const, fits), count)
        lengths = [each for _ in _pieces(count, "split")[1:]]
        rest = size - ints.total(lengths)
        lengths.append(each if session.same(rest, each) else rest)
    starts = itertools.accumulate(lengths, initial=ints.ZERO)
    return tuple(strip(input, axis, *piece) for piece in zip(starts, lengths, strict=False))


def _takes(count: int, each: Term, size: Term) -> Term:
    return logic.all_of(logic.lt((count - 1) * each, size), logic.le(size, count * each))


@op("chunk", "view")
def chunk(input: Array, chunks: Any, dim: Any = 0) -> tuple[Array, ...]:
    count, size = fixed(chunks, "a number of chunks"), input.sizes[axis_of(dim, input.rank)]
    require(logic.truth(count > 0), "the number of chunks must be positive")
    if session.same(size % count, ints.ZERO):
        return split(input, [size // count] * count, dim)
    return split(input, ints.cdiv(size, count), dim)


@op("diagonal", "view")
def diagonal(input: Array, offset: Any = 0, dim1: Any = 0, dim2: Any = 1) -> Array:
    x, shift = movedim(input, (dim1, dim2), (-2, -1)), size_of(offset)
    row, column = simplify(ints.maximum(-shift, 0)), simplify(ints.maximum(shift, 0))
    length = simplify(ints.maximum(ints.minimum(x.sizes[-2] - row, x.sizes[-1] - column), 0))
    return view(
        x,
        (*x.sizes[:-2], length),
        lambda i: (*i[:-1], i[-1] + row, i[-1] + column),
        lambda i: (logic.eq(i[-2] - row, i[-1] - column), (*i[:-2], i[-2] - row)),
    )


def windows(x: Array, axis: int, size: Term, step: Term, dilation: Term = ints.ONE) -> Array:
    """Sliding windows along an axis. A new last axis runs through each window."""
    room = x.sizes[axis] - dilation * (size - 1) - 1
    positive = (logic.lt(0, n) for n in (size, step, dilation))
    fits = logic.all_of(logic.le(0, room), *positive)
    require(fits, f"a window of {size!r} does not fit in {x.sizes[axis]!r}")
    return view(
        x,
        (*put(x.sizes, axis, room // step + 1), size),
        lambda i: put(i[:-1], axis, i[axis] * step + i[-1] * dilation),
    )


@op("Tensor.unfold", "view")
def unfold(input: Array, dimension: Any, size: Any, step: Any) -> Array:
    return windows(input, axis_of(dimension, input.rank), size_of(size), size_of(step))
