"""Shows that products cancel: those of the same functions are compared entry by entry.

With a variable for each index, a product is a sum of entries whose weight is a formula of
integers. They cancel if the weights add up to 0 everywhere, which is one question for the solver.
"""

from __future__ import annotations

import math
from collections import Counter

from theformalera.core.chunks import products
from theformalera.core.chunks.products import INVERSE, Product, Sum, is_summed, summed_variables
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints
from theformalera.core.terms.core import Index, Term
from theformalera.core.terms.logic import all_of, eq, indicator, ne, same
from theformalera.core.terms.rewrite import substitution


def uncancelled(context: Context, items: Sum) -> Sum:
    """An equal sum, without the groups of products that are shown to cancel."""
    groups: dict[object, list[Product]] = {}
    for p in items:
        names = tuple(sorted(f.data for f in p.factors))
        groups.setdefault((names, p.constants, len(_unread(p))), []).append(p)
    return tuple(p for group in groups.values() if not _cancels(context, group) for p in group)


def _unread(p: Product) -> Index:
    """The variables that are no index of a factor."""
    return tuple(v for v in p.variables if all(v not in f.args for f in p.factors))


def _cancels(context: Context, group: list[Product]) -> bool:
    if len({p.scale > 0 for p in group}) < 2:
        return False
    rows = [(*(i for f in _aligned(group[0], p) for i in f.args), *_unread(p)) for p in group]
    columns = dict.fromkeys(zip(*rows, strict=True))
    varying = [c for c in columns if len(set(c)) > 1 or is_summed(c[0])]
    point = tuple(summed_variables(len(varying)))
    whole = math.lcm(*(p.scale.denominator for p in group))
    weights = (
        int(p.scale * whole) * indicator(_reaches(p, tuple(c[n] for c in varying), point))
        for n, p in enumerate(group)
    )
    return context.proves(eq(ints.total(list(weights)), 0), hard=True)


def _reaches(p: Product, index: Index, point: Index) -> Term:
    """When the product has a term at this point: one at most, as each variable is an index."""
    change = substitution({v: point[index.index(v)] for v in p.variables})
    return all_of(change(p.guard), same(tuple(map(change, index)), point))


def _aligned(model: Product, p: Product) -> list[Term]:
    """The factors, with the model's names in turn. Any such order is sound.

    Among factors of one name, it picks those that share their indices as the model's do.
    """
    partners: dict[Term, Term] = {}
    counts = Counter(f.data for f in p.factors)

    def bare(index: Term) -> Term:
        return index - index.poly.get((), 0)

    def likeness(pair: tuple[int, Term]) -> tuple[bool, int]:
        indices = zip(map(bare, model.factors[pair[0]].args), map(bare, pair[1].args), strict=True)
        shared = (partners.get(a, None if is_summed(a) else a) is b for a, b in indices)
        return counts[pair[1].data] == 1, sum(shared)

    chosen: dict[int, Term] = {}
    left = list(p.factors)
    while left:
        waiting = ((n, f) for n, f in enumerate(model.factors) if n not in chosen)
        n, factor = max(
            ((n, g) for n, f in waiting for g in left if g.data == f.data), key=likeness
        )
        for a, b in zip(model.factors[n].args, factor.args, strict=True):
            partners.setdefault(bare(a), bare(b))
        chosen[n] = factor
        counts[factor.data] -= 1
        left.remove(factor)
    return [chosen[n] for n in sorted(chosen)]


def by_stretch(p: Product) -> Sum:
    """An equal sum, in which a decay over no time at all has cancelled."""
    parts: Sum = (p,)
    for under in (f for f in p.factors if f.data.startswith(INVERSE)):
        for over in p.named(products.reciprocal(under).data):
            parts = tuple(side for q in parts for side in _split(q, over, under))
    return parts


def _split(p: Product, over: Term, under: Term) -> Sum:
    if over.args[1:] != under.args[1:] or over not in p.factors or under not in p.factors:
        return (p,)
    rest, ends = list(p.factors), (over.args[0], under.args[0])
    rest.remove(over)
    rest.remove(under)
    return p._replace(factors=tuple(rest)).given(eq(*ends)), p.given(ne(*ends))
