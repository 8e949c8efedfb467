"""Bounds on a tile's values, and the arithmetic of those bounds.

A kernel runs twice in the mind: on floats, and over the reals as the proof reads it. A `Range`
holds of both runs, in each lane that is used and that the proof does not take for garbage.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache, reduce
from math import inf
from typing import NamedTuple

from theformalera import dtypes
from theformalera.core.outcome import Hazard, HazardKind

DIVISION_ERROR = 2.0**-21
_NEGLIGIBLE = 2.0**-60
"""A quotient this small may become 0 because its divisor overflowed."""


class Trouble(Exception):
    """An operation may give NaN, or lose its value. With no kind, an earlier overflow is why."""

    def __init__(self, kind: HazardKind | None = None, message: str = "") -> None:
        super().__init__(message)
        self.kind, self.message = kind, message


class Range(NamedTuple):
    """By default there is no value at all."""

    lo: float = inf
    hi: float = -inf
    """Bounds on all but the infinities that both runs have. An infinite one is an overflow."""
    tiny: float = inf
    """If above 0: the runs agree in sign, and a value is 0 or at least this large."""
    minus_inf: bool = False
    plus_inf: bool = False
    """Both runs may have this infinity, in the same lanes."""
    past: float = inf
    """A float that overflowed stands for a value at least this large."""
    exact: bool = True
    """The runs have the same value."""
    grain: float = inf
    """Each float is a multiple of this power of two."""
    digits: float = 0
    """Each float is a power of two times an integer of at most `2 ** digits`."""
    rounds: bool = False
    """The last operation may have rounded."""
    lost: bool = False
    """Nothing is known, and the float may be NaN."""
    blame: Hazard | None = None
    """Why it is lost, or has overflowed."""

    @property
    def empty(self) -> bool:
        return self.lo > self.hi

    @property
    def size(self) -> float:
        return max(-self.lo, self.hi, 0)

    @property
    def overflows(self) -> bool:
        return self.size == inf

    @property
    def has_zero(self) -> bool:
        return self.lo <= 0 <= self.hi

    @property
    def infinite(self) -> bool:
        return self.minus_inf or self.plus_inf

    @property
    def finite(self) -> Range:
        """Without the infinities that both runs have."""
        return self._replace(minus_inf=False, plus_inf=False) if self.infinite else self

    def has_digits(self, digits: int) -> bool:
        """Whether so many binary digits hold each float."""
        return self.digits <= digits or self.size <= self.grain * 2**digits

    def within(self, lo: float, hi: float) -> Range:
        """With these bounds too, which must be known to hold."""
        lo, hi = max(self.lo, lo), min(self.hi, hi)
        lo, hi = max(lo, self.tiny) if lo > 0 else lo, min(hi, -self.tiny) if hi < 0 else hi
        if lo > hi:
            return self._replace(lo=inf, hi=-inf, tiny=inf)
        return self._replace(lo=lo, hi=hi, tiny=inf if lo == hi == 0 else max(self.tiny, lo, -hi))


EMPTY = Range()
_ANY = Range(-inf, inf, 0.0, exact=False, grain=0.0, digits=inf)


def lost(blame: Hazard) -> Range:
    return _ANY._replace(past=0.0, lost=True, blame=blame)


def between(lo: float, hi: float, tiny: float = 0.0, past: float = inf) -> Range:
    """Any reals within the bounds."""
    return _ANY._replace(tiny=tiny, past=past).within(lo, hi)


def point(number: float) -> Range:
    """One number, which both runs have."""
    if math.isinf(number):
        return Range(minus_inf=number < 0, plus_inf=number > 0)
    if number == 0:
        return Range(0.0, 0.0)
    top, bottom = abs(number).as_integer_ratio()
    twos = top & -top
    digits = (top // twos - 1).bit_length()
    return Range(number, number, abs(number), grain=twos / bottom, digits=digits)


def join(*ranges: Range) -> Range:
    return reduce(_joined, ranges) if ranges else EMPTY


def _joined(a: Range, b: Range) -> Range:
    if a.lost or b.lost:
        return a if a.lost else b
    return Range(
        min(a.lo, b.lo),
        max(a.hi, b.hi),
        min(a.tiny, b.tiny),
        a.minus_inf or b.minus_inf,
        a.plus_inf or b.plus_inf,
        min(a.past, b.past),
        a.exact and b.exact,
        min(a.grain, b.grain),
        max(a.digits, b.digits),
        blame=a.blame or b.blame,
    )


def enclosed(number: Fraction) -> tuple[float, float]:
    """The doubles on either side of a number."""
    largest = dtypes.FORMATS["fp64"].largest
    if abs(number) > largest:
        return (largest, inf) if number > 0 else (-inf, -largest)
    near = float(number)
    lo = near if near <= number else math.nextafter(near, -inf)
    return lo, near if near >= number else math.nextafter(near, inf)


@lru_cache(maxsize=4096)
def _ends(apply: Callable[..., Fraction | float], x: float, y: float) -> tuple[float, float]:
    if math.isinf(x) or math.isinf(y):
        end = 0.0 if apply is operator.mul and not (x and y) else float(apply(x, y))
        return end, end
    return enclosed(Fraction(apply(Fraction(x), Fraction(y))))


def neg(a: Range) -> Range:
    return a._replace(lo=-a.hi, hi=-a.lo, minus_inf=a.plus_inf, plus_inf=a.minus_inf)


def absolute(a: Range) -> Range:
    return join(a, neg(a)).within(0.0, inf)._replace(minus_inf=False, plus_inf=a.infinite)


def _past_of_sum(a: Range, b: Range) -> float:
    """What an overflow of `a` upwards stands for, once `b` is added."""
    if a.hi < inf:
        return inf
    if b.minus_inf or a.past + b.lo <= 0:
        raise Trouble
    return a.past + min(b.lo, 0)


def add(a: Range, b: Range) -> Range:
    sides = ((a, b), (b, a), (neg(a), neg(b)), (neg(b), neg(a)))
    past = min(_past_of_sum(*side) for side in sides) if a.overflows or b.overflows else inf
    total = EMPTY
    if not (a.empty or b.empty):
        lo, hi = _ends(operator.add, a.lo, b.lo)[0], _ends(operator.add, a.hi, b.hi)[1]
        agree = min(a.lo, b.lo) >= 0 or max(a.hi, b.hi) <= 0 or not (a.size and b.size)
        grain = min(a.grain, b.grain)
        tiny = max(min(a.tiny, b.tiny) if agree else 0.0, grain if a.exact and b.exact else 0.0)
        digits = inf if a.size and b.size else max(a.digits, b.digits)
        total = between(lo, hi, tiny, past)._replace(grain=grain, digits=digits)
    return total._replace(
        minus_inf=a.minus_inf or b.minus_inf,
        plus_inf=a.plus_inf or b.plus_inf,
        exact=a.exact and b.exact,
    )


def sub(a: Range, b: Range) -> Range:
    return add(a, neg(b))


def mul(a: Range, b: Range) -> Range:
    past, signs = inf, set()
    for x, y in ((a, b), (b, a)):
        if x.overflows:
            if y.has_zero:
                raise Trouble
            past = min(past, x.past * y.tiny)
        if x.infinite:
            if not y.tiny:
                raise Trouble(HazardKind.DOMAIN, "an infinity may be multiplied by 0")
            own = [-1] * x.minus_inf + [1] * x.plus_inf
            signs |= {s * t for s in own for t in [-1] * (y.lo < 0) + [1] * (y.hi > 0)}
    product = EMPTY
    if not (a.empty or b.empty):
        ends = [_ends(operator.mul, x, y) for x in a[:2] for y in b[:2]]
        tiny = _ends(operator.mul, a.tiny, b.tiny)[0]
        grain = a.grain * b.grain if a.grain and b.grain else 0.0
        product = between(min(lo for lo, _ in ends), max(hi for _, hi in ends), tiny, past)
        product = product._replace(grain=grain, digits=a.digits + b.digits)
    return product._replace(minus_inf=-1 in signs, plus_inf=1 in signs, exact=a.exact and b.exact)


def square(a: Range) -> Range:
    return mul(absolute(a), absolute(a))


def reciprocal(a: Range) -> Range:
    """Where both runs divide by 0 or by an infinity, the proof has garbage."""
    if not a.tiny:
        raise Trouble(HazardKind.UNDERFLOW, "a divisor may be 0 in floats")
    if a.lo == a.hi and a.exact and not a.digits and dtypes.FORMATS["fp32"].normal <= a.size:
        return point(1 / a.lo)

    def side(x: Range) -> Range:
        if x.hi < x.tiny:
            return EMPTY
        ends = (_ends(operator.truediv, 1.0, end) for end in (x.hi, x.tiny))
        return between(next(ends)[0], next(ends)[1])

    return join(side(a), neg(side(neg(a))))


def div(a: Range, b: Range) -> Range:
    if b.overflows and a.size > _NEGLIGIBLE * b.past:
        raise Trouble
    inverse = reciprocal(b)
    if b.size > 2.0**126:  # A fast division then gives 0.
        inverse = join(inverse, between(0.0, 0.0)._replace(tiny=0.0))
    return mul(a, inverse)


def maximum(a: Range, b: Range) -> Range:
    if any(x.overflows and x.past < y.size for x, y in ((a, b), (b, a))):
        raise Trouble
    both = join(a, b)
    floors = [-inf if x.minus_inf else x.lo for x in (a, b)]
    return both.within(max(floors), inf)._replace(minus_inf=a.minus_inf and b.minus_inf)


def minimum(a: Range, b: Range) -> Range:
    return neg(maximum(neg(a), neg(b)))


def repeated(a: Range, count: float) -> Range:
    """The sum of from 1 to `count` values, with no rounding."""
    if a.overflows and a.lo < 0 < a.hi:
        raise Trouble
    most = mul(a.finite, between(1.0, count))
    most = most._replace(tiny=0.0) if a.lo < 0 < a.hi else most
    return most._replace(exact=a.exact, grain=a.grain)


def total(a: Range, count: float, dtype: str) -> Range:
    """The same in floats and in any order, before the last rounding.

    An addition errs by one step of its result at most, and by no more than its smaller operand.
    """
    form = dtypes.FORMATS[dtype]
    if count * a.size > a.grain * 2**form.digits:
        count *= min(math.exp(min(count * 2.0 ** (2 - form.digits), 100)), count)
    return cancelling(repeated(a, count), dtype)


def cancelling(a: Range, dtype: str) -> Range:
    """A sum of terms of both signs may be small, though a part of it overflows."""
    if a.lo < 0 < a.hi and a.size > dtypes.FORMATS[dtype].largest:
        raise Trouble(HazardKind.OVERFLOW, f"a sum may overflow {dtype}")
    return a


def held(a: Range, dtype: str, error: float = 0.0) -> Range:
    """The result of an operation, rounded to its type. `error` is a share that it may be off by."""
    form = dtypes.FORMATS[dtype]
    if dtype in dtypes.FP8:
        return _saturated(a, form)
    short = a.has_digits(form.digits)
    if a.empty or (not error and short and a.grain >= form.least and a.size <= form.largest):
        return a._replace(rounds=False, digits=min(a.digits, form.digits))

    def up(x: float) -> float:
        if x < 0:
            return -down(-x)
        x = max(x, form.nearest(x * (1 + error)))
        return inf if x > form.largest else x

    def down(x: float) -> float:
        if x < 0:
            return -up(-x)
        x = min(x, form.nearest(x * (1 - error)), form.largest)
        # Library functions flush the subnormals of fp32.
        return x if x >= (form.least if dtype == "fp16" else form.normal) else 0.0

    result = between(down(a.lo), up(a.hi), down(a.tiny))
    return result._replace(
        minus_inf=a.minus_inf,
        plus_inf=a.plus_inf,
        past=min(a.past, form.largest) if result.overflows else inf,
        grain=form.least if error else max(a.grain, form.least),
        digits=form.digits,
        rounds=True,
    )


def _saturated(a: Range, form: dtypes.Format) -> Range:
    """Both runs round to a type of 8 bits."""
    if a.overflows and a.past < form.largest:
        raise Trouble
    ends = [*([] if a.empty else a[:2]), *[-inf] * a.minus_inf, *[inf] * a.plus_inf]
    if not ends:
        return EMPTY
    lo, hi, tiny = (
        form.nearest(max(-form.largest, min(x, form.largest)))
        for x in (min(ends), max(ends), a.tiny)
    )
    short = a.has_digits(form.digits)
    return between(lo, hi, tiny)._replace(
        exact=a.exact, grain=form.least, digits=form.digits, rounds=not short
    )
