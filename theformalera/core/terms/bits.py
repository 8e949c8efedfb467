"""A float and its bits: a sign, a biased exponent and a fraction."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from theformalera import dtypes
from theformalera.core.terms import ints, reals
from theformalera.core.terms import values as v
from theformalera.core.terms.core import Term
from theformalera.core.terms.functions import UNARY
from theformalera.core.terms.logic import FALSE, all_of, any_of, eq, indicator, ite, lt, ne, not_
from theformalera.core.terms.values import Value

Simplify = Callable[[Term], Term]


class Fields(NamedTuple):
    fractions: int
    """How many values the fraction has."""
    exponents: int
    bias: int

    @staticmethod
    def of(dtype: str) -> Fields:
        form = dtypes.FORMATS[dtype]
        exponents = 2 ** (8 * dtypes.BYTES[dtype] - form.digits)
        return Fields(2 ** (form.digits - 1), exponents, 1 - round(math.log2(form.normal)))

    @property
    def sign(self) -> int:
        return self.fractions * self.exponents


def power_of_two(exponent: Term) -> Term:
    if exponent.op == "const":
        return reals.const(Fraction(2) ** exponent.data)
    return UNARY["exp2"](Value(reals.of_int(exponent))).term


def decoded(bits: Term, dtype: str, simplify: Simplify) -> Value:
    """The float that an integer's low bits are. `simplify` may use what is known of them."""
    if bits.op == "ite":
        return v.select(Value(bits.args[0]), *(decoded(x, dtype, simplify) for x in bits.args[1:]))
    form = Fields.of(dtype)
    fraction = simplify(bits % form.fractions)
    exponent = simplify(bits // form.fractions % form.exponents)
    negative = simplify(eq(simplify(bits // form.sign % 2), 1))
    share = reals.mul(reals.const(Fraction(1, form.fractions)), reals.of_int(fraction))
    size = ite(
        simplify(eq(exponent, 0)),
        reals.mul(share, power_of_two(ints.const(1 - form.bias))),
        reals.mul(reals.add(reals.ONE, share), power_of_two(exponent - form.bias)),
    )
    last = simplify(eq(exponent, form.exponents - 1))
    if dtype == "fp8e4m3":  # it has no infinity, and one NaN
        nan, infinite = all_of(last, eq(fraction, form.fractions - 1)), FALSE
    else:
        nan, infinite = all_of(last, ne(fraction, 0)), all_of(last, eq(fraction, 0))
    signs = all_of(infinite, negative), all_of(infinite, not_(negative))
    return Value(ite(negative, reals.neg(size), size), nan, *signs)


def encoded(x: Value, dtype: str, negative: Term, sized: bool) -> Term:
    """The bits of a float that is not bad, as a signed integer.

    Of its fraction, only whether it is 0 is known. Unless it is `sized`, only its sign is.
    """
    form, unknown = Fields.of(dtype), reals.floor(v.arbitrary(*x))
    rest = unknown % form.sign
    if sized and x.soft is FALSE and dtype not in dtypes.FP8:
        size = reals.absolute(x.term) if -1 in reals.signs_of(x.term) else x.term
        logarithm = reals.div(reals.log(size), reals.LN2)
        whole = reals.floor(logarithm)
        small = reals.lt(size, power_of_two(ints.const(1 - form.bias)))
        exponent = ints.minimum(ints.maximum(whole + form.bias, 1), form.exponents - 1)
        exponent = ite(x.infinite, ints.const(form.exponents - 1), ite(small, ints.ZERO, exponent))
        is_round = ite(small, reals.is_zero(size), reals.eq(logarithm, reals.of_int(whole)))
        fraction = ite(any_of(x.infinite, is_round), ints.ZERO, 1 + unknown % (form.fractions - 1))
        rest = exponent * form.fractions + fraction
    return rest - form.sign * indicator(negative)


def from_table(code: Term, sizes: tuple[float, ...]) -> Term:
    """A code whose top bit is a sign, and whose others choose one of these sizes."""
    size = reals.const(Fraction(sizes[-1]))
    for n in reversed(range(len(sizes) - 1)):
        size = ite(eq(code % len(sizes), n), reals.const(Fraction(sizes[n])), size)
    return ite(lt(code, len(sizes)), size, reals.neg(size))
