"""The entry of each rank in a row, largest first. Of equal entries the earlier comes first."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from theformalera.core.terms import binders, reals, values
from theformalera.core.terms.core import Bound, Sort, Term, fresh
from theformalera.core.terms.logic import FALSE, all_of, any_of, below, eq, lt, ne, not_
from theformalera.core.terms.values import Value

FEW = 8
"""So many ranks are found as a kernel finds them: by taking the maximum and striking it out."""


class Ranking:
    """Side condition: each rank that is asked for is below `size`, and below `most`."""

    def __init__(self, size: Term, entry: Callable[[Term], Value], most: Bound) -> None:
        self.size, self.entry, self.most = size, entry, min(most, size.hi)

    def value(self, rank: Term) -> Value:
        if self.most <= FEW:
            return self._chosen(rank, [best for best, _ in self._rounds])
        i = fresh("i")
        x = self.entry(i)
        finite = Value(x.term)
        reached = lt(rank, self._count(lambda j: not_(values.less(self.entry(j), finite).term)))
        top = binders.top_over(i, all_of(below(i, self.size), not_(x.minus_inf), reached), x.term)
        masked = FALSE
        if x.minus_inf is not FALSE:
            masked = not_(lt(rank, self._count(lambda j: not_(self.entry(j).minus_inf))))
        return Value(top, self._bad, masked)

    def position(self, rank: Term) -> Value:
        if self.most <= FEW:
            return self._chosen(rank, [Value(at, self._bad) for _, at in self._rounds])
        i = fresh("i")
        x = self.entry(i)

        def is_ahead(j: Term) -> Term:
            y = self.entry(j)
            return any_of(values.less(x, y).term, all_of(values.equal(x, y).term, lt(j, i)))

        holds = all_of(below(i, self.size), eq(self._count(is_ahead), rank))
        at = reals.floor(binders.top_over(i, holds, reals.of_int(i)), 0, max(self.size.hi - 1, 0))
        return Value(at, self._bad)

    def is_tied(self, rank: Term) -> Term:
        """Whether another entry equals the one of this rank."""
        x = self.value(rank)
        return lt(1, self._count(lambda j: values.equal(self.entry(j), x).term))

    def _count(self, test: Callable[[Term], Term]) -> Term:
        j = fresh("j")
        total = binders.sum_over(j, all_of(below(j, self.size), test(j)), reals.ONE)
        return reals.floor(total, 0, self.size.hi)

    @cached_property
    def _bad(self) -> Term:
        def spoils(x: Value) -> Term:
            return any_of(x.bad, x.plus_inf, all_of(x.minus_inf, x.soft))

        return binders.some(self.size, lambda i: spoils(self.entry(i)))

    @cached_property
    def _rounds(self) -> list[tuple[Value, Term]]:
        found: list[tuple[Value, Term]] = []
        for _ in range(max(int(self.most), 1)):
            i = fresh("i")
            left = all_of(below(i, self.size), *(ne(i, at) for _, at in found))
            best = values.max_over(i, left, self.entry(i))._replace(bad=self._bad)
            hit = all_of(left, values.equal(self.entry(i), best).term)
            least = reals.neg(binders.top_over(i, hit, reals.neg(reals.of_int(i))))
            found.append((best, reals.floor(least, 0, max(self.size.hi - 1, 0))))
        return found

    @staticmethod
    def _chosen(rank: Term, options: list[Value]) -> Value:
        result = options[-1]
        for n in reversed(range(len(options) - 1)):
            result = values.select(Value(eq(rank, n)), options[n], result)
        return result


def key(x: Value, descending: bool) -> Value:
    """What an entry is ranked by."""
    return values.to_real(x) if descending else values.neg(values.to_real(x))


def of_key(x: Value, descending: bool, model: Term) -> Value:
    """The entry that has this key. `model` stands for every entry."""
    x = x if descending else values.neg(x)
    if model.sort is Sort.REAL:
        return x
    return Value(reals.floor(x.term, model.lo, model.hi), x.unusable)
