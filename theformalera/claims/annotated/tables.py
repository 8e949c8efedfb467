"""The tables that layouts add, and what is known of their entries."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from theformalera import dtypes
from theformalera.claims.annotated import entries
from theformalera.claims.annotated.binding import LARGEST_POOL
from theformalera.core.program.tensors import Role, Tensor
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms import ints
from theformalera.core.terms.core import Bound, Index, Term, var
from theformalera.core.terms.logic import TRUE, all_of, any_of, below, eq, implies, le, lt
from theformalera.errors import AnnotationError
from theformalera.nodes.expressions import Expression

if TYPE_CHECKING:
    from theformalera.claims.annotated.parameters import Parameters


@dataclass(frozen=True)
class Table:
    tensor: Tensor
    terms: tuple[Any, ...]
    """All that it depends on. Layouts that share it must agree on this."""


def positive(frame: Parameters, expression: Expression) -> Term:
    value = expression.integer(frame)
    frame.instance.require(le(1, value), expression.error("it must be at least 1"))
    return value


def table_name(frame: Parameters, pointer: str) -> str:
    return frame.step.pointers[frame.step.forms[pointer].table or ""].names[0]


def _shared(
    frame: Parameters, pointer: str, terms: tuple[Any, ...], make: Callable[[str, str], Tensor]
) -> Tensor:
    """The pointer's table, which `make(name, dtype)` builds if no other layout has."""
    instance, name, form = frame.instance, table_name(frame, pointer), frame.step.forms[pointer]
    if name not in instance.tables:
        instance.tensors[name] = make(name, instance.storage(name))
        instance.tables[name] = Table(instance.tensors[name], (form.kind, *terms))
    if instance.tables[name].terms != (form.kind, *terms):
        raise AnnotationError(
            f"layout.{pointer}",
            f"{instance.claim.tensors[name].owner} uses the table {form.table} too, so their "
            "layouts must be of one kind, with the same arguments, over the same leading dims",
        )
    return instance.tables[name].tensor


def pool_size(frame: Parameters, pointer: str, stem: str) -> Term:
    """The number of pages or slots: as given, or else any that the table's type can name."""
    form, name = frame.step.forms[pointer], table_name(frame, pointer)
    if form.pool is not None:
        return positive(frame, form.pool)
    for step in frame.instance.claim.steps:
        for other in step.forms.values():
            inner = other.inner
            shared = other.table is not None and step.pointers[other.table].names == [name]
            outermost = inner.kind != "col_major" and inner.order[:1] in ((), (0,))
            if shared and not outermost:
                return ints.const(LARGEST_POOL)
    return frame.path.variable(f"{stem}.{name}", 1, LARGEST_POOL)


def block_table(frame: Parameters, pointer: str, tensor: Tensor, page: Term, pages: Term) -> Tensor:
    length = tensor.length
    shape = (tensor.shape[0], ints.cdiv(tensor.shape[1], page))

    def in_use(index: Index) -> Term:
        return TRUE if length is None else lt(index[1] * page, length.at(index[:1]))

    def make(name: str, dtype: str) -> Tensor:
        table = Tensor(name, Role.TABLE, dtype, shape, bounds=(0, pages.hi - 1), present=in_use)
        frame.instance.axioms.append(entries.for_each(table, lambda entry, _: lt(entry, pages)))
        return table

    return _shared(frame, pointer, (shape, page, pages, length), make)


def slot_table(
    frame: Parameters, pointer: str, batch: Term, slots: Term, pad: Term | None
) -> Tensor:
    def valid(entry: Term, index: Index) -> Term:
        return below(entry, slots) if pad is None else any_of(eq(entry, pad), below(entry, slots))

    def make(name: str, dtype: str) -> Tensor:
        bounds: tuple[Bound, Bound] = (0, slots.hi - 1)
        if pad is not None:
            bounds = min(0, pad.lo), max(slots.hi - 1, pad.hi)
        table = Tensor(name, Role.TABLE, dtype, (batch,), bounds=bounds)
        frame.instance.axioms += [entries.for_each(table, valid), entries.distinct(table, pad)]
        return table

    return _shared(frame, pointer, (batch, slots, pad), make)


def scale_table(frame: Parameters, pointer: str, shape: Index) -> Tensor:
    return _shared(
        frame, pointer, shape, lambda name, dtype: Tensor(name, Role.TABLE, dtype, shape)
    )


def lengths_of(frame: Parameters, pointer: str) -> tuple[Tensor, Term]:
    """The lengths of a ragged pointer's sequences, and the dim that they lie along."""
    instance = frame.instance
    type = instance.claim.tensors[frame.step.pointers[pointer].names[0]].type
    assert type is not None and type.shape is not None
    name = instance.claim.declaration.length_of(type.shape)
    return instance.tensor(name or ""), type.shape[1].integer(instance.numbers)


def tokens(frame: Parameters, pointer: str) -> Term:
    """The last entry of a ragged pointer's offsets."""
    instance, name = frame.instance, table_name(frame, pointer)
    first = next(
        table_name(other, p)
        for other in instance.frames
        for p in other.step.pointers
        if other.step.forms[p].kind == "ragged"
    )
    lengths, size = lengths_of(frame, pointer)
    batch = lengths.shape[0]
    most = min((batch * size).hi, dtypes.INTEGERS[instance.storage(name)][1])
    plain = name == first and "tokens" not in instance.numbers
    count = frame.path.variable("tokens" if plain else f"tokens.{name}", min(batch.lo, most), most)
    frame.path.assume(all_of(le(batch, count), le(count, batch * size)))
    return count


def offset_table(frame: Parameters, pointer: str) -> Tensor:
    lengths, count = lengths_of(frame, pointer)[0], tokens(frame, pointer)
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
        frame.instance.axioms += [entries.for_each(table, alone), pair]
        return table

    return _shared(frame, pointer, (lengths,), make)
