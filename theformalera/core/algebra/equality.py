"""Shows that two real terms are equal, by showing that their difference's normal form is 0."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from theformalera.core.algebra import polynomials as polys
from theformalera.core.algebra.normal import Normaliser, Split
from theformalera.core.algebra.rules import vanishes
from theformalera.core.solver.context import Context
from theformalera.core.terms import reals, values
from theformalera.core.terms.core import Term
from theformalera.core.terms.logic import all_of, any_of, not_
from theformalera.core.terms.values import Value

_MOST_LEADS = 6


class Comparison:
    """One attempt to prove values equal. Every method answers True only with a proof."""

    def __init__(self) -> None:
        self.approximations: dict[str, None] = {}
        self.leads: dict[Term, None] = {}
        """Conditions under which parts that look as if they should be equal may not be."""
        self._steps = 0
        self.is_guessing = False
        """Two atoms are being compared on the off chance, which is not worth the solver's time."""
        self._known: dict[tuple[Normaliser, Term, bool], bool] = {}

    def in_each_case(self, normaliser: Normaliser, attempt: Callable[[Normaliser], bool]) -> bool:
        self._steps += 1
        if self._steps > normaliser.context.most_steps:
            return False
        try:
            return attempt(normaliser)
        except Split as split:
            return self.on_both_sides(normaliser, split.condition, attempt)
        except polys.TooLarge:
            return False

    def on_both_sides(
        self, normaliser: Normaliser, condition: Term, attempt: Callable[[Normaliser], bool]
    ) -> bool:
        sides = (normaliser.within(side) for side in (condition, not_(condition)))
        return all(
            side.context is not normaliser.context and self.in_each_case(side, attempt)
            for side in sides
        )

    def equal(self, normaliser: Normaliser, a: Term, b: Term) -> bool:
        difference = reals.sub(a, b)
        key = normaliser, difference, self.is_guessing
        if key not in self._known:
            self._known[key] = difference is reals.ZERO or self.in_each_case(
                normaliser, lambda inner: vanishes(self, inner, inner.normal(difference))
            )
        return self._known[key]

    @contextmanager
    def guessing(self, guessing: bool) -> Iterator[None]:
        saved, self.is_guessing = self.is_guessing, guessing
        try:
            yield
        finally:
            self.is_guessing = saved

    def suspect(self, normaliser: Normaliser, condition: Term) -> None:
        if len(self.leads) < _MOST_LEADS:
            self.leads[all_of(normaliser.context.formula, condition)] = None


def equal(context: Context, a: Term, b: Term) -> bool:
    """Whether two real terms are equal wherever the hypotheses hold and both are defined."""
    comparison = Comparison()
    exact = comparison.equal(Normaliser(context, comparison.approximations), a, b)
    return exact and not comparison.approximations


def equal_values(context: Context, a: Value, b: Value) -> bool:
    """Whether two values are both finite, and the same."""
    usable = context.proves(not_(any_of(a.unusable, b.unusable)), hard=True)
    return usable and equal(context, values.to_real(a).term, values.to_real(b).term)
