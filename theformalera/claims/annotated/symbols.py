"""Numbers that a user's Python function can compute with while they stand for terms."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any, Protocol

from theformalera.core.terms import ints, reals
from theformalera.core.terms.core import Sort, Term
from theformalera.nodes import expressions
from theformalera.nodes.expressions import Operand, as_term


class Oracle(Protocol):
    """Answers when Python needs a real truth value or a real int."""

    def decide(self, condition: Term) -> bool: ...

    def constant(self, term: Term) -> int: ...

    def symbol(self, term: Term) -> Symbol: ...


def wrap(value: Any, oracle: Oracle) -> Any:
    if not isinstance(value, Term):
        return value
    if value.sort is Sort.BOOL:
        return oracle.decide(value)
    return value.data if value.op == "const" and value.sort is Sort.INT else oracle.symbol(value)


def unwrap(value: Any) -> Any:
    return value.term if isinstance(value, Symbol) else value


def _binary(apply: Callable[[Operand, Operand], Operand], flip: bool = False) -> Any:
    def method(self: Symbol, other: Any) -> Any:
        if not isinstance(other, Symbol | int | float):
            return NotImplemented
        a, b = (unwrap(other), self.term) if flip else (self.term, unwrap(other))
        return wrap(apply(a, b), self.oracle)

    return method


def _both_ways(apply: Callable[[Operand, Operand], Operand]) -> tuple[Any, Any]:
    return _binary(apply), _binary(apply, flip=True)


def _arithmetic(op: type) -> tuple[Any, Any]:
    return _both_ways(lambda a, b: expressions.arithmetic(op, a, b))


def _comparison(op: type) -> Any:
    return _binary(lambda a, b: expressions.compare(op, a, b))


def _integer(value: Operand) -> Term:
    term = as_term(int(value) if isinstance(value, bool) else value)
    if term.sort is not Sort.INT:
        raise TypeError("bit operations need integers")
    return term


def _bitwise(apply: Callable[[Term, Term], Term]) -> tuple[Any, Any]:
    return _both_ways(lambda a, b: apply(_integer(a), _integer(b)))


def _shifted(op: type) -> Callable[[Operand, Operand], Operand]:
    def apply(a: Operand, b: Operand) -> Operand:
        if _integer(b).lo < 0:
            raise ValueError("negative shift count")
        return expressions.arithmetic(op, _integer(a), expressions.arithmetic(ast.Pow, 2, b))

    return apply


_right_shift, _or = _binary(_shifted(ast.FloorDiv)), _bitwise(ints.bitor)[0]


class Symbol:
    """An integer or real term. Every comparison asks the oracle, and gives a real bool."""

    def __init__(self, term: Term, oracle: Oracle) -> None:
        self.term, self.oracle = term, oracle
        self._shift: tuple[Symbol, int] | None = None
        """It is this symbol, shifted right by this much."""
        self._smear = term, 1
        """It is the bitwise or of this term shifted right by 0, 1, ... up to this many less one."""

    __add__, __radd__ = _arithmetic(ast.Add)
    __sub__, __rsub__ = _arithmetic(ast.Sub)
    __mul__, __rmul__ = _arithmetic(ast.Mult)
    __floordiv__, __rfloordiv__ = _arithmetic(ast.FloorDiv)
    __truediv__, __rtruediv__ = _arithmetic(ast.Div)
    __mod__, __rmod__ = _arithmetic(ast.Mod)
    __pow__, __rpow__ = _arithmetic(ast.Pow)
    __and__, __rand__ = _bitwise(ints.bitand)
    __xor__, __rxor__ = _bitwise(ints.bitxor)
    __ror__ = _or
    __lshift__, __rlshift__ = _both_ways(_shifted(ast.Mult))
    __rrshift__ = _binary(_shifted(ast.FloorDiv), flip=True)
    __lt__, __le__ = _comparison(ast.Lt), _comparison(ast.LtE)
    __gt__, __ge__ = _comparison(ast.Gt), _comparison(ast.GtE)
    __eq__, __ne__ = _comparison(ast.Eq), _comparison(ast.NotEq)

    def __rshift__(self, other: Any) -> Any:
        result = _right_shift(self, other)
        if isinstance(result, Symbol) and type(other) is int:
            result._shift = self, other
        return result

    def __or__(self, other: Any) -> Any:
        """Follows `n |= n >> 1; n |= n >> 2; ...`, which is how `next_power_of_2` is written."""
        base, width = self._smear
        shift = other._shift if isinstance(other, Symbol) else None
        if shift is None or shift[0] is not self or shift[1] != width:
            return _or(self, other)
        if max(-base.lo, base.hi) < 2 ** (2 * width):
            return wrap(as_term(expressions.next_power_of_2(base + 1)) - 1, self.oracle)
        result = _or(self, other)
        result._smear = base, 2 * width
        return result

    def __neg__(self) -> Any:
        return -1 * self

    def __pos__(self) -> Symbol:
        return self

    def __abs__(self) -> Any:
        return wrap(expressions.FUNCTIONS["max"](self.term, unwrap(-self)), self.oracle)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __floor__(self) -> Any:
        return self if self.term.sort is Sort.INT else wrap(reals.floor(self.term), self.oracle)

    def __ceil__(self) -> Any:
        return -(-self).__floor__()

    def __index__(self) -> int:
        return self.oracle.constant(_integer(self.term))

    def __hash__(self) -> int:
        return hash(self.__index__())

    def __repr__(self) -> str:
        return repr(self.__index__())

    def bit_length(self) -> int:
        above = expressions.next_power_of_2(ints.maximum(self.term, -self.term) + 1)
        return self.oracle.constant(as_term(above)).bit_length() - 1

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return int if self.term.sort is Sort.INT else float
