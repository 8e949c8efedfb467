"""Views: each changes a window's sizes, strides and offset as torch does, and notes its meaning."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch

from theformalera.claims.functions import graph
from theformalera.claims.functions.graph import Expr
from theformalera.claims.functions.paths import Path, Stuck
from theformalera.claims.functions.tensors import Step, Window
from theformalera.core.program.strides import dense, dense_strides
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Index, Term
from theformalera.core.torch.array import put


def axis(dim: Any, rank: int) -> int:
    if not -max(rank, 1) <= dim < max(rank, 1):
        raise IndexError(f"dimension {dim} is out of range for a tensor with {rank} dims")
    return int(dim) % max(rank, 1)


def reshaped(x: Any, sizes: Any) -> Any:
    return x.reshape(sizes)


def permuted(x: Any, order: Any) -> Any:
    return x.permute(order)


def expanded(x: Any, sizes: Any) -> Any:
    return x.expand(sizes)


def stripped(x: Any, dim: int, start: Any, length: Any, step: Any) -> Any:
    if type(step) is int and step == 1:
        return x.narrow(dim, start, length)
    return x[(*[slice(None)] * dim, slice(start, start + length * step, step))]


def _with_strip(x: Any, new: Any, *where: Any) -> Any:
    whole = x.clone()
    stripped(whole, *where).copy_(new)
    return whole


def _gathered(x: Any, sizes: Any, strides: Any, offset: Any) -> Any:
    at = torch.full(sizes, offset, dtype=torch.int64)
    for d, (size, stride) in enumerate(zip(sizes, strides, strict=True)):
        at = at + (torch.arange(size) * stride)[(..., *[None] * (len(sizes) - d - 1))]
    return x.reshape(-1)[at]


def reshaping(sizes: Index) -> Step:
    return Step(reshaped, (sizes,), sizes, lambda source, new: reshaping(source.sizes).of(new))


def reshape(x: Expr, sizes: Index) -> Expr:
    """One reshape, in place of any run of them."""
    while x.function is reshaped:
        x = x.args[0]
    return x if x.sizes == sizes else reshaping(sizes).of(x)


def permuting(old: Index, order: Sequence[int]) -> Step:
    back = [order.index(d) for d in range(len(order))]
    sizes = tuple(old[d] for d in order)
    return Step(permuted, (tuple(order),), sizes, lambda _, new: permuting(sizes, back).of(new))


def permute(w: Window, order: Sequence[int]) -> Window:
    order = [axis(d, w.rank) for d in order]
    if sorted(order) != list(range(w.rank)):
        raise RuntimeError(f"permute needs each of {w.rank} dims once")
    if order == sorted(order):
        return w
    return w.then(permuting(w.sizes, order), tuple(w.strides[d] for d in order))


def permutation(w: Window) -> list[int] | None:
    """The storage's dim for each of the window's, if the window is all of it in some order."""
    dims = list(range(len(w.storage.sizes)))
    for step in w.steps:
        if step.read is not permuted:
            return None
        dims = [dims[d] for d in step.args[0]]
    return None if w.seen_as else dims


def retyped(w: Window, dtype: Any) -> Window:
    """`view(dtype)`, between integers and floats of one size."""
    own = w.storage.contents.dtype
    if dtype is not own and (
        dtype.itemsize != own.itemsize or (dtype.is_floating_point and own.is_floating_point)
    ):
        raise Stuck(f"a view of {own} as {dtype}, which has another size or is a float too,")
    if dtype is torch.bool and own is not dtype:
        raise Stuck(f"a view of {own} as bool")
    return replace(w, seen_as=None if dtype is own else dtype)


def transpose(w: Window, first: int, second: int) -> Window:
    a, b = axis(first, w.rank), axis(second, w.rank)
    return permute(w, [{a: b, b: a}.get(d, d) for d in range(w.rank)])


def strip(w: Window, d: int, start: Term, length: Term, step: Term = ints.ONE) -> Window:
    """Every `step`-th entry along a dim. The caller has checked that they exist."""
    if (start, length, step) == (ints.ZERO, w.sizes[d], ints.ONE):
        return w
    where = (d, start, length, step)

    def written(source: Expr, new: Expr) -> Expr:
        return graph.expr(_with_strip, (source, new, *where), source.sizes, source.dtype)

    view = Step(stripped, where, put(w.sizes, d, length), written)
    return w.then(view, put(w.strides, d, w.strides[d] * step), start * w.strides[d])


def sliced(path: Path, w: Window, dim: int, start: Any, stop: Any, step: Term) -> Window:
    d = axis(dim, w.rank)
    size = w.sizes[d]

    def end(given: Term | None, default: Term) -> Term:
        if given is None:
            return default
        at = given + size if path.decide(logic.lt(given, 0)) else given
        return path.context.simplify(ints.minimum(ints.maximum(at, 0), size))

    first, last = end(start, ints.ZERO), end(stop, size)
    length = path.context.simplify(ints.maximum(ints.cdiv(last - first, step), 0))
    return strip(w, d, first, length, step)


def without(w: Window, dims: Sequence[int]) -> Window:
    """Drop some dims of size 1."""
    sizes, strides = (
        tuple(x for d, x in enumerate(p) if d not in dims) for p in (w.sizes, w.strides)
    )
    return w.then(reshaping(sizes), strides) if dims else w


def select(path: Path, w: Window, dim: int, index: Term) -> Window:
    d = axis(dim, w.rank)
    at = index + w.sizes[d] if path.decide(logic.lt(index, 0)) else index
    if not path.decide(logic.below(at, w.sizes[d])):
        raise IndexError(f"index {index!r} is out of range for a dim of size {w.sizes[d]!r}")
    return without(strip(w, d, at, ints.ONE), [d])


def squeeze(path: Path, w: Window, dims: Sequence[int]) -> Window:
    asked = [axis(d, w.rank) for d in dims] if w.rank else []
    return without(w, [d for d in asked if path.decide(logic.eq(w.sizes[d], 1))])


def unsqueeze(w: Window, dim: int) -> Window:
    d = axis(dim, w.rank + 1)
    stride = w.sizes[d] * w.strides[d] if d < w.rank else ints.ONE
    sizes = (*w.sizes[:d], ints.ONE, *w.sizes[d:])
    return w.then(reshaping(sizes), (*w.strides[:d], stride, *w.strides[d:]))


def expand(path: Path, w: Window, wanted: Index) -> Window:
    new = len(wanted) - w.rank
    if new < 0:
        raise RuntimeError("expand needs a size for each dim")
    sizes, strides = list(wanted), [ints.ZERO] * new
    for d, (old, stride) in enumerate(zip(w.sizes, w.strides, strict=True), new):
        if wanted[d] is ints.const(-1) or path.proves(logic.eq(old, wanted[d])):
            sizes[d] = old
        elif path.decide(logic.eq(old, 1)):
            stride = ints.ZERO
        elif not path.decide(logic.eq(old, wanted[d])):
            raise RuntimeError(f"a dim of size {old!r} cannot be expanded to {wanted[d]!r}")
        strides.append(stride)
    if tuple(sizes) == w.sizes:
        return w
    return w.then(Step(expanded, (tuple(sizes),), tuple(sizes), None), tuple(strides))


def split(path: Path, w: Window, lengths: Sequence[Term], dim: int) -> list[Window]:
    d = axis(dim, w.rank)
    signs = (logic.le(0, length) for length in lengths)
    if not path.decide(logic.all_of(logic.eq(ints.total(list(lengths)), w.sizes[d]), *signs)):
        raise RuntimeError(f"the pieces do not add up to {w.sizes[d]!r}")
    starts = itertools.accumulate(lengths, initial=ints.ZERO)
    return [strip(w, d, *piece) for piece in zip(starts, lengths, strict=False)]


def pieces(path: Path, size: Term, each: Term) -> list[Term]:
    count = path.constant(ints.maximum(ints.cdiv(size, each), 1))
    rest = size - (count - 1) * each
    return [*[each] * (count - 1), each if path.proves(logic.eq(rest, each)) else rest]


def resolved(path: Path, w: Window, wanted: Index) -> Index:
    """Replace a size of -1, and check that the shape holds the tensor's entries."""
    count, sizes = ints.product(w.sizes), wanted
    if ints.const(-1) in wanted:
        d = wanted.index(ints.const(-1))
        known = ints.product(put(wanted, d))
        if path.decide(logic.eq(known, 0)):
            raise RuntimeError(f"the size -1 in {list(wanted)} could be any, with no entries")
        quotient = ints.exact_quotient(count, known)
        sizes = put(wanted, d, count // known if quotient is None else quotient)
    signs = (logic.le(0, size) for size in sizes)
    if not path.decide(logic.all_of(logic.eq(ints.product(sizes), count), *signs)):
        raise RuntimeError(f"shape {list(wanted)} is invalid for input of size {count!r}")
    return sizes


def _runs(path: Path, old: Index, new: Index) -> list[tuple[list[int], list[int]]]:
    """Cut two shapes into the shortest runs of dims that hold the same entries."""
    left, right = ([d for d, size in enumerate(s) if size is not ints.ONE] for s in (old, new))
    runs = []
    while left or right:
        for i, j in sorted(itertools.product(range(1, len(left)), range(1, len(right))), key=sum):
            a, b = [old[d] for d in left[:i]], [new[d] for d in right[:j]]
            if path.proves(logic.eq(ints.product(a), ints.product(b))):
                break
        else:
            i, j = len(left), len(right)
        runs.append((left[:i], right[:j]))
        left, right = left[i:], right[j:]
    return runs


def view(path: Path, w: Window, sizes: Index, insist: bool) -> Window | None:
    """The same memory under another shape. If `insist`, None means that there is no such view.

    Otherwise the path is not split, and None means only that none was shown to exist.
    """
    if sizes == w.sizes:
        return w
    w = replace(w, regrouped=True)
    if path.proves(dense(w.sizes, w.strides)):
        return w.then(reshaping(sizes), dense_strides(sizes))
    holds = path.decide if insist else path.proves
    if holds(logic.eq(ints.product(sizes), 0)):
        return w.then(reshaping(sizes), dense_strides(sizes))
    strides = [ints.ONE] * len(sizes)
    for sources, targets in _runs(path, w.sizes, sizes):
        if len(sources) > 1 and not path.proves(_chained(w, sources)):
            sources = [d for d in sources if not holds(logic.eq(w.sizes[d], 1))]
            if not holds(_chained(w, sources)):
                return None
        stride = w.strides[sources[-1]] if sources else ints.ONE
        for d in reversed(targets):
            strides[d], stride = stride, stride * sizes[d]
    for d in reversed(range(len(sizes) - 1)):
        if sizes[d] is ints.ONE:
            strides[d] = strides[d + 1] * sizes[d + 1]
    return w.then(reshaping(sizes), tuple(strides))


def _chained(w: Window, dims: Sequence[int]) -> Term:
    pairs = itertools.pairwise(dims)
    return logic.all_of(*(logic.eq(w.strides[a], w.sizes[b] * w.strides[b]) for a, b in pairs))


def dense_order(path: Path, sizes: Index, strides: Index) -> list[int] | None:
    """The dims from the outermost in, if in that order the tensor is dense."""
    left, order, span = list(range(len(sizes))), list[int](), ints.ONE
    while left:
        fits = (d for d in reversed(left) if sizes[d] is ints.ONE or strides[d] is span)
        close = (d for d in reversed(left) if path.proves(logic.eq(strides[d], span)))
        if (inner := next(itertools.chain(fits, close), None)) is None:
            return None
        left.remove(inner)
        order, span = [inner, *order], span * sizes[inner]
    return order


def as_strided(path: Path, w: Window, sizes: Index, strides: Index, offset: Term) -> Window:
    """Any window on the same storage. Torch can read it only if that storage is dense."""
    whole = replace(w.storage.whole, seen_as=w.seen_as)
    outer = dense_order(path, whole.sizes, whole.strides)
    if outer is None:
        step = Step("a view by as_strided of a tensor that is not dense", (), sizes, None)
        return whole.then(step, strides, offset)
    flat, inner = permute(whole, outer), dense_order(path, sizes, strides)
    count = ints.product(sizes)
    if inner is None:
        return flat.then(Step(_gathered, (sizes, strides, offset), sizes, None), strides, offset)
    if offset is not ints.ZERO or not path.proves(logic.eq(count, ints.product(whole.sizes))):
        flat = flat.then(reshaping((ints.product(whole.sizes),)), (ints.ONE,))
        flat = strip(flat, 0, offset, count)
    ordered = tuple(sizes[d] for d in inner)
    flat = flat.then(reshaping(ordered), tuple(strides[d] for d in inner))
    return permute(flat, [inner.index(d) for d in range(len(sizes))])


def _unfolded(x: Any, dim: int, size: Any, step: Any) -> Any:
    return x.unfold(dim, size, step)


def unfold(path: Path, w: Window, dim: int, size: Term, step: Term) -> Window:
    d = axis(dim, w.rank)
    if not path.decide(logic.le(size, w.sizes[d])):
        raise RuntimeError(f"a window of {size!r} does not fit in {w.sizes[d]!r}")
    sizes = (*put(w.sizes, d, (w.sizes[d] - size) // step + 1), size)
    strides = (*put(w.strides, d, w.strides[d] * step), w.strides[d])
    return w.then(Step(_unfolded, (d, size, step), sizes, None), strides)
