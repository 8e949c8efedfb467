"""Integers of a true width, which remember their ideal values.

The IR is signless: sums, products, left shifts and narrowings are modular. A lane whose ideal
signed value differs from its machine value is tainted only by a signed use that this changes.
"""

from __future__ import annotations

import operator
from collections.abc import Callable

import numpy as np

from theformalera.refute.tiles import GARBAGE, SERIOUS, Array, ConcreteTile, first, where, worst

Blame = Callable[[str], int]
"""Records an overflow at the current line, and returns its taint."""

_SYMBOLS = {operator.add: "+", operator.sub: "-", operator.mul: "*"}


def wrap(data: Array, bits: int) -> Array:
    """The signed reading of the low bits."""
    if bits == 1:
        return (data & 1).astype(np.bool_)
    return data if bits == 64 else (data << (64 - bits)) >> (64 - bits)


def unsigned(data: Array, bits: int) -> Array:
    return data.astype(np.uint64) & np.uint64(2**bits - 1)


def signed(data: Array) -> Array:
    """The signed reading, in which a true `i1` is -1."""
    return -data.astype(np.int64) if data.dtype == np.bool_ else data


def _peak(data: Array) -> int:
    return abs(int(data)) if data.ndim == 0 else max(int(data.max()), -int(data.min()))


def _ideal(x: ConcreteTile, bits: int) -> Array:
    data = signed(x.data).astype(np.float64)
    return data if x.laps is None else data + x.laps * 2.0**bits


def _lapped(
    data: Array,
    ideal: Array,
    bits: int,
    operands: tuple[ConcreteTile, ...],
    blame: Callable[[Array], int],
) -> ConcreteTile:
    taint = worst(*(x.taint for x in operands))
    laps = np.clip(np.rint((ideal - data) / 2.0**bits), -1e100, 1e100)
    off = laps != 0
    if not off.any():
        return ConcreteTile(data, taint)
    wrapped = worst(np.int64(0), *(x.wrapped for x in operands))
    fresh = off & (wrapped == 0)
    wrapped = np.where(fresh, blame(fresh), wrapped) if fresh.any() else wrapped
    return ConcreteTile(data, taint, None, laps, np.where(off, wrapped, 0))


def modular(
    function: Callable[..., Array], a: ConcreteTile, b: ConcreteTile, bits: int, blame: Blame
) -> ConcreteTile:
    """Add, subtract or multiply."""
    if bits == 1:
        exact = function(a.data.astype(np.int64), b.data.astype(np.int64))
        return ConcreteTile(wrap(exact, 1), worst(a.taint, b.taint))
    data = function(a.data, b.data)
    if a.laps is None and b.laps is None:
        x, y = _peak(a.data), _peak(b.data)
        if (x * y if function is operator.mul else x + y) < 2 ** (bits - 1):
            return ConcreteTile(data, worst(a.taint, b.taint))
    data = wrap(data, bits)

    def explain(lanes: Array) -> int:
        x, y, z = first(lanes, a.data, b.data, data)
        return blame(f"{x} {_SYMBOLS[function]} {y} = {function(x, y)} wraps to {z} in i{bits}")

    return _lapped(data, function(_ideal(a, bits), _ideal(b, bits)), bits, (a, b), explain)


def truncate(x: ConcreteTile, source: int, bits: int, blame: Blame) -> ConcreteTile:
    data = wrap(x.data, bits)
    if bits == 1:
        return ConcreteTile(data, x.taint)

    def explain(lanes: Array) -> int:
        return blame("{} becomes {} when it is narrowed to i".format(*pair(lanes)) + str(bits))

    def pair(lanes: Array) -> list[int]:
        return first(lanes, x.data, data)

    return _lapped(data, _ideal(x, source), bits, (x,), explain)


def used(x: ConcreteTile) -> ConcreteTile:
    """A signed use: each lane that has wrapped becomes tainted."""
    return x if x.laps is None else ConcreteTile(x.data, worst(x.taint, x.wrapped))


