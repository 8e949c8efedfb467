"""The meaning of each layout: where a logical index lies in a physical tensor."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from theformalera.claims.annotated import tables
from theformalera.claims.annotated.sites import Site
from theformalera.core.program.tensors import Role, Tensor, View
from theformalera.core.terms import ints, reals
from theformalera.core.terms.core import Index, Sort, Term
from theformalera.core.terms.logic import TRUE, all_of, eq, inside, le, lt, ne
from theformalera.core.terms.values import Value
from theformalera.errors import AnnotationError
from theformalera.phrases import listed


@dataclass(frozen=True)
class Arrangement:
    sizes: Index
    views: tuple[View, ...]
    allotted: Index | None = None
    """The sizes that dense strides come from, if not `sizes`."""
    offset: Term = ints.ZERO


def _put(items: Index, position: int, value: Term) -> Index:
    return (*items[:position], value, *items[position + 1 :])


def _plain(site: Site, views: list[View]) -> Arrangement:
    return Arrangement(views[0].tensor.shape, (views[0],))


def _require_alike(site: Site, views: list[View], shapes: list[Index], where: str = "") -> None:
    if len(set(shapes)) > 1:
        names = listed(view.tensor.name for view in views)
        raise AnnotationError(f"layout.{site.name}", f"{names} must have one shape{where}")


def _interleaved(site: Site, views: list[View]) -> Arrangement:
    form, shape = site.form, views[0].tensor.shape
    _require_alike(site, views, [view.tensor.shape for view in views])
    dim, chunk = form.dim % len(shape), tables.positive(site, form.steps[0])
    i, size = views[0].index[dim], shape[dim]
    whole, within = (ints.ZERO, i) if chunk is size else (i // chunk, i % chunk)
    placed = [
        replace(view, cell=_put(view.index, dim, (whole * form.parts + part) * chunk + within))
        for part, view in enumerate(views, form.part or 0)
    ]
    chunks = ints.ONE if chunk is size else ints.cdiv(size, chunk)
    return Arrangement(_put(shape, dim, chunks * chunk * form.parts), tuple(placed))


def _concat(site: Site, views: list[View]) -> Arrangement:
    shapes = [view.tensor.shape for view in views]
    dim = site.form.dim % len(shapes[0])
    _require_alike(site, views, [_put(s, dim, ints.ZERO) for s in shapes], f" but for dim {dim}")
    start, placed = ints.ZERO, []
    for view, shape in zip(views, shapes, strict=True):
        placed.append(replace(view, cell=_put(view.index, dim, start + view.index[dim])))
        start += shape[dim]
    return Arrangement(_put(shapes[0], dim, start), tuple(placed))


def _paged(site: Site, views: list[View]) -> Arrangement:
    view, shape = views[0], views[0].tensor.shape
    page = tables.positive(site, site.form.steps[0])
    pages = tables.pool_size(site, "pages")
    table = tables.block_table(site, view.tensor, page, pages)
    b, s, *rest = view.index
    owned = all_of(table.has((b, s // page)), inside(view.index[2:], shape[2:]))
    cell = (table.at((b, s // page)), s % page, *rest)
    return Arrangement((pages, page, *shape[2:]), (replace(view, cell=cell, owned=owned),))


def _ragged(site: Site, views: list[View]) -> Arrangement:
    view, shape, given = views[0], views[0].tensor.shape, site.form.pool
    tokens, table = tables.tokens(site), tables.offset_table(site)
    total = shape[0] * shape[1] if given is None else given.integer(site.scope)
    site.assume(le(tokens, total))
    b, s, *rest = view.index
    owned = all_of(view.owned, lt(s, site.lengths()[0].at((b,))))
    placed = replace(view, cell=(table.at((b,)) + s, *rest), owned=owned)
    return Arrangement((tokens, *shape[2:]), (placed,), (total, *shape[2:]))


def _pooled(site: Site, views: list[View]) -> Arrangement:
    view, shape, form = views[0], views[0].tensor.shape, site.form
    slots = tables.pool_size(site, "slots")
    pad = None if form.pad is None else form.pad.integer(site.scope)
    table = tables.slot_table(site, shape[0], slots, pad)
    slot = table.at(view.index[:1])
    if pad is not None:
        site.pads(view.tensor, lambda row: eq(table.at((row,)), pad))
    owned = all_of(view.owned, TRUE if pad is None else ne(slot, pad))
    placed = replace(view, cell=(slot, *view.index[1:]), owned=owned)
    return Arrangement((slots, *shape[1:]), (placed,))


def _scaled(site: Site, views: list[View]) -> Arrangement:
    registry, weight = site.registry, views[0].tensor
    rows, columns = (tables.positive(site, side) for side in site.form.steps)
    *batch, n, k = weight.shape
    scales = tables.scale_table(site, (*batch, ints.cdiv(n, rows), ints.cdiv(k, columns)))
    name, dtype = f"{weight.name}.q", site.quantised()
    stored = registry.tensors.setdefault(name, Tensor(name, Role.TABLE, dtype, weight.shape))

    def value(index: Index) -> Value:
        q = stored.at(index) if stored.sort is Sort.REAL else reals.of_int(stored.at(index))
        return Value(
            reals.mul(q, scales.at((*index[:-2], index[-2] // rows, index[-1] // columns)))
        )

    registry.weights[weight.name] = value
    return Arrangement(weight.shape, (replace(views[0], before=stored),))


ARRANGEMENTS: dict[str, Callable[[Site, list[View]], Arrangement]] = {
    "plain": _plain,
    "interleaved": _interleaved,
    "concat": _concat,
    "paged_kv": _paged,
    "ragged": _ragged,
    "recurrent_state": _pooled,
    "blockwise_scaled": _scaled,
}
"""Each is given the site's views as if every tensor lay alone and in place."""
