"""When two atoms of a normal form are equal: one rule for each kind of atom."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING

from theformalera.core.algebra import folds, maxima, sums
from theformalera.core.algebra.cases import data_choice
from theformalera.core.algebra.normal import Normaliser, is_running
from theformalera.core.terms import reals
from theformalera.core.terms.core import Sort, Term, subterms
from theformalera.core.terms.logic import FALSE, any_of, ite, not_, same

if TYPE_CHECKING:
    from theformalera.core.algebra.equality import Comparison


def same_atom(
    comparison: Comparison, normaliser: Normaliser, a: Term, b: Term, may_negate: bool
) -> int:
    """1 if the atoms are equal, -1 if they are opposite, and 0 if neither is shown."""
    maximal = a.op in ("top", "larger") and b.op in ("top", "larger")
    if maximal and (is_running(a) or b.op == "top"):
        return maxima.same_maximum(comparison, normaliser, a, b)
    if a.op != b.op or a.op not in _RULES:
        return 0
    if a.op not in ("app", "real", "fold") and _tensors(a) != _tensors(b):
        return 0
    if a.op in ("exp", "log", "fn", "add", "mul", "pow") and (data_choice(a) or data_choice(b)):
        return 0  # they are compared after the split
    if _RULES[a.op](comparison, normaliser, a, b):
        return 1
    return -(a.op == "add" and may_negate and comparison.equal(normaliser, a, reals.neg(b)))


def _same_entry(comparison: Comparison, normaliser: Normaliser, a: Term, b: Term) -> bool:
    are_indices = all(x.sort is Sort.INT for x in (*a.args, *b.args))
    return a.data == b.data and are_indices and _same_integers(comparison, normaliser, a, b)


def _same_sum(comparison: Comparison, normaliser: Normaliser, a: Term, b: Term) -> bool:
    return total_is_zero(comparison, normaliser, [(a, Fraction(1)), (b, Fraction(-1))])


def _same_operand(comparison: Comparison, normaliser: Normaliser, a: Term, b: Term) -> bool:
    return a.data == b.data and comparison.equal(normaliser, a.args[0], b.args[0])


def _same_value(comparison: Comparison, normaliser: Normaliser, a: Term, b: Term) -> bool:
    return comparison.equal(normaliser, a, b)


def _same_branches(comparison: Comparison, normaliser: Normaliser, a: Term, b: Term) -> bool:
    """Whether two maxima of a pair are of the same pair."""
    orders = (b.args[1::2], b.args[:0:-2]) if not is_running(b) else ()
    return any(
        all(comparison.equal(normaliser, x, y) for x, y in zip(a.args[1::2], o, strict=True))
        for o in orders
    )


def _same_integers(comparison: Comparison, normaliser: Normaliser, a: Term, b: Term) -> bool:
    x, y = a.args[0] if a.args else a, b.args[0] if b.args else b
    if a.op == "real" and x.op == y.op == "floor":
        return comparison.equal(normaliser, x.args[0], y.args[0])
    goal = same(a.args, b.args)
    if goal is FALSE or normaliser.context.plainly(not_(goal)):
        return False
    if normaliser.context.proves(goal, hard=not normaliser.context.proves(not_(goal))):
        return True
    comparison.suspect(normaliser, not_(goal))
    return False


def total_is_zero(
    comparison: Comparison, normaliser: Normaliser, group: list[tuple[Term, Fraction]]
) -> bool:
    """Sums over as many variables cancel if their terms do, point by point."""
    group = sorted(group, key=lambda pair: len(pair[0].data))
    for count, members in itertools.groupby(group, key=lambda pair: len(pair[0].data)):
        ranges = [(sums.open_range(normaliser, atom), c) for atom, c in members]
        parts = [ite(r.guard, reals.mul(reals.const(c), r.body), reals.ZERO) for r, c in ranges]
        inner = normaliser.within(any_of(*(r.guard for r, _ in ranges)), count)
        with comparison.guessing(False):
            if not comparison.equal(inner, reals.add(*parts), reals.ZERO):
                return False
    return True


def _tensors(term: Term) -> frozenset[str]:
    """The real tensors that a term reads. Equal atoms mostly read the same ones."""
    return frozenset(t.data for t in subterms(term) if t.op == "app" and t.sort is Sort.REAL)


_RULES: dict[str, Callable[[Comparison, Normaliser, Term, Term], bool]] = {
    **dict.fromkeys(("app", "real"), _same_entry),
    **dict.fromkeys(("exp", "log", "fn"), _same_operand),
    **dict.fromkeys(("add", "mul", "pow"), _same_value),
    "sum": _same_sum,
    "larger": _same_branches,
    "fold": folds.in_lock_step,
}
