"""Terms over the finite reals. `values` adds infinities and garbage on top of them."""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cache

from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Bound, Sort, Term, make
from theformalera.core.terms.logic import FALSE, TRUE

FUNCTIONS = ("erf", "sin", "cos", "atan", "asin", "acos", "lgamma", "fp8e4m3", "fp8e5m2")
"""Functions that the prover knows by name only. Each is 0 outside its domain.

The last two give the nearest finite value of their type.
"""


def const(value: Fraction | int) -> Term:
    return _ratio(value.numerator, value.denominator)


@cache
def _ratio(numerator: int, denominator: int) -> Term:
    """Integers are far quicker to look up than a fraction."""
    return make("const", Sort.REAL, (), Fraction(numerator, denominator))


ZERO, ONE, MINUS_ONE = const(0), const(1), const(-1)
PI = make("pi", Sort.REAL)


@cache
def add(*parts: Term) -> Term:
    constant, rest = ZERO, []
    for part in parts:
        if part.op == "const":
            constant = part if constant is ZERO else const(constant.data + part.data)
        else:
            rest.append(part)
    if constant is not ZERO or not rest:
        rest.append(constant)
    return rest[0] if len(rest) == 1 else make("add", Sort.REAL, tuple(rest))


@cache
def mul(*parts: Term) -> Term:
    constant, rest = ONE, []
    for part in parts:
        for factor in part.args if part.op == "mul" else (part,):
            if factor.op == "const":
                constant = factor if constant is ONE else const(constant.data * factor.data)
            else:
                rest.append(factor)
    if constant is ZERO or not rest:
        return constant
    if constant is not ONE:
        rest.insert(0, constant)
    return rest[0] if len(rest) == 1 else make("mul", Sort.REAL, tuple(rest))


def neg(a: Term) -> Term:
    return mul(MINUS_ONE, a)


def sub(a: Term, b: Term) -> Term:
    return ZERO if a is b else add(a, neg(b))


def power(a: Term, exponent: Fraction | int) -> Term:
    if exponent in (1, 0):
        return a if exponent else ONE
    exponent = Fraction(exponent)
    if a is ZERO or a is ONE:
        return a
    if a.op == "const" and exponent.denominator == 1:
        return const(a.data**exponent.numerator)
    return make("pow", Sort.REAL, (a,), exponent)


def div(a: Term, b: Term) -> Term:
    return mul(a, power(b, -1))


def sqrt(a: Term) -> Term:
    return power(a, Fraction(1, 2))


def exp(a: Term) -> Term:
    return ONE if a is ZERO else make("exp", Sort.REAL, (a,))


def log(a: Term) -> Term:
    return ZERO if a is ONE or a is ZERO else make("log", Sort.REAL, (a,))


LN2 = log(const(2))


def function(name: str, a: Term) -> Term:
    assert name in FUNCTIONS, name
    return make("fn", Sort.REAL, (a,), name)


def of_int(a: Term) -> Term:
    return const(a.data) if a.op == "const" else make("real", Sort.REAL, (a,))


def floor(a: Term, lo: Bound = -math.inf, hi: Bound = math.inf) -> Term:
    """Return the floor of a real, as an integer term. Use it only where it is within `lo..hi`."""
    if a.op == "const":
        return ints.const(a.data.__floor__())
    whole = as_integer(a)
    return make("floor", Sort.INT, (a,), None, lo, hi) if whole is None else whole


@cache
def as_integer(a: Term) -> Term | None:
    """The same value as an integer term, if it is only sums and products of integers."""
    if a.op in ("add", "mul"):
        parts = [whole for part in a.args if (whole := as_integer(part)) is not None]
        join = ints.total if a.op == "add" else ints.product
        return join(parts) if len(parts) == len(a.args) else None
    if a.op == "const" and a.data.denominator == 1:
        return ints.const(a.data.numerator)
    return a.args[0] if a.op == "real" else None


def larger(has_a: Term, a: Term, has_b: Term, b: Term) -> Term:
    """Return the larger of the operands that are present, or 0 if neither is."""
    if has_a is FALSE or has_b is FALSE:
        return logic.ite(has_b, b, ZERO) if has_a is FALSE else logic.ite(has_a, a, ZERO)
    if has_a is TRUE and has_b is TRUE and (a is b or a.op == b.op == "const"):
        return a if a is b or a.data > b.data else b
    return make("larger", Sort.REAL, (has_a, a, has_b, b))


