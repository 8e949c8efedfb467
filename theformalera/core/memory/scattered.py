"""When a store reaches an element that a table picks, as in `cache[slots[t]] = x[t]`."""

from __future__ import annotations

from theformalera.core.guesses import Solve
from theformalera.core.memory.access import Access
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders
from theformalera.core.terms.core import Index, Term, fresh, subterms
from theformalera.core.terms.logic import FALSE, all_of, conjuncts, same


def by_some_entry(solve: Solve, context: Context, store: Access, index: Index) -> Term:
    """A condition under which the store writes the element: that some entry of the table names it.

    The rest of the instance is guessed from that entry's position, so that only the position is
    quantified, as it is in a spec. Side condition: the instance's own guard is kept, less what the
    rest of it implies.
    """
    reads = (t for t in subterms(*store.index) if t.op == "app")
    places = (a for t in reads for a in t.args if not a.names)
    entry = {a: fresh("entry") for a in places if not a.free.isdisjoint(store.variables)}
    if not entry:
        return FALSE
    equations = [*entry.items(), *zip(store.index, index, strict=True)]
    instance = store.at(solve(store.variables, equations, store.guard, 0))
    parts = conjuncts(all_of(instance.guard, same(instance.index, index)))
    kept = list(conjuncts(all_of(*map(context.simplify, parts))))
    for part in sorted(kept, key=lambda part: -len(list(subterms(part)))):
        others = [other for other in kept if other is not part]
        kept = others if context.assume(*others).proves(part) else kept
    return binders.exists_all(tuple(entry.values()), all_of(*kept))
