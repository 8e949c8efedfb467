"""The normal form of sums: linear in the body, with nested sums merged and indices canonical."""

from __future__ import annotations

import functools
import itertools
from fractions import Fraction

from theformalera.core.algebra import polynomials as polys
from theformalera.core.algebra.indices import Range, canonical, solved
from theformalera.core.algebra.normal import Normaliser, Split, is_total
from theformalera.core.algebra.polynomials import Monomial, Poly, to_term
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, ints, reals
from theformalera.core.terms.core import Term, subterms
from theformalera.core.terms.logic import (
    FALSE,
    TRUE,
    all_of,
    any_of,
    conjuncts,
    eq,
    iff,
    ite,
    le,
    not_,
)
from theformalera.core.terms.rewrite import close, opened, substitute

_ROUNDS = 3
_MOST_SPLITS = 8
_MOST_OVERLAPS = 4


def open_range(normaliser: Normaliser, term: Term, start: int = 0) -> Range:
    variables, (guard, body) = opened(term, normaliser.variables(len(term.data), start))
    return Range(variables, guard, body)


def renamed(normaliser: Normaliser, item: Range) -> Range:
    variables = normaliser.variables(len(item.variables))
    return item.put(dict(zip(item.variables, variables, strict=True)), variables)


def normal_sum(normaliser: Normaliser, term: Term) -> Poly:
    item = solved(normaliser.context, open_range(normaliser, term))
    return _total(normaliser, renamed(normaliser, item), _ROUNDS, _MOST_SPLITS)


def _total(outer: Normaliser, item: Range, rounds: int, splits: int) -> Poly:
    variables = item.variables
    if not variables:
        return outer.normal(ite(item.guard, item.body, reals.ZERO))
    guard = outer.context.simplify(item.guard)
    if guard is FALSE:
        return {}
    inner = outer.within(guard, len(variables), summing=True)
    try:
        body = polys.reduced(
            inner.normal(item.body), lambda base: not base.free.isdisjoint(variables)
        )
    except Split as split:
        if split.condition.free.isdisjoint(variables):
            raise
        if not splits:
            raise polys.TooLarge from split
        sides = (all_of(guard, side) for side in (split.condition, not_(split.condition)))
        halves = (
            renamed(outer, solved(outer.context, Range(variables, side, item.body)))
            for side in sides
        )
        return joined(outer, polys.add(_total(outer, half, rounds, splits - 1) for half in halves))
    parts = []
    for monomial, c in body.items():
        steady = tuple(f for f in monomial if f[0].free.isdisjoint(variables))
        moving = tuple(f for f in monomial if f not in steady)
        if any(_partial(*factor) for factor in steady):
            # Side condition: a denominator is known not to be 0 only if the sum has a term.
            occupied = binders.exists_all(variables, guard)
            choice = outer.decide(occupied)
            if choice is None:
                steady, moving = (), monomial
            elif not choice:
                return {}
        parts.append(
            polys.mul(
                {steady: c}, _of_monomial(outer, Range(variables, guard, reals.ONE), moving, rounds)
            )
        )
    return polys.add(parts)


def _partial(atom: Term, exponent: polys.Exponent) -> bool:
    """Whether a factor is defined, and may cancel, only under a condition."""
    if atom.op == "log":
        return reals.signs_of(atom.args[0]) != {1}
    return (exponent < 0 or exponent.denominator > 1) and reals.signs_of(atom) != {1}


