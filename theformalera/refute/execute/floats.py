"""Real arithmetic in float64, with a running bound on each lane's error.

A lane whose value over the reals cannot be told (after an overflow, say, or a comparison of two
numbers closer than their errors) becomes UNSURE. NaN and infinity remain only where they are exact.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from theformalera.refute.tiles import SERIOUS, UNSURE, Array, ConcreteTile, where, worst

EPSILON = 2.0**-52
TINY = 1e-200
"""Stands for whatever an underflow has lost."""

_ROUNDINGS = 16 * EPSILON


def number(value: float) -> ConcreteTile:
    """A constant, which is exact if it is a short binary fraction."""
    data = np.float64(value)
    exact = not math.isfinite(value) or np.float32(math.frexp(value)[0]) == math.frexp(value)[0]
    return ConcreteTile(data, None, None if exact else np.float64(4 * EPSILON * abs(value)))


def _settle(
    data: Array, slack: Array, operands: tuple[ConcreteTile, ...], pole: Any = None
) -> ConcreteTile:
    """Finish an operation. `pole()` gives the lanes where finite operands truly give no number."""
    taint = worst(*(x.taint for x in operands))
    if math.isfinite((data if slack is None else data + slack).sum()):
        return ConcreteTile(data, taint, slack)
    finite = np.isfinite(data)
    sound = np.True_
    for x in operands:
        sound = sound & np.isfinite(x.data)
    lost = ~finite & sound & (True if pole is None else ~pole())
    if not sound.all():
        # An infinity times a number of unknown sign, and the like.
        vague = [np.abs(x.data) < x.slack for x in operands if x.slack is not None]
        lost = lost | (~sound & np.logical_or.reduce(np.broadcast_arrays(False, *vague)))
    if slack is not None:
        lost = lost | (finite & sound & ~np.isfinite(slack))
        slack = np.where(finite & np.isfinite(slack), slack, 0.0)
    return ConcreteTile(data, worst(taint, where(lost, UNSURE)), slack)


def _slack(x: ConcreteTile) -> Array:
    return 0.0 if x.slack is None else x.slack


def _short(x: ConcreteTile) -> bool:
    """Whether a tile is exact, with so few digits that a product of two such is exact too."""
    return x.slack is None and bool((x.data.astype(np.float32) == x.data).all())


def neg(x: ConcreteTile) -> ConcreteTile:
    return ConcreteTile(-x.data, x.taint, x.slack)


def absolute(x: ConcreteTile) -> ConcreteTile:
    return ConcreteTile(np.abs(x.data), x.taint, x.slack)


def add(a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
    data = a.data + b.data
    if a.slack is None and b.slack is None:
        part = data - a.data
        slack = np.abs((a.data - (data - part)) + (b.data - part))
        slack = slack if slack.any() else None
    else:
        slack = EPSILON * np.abs(data) + (_slack(a) + _slack(b))
    if math.isfinite(data.sum()):
        return ConcreteTile(data, worst(a.taint, b.taint), slack)
    finite = np.isfinite(data)
    lost = where(~finite & np.isfinite(a.data) & np.isfinite(b.data), UNSURE)
    slack = None if slack is None else np.where(finite, slack, 0.0)
    return ConcreteTile(data, worst(a.taint, b.taint, lost), slack)


def sub(a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
    return add(a, neg(b))


def mul(a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
    data = a.data * b.data
    if _short(a) and _short(b):
        return _settle(data, None, (a, b))
    x, y = np.abs(a.data), np.abs(b.data)
    wide_x, wide_y = x + _slack(a), y + _slack(b)
    slack = (EPSILON * x + _slack(a)) * wide_y + TINY * ((wide_x > 0) & (wide_y > 0))
    return _settle(data, slack if b.slack is None else slack + x * b.slack, (a, b))


def div(a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
    data = a.data / b.data
    size = np.abs(data)
    least = np.maximum(np.abs(b.data) - 2 * _slack(b), 0.0)
    slack = (_slack(a) + size * _slack(b)) / least + EPSILON * size + TINY * (a.data != 0)
    if _short(a) and _short(b):
        whole = (data.astype(np.float32) == data) & (data * b.data == a.data)
        slack = None if whole.all() else np.where(whole, 0.0, slack)

    def pole() -> Array:
        return (b.data == 0) & (_slack(b) == 0) & (np.abs(a.data) >= 2 * _slack(a))

    return _settle(data, slack, (a, b), pole)


def larger(a: ConcreteTile, b: ConcreteTile, drops_nan: bool) -> ConcreteTile:
    data = (np.fmax if drops_nan else np.maximum)(a.data, b.data)
    slack = None
    if a.slack is not None or b.slack is not None:
        # An operand that is surely the smaller one adds nothing to the error.
        reach = [np.where(x.data + _slack(x) >= data, _slack(x), 0.0) for x in (a, b)]
        slack = np.maximum(*reach)
        slack = slack if slack.any() else None
    return ConcreteTile(data, worst(a.taint, b.taint), slack)


def smaller(a: ConcreteTile, b: ConcreteTile, drops_nan: bool) -> ConcreteTile:
    return neg(larger(neg(a), neg(b), drops_nan))


def compare(
    test: Callable[[Array, Array], Array], a: ConcreteTile, b: ConcreteTile
) -> ConcreteTile:
    taint = worst(a.taint, b.taint)
    if a.slack is not None or b.slack is not None:
        slack = _slack(a) + _slack(b)
        close = (np.abs(a.data - b.data) <= slack) & (slack > 0)
        taint = worst(taint, where(close & ~_is_copy(a, b), UNSURE))
    return ConcreteTile(test(a.data, b.data), taint)


def _is_copy(a: ConcreteTile, b: ConcreteTile) -> Array:
    """A cut-off that was picked from a row meets itself: all 53 bits are in use, and all agree."""
    is_full = np.frexp(a.data)[0] * 2.0**32 % 1 != 0
    is_sharp = np.maximum(_slack(a), _slack(b)) < 2.0**-36 * np.abs(a.data)
    return (a.data == b.data) & is_full & is_sharp & (_slack(a) > 0) & (_slack(b) > 0)


def apply(
    function: Callable[..., Array], *operands: ConcreteTile, steps: bool = False
) -> ConcreteTile:
    """Apply a function that is monotonic across an error, or `steps` from one value to the next."""
    values = [x.data for x in operands]
    data = function(*values)
    slack = None if steps else _ROUNDINGS * np.abs(data)
    if slack is not None:
        # These are the points at which a library function is 0 without having underflowed.
        slack = slack + TINY * ((values[0] != 0) & (values[0] != 1) & np.isfinite(values[0]))
        if len(operands) == 1 and function in (np.exp, np.exp2):
            slack = np.where(values[0] == 0, 0.0, slack)
            slack = slack if slack.any() else None
    steady = np.True_
    for n, x in enumerate(operands):
        if x.slack is None:
            continue
        reach = np.where(x.slack > 0, x.slack + 2 * EPSILON * np.abs(x.data), 0.0)
        lo, hi = (function(*values[:n], x.data + r, *values[n + 1 :]) for r in (-reach, reach))
        moved = np.maximum(np.abs(lo - data), np.abs(hi - data))
        slack = moved if slack is None else slack + moved
        steady = steady & ((x.slack == 0) | (np.isnan(lo) & np.isnan(hi)))

    def pole() -> Array:
        # Far from 0, an infinity is an overflow and not a pole.
        return steady & (np.isnan(data) | (np.abs(values[0]) <= 1) & _near_poles(values[0]))

    return _settle(data, slack, operands, pole)


def _near_poles(x: Array) -> Array:
    return (x == 0) | (np.abs(x) == 1)


def total(x: ConcreteTile, axis: int) -> ConcreteTile:
    """Sum a tile whose arrays have its whole shape."""
    data, sizes = x.data.sum(axis), np.abs(x.data).sum(axis)
    slack = EPSILON * np.maximum(np.count_nonzero(x.data, axis) - 1, 0) * sizes
    slack = slack if x.slack is None else slack + x.slack.sum(axis)
    taint = None if x.taint is None else x.taint.max(axis)
    if x.slack is None and sizes.max() < 2**24 and (x.data == np.rint(x.data)).all():
        return ConcreteTile(data, taint)
    return _summed(data, slack, taint, lambda: np.isfinite(x.data).all(axis))


def top(x: ConcreteTile, axis: int, drops_nan: bool) -> ConcreteTile:
    """The maximum of a tile whose arrays have its whole shape."""
    data = (np.fmax if drops_nan else np.maximum).reduce(x.data, axis)
    slack = None
    if x.slack is not None:
        slack = np.where(x.data + x.slack >= np.expand_dims(data, axis), x.slack, 0.0).max(axis)
    return ConcreteTile(data, None if x.taint is None else x.taint.max(axis), slack)


def in_order(x: ConcreteTile, descending: bool, count: int) -> ConcreteTile:
    """The first of each row, sorted. The entry of a rank errs by no more than the worst does."""
    data = np.sort(x.data)[..., :: -1 if descending else 1][..., :count]
    taint = worst(x.taint, where(np.isnan(x.data), UNSURE))
    taint, slack = (None if a is None else a.max(-1, keepdims=True) for a in (taint, x.slack))
    return ConcreteTile(data, taint, slack)


def dot(a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
    """The matrix product of tiles whose arrays have their whole shapes."""
    x, y = np.abs(a.data), np.abs(b.data)
    data = a.data @ b.data
    slack = (EPSILON * x.shape[-1] * x + _slack(a)) @ (y if b.slack is None else y + b.slack)
    slack = slack if b.slack is None else slack + x @ b.slack
    sides = ((a.taint, -1), (b.taint, -2))
    taint = worst(*(None if t is None else t.max(axis, keepdims=True) for t, axis in sides))

    def sound() -> Array:
        return np.isfinite(x).all(-1, keepdims=True) & np.isfinite(y).all(-2, keepdims=True)

    if not (math.isfinite(x.sum()) and math.isfinite(y.sum())):
        # Some BLAS libraries skip zeros, and so lose 0 * NaN.
        data = np.einsum("...ik,...kj->...ij", a.data, b.data)
    return _summed(data, slack, taint, sound)


def _summed(data: Array, slack: Array, taint: Array, sound: Callable[[], Array]) -> ConcreteTile:
    if not math.isfinite(slack.sum()):
        lost = ~np.isfinite(slack)
        taint = worst(taint, where(lost & (sound() | np.isfinite(data)), UNSURE))
        slack = np.where(lost, 0.0, slack)
    return ConcreteTile(data, taint, slack)


def explained(x: ConcreteTile, taint: Callable[[], int]) -> ConcreteTile:
    """Give an origin to each new NaN, and drop it from the lanes that are numbers again."""
    if x.taint is None and not math.isnan(x.data.sum()):
        return x
    old = 0 if x.taint is None else x.taint
    odd = np.isnan(x.data)
    new = np.where(~odd & (old < SERIOUS), 0, old)
    fresh = odd & (new == 0)
    new = np.where(fresh, taint(), new) if fresh.any() else new
    return ConcreteTile(x.data, new if new.any() else None, x.slack)


def _scalar(function: Callable[[float], float]) -> Callable[[Array], Array]:
    def guarded(x: float) -> float:
        try:
            return function(x)
        except (ValueError, OverflowError):
            return math.inf

    lifted = np.frompyfunc(guarded, 1, 1)
    return lambda x: np.asarray(lifted(x), np.float64)


_erf, _erfc = _scalar(math.erf), _scalar(math.erfc)

SMOOTH: dict[str, Callable[..., Array]] = {
    "exp": np.exp,
    "exp2": np.exp2,
    "exp10": lambda x: 10.0**x,
    "expm1": np.expm1,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "cbrt": np.cbrt,
    "rcbrt": lambda x: 1 / np.cbrt(x),
    "rcp": lambda x: 1 / x,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "erf": _erf,
    "erfc": _erfc,
    "normcdf": lambda x: _erfc(-x * 0.5**0.5) / 2,
    "lgamma": _scalar(math.lgamma),
    "hypot": np.hypot,
    "pow": np.power,
}
"""Functions by their names in C."""

STEPPED: dict[str, Callable[..., Array]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "rint": np.rint,
    "nearbyint": np.rint,
    "round": lambda x: np.trunc(x) + np.trunc(2 * (x - np.trunc(x))),
    "fmod": np.fmod,
    "copysign": np.copysign,
    "saturate": lambda x: np.clip(np.nan_to_num(x), 0.0, 1.0),
}
"""Functions that float64 computes exactly."""
