"""Scalars as a kernel or a spec computes them: a term, and when it is infinite or unusable.

Every operation keeps one invariant, on which `prover.normal` relies. Where a value is neither
`bad` nor infinite, each division, root and logarithm that its term reaches is defined.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextvars import ContextVar
from fractions import Fraction
from typing import NamedTuple

from theformalera.core.terms import binders, intervals, ints, logic, reals
from theformalera.core.terms.core import (
    Bound,
    Index,
    Sort,
    Term,
    app,
    fresh,
    fresh_name,
    make,
    ordered,
    subterms,
)
from theformalera.core.terms.logic import FALSE, TRUE, all_of, any_of, ite, not_
from theformalera.core.terms.rewrite import close, replacing

ONLY_GARBAGE: ContextVar[bool] = ContextVar("only_garbage", default=False)
"""Roots, quotients, `exp` and `log` give some unknown real. What is then `bad` may be garbage."""
_FINITE = (FALSE,) * 6
ZERO_SIGN = "sign of zero"
IS_MINUS_INF = " is -inf"
"""After a tensor's name, it names the function that says which of its entries are -inf."""


class Value(NamedTuple):
    """An integer, boolean or real. Where `bad` holds, only `dead` and `lean` say anything."""

    term: Term
    bad: Term = FALSE
    """It may be garbage, NaN, or come from a wrapped integer. Errs towards true."""
    minus_inf: Term = FALSE
    plus_inf: Term = FALSE
    soft: Term = FALSE
    """The infinity stands for a finite masking value, such as -1e6."""
    dead: Term = FALSE
    """It is bad, and surely NaN or the infinity of a division by zero. Errs towards false."""
    lean: Term = FALSE
    """Where it is `dead`: a real with the sign of that infinity, or 0 for NaN. FALSE is 0 too.

    The zero that is divided by counts as +0.
    """

    def map(self, change: Callable[[Term], Term]) -> Value:
        if self[1:] == _FINITE:
            return Value(change(self.term))
        return Value._make([part if part is FALSE else change(part) for part in self])

    @property
    def infinite(self) -> Term:
        return any_of(self.minus_inf, self.plus_inf)

    @property
    def unusable(self) -> Term:
        return any_of(self.bad, self.minus_inf, self.plus_inf)

    @property
    def direction(self) -> Term:
        return reals.ZERO if self.lean is FALSE else self.lean

    @property
    def nan(self) -> Term:
        """When it is surely NaN."""
        return all_of(self.dead, reals.is_zero(self.direction))

    def at_infinity(self, sign: int) -> Term:
        """When it is surely the infinity of this sign."""
        flag = self.plus_inf if sign > 0 else self.minus_inf
        divided = all_of(self.dead, reals.positive(reals.mul(reals.const(sign), self.direction)))
        return any_of(all_of(flag, not_(self.bad), not_(self.soft)), divided)


def real(number: Fraction | int) -> Value:
    return Value(reals.const(number))


MINUS_INF = Value(reals.ZERO, minus_inf=TRUE)
PLUS_INF = Value(reals.ZERO, plus_inf=TRUE)
NAN = Value(reals.ZERO, bad=TRUE, dead=TRUE)
ZEROS = {Sort.REAL: reals.ZERO, Sort.INT: ints.ZERO, Sort.BOOL: FALSE}


def garbage(sort: Sort) -> Value:
    return Value(ZEROS[sort], bad=TRUE)


def tainted(a: Value, bad: Term) -> Value:
    """Where `bad` holds, nothing is known of the result: not even that it is dead."""
    return a if bad is FALSE else a._replace(bad=any_of(a.bad, bad), dead=all_of(a.dead, not_(bad)))


def if_finite(function: Callable[..., Value]) -> Callable[..., Value]:
    """For a function whose formula is right only for finite operands."""
    return lambda *operands: tainted(function(*operands), any_of(*(x.unusable for x in operands)))


def _dying(value: Value, dead: Term, lean: Callable[[], Term]) -> Value:
    if dead is FALSE:
        return value
    direction = lean()
    return value._replace(dead=dead, lean=FALSE if direction is reals.ZERO else direction)


def _leaning(a: Value, finite: Term) -> Term:
    """A real with the sign of an operand that is not finite, 0 for NaN, and else `finite`."""
    alive = ite(a.minus_inf, reals.MINUS_ONE, ite(a.plus_inf, reals.ONE, finite))
    unknown = any_of(a.bad, all_of(a.infinite, a.soft))
    if all_of(unknown, not_(a.dead)) is not FALSE:
        alive = ite(unknown, arbitrary(a.term), alive)
    return ite(a.dead, a.direction, alive)


def strict(function: Callable[..., Term], *operands: Value) -> Value:
    """Apply a function of terms. The result is bad wherever an operand is bad or infinite."""
    terms, bad, minus_inf, plus_inf, *_ = zip(*operands, strict=True)
    return Value(function(*terms), any_of(*bad, *minus_inf, *plus_inf))


