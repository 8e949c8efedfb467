"""Constant bounds on a term, seen through the reals: they show that an integer cannot wrap."""

from __future__ import annotations

import math
from functools import cache, reduce
from typing import Any

from theformalera.core.terms import binders, ints, logic, reals
from theformalera.core.terms.core import Sort, Term, fresh
from theformalera.core.terms.rewrite import opened

Span = tuple[Any, Any]
_ANYTHING: Span = (-math.inf, math.inf)


def _hull(*spans: Span) -> Span:
    return min(lo for lo, _ in spans), max(hi for _, hi in spans)


def _total(spans: list[Span]) -> Span:
    return sum(lo for lo, _ in spans), sum(hi for _, hi in spans)


@cache
def span(term: Term) -> Span:
    if term.op == "const":
        return term.data, term.data
    if term.sort is Sort.INT and "real" not in term.names:
        return term.lo, term.hi
    match term.op:
        case "real":
            return span(term.args[0])
        case "floor":
            lo, hi = (x if abs(x) == math.inf else math.floor(x) for x in span(term.args[0]))
            return lo, hi
        case "poly":
            return _total([reduce(ints.times, map(span, m), (c, c)) for m, c in term.data])
        case "add":
            return _total([span(part) for part in term.args])
        case "mul":
            return reduce(ints.times, map(span, term.args))
        case "ite":
            return _hull(span(term.args[1]), span(term.args[2]))
        case "min" | "max":
            pick = min if term.op == "min" else max
            return pick(span(a)[0] for a in term.args), pick(span(a)[1] for a in term.args)
        case "div" if term.args[1].lo > 0:
            return _hull(span(term.args[0]), (0, 0))
        case "larger":
            a, b = span(term.args[1]), span(term.args[3])
            if term.args[0] is term.args[2] is logic.TRUE:
                return max(a[0], b[0]), max(a[1], b[1])
            return _hull(a, b, (0, 0))
        case "sum" | "top" if len(term.data) == 1:
            return _reduction(term)
        case "nth":
            return _hull(_extent(term), (0, 0))
    if term.sort is Sort.INT:
        return term.lo, term.hi
    return _ANYTHING if -1 in reals.signs_of(term) else (0, math.inf)


def _extent(term: Term) -> Span:
    """Of a binder's variable."""
    (variable,), (guard, *_) = opened(term)
    pairs = [p for c in logic.conjuncts(guard) if (p := binders.bounds_on(variable, c))]
    lo = max((t.lo for lower, _ in pairs for t in lower), default=-math.inf)
    return lo, max(lo, min((t.hi for _, upper in pairs for t in upper), default=math.inf))


def _reduction(term: Term) -> Span:
    lo, hi = _extent(term)
    each = _hull(span(opened(term, (fresh("j", lo, hi),))[1][1]), (0, 0))
    return each if term.op == "top" else ints.times(each, (0, hi - lo + 1))
