"""Settles easy inequalities without a solver, by subtracting hypotheses from them."""

from __future__ import annotations

from collections.abc import Sequence

from theformalera.core.terms.core import Term
from theformalera.core.terms.ints import Poly, interval


def follows(goal: Poly, hypotheses: Sequence[Term], depth: int = 2) -> bool:
    """Whether `goal >= 0` surely follows from `h >= 0` for each hypothesis `h`.

    It does if, less some positive multiples of hypotheses, its interval has no negative number.
    """
    lows = {m: c * interval(m)[c < 0] for m, c in goal.items() if c}
    least = sum(lows.values())
    if least >= 0 or depth == 0:
        return least >= 0
    # The part that reaches furthest below 0 must go sooner or later, so it goes first.
    worst = min(filter(None, lows), key=lows.__getitem__, default=())
    for hypothesis in hypotheses:
        if worst in hypothesis.poly or lows.get(worst, 0) >= 0:
            for monomial, h in hypothesis.poly.items():
                g = goal.get(monomial, 0)
                if monomial and g * h > 0:
                    if follows(_less(goal, abs(h), hypothesis.poly, abs(g)), hypotheses, depth - 1):
                        return True
                    break
    return False


def _less(goal: Poly, scale: int, hypothesis: Poly, times: int) -> Poly:
    rest = goal.copy() if scale == 1 else {m: c * scale for m, c in goal.items()}
    for m, c in hypothesis.items():
        rest[m] = rest.get(m, 0) - c * times
    # The goal is an integer, so it is enough that it exceeds -1.
    rest[()] = rest.get((), 0) + scale - 1
    return rest