def signed_use(function: Callable[..., Array], bits: int, *operands: ConcreteTile) -> ConcreteTile:
    """Apply a function of signed values, and taint the lanes where ideal ones give otherwise."""
    data = function(*(signed(x.data) for x in operands))
    taint, wrapped = worst(*(x.taint for x in operands)), worst(*(x.wrapped for x in operands))
    if wrapped is not None:
        ideal = function(*(_ideal(x, bits) for x in operands))
        taint = worst(taint, where((wrapped > 0) & (ideal != data), wrapped))
    return ConcreteTile(data if data.dtype == np.bool_ else wrap(data, bits), taint)


def unsigned_use(
    function: Callable[..., Array], bits: int, *operands: ConcreteTile
) -> ConcreteTile:
    data = function(*(unsigned(x.data, bits) for x in operands))
    data = data if data.dtype == np.bool_ else wrap(data.astype(np.int64), bits)
    return ConcreteTile(data, worst(*(x.taint for x in operands)))


def quotient(a: Array, b: Array) -> Array:
    return (a - np.fmod(a, b)) // b


def divide(
    function: Callable[..., Array],
    is_signed: bool,
    a: ConcreteTile,
    b: ConcreteTile,
    bits: int,
    blame: Blame,
) -> ConcreteTile:
    """A quotient or remainder. A zero divisor gives -1, as NVIDIA's hardware does."""
    zero = b.data == 0
    safe = ConcreteTile(np.where(zero, 1, b.data), *b.arrays[1:]) if zero.any() else b
    result = (signed_use if is_signed else unsigned_use)(function, bits, a, safe)
    if is_signed and function is quotient:
        past = (a.data == -(2 ** (bits - 1))) & (b.data == -1)
        if past.any():
            result = result.tainted(where(past, blame(f"{-(2 ** (bits - 1))} // -1 wraps")))
    if safe is b:
        return result
    taint = where(zero, blame(f"{first(zero, a.data)[0]} is divided by zero"))
    return ConcreteTile(np.where(zero, -1, result.data), worst(result.taint, taint))


def shift(kind: str, a: ConcreteTile, b: ConcreteTile, bits: int, blame: Blame) -> ConcreteTile:
    """Shift `left`, right `signed` or right `unsigned`. An oversized shift moves every bit out."""
    amount = b.data.astype(np.int64)
    oversized = (amount < 0) | (amount >= bits)
    by = np.where(oversized, bits - 1, amount)
    if kind == "left":
        data = wrap(signed(a.data) << by, bits)

        def explain(lanes: Array) -> int:
            x, y, z = first(lanes, a.data, by, data)
            return blame(f"{x} << {y} = {x << y} wraps to {z} in i{bits}")

        result = _lapped(data, _ideal(a, bits) * 2.0**by, bits, (a,), explain)
    elif kind == "signed":
        result = ConcreteTile(wrap(signed(a.data) >> by, bits), used(a).taint)
    else:
        result = unsigned_use(np.right_shift, bits, a, ConcreteTile(by))
    if oversized.any():
        taint = blame(f"an i{bits} is shifted by {first(oversized, amount)[0]}")
        data = result.data if kind == "signed" else result.data * ~oversized
        result = ConcreteTile(
            data, worst(result.taint, where(oversized, taint)), *result.arrays[2:]
        )
    return result.tainted(b.taint)


def bitwise(function: Callable[..., Array], a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
    """And, or and xor, which see only the machine's bits."""
    data, taint = function(a.data, b.data), worst(a.taint, b.taint)
    if taint is not None and function is not operator.xor:
        for x in (a, b):
            decisive = x.data == 0 if function is operator.and_ else signed(x.data) == -1
            taint = np.where(decisive & (True if x.taint is None else x.taint == 0), 0, taint)
    if taint is not None and function is operator.and_ and data.dtype != np.bool_:
        # The bits that a wrap spoiled may be the ones masked off.
        taint = np.where((taint >= SERIOUS) & (taint < GARBAGE), 0, taint)
    return ConcreteTile(data, taint)


def high_product(a: Array, b: Array, bits: int) -> Array:
    if bits <= 32:
        return (a * b) >> np.uint64(bits)
    return np.asarray((np.asarray(a, object) * np.asarray(b, object)) >> 64).astype(np.uint64)
