"""Named real functions in terms of the primitive ones. Kernels and specs share this table."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction

from theformalera.core.terms import logic, reals
from theformalera.core.terms import values as v
from theformalera.core.terms.core import Term
from theformalera.core.terms.values import Value

_ONE, _TWO, _HALF = v.real(1), v.real(2), v.real(Fraction(1, 2))
_LN2, _LN10 = Value(reals.LN2), Value(reals.log(reals.const(10)))


def sigmoid(x: Value) -> Value:
    return v.div(_ONE, v.add(_ONE, v.exp(v.neg(x))))


def tanh(x: Value) -> Value:
    return v.sub(_ONE, v.div(_TWO, v.add(_ONE, v.exp(v.mul(_TWO, x)))))


def _named(name: str, defined: Callable[[Term], Term] | None = None) -> Callable[[Value], Value]:
    def apply(x: Value) -> Value:
        result = v.strict(lambda t: reals.function(name, t), x)
        return result if defined is None else v.tainted(result, logic.not_(defined(x.term)))

    return apply


def _within_one(t: Term) -> Term:
    return reals.le(reals.absolute(t), reals.ONE)


def floor(x: Value) -> Value:
    return v.strict(lambda t: reals.of_int(reals.floor(t)), x)


def round_half_even(x: Value) -> Value:
    shifted = v.add(x, _HALF).term
    up = reals.floor(shifted)
    tie = logic.all_of(reals.eq(reals.of_int(up), shifted), logic.eq(up % 2, 1))
    return Value(reals.of_int(up - logic.indicator(tie)), x.unusable)


def round_half_away(x: Value) -> Value:
    size = floor(v.add(v.absolute(x), _HALF))
    return v.select(v.less(x, v.real(0)), v.neg(size), size)


def sign(x: Value) -> Value:
    zero = v.real(0)
    return v.select(v.less(zero, x), _ONE, v.select(v.less(x, zero), v.real(-1), zero))


def copysign(x: Value, y: Value) -> Value:
    """The sign of a zero is not tracked, so copying it gives an unknown."""
    zero, size = v.real(0), v.absolute(x)
    unknown = v.both(v.equal(y, zero), v.negate(v.equal(size, zero)))
    return v.tainted(v.select(v.less(y, zero), v.neg(size), size), unknown.term)


def raised(x: Value, y: Value) -> Value:
    """Return `x ** y`. Unless `y` is a constant, `x` must be positive."""
    if y.term.op == "const" and y.unusable is logic.FALSE:
        return v.power(x, y.term.data)
    return v.tainted(v.exp(v.mul(y, v.log(x))), logic.not_(reals.positive(x.term)))


def remainder(rounding: str, a: Value, b: Value) -> Value:
    """What is left of `a / b` when its quotient is rounded by `floor` or `trunc`."""
    rest = v.sub(a, v.mul(b, UNARY[rounding](v.div(a, b))))
    nan = logic.all_of(logic.not_(b.unusable), reals.is_zero(b.term))
    return Value(rest.term, rest.unusable, dead=logic.any_of(nan, a.dead, b.nan))


_erf, _sin, _cos = _named("erf"), _named("sin"), _named("cos")

UNARY: dict[str, Callable[[Value], Value]] = {
    "abs": v.absolute,
    "neg": v.neg,
    "sign": sign,
    "exp": v.exp,
    "exp2": lambda x: v.exp(v.mul(x, _LN2)),
    "exp10": lambda x: v.exp(v.mul(x, _LN10)),
    "expm1": lambda x: v.sub(v.exp(x), _ONE),
    "log": v.log,
    "log2": lambda x: v.div(v.log(x), _LN2),
    "log10": lambda x: v.div(v.log(x), _LN10),
    "log1p": lambda x: v.log(v.add(_ONE, x)),
    "sqrt": v.sqrt,
    "rsqrt": v.rsqrt,
    "reciprocal": lambda x: v.power(x, -1),
    "sigmoid": sigmoid,
    "tanh": tanh,
    "sinh": lambda x: v.mul(_HALF, v.sub(v.exp(x), v.exp(v.neg(x)))),
    "cosh": lambda x: v.mul(_HALF, v.add(v.exp(x), v.exp(v.neg(x)))),
    "asinh": v.if_finite(lambda x: v.log(v.add(x, v.sqrt(v.add(v.mul(x, x), _ONE))))),
    "acosh": lambda x: v.log(v.add(x, v.sqrt(v.sub(v.mul(x, x), _ONE)))),
    "atanh": lambda x: v.mul(_HALF, v.log(v.div(v.add(_ONE, x), v.sub(_ONE, x)))),
    "erf": _erf,
    "erfc": lambda x: v.sub(_ONE, _erf(x)),
    "normcdf": lambda x: v.mul(_HALF, v.add(_ONE, _erf(v.mul(x, v.sqrt(_HALF))))),
    "sin": _sin,
    "cos": _cos,
    "tan": lambda x: v.div(_sin(x), _cos(x)),
    "atan": _named("atan"),
    "asin": _named("asin", _within_one),
    "acos": _named("acos", _within_one),
    "lgamma": _named("lgamma", reals.positive),
    "floor": floor,
    "ceil": lambda x: v.neg(floor(v.neg(x))),
    "trunc": lambda x: v.to_real(v.to_int(x)),
    "rint": round_half_even,
    "round": round_half_away,
}
