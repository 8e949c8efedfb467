"""Random terms, each with the values that numpy gives it without any of our simplifications."""

import math
import random
from fractions import Fraction

import numpy as np

from theformalera.core.terms import ints, logic, values
from theformalera.core.terms.core import Sort, app, var
from theformalera.core.terms.evaluate import evaluate
from theformalera.core.terms.values import Value

VARIABLES = (var("a", -6, 7), var("b", 0, 11), var("c", 1, 5), var("d", -3, 3))
_AXES = np.meshgrid(*(np.arange(v.lo, v.hi + 1) for v in VARIABLES))
EVERY = {v.data: axis.ravel() for v, axis in zip(VARIABLES, _AXES, strict=True)}
"""Every assignment of the variables."""
_DATA = np.random.default_rng(0).integers(-4, 5, (2, 61)) / 2
FUNCTIONS = {
    "table": lambda i: (i * i + 3 * i) % 7,
    "x": lambda i: _DATA[0][i % 61],
    "z": lambda i: _DATA[1][i % 61],
}


def at(term, points=EVERY):
    shape = np.broadcast_shapes(*map(np.shape, points.values()))
    return np.broadcast_to(evaluate(term, points, FUNCTIONS), shape)


def entry(name, index):
    return Value(app(name, (ints.lift(index),), Sort.REAL))


def _div(a, b):
    return np.where(b == 0, 0, a // np.where(b == 0, 1, b))


def _truncated(a, b):
    return np.sign(a) * np.sign(b) * _div(abs(a), abs(b))


_INTEGER = (
    *[(ints.add, np.add), (ints.sub, np.subtract), (ints.mul, np.multiply)] * 3,
    *[(ints.div, _div), (ints.mod, lambda a, b: a - b * _div(a, b))] * 3,
    (ints.minimum, np.minimum),
    (ints.maximum, np.maximum),
    (ints.bitand, np.bitwise_and),
    (ints.bitor, np.bitwise_or),
    (ints.bitxor, np.bitwise_xor),
    (logic.truncated_div, _truncated),
    (logic.truncated_mod, lambda a, b: a - b * _truncated(a, b)),
)
_RELATIONS = (
    (logic.le, np.less_equal),
    (logic.lt, np.less),
    (logic.eq, np.equal),
    (logic.ne, np.not_equal),
)
_CONNECTIVES = (
    (logic.all_of, np.logical_and),
    (logic.any_of, np.logical_or),
    (logic.implies, lambda a, b: ~a | b),
    (logic.iff, np.equal),
)
_REAL = (
    *[(values.add, np.add), (values.sub, np.subtract), (values.mul, np.multiply)] * 2,
    (values.div, np.divide),
    (values.maximum, np.maximum),
    (values.minimum, np.minimum),
)
_UNARY = (
    (values.neg, np.negative),
    (values.exp, np.exp),
    (values.log, np.log),
    (values.sqrt, np.sqrt),
    (values.absolute, np.abs),
    (lambda a: values.mul(a, a), np.square),
    (lambda a: values.power(a, -1), np.reciprocal),
    (lambda a: values.power(a, Fraction(3, 2)), lambda a: a * np.sqrt(a)),
)


class Draw(random.Random):
    """Each method returns a term or a Value, and its value at each of `points`."""

    variables, points = VARIABLES, EVERY

    def _apply(self, table, *operands):
        ours, theirs = self.choice(table)
        with np.errstate(all="ignore"):
            return ours(*(t for t, _ in operands)), theirs(*(x for _, x in operands))

    def constant(self):
        n = self.choice((-4, -1, 0, 1, 2, 2, 3, 4, 4, 6, 8))
        return ints.const(n), np.asarray(n)

    def integer(self, depth):
        kind = self.random()
        if depth == 0:
            v = self.choice(self.variables)
            return self.constant() if kind < 0.2 else (v, self.points[v.data])
        left = self.integer(depth - 1)
        if kind < 0.05:
            return app("table", left[:1], Sort.INT, 0, 6), FUNCTIONS["table"](left[1])
        right = self.constant() if kind > 0.6 else self.integer(self.randrange(depth))
        if kind < 0.12:
            return self._apply([(logic.ite, np.where)], self.condition(0, depth - 1), left, right)
        return self._apply(_INTEGER, left, right)

    def condition(self, depth, inner=2):
        if depth == 0:
            sides = self.integer(inner), self.integer(self.randint(0, inner))
            return self._apply(_RELATIONS, *sides)
        parts = self.condition(depth - 1, inner), self.condition(self.randrange(depth), inner)
        return self._apply(_CONNECTIVES, *parts)

    def real(self, depth, infinite=False):
        kind = self.random()
        if depth == 0:
            if infinite and kind < 0.15:
                return values.MINUS_INF, np.asarray(-math.inf)
            term, number = self.constant() if kind < 0.25 else self.integer(0)
            if kind < 0.35:
                return values.to_real(Value(term)), number.astype(float)
            name = self.choice("xz")
            return entry(name, term), FUNCTIONS[name](number)
        left = self.real(depth - 1, infinite)
        if kind < 0.35:
            return self._apply(_UNARY, left)
        right = self.real(self.randrange(depth), infinite)
        if kind > 0.5:
            return self._apply(_REAL, left, right)
        if kind < 0.42:
            term, holds = self.condition(0, 1)
            test = Value(term), holds
        else:
            test = self._apply([(values.less, np.less)], self.real(0), self.real(0))
        return self._apply([(values.select, np.where)], test, left, right)


def close(actual, expected):
    """Near a pole, rounding decides the value, so very large ones are not compared."""
    with np.errstate(all="ignore"):
        tame = ~np.isfinite(expected) | (np.abs(expected) < 1e6)
        differs = tame & ~np.isclose(actual, expected, rtol=1e-6, atol=1e-6)
    return not differs.any()
