"""Equality of maxima: two are equal if every item of each is at most the other."""

from __future__ import annotations

import itertools
from contextlib import suppress
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING

from theformalera.core.algebra.cases import outside_binders
from theformalera.core.algebra.indices import Range, canonical, solved
from theformalera.core.algebra.normal import Normaliser, Split, is_running, is_total, is_whole
from theformalera.core.algebra.polynomials import TooLarge
from theformalera.core.algebra.sums import renamed
from theformalera.core.solver.facts import is_count
from theformalera.core.terms import binders, ints, reals
from theformalera.core.terms.core import BINDERS, Term, fresh
from theformalera.core.terms.logic import FALSE, TRUE, all_of, any_of, conjuncts, ite, le, not_
from theformalera.core.terms.rewrite import close, opened, rebuild, replacing, substitution

if TYPE_CHECKING:
    from theformalera.core.algebra.equality import Comparison

_MOST_CHUNKS = 64


def _shifted(normaliser: Normaliser, item: Range) -> Term | None:
    """Open up a position that is itself a least position, or a choice between two."""
    if not is_whole(item.body):
        return None
    scale, parts = Fraction(1), [item.body]
    if item.body.op == "mul" and len(item.body.args) == 2 and item.body.args[0].op == "const":
        scale, parts = item.body.args[0].data, [item.body.args[1]]
    position = parts[0].args[0] if parts[0].op == "real" else ints.ZERO
    for (atom, *others), c in ((m, c) for m, c in position.poly.items() if m):
        rest = position - c * atom

        def at(value: Term, c: int = c, rest: Term = rest) -> Term:
            return reals.mul(reals.const(scale), reals.of_int(rest + c * value))

        if not others and atom.op == "ite":
            return ite(atom.args[0], at(atom.args[1]), at(atom.args[2]))
        least = reals.neg(atom.args[0]) if atom.op == "floor" and not others else reals.ZERO
        if least.op == "top" and scale * c < 0:
            variables, (guard, body) = opened(least)
            negated = reals.neg(body)
            occupied = binders.exists_all(variables, guard)
            if negated.op == "real" and normaliser.context.assume(item.guard).proves(
                occupied, hard=True
            ):
                return close("top", variables, (guard, at(negated.args[0])))
    return None


def _clamp(item: Range) -> Term | None:
    """A minimum or maximum in an index, by which lanes past the end repeat an item."""
    moving = (t for t in outside_binders(item.body) if not t.free.isdisjoint(item.variables))
    return next((t for t in moving if t.op in ("min", "max")), None)


def _items(normaliser: Normaliser, item: Range) -> list[Range]:
    """Flatten nested maxima. Side condition: an inner one is not empty, for then it would be 0."""
    variables, guard, body = item.variables, item.guard, item.body
    if body.op == "larger" and is_running(body):
        sides = (body.args[:2], body.args[2:])
        parts = [Range(variables, all_of(guard, has), x) for has, x in sides]
        occupied = any_of(body.args[0], body.args[2])
    elif body.op == "top":
        more, (inner, x) = opened(body)
        parts, occupied = (
            [Range(variables + more, all_of(guard, inner), x)],
            binders.exists_all(more, inner),
        )
    elif (inner_body := _shifted(normaliser, item)) is not None:
        return _items(normaliser, Range(variables, guard, inner_body))
    elif body.op == "ite" and ("real" not in body.args[0].names or variables):
        c, a, b = body.args
        parts = [Range(variables, all_of(guard, c), a), Range(variables, all_of(guard, not_(c)), b)]
        occupied = TRUE
    elif (clamp := _clamp(item)) is not None:
        a, b = clamp.args
        first = le(a, b) if clamp.op == "min" else le(b, a)
        sides = ((first, a), (not_(first), b))
        parts = [Range(variables, all_of(guard, c), replacing({clamp: x})(body)) for c, x in sides]
        occupied = TRUE
    else:
        return [item]
    if not normaliser.context.assume(guard).proves(occupied, hard=True):
        return [item]
    return [leaf for part in parts if part.guard is not FALSE for leaf in _items(normaliser, part)]


def flattened(normaliser: Normaliser, whole: Range) -> list[Range]:
    """Ranges that have the same items between them, or the same maximum where one was nested."""
    context = normaliser.context
    items = _items(normaliser, whole)
    found = (renamed(normaliser, canonical(context, solved(context, item))) for item in items)
    return [_with_normal_counts(normaliser, item) for item in found]


def _with_normal_counts(normaliser: Normaliser, item: Range) -> Range:
    """A rank is a count, which padding changes in form. Side condition: it is always defined."""
    ranks = [
        c for c in conjuncts(item.guard) if any(map(is_count, outside_binders(c))) and is_total(c)
    ]
    if not ranks:
        return item
    plain = all_of(*(c for c in conjuncts(item.guard) if c not in ranks))
    inner = normaliser.within(plain, len(item.variables))
    with suppress(Split, TooLarge):
        return Range(item.variables, all_of(plain, *map(inner.condition, ranks)), item.body)
    return item


