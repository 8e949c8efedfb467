"""Sums of products of entries, in which every mask and range is part of one guard.

Nothing here splits a case or asks a solver, so a tile's blocks and masks only lengthen guards.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from theformalera.core.algebra import polynomials as polys
from theformalera.core.terms.core import Index, Sort, Term, app, var
from theformalera.core.terms.logic import FALSE, TRUE, all_of, within
from theformalera.core.terms.rewrite import assign

_MOST_PRODUCTS, _MOST_FACTORS = 600, 100
DECAY = "~decay "
"""How the name of a running product of decays starts. Its first index is the time."""
INVERSE = "~1/"
"""Before the name of a decay, which is positive, it names the reciprocal."""


class Refused(Exception):
    """A term is not of a form that is followed here, or has too many products."""


def summed_variables(count: int, start: int = 0) -> Index:
    return tuple(var(f"&{n}") for n in range(start, start + count))


def is_summed(term: Term) -> bool:
    """Whether a term mentions a variable that a product sums over."""
    return any(v.data.startswith("&") for v in term.free)


class Product(NamedTuple):
    """The sum of `scale * constants * factors` at each point that the guard allows."""

    factors: tuple[Term, ...] = ()
    """Uninterpreted functions, at integer indices."""
    guard: Term = TRUE
    depth: int = 0
    """How many variables it sums over. They are never free anywhere else."""
    scale: Fraction = Fraction(1)
    constants: polys.Monomial = ()

    @property
    def variables(self) -> Index:
        return summed_variables(self.depth)

    def map(self, change: Callable[[Term], Term]) -> Product:
        return self._replace(factors=tuple(map(change, self.factors)), guard=change(self.guard))

    def given(self, *conditions: Term) -> Product:
        return self._replace(guard=all_of(self.guard, *conditions))

    def without(self, variable: Term, value: Term) -> Product:
        """Side condition: the guard allows the variable no other value, or it is not read."""
        rest = [v for v in self.variables if v is not variable]
        put = self.map(assign((variable,), (value,)))
        return put.map(assign(rest, summed_variables(len(rest))))._replace(depth=len(rest))

    def named(self, name: str) -> list[Term]:
        return [factor for factor in self.factors if factor.data == name]


Sum = tuple[Product, ...]
ONE: Sum = (Product(),)


def entry(name: str, *index: Term) -> Term:
    return app(name, index, Sort.REAL)


def reciprocal(factor: Term) -> Term:
    bare = factor.data.removeprefix(INVERSE)
    return entry(INVERSE + bare if bare == factor.data else bare, *factor.args)


def of(*factors: Term) -> Sum:
    return (Product(factors),)


def scaled(items: Sum, scale: Fraction | int) -> Sum:
    return tuple(p._replace(scale=p.scale * scale) for p in items if scale)


def minus(a: Sum, b: Sum) -> Sum:
    return a + scaled(b, -1)


def given(items: Sum, *conditions: Term) -> Sum:
    return _possible(p.given(*conditions) for p in items)


def moved(items: Sum, variables: Sequence[Term], values: Sequence[Term]) -> Sum:
    """Side condition: a summed variable in a value is meant to be each product's own."""
    change = assign(variables, values)
    return _possible(p.map(change) for p in items)


def _possible(items: Iterable[Product]) -> Sum:
    return tuple(p for p in items if p.guard is not FALSE)


def summed(items: Sum, variable: Term, *guard: Term) -> Sum:
    """Sum over the values of a free variable that the guard allows, within its own bounds."""

    def closed(p: Product) -> Product:
        (new,) = summed_variables(1, p.depth)
        change = assign((variable,), (new,))
        return p.given(*guard).map(change).given(within(new, variable.lo, variable.hi))

    return _possible(closed(p)._replace(depth=p.depth + 1) for p in items)


def times(a: Sum, b: Sum) -> Sum:
    if len(a) * len(b) > _MOST_PRODUCTS:
        raise Refused
    return _possible(product for p in a for q in b for product in _times(p, q))


def _times(p: Product, q: Product) -> Iterator[Product]:
    if len(p.factors) + len(q.factors) > _MOST_FACTORS:
        raise Refused
    q = q.map(assign(q.variables, summed_variables(q.depth, p.depth)))
    guard = all_of(p.guard, q.guard)
    for constants, scale in polys.mul({p.constants: p.scale}, {q.constants: q.scale}).items():
        yield Product(p.factors + q.factors, guard, p.depth + q.depth, scale, constants)


def replaced(p: Product, factor: Term, form: Sum, variables: Index, index: Index) -> Sum:
    """Put a sum in place of a factor. Its variables take the index, which `p` may sum over."""
    rest = list(p.factors)
    rest.remove(factor)
    return moved(times((p._replace(factors=tuple(rest)),), form), variables, index)


def cancelled(factors: Iterable[Term]) -> tuple[Term, ...]:
    """The factors, less each pair of a value and its reciprocal."""
    kept = list(factors)
    for factor in [f for f in kept if f.data.startswith(INVERSE)]:
        if reciprocal(factor) in kept:
            kept.remove(reciprocal(factor))
            kept.remove(factor)
    return tuple(kept)


def matches(
    patterns: Sequence[Term], factors: Sequence[Term], known: Mapping[Term, Term]
) -> Iterator[tuple[dict[Term, Term], tuple[Term, ...]]]:
    """Each way to find the patterns among the factors: their variables' values, and the rest.

    Each index of a pattern is one variable plus a constant.
    """
    if not patterns:
        yield dict(known), tuple(factors)
        return
    for factor in dict.fromkeys(f for f in factors if f.data == patterns[0].data):
        values, rest = dict(known), list(factors)
        rest.remove(factor)
        holes = ((min(hole.free, key=id), hole, i) for hole, i in _pairs(patterns[0], factor))
        if all(values.setdefault(v, i - hole + v) is i - hole + v for v, hole, i in holes):
            yield from matches(patterns[1:], rest, values)


def _pairs(a: Term, b: Term) -> Iterator[tuple[Term, Term]]:
    return zip(a.args, b.args, strict=True)
