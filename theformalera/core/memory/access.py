"""Records of the memory accesses that a generic program makes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple

from theformalera.core.program.tensors import Buffer, View
from theformalera.core.terms.core import Index, Term, var
from theformalera.core.terms.logic import all_of, any_of, lt, same, within
from theformalera.core.terms.rewrite import substitution
from theformalera.core.terms.values import Value
from theformalera.core.triton.ir import Trail
from theformalera.errors import Place


class Kind(Enum):
    LOAD = "load"
    STORE = "store"
    ADD = "sum"
    MAX = "max"
    MIN = "min"
    LOCK = "lock"
    """Its value is what the lock holds when it is free."""
    UNLOCK = "unlock"


class Sync(NamedTuple):
    """Of a scalar atomic: how it orders accesses between programs."""

    name: str
    acquires: bool
    releases: bool
    held: int
    """What a lock holds once it is taken."""


@dataclass(frozen=True)
class Site:
    """An access as the kernel makes it: an address, in the lanes and iterations of `guard`."""

    buffer: Buffer
    address: Term
    guard: Term
    counters: Index
    lanes: Index
    place: Place | None
    trail: Trail
    sync: Sync | None = None


@dataclass(frozen=True, eq=False)
class Access:
    """An access to one view of a buffer that may be written."""

    kind: Kind
    buffer: Buffer
    view: View | None
    """None for a load that may fall outside every view. Its `index` is then the address alone."""
    index: Index
    guard: Term
    program: Index
    counters: Index
    lanes: Index
    value: Value | None
    place: Place | None
    trail: Trail
    carried: bool = False
    """A load that sees the stores of the earlier iterations of its innermost loop."""
    sync: Sync | None = None
    last: str = ""
    """The counter's atomic at which a program must be the last to arrive, to make this access."""
    locked: bool = False
    """It stands for all that is done to the element under a lock."""
    starts: bool = False
    """The first of these atomics to reach an element overwrites it."""

    @property
    def variables(self) -> Index:
        return (*self.program, *self.counters, *self.lanes)

    @property
    def address(self) -> Term:
        return (
            self.index[0]
            if self.view is None
            else self.buffer.address(self.view.cell_at(self.index))
        )

    def map(self, change: Callable[[Term], Term]) -> Access:
        value = None if self.value is None else self.value.map(change)
        return replace(
            self, index=tuple(map(change, self.index)), guard=change(self.guard), value=value
        )

    def at(self, choice: Mapping[Term, Term]) -> Access:
        """One instance. Its guard also says that each chosen term is in its variable's range."""
        change = substitution(choice)
        ranges = (within(t, v.lo, v.hi) for v, t in choice.items())
        index, program, counters, lanes = (
            tuple(map(change, part))
            for part in (self.index, self.program, self.counters, self.lanes)
        )
        return replace(
            self,
            index=index,
            guard=all_of(change(self.guard), *ranges),
            program=program,
            counters=counters,
            lanes=lanes,
            value=None if self.value is None else self.value.map(change),
        )

    def bare(self) -> Access:
        """Without the value, which is costly to carry through a question about positions."""
        return self if self.value is None else replace(self, value=None)

    def twin(self, variables: Index, with_value: bool = False) -> Access:
        """The same access with new variables in place of these."""
        access = self if with_value else self.bare()
        return access.at({v: rival(v) for v in variables if v.op == "var"})


def rival(variable: Term) -> Term:
    name = variable.data
    return var(
        name.replace("program.", "rival.") if name.startswith("program.") else f"{name}'",
        variable.lo,
        variable.hi,
    )


def shared_loops(a: Access | Site, b: Access | Site) -> int:
    """How many loops enclose both accesses."""
    pairs = zip(a.counters, b.counters, strict=False)
    return next(
        (n for n, (x, y) in enumerate(pairs) if x is not y), min(len(a.counters), len(b.counters))
    )


def earlier(a: Index, b: Index) -> Term:
    """Whether one iteration of some nested loops comes before another."""
    return any_of(*(all_of(same(a[:n], b[:n]), lt(a[n], b[n])) for n in range(len(a))))