def maximum(a: Term, b: Term) -> Term:
    return larger(TRUE, a, TRUE, b)


def absolute(a: Term) -> Term:
    return maximum(a, neg(a))


@cache
def signs_of(a: Term) -> frozenset[int]:
    """The signs that a term can have, judged by its form alone."""
    return frozenset(_possible_signs(a))


def _possible_signs(a: Term) -> set[int] | frozenset[int]:
    anything = {-1, 0, 1}
    if a.op == "const":
        return {(a.data > 0) - (a.data < 0)}
    if a.op in ("exp", "pi") or a is LN2:
        return {1}
    if a.op == "real":
        lo, hi = a.args[0].lo, a.args[0].hi
        return {s for s, possible in ((-1, lo < 0), (0, lo <= 0 <= hi), (1, hi > 0)) if possible}
    if a.op == "ite":
        return signs_of(a.args[1]) | signs_of(a.args[2])
    if a.op == "pow":
        base = signs_of(a.args[0])
        if a.data.denominator > 1:
            return {max(s, 0) for s in base}
        return base if a.data % 2 else {abs(s) for s in base}
    if a.op == "mul":
        signs = {1}
        for factor in set(a.args):
            count = a.args.count(factor)
            signs = {s * t**count for s in signs for t in signs_of(factor)}
        return signs
    if a.op == "add":
        parts = [signs_of(part) for part in a.args]
        seen = set().union(*parts)
        if {-1, 1} <= seen:
            return anything
        return seen if all(0 in part for part in parts) else seen - {0}
    if a.op in ("sum", "top"):
        return signs_of(a.args[1]) | {0}
    if a.op == "larger":
        has_x, x, has_y, y = a.args
        if has_x is not TRUE or has_y is not TRUE:
            return signs_of(x) | signs_of(y) | {0}
        if y is neg(x) or x is neg(y):
            return {abs(s) for s in signs_of(x)}
        return {max(s, t) for s in signs_of(x) for t in signs_of(y)}
    return anything


@cache
def positive(a: Term) -> Term:
    """Return the formula `a > 0`, in terms of integers where the form of `a` allows."""
    signs = signs_of(a)
    if 1 not in signs or signs == {1}:
        return logic.truth(signs == {1})
    if a.op == "real":
        return logic.lt(0, a.args[0])
    if a.op == "ite" and (-1 not in signs or "const" in (a.args[1].op, a.args[2].op)):
        return logic.ite(a.args[0], positive(a.args[1]), positive(a.args[2]))
    if a.op == "pow" and (a.data.denominator > 1 or a.data % 2):
        return positive(a.args[0])
    if a.op in ("add", "mul") and all(-1 not in signs_of(part) for part in a.args):
        return (logic.any_of if a.op == "add" else logic.all_of)(*map(positive, a.args))
    if a.op == "mul" and any(signs_of(factor) == {1} for factor in a.args):
        return positive(mul(*(factor for factor in a.args if signs_of(factor) != {1})))
    if a.op == "sum" and -1 not in signs:
        from theformalera.core.terms import binders  # which is built on this module

        return binders.some_term(a, positive)
    return make("pos", Sort.BOOL, (a,))


@cache
def is_zero(a: Term) -> Term:
    """Return the formula `a == 0`."""
    signs = signs_of(a)
    if 0 not in signs or signs == {0}:
        return logic.truth(signs == {0})
    if -1 not in signs:
        return logic.not_(positive(a))
    if a.op == "real":
        return logic.any_of(*(logic.eq(factor, 0) for factor in ints.factors(a.args[0])))
    if a.op == "mul":
        return logic.any_of(*map(is_zero, a.args))
    return make("zero", Sort.BOOL, (a,))


def lt(a: Term, b: Term) -> Term:
    if a.op == b.op == "real":
        return logic.lt(a.args[0], b.args[0])
    return positive(sub(b, a))


def le(a: Term, b: Term) -> Term:
    return logic.not_(lt(b, a))


def eq(a: Term, b: Term) -> Term:
    return is_zero(sub(a, b))
