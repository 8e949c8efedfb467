"""The ranges of library functions.

Side conditions: each is within `_ERROR` of its true value, and keeps to the bounds that it has
over the reals at 0 and 1. So `exp(x) <= 1` for `x <= 0`, `exp(0) == 1` and `log(x) >= 0` from 1.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from math import inf

from theformalera import dtypes
from theformalera.core.floats import ranges
from theformalera.core.floats.ranges import EMPTY, Range, Trouble, between, held, join, point
from theformalera.core.outcome import HazardKind

_ERROR = 2.0**-14
_SETTLED = 2.0**11
"""Past this size, exp has vanished or overflowed, and tanh and erf are 1, in every type."""


def _exp(rate: float, a: Range, dtype: str) -> Range:
    if a.past < _SETTLED:
        raise Trouble
    result = EMPTY
    if not a.empty:
        lo, hi = (inf if x * rate > 709 else math.exp(x * rate) for x in a[:2])
        result = held(between(min(lo, 1e300), max(hi, 1e-300)), dtype, _ERROR)
        result = result.within(1.0 if a.lo >= 0 else 0.0, 1.0 if a.hi <= 0 else inf)
    return join(result, point(0)) if a.minus_inf else result


def _signed(what: str, a: Range) -> Range:
    """The operand of a root or a logarithm. An exact one that is below 0 gives garbage."""
    if a.overflows:
        raise Trouble
    if a.lo < 0 and not a.exact:
        raise Trouble(HazardKind.DOMAIN, f"the operand of {what} may round to below 0")
    return a.finite.within(0.0, inf)


def _log(rate: float, a: Range, dtype: str) -> Range:
    a = _signed("a logarithm", a)
    if a.tiny < dtypes.FORMATS[dtype].normal:
        raise Trouble(HazardKind.UNDERFLOW, "the operand of a logarithm may be 0 in floats")
    result = EMPTY
    if a.tiny <= a.hi:
        result = held(between(math.log(a.tiny) / rate, math.log(a.hi) / rate), dtype, _ERROR)
    return result._replace(minus_inf=a.has_zero, exact=False)


def _sqrt(a: Range, dtype: str) -> Range:
    a = _signed("a root", a)
    if a.empty:
        return EMPTY
    a = held(a, dtype, _ERROR)  # A subnormal operand may be flushed.
    return held(between(*map(math.sqrt, a[:3])), dtype, _ERROR)


def _rsqrt(a: Range, dtype: str) -> Range:
    return held(ranges.reciprocal(_sqrt(a, dtype)), dtype, _ERROR)


def _squashed(function: Callable[[float], float], a: Range, dtype: str) -> Range:
    """A rising function with bounds."""
    if a.past < _SETTLED:
        raise Trouble
    ends = [*([] if a.empty else a[:2]), *[-inf] * a.minus_inf, *[inf] * a.plus_inf]
    if not ends:
        return EMPTY
    # An approximate tanh errs by a share of 1, and not of its value.
    lo, hi = function(min(ends)) - 2.0**-9, function(max(ends)) + 2.0**-9
    limit = math.ceil(function(inf))
    return held(between(lo, hi), dtype, _ERROR).within(-limit, limit)


def _wave(a: Range, dtype: str) -> Range:
    if a.overflows:
        raise Trouble
    return held(between(-1.0, 1.0), dtype, _ERROR)


def _whole(a: Range, dtype: str) -> Range:
    """Any way of rounding to an integer."""
    if a.overflows:
        raise Trouble
    if a.empty or (a.grain >= 1 and a.exact):
        return a.finite._replace(rounds=False)
    result = between(float(math.floor(a.lo)), float(math.ceil(a.hi)), float(a.exact))
    return result._replace(exact=a.exact, grain=1.0, digits=a.digits)


def _shifted(function: str, a: Range, dtype: str) -> Range:
    one = point(1.0)
    if function == "log":
        return FUNCTIONS["log"](ranges.add(a, one), dtype)
    return held(ranges.sub(FUNCTIONS["exp"](a, dtype), one), dtype, _ERROR)


def power(a: Range, b: Range, dtype: str) -> Range:
    if b.lo == b.hi == 2:
        return held(ranges.square(a.finite), dtype, _ERROR)
    exponent = held(ranges.mul(_log(1.0, a, dtype).finite, b), dtype, _ERROR)
    if a.lo <= 0:
        raise Trouble(HazardKind.DOMAIN, "the base of a power may not be above 0")
    return _exp(1.0, exponent, dtype)


EXPONENTIALS = {"exp": 1.0, "exp2": math.log(2), "exp10": math.log(10)}
ROUNDINGS = ("floor", "ceil", "trunc", "rint", "round", "nearbyint")
FUNCTIONS: dict[str, Callable[[Range, str], Range]] = {
    **{name: partial(_exp, rate) for name, rate in EXPONENTIALS.items()},
    **{name.replace("exp", "log"): partial(_log, rate) for name, rate in EXPONENTIALS.items()},
    **dict.fromkeys(ROUNDINGS, _whole),
    "expm1": partial(_shifted, "exp"),
    "log1p": partial(_shifted, "log"),
    "sqrt": _sqrt,
    "rsqrt": _rsqrt,
    "rcp": lambda a, dtype: held(ranges.div(point(1.0), a), dtype, ranges.DIVISION_ERROR),
    "tanh": partial(_squashed, math.tanh),
    "erf": partial(_squashed, math.erf),
    "atan": partial(_squashed, math.atan),
    "sin": _wave,
    "cos": _wave,
}
