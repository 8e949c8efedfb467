"""What two reductions have in common when they differ only in what they are given."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

from theformalera.core.terms import ints
from theformalera.core.terms.core import BINDERS, Index, Sort, Term, var
from theformalera.core.terms.rewrite import assign, rebuild

STEP = var("table.step")
"""In a shape, the variable of the reduction."""


def holes(count: int, stem: str = "given") -> Index:
    return tuple(var(f"table.{stem}.{n}") for n in range(count))


def parts(term: Term, moves: Callable[[Term], bool]) -> tuple[Term, Term]:
    """An integer as the sum of its monomials that have such an atom, and of the others."""
    moving = ints.from_poly({m: c for m, c in term.poly.items() if any(map(moves, m))})
    return moving, term - moving


def leads_up(term: Term) -> bool:
    """Whether the first coefficient is positive. Of `x` and `-x`, just one is so."""
    return next((c for monomial, c in term.poly.items() if monomial), 1) > 0


def shape_of(variable: Term, fixed: frozenset[Term], *terms: Term) -> tuple[Index, Index]:
    """The terms over `STEP` and `holes`, and what is in each hole.

    A hole takes each largest integer that does not change with the variable, unless it depends
    only on the `fixed` variables.
    """
    given: dict[Term, Term] = {}

    @cache
    def visit(term: Term, bound: frozenset[Term]) -> Term:
        if term is variable:
            return STEP
        if term.free <= fixed:
            return term
        if term.sort is Sort.INT and bound.isdisjoint(term.free):
            return given.setdefault(term, holes(len(given) + 1)[-1])
        if term.op == "poly":
            moving, steady = parts(term, lambda atom: not bound.isdisjoint(atom.free))
            if steady is not ints.ZERO:
                return visit(moving, bound) + visit(steady, bound)
        inner = bound.union(term.data) if term.op in BINDERS else bound
        return rebuild(term, tuple(visit(arg, inner) for arg in term.args))

    return tuple(visit(term, frozenset((variable,))) for term in terms), tuple(given)


def filled(shape: Term, step: Term, given: Index) -> Term:
    return assign((STEP, *holes(len(given))), (step, *given))(shape)
