"""The questions that Z3 is asked about one ground query, cheapest first."""

from __future__ import annotations

from collections.abc import Callable

from theformalera.core.solver import backend, products, smtlib
from theformalera.core.solver.backend import Answer
from theformalera.core.solver.ground import Ground
from theformalera.core.terms.core import Sort
from theformalera.core.terms.ints import Monomial

_EFFORT = 300_000
_HARD_EFFORT = 4_000_000
_NONLINEAR_EFFORT = 600_000
_LONG_LINEAR, _LONG_EXACT, _LONG_WORK = 400_000, 40_000, 15_000_000
"""A false query of so many characters can take as long as this much work, whatever its limit."""


def refute(ground: Ground, hard: bool, expect: Callable[[int], None] = lambda work: None) -> bool:
    """Whether the query is shown to have no solution. `expect` hears of long work before it."""
    # What a table holds seldom turns on a rare fact or on a product, and those swamp the rest.
    fewer = ground.without_rare()
    if fewer and backend.check(smtlib.query(fewer, False), _HARD_EFFORT // 2) is Answer.UNSAT:
        return True
    linear, monomials = smtlib.query(ground, exact=False), products.products_in(ground.terms)
    answer = _with_few_lemmas(linear, monomials) if monomials else Answer.UNKNOWN
    # Once the integer products are right, only products of reals can still be in the way.
    inexact = [t for t in ground.terms if answer is not Answer.SAT or t.sort is Sort.REAL]
    if answer is Answer.UNKNOWN:
        text = linear + products.lemmas(ground.terms, hard)
        expect(_LONG_WORK if hard and len(text) > _LONG_LINEAR else 0)
        afresh = hard and not ground.has_tables  # solving equations hides equal indices
        answer = backend.check(text, _HARD_EFFORT if hard else _EFFORT, afresh)
    if hard and answer is not Answer.UNSAT and any(map(smtlib.is_nonlinear, inexact)):
        exact = smtlib.query(ground, exact=True)
        expect(_LONG_WORK if len(exact) > _LONG_EXACT else 0)
        with backend.watched(_NONLINEAR_EFFORT):
            answer = backend.check(exact, _NONLINEAR_EFFORT, afresh=True)
    return answer is Answer.UNSAT


def _with_few_lemmas(linear: str, monomials: list[Monomial]) -> Answer:
    """SAT only for a solution in which every product is right, which no lemma could rule out."""
    text, factors = linear + products.outlines(monomials), products.leading_factors(monomials)
    answer, model = backend.check_and_read(text, _EFFORT, False, tuple(map(smtlib.name, factors)))
    if answer is not Answer.SAT:
        return answer
    values = dict(zip(factors, map(int, smtlib.read_values(model)), strict=True))
    pins = products.pinned(monomials, values)
    return Answer.SAT if backend.has_solution(linear + pins, _EFFORT) else Answer.UNKNOWN
