"""What a launch's programs do to hand data to each other: their barriers and scalar atomics.

A scalar atomic is made by one thread, the one that makes every scalar store. The program's other
threads wait for its result if they use it, but it waits for them only at a barrier.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from theformalera.core.memory.access import Access, Kind, rival
from theformalera.core.program.tensors import Buffer
from theformalera.core.solver.context import Context
from theformalera.core.terms.core import Index, Sort, Term, app
from theformalera.core.terms.logic import all_of, implies, not_, same
from theformalera.core.terms.rewrite import substitution
from theformalera.core.terms.values import Value
from theformalera.core.triton.ir import Trail

ARRIVAL = "arrival"
"""The stem of the name of what an atomic counter returns."""


class Exclusion(NamedTuple):
    """Two accesses that must not meet when `unordered`, unless both store the same value.

    The first is taken as its twin over all its variables.
    """

    first: Access
    second: Access
    unordered: Term
    message: str


class Turn(NamedTuple):
    """Accesses that programs make one at a time, once for each value of `depth` outer loops."""

    accesses: list[Access]
    depth: int


@dataclass
class Sharing:
    is_used: bool = False
    """The launch has a scalar atomic."""
    exclusions: list[Exclusion] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    totals: set[Buffer] = field(default_factory=set)
    """Those from which a load may read what several programs have added up."""
    _barriers: dict[Trail, tuple[Term, Index]] = field(default_factory=dict)
    _order: dict[Trail, int] = field(default_factory=dict)
    _clock: itertools.count[int] = field(default_factory=itertools.count)

    def note(self, trail: Trail) -> None:
        """An operation is run. Where a loop's body is run again, the last run stands."""
        self._order[trail] = next(self._clock)

    def note_barrier(self, trail: Trail, path: Term, counters: Index) -> None:
        self.note(trail)
        self._barriers[trail] = path, counters

    def precedes(self, a: Trail, b: Trail) -> bool:
        return self._order[a] < self._order[b]

    def is_barred(self, context: Context, access: Access, later: Access) -> bool:
        """Whether all threads wait for each other between the two, in one turn of shared loops."""
        reached = context.assume(access.guard, later.guard)
        return any(
            self.precedes(access.trail, trail)
            and self.precedes(trail, later.trail)
            and counters == later.counters[: len(counters)]
            and reached.proves(path)
            for trail, (path, counters) in self._barriers.items()
        )


def unknown(name: str, at: Index, sort: Sort, lo: float, hi: float) -> Value:
    """A value that depends on the order of programs, and so may be anything."""
    fields = ("bad", "minus_inf", "plus_inf")[: 3 if sort is Sort.REAL else 1]
    flags = (app(f"{name}.{field}", at, Sort.BOOL) for field in fields)
    return Value(app(name, at, sort, lo, hi), *flags)


def mentions(name: str, terms: Iterable[Term]) -> bool:
    """Whether an `unknown` of this name, or of one that extends it, occurs."""
    return any(n == name or n.startswith(f"{name}.") for term in terms for n in term.names)


def instance_of(atomic: Access) -> Index:
    """The variables that tell one execution of a scalar atomic from another."""
    return (*atomic.program, *atomic.counters)


def twinned(access: Access, terms: Index) -> Index:
    """The terms, over the variables of the access's twin."""
    return tuple(map(substitution({v: rival(v) for v in access.variables if v.op == "var"}), terms))


def apart(first: Access, mine: Access, theirs: Access) -> Term:
    """When the twin of `first`, which goes with `mine`, has another element than `theirs`."""
    return not_(same(twinned(first, mine.index), theirs.index))


def is_alike(access: Access, atomic: Access) -> Term:
    """That whoever else makes the atomic on its element would make this access too."""
    change = substitution({v: rival(v) for v in instance_of(atomic) if v.op == "var"})
    there = all_of(change(atomic.guard), same(tuple(map(change, atomic.index)), atomic.index))
    index = tuple(map(change, access.index))
    return implies(there, all_of(change(access.guard), same(index, access.index)))


def may_meet(a: Access, b: Access) -> bool:
    """Whether they are to one view, or one may be to any of its buffer, and one writes."""
    related = a.view is b.view or (a.buffer is b.buffer and None in (a.view, b.view))
    return related and not a.kind is b.kind is Kind.LOAD
