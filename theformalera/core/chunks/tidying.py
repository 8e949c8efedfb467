"""Keeps sums of products short, and gives equal products the same form where that is easy.

Each step is a change of variable, or is shown by the solver. None is needed for soundness of
another, so a product that keeps an odd form can only cost a proof.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from theformalera.core.chunks import products
from theformalera.core.chunks.products import Product, Sum, is_summed, summed_variables
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, ints
from theformalera.core.terms.core import Term, subterms
from theformalera.core.terms.logic import FALSE, all_of, any_of, conjuncts, eq, not_
from theformalera.core.terms.rewrite import assign, rebuild

Fold = Callable[[Context, Product], Product]
"""Gives an equal product, in which some sum has become one factor."""


class Tidier:
    def __init__(self, context: Context, fold: Fold | None = None) -> None:
        self.context, self._fold = context, fold
        self._known: dict[Product, Product | None] = {}

    def __call__(self, items: Sum) -> Sum:
        groups: dict[Product, list[Product]] = {}
        for p in filter(None, map(self._tidied, items)):
            groups.setdefault(Product(p.factors, FALSE, p.depth, constants=p.constants), []).append(
                p
            )
        return tuple(p for group in groups.values() for p in self._joined(group))

    def _tidied(self, p: Product) -> Product | None:
        if p not in self._known:
            tidied = self._known[p] = self._tidy(p)
            if tidied is not None:
                self._known[tidied] = tidied
        return self._known[p]

    def _tidy(self, p: Product) -> Product | None:
        p = self._determined(_shifted(_solved(p)))
        if self.context.proves(not_(p.guard)):
            return None
        inner = self.context.assume(p.guard)

        def plain(index: Term) -> Term:
            chooses = any(t.op in ("ite", "min", "max") for t in subterms(index))
            return (inner if chooses or is_summed(index) else self.context).simplify(index)

        factors = (rebuild(f, tuple(map(plain, f.args))) for f in p.factors)
        p = p._replace(factors=products.cancelled(factors))
        return _numbered(self._fold(self.context, p) if self._fold else p)

    def _determined(self, p: Product) -> Product:
        """Drop each variable that no factor reads and the guard fixes, as a block's number."""
        for v in (v for v in p.variables if all(v not in f.free for f in p.factors)):
            bounds = filter(None, (binders.bounds_on(v, c) for c in conjuncts(p.guard)))
            for end in sorted((e for _, ends in bounds for e in ends), key=lambda e: -len(e.free)):
                if self.context.assume(p.guard).proves(eq(v, end)):
                    return self._determined(p.without(v, end))
        return p

    def _joined(self, group: list[Product]) -> Iterator[Product]:
        """Products that differ only in guard and scale. Those of one scale may not overlap."""
        totals: dict[Term, Product] = {}
        for p in group:
            before = totals.get(p.guard)
            totals[p.guard] = p._replace(scale=p.scale + before.scale) if before else p
        kept: list[Product] = []
        for p in (p for p in totals.values() if p.scale):
            for n, q in enumerate(kept):
                if p.scale == q.scale and self.context.proves(not_(all_of(p.guard, q.guard))):
                    kept[n] = p._replace(guard=_either(q.guard, p.guard))
                    break
            else:
                kept.append(p)
        return iter(kept)


def _either(a: Term, b: Term) -> Term:
    shared = [c for c in conjuncts(a) if c in conjuncts(b)]
    own = (all_of(*(c for c in conjuncts(side) if c not in shared)) for side in (a, b))
    return all_of(*shared, any_of(*own))


def _unit(term: Term, variable: Term) -> tuple[Term, Term] | None:
    """`c` and `rest`, if the term is `c * variable + rest` where `c` is 1 or -1."""
    linear = ints.coefficient_of(term, variable) if variable in term.free else None
    return linear if linear and ints.value_of(linear[0]) in (1, -1) else None


def _solved(p: Product) -> Product:
    """Drop the variables that an equation in the guard gives."""
    for literal in (c for c in conjuncts(p.guard) if c.op == "eq"):
        for v in reversed(p.variables):
            if linear := _unit(literal.args[0], v):
                return _solved(p.without(v, -linear[0] * linear[1]))
    return p


def _in_order(p: Product) -> list[Term]:
    """The factors, in an order that does not depend on how the variables are numbered."""
    blank = assign(p.variables, (ints.ZERO,) * p.depth)
    return sorted(p.factors, key=lambda f: (f.data, [blank(i).id for i in f.args]))


def _shifted(p: Product) -> Product:
    """Make an index the variable that it moves with: `v - rest` takes the place of `v`."""
    fixed: list[Term] = []
    order = sorted(range(len(p.factors)), key=lambda n: products.DECAY in p.factors[n].data)
    for n in order:
        for position in range(len(p.factors[n].args)):
            index = p.factors[n].args[position]
            for v in (v for v in p.variables if v not in fixed):
                if linear := _unit(index, v):
                    fixed.append(v)
                    p = p.map(assign((v,), (linear[0] * (v - linear[1]),)))
                    break
    return p


def _numbered(p: Product) -> Product:
    factors = _in_order(p)
    read = (i for factor in factors for i in factor.args if i in p.variables)
    order = tuple(dict.fromkeys((*read, *p.variables)))
    return p._replace(factors=tuple(factors)).map(assign(order, summed_variables(p.depth)))
