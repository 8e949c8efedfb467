"""Reads atomics whose element a sorted table picks: as a sum over that table's entries."""

from __future__ import annotations

from dataclasses import replace

from theformalera.core.algebra.tables.modes import Unnamed
from theformalera.core.guesses import Solve
from theformalera.core.memory.access import Access
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints
from theformalera.core.terms.core import Index, fresh, subterms
from theformalera.core.terms.logic import all_of, conjuncts, eq, inside, same
from theformalera.core.terms.rewrite import replacing, substitution


def by_entry(solve: Solve, tables: Unnamed, context: Context, atomic: Access) -> Access | None:
    """The same atomic, with one instance for each entry and each value of its other coordinates.

    Side condition: the guess finds every instance from those, so that no two share them.
    """
    assert atomic.view is not None and atomic.value is not None
    free = frozenset().union(*(i.free for i in atomic.index))
    found = (t for t in subterms(*atomic.index) if t.op == "app" and t.free <= free)
    entry = next((t for t in found if tables.inverse(t, t) is not None), None)
    if entry is None:
        return None
    rows = [i for i in atomic.index if i.op == "div" and i.args[0] is entry]
    digits = (rows[0], entry % rows[0].args[1]) if rows else (entry,)
    known = (*digits, *(i for i in atomic.index if entry not in subterms(i) and i.free))
    given: Index = tuple(fresh("entry", t.lo, t.hi) for t in known)
    whole = given[0] * rows[0].args[1] + given[1] if rows else given[0]
    equations = [(entry, whole), *list(zip(known, given, strict=True))[len(digits) :]]
    choice = solve(atomic.variables, equations, atomic.guard)
    back = substitution(dict(zip(given, known, strict=True)))
    inner = context.assume(atomic.guard)
    if not inner.proves(all_of(*(eq(v, inner.simplify(back(t))) for v, t in choice.items())), True):
        return None
    plain = atomic.map(replacing({entry: whole, **dict(zip(known, given, strict=True))}))
    instance = replace(plain, guard=atomic.guard).at(choice)
    within = inside(instance.index, atomic.view.tensor.shape)
    # The atomic is safe, so its guard implies `within`, which may in turn imply the guard.
    there = context.assume(within)
    reached = same(tuple(map(substitution(choice), known)), given)
    rest = there.simplify(all_of(instance.guard, reached))
    guard = all_of(within, *(c for c in conjuncts(rest) if not there.proves(c, hard=True)))
    return replace(instance, guard=guard, program=(ints.ZERO,), counters=(), lanes=given)
