"""Invariants for loops that narrow a range of integers, as a binary search does.

Of the candidates that are guessed, those are kept that hold at the start, and that every step
preserves.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from theformalera.core.solver.axioms import Axiom
from theformalera.core.solver.context import Context
from theformalera.core.terms.core import Index, Sort, Term, app, fresh, fresh_name
from theformalera.core.terms.logic import all_of, conjuncts, eq, implies, le, lt, not_
from theformalera.core.terms.rewrite import assign, substitute

FOUND = "found"
"""The stem of the function that gives a search's result."""


@dataclass(frozen=True)
class Search:
    """While `test` holds, `variables` become `after`. They start as `first`."""

    variables: Index
    first: Index
    test: Term
    after: Index

    def invariants(self, context: Context, guesses: Iterable[Term]) -> list[Term]:
        start, step = assign(self.variables, self.first), assign(self.variables, self.after)
        kept = [guess for guess in guesses if context.proves(start(guess))]
        while True:
            inside = context.assume(*kept, self.test)
            still = [guess for guess in kept if inside.proves(step(guess))]
            if len(still) == len(kept):
                return kept
            kept = still

    def ends(self, context: Context, invariant: Term) -> bool:
        """Whether each step lowers an integer that the test keeps from being negative."""
        inside, step = context.assume(invariant, self.test), assign(self.variables, self.after)
        rooms = (c.args[0] for c in conjuncts(self.test) if c.op == "ge")
        return any(inside.proves(lt(step(room), room), hard=True) for room in rooms)

    def results(self, context: Context, invariant: Term, given: Index) -> tuple[Index, list[Axiom]]:
        """The final values as functions of `given`, and what is known of those functions.

        Side conditions: the loop ends, and `given` has every variable of the loop and of the
        context that differs between programs or iterations.
        """
        final = all_of(invariant, not_(self.test))
        done, found = context.assume(final), dict[Term, Term]()
        names = []
        for v in self.variables:
            tied = (found[w] + d for w in found for d in (-1, 0, 1) if done.proves(eq(v, w + d)))
            if (value := next(tied, None)) is None:
                ends = min(x.lo for x in self.first), max(x.hi for x in self.first)
                lo = ends[0] if done.proves(le(int(max(ends[0], v.lo)), v)) else v.lo
                hi = ends[1] if done.proves(le(v, int(min(ends[1], v.hi)))) else v.hi
                names.append(
                    value := app(fresh_name(FOUND), given, Sort.INT, max(lo, v.lo), min(hi, v.hi))
                )
            found[v] = value
        # The terms were simplified by the variables' bounds, so the axiom must restate those.
        anywhere = tuple(fresh("given") for _ in given)
        limits = (
            le(*pair)
            for v, x in zip(given, anywhere, strict=True)
            for pair in ((v.lo, x), (x, v.hi))
            if not any(isinstance(end, float) for end in pair)
        )
        general = assign(given, anywhere)
        body = implies(all_of(*limits, general(context.formula)), general(substitute(final, found)))
        return tuple(found.values()), [Axiom((general(name),), body) for name in names]
