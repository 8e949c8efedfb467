"""The sign of `E[x * x] - E[x] ** 2`, which multiplying out hides.

For any `m`, the sum of `(x - m) ** 2` is not negative. So neither is a polynomial that equals a
positive multiple of such a sum plus positive terms. The multiple and `m` are guessed, and the
equation is checked. Side condition: the multiple's factors are positive, so `m` is defined.
"""

from __future__ import annotations

from fractions import Fraction

from theformalera.core.algebra import polynomials as polys
from theformalera.core.algebra.normal import Normaliser, Split
from theformalera.core.algebra.polynomials import Monomial, Poly, to_term
from theformalera.core.terms import reals
from theformalera.core.terms.core import Term
from theformalera.core.terms.logic import FALSE, TRUE
from theformalera.core.terms.rewrite import close, opened

_MOST_TERMS = 4


def settled(normaliser: Normaliser, condition: Term) -> Term:
    """A comparison of reals with 0, as a constant if a variance decides it."""
    if condition.op not in ("pos", "zero") or not _has_squared_sum(condition.args[0]):
        return condition
    try:
        poly = normaliser.normal(condition.args[0])
        above, under = (_surplus(normaliser, polys.scale(poly, sign)) for sign in (1, -1))
    except (Split, polys.TooLarge):
        return condition
    if condition.op == "zero":
        return FALSE if above or under else condition
    return TRUE if above else condition if under is None else FALSE


def _has_squared_sum(term: Term) -> bool:
    if term.op == "pow":
        return term.data == 2 and term.args[0].op == "sum"
    return term.op in ("add", "mul") and any(map(_has_squared_sum, term.args))


def _surplus(normaliser: Normaliser, poly: Poly) -> Poly | None:
    """The positive terms by which a polynomial exceeds a sum of squares, if it is shown to."""

    def is_positive(monomial: Monomial, c: Fraction) -> bool:
        return c > 0 and all(normaliser.is_positive(atom) for atom, _ in monomial)

    def multiples(exponent: int) -> list[tuple[Term, Monomial, Fraction]]:
        found = ((a, m, c) for m, c in poly.items() for a, e in m if e == exponent)
        return [(a, tuple(f for f in m if f[0] is not a), c) for a, m, c in found if a.op == "sum"]

    squares, totals = multiples(1), multiples(2)
    if len(poly) > _MOST_TERMS or len(squares) != 1 or len(totals) != 1:
        return None
    (_, weight, c), (total, share, d) = squares[0], totals[0]
    if not is_positive(weight, c) or not is_positive(share, -d):
        return None
    mean = to_term(polys.mul(polys.atom(total), polys.divided({share: -d / c}, weight)))
    variables, (guard, body) = opened(total)
    spread = close("sum", variables, (guard, reals.power(reals.sub(body, mean), 2)))
    rest = polys.sub(poly, polys.mul({weight: c}, normaliser.normal(spread)))
    return rest if all(map(is_positive, rest, rest.values())) else None
