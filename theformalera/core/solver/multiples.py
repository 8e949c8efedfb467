"""Uses a fact like `K % 128 == 0` by writing `K` as `128 * (K // 128)`, so that factors cancel."""

from __future__ import annotations

from functools import cache

from theformalera.core.terms.core import Term, subterms
from theformalera.core.terms.rewrite import substitution


class Multiples:
    def __init__(self, facts: tuple[Term, ...]) -> None:
        pairs = [f.args[0].args for f in facts if f.op == "eq" and f.args[0].op == "mod"]
        sizes = {a for a, _ in pairs if a.op == "var" and a.lo > 0}
        steps = (pair for pair in pairs if pair[1].lo > 0 and sizes.isdisjoint(pair[1].free))
        # Of two steps for one size, the larger stands.
        found = {a: d for a, d in sorted(steps, key=lambda pair: pair[1].hi) if a in sizes}
        self.spelled = substitution({a: d * (a // d) for a, d in found.items()})
        """An equal term, wherever the facts hold."""
        self._quotients = frozenset(a // d for a, d in found.items())
        self._sizes = frozenset(found)

    def bear_on(self, goal: Term) -> bool:
        """Whether one of the quotients is a divisor in the goal, or a factor beside another."""
        if self._sizes.isdisjoint(goal.free):
            return False
        for term in subterms(goal):
            if term.op in ("div", "mod"):
                factors = [atom for monomial in term.args[1].poly for atom in monomial]
            else:
                factors = (
                    [x for m in term.poly if len(m) > 1 for x in m] if term.op == "poly" else []
                )
            if not self._quotients.isdisjoint(factors):
                return True
        return False


multiples = cache(Multiples)
