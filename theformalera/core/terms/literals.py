"""The real number that a float stands for."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable
from fractions import Fraction
from functools import cache

from theformalera.core.terms import reals, values
from theformalera.core.terms.core import Term
from theformalera.core.terms.values import Value

MASKING = -1e6
"""A literal this low may be read as a mask: see `Literals`."""

_Constant = tuple[float, Term, str]
_TWO, _TAU = reals.const(2), reals.mul(reals.const(2), reals.PI)
_NAMED: tuple[_Constant, ...] = (
    (1 / math.log(2), reals.power(reals.LN2, -1), "log2(e)"),
    (math.log(2), reals.LN2, "ln(2)"),
    (2**-0.5, reals.power(_TWO, Fraction(-1, 2)), "1/sqrt(2)"),
    ((2 / math.pi) ** 0.5, reals.sqrt(reals.div(_TWO, reals.PI)), "sqrt(2/pi)"),
    (math.tau**-0.5, reals.power(_TAU, Fraction(-1, 2)), "1/sqrt(2 pi)"),
)
_SPEC_ONLY: tuple[_Constant, ...] = (
    (math.pi, reals.PI, "pi"),
    (math.pi**0.5, reals.sqrt(reals.PI), "sqrt(pi)"),
    (math.pi**-0.5, reals.power(reals.PI, Fraction(-1, 2)), "1/sqrt(pi)"),
)


def decimal(number: float) -> Fraction:
    """The number as it was written: a short binary fraction exactly, else its shortest decimal."""
    binary = Fraction(number)
    odd = binary.numerator // (binary.numerator & -binary.numerator or 1)
    return binary if abs(odd) < 2**12 else Fraction(repr(number))


def _nearly_simple(number: float, ulps: int) -> Fraction | None:
    """A fraction of small integers that is this number up to its last bits."""
    for flip in (1, -1):
        simple = (Fraction(number) ** flip).limit_denominator(1000)
        small = 0 < abs(simple.numerator) < 10**6
        if small and abs(float(simple**flip) - number) <= ulps * math.ulp(number):
            return simple**flip
    return None


@cache
def exact(number: float) -> Term:
    """Read a finite number of a spec. `D ** -0.5` and `math.pi` mean what they say."""
    written = decimal(number)
    if written == Fraction(number) or len(str(written.numerator).strip("-0")) < 12:
        return reals.const(written)
    if simple := _nearly_simple(number, 1):
        return reals.const(simple)
    if 1e-100 < abs(number) < 1e100:
        if square := _nearly_simple(number * number, 6):
            return reals.mul(reals.const(1 if number > 0 else -1), reals.sqrt(reals.const(square)))
        for value, term, _ in (*_NAMED, *_SPEC_ONLY):
            if simple := _nearly_simple(number / value, 4):
                return reals.mul(reals.const(simple), term)
    return reals.const(written)


def number_value(number: float) -> Value:
    """Read any number of a spec."""
    if math.isfinite(number):
        return Value(exact(float(number)))
    return values.NAN if number != number else values.PLUS_INF if number > 0 else values.MINUS_INF


def _fp32(number: float) -> float:
    return struct.unpack("f", struct.pack("f", number))[0]


def _differs_in_fp32(literal: float, constant: float) -> bool:
    """Whether they are two numbers in fp32, of which one is the constant itself or a whole one.

    Such a literal is no rounding of it: `1 - 1e-7` is written just because it is not 1, which
    `1 - 1e-8` is.
    """
    held = abs(_fp32(constant) - constant) <= 4 * math.ulp(constant)
    held |= _fp32(literal).is_integer() and literal < 2**16
    return held and _fp32(literal) != _fp32(constant)


class Literals:
    """Reads a kernel's literals against one spec, and remembers each inexact reading.

    A literal stands for the nearest constant within 2 fp32 ulps among: a number of the spec or a
    power of two, times at most one named constant, or `1/n` or `1/sqrt(n)` for a fixed dim `n`.
    """

    def __init__(self, numbers: Iterable[float], fixed_dims: Iterable[int]) -> None:
        self.readings: dict[float, str] = {}
        self._numbers = sorted({abs(float(n)) for n in numbers if n and math.isfinite(n)})
        self._factors: list[_Constant] = [(1.0, reals.ONE, ""), *_NAMED]
        for n in sorted({n for n in fixed_dims if n > 1}):
            self._factors.append((1 / n, reals.const(Fraction(1, n)), f"1/{n}"))
            root = reals.power(reals.const(n), Fraction(-1, 2))
            self._factors.append((n**-0.5, root, f"1/sqrt({n})"))
        self._known: dict[float, tuple[float, Term]] = {}

    def term(self, literal: float) -> Term:
        """The constant that a finite literal stands for."""
        return self._read(literal)[1]

    def number(self, literal: float) -> float:
        """The same constant, as the nearest float."""
        return self._read(literal)[0] if math.isfinite(literal) else literal

    def _read(self, literal: float) -> tuple[float, Term]:
        if literal not in self._known:
            value, term = self._match(abs(literal))
            self._known[literal] = (value, term) if literal >= 0 else (-value, reals.neg(term))
        return self._known[literal]

    def _match(self, size: float) -> tuple[float, Term]:
        plain = size, reals.const(decimal(size))
        whole = size == int(size) and size < 2**24
        if whole or math.frexp(size)[0] == 0.5 or not 1e-38 < size < 3e38:
            return plain
        tolerance = 2 * 2.0 ** (math.frexp(size)[1] - 24)
        matches = [
            (abs(base * factor - size) > 4 * math.ulp(size), abs(base * factor - size) > 0, n, base)
            for n, (factor, _, _) in enumerate(self._factors)
            for base in (*self._numbers, 2.0 ** round(math.log2(size / factor)))
            if abs(base * factor - size) <= tolerance and not _differs_in_fp32(size, base * factor)
        ]
        if not matches:
            # Python's own rounding, as when it folds `5120 * 1e-6`, is outside the claim.
            short = float(f"{size:.15g}")
            return (short, exact(short)) if len(repr(short)) < 13 else (size, exact(size))
        _, _, n, base = min(matches)
        factor, term, name = self._factors[n]
        constant = reals.mul(exact(base), term)
        if constant is not plain[1] and (name or base != size):
            parts = [repr(base)] * (base != 1 or not name) + [name] * bool(name)
            self.readings[size] = f"the literal {size!r} is read as {' * '.join(parts)}"
        return base * factor, constant
