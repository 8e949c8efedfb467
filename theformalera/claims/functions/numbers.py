"""The sizes and scalars that a function is given. Every test of one gives a real bool at once."""

from __future__ import annotations

import ast
import bisect
import math
import operator
import sys
from collections.abc import Callable
from typing import Any

import torch

from theformalera.claims.annotated.symbols import Symbol, wrap
from theformalera.claims.functions import bytecode
from theformalera.claims.functions.paths import Path, Stuck
from theformalera.claims.functions.sym_node import SymNode
from theformalera.core.terms import ints, logic, reals
from theformalera.core.terms.core import Sort, Term
from theformalera.nodes import expressions
from theformalera.nodes.expressions import as_term

_LARGEST_TILE = 2**20


class Numbers:
    """Makes the numbers of one path, and answers for them while that path runs."""

    def __init__(self, path: Path) -> None:
        self._path: Path | None = path

    @property
    def path(self) -> Path:
        if self._path is None:
            raise Stuck("a size or a tensor that is kept from one call to the next in this way")
        return self._path

    def close(self) -> None:
        self._path = None

    def decide(self, condition: Term) -> bool:
        return self.path.decide(condition)

    def constant(self, term: Term) -> int:
        return self.path.constant(term)

    def symbol(self, term: Term) -> Number:
        return (Integer if term.sort is Sort.INT else Real)(term, self)

    def of(self, value: Any) -> Any:
        return wrap(value, self)

    def term(self, value: Any) -> Any:
        """The term behind one of these numbers or one of torch's. Anything else is unchanged."""
        if not isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool):
            return value
        assert value.node.numbers.path is self.path
        term = value.node.term
        return self.decide(term) if term.sort is Sort.BOOL else term

    def integer(self, value: Any) -> Term:
        term = self.term(value)
        if isinstance(term, Term) and term.sort is Sort.INT:
            return term
        return ints.const(operator.index(value))


def _pinned(value: Any) -> Any:
    """The number that Python itself would have, if that depends on sizes alone."""
    if isinstance(value, Real):
        return value.again()
    return value.__index__() if isinstance(value, Integer) else value


