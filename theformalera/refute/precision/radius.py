"""Evaluates a spec together with how far honest rounding may move it.

Each real is an interval around its value, which every input and operation widens by `SAFETY`
roundings. A comparison or a floor that its interval leaves open may go either way.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np

from theformalera import dtypes
from theformalera.core.terms import binders, reals
from theformalera.core.terms.core import Sort, Term, subterms
from theformalera.core.terms.evaluate import FUNCTIONS, Functions, Scope
from theformalera.refute.tiles import Array

SAFETY = 4
FLOOR = 2.0**-20
"""The absolute error that an approximate tanh, sigmoid, erf, logarithm or cosine may have."""
_FP32 = 2.0**-24
_INTERVAL = np.dtype([(field, np.float64) for field in ("value", "lo", "hi", "size")])
"""`size` is the sum of the sizes of the value's terms."""


class Roundoff(NamedTuple):
    """What one rounding may lose."""

    relative: float
    absolute: float


class Estimate(NamedTuple):
    value: Array
    radius: Array
    """Infinite where nothing is known."""
    size: Array


def estimate(
    term: Term, variables: Mapping[str, Any], functions: Functions, roundoff: Roundoff
) -> Estimate:
    """As `evaluate`, with a radius. The value may be wrong only where the radius is infinite."""
    with np.errstate(all="ignore"):
        scope = _Intervals(None, {}, functions, _INTERVAL)
        scope.roundoff = roundoff
        given = {v: np.asarray(variables[v.data]) for v in term.free}
        inner = scope.within(
            {v: scope.rounded(*[x] * 4) if v.sort is Sort.REAL else x for v, x in given.items()}
        )
        found = inner.value(term)
        if term.sort is not Sort.REAL:
            return Estimate(found, inner.doubt(term), np.abs(found))
        value, lo, hi, size = _parts(found)
        radius = np.maximum(hi - value, value - lo)
        return Estimate(value, np.where(np.isnan(radius), np.inf, radius), size)


def _interval(*parts: Array) -> Array:
    whole = np.empty(np.broadcast(*parts).shape, _INTERVAL)
    whole["value"], whole["lo"], whole["hi"], whole["size"] = parts
    return whole


def _parts(x: Array) -> tuple[Array, Array, Array, Array]:
    return x["value"], x["lo"], x["hi"], np.abs(x["size"])


def _unless(doubt: Array, x: Array) -> Array:
    """The interval, or where there is doubt, all the reals."""
    if not np.any(doubt):
        return x
    value, lo, hi, size = _parts(x)
    return _interval(value, np.where(doubt, -np.inf, lo), np.where(doubt, np.inf, hi), size)


@cache
def _is_copied(term: Term) -> bool:
    """Whether a real is only ever an input's entry or a constant, which compare exactly."""
    match term.op:
        case "const" | "var":
            return True
        case "app":
            return bool(term.data != binders.PREVIOUS)
        case "mul":
            return (
                len(term.args) == 2 and term.args[0] is reals.MINUS_ONE and _is_copied(term.args[1])
            )
        case "ite" | "larger" | "top":
            return all(_is_copied(x) for x in term.args if x.sort is Sort.REAL)
    return False


@cache
def _is_whole(term: Term) -> bool:
    """Whether a real is an integer by its form, as a count's terms are."""
    if term.op == "ite":
        return all(map(_is_whole, term.args[1:]))
    return term.op == "real" or term.op == "const" and term.data.denominator == 1


@cache
def _is_exponential(term: Term) -> bool:
    """Whether a real is a weight of a softmax, or their total, which any real softmax rescales."""
    if term.op in ("pow", "sum", "ite", "add"):
        parts = [x for x in term.args if x.sort is Sort.REAL and x is not reals.ZERO]
        return all(map(_is_exponential, parts))
    return term.op == "exp"


@cache
def _is_sigmoid(term: Term) -> bool:
    inner = term.args[0]
    parts = {x.op for x in inner.args} if inner.op == "add" else set()
    return bool(term.data == -1 and parts == {"exp", "const"})


@cache
def _tests_reals(term: Term) -> bool:
    return any(t.op in ("pos", "zero", "floor") for t in subterms(term))


