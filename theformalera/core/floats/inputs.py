"""The ranges of what a launch is given: inputs, and what PyTorch has computed from them."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from math import inf

from theformalera import dtypes
from theformalera.core.floats import ranges
from theformalera.core.floats.functions import FUNCTIONS
from theformalera.core.floats.ranges import EMPTY, Range, Trouble, between, held, join, point
from theformalera.core.outcome import HazardKind
from theformalera.core.program.tensors import LARGEST_SPAN
from theformalera.core.solver.context import Context
from theformalera.core.terms import reals
from theformalera.core.terms.core import Sort, Term, subterms
from theformalera.core.terms.logic import FALSE
from theformalera.core.terms.values import Value

ORDINARY = (2.0**-30, 2.0**14)
"""The obligation `range` is for float inputs that are 0, or between these in size."""
UNBOUNDED = "what PyTorch computes has no bound"


def of_input(context: Context, entry: Term, dtype: str, ordinary: bool) -> Range:
    """A scalar or an entry, within its type and the constant bounds that the hypotheses give."""
    form = dtypes.FORMATS[dtype]
    facts = (*context.facts, *(axiom.body for axiom in context.axioms))
    about = [f for f in facts if entry in f.free or entry.data in f.names]
    numbers = {t.data for t in subterms(*about) if t.op == "const" and t.sort is Sort.REAL}
    candidates = sorted({Fraction(), *numbers, *(-n for n in numbers)} if about else ())

    def upper(x: Term) -> float:
        for limit in (c for c in candidates if abs(c) <= form.largest):
            if context.proves(reals.le(x, reals.const(limit))):
                return _float_below(form, limit, context.proves(reals.lt(x, reals.const(limit))))
        return form.largest

    whole = between(-upper(reals.neg(entry)), upper(entry), form.least)
    whole = whole._replace(exact=True, grain=form.least, digits=form.digits)
    least, most = ORDINARY
    usual = whole.within(-most, most)
    # Hypotheses that leave no ordinary size speak for themselves.
    if not ordinary or usual.size < least:
        return whole
    return usual._replace(tiny=max(usual.tiny, least), grain=form.step(least)).within(-most, most)


def _float_below(form: dtypes.Format, limit: Fraction, strictly: bool) -> float:
    near = form.nearest(float(limit))
    if near < limit or (near == limit and not strictly):
        return near
    return near - form.step(math.nextafter(near, -inf))


def of_integer(term: Term) -> Range:
    if term.op == "const" and abs(term.data) <= 2**53:
        return point(float(term.data))
    lo, hi = (Fraction(max(-(2**64), min(end, 2**64))) for end in (term.lo, term.hi))
    whole = between(ranges.enclosed(lo)[0], ranges.enclosed(hi)[1], 1.0)
    return whole._replace(exact=True, grain=1.0)


def of_constant(term: Term) -> Range:
    return Formulas(lambda _: EMPTY).term(term)


class Formulas:
    """Bounds what Python or PyTorch computes. Side condition: it does so accurately.

    `unknown` gives the range of an entry or a scalar.
    """

    def __init__(self, unknown: Callable[[Term], Range]) -> None:
        self._unknown, self._known = unknown, dict[Term, Range]()

    def value(self, value: Value, dtype: str) -> Range:
        """Raises Trouble."""
        found = self.term(value.term)
        if found.lost:
            return found
        low, high = (flag is not FALSE for flag in (value.minus_inf, value.plus_inf))
        found = found._replace(minus_inf=low, plus_inf=high)
        return held(found, dtype, 0.0 if found.exact else ranges.DIVISION_ERROR)

    def term(self, term: Term) -> Range:
        if term not in self._known:
            self._known[term] = self._computed(term).finite
        return self._known[term]

    def _computed(self, term: Term) -> Range:
        found = self._plain(term)
        # A choice that floats make may go either way.
        decided = any(arg.sort is not Sort.REAL and "real" in arg.names for arg in term.args)
        return found._replace(exact=False, tiny=0.0).within(-inf, inf) if decided else found

    def _plain(self, term: Term) -> Range:
        if term.op in ("var", "app"):
            return self._unknown(term)
        if term.op == "const":
            lo, hi = ranges.enclosed(term.data)
            return point(lo) if lo == hi else between(lo, hi)
        if term.op == "pi":
            return between(math.pi, math.nextafter(math.pi, inf))
        if term.op == "real":
            return of_integer(term.args[0])
        parts = [self.term(arg) for arg in term.args if arg.sort is Sort.REAL]
        if spoilt := next((part for part in parts if part.lost or part.overflows), None):
            assert spoilt.blame is not None
            return ranges.lost(spoilt.blame)
        found = _applied(term, parts)
        if found.overflows:
            raise Trouble(HazardKind.OVERFLOW, UNBOUNDED)
        return found


def _applied(term: Term, parts: list[Range]) -> Range:
    if term.op == "add":
        return held(reduce(ranges.add, parts), "fp32")
    if term.op == "mul":
        repeated = len(parts) == 2 and term.args[0] is term.args[1]
        return held(ranges.square(parts[0]) if repeated else reduce(ranges.mul, parts), "fp32")
    if term.op == "ite":
        return join(*parts)
    if term.op in ("larger", "top"):
        return join(*parts, point(0))
    if term.op == "sum":
        return join(ranges.repeated(parts[0], LARGEST_SPAN), point(0))._replace(exact=False)
    if term.op == "pow" and term.data.denominator <= 2 and abs(term.data) <= 8:
        base = parts[0] if term.data.denominator == 1 else FUNCTIONS["sqrt"](parts[0], "fp64")
        base = base if term.data > 0 else ranges.reciprocal(base)
        count = abs(term.data.numerator)
        return reduce(ranges.mul, [base if count % 2 else ranges.absolute(base)] * count)
    name = term.data if term.op == "fn" else term.op
    if name in dtypes.FP8:
        return held(parts[0], name)
    if name in FUNCTIONS:
        return FUNCTIONS[name](parts[0], "fp32")
    raise Trouble(HazardKind.UNBOUNDED, UNBOUNDED)
