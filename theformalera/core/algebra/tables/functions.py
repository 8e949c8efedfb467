"""The three kinds of named function, and the facts that hold of each.

Every fact is true at all values of its variables. No deep fact makes an entry of its own function
from another, so that their instances come to an end.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from theformalera.core.algebra.tables.shapes import filled, holes
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms import binders, ints
from theformalera.core.terms.core import Bound, Index, Sort, Term, app, fresh_name, var
from theformalera.core.terms.logic import TRUE, all_of, below, eq, implies, ite, le, lt, not_, same
from theformalera.core.terms.rewrite import assign

A, B = var("table.first"), var("table.second")


def _entry(name: str, index: Index, lo: Bound, hi: Bound) -> Term:
    return app(name, index, Sort.INT, lo, hi)


@dataclass(eq=False)
class Total:
    """`at(k)` is the sum of `item(j)` over `0 <= j < k`."""

    shape: Term
    arity: int
    fixed: frozenset[Term]
    """The variables for which nothing is ever substituted."""
    name: str = field(default_factory=lambda: fresh_name("total"))

    @property
    def given(self) -> Index:
        return holes(self.arity)

    @property
    def counts(self) -> bool:
        """Whether each item is 1 where a condition holds, and else 0."""
        return self.shape.op == "ite" and self.shape.args[1:] == (ints.ONE, ints.ZERO)

    def item(self, j: Term, given: Index | None = None) -> Term:
        return filled(self.shape, j, self.given if given is None else given)

    def at(self, k: Term, given: Index | None = None) -> Term:
        if k.hi <= 0 and k.free <= self.fixed:
            return ints.ZERO
        most = k.hi if k.free <= self.fixed else math.inf
        span = ints.times((0, most), (self.shape.lo, self.shape.hi))
        return _entry(self.name, (k, *(self.given if given is None else given)), *span)

    def segment(self, x: Term, given: Index) -> Term:
        """The least `k >= 0` with `x < at(k + 1)`, or 0 if there is none."""
        return _entry(f"{self.name} segment", (x, *given), 0, math.inf)

    def fact(self, body: Term, deep: bool = True, rare: bool = False) -> Axiom:
        """Of `at(A)`."""
        return Axiom((self.at(A),), body, deep, rare)

    def _between(self, a: Term, start: Term, b: Term) -> tuple[Term, Term]:
        """For `0 <= a < b`: what lies between two totals, less its first and last items."""
        ends = self.item(a) + ite(lt(a + 1, b), self.item(b - 1), ints.ZERO)
        return all_of(le(0, a), lt(a, b)), self.at(b) - start - ends

    def growth(self, rises_below: Term | None) -> Iterator[Axiom]:
        """Side condition, for `rises_below`: it is TRUE, or bounds `B` to where no item is < 0."""

        def grows(a: Term, start: Term) -> Term:
            apart, middle = self._between(a, start, B)
            if rises_below is None:
                return implies(all_of(apart, le(B, a + 2)), eq(middle, 0))
            return implies(all_of(apart, rises_below), le(0, middle))

        others = holes(self.arity, "other")
        alike = same(self.given, others)
        yield Axiom((self.at(B),), grows(ints.ZERO, ints.ZERO), deep=True, rare=self.counts)
        start = self.at(A, others)
        yield Axiom((start, self.at(B)), implies(alike, grows(A, start)), deep=True)

    def facts(self) -> Iterator[Axiom]:
        total, (lo, hi) = self.at(A), (self.shape.lo, self.shape.hi)
        least = TRUE if lo == -math.inf else le(int(lo) * A, total)
        most = TRUE if hi == math.inf else le(total, int(hi) * A)
        yield self.fact(ite(le(A, 0), eq(total, 0), all_of(least, most)), deep=False)
        yield from self.growth(None)
        others = holes(self.arity, "other")
        k = self.segment(A, others)
        holds = all_of(le(self.at(k, others), A), lt(A, self.at(k + 1, others)))
        for end, reach in ((B, self.at(B)), (B + 1, self.at(B) + self.item(B))):
            reached = all_of(same(self.given, others), le(0, B), below(A, reach))
            yield Axiom((k, self.at(B)), implies(reached, all_of(lt(k, end), holds)), deep=True)

    def witnesses(self, both: bool) -> Axiom:
        """Side condition: each item is 0 or 1."""

        def some(value: int) -> Term:
            return binders.some(A, lambda j: eq(self.item(j), value))

        short = implies(lt(self.at(A), A), some(0)) if both else TRUE
        return self.fact(all_of(implies(lt(0, self.at(A)), some(1)), short), rare=True)

    def threshold(self, first: int, stop: Term) -> Axiom:
        """Side condition: below `stop`, the items are `first` and then `1 - first`, in two runs."""
        turn = self.at(A) if first else A - self.at(A)
        before = implies(lt(0, turn), eq(self.item(turn - 1), first))
        after = implies(lt(turn, A), eq(self.item(turn), 1 - first))
        return self.fact(implies(all_of(le(0, A), le(A, stop)), all_of(before, after)))


@dataclass(eq=False)
class Placement:
    """Side condition: no two `j` within `0..count-1` have one `place(j)`.

    `source(x)` is the `j` whose place is `x`, or -1 if there is none.
    """

    shape: Term
    count: Term
    arity: int
    name: str = field(default_factory=lambda: fresh_name("place"))

    def place(self, j: Term, given: Index) -> Term:
        return _entry(self.name, (j, *given), self.shape.lo, self.shape.hi)

    def source(self, x: Term, given: Index) -> Term:
        return _entry(f"{self.name} source", (x, *given), -1, max(self.count.hi - 1, 0))

    def facts(self, deep: bool) -> Iterator[Axiom]:
        given, others = holes(self.arity), holes(self.arity, "other")
        place, j = self.place(A, given), self.source(B, others)
        yield Axiom((place,), eq(place, filled(self.shape, A, given)), deep)
        yield Axiom(
            (j,), implies(le(0, j), all_of(lt(j, self.count), eq(self.place(j, others), B)))
        )
        found = all_of(same(given, others), below(A, self.count), eq(place, B))
        yield Axiom((place, j), implies(found, eq(j, A)))

    def within(self, size: Term) -> Iterator[Axiom]:
        """Side condition: every place is below `size`. If there are as many, each is taken."""
        given = holes(self.arity)
        place, j = self.place(A, given), self.source(A, given)
        yield Axiom((place,), implies(below(A, self.count), below(place, size)))
        yield Axiom((j,), implies(all_of(le(size, self.count), below(A, size)), le(0, j)))


@dataclass(eq=False)
class Order:
    """`position(k)` has rank `k` among `0..count-1`, and `rank` is its inverse."""

    count: Term
    arity: int
    name: str = field(default_factory=lambda: fresh_name("sorted"))

    def position(self, k: Term, given: Index = ()) -> Term:
        return _entry(self.name, (k, *given), 0, max(self.count.hi - 1, 0))

    def rank(self, i: Term, given: Index = ()) -> Term:
        return _entry(f"{self.name} rank", (i, *given), 0, max(self.count.hi - 1, 0))

    def size(self, given: Index) -> Term:
        return filled(self.count, ints.ZERO, given)

    def facts(self) -> Iterator[Axiom]:
        given, others = holes(self.arity), holes(self.arity, "other")
        at, rank, count = self.position(A, given), self.rank(B, others), self.size(given)
        back = implies(below(A, count), eq(self.rank(at, given), A))
        yield Axiom((at,), all_of(implies(lt(0, count), lt(at, count)), back))
        yield Axiom((rank,), implies(lt(0, self.size(others)), lt(rank, self.size(others))))
        found = all_of(same(given, others), below(B, count), eq(rank, A))
        yield Axiom((at, rank), implies(found, eq(at, B)))

    def in_order(self, beats: Term) -> Axiom:
        """`beats` says, over `A`, `B` and the holes, that position `A` must come before `B`."""
        given, others = holes(self.arity), holes(self.arity, "other")
        early, late = self.position(A, others), self.position(B, given)
        apart = all_of(same(given, others), le(0, A), lt(A, B), lt(B, self.size(given)))
        wrong = assign((A, B), (late, early))(beats)
        return Axiom((early, late), implies(apart, not_(wrong)), deep=True)
