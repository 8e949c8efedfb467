"""What follows from conditions that only bound a variable."""

from __future__ import annotations

from functools import reduce

from theformalera.core.terms import binders, ints
from theformalera.core.terms.core import Term
from theformalera.core.terms.logic import all_of, conjuncts, ite


def pinned(guard: Term) -> dict[Term, Term]:
    """The variables that the guard holds at their least value, as in a loop that runs once."""
    found = {}
    for literal in (c for c in conjuncts(guard) if len(c.free) == 1 and not c.names):
        (variable,) = literal.free
        _, upper = binders.bounds_on(variable, literal) or ((), ())
        if upper and ints.value_of(upper[0]) == variable.lo:
            found[variable] = upper[0]
    return found


def count(variable: Term, condition: Term) -> Term | None:
    """How many integers meet a condition. Side condition: they form an interval with two ends."""
    steady = [c for c in conjuncts(condition) if variable not in c.free]
    pairs = [binders.bounds_on(variable, c) for c in conjuncts(condition) if c not in steady]
    lower, upper = ([end for pair in pairs if pair for end in pair[side]] for side in range(2))
    if None in pairs or not lower or not upper or condition.names:
        return None
    first = reduce(ints.maximum, lower)
    size = ints.maximum(0, reduce(ints.minimum, [last - first + 1 for last in upper]))
    return ite(all_of(*steady), size, ints.ZERO)
