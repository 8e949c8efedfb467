"""The meaning of each layout: where a logical index lies in a physical tensor."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from theformalera.claims.annotated import custom, tables
from theformalera.core.program.tensors import Role, Tensor, View
from theformalera.core.terms import ints, reals
from theformalera.core.terms.core import Index, Sort, Term
from theformalera.core.terms.logic import TRUE, all_of, eq, inside, le, lt, ne
from theformalera.core.terms.values import Value
from theformalera.errors import AnnotationError
from theformalera.phrases import listed

if TYPE_CHECKING:
    from theformalera.claims.annotated.parameters import Parameters


@dataclass(frozen=True)
class Arrangement:
    sizes: Index
    views: tuple[View, ...]
    allotted: Index | None = None
    """The sizes that dense strides come from, if not `sizes`."""
    offset: Term = ints.ZERO


def _put(items: Index, position: int, value: Term) -> Index:
    return (*items[:position], value, *items[position + 1 :])


def _plain(frame: Parameters, pointer: str, views: list[View]) -> Arrangement:
    return Arrangement(views[0].tensor.shape, (views[0],))


def _require_alike(pointer: str, views: list[View], shapes: list[Index], where: str = "") -> None:
    if len(set(shapes)) > 1:
        names = listed(view.tensor.name for view in views)
        raise AnnotationError(f"layout.{pointer}", f"{names} must have one shape{where}")


def _interleaved(frame: Parameters, pointer: str, views: list[View]) -> Arrangement:
    form, shape = frame.step.forms[pointer], views[0].tensor.shape
    _require_alike(pointer, views, [view.tensor.shape for view in views])
    dim, chunk = form.dim % len(shape), tables.positive(frame, form.steps[0])
    i, size = views[0].index[dim], shape[dim]
    whole, within = (ints.ZERO, i) if chunk is size else (i // chunk, i % chunk)
    placed = [
        replace(view, cell=_put(view.index, dim, (whole * form.parts + part) * chunk + within))
        for part, view in enumerate(views, form.part or 0)
    ]
    chunks = ints.ONE if chunk is size else ints.cdiv(size, chunk)
    return Arrangement(_put(shape, dim, chunks * chunk * form.parts), tuple(placed))


def _concat(frame: Parameters, pointer: str, views: list[View]) -> Arrangement:
    shapes = [view.tensor.shape for view in views]
    dim = frame.step.forms[pointer].dim % len(shapes[0])
    _require_alike(pointer, views, [_put(s, dim, ints.ZERO) for s in shapes], f" but for dim {dim}")
    start, placed = ints.ZERO, []
    for view, shape in zip(views, shapes, strict=True):
        placed.append(replace(view, cell=_put(view.index, dim, start + view.index[dim])))
        start += shape[dim]
    return Arrangement(_put(shapes[0], dim, start), tuple(placed))


def _paged(frame: Parameters, pointer: str, views: list[View]) -> Arrangement:
    view, shape = views[0], views[0].tensor.shape
    page = tables.positive(frame, frame.step.forms[pointer].steps[0])
    pages = tables.pool_size(frame, pointer, "pages")
    table = tables.block_table(frame, pointer, view.tensor, page, pages)
    b, s, *rest = view.index
    owned = all_of(table.has((b, s // page)), inside(view.index[2:], shape[2:]))
    cell = (table.at((b, s // page)), s % page, *rest)
    return Arrangement((pages, page, *shape[2:]), (replace(view, cell=cell, owned=owned),))


def _ragged(frame: Parameters, pointer: str, views: list[View]) -> Arrangement:
    view, shape, given = views[0], views[0].tensor.shape, frame.step.forms[pointer].pool
    tokens, table = tables.tokens(frame, pointer), tables.offset_table(frame, pointer)
    total = shape[0] * shape[1] if given is None else given.integer(frame)
    frame.path.assume(le(tokens, total))
    b, s, *rest = view.index
    owned = all_of(view.owned, lt(s, tables.lengths_of(frame, pointer)[0].at((b,))))
    placed = replace(view, cell=(table.at((b,)) + s, *rest), owned=owned)
    return Arrangement((tokens, *shape[2:]), (placed,), (total, *shape[2:]))


def _pooled(frame: Parameters, pointer: str, views: list[View]) -> Arrangement:
    view, shape, form = views[0], views[0].tensor.shape, frame.step.forms[pointer]
    slots = tables.pool_size(frame, pointer, "slots")
    pad = None if form.pad is None else form.pad.integer(frame)
    table = tables.slot_table(frame, pointer, shape[0], slots, pad)
    slot, type = table.at(view.index[:1]), frame.instance.claim.tensors[view.tensor.name].type
    if pad is not None and type is not None and type.shape:
        frame.instance.padded.append((type.shape[0], lambda row: eq(table.at((row,)), pad)))
    owned = all_of(view.owned, TRUE if pad is None else ne(slot, pad))
    placed = replace(view, cell=(slot, *view.index[1:]), owned=owned)
    return Arrangement((slots, *shape[1:]), (placed,))


def _scaled(frame: Parameters, pointer: str, views: list[View]) -> Arrangement:
    instance, weight = frame.instance, views[0].tensor
    rows, columns = (tables.positive(frame, side) for side in frame.step.forms[pointer].steps)
    *batch, n, k = weight.shape
    scales = tables.scale_table(frame, pointer, (*batch, ints.cdiv(n, rows), ints.cdiv(k, columns)))
    first = frame.step.aliases.get(pointer, pointer)
    dtype = frame.dtype(first) if first in frame.step.dtypes else "fp8e4m3"
    name = f"{weight.name}.q"
    stored = instance.tensors.setdefault(name, Tensor(name, Role.TABLE, dtype, weight.shape))

    def value(index: Index) -> Value:
        q = stored.at(index) if stored.sort is Sort.REAL else reals.of_int(stored.at(index))
        return Value(
            reals.mul(q, scales.at((*index[:-2], index[-2] // rows, index[-1] // columns)))
        )

    instance.weights[weight.name] = value
    return Arrangement(weight.shape, (replace(views[0], before=stored),))


def _custom(frame: Parameters, pointer: str, views: list[View]) -> Arrangement:
    view, shape, field = views[0], views[0].tensor.shape, f"layout.{pointer}"
    function, instance = frame.step.forms[pointer].function, frame.instance
    assert function is not None
    known = {**instance.claim.declaration.constants, **instance.dims}
    offset = custom.offset_of(function, view.index, known, field)
    if view.after is not None:
        custom.require_injective(instance, function, offset, view.index, shape, field)
    first, last = custom.extent(instance, function, offset, view.index, shape)
    return Arrangement((last - first + 1,), (replace(view, cell=(offset - first,)),), offset=first)


ARRANGEMENTS: dict[str, Callable[[Parameters, str, list[View]], Arrangement]] = {
    "plain": _plain,
    "interleaved": _interleaved,
    "concat": _concat,
    "paged_kv": _paged,
    "ragged": _ragged,
    "recurrent_state": _pooled,
    "blockwise_scaled": _scaled,
    "custom": _custom,
}
"""Each is given the pointer's views as if every tensor lay alone and in place."""
