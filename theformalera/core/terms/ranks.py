"""The entry of each rank in a row, largest first. Of equal entries the earlier comes first."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from theformalera.core.terms import binders, ints, reals, values
from theformalera.core.terms.core import Bound, Sort, Term, fresh
from theformalera.core.terms.logic import (
    FALSE,
    TRUE,
    all_of,
    any_of,
    below,
    eq,
    ite,
    le,
    lt,
    ne,
    not_,
)
from theformalera.core.terms.values import Value

FEW = 8
"""So many ranks are found as a kernel finds them: by taking the maximum and striking it out."""


class Ranking:
    """Side condition: each rank that is asked for is below `size`, and below `most`."""

    def __init__(
        self, size: Term, entry: Callable[[Term], Value], most: Bound, ties: int = 0
    ) -> None:
        """`ties` is as in `binders.nth`. Ranks that are found `by_rounds` do not heed it."""
        self.size, self.entry, self.ties = size, entry, ties
        self.most = min(most, size.hi)
        self.is_whole = reals.as_integer(entry(fresh("i")).term) is not None
        self.by_rounds = self.most <= FEW and not (self.is_whole and most >= size.hi)

    def value(self, rank: Term) -> Value:
        if self.by_rounds:
            return self._chosen(rank, [best for best, _ in self._rounds])
        high, finite = self._count(self._is_high), self._count(self._is_finite)
        at = self._finite(rank - high, self.ties if self.is_whole else binders.ANY_TIES)
        top = FALSE if high is ints.ZERO else lt(rank, high)
        bottom = FALSE if finite is self.size else le(high + finite, rank)
        return Value(self.entry(at).term, self._bad, bottom, top)

    def position(self, rank: Term) -> Value:
        if self.by_rounds:
            return self._chosen(rank, [Value(at, self._bad) for _, at in self._rounds])
        value, high = self.value(rank), self._count(self._is_high)
        at = self._finite(rank - high, self.ties)
        low = self._among(self._is_low, rank - high - self._count(self._is_finite))
        at = ite(value.plus_inf, self._among(self._is_high, rank), ite(value.minus_inf, low, at))
        return Value(at, self._bad)

    def _is_high(self, i: Term) -> Term:
        return self.entry(i).plus_inf

    def _is_low(self, i: Term) -> Term:
        return all_of(self.entry(i).minus_inf, not_(self._is_high(i)))

    def _is_finite(self, i: Term) -> Term:
        return not_(self.entry(i).infinite)

    def _finite(self, rank: Term, ties: int) -> Term:
        i = fresh("i")
        guard = all_of(below(i, self.size), self._is_finite(i))
        return self._whole(binders.nth(i, guard, self.entry(i).term, rank, ties))

    def _among(self, test: Callable[[Term], Term], rank: Term) -> Term:
        """Of entries that are all alike."""
        i = fresh("i")
        guard = all_of(below(i, self.size), test(i))
        return self._whole(binders.nth(i, guard, reals.ZERO, rank, self.ties))

    def _whole(self, position: Term) -> Term:
        return reals.floor(position, 0, max(self.size.hi - 1, 0))

    def is_tied(self, rank: Term) -> Term:
        """Whether another entry equals the one of this rank."""
        x = self.value(rank)
        return lt(1, self._count(lambda j: values.equal(self.entry(j), x).term))

    def _count(self, test: Callable[[Term], Term]) -> Term:
        j = fresh("j")
        guard = all_of(below(j, self.size), test(j))
        if (ends := binders.stretch(j, guard)) and ends[2] is TRUE:
            return ints.maximum(0, ends[1] - ends[0])
        return reals.floor(binders.sum_over(j, guard, reals.ONE), 0, self.size.hi)

    @cached_property
    def _bad(self) -> Term:
        def spoils(x: Value) -> Term:
            high = x.plus_inf if self.by_rounds else FALSE
            return any_of(x.bad, high, all_of(x.infinite, x.soft))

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
            found.append((best, self._whole(least)))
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
