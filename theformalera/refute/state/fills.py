"""What a tensor holds: a pure function of the address, so that nothing needs to be allocated."""

from __future__ import annotations

import math
import zlib
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from theformalera import dtypes
from theformalera.refute.tiles import Array

_LEVELS = 4096
_FORMATS = {
    "fp64": (24, -149, 3e38),
    "fp32": (24, -149, 3e38),
    "fp16": (11, -24, 65504.0),
    "bf16": (8, -133, 3e38),
    "fp8e4m3": (4, -9, 448.0),
    "fp8e5m2": (3, -16, 57344.0),
}
"""For each float type: the binary digits kept, the least exponent, and the greatest value."""


@dataclass(frozen=True)
class Fill:
    """Values drawn evenly from `lo..hi`, or from `among` if that is given."""

    lo: float = -2.0
    hi: float = 2.0
    among: tuple[float, ...] = ()
    head: tuple[int, float] | None = None
    """How many of the first entries in memory hold another value, and that value."""
    negative_zero: bool = False
    """Its zeros are -0.0."""
    period: int = 0
    """If given, every tensor with this fill repeats one run of so many values, from its phase."""

    def __str__(self) -> str:
        lo, hi = (min(self.among), max(self.among)) if self.among else (self.lo, self.hi)
        show = partial(_shown, negative_zero=self.negative_zero)
        rest = f"all {show(lo)}" if lo == hi else f"from {show(lo)} to {show(hi)}"
        if self.head is None:
            return rest
        return f"{show(self.head[1])} up to entry {self.head[0]} and then {rest}"


def constant(value: float) -> Fill:
    return Fill(among=(value,), negative_zero=value == 0 and math.copysign(1, value) < 0)


def _shown(x: float, negative_zero: bool) -> str:
    return "-0.0" if negative_zero and x == 0 else str(x) if isinstance(x, int) else f"{x:.8g}"


def representable(values: Array, dtype: str) -> Array:
    """The nearest values that a storage type holds. Only -inf is kept of the infinities."""
    if dtype in dtypes.INTEGERS:
        lo, hi = dtypes.INTEGERS[dtype]
        return np.array([min(max(round(v), lo), hi) for v in np.ravel(values).tolist()], np.int64)
    digits, least, greatest = _FORMATS[dtype]
    masked = np.equal(values, -np.inf)
    values = np.clip(np.asarray(values, np.float64), -greatest, greatest)
    unit = np.ldexp(1.0, np.maximum(np.frexp(values)[1] - digits, least))
    return np.where(masked, -np.inf, np.rint(values / unit) * unit + 0.0)


@lru_cache(maxsize=256)
def levels(fill: Fill, dtype: str) -> Array:
    """Every value that a fill can give, but for its head's."""
    if fill.negative_zero and dtype in dtypes.FLOATS:
        found = levels(replace(fill, negative_zero=False), dtype)
        return np.where(found == 0, -0.0, found)
    if fill.among:
        return representable(np.array(fill.among), dtype)
    if dtype in dtypes.INTEGERS:
        least, greatest = dtypes.INTEGERS[dtype]
        lo, hi = (min(max(round(x), least), greatest) for x in (fill.lo, fill.hi))
        count = min(hi - lo + 1, _LEVELS)
        return np.array([lo + n * (hi - lo) // max(count - 1, 1) for n in range(count)], np.int64)
    return representable(np.linspace(fill.lo, fill.hi, _LEVELS), dtype)


def phase(name: str, period: int) -> int:
    return zlib.crc32(name.encode()) % period


def draw(choices: Array, name: str, seed: int, keys: Array) -> Array:
    """One of the choices for each key, at random but always the same."""
    if len(choices) == 1:
        return np.full(np.shape(keys), choices[0])
    salt = (zlib.crc32(f"{name} {seed}".encode()) + 1) * 0xD1B54A32D192ED03 % 2**64
    bits = np.array(keys, np.int64, ndmin=1).view(np.uint64)
    bits += np.uint64(salt)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        bits *= np.uint64(multiplier)
        bits ^= bits >> np.uint64(32)
    picks = ((bits >> np.uint64(40)) * np.uint64(len(choices))) >> np.uint64(24)
    return choices.take(picks.view(np.int64)).reshape(np.shape(keys))