def _arithmetic(op: type, plain: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    def apply(own: Number, a: Any, b: Any) -> Any:
        if not (isinstance(a, int | float) and isinstance(b, int | float)):
            return NotImplemented
        if op in (ast.Div, ast.FloorDiv, ast.Mod) and b == 0:
            return plain(1, 0)
        try:
            result = own.oracle.of(expressions.arithmetic(op, *map(own.oracle.term, (a, b))))
        except (TypeError, OverflowError):
            return plain(_pinned(a), _pinned(b))
        if isinstance(result, Real):
            result.recipe = lambda: plain(_pinned(a), _pinned(b))
            if op is ast.Div and isinstance(a, int) and isinstance(b, int):
                result.down, result.up = lambda: a // b, lambda: -(-a // b)
        return result

    return lambda self, other: apply(self, self, other), lambda self, other: apply(
        self, other, self
    )


class Number(Symbol):
    """It derives from one of torch's symbolic numbers so that torch takes it as an argument."""

    oracle: Numbers

    @property
    def node(self) -> SymNode:
        return SymNode(self.term, self.oracle)

    __add__, __radd__ = _arithmetic(ast.Add, operator.add)
    __sub__, __rsub__ = _arithmetic(ast.Sub, operator.sub)
    __mul__, __rmul__ = _arithmetic(ast.Mult, operator.mul)
    __floordiv__, __rfloordiv__ = _arithmetic(ast.FloorDiv, operator.floordiv)
    __truediv__, __rtruediv__ = _arithmetic(ast.Div, operator.truediv)
    __mod__, __rmod__ = _arithmetic(ast.Mod, operator.mod)
    __pow__, __rpow__ = _arithmetic(ast.Pow, operator.pow)

    def __abs__(self) -> Any:
        return -self if self < 0 else self

    def __float__(self) -> float:
        return float(_pinned(self))

    def __format__(self, form: str) -> str:
        """Text may become a key, so it is the true text unless it is only a message."""
        if bytecode.is_message(sys._getframe(1)):
            return repr(self.term)
        return format(_pinned(self), form)

    def __repr__(self) -> str:
        return self.__format__("")

    def __hash__(self) -> int:
        members = bytecode.searched(sys._getframe(1))
        if members is None:
            return hash(_pinned(self))
        return hash(next((member for member in members if self == member), None))

    def __deepcopy__(self, memo: Any) -> Number:
        return self


class Integer(Number, torch.SymInt):
    def __int__(self) -> int:
        return self.__index__()

    def __trunc__(self) -> Integer:
        return self

    def __round__(self, digits: Any = None) -> Any:
        return self if digits is None else round(self.__index__(), digits)

    def as_float(self) -> Any:
        """`float(n)`, which rounds back to `n` where a double holds it exactly."""
        result = self * 1.0
        if self.oracle.decide(logic.within(self.term, -(2**53), 2**53)):
            result.down = result.up = lambda: self
        return result

    def __invert__(self) -> Any:
        return -1 - self

    def __or__(self, other: Any) -> Any:
        """The last step of `next_power_of_2` settles the power, if it can be a tile's size."""
        result = super().__or__(other)
        settles = isinstance(result, Integer) and result._smear[1] == 1 and other is not self
        if not (settles and getattr(other, "_shift", None)):
            return result
        base, width = self._smear
        if base.lo < 0 or other._shift[0] is not self or other._shift[1] != width:
            return result.__index__()
        if self.oracle.decide(logic.lt(base, _LARGEST_TILE)):
            return (1 << _bits(base, self.oracle)) - 1
        return self.oracle.of(ints.maximum(result.term, 2 * _LARGEST_TILE - 1))

    def bit_length(self) -> Any:
        """It is often only a key for the tuner, so the path splits only when its value is used."""
        size = self.oracle.integer(abs(self))
        if size.hi == math.inf:
            return self.__index__().bit_length()
        bits = ints.const(most := int(size.hi).bit_length())
        for fewer in reversed(range(int(max(size.lo, 0)).bit_length(), most)):
            bits = logic.ite(logic.lt(size, 1 << fewer), ints.const(fewer), bits)
        return self.oracle.of(bits)


class Real(Number, torch.SymFloat):
    """A float is a real number, but where Python rounds it to an int or needs its digits."""

    recipe: Callable[[], float] | None = None
    down: Callable[[], Any] | None = None
    up: Callable[[], Any] | None = None
    """How to round it each way, where integer arithmetic gives just what doubles do."""

    def again(self) -> float:
        """Compute it as Python does, with a path for each value of the sizes in it."""
        if self.recipe is None:
            raise Stuck(f"Python that needs the digits of {self.term!r} (pass it as tfe.literal)")
        return self.recipe()

    def __floor__(self) -> Any:
        if self.down is not None:
            return self.down()
        if self.term.names - {"real"} or any(v.sort is Sort.REAL for v in self.term.free):
            return self.oracle.of(reals.floor(self.term))
        return math.floor(self.again())

    def __ceil__(self) -> Any:
        return -(-self).__floor__() if self.up is None else self.up()

    def __trunc__(self) -> Any:
        return self.__floor__() if self >= 0 else self.__ceil__()

    def __int__(self) -> int:
        return int(self.__trunc__())

    def __round__(self, digits: Any = None) -> Any:
        if digits is None and self.down is not None and self.down is self.up:
            return self.down()
        return round(self.again(), digits)


_MATH: dict[str, tuple[Callable[[Term], Term], Callable[[Any], bool]]] = {
    "sqrt": (reals.sqrt, lambda x: x >= 0),
    "exp": (reals.exp, lambda x: x < 709),
    "log": (reals.log, lambda x: x > 0),
    "log2": (lambda x: reals.div(reals.log(x), reals.log(reals.const(2))), lambda x: x > 0),
}
FUNCTIONS = tuple(_MATH)
_EXACT_BITS = 40
"""A double holds the logarithm or the root of such an integer well enough to round it rightly."""


def _bits(size: Term, oracle: Numbers) -> int:
    """The `bit_length()` of a size that is less than a tile's, with a path for each."""
    counts = range((_LARGEST_TILE - 1).bit_length())
    return bisect.bisect_left(counts, True, key=lambda n: oracle.decide(logic.lt(size, 1 << n)))


def _root(x: Integer) -> Any:
    """`math.isqrt`, with a path for each count of its bits: it nearly always sizes a tile."""
    bits = bisect.bisect_left(range(_EXACT_BITS // 2), True, key=lambda n: x < 4**n)
    least, most = 2**bits // 2, 2**bits - 1
    root = reals.floor(reals.sqrt(as_term(x.oracle.term(x * 1.0))))
    return x.oracle.of(ints.minimum(ints.maximum(root, least), most)) if least < most else least


def math_function(name: str) -> Callable[..., Any]:
    """One of `math`'s functions, made to take these numbers too."""
    plain, (formula, is_defined) = getattr(math, name), _MATH[name]

    def apply(x: Any, *more: Any) -> Any:
        if more or not isinstance(x, Number):
            return plain(x, *more)
        if not is_defined(x):
            return plain(710 if name == "exp" else -1)
        result = x.oracle.of(formula(as_term(x.oracle.term(x * 1.0))))
        result.recipe = lambda: plain(_pinned(x))
        if name == "log2" and isinstance(x, Integer) and x < 2**_EXACT_BITS:
            result.down = lambda: x.bit_length() - 1
            result.up = lambda: (x - 1).bit_length()
        if name == "sqrt" and isinstance(x, Integer) and x < 2**_EXACT_BITS:
            result.down = lambda: _root(x)
            result.up = lambda: _root(x - 1) + 1 if x else 0
        return result

    return apply
