"""Guesses invariants of a binary search from its own terms."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from theformalera.core.loops.searches import Search
from theformalera.core.terms.core import Term, fresh
from theformalera.core.terms.logic import any_of, eq, le, not_
from theformalera.core.terms.rewrite import replacing, substitute


def invariants(search: Search) -> list[Term]:
    return list(dict.fromkeys((*_orders(search), *_last_moves(search))))


def _orders(search: Search) -> Iterator[Term]:
    for v, other in itertools.product(search.variables, (*search.variables, *search.first)):
        for slack in (-1, 0, 1):
            yield from (le(v, other + slack), le(other, v + slack))


def _last_moves(search: Search) -> Iterator[Term]:
    """A variable is where it started, or the condition under which it last moved held there."""
    for v, first, after in zip(search.variables, search.first, search.after, strict=True):
        if after.op != "ite" or v not in after.args[1:]:
            continue
        condition, a, b = after.args
        moves, to = (not_(condition), b) if a is v else (condition, a)
        for middle in (m[0] for m, c in to.poly.items() if c == 1 and m and m[0].op == "div"):
            new = fresh("moved")
            there = replacing({middle: new - (to - middle)})(moves)
            if there.free.isdisjoint(search.variables):
                yield any_of(eq(v, first), substitute(there, {new: v}))
