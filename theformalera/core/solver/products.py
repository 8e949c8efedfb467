"""Lemmas about products of integers, which let a linear solver reason about them.

All but the bounds are instances of: `f >= 0` and `d >= v` imply `d * f >= v * f`, and likewise
for `<=`. Which instances to state is a guess that can only cost a proof.
"""

from __future__ import annotations

import itertools
from functools import cache

from theformalera.core.solver.smtlib import integer, name, polynomial, product, within
from theformalera.core.terms import ints
from theformalera.core.terms.core import Term, by_id
from theformalera.core.terms.ints import Monomial, Poly

_FEW_VALUES = 32
_SMALL = 2**10
_MOST_PAIRS = 28
_MOST_LEMMAS = 1200
_Items = tuple[tuple[Monomial, int], ...]


def _with(monomial: Monomial, factor: Term) -> Monomial:
    return tuple(sorted((*monomial, factor), key=by_id))


def _factorings(monomial: Monomial) -> list[tuple[Term, Monomial]]:
    return [(f, monomial[:n] + monomial[n + 1 :]) for n, f in enumerate(monomial)]


@cache
def _scaled(
    factor: Term, items: _Items, at_least: tuple[int, ...], at_most: tuple[int, ...]
) -> str:
    d, f = polynomial(dict(items)), name(factor)
    scaled = polynomial({_with(monomial, factor): c for monomial, c in items})
    sign = f"(< {f} 0) " if factor.lo < 0 else ""
    return "".join(
        f"(assert (or {sign}(not ({op} {d} {integer(v)})) ({op} {scaled} (* {integer(v)} {f}))))"
        for op, thresholds in ((">=", at_least), ("<=", at_most))
        for v in thresholds
    )


@cache
def _basic(monomial: Monomial) -> str:
    """What holds of one product whatever else the query says."""
    text = within(product(monomial), *ints.interval(monomial))
    for factor, rest in _factorings(monomial):
        lo, hi = ints.interval(rest)
        ends = [int(end) for end in (lo, hi) if abs(end) < ints.INF]
        thresholds = {v for v in (-1, 0, 1, 2, *ends) if lo <= v <= hi}
        at_least, at_most = (tuple(sorted(thresholds - {end})) for end in (hi, lo))
        text += _scaled(factor, ((rest, 1),), at_least, (*at_most, *([0] if lo == 0 else [])))
    factor, rest = min(_factorings(monomial), key=lambda pair: pair[0].hi - max(pair[0].lo, -1))
    least = int(max(factor.lo, -1))
    if factor.hi - least <= _FEW_VALUES + 1:
        for v in map(integer, range(least, int(factor.hi) + 1)):
            linear = f"(= {product(monomial)} (* {v} {product(rest)}))"
            text += f"(assert (=> (= {name(factor)} {v}) {linear}))"
    return text


def _closure(monomials: dict[Monomial, None]) -> dict[Term, dict[Monomial, None]]:
    """Add the products inside longer ones. Return each factor's cofactors."""
    cofactors: dict[Term, dict[Monomial, None]] = {}
    work = list(monomials)
    for monomial in work:
        for factor, rest in _factorings(monomial):
            cofactors.setdefault(factor, {})[rest] = None
            if len(rest) > 1 and rest not in monomials:
                monomials[rest] = None
                work.append(rest)
    return cofactors


def _cofactor(poly: Poly, factor: Term) -> _Items:
    parts = ((ints.without(monomial, (factor,)), c) for monomial, c in poly.items())
    return tuple((rest, c) for rest, c in parts if rest)


def _crossed(poly: Poly) -> list[Monomial]:
    """For `a * b` against `c * d`: the products `a * c` and so on, which lie between them."""
    pairs = [monomial for monomial in poly if len(monomial) == 2]
    return (
        [_with((a,), c) for a in pairs[0] for c in pairs[1] if a is not c]
        if len(pairs) == 2
        else []
    )


def products_in(terms: list[Term]) -> list[Monomial]:
    return list({m: None for t in terms if t.op == "poly" for m in t.poly if len(m) > 1})


def _tails(monomials: list[Monomial]) -> list[Monomial]:
    """The products as the query nests them."""
    return list({m[n:]: None for m in monomials for n in range(len(m) - 1)})


@cache
def _outline(monomial: Monomial) -> str:
    text = within(product(monomial), *ints.interval(monomial))
    for factor, rest in _factorings(monomial) if len(monomial) == 2 else _factorings(monomial)[:1]:
        lo, hi = ints.interval(rest)
        most = (int(hi),) if hi < _SMALL else ()
        text += _scaled(factor, ((rest, 1),), (1, 0) if lo < 1 else (1,), most)
    return text


def outlines(monomials: list[Monomial]) -> str:
    """The few lemmas that most queries need: a product's sign, and that small factors bound it."""
    return "".join(map(_outline, _tails(monomials)))


def _narrowest(monomial: Monomial) -> Monomial:
    """All the factors but the one with the most values."""
    return tuple(sorted(monomial, key=lambda f: f.hi - max(f.lo, 0))[:-1])


def leading_factors(monomials: list[Monomial]) -> list[Term]:
    """Factors whose values make every product linear."""
    return list({factor: None for m in _tails(monomials) for factor in _narrowest(m)})


def pinned(monomials: list[Monomial], values: dict[Term, int]) -> str:
    """That the leading factors have these values, and what each product then is. Not a lemma."""
    text = "".join(within(name(factor), value, value) for factor, value in values.items())
    for monomial in _tails(monomials):
        factors = " ".join(integer(values[f]) if f in values else name(f) for f in monomial)
        text += f"(assert (= {product(monomial)} (* {factors})))"
    return text


def lemmas(terms: list[Term], hard: bool = False) -> str:
    polys = [t.poly for t in terms if t.op == "poly"]
    monomials = dict.fromkeys(products_in(terms))
    if not monomials:
        return ""
    if hard:
        monomials.update({m: None for poly in polys for m in _crossed(poly)})
    compared = [t.args[0].poly for t in terms if t.op in ("ge", "eq")]
    compared += [(side - t).poly for t in terms if t.op in ("min", "max") for side in t.args]
    text: dict[str, None] = {}
    for factor, cofactors in _closure(monomials).items():
        for poly in compared:
            if len(text) > _MOST_LEMMAS // 2:
                break
            items = tuple((m, c) for m, c in poly.items() if m)
            known = sum(m in cofactors for m, _ in items)
            fresh = [m for m, _ in items if m not in cofactors]
            if known and len(fresh) <= 2 and all(len(m) == 1 and factor not in m for m in fresh):
                v = -poly.get((), 0)
                text[_scaled(factor, items, (v, v + 1), (v - 1, v))] = None
                monomials.update(dict.fromkeys(_with(m, factor) for m in fresh))
    for factor, cofactors in _closure(monomials).items():
        if len(text) > _MOST_LEMMAS:
            break
        differences = [((a, 1), (b, -1)) for a, b in itertools.combinations(cofactors, 2)]
        wholes = [items for poly in polys if len(items := _cofactor(poly, factor)) > 1]
        for items in (*wholes, *differences[:_MOST_PAIRS]):
            text[_scaled(factor, items, (-1, 0, 1), (-1, 0, 1))] = None
    return "".join((*map(_basic, monomials), *text))