def select(condition: Value, a: Value, b: Value) -> Value:
    c = condition.term
    # A branch that is never usable has no term worth keeping.
    term = b.term if a.unusable is TRUE else a.term if b.unusable is TRUE else None
    if term is None:
        term = ite(c, a.term, b.term)
    bad, minus_inf, plus_inf, soft, dead = map(ite, [c] * 5, a[1:6], b[1:6])

    def lean() -> Term:
        if a.dead is FALSE or b.dead is FALSE:
            return (b if a.dead is FALSE else a).direction
        return ite(c, a.direction, b.direction)

    value = Value(term, any_of(condition.bad, bad), minus_inf, plus_inf, soft)
    return _dying(value, all_of(not_(condition.bad), dead), lean)


def both(a: Value, b: Value) -> Value:
    """Boolean and. A sound false operand decides it, whatever the other holds."""
    bad = any_of(all_of(a.bad, any_of(b.bad, b.term)), all_of(b.bad, a.term))
    return Value(all_of(a.term, b.term), bad)


def negate(a: Value) -> Value:
    return Value(not_(a.term), a.bad)


def either(a: Value, b: Value) -> Value:
    return negate(both(negate(a), negate(b)))


def to_real(a: Value) -> Value:
    if a.term.sort is Sort.BOOL:
        return Value(ite(a.term, reals.ONE, reals.ZERO), a.bad)
    return a if a.term.sort is Sort.REAL else Value(reals.of_int(a.term), a.bad)


def to_int(a: Value) -> Value:
    """Convert to an integer; a real is rounded towards zero."""
    if a.term.sort is Sort.BOOL:
        return Value(logic.indicator(a.term), a.bad)
    if a.term.sort is Sort.INT:
        return a
    if (whole := reals.as_integer(a.term)) is not None:
        return Value(whole, a.unusable)
    negative = reals.lt(a.term, reals.ZERO)
    return strict(lambda t: ite(negative, -reals.floor(reals.neg(t)), reals.floor(t)), a)


def neg(a: Value) -> Value:
    value = Value(reals.neg(a.term), a.bad, a.plus_inf, a.minus_inf, a.soft)
    return _dying(value, a.dead, lambda: reals.neg(a.direction))


def _lean_of_sum(a: Value, b: Value) -> Term:
    """An infinity survives a finite operand, and one of its own sign."""

    def beside(x: Value, y: Value) -> Term:
        agree = reals.positive(reals.mul(x.direction, _leaning(y, x.direction)))
        return x.direction if y.unusable is FALSE else ite(agree, x.direction, reals.ZERO)

    if a.dead is FALSE or b.dead is FALSE:
        return beside(b, a) if a.dead is FALSE else beside(a, b)
    return ite(a.dead, beside(a, b), beside(b, a))


def add(a: Value, b: Value) -> Value:
    term = reals.add(a.term, b.term)
    minus_inf, plus_inf = any_of(a.minus_inf, b.minus_inf), any_of(a.plus_inf, b.plus_inf)
    clash, dead = all_of(minus_inf, plus_inf), any_of(a.dead, b.dead)
    if a.soft is FALSE and b.soft is FALSE:
        value = Value(term, any_of(a.bad, b.bad, clash), minus_inf, plus_inf)
        return _dying(value, dead, lambda: _lean_of_sum(a, b))
    # A difference of masking values is some finite number; a true -inf less one is still -inf.
    hard = [all_of(x.infinite, not_(x.soft)) for x in (a, b)]
    blur = all_of(clash, not_(hard[0]), not_(hard[1]))
    term = ite(blur, arbitrary(*a[:5], *b[:5]), term)
    signs = [
        any_of(*(all_of(x[n], any_of(h, not_(clash))) for x, h in zip((a, b), hard, strict=True)))
        for n in (2, 3)
    ]
    offsets = (
        x.soft for x, y in ((a, b), (b, a)) if y.term.op == "const" and abs(y.term.data) > 1e5
    )
    bad = any_of(a.bad, b.bad, all_of(clash, *hard), *offsets)
    value = Value(term, bad, signs[0], signs[1], not_(any_of(*hard)))
    return _dying(value, dead, lambda: _lean_of_sum(a, b))


def arbitrary(*sources: Term, stem: str = "arbitrary") -> Term:
    """Return a real of which nothing is known but that these terms determine it."""
    free = ordered({v for term in sources for v in term.free if v.sort is Sort.INT})
    return make("opaque", Sort.REAL, (*sources, *free), fresh_name(stem))


def with_positive_zeros(condition: Term) -> Term:
    """What a test of sign bits gives if no zero is -0.0."""
    signs = [t for t in subterms(condition) if t.op == "opaque" and t.data.startswith(ZERO_SIGN)]
    return replacing(dict.fromkeys(signs, reals.ZERO))(condition)