class _Intervals(Scope):
    roundoff: Roundoff

    def within(self, bound: dict[Term, Array]) -> _Intervals:
        inner = _Intervals(self, bound, self.functions, self.dtype)
        inner.roundoff = self.roundoff
        return inner

    def rounded(self, value: Array, lo: Array, hi: Array, size: Array, more: Array = None) -> Array:
        """Widen an interval by a rounding, and by `more` or else by an underflow."""
        share = SAFETY * self.roundoff.relative
        if more is None:
            more = SAFETY * self.roundoff.absolute * ((lo != 0) | (hi != 0))
        return _interval(value, lo - share * abs(lo) - more, hi + share * abs(hi) + more, size)

    def _compute(self, term: Term) -> Any:
        if term.op in ("pos", "zero", "floor"):
            x = self.value(term.args[0])["value"]
            if term.op == "floor":
                return np.floor(np.nan_to_num(x, posinf=0, neginf=0).clip(-(2.0**62), 2.0**62))
            return x > 0 if term.op == "pos" else x == 0
        if term.op == "exists":
            return self._exists(term)[0]
        if term.sort is not Sort.REAL or term.op == "fold" or term.data == binders.PREVIOUS:
            return super()._compute(term)
        match term.op:
            case "const" | "pi":
                number = np.pi if term.op == "pi" else float(max(-1e308, min(term.data, 1e308)))
                return _interval(*[number] * 4)
            case "ite":
                return self._choice(*term.args)
            case "sum" | "top":
                return self._total(term)
            case "nth":
                return self._position(term)
        args = [self.value(arg) for arg in term.args]
        match term.op:
            case "app":
                entry = self.rounded(*[np.asarray(self.functions[term.data](*args), float)] * 4)
                return _unless(self._any_doubt(term.args), entry)
            case "real":
                x, doubt = args[0].astype(float), self.doubt(term.args[0])
                reach = doubt + SAFETY * _FP32 * abs(x) * (abs(x) > 1 / _FP32)
                return _interval(x, x - reach, x + reach, x)
            case "add":
                value, lo, hi, size = (sum(x) for x in zip(*map(_parts, args), strict=True))
                return self.rounded(value, lo, hi, size, 0)
            case "mul":
                return self._product(term, args)
            case "larger":
                return _unless(self._any_doubt(term.args[::2]), _larger(term, *args))
            case "pow":
                return self._power(term, *args)
            case "exp" | "log" | "fn":
                return self._function(term, *args)
        raise ValueError(f"a term with the operator '{term.op}' has no fixed value")

    def _choice(self, condition: Term, a: Term, b: Term) -> Array:
        taken, doubt = self.value(condition), self.doubt(condition) > 0
        if not np.any(doubt) and (taken.all() or not taken.any()):
            return self.value(a if taken.all() else b)
        x, y = self.value(a), self.value(b)
        value, lo, hi, size = _parts(np.where(taken, x, y))
        lo = np.where(doubt, np.minimum(x["lo"], y["lo"]), lo)
        return _interval(value, lo, np.where(doubt, np.maximum(x["hi"], y["hi"]), hi), size)

    def _product(self, term: Term, args: list[Array]) -> Array:
        if len(args) == 2 and term.args[0] is reals.MINUS_ONE:
            value, lo, hi, size = _parts(args[1])
            return _interval(-value, -hi, -lo, size)
        result = args[0]
        for factor in args[1:]:
            (value, lo, hi, size), (other, low, high, terms) = _parts(result), _parts(factor)
            ends = lo * low, lo * high, hi * low, hi * high
            lo, hi = reduce(np.minimum, ends), reduce(np.maximum, ends)
            result = self.rounded(value * other, lo, hi, size * terms, 0)
        # The factors may be taken in any order, so any of them may magnify an underflow.
        plain = (x for t, x in zip(term.args, args, strict=True) if not _is_exponential(t))
        gain = reduce(np.multiply, (np.maximum(abs(x["value"]), 1) for x in plain), 1.0)
        value, lo, hi, size = _parts(result)
        lost = SAFETY * self.roundoff.absolute * gain
        lo = np.where(lo >= 0, np.maximum(lo - lost, 0), lo - lost)
        return _interval(value, lo, hi + lost, size)

    def _power(self, term: Term, x: Array) -> Array:
        (value, lo, hi, size), p = _parts(x), float(term.data)
        whole = term.data.denominator == 1
        lo = lo if whole else np.maximum(lo, 0)
        ends, across = (lo**p, hi**p), (lo <= 0) & (hi >= 0)
        result, low, high = value**p, np.minimum(*ends), np.maximum(*ends)
        size = size**p if whole and p > 0 else result
        if p > 0:
            return self.rounded(result, np.where(across, np.minimum(low, 0), low), high, size)
        # A quotient is rounded once, as a product.
        more = FLOOR * _is_sigmoid(term)
        inverse = _interval(result, low - more, high + more, size)
        return _unless(across, inverse if p == -1 else self.rounded(result, low, high, size))

    def _function(self, term: Term, x: Array) -> Array:
        value, lo, hi, _ = _parts(x)
        if term.op == "exp":
            result = np.exp(value)
            # Below float64's own range, the value is lost.
            low, high = np.where(lo < -700, 0, np.exp(lo)), np.exp(np.maximum(hi, -700))
            return self.rounded(result, low, high, result, 0)
        function = np.log if term.op == "log" else FUNCTIONS[term.data]
        result = function(value)
        if term.data in ("sin", "cos"):
            reach = np.minimum(hi - lo, 2)
            return self.rounded(result, result - reach, result + reach, result, FLOOR)
        if term.data in ("asin", "acos"):
            lo, hi = np.clip(lo, -1, 1), np.clip(hi, -1, 1)
        ends = result, function(lo), function(hi)
        lo, hi = reduce(np.minimum, ends), reduce(np.maximum, ends)
        if term.data in dtypes.FP8:
            return _interval(result, lo, hi, result)
        return self.rounded(result, lo, hi, result, FLOOR)

    def _lanes(self, term: Term) -> Any:
        """For each chunk of a binder: its scope, its axes, its guard and the doubt in that."""
        for scope in self._chunks(term, term.data):
            assert isinstance(scope, _Intervals)
            axes = tuple(range(scope.rank - self.rank))
            lengths = np.broadcast_shapes(*(scope.value(v).shape for v in term.data))[: len(axes)]
            grid = np.empty((*lengths, *[1] * self.rank), bool)
            guard, doubt = scope.value(term.args[0]), scope.doubt(term.args[0]) > 0
            yield scope, axes, *np.broadcast_arrays(guard, doubt, grid)[:2]

    def _exists(self, term: Term) -> tuple[Array, Array]:
        """Whether it holds, and whether that is in doubt."""
        found = sure = unsure = np.False_
        for _, axes, guard, doubt in self._lanes(term):
            found, unsure = found | guard.any(axes), unsure | doubt.any(axes)
            sure = sure | (guard & ~doubt).any(axes)
        return found, unsure & ~sure

    def _total(self, term: Term) -> Array:
        adds = term.op == "sum"
        combine, blank = (np.add, 0) if adds else (np.maximum, -np.inf)
        totals: list[Array] = [blank] * 5
        count, unsure = np.int64(0), np.False_
        for scope, axes, guard, doubt in self._lanes(term):
            count, unsure = count + guard.sum(axes), unsure | doubt.any(axes)
            if guard.any():
                parts = _parts(scope.value(term.args[1]))
                found = (np.where(guard, x, blank) for x in (*parts, abs(parts[0])))
                pairs = zip(totals, found, strict=True)
                totals = [combine(total, combine.reduce(x, axes)) for total, x in pairs]
        value, lo, hi, size, terms = (np.where(count > 0, x, 0.0) for x in totals)
        if adds and _is_whole(term.args[1]) and np.all(terms <= 1 / _FP32):
            result = _interval(value, lo, hi, size)
        elif adds:
            result = self.rounded(value, lo, hi, size, SAFETY * count * _FP32 * terms)
        else:
            result = _interval(value, lo, hi, value)
        return _unless(unsure, result)

    def _key(self, term: Term) -> Array:
        return self.value(term)["value"]

    def _position(self, term: Term) -> Array:
        """Rounding may reorder keys that are computed."""
        guard, key, rank, _ = term.args
        exact = (_is_copied(key) or _is_whole(key)) and not any(map(_tests_reals, (guard, key)))
        return _unless((self.doubt(rank) > 0) | (not exact), _interval(*[self._nth(term)] * 4))

    def _any_doubt(self, terms: tuple[Term, ...]) -> Array:
        return reduce(np.logical_or, (self.doubt(t) > 0 for t in terms), np.False_)

    def doubt(self, term: Term) -> Array:
        """How far an integer may be from its value. For a condition, 1 where it is open."""
        if not _tests_reals(term):
            return np.float64(0)
        scope, key = self.home(term), (term,)
        assert isinstance(scope, _Intervals)
        known: dict[Any, Array] = scope.known
        if key not in known:
            known[key] = np.asarray(scope._doubt(term), float)
        return known[key]

    def _doubt(self, term: Term) -> Array:
        match term.op:
            case "pos" | "zero" | "floor":
                (x,) = term.args
                value, lo, hi, _ = _parts(self.value(x))
                if term.op == "floor":
                    reach = np.maximum(
                        np.floor(hi) - np.floor(value), np.floor(value) - np.floor(lo)
                    )
                    return np.where(np.isnan(reach), np.inf, reach)
                if all(map(_is_copied, x.args if x.op == "add" and len(x.args) == 2 else (x,))):
                    return 0
                return ~((lo > 0) | (hi < 0) | (lo == hi))
            case "exists":
                return self._exists(term)[1]
            case "and" | "or":
                deciding = term.op == "or"
                settled = ((self.value(t) == deciding) & (self.doubt(t) == 0) for t in term.args)
                return self._any_doubt(term.args) & ~reduce(np.logical_or, settled)
            case "ite":
                condition, a, b = term.args
                apart = abs(self.value(a).astype(float) - self.value(b))
                return np.maximum(self.doubt(a), self.doubt(b)) + apart * self.doubt(condition)
            case "min" | "max":
                return reduce(np.maximum, map(self.doubt, term.args))
            case "poly" if all(len(monomial) < 2 for monomial in term.poly):
                return sum(abs(c) * self.doubt(m[0]) for m, c in term.poly.items() if m)
        unsure = self._any_doubt(term.args)
        return unsure if term.sort is Sort.BOOL else np.where(unsure, np.inf, 0)


def _larger(term: Term, has_a: Array, a: Array, has_b: Array, b: Array) -> Array:
    value, lo, hi = (np.maximum(a[field], b[field]) for field in ("value", "lo", "hi"))
    is_size = term.args[3] is reals.neg(term.args[1])
    both = _interval(
        value, np.maximum(lo, 0) if is_size else lo, hi, a["size"] if is_size else value
    )
    return np.where(has_a & has_b, both, np.where(has_a, a, np.where(has_b, b, np.zeros_like(b))))
