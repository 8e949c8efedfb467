"""A loop over a short table of pointers, taken one entry at a time.

Each entry has its own sizes and strides, which are choices until the entry's number is put in.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from theformalera.core.memory.access import Access
from theformalera.core.memory.ledger import Condition
from theformalera.core.terms import binders, ints
from theformalera.core.terms.core import Term
from theformalera.core.terms.logic import FALSE, all_of, conjuncts, eq
from theformalera.core.terms.rewrite import substitute, substitution

_MOST_ENTRIES = 16
Guarded = TypeVar("Guarded", Access, Condition)


def ways(chosen: Term) -> Iterator[Term]:
    """Conditions that exclude each other, and that together say what `chosen` does."""
    (v, *others) = chosen.free or (ints.ZERO,)
    if others or chosen.names or v.op != "var" or not v.hi - v.lo < _MOST_ENTRIES:
        yield from [chosen] * (chosen is not FALSE)
        return
    for n in range(int(v.lo), int(v.hi) + 1):
        if (there := substitute(chosen, {v: ints.const(n)})) is not FALSE:
            yield all_of(eq(v, n), there)


def pinned(guard: Term) -> tuple[Term, Callable[[Term], Term]]:
    """An equal guard, and a substitution that changes nothing where it holds."""
    fixing = [c for c in conjuncts(guard) if c.op == "eq" and len(c.free) == 1 and not c.names]
    pairs = ((c, v, binders.bounds_on(v, c)) for c in fixing for v in c.free)
    found = {v: (c, pair[0][0]) for c, v, pair in pairs if pair and v.lo <= pair[0][0].lo <= v.hi}
    change = substitution({v: value for v, (_, value) in found.items()})
    return all_of(change(guard), *(c for c, _ in found.values())), change


def settled(item: Guarded) -> Guarded:
    """With the number that its guard fixes put in."""
    guard, change = pinned(item.guard)
    return replace(item.map(change), guard=guard)