def sub(a: Value, b: Value) -> Value:
    return add(a, neg(b))


def mul(a: Value, b: Value) -> Value:
    def lean() -> Term:
        # Where only one operand can be dead, it is the one.
        x = a.direction if b.dead is FALSE else _leaning(a, a.term)
        return reals.mul(x, b.direction if a.dead is FALSE else _leaning(b, b.term))

    return _dying(_product(a, b), any_of(a.dead, b.dead), lean)


def _product(a: Value, b: Value) -> Value:
    term = reals.mul(a.term, b.term)
    if a.infinite is FALSE:
        a, b = b, a
    if a.infinite is FALSE:
        return Value(term, any_of(a.bad, b.bad))
    up, down = reals.positive(b.term), reals.lt(b.term, reals.ZERO)
    # Scaling a mask down, by more than base 2 does, may stop it from being one.
    half = reals.const(Fraction(1, 2))
    shrinks = (
        FALSE if b.term is reals.LN2 else all_of(a.soft, reals.lt(reals.absolute(b.term), half))
    )
    bad = any_of(a.bad, b.unusable, all_of(a.infinite, any_of(not_(any_of(up, down)), shrinks)))
    if not (up.op == down.op == "const"):
        # An unknown sign is taken to be positive, which keeps real conditions out of the flags.
        bad, up, down = any_of(bad, all_of(a.infinite, not_(up))), TRUE, FALSE
    minus_inf = any_of(all_of(a.minus_inf, up), all_of(a.plus_inf, down))
    plus_inf = any_of(all_of(a.plus_inf, up), all_of(a.minus_inf, down))
    return Value(term, bad, minus_inf, plus_inf, a.soft)


def arbitrary_like(function: str, a: Value) -> Value:
    """Some real that depends on `a`, and is garbage only where that is."""
    return Value(app(f"some {function}", (a.term,), Sort.REAL), a.bad)


def power(a: Value, exponent: Fraction | int) -> Value:
    """Raise to a constant power. A fractional one needs a base that is not negative."""
    exponent = Fraction(exponent)
    if ONLY_GARBAGE.get():
        return arbitrary_like(f"power {exponent}", a)
    undefined = any_of(
        reals.is_zero(a.term) if exponent < 0 else FALSE,
        reals.lt(a.term, reals.ZERO) if exponent.denominator > 1 else FALSE,
    )
    # Libraries disagree on a root of -inf, and a power below 0 of an infinity is finite.
    passed = a.dead if exponent > 0 else a.nan if exponent else FALSE
    if exponent > 0 and exponent.denominator > 1:
        passed = all_of(passed, not_(reals.lt(a.direction, reals.ZERO)))

    def lean() -> Term:
        own = reals.ONE if exponent < 0 else reals.ZERO
        if exponent < 0 and exponent.denominator > 1:
            own = ite(reals.lt(a.term, reals.ZERO), reals.ZERO, own)
        return ite(passed, reals.power(a.direction, abs(exponent.numerator)), own)

    value = Value(reals.power(a.term, exponent), any_of(a.unusable, undefined))
    return _dying(value, any_of(all_of(not_(a.unusable), undefined), passed), lean)


def div(a: Value, b: Value) -> Value:
    return mul(a, power(b, -1))


def sqrt(a: Value) -> Value:
    return power(a, Fraction(1, 2))


def rsqrt(a: Value) -> Value:
    return power(a, Fraction(-1, 2))


def exp(a: Value) -> Value:
    if ONLY_GARBAGE.get():
        return arbitrary_like("exp", a)
    term = ite(a.minus_inf, reals.ZERO, reals.exp(a.term))
    return Value(term, any_of(a.bad, a.plus_inf), dead=a.nan)


def log(a: Value) -> Value:
    if ONLY_GARBAGE.get():
        return arbitrary_like("log", a)
    negative = reals.lt(a.term, reals.ZERO)
    dead = any_of(a.dead, all_of(not_(a.unusable), negative))
    value = Value(reals.log(a.term), any_of(a.unusable, negative), reals.is_zero(a.term))
    return _dying(value, dead, lambda: ite(a.at_infinity(1), reals.ONE, reals.ZERO))


def _shift(largest: Term, soft: Term) -> Term:
    """A maximum that a mask takes part in is left unknown, so it can serve only as a shift."""
    return largest if soft is FALSE else make("opaque", Sort.REAL, (largest,), "shift")