def _of_monomial(outer: Normaliser, item: Range, monomial: Monomial, rounds: int) -> Poly:
    nested = [(a, e) for a, e in monomial if a.op == "sum" and e > 0]
    if len(nested) == 1 and nested[0][1] == 1:
        inner = open_range(outer, nested[0][0], len(item.variables))
        rest = to_term({tuple(f for f in monomial if f != nested[0]): Fraction(1)})
        start = Range(
            item.variables + inner.variables,
            all_of(item.guard, inner.guard),
            reals.mul(rest, inner.body),
        )
        merged = True
    else:
        start, merged = Range(item.variables, item.guard, to_term({monomial: Fraction(1)})), False
    if rounds:
        better = renamed(outer, canonical(outer.context, start, outer.summed))
        if merged or better != start:
            return _total(outer, better, rounds - 1, _MOST_SPLITS)
    if (hole := _hole(outer, start)) is not None:
        rest, point = hole
        whole = Range(start.variables, rest, start.body)
        parts = whole, whole.put({start.variables[0]: point}, ())
        return polys.sub(*(_total(outer, part, rounds, _MOST_SPLITS) for part in parts))
    if start.body is reals.ONE and (count := _count(outer, start)) is not None:
        return outer.normal(reals.of_int(count))
    return polys.atom(close("sum", start.variables, (start.guard, start.body)))


def _hole(outer: Normaliser, item: Range) -> tuple[Term, Term] | None:
    """For a range that leaves out one point: the guard with it, and the point.

    Side condition: the body is defined at that point too, since it is defined everywhere.
    """
    if len(item.variables) > 1 or not item.guard.free.isdisjoint(outer.summed):
        return None
    for literal in conjuncts(item.guard):
        equation = literal.args[0] if literal.op == "not" else literal
        linear = (
            ints.coefficient_of(equation.args[0], item.variables[0])
            if literal.op == "not" and equation.op == "eq"
            else None
        )
        if linear and ints.value_of(linear[0]) in (1, -1) and is_total(item.body):
            others = (c for c in conjuncts(item.guard) if c is not literal)
            return all_of(*others), -linear[0] * linear[1]
    return None


def interval(outer: Normaliser, item: Range) -> tuple[Term, Term] | None:
    """The least and greatest value that the guard's bounds allow its first variable."""
    variable, others = item.variables[0], item.variables[1:]
    pairs = [
        binders.bounds_on(variable, c) for c in conjuncts(item.guard) if c.free.isdisjoint(others)
    ]
    lower, upper = ([t for pair in pairs if pair for t in pair[side]] for side in range(2))
    if not lower or not upper:
        return None
    lo, hi = functools.reduce(ints.maximum, lower), functools.reduce(ints.minimum, upper)
    return outer.context.simplify(lo), outer.context.simplify(hi)


def _count(outer: Normaliser, item: Range) -> Term | None:
    """How many points a range has, if it is an interval.

    One that depends on an enclosing sum's variable stays a sum, so as to merge with that sum.
    """
    if not item.guard.free.isdisjoint(outer.summed):
        return None
    if len(item.variables) > 1:
        return _count_of_box(outer, item)
    ends, (j,) = interval(outer, item), item.variables
    if ends is None or not outer.context.assume(le(ends[0], j), le(j, ends[1])).proves(item.guard):
        return None
    if outer.context.proves(eq(*ends)):
        return ints.ONE
    # A kernel writes a block's size as `min(BLOCK, N - start)`, so the count takes that form.
    lasts = ends[1].args if ends[1].op == "min" else ends[1:]
    return ints.maximum(0, functools.reduce(ints.minimum, [last - ends[0] + 1 for last in lasts]))


def _count_of_box(outer: Normaliser, item: Range) -> Term | None:
    """Side condition: no part of the guard ties two of the variables together."""
    literals = conjuncts(item.guard)
    if any(len(c.free.intersection(item.variables)) > 1 for c in literals):
        return None
    sides = []
    for v in item.variables:
        own = (c for c in literals if c.free.isdisjoint(item.without(v)))
        if (side := _count(outer, Range((v,), all_of(*own), item.body))) is None:
            return None
        sides.append(side)
    return ints.product(sides)


