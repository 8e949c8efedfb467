"""Settles easy inequalities without a solver, by subtracting hypotheses from them."""

from __future__ import annotations

from collections.abc import Sequence

from theformalera.terms import ints
from theformalera.terms.core import Term
from theformalera.terms.ints import Poly


def follows(goal: Poly, hypotheses: Sequence[Term], depth: int = 2) -> bool:
    """Whether `goal >= 0` surely follows from `h >= 0` for each hypothesis `h`.

    It does if, less some positive multiples of hypotheses, its interval has no negative number.
    """
    if sum([c * ints.interval(m)[c < 0] for m, c in goal.items() if c]) >= 0:
        return True
    if depth == 0:
        return False
    for hypothesis in hypotheses:
        for monomial, h in hypothesis.poly.items():
            g = goal.get(monomial, 0)
            if monomial and g * h > 0:
                rest = {m: c * abs(h) for m, c in goal.items()}
                for m, c in hypothesis.poly.items():
                    rest[m] = rest.get(m, 0) - c * abs(g)
                # The goal is an integer, so it is enough that it exceeds -1.
                rest[()] = rest.get((), 0) + abs(h) - 1
                if follows(rest, hypotheses, depth - 1):
                    return True
                break
    return False