def maximum(a: Value, b: Value) -> Value:
    """The larger of two reals. A bad operand makes it bad."""
    term = reals.larger(not_(a.minus_inf), a.term, not_(b.minus_inf), b.term)
    bad = any_of(a.bad, b.bad, all_of(a.plus_inf, a.soft), all_of(b.plus_inf, b.soft))
    minus_inf, plus_inf = all_of(a.minus_inf, b.minus_inf), any_of(a.plus_inf, b.plus_inf)
    soft = all_of(not_(plus_inf), any_of(a.soft, b.soft))
    return Value(_shift(term, any_of(a.soft, b.soft)), bad, minus_inf, plus_inf, soft)


def minimum(a: Value, b: Value) -> Value:
    return neg(maximum(neg(a), neg(b)))


def absolute(a: Value) -> Value:
    value = Value(reals.absolute(a.term), a.bad, FALSE, a.infinite, a.soft)
    return _dying(value, a.dead, lambda: reals.absolute(a.direction))


def _compared(a: Value, b: Value) -> Term:
    return any_of(a.bad, b.bad, all_of(a.infinite, a.soft), all_of(b.infinite, b.soft))


def less(a: Value, b: Value) -> Value:
    """Compare two reals."""
    sure = any_of(all_of(a.minus_inf, not_(b.minus_inf)), all_of(b.plus_inf, not_(a.plus_inf)))
    finite = all_of(not_(a.infinite), not_(b.infinite), reals.lt(a.term, b.term))
    return Value(any_of(sure, finite), _compared(a, b))


def equal(a: Value, b: Value) -> Value:
    """Compare two reals."""
    alike = any_of(all_of(a.minus_inf, b.minus_inf), all_of(a.plus_inf, b.plus_inf))
    finite = all_of(not_(a.infinite), not_(b.infinite), reals.eq(a.term, b.term))
    return Value(any_of(alike, finite), _compared(a, b))


def sum_over(variable: Term, guard: Term, body: Value) -> Value:
    """Sum reals over the values of an unbounded variable that satisfy the guard."""
    return combine_all("sum", (variable,), guard, body)


def max_over(variable: Term, guard: Term, body: Value) -> Value:
    """The maximum of reals, which is -inf over no values."""
    return combine_all("max", (variable,), guard, body)


def reduce(kind: str, size: Term, body: Callable[[Term], Value]) -> Value:
    """Combine `body(i)` over `0 <= i < size` by `sum`, `max`, `min`, `any` or `all`."""
    if size is ints.ONE:
        return body(ints.ZERO)
    i = fresh("i")
    return combine(kind, i, logic.below(i, size), body(i), size.hi)


def combine(kind: str, variable: Term, guard: Term, body: Value, most: Bound = math.inf) -> Value:
    """As `reduce`, over the values of an unbounded variable that satisfy the guard.

    There are at `most` that many.
    """
    if kind == "all":
        return negate(combine("any", variable, guard, negate(body)))
    if kind == "any":
        return Value(*(binders.exists(variable, all_of(guard, f)) for f in body[:2]))
    if body.term.sort is not Sort.REAL:
        item = to_int(body).term
        is_mask = item.op == "ite" and item.args[1:] == (ints.ONE, ints.ZERO)
        if kind == "sum" and is_mask and body.bad is FALSE:
            count = intervals.count(variable, all_of(guard, item.args[0]))
            if count is not None:
                return Value(count)
        lo, hi = ints.times((0, most if kind == "sum" else 1), (item.lo, item.hi))
        return strict(
            lambda t: reals.floor(t, lo, hi), combine(kind, variable, guard, to_real(body))
        )
    return combine_all(kind, (variable,), guard, body)


def combine_all(kind: str, variables: Index, guard: Term, body: Value) -> Value:
    """The `sum`, `max` or `min` of reals over several unbounded variables at once."""
    if kind == "min":
        return neg(combine_all("max", variables, guard, neg(body)))

    def ever(event: Term) -> Term:
        return binders.exists_all(variables, all_of(guard, event))

    def bound(op: str, present: Term) -> Term:
        return (
            close(op, variables, (present, body.term))
            if variables
            else ite(present, body.term, reals.ZERO)
        )

    def lean() -> Term:
        up, down = ever(body.at_infinity(1)), ever(body.at_infinity(-1))
        sure = any_of(body.dead, all_of(not_(body.bad), not_(body.soft)))
        sign = ite(ever(not_(sure)), arbitrary(up, down), ite(up, reals.ONE, reals.MINUS_ONE))
        return ite(any_of(ever(body.nan), all_of(up, down)), reals.ZERO, sign)

    if kind == "sum":
        total = Value(bound("sum", guard), ever(body.unusable))
        return _dying(
            total, ever(body.dead), lambda: body.direction if body.lean is FALSE else lean()
        )
    finite = not_(body.minus_inf)
    bad = ever(any_of(body.bad, body.plus_inf))
    return Value(
        _shift(bound("top", all_of(guard, finite)), body.soft),
        bad,
        not_(ever(finite)),
        FALSE,
        ever(body.soft),
    )
