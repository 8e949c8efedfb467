"""Guesses that the blocks in which a tensor was stored make up one plain region."""

from __future__ import annotations

from theformalera.core.chunks.paths import EDGE, PATHS
from theformalera.core.chunks.products import Product, Sum
from theformalera.core.solver.context import Context
from theformalera.core.terms.core import Term, subterms
from theformalera.core.terms.logic import all_of, any_of, lt

_PLAIN, _MOST_TESTS = 40, 40


def _size(*terms: Term) -> int:
    return sum(1 for _ in subterms(*terms))


def joined(context: Context, items: Sum) -> Sum | None:
    """One product for all those of the same functions, with the fewest tests that will do."""
    groups: dict[object, list[Product]] = {}
    for p in items:
        groups.setdefault((*(f.data for f in p.factors), p.depth, p.scale, p.constants), []).append(
            p
        )
    whole = tuple(p for group in groups.values() for p in _joined(context, group))
    return None if set(whole) == set(items) else whole


def _joined(context: Context, group: list[Product]) -> list[Product]:
    region, plainest = (
        any_of(*(p.guard for p in group)),
        min(group, key=lambda p: _size(*p.factors)),
    )
    if len(group) == 1 and _size(region) < _PLAIN:
        return group
    steps = (lt(f.args[1], f.args[0]) for f in plainest.named(PATHS) + plainest.named(EDGE))
    tests = sorted((t for t in subterms(region) if t.op in ("ge", "eq")), key=_size)
    kept, inside = list[Term](), context.assume(region)
    for test in (*steps, *tests[:_MOST_TESTS]):
        if context.assume(*kept).proves(test) or not inside.proves(test):
            continue
        kept.append(test)
    is_all = context.assume(*kept).proves(region, hard=True)
    return [plainest._replace(guard=all_of(*kept))] if is_all else group
