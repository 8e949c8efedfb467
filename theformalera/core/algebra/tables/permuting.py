"""Makes a reduction over the ranks of a sorted row run over its positions."""

from __future__ import annotations

from collections.abc import Iterable

from theformalera.core.algebra.tables.functions import Order
from theformalera.core.algebra.tables.shapes import leads_up, parts
from theformalera.core.terms.core import Index, Term, fresh, subterms
from theformalera.core.terms.logic import all_of, below, conjuncts
from theformalera.core.terms.rewrite import assign, replacing


def unsorted(orders: Iterable[Order], j: Term, guard: Term, *body: Term) -> Index:
    """The guard and body after that change, if it removes the sort or solves an equation.

    Side conditions: the guard keeps `j` to the ranks, which the positions match one to one. The
    row is the same throughout, so neither `j` nor an inner reduction's variable picks it.
    """
    named = {order.name: order for order in orders}
    steady = guard.free.union(*(term.free for term in body)) - {j}
    for at in subterms(guard, *body):
        if at.op != "app" or at.data not in named or at.args[0] is not j:
            continue
        order, given, i = named[at.data], at.args[1:], fresh("position")
        whole = conjuncts(below(j, order.size(given)))
        if not (all(t.free <= steady for t in given) and set(whole) <= set(conjuncts(guard))):
            continue
        rest = all_of(*(c for c in conjuncts(guard) if c not in whole))
        rest, *others = map(replacing({at: i}), (rest, *body))
        solved = any(c.op == "eq" and {i, j} & c.free == {i} for c in conjuncts(rest))
        if solved or all(j not in t.free for t in (rest, *others)):
            change = assign((i, j), (j, order.rank(j, given)))
            return _within_a_row(j, all_of(*whole, change(rest)), *map(change, others))
    return guard, *body


def _within_a_row(j: Term, guard: Term, *body: Term) -> Index:
    """Where the guard fixes `j // d`, run over the remainder. Side condition: `d` is positive."""
    for literal in (c for c in conjuncts(guard) if c.op == "eq"):
        moving, steady = parts(literal.args[0], lambda atom: j in atom.free)
        row, number = (moving, -steady) if leads_up(moving) else (-moving, steady)
        if row.op == "div" and row.args[0] is j and (d := row.args[1]).lo > 0 and j not in d.free:
            column = fresh("column")
            digits = map(replacing({row: number, j % d: column}), (guard, *body))
            guard, *rest = map(assign((j, column), (number * d + j, j)), digits)
            return all_of(below(j, d), guard), *rest
    return guard, *body
