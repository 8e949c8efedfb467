"""Arithmetic, comparisons, bit operations, selection and casts."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import torch

from theformalera.core.terms import functions, ints, logic
from theformalera.core.terms import values as v
from theformalera.core.terms.core import Sort, Term
from theformalera.core.terms.logic import FALSE, all_of, any_of, not_
from theformalera.core.terms.values import Value
from theformalera.core.torch.array import (
    Array,
    DType,
    alike,
    broadcast,
    cast,
    entrywise,
    fitted,
    floating,
    lift,
    op,
    scalar,
)
from theformalera.core.torch.session import invalid, unsupported

Rule = Callable[..., Value]


def _exact(function: Callable[..., Term]) -> Rule:
    return partial(v.strict, function)


def _by_kind(
    name: str, real: Rule | None, integer: Rule | None, boolean: Rule | None = None
) -> Callable[[Any, Any], Array]:
    rules = {Sort.REAL: real, Sort.INT: integer, Sort.BOOL: boolean}

    def apply(input: Any, other: Any) -> Array:
        a, b = alike(input, other)
        rule = rules[a.kind]
        if rule is None:
            raise unsupported(f"{name} of {a.dtype}")
        return fitted(entrywise(rule, a.dtype, a, b), a, b)

    return apply


def _dividing(function: Callable[[Term, Term], Term]) -> Rule:
    return lambda a, b: v.tainted(v.strict(function, a, b), logic.eq(b.term, 0))


def _rounded(rounding: str) -> Rule:
    return lambda a, b: functions.UNARY[rounding](v.div(a, b))


def _rest(rounding: str) -> Rule:
    return partial(functions.remainder, rounding)


_differ = _exact(lambda a, b: logic.not_(logic.iff(a, b)))


def _sum(a: Value, b: Value) -> Value:
    """Opposite infinities surely give NaN. Only a spec has use for knowing that."""
    total = v.add(a, b)
    opposite = any_of(all_of(a.minus_inf, b.plus_inf), all_of(a.plus_inf, b.minus_inf))
    clash = all_of(opposite, *(not_(any_of(x.bad, x.soft)) for x in (a, b)))
    if total.dead is FALSE:
        return total._replace(dead=clash)
    return v.select(Value(clash), v.NAN, total)


_add = _by_kind("add", _sum, _exact(operator.add), v.either)
_sub = _by_kind("sub", lambda a, b: _sum(a, v.neg(b)), _exact(operator.sub))
_truncated = _by_kind("div", _rounded("trunc"), _dividing(logic.truncated_div))
mul = op("mul multiply")(_by_kind("mul", v.mul, _exact(operator.mul), v.both))
maximum = op("maximum fmax")(_by_kind("maximum", v.maximum, _exact(ints.maximum), v.either))
minimum = op("minimum fmin")(_by_kind("minimum", v.minimum, _exact(ints.minimum), v.both))
floor_divide = op("floor_divide")(_by_kind("//", _rounded("floor"), _dividing(ints.div)))
op("remainder")(_by_kind("%", _rest("floor"), _dividing(ints.mod)))
op("fmod")(_by_kind("fmod", _rest("trunc"), _dividing(logic.truncated_mod)))
op("bitwise_and")(_by_kind("&", None, _exact(ints.bitand), v.both))
op("bitwise_or")(_by_kind("|", None, _exact(ints.bitor), v.either))
op("bitwise_xor")(_by_kind("^", None, _exact(ints.bitxor), _differ))


@op("add")
def add(input: Any, other: Any, *, alpha: Any = None) -> Array:
    return _add(input, other if alpha is None else _scaled(input, other, alpha))


@op("sub subtract")
def sub(input: Any, other: Any, *, alpha: Any = None) -> Array:
    return _sub(input, other if alpha is None else _scaled(input, other, alpha))


def _scaled(input: Any, other: Any, alpha: Any) -> Array:
    return mul(alike(input, other)[1], alpha)


@op("div divide true_divide")
def div(input: Any, other: Any, *, rounding_mode: str | None = None) -> Array:
    if rounding_mode is None:
        a, b = alike(input, other, real=True)
        quotient = entrywise(v.div, a.dtype, a, b)
        return replace(quotient, nan=lambda: a.eq(0).logical_and(b.eq(0)))
    if rounding_mode not in ("floor", "trunc"):
        raise invalid(f"unknown rounding_mode {rounding_mode!r}")
    return (floor_divide if rounding_mode == "floor" else _truncated)(input, other)


def _shift(shifted: Callable[[Term, Term], Term], input: Any, other: Any) -> Array:
    x, count = alike(input, other)
    if x.kind is not Sort.INT:
        raise invalid("a shift needs integers")
    bits = 8 * x.dtype.itemsize
    safe = count.within(0, bits - 1)

    def rule(a: Value, n: Value) -> Value:
        first, last = int(min(max(n.term.lo, 0), bits - 1)), int(max(min(n.term.hi, bits - 1), 0))
        term = shifted(a.term, ints.const(2**last))
        for k in range(last - 1, first - 1, -1):
            term = logic.ite(logic.eq(n.term, k), shifted(a.term, ints.const(2**k)), term)
        outside = logic.FALSE if safe else logic.not_(logic.below(n.term, bits))
        return Value(term, logic.any_of(a.bad, n.bad, outside))

    return fitted(entrywise(rule, x.dtype, x, count), x, count)


left_shift = op("bitwise_left_shift")(partial(_shift, ints.mul))
op("bitwise_right_shift")(partial(_shift, ints.div))


@op("pow")
def power(input: Any, exponent: Any) -> Array:
    x, y = alike(input, exponent)
    if x.kind is Sort.REAL:
        return entrywise(functions.raised, x.dtype, x, y)
    if isinstance(exponent, int) and 0 <= exponent <= 16 and x.kind is Sort.INT:
        return fitted(entrywise(_exact(lambda t: ints.product([t] * exponent)), x.dtype, x), x)
    if isinstance(input, int) and input == 2:
        return left_shift(1, y)
    raise unsupported("an integer power with this exponent")


def _unary(name: str, on_integers: Callable[[Array], Array] | None = None) -> Callable[..., Array]:
    def apply(input: Any) -> Array:
        x = lift(input)
        if on_integers is not None and x.kind is not Sort.REAL:
            if x.kind is Sort.BOOL:
                raise unsupported(f"{name} of {x.dtype}")
            return on_integers(x)
        x = floating(x)
        return entrywise(functions.UNARY[name], x.dtype, x)

    return apply


for _name in ("exp", "log", "log2", "log10", "sqrt", "rsqrt", "reciprocal", "lgamma", "tanh"):
    op(_name)(_unary(_name))
for _name in ("exp2", "expm1", "log1p", "erf", "erfc"):
    op(f"{_name} special.{_name}")(_unary(_name))
for _name in ("sin", "cos", "tan", "sinh", "cosh"):
    op(_name)(_unary(_name))
for _name in ("asin", "acos", "atan", "asinh", "acosh", "atanh"):
    op(f"{_name} arc{_name[1:]}")(_unary(_name))
for _names, _name in (("floor",) * 2, ("ceil",) * 2, ("trunc fix", "trunc")):
    op(_names)(_unary(_name, lambda x: x))
op("sigmoid special.expit")(_unary("sigmoid"))
op("special.ndtr")(_unary("normcdf"))
op("neg negative")(_unary("neg", lambda x: sub(0, x)))
op("abs absolute")(_unary("abs", lambda x: (-x).where(x.lt(0), x)))
op("sign sgn")(_unary("sign", lambda x: x.clamp(max=1).masked_fill(x.lt(0), -1)))
op("square")(lambda input: mul(input, input))
op("frac")(lambda input: input - input.trunc())
op("positive", "view")(lambda input: input)


def _compare(real: Rule, integer: Callable[[Term, Term], Term], input: Any, other: Any) -> Array:
    a, b = alike(input, other)
    if a.kind is Sort.BOOL:
        a, b = cast(a, torch.int64), cast(b, torch.int64)
    return entrywise(real if a.kind is Sort.REAL else _exact(integer), torch.bool, a, b)


@op("logical_not")
def logical_not(input: Any) -> Array:
    return entrywise(v.negate, torch.bool, cast(lift(input), torch.bool))


def _logical(rule: Rule, input: Any, other: Any) -> Array:
    return entrywise(rule, torch.bool, *(cast(lift(x), torch.bool) for x in (input, other)))


less = op("lt less")(partial(_compare, v.less, logic.lt))
equal = op("eq")(partial(_compare, v.equal, logic.eq))
op("gt greater")(lambda input, other: less(other, input))
op("le less_equal")(lambda input, other: logical_not(less(other, input)))
op("ge greater_equal")(lambda input, other: logical_not(less(input, other)))
op("ne not_equal")(lambda input, other: logical_not(equal(input, other)))
op("logical_and")(partial(_logical, v.both))
op("logical_or")(partial(_logical, v.either))
op("logical_xor")(partial(_logical, _differ))


@op("bitwise_not")
def bitwise_not(input: Array) -> Array:
    if input.kind is Sort.REAL:
        raise invalid("~ needs integers or booleans")
    if input.kind is Sort.BOOL:
        return logical_not(input)
    return fitted(entrywise(_exact(lambda t: -1 - t), input.dtype, input))


def _test(holds: Callable[[Value], Term], input: Array) -> Array:
    return entrywise(lambda a: Value(holds(a), a.bad), torch.bool, input)


op("isinf")(partial(_test, lambda a: a.infinite))
op("isneginf")(partial(_test, lambda a: a.minus_inf))
op("isfinite")(partial(_test, lambda a: logic.not_(a.infinite)))
op("isposinf")(partial(_test, lambda a: a.plus_inf))


@op("isnan")
def isnan(input: Array) -> Array:
    unknown = _test(lambda a: logic.FALSE, input)
    return unknown if input.nan is None else where(input.nan(), True, unknown)


@op("nan_to_num")
def nan_to_num(input: Array, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Array:
    """An infinity with no stand-in becomes the end of a float type, which is left unknown."""
    if input.kind is not Sort.REAL:
        return input

    def finite(a: Value, high: Value, low: Value) -> Value:
        value = v.select(Value(a.plus_inf), high, v.select(Value(a.minus_inf), low, Value(a.term)))
        unknown = logic.any_of(a.bad, logic.all_of(a.infinite, a.soft))
        return v.tainted(value, unknown)

    ends = (scalar(v.garbage(Sort.REAL)) if x is None else floating(x) for x in (posinf, neginf))
    result = entrywise(finite, input.dtype, input, *ends)
    return result if input.nan is None else where(input.nan(), 0.0 if nan is None else nan, result)


@op("torch.where")
def where(condition: Any, input: Any, other: Any) -> Array:
    condition = lift(condition)
    if condition.kind is not Sort.BOOL:
        raise invalid(f"a mask must be boolean, not {condition.dtype}")
    a, b = alike(input, other)
    return entrywise(v.select, a.dtype, condition, a, b)


op("Tensor.where")(lambda input, condition, other: where(condition, input, other))


@op("masked_fill")
def masked_fill(input: Array, mask: Array, value: Any) -> Array:
    return where(mask, cast(lift(value), input.dtype), input)


@op("clamp clip")
def clamp(input: Array, min: Any = None, max: Any = None) -> Array:
    if min is None and max is None:
        raise invalid("clamp needs a min or a max")
    if input.kind is Sort.INT and input.dtype.itemsize < 4:
        # Torch does not wrap a bound that lies outside the type, as it does other operands.
        for bound in (lift(x) for x in (min, max) if x is not None):
            whole, limits = bound.weak and bound.kind is Sort.INT, torch.iinfo(input.dtype)
            if whole and not bound.within(limits.min, limits.max):
                raise unsupported(f"a clamp to a bound outside {input.dtype}")
    steps = [(rule, bound) for rule, bound in ((maximum, min), (minimum, max)) if bound is not None]
    return reduce(lambda x, step: step[0](x, step[1]), steps, input)


op("clamp_min")(lambda input, min: clamp(input, min=min))
op("clamp_max")(lambda input, max: clamp(input, max=max))
op("lerp")(lambda input, end, weight: input + (end - input) * weight)
op("logaddexp")(lambda input, other: (input.exp() + other.exp()).log())
op("hypot")(lambda input, other: (input * input + other * other).sqrt())
op("logaddexp2")(lambda input, other: (input.exp2() + other.exp2()).log2())
op("float_power")(lambda input, exponent: power(floating(input), exponent))
op("torch.rsub")(lambda input, other, *, alpha=None: sub(other, input, alpha=alpha))
op("deg2rad")(lambda input: input * (math.pi / 180))
op("rad2deg")(lambda input: input * (180 / math.pi))
op("heaviside")(lambda input, values: where(input.eq(0), values, cast(input.gt(0), input.dtype)))
op("sinc special.sinc")(lambda x: where(x.eq(0), 1.0, (math.pi * x).sin() / (math.pi * x)))
op("special.log_ndtr")(lambda input: _unary("normcdf")(input).log())
op("addcmul")(lambda input, tensor1, tensor2, *, value=1: input + tensor1 * tensor2 * value)
op("addcdiv")(lambda input, tensor1, tensor2, *, value=1: input + tensor1 / tensor2 * value)


@op("logit special.logit")
def logit(input: Array, eps: Any = None) -> Array:
    x = input
    if eps is not None:  # the lower bound wins where the two cross, unlike in `clamp`
        low, high = floating(eps), 1 - floating(eps)
        crossed = not isinstance(eps, int | float) or eps > 0.5
        x = where(x.lt(low), low, clamp(x, max=high)) if crossed else clamp(x, low, high)
    return (x / (1 - x)).log()


@op("copysign")
def copysign(input: Any, other: Any) -> Array:
    x, y = alike(input, other, real=True)
    return entrywise(functions.copysign, x.dtype, x, y)


@op("round special.round")
def rounded(input: Array, *, decimals: int = 0) -> Array:
    nearest = _unary("rint", lambda x: x)
    if decimals and input.kind is not Sort.REAL:
        raise unsupported("rounding integers to decimals")
    return nearest(input * 10.0**decimals) / 10.0**decimals if decimals else nearest(input)


@op("xlogy special.xlogy")
def xlogy(input: Any, other: Any) -> Array:
    def rule(x: Value, y: Value) -> Value:
        zero = v.real(0)
        return v.tainted(v.select(v.equal(x, zero), zero, v.mul(x, v.log(y))), y.bad)

    x, y = alike(input, other, real=True)
    return entrywise(rule, x.dtype, x, y)


op("special.xlog1py")(lambda input, other: xlogy(input, 1 + lift(other)))
op("special.entr")(lambda input: where(input.lt(0), -math.inf, -xlogy(input, input)))


@op("Tensor.to", "maybe")
def to(
    input: Array,
    *given: Any,
    dtype: DType = None,
    device: Any = None,
    non_blocking: bool = False,
    copy: bool = False,
) -> Array:
    for target in given:
        if not isinstance(target, str | torch.device):
            dtype = target.dtype if isinstance(target, Array) else target
    return cast(input, dtype)


for _name in ("float", "double", "half", "bfloat16", "long", "int", "short", "bool"):
    op(f"Tensor.{_name}", "maybe")(partial(cast, dtype=getattr(torch, _name)))
op("Tensor.char", "maybe")(partial(cast, dtype=torch.int8))
op("Tensor.byte", "maybe")(partial(cast, dtype=torch.uint8))
op("Tensor.type", "maybe")(lambda input, dtype: cast(input, dtype))
op("Tensor.type_as", "maybe")(lambda input, other: cast(input, other.dtype))
op("Tensor.contiguous Tensor.cpu Tensor.cuda", "maybe")(lambda input: input)
op("detach", "view")(lambda input: input)
op("clone")(lambda input, *, memory_format=None: input)


@op("Tensor.copy Tensor.fill")
def overwritten(input: Array, value: Any) -> Array:
    """What `copy_` and `fill_` leave."""
    return broadcast(cast(lift(value), input.dtype), input.sizes)


op("Tensor.zero")(lambda input: overwritten(input, 0))