def regrouped(normaliser: Normaliser, poly: Poly) -> Poly:
    """Replace sums of one body by what is left where their ranges overlap, if only points are."""
    groups: dict[tuple[Monomial, Term], dict[Monomial, Term]] = {}
    for monomial in poly:
        atom = next((a for a, e in monomial if a.op == "sum" and e == 1 and len(a.data) == 1), None)
        if atom is not None:
            item, rest = (
                open_range(normaliser, atom),
                tuple(f for f in monomial if f[0] is not atom),
            )
            groups.setdefault((rest, item.body), {})[monomial] = item.guard
    (j,), context = normaliser.variables(1), normaliser.context
    for (rest, body), members in groups.items():
        if len(members) > _MOST_OVERLAPS:
            continue
        regions = [(TRUE, Fraction(0))]
        for monomial, guard in members.items():
            sides = (guard, poly[monomial]), (not_(guard), Fraction(0))
            cut = [(all_of(region, side), c + d) for region, c in regions for side, d in sides]
            regions = [(region, c) for region, c in cut if not context.proves(not_(region))]
        terms = [
            _at_only_point(context, j, r, reals.mul(reals.const(c), body)) for r, c in regions if c
        ]
        if None not in terms:
            left = normaliser.normal(reals.add(*(term for term in terms if term is not None)))
            others = {m: c for m, c in poly.items() if m not in members}
            return polys.add((others, polys.mul({rest: Fraction(1)}, left)))
    return poly


def as_difference(normaliser: Normaliser, atoms: list[Term]) -> dict[Term, Term]:
    """Write one sum by others of the same body, where ranges add up or differ by one point."""
    alike: dict[tuple[Term, int], dict[Term, Term]] = {}
    for atom in (a for a in atoms if a.op == "sum"):
        item = open_range(normaliser, atom)
        alike.setdefault((item.body, len(atom.data)), {})[atom] = item.guard
    context, changes = normaliser.context, {}
    for guards in (group for group in alike.values() if 2 < len(group) <= _MOST_OVERLAPS):
        for whole, wide in guards.items():
            parts = {atom: guard for atom, guard in guards.items() if atom is not whole}
            apart = (not_(all_of(*pair)) for pair in itertools.combinations(parts.values(), 2))
            if context.proves(all_of(iff(wide, any_of(*parts.values())), *apart)):
                last, *others = parts
                changes[last] = reals.sub(whole, reals.add(*others))
                break
    if changes:
        return changes
    for (body, count), guards in alike.items():
        for (whole, wide), (part, narrow) in itertools.permutations(guards.items(), 2):
            if count == 1 and context.assume(narrow).proves(wide):
                (j,) = normaliser.variables(1)
                rest = _at_only_point(context, j, all_of(wide, not_(narrow)), body)
                if rest is not None:
                    return {whole: reals.add(part, rest)}
    return {}


def _at_only_point(context: Context, j: Term, region: Term, body: Term) -> Term | None:
    """The sum over a region, if the region has at most one point."""
    bounds = (binders.bounds_on(j, t) for t in subterms(region) if j in t.free <= region.free)
    for end in dict.fromkeys(end for pair in bounds if pair for side in pair for end in side):
        if context.assume(region).proves(eq(j, end)):
            return substitute(ite(region, body, reals.ZERO), {j: end})
    return None


def joined(normaliser: Normaliser, poly: Poly) -> Poly:
    """Join sums of one body over disjoint ranges, as two loops in a row make."""
    alike: dict[tuple[object, ...], list[tuple[Monomial, Term]]] = {}
    for monomial, c in poly.items():
        for atom, e in monomial:
            if atom.op == "sum" and e == 1 and atom.args[0].free.isdisjoint(normaliser.summed):
                rest = tuple(f for f in monomial if f[0] is not atom)
                alike.setdefault(
                    (rest, c, open_range(normaliser, atom).body, len(atom.data)), []
                ).append((monomial, atom))
    for group in alike.values():
        for (m, x), (n, y) in itertools.combinations(group, 2):
            a, b = open_range(normaliser, x), open_range(normaliser, y)
            if normaliser.context.assume(a.guard).proves(not_(b.guard)):
                union = Range(a.variables, any_of(a.guard, b.guard), a.body)
                whole = polys.atom(close("sum", union.variables, (union.guard, union.body)))
                rest_poly = {k: c for k, c in poly.items() if k not in (m, n)}
                return joined(
                    normaliser,
                    polys.add(
                        (rest_poly, polys.mul(polys.divided({m: poly[m]}, ((x, 1),)), whole))
                    ),
                )
    return poly
