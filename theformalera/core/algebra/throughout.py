"""Settles masks and bares comparisons inside sums and maxima too, so that both sides read alike."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from theformalera.core.algebra.cases import outside_binders
from theformalera.core.algebra.comparisons import plainer
from theformalera.core.algebra.normal import on_data
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, reals
from theformalera.core.terms.core import BINDERS, Index, Sort, Term, var
from theformalera.core.terms.logic import FALSE, all_of, conjuncts, ite, not_, truth
from theformalera.core.terms.rewrite import close, opened, rebuild, substitute

INNER = "inner."
"""How the name of an opened variable starts."""
_MOST_CUTS = 3

Rule = Callable[[Context, str, Term, Index], Term | None]
"""Given a reduction's kind, variable and operands: an equal term, if it knows one."""


def on_integers(condition: Term) -> Term:
    return all_of(*(c for c in conjuncts(condition) if not on_data(c)))


def throughout(context: Context, term: Term, rule: Rule = lambda *_: None) -> Term:
    """An equal term wherever the hypotheses hold."""
    return _Pass(rule).visit(context, term, 0)


def at_least(context: Context, a: Term, b: Term) -> bool:
    """Whether `a >= b`. It knows that a sum of what is never negative is at least each term."""
    goal = plainer(context, reals.le(b, a))
    totals = (t for t in outside_binders(goal) if t.op == "sum" and -1 not in reals.signs_of(t))
    beaten = (binders.some_term(t, partial(reals.lt, t)) for t in totals)
    known = (not_(throughout(context, claim)) for claim in beaten)
    return context.proves(goal) or context.assume(*known).proves(goal, hard=True)


class _Pass:
    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._done: dict[tuple[Context, Term], Term] = {}

    def visit(self, context: Context, term: Term, depth: int) -> Term:
        if (context, term) not in self._done:
            self._done[context, term] = self._visit(context, term, depth)
        return self._done[context, term]

    def _visit(self, context: Context, term: Term, depth: int) -> Term:
        def inner(part: Term, *facts: Term) -> Term:
            return self.visit(context.assume(*map(on_integers, facts)), part, depth)

        if "real" not in term.names and not term.height:
            new = context.simplify(term)
            known = context.decide(new) if new.sort is Sort.BOOL else None
            return new if known is None else truth(known)
        if term.op in ("sum", "top", "exists") and len(term.data) == 1:
            taken = [v.data for v in (*term.free, *context.formula.free)]
            while f"{INNER}{depth}" in taken:
                depth += 1
            j = var(f"{INNER}{depth}")
            return self._reduced(context, term.op, j, opened(term, (j,))[1], depth + 1, _MOST_CUTS)
        if term.op in (*BINDERS, "opaque"):
            return term
        if term.op == "real" and term.args[0].op == "ite":
            c, *sides = term.args[0].args
            return inner(ite(c, *map(reals.of_int, sides)))
        if term.op == "ite":
            c = inner(term.args[0])
            if c.op == "const":
                return inner(term.args[1 if c.data else 2])
            return ite(c, inner(term.args[1], c), inner(term.args[2], not_(c)))
        if term.op in ("and", "or"):
            plain = [c if term.op == "and" else not_(c) for c in term.args if not on_data(c)]
            parts = (inner(c, *plain) if on_data(c) else inner(c) for c in term.args)
            return rebuild(term, tuple(parts))
        new = rebuild(term, tuple(map(inner, term.args)))
        if new.op == "mul" and new.args[0].op == "const" and len(new.args) == 2:
            return _scaled(*new.args)
        return plainer(context, new) if new.op in ("pos", "zero") else new

    def _reduced(
        self, context: Context, op: str, j: Term, args: Index, depth: int, cuts: int
    ) -> Term:
        guard = _needed(context, args[0])
        there = context.assume(on_integers(guard))
        if there.proves(FALSE):
            return FALSE if op == "exists" else reals.ZERO
        tests = (self.visit(there, c, depth) if on_data(c) else c for c in conjuncts(guard))
        guard, body = all_of(*tests), [self.visit(there, x, depth) for x in args[1:]]
        if op == "sum":
            ends = binders.stretch(j, guard)
            if ends and ends[1] is ends[0] + 1:
                point = substitute(ite(guard, body[0], reals.ZERO), {j: ends[0]})
                return self.visit(context, point, depth)
            if cuts and (cut := _mask(j, body[0])) is not None:
                sides = ((all_of(guard, side), *body) for side in (cut, not_(cut)))
                halves = (self._reduced(context, op, j, x, depth, cuts - 1) for x in sides)
                return reals.add(*halves)
        found = self._rule(context, op, j, (guard, *body))
        if found is not None:
            return self.visit(context, found, depth)
        return close(op, (j,), (guard, *body))


def _scaled(factor: Term, term: Term) -> Term:
    """A minimum is a maximum of negatives, whose choices must show."""
    if term.op != "ite":
        return reals.mul(factor, term)
    return ite(term.args[0], *(_scaled(factor, side) for side in term.args[1:]))


def _mask(j: Term, body: Term) -> Term | None:
    """A test in a summand of whether the variable is past a size."""
    tests = (t for t in outside_binders(body) if t.op == "ge" and j in t.free and not t.names)
    sized = (t for t in tests if all(v is j or v.lo > 0 for v in t.free))
    return next((t for t in sized if binders.bounds_on(j, t)), None)


def _needed(context: Context, guard: Term) -> Term:
    """Less the bounds that the others imply, as they do the end of a padded tile."""
    kept = list(conjuncts(guard))
    for part in (c for c in conjuncts(guard) if c.op == "ge" and len(c.free) == 1):
        others = [c for c in kept if c is not part]
        if context.assume(on_integers(all_of(*others))).plainly(part):
            kept = others
    return all_of(*kept)
