"""Reads a store backwards: given an element, which instance writes it, and what."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from theformalera import dtypes
from theformalera.core.algebra.crossings import crossing
from theformalera.core.guesses import Solve
from theformalera.core.memory import packed
from theformalera.core.memory.access import Access, Kind, earlier, shared_loops
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, logic, reals, values
from theformalera.core.terms.core import Index, Sort, Term, fresh
from theformalera.core.terms.logic import all_of, any_of, eq, same
from theformalera.core.terms.rewrite import assign, substitution
from theformalera.core.terms.values import Value

COMBINE = {Kind.ADD: values.add, Kind.MAX: values.maximum, Kind.MIN: values.minimum}
IDENTITY = {Kind.ADD: values.real(0), Kind.MAX: values.MINUS_INF, Kind.MIN: values.PLUS_INF}


def writing(
    solve: Solve,
    store: Access,
    unknowns: Index,
    index: Index,
    context: Context | None = None,
    skip: int = 0,
) -> Access:
    """Guess the instance that writes an element. Its guard holds only if the guess is right."""
    assert store.view is not None
    left, right = store.index, index
    if packed.is_packed(store.buffer) and packed.is_bare(left):
        left, right = store.view.cell_at(left), store.view.cell_at(right)
    choice = solve(unknowns, list(zip(left, right, strict=True)), store.guard, skip)
    if context is not None:
        choice = {v: context.simplify(t) for v, t in choice.items()}
    instance = store.at(choice)
    reached = instance.index if context is None else tuple(map(context.simplify, instance.index))
    return replace(instance, guard=all_of(instance.guard, same(reached, index)), index=index)


class Writer:
    """A store, over all values of some of its variables."""

    def __init__(self, solve: Solve, context: Context, store: Access, unknowns: Index) -> None:
        self.context, self.store, self.unknowns = context, store, unknowns
        self._element = tuple(fresh("element") for _ in store.index)
        self._instance = writing(solve, store, unknowns, self._element)

    def at(self, index: Index) -> Access:
        """The instance that writes an element, if its guard holds."""
        change = assign(self._element, index)
        return replace(
            self._instance.map(change), counters=tuple(map(change, self._instance.counters))
        )

    @cached_property
    def exact(self) -> bool:
        """Whether the guess finds a writer whenever there is one, in the only iteration that is.

        Writers in other programs and lanes store the same value, or there is a race.
        """
        found, context = self.at(self.store.index), self.context.assume(self.store.guard)
        goal = all_of(found.guard, same(found.counters, self.store.counters))
        return context.proves(context.simplify(goal), hard=True)


def latest(
    writers: Sequence[Writer], index: Index, before: Value, context: Context | None = None
) -> Value:
    """What an element holds after some stores, which are given in source order.

    Of two stores in one loop, the one in the later iteration stands, wherever it is in the body.
    """
    value, seen = before, list[tuple[Access, Access]]()
    for writer in writers:
        if not writer.exact:
            value = values.garbage(before.term.sort)
        found = writer.at(index)
        hit = found.guard
        for store, instance in seen:
            depth = shared_loops(store, writer.store)
            if depth and _may_meet(writer.context, store, writer.store):
                later = earlier(found.counters[:depth], instance.counters[:depth])
                hit = all_of(hit, logic.not_(all_of(instance.guard, later)))
        seen.append((writer.store, found))
        if not writer.exact:
            if any(shared_loops(writer.store, w.store) for w in writers if w is not writer):
                return value  # it may follow a store that comes after it in the source
            continue
        assert found.value is not None
        hit = hit if context is None else context.simplify(hit)
        decided = None if context is None else context.decide(hit)
        condition = hit if decided is None else logic.truth(decided)
        value = values.select(Value(condition), found.value, value)
    return value


def _may_meet(context: Context, a: Access, b: Access) -> bool:
    twin = b.twin(b.variables)
    return not context.assume(a.guard, twin.guard).proves(logic.not_(same(a.index, twin.index)))


def _reaching(access: Access, index: Index) -> tuple[Index, Access]:
    """Unbounded variables for all instances, and the instance, guarded by its being at `index`."""
    bound = {v: fresh("instance") for v in access.variables if v.op == "var"}
    instance = access.at(bound)
    return tuple(bound.values()), replace(
        instance, guard=all_of(instance.guard, same(instance.index, index))
    )


def reaching(solve: Solve, context: Context, access: Access, index: Index) -> tuple[Index, Access]:
    """As `_reaching`. Where a loop starts at the tile in which the program's share does, the
    variables that the element and the program determine are dropped, which leaves the program's.

    Side condition: the view owns the element.
    """
    variables, instance = _reaching(access, index)
    ids = variables[: sum(v.op == "var" for v in access.program)]
    if not (ids and access.counters):
        return variables, instance
    element, own = tuple(fresh("element") for _ in index), (*access.counters, *access.lanes)
    guessed = solve(own, list(zip(access.index, element, strict=True)), access.guard)
    firsts = (t for k in access.counters for t in guessed[k].args if t.op == "div")
    if not any(t.free.isdisjoint(element) and t.free & {*access.program} for t in firsts):
        return variables, instance
    bound = dict(zip((v for v in access.variables if v.op == "var"), variables, strict=True))
    named = substitution(bound | dict(zip(element, index, strict=True)))
    choice = {bound[v]: named(value) for v, value in guessed.items()}
    inside = context.assume(instance.guard)
    if not all(inside.proves(eq(v, value), hard=True) for v, value in choice.items()):
        return variables, instance
    assert access.view is not None
    instance, owned = instance.map(substitution(choice)), context.assume(access.view.owns(index))
    return ids, replace(instance, guard=owned.simplify(instance.guard))


def is_reached(solve: Solve, context: Context, access: Access, index: Index) -> Term:
    """As `is_written`, beside simpler conditions that imply it."""
    variables, instance = reaching(solve, context, access, index)
    assert access.view is not None
    context = context.assume(access.view.owns(index))
    dealt = crossing(context, variables[0], instance.guard, False) if len(variables) == 1 else None
    simpler = writing(solve, access, access.variables, index).guard if dealt is None else dealt
    return any_of(binders.exists_all(variables, instance.guard), simpler)


def is_written(store: Access, index: Index) -> Term:
    variables, instance = _reaching(store, index)
    return binders.exists_all(variables, instance.guard)


def accumulated(
    solve: Solve, context: Context, atomics: list[Access], index: Index, before: Value, exact: bool
) -> Value:
    """What an element holds after atomics that all commute.

    An integer is right modulo its width. If it must be `exact`, it is bad where it has wrapped.
    """
    sort, result = before.term.sort, values.to_real(before)
    for atomic in atomics:
        variables, instance = reaching(solve, context, atomic, index)
        assert instance.value is not None
        if atomic.starts:
            written = is_reached(solve, context, atomic.bare(), index)
            result = values.select(Value(written), IDENTITY[atomic.kind], result)
        item = values.to_real(instance.value)
        part = values.combine_all(atomic.kind.value, variables, instance.guard, item)
        result = COMBINE[atomic.kind](result, part)
    if sort is Sort.REAL:
        return result
    whole, (lo, hi) = values.strict(reals.floor, result), dtypes.INTEGERS[atomics[0].buffer.dtype]
    wrapped = logic.not_(logic.below(whole.term - lo, hi - lo + 1))
    return values.tainted(whole, wrapped) if exact else whole
