"""The tables that layouts add, and what is known of their entries."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from theformalera import dtypes
from theformalera.claims.annotated import entries
from theformalera.claims.annotated.binding import LARGEST_POOL
from theformalera.claims.annotated.sites import Site, Table
from theformalera.core.program.tensors import Role, Tensor
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms import ints
from theformalera.core.terms.core import Bound, Index, Term, var
from theformalera.core.terms.logic import TRUE, all_of, any_of, below, eq, implies, le, lt
from theformalera.errors import AnnotationError
from theformalera.nodes.expressions import Expression


def positive(site: Site, expression: Expression) -> Term:
    value = expression.integer(site.scope)
    site.registry.require(le(1, value), expression.error("it must be at least 1"))
    return value


def _shared(site: Site, terms: tuple[Any, ...], make: Callable[[str, str], Tensor]) -> Tensor:
    """The site's table, which `make(name, dtype)` builds if no other layout has."""
    registry, (name, dtype), form = site.registry, site.table(), site.form
    if name not in registry.tables:
        registry.tensors[name] = make(name, dtype)
        registry.tables[name] = Table(registry.tensors[name], (form.kind, *terms), site.name)
    if registry.tables[name].terms != (form.kind, *terms):
        raise AnnotationError(
            f"layout.{site.name}",
            f"{registry.tables[name].owner} uses the table {form.table} too, so their "
            "layouts must be of one kind, with the same arguments, over the same leading dims",
        )
    return registry.tables[name].tensor


def pool_size(site: Site, stem: str) -> Term:
    """The number of pages or slots: as given, or else any that the table's type can name."""
    if site.form.pool is not None:
        return positive(site, site.form.pool)
    if site.strides_need_pool():
        return ints.const(LARGEST_POOL)
    return site.variable(f"{stem}.{site.table()[0]}", 1, LARGEST_POOL)


def block_table(site: Site, tensor: Tensor, page: Term, pages: Term) -> Tensor:
    length = tensor.length
    shape = (tensor.shape[0], ints.cdiv(tensor.shape[1], page))

    def in_use(index: Index) -> Term:
        return TRUE if length is None else lt(index[1] * page, length.at(index[:1]))

    def make(name: str, dtype: str) -> Tensor:
        table = Tensor(name, Role.TABLE, dtype, shape, bounds=(0, pages.hi - 1), present=in_use)
        site.registry.axioms.append(entries.for_each(table, lambda entry, _: lt(entry, pages)))
        return table

    return _shared(site, (shape, page, pages, length), make)


def slot_table(site: Site, batch: Term, slots: Term, pad: Term | None) -> Tensor:
    def valid(entry: Term, index: Index) -> Term:
        return below(entry, slots) if pad is None else any_of(eq(entry, pad), below(entry, slots))

    def make(name: str, dtype: str) -> Tensor:
        bounds: tuple[Bound, Bound] = (0, slots.hi - 1)
        if pad is not None:
            bounds = min(0, pad.lo), max(slots.hi - 1, pad.hi)
        table = Tensor(name, Role.TABLE, dtype, (batch,), bounds=bounds)
        site.registry.axioms += [entries.for_each(table, valid), entries.distinct(table, pad)]
        return table

    return _shared(site, (batch, slots, pad), make)


def scale_table(site: Site, shape: Index) -> Tensor:
    return _shared(site, shape, lambda name, dtype: Tensor(name, Role.TABLE, dtype, shape))


def tokens(site: Site) -> Term:
    """The last entry of a ragged layout's offsets."""
    (name, dtype), (lengths, size) = site.table(), site.lengths()
    batch = lengths.shape[0]
    most = int(min((batch * size).hi, dtypes.INTEGERS[dtype][1]))
    stem = "tokens" if site.has_first_offsets() else f"tokens.{name}"
    count = site.variable(stem, int(min(batch.lo, most)), most)
    site.assume(all_of(le(batch, count), le(count, batch * size)))
    return count


def offset_table(site: Site) -> Tensor:
    lengths, count = site.lengths()[0], tokens(site)
    batch = lengths.shape[0]

    def make(name: str, dtype: str) -> Tensor:
        table = Tensor(name, Role.TABLE, dtype, (batch + 1,), bounds=(0, count.hi))

        def alone(start: Term, index: Index) -> Term:
            a, end = index[0], start + lengths.at(index)
            return all_of(
                le(a, start),
                le(start, count),
                implies(eq(a, 0), eq(start, 0)),
                implies(eq(a, batch), eq(start, count)),
                implies(lt(a, batch), le(end, count)),
                implies(eq(a + 1, batch), eq(end, count)),
            )

        a, b = var("entry.0"), var("other.0")
        end, later = table.at((a,)) + lengths.at((a,)), table.at((b,))
        order = all_of(le(end, later), implies(eq(b, a + 1), eq(end, later)))
        pair = Axiom(
            (table.at((a,)), later), implies(all_of(le(0, a), lt(a, b), le(b, batch)), order)
        )
        site.registry.axioms += [entries.for_each(table, alone), pair]
        return table

    return _shared(site, (lengths,), make)
