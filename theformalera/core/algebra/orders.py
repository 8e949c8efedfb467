"""Names each sorted row by its permutation, so that two sorts in one order are one function.

A kernel sorts a padded row, perhaps on the other side of a rising function from the spec. So the
padding is first set apart, and two rows are then compared by which of any two entries wins.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from theformalera.core.algebra.comparisons import is_defined, plainer
from theformalera.core.algebra.normal import on_data, tidy
from theformalera.core.algebra.tables.functions import A, B, Order
from theformalera.core.algebra.tables.permuting import unsorted
from theformalera.core.algebra.throughout import INNER, at_least, on_integers
from theformalera.core.solver.axioms import Axiom
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, ints, reals
from theformalera.core.terms.core import Index, Term, app, fresh, fresh_name, subterms
from theformalera.core.terms.logic import (
    TRUE,
    all_of,
    any_of,
    below,
    conjuncts,
    eq,
    iff,
    implies,
    ite,
    le,
    lt,
    ne,
    not_,
)
from theformalera.core.terms.ranks import FEW
from theformalera.core.terms.rewrite import assign, close, opened, rebuild, substitute


@dataclass(frozen=True)
class _Row:
    order: Order
    beats: Term
    """Over `A` and `B`: the first has the larger key."""
    ties: int

    def wins(self, a: Term, b: Term) -> Term:
        return assign((A, B), (a, b))(self.beats)

    def is_ahead(self, a: Term, b: Term) -> Term:
        """Where the earlier of two equal entries comes first."""
        return any_of(self.wins(a, b), all_of(not_(self.wins(b, a)), lt(a, b)))


def has_sort(*terms: Term) -> bool:
    return any(t.op == "nth" for t in subterms(*(term for term in terms if term.height)))


class Orders:
    def __init__(self, context: Context, *terms: Term) -> None:
        """The sorts in the `terms` whose positions matter are named first."""
        self.context = context.apart()
        """The given hypotheses, and what is true of each permutation."""
        self._rows: list[_Row] = []
        self._named: dict[Term, Term] = {}
        self._sorts: dict[tuple[Term, Term, Term], Term | None] = {}
        self._counts: dict[tuple[_Row, Term], Term] = {}
        self._rank = fresh("rank")
        for term in subterms(*terms):
            if term.op == "nth" and term.args[3].data != binders.ANY_TIES:
                self.named(term)

    def named(self, term: Term) -> Term:
        """An equal term wherever `context` holds."""
        if not term.height or term.op == "opaque":
            return term
        if term not in self._named:
            new = rebuild(term, tuple(map(self.named, term.args)))
            if new.op == "nth":
                _, (guard, key, rank, ties) = opened(new, (A,))
                is_closed = not any(v.data.startswith("%") for v in guard.free | key.free)
                if is_closed and (guard, key, ties) not in self._sorts:
                    self._sorts[guard, key, ties] = self._position(guard, key, ties.data)
                if (found := self._sorts.get((guard, key, ties))) is not None:
                    new = reals.of_int(substitute(found, {self._rank: rank}))
            self._named[term] = new
        return self._named[term]

    def leaders(self) -> Iterator[tuple[Term, Term, Term]]:
        """The first few of each row: the position, and over `A` and `B` its rivals and `beats`."""
        for row in (row for row in self._rows if not row.ties):
            rivals = below(A, row.order.count)
            for rank in range(FEW):
                if self.context.plainly(lt(rank, row.order.count)):
                    yield (at := row.order.position(ints.const(rank))), rivals, row.beats
                    rivals = all_of(rivals, ne(A, at))

    def reduced(self, context: Context, op: str, j: Term, args: Index) -> Term | None:
        """A reduction over a whole row, with the sort taken out of it or put into it."""
        plain = unsorted((row.order for row in self._rows), j, *args)
        if plain != args:
            return binders.exists(j, *plain) if op == "exists" else _total(op, j, *plain)
        return self._of_the_first(context, j, *args) if op == "sum" else None

    def _of_the_first(self, context: Context, j: Term, guard: Term, body: Term) -> Term | None:
        """A sum over the entries that pass a test, by their ranks.

        Side condition: an entry that is ahead of one that passes does so too.
        """
        if body.op == "ite" and body.args[2] is reals.ZERO:
            guard, body = all_of(guard, body.args[0]), body.args[1]
        test = all_of(*filter(on_data, conjuncts(guard)))
        for row in (row for row in self._rows if not row.ties and test is not TRUE):
            is_ranked = row.order.name in test.names
            if on_integers(guard) is not below(j, row.order.count) or is_ranked:
                continue
            if (count := self._passing(context, row, substitute(test, {j: A}))) is not None:
                ranked = substitute(body, {j: row.order.position(j)})
                return binders.sum_over(j, below(j, count), ranked)
        return None

    def _passing(self, context: Context, row: _Row, test: Term) -> Term | None:
        """How many entries pass a test of `A`, if they are the first so many."""
        size = row.order.count
        inside = context.assume(below(A, size))
        read = (i for t in subterms(test) if t.op == "app" for i in t.args if i.op == "var")
        for other in dict.fromkeys(i for i in read if i is not A and i in test.free):
            is_entry = inside.plainly(below(other, size))
            if is_entry and inside.proves(iff(test, row.is_ahead(A, other)), hard=True):
                return row.order.rank(other)
        if any(v.data.startswith(INNER) for v in test.free):
            return None
        if (row, test) not in self._counts:
            both = self.context.assume(below(A, size), below(B, size), test, row.is_ahead(B, A))
            if not both.proves(substitute(test, {A: B}), hard=True):
                return None
            count = self._counts[row, test] = app(fresh_name("passing"), (), A.sort, 0, size.hi)
            at = row.order.position(A)
            passes = implies(below(A, size), iff(lt(A, count), substitute(test, {A: at})))
            self.context.define([Axiom((at,), passes), Axiom((count,), le(count, size))])
        return self._counts[row, test]

    def _position(self, guard: Term, key: Term, ties: int) -> Term | None:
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
        real = self.context.assume(below(A, count))
        if filler is not None and ties <= 0 and at_least(real, item, filler):
            last = ints.minimum(rank, stop - 1)
            return ite(lt(rank, count), self._among(count, item, ties, rank), last)
        if filler is not None and ties < 0 and at_least(real, filler, item):
            first, later = count + ints.maximum(rank, 0), rank - (stop - count)
            return ite(lt(later, 0), first, self._among(count, item, ties, later))
        return self._among(stop, key, ties, rank)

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

    def _among(self, count: Term, key: Term, ties: int, rank: Term) -> Term:
        """Where ties do not matter, a known order serves, and so does one read backwards."""
        both = self.context.assume(below(A, count), below(B, count))
        beats = plainer(both, reals.lt(substitute(key, {A: B}), key))
        is_free = ties == binders.ANY_TIES
        for row in (row for row in self._rows if self.context.proves(eq(count, row.order.count))):
            if (is_free or ties == row.ties == 0) and both.proves(iff(beats, row.beats), True):
                return row.order.position(rank)
            if is_free and both.proves(iff(beats, row.wins(B, A)), hard=True):
                return row.order.position(count - 1 - rank)
        row = _Row(Order(count, 0), beats, max(ties, 0))
        self._rows.append(row)
        ahead = beats if row.ties else row.is_ahead(A, B)
        self.context.define([*row.order.facts(), row.order.in_order(ahead)])
        return row.order.position(rank)


def _total(op: str, j: Term, guard: Term, body: Term) -> Term:
    """A sum over one point is its term."""
    points = (binders.bounds_on(j, c) for c in conjuncts(guard) if c.op == "eq")
    if point := next(filter(None, points), None):
        return substitute(ite(guard, body, reals.ZERO), {j: point[0][0]})
    return close(op, (j,), (guard, body))
