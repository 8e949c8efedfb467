"""The pairs of accesses by which one program may reach an element twice, once to store it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from theformalera.core.execute.effects import Effects
from theformalera.core.memory.access import Access, Kind, earlier, shared_loops
from theformalera.core.memory.writers import Writer
from theformalera.core.obligations.races import never_differ
from theformalera.core.terms.core import Index, Term
from theformalera.core.terms.logic import (
    FALSE,
    all_of,
    any_of,
    differ_in_a_constant,
    eq,
    lt,
    not_,
    same,
)


@dataclass(frozen=True, eq=False)
class Conflict:
    """An instance of `first`, and one of `second` that comes after it in the source's order."""

    effects: Effects
    first: Access
    second: Access
    in_order: bool
    """Whether `first` also comes before `second` within an iteration."""
    shared: int = 0
    """They are in one iteration of so many outer loops."""
    _answers: dict[Term, bool] = field(default_factory=lambda: {FALSE: True})

    @property
    def _own(self) -> Index:
        return (*self.first.counters[self.shared :], *self.first.lanes)

    @cached_property
    def earlier(self) -> Access:
        """`first`, over variables of its own but for the program's ids."""
        return self.first.twin(self._own)

    @cached_property
    def depth(self) -> int:
        return shared_loops(self.first, self.second)

    @property
    def same_iteration(self) -> Term:
        depth = self.depth
        together = same(self.earlier.counters[:depth], self.second.counters[:depth])
        return together if self.in_order else FALSE

    def carried(self, level: int, adjacent: bool = False) -> Term:
        """When the loop at this depth is the outermost whose iterations differ."""
        a, b = self.earlier.counters, self.second.counters
        later = eq(a[level] + 1, b[level]) if adjacent else lt(a[level], b[level])
        return all_of(same(a[:level], b[:level]), later)

    @property
    def ever(self) -> Term:
        a, b = self.earlier.counters[: self.depth], self.second.counters[: self.depth]
        return any_of(self.same_iteration, earlier(a, b))

    @property
    def same_lane(self) -> Term:
        a, b = self.earlier.lanes, self.second.lanes
        return same(a, b) if self.first.lanes == b else FALSE

    @property
    def meeting(self) -> Term:
        a, b = self.earlier, self.second
        return all_of(a.guard, b.guard, eq(a.address, b.address))

    def never(self, condition: Term) -> bool:
        """Whether the two are shown not to meet under a condition, or to store the same there."""
        context, solve = self.effects.context, self.effects.memory.guesses.solve
        if condition not in self._answers:
            self._answers[condition] = never_differ(
                solve, context, self.first, self._own, self.second, condition
            )
        return self._answers[condition]

    def plainly_never(self) -> bool:
        """Whether little effort shows that they never meet."""
        a, b = self.earlier, self.second
        meet = all_of(same(a.index, b.index), self.ever)
        return meet is FALSE or self.effects.context.assume(a.guard, b.guard).proves(not_(meet))


def conflicts(effects: Effects) -> Iterator[Conflict]:
    """`races` leaves no atomic to meet a load or a store, and no load outside the views.

    A barrier and an atomic order each turn at a lock or a counter with all else that it meets.
    """
    free = [a for a in effects.memory.accesses if not (a.locked or a.last)]
    for accesses, depth in ((free, 0), *effects.memory.sharing.turns):
        yield from _within(effects, accesses, depth)


def _within(effects: Effects, accesses: list[Access], depth: int) -> Iterator[Conflict]:
    solve, context = effects.memory.guesses.solve, effects.memory.context
    plain = (a for a in accesses if a.kind in (Kind.LOAD, Kind.STORE) and a.view)
    for a, b in itertools.combinations_with_replacement(plain, 2):
        if a.view is not b.view or Kind.STORE not in (a.kind, b.kind):
            continue
        if differ_in_a_constant(a.index, b.index):
            continue
        if a is not b:
            both = Conflict(effects, a, b, True, depth), Conflict(effects, b, a, False, depth)
            yield from (conflict for conflict in both if not conflict.plainly_never())
        elif a.counters[depth:] and not Writer(solve, context, a, a.variables).exact:
            yield Conflict(effects, a, a, False, depth)