def _dominated(
    comparison: Comparison, normaliser: Normaliser, item: Range, others: list[Range]
) -> bool:
    inner = normaliser.within(item.guard, len(item.variables))
    with comparison.guessing(True):
        matched = [
            other.guard
            for other in others
            if other.variables == item.variables
            and comparison.equal(inner.within(other.guard), item.body, other.body)
        ]
    rest = inner.context.assume(not_(any_of(*matched)))
    if rest.proves(FALSE, hard="real" in item.guard.names):
        return True
    nearby = [each for other in others for each in _in_each_chunk(other, item)]
    if nearby and rest.proves(any_of(*nearby), hard=True):
        return True
    if rest.proves(any_of(*(_reaches(other, item.body) for other in others)), hard=True):
        return True
    comparison.suspect(inner, not_(any_of(*matched)))
    return False


def _in_each_chunk(other: Range, item: Range) -> list[Term]:
    """That `other` reaches the item at its own index, for each value of one variable more.

    Each is a witness, so there is no side condition. With a chunk's number fixed, its bounds are
    linear whatever its size.
    """
    if not item.variables or other.variables[:-1] != item.variables:
        return []
    chunk, guards = other.variables[-1], conjuncts(other.guard)
    bounds = all_of(*(literal for literal in guards if literal.free == {chunk}))
    values = (ints.const(k) for k in range(_MOST_CHUNKS + 1))
    inside = [k for k in values if substitution({chunk: k})(bounds) is TRUE]
    parts = (other.put({chunk: k}, item.variables) for k in inside if len(inside) <= _MOST_CHUNKS)
    return [all_of(part.guard, reals.le(item.body, part.body)) for part in parts]


def _reaches(other: Range, value: Term) -> Term:
    """Whether some item of the range is at least the value."""
    apart = tuple(fresh("j") for _ in other.variables)
    other = other.put(dict(zip(other.variables, apart, strict=True)), apart)
    return binders.exists_all(apart, all_of(other.guard, reals.le(value, other.body)))


def _with_shared_maxima(
    comparison: Comparison, normaliser: Normaliser, left: list[Range], right: list[Range]
) -> list[Range]:
    """Where guards compare items with an overall maximum, use one name for it on both sides."""

    def overall(items: list[Range]) -> list[Term]:
        found = (
            t
            for item in items
            for t in outside_binders(item.guard)
            if t.op == "top" and t.free.isdisjoint(item.variables)
        )
        return list(dict.fromkeys(found))

    pairs = itertools.product(overall(left), overall(right))
    rename = replacing(
        {a: b for a, b in pairs if a is b or same_maximum(comparison, normaliser, a, b)}
    )
    return [Range(item.variables, rename(item.guard), item.body) for item in left]


def _deciding(term: Term) -> list[Term]:
    """The outermost running maxima that a rounding or a comparison in the term depends on."""
    work = [t for t in outside_binders(term) if t.op in ("floor", "pos", "zero")]
    found = []
    for item in work:
        if item.op == "top" or (item.op == "larger" and is_running(item)):
            found.append(item)
        elif item.op not in (*BINDERS, "opaque"):
            work += [arg for arg in item.args if arg not in work]
    return found


def named_alike(comparison: Comparison, normaliser: Normaliser, a: Term, b: Term) -> Term:
    """`a`, with `b`'s form of each maximum that decides a case, so that both split alike."""
    theirs, twins = _deciding(b), {}
    for mine in (t for t in (_deciding(a) if theirs else ()) if t not in theirs):
        for other in theirs:
            if comparison.in_each_case(
                normaliser, partial(same_maximum, comparison, a=mine, b=other)
            ):
                twins[mine] = other
                break
    return replacing(twins)(a) if twins else a


def unscaled(term: Term) -> Term:
    """A running maximum of `c * x`, as `c` times one of `x`. Side condition: `c` is above 0."""

    def parts(x: Term) -> tuple[Fraction, Term]:
        if x.op == "mul" and x.args[0].op == "const" and x.args[0].data > 0:
            c, rest = parts(reals.mul(*x.args[1:]))
            return c * x.args[0].data, rest
        if x.op == "top":
            c, body = parts(x.args[1])
            return c, rebuild(x, (x.args[0], body))
        if x.op == "larger" and is_running(x):
            has_a, a, has_b, b = x.args
            c = parts(a if is_running(a) else b)[0]
            a, b = (reals.mul(reals.const(k / c), y) for k, y in map(parts, (a, b)))
            return c, reals.larger(has_a, a, has_b, b)
        return Fraction(1), x

    c, bare = parts(term)
    return term if c == 1 else reals.mul(reals.const(c), bare)


def same_maximum(comparison: Comparison, normaliser: Normaliser, a: Term, b: Term) -> bool:
    left, right = (flattened(normaliser, Range((), TRUE, x)) for x in (a, b))
    if a.op == b.op == "top" and any(item.body in (a, b) for item in (*left, *right)):
        # Neither need have an item: if one has, so has the other, and else both are 0.
        whole = (Range(variables, *parts) for variables, parts in map(opened, (a, b)))
        left, right = (flattened(normaliser, item) for item in whole)
    left = _with_shared_maxima(comparison, normaliser, left, right)
    if any(item.body in (a, b) for item in (*left, *right) if is_running(item.body)):
        return False
    return all(
        _dominated(comparison, normaliser, item, others)
        for items, others in ((left, right), (right, left))
        for item in items
    )
