"""Names each sorted row by its permutation, so that two sorts in one order are one function.

A kernel sorts a padded row, perhaps on the other side of a rising function from the spec. So the
padding is first set apart, and two rows are then compared by which of any two entries wins.
"""

from __future__ import annotations

from dataclasses import dataclass

from theformalera.core.algebra.comparisons import at_least, is_defined, plainer
from theformalera.core.algebra.normal import tidy
from theformalera.core.algebra.tables.functions import A, B, Order
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, ints, reals
from theformalera.core.terms.core import Term, fresh, subterms
from theformalera.core.terms.logic import TRUE, all_of, iff, ite, le, lt, not_
from theformalera.core.terms.rewrite import opened, rebuild, substitute


@dataclass(frozen=True)
class _Row:
    order: Order
    beats: Term
    """Over `A` and `B`: the first has the larger key."""
    ties: Term


def has_sort(*terms: Term) -> bool:
    return any(t.op == "nth" for t in subterms(*(term for term in terms if term.height)))


class Orders:
    def __init__(self, context: Context) -> None:
        self.context = context.apart()
        """The given hypotheses, and what is true of each permutation."""
        self._rows: list[_Row] = []
        self._named: dict[Term, Term] = {}
        self._sorts: dict[tuple[Term, Term, Term], Term | None] = {}
        self._rank = fresh("rank")

    def named(self, term: Term) -> Term:
        """An equal term wherever `context` then holds."""
        if not term.height or term.op == "opaque":
            return term
        if term not in self._named:
            new = rebuild(term, tuple(map(self.named, term.args)))
            if new.op == "nth":
                _, (guard, key, rank, ties) = opened(new, (A,))
                is_closed = not any(v.data.startswith("%") for v in guard.free | key.free)
                if is_closed and (guard, key, ties) not in self._sorts:
                    self._sorts[guard, key, ties] = self._position(guard, key, ties)
                if (found := self._sorts.get((guard, key, ties))) is not None:
                    new = reals.of_int(substitute(found, {self._rank: rank}))
            self._named[term] = new
        return self._named[term]

    def _position(self, guard: Term, key: Term, ties: Term) -> Term | None:
        """Over `_rank`. Side condition: the row runs from 0, and has an entry."""
        ends, rank = binders.stretch(A, guard), self._rank
        if ends is None or ends[2] is not TRUE:
            return None
        start, stop = map(self.context.simplify, ends[:2])
        if start is not ints.ZERO or not self.context.proves(lt(0, stop)):
            return None
        inside = self.context.assume(guard)
        tidier = tidy(inside, key) if is_defined(inside, key) else None
        key = key if tidier is None else tidier
        count, item, filler = self._unpadded(stop, key)
        if filler is None or ties is not ints.ZERO:
            return self._row(stop, key, ties).position(rank)
        real = self.context.assume(le(0, A), lt(A, count))
        if at_least(real, item, filler):
            last = ints.minimum(rank, stop - 1)
            return ite(lt(rank, count), self._row(count, item, ties).position(rank), last)
        if real.proves(plainer(real, reals.lt(item, filler)), hard=True):
            first, later = count + ints.maximum(rank, 0), rank - (stop - count)
            return ite(lt(later, 0), first, self._row(count, item, ties).position(later))
        return self._row(stop, key, ties).position(rank)

    def _unpadded(self, stop: Term, key: Term) -> tuple[Term, Term, Term | None]:
        """How many entries are real, their key, and the one key of all that follow them."""
        if key.op == "ite":
            c, a, b = key.args
            for test, item, filler in ((c, a, b), (not_(c), b, a)):
                bounds = binders.bounds_on(A, test)
                if bounds and not bounds[0] and A not in filler.free:
                    count = bounds[1][0] + 1
                    if self.context.proves(all_of(lt(0, count), le(count, stop))):
                        return count, item, filler
        return stop, key, None

    def _row(self, count: Term, key: Term, ties: Term) -> Order:
        both = self.context.assume(le(0, A), lt(A, count), le(0, B), lt(B, count))
        beats = plainer(both, reals.lt(substitute(key, {A: B}), key))
        for row in self._rows:
            alike = all_of(le(count, row.order.count), le(row.order.count, count))
            is_alike = row.ties is ties is ints.ZERO and self.context.proves(alike)
            if is_alike and both.proves(iff(beats, row.beats), hard=True):
                return row.order
        order = Order(count, 0)
        self._rows.append(_Row(order, beats, ties))
        self.context.define([*order.facts(), order.in_order(beats)])
        return order
