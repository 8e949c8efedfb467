"""The free dims and scalars that a spec is given in place of Python numbers.

They derive from torch's own symbolic numbers only so that its argument parser lets them through.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import torch

from theformalera.core.terms import logic
from theformalera.core.terms.core import Sort, Term
from theformalera.core.terms.values import Value
from theformalera.core.torch import session
from theformalera.core.torch.array import OPS, Array, cast, lift, scalar
from theformalera.core.torch.session import unsupported

ARITHMETIC = {"truediv": "div", "floordiv": "floor_divide", "mod": "remainder"}
ARITHMETIC |= {name: name for name in ("add", "sub", "mul", "pow")}
ARITHMETIC |= {name: f"bitwise_{name}" for name in ("and", "or", "xor")}
ARITHMETIC |= {"lshift": "bitwise_left_shift", "rshift": "bitwise_right_shift"}
"""The operation behind each of Python's binary operators."""
COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")


class Number:
    def __init__(self, value: Value) -> None:
        self.array = scalar(value)

    def __repr__(self) -> str:
        return repr(self.array.read(()).term)

    def __bool__(self) -> bool:
        return branch(self.array)

    def __index__(self) -> NoReturn:
        raise unsupported(f"using {self!r}, which varies, as a Python number")

    __int__ = __float__ = __complex__ = __hash__ = __index__

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        self.__index__()

    def __pos__(self) -> Number:
        return self

    def __neg__(self) -> Any:
        return compute("sub", 0, self)

    def __invert__(self) -> Any:
        return compute("sub", -1, self)

    def __abs__(self) -> Any:
        return compute("abs", self)

    def __floor__(self) -> Any:
        return whole(compute("floor", self))

    def __ceil__(self) -> Any:
        return whole(compute("ceil", self))

    def __trunc__(self) -> Any:
        return whole(self)

    def __round__(self) -> Any:
        return whole(compute("round", self))

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return compute("floor_divide", self, other), compute("remainder", self, other)


class Integer(Number, torch.SymInt):
    pass


class Real(Number, torch.SymFloat):
    pass


class Truth(Number):
    pass


def number(given: Value | Term | float) -> Any:
    """A Python number if the value is one, and a stand-in otherwise."""
    if isinstance(given, int | float):
        return given
    value = Value(given) if isinstance(given, Term) else given
    known = value.term.op == "const" and value.unusable is logic.FALSE
    if known and value.term.sort is not Sort.REAL:
        return value.term.data
    return {Sort.INT: Integer, Sort.REAL: Real, Sort.BOOL: Truth}[value.term.sort](value)


def _operand(x: Any) -> Any:
    return x.array if isinstance(x, Number) else x


def compute(name: str, *operands: Any) -> Any:
    """Apply an operation of torch as Python would to numbers: a bool counts as an integer."""
    given = [_operand(x) for x in operands]
    kinds = {lift(x).kind for x in given}
    if name.removeprefix("bitwise_") not in ("and", "or", "xor") and kinds == {Sort.BOOL}:
        given = [cast(lift(x), torch.int64) for x in given]
    if name == "pow" and isinstance(given[1], int) and given[1] < 0:
        given[1] = float(given[1])
    return number(OPS[f"torch.{name}"].function(*given).read(()))


def whole(x: Any) -> Any:
    return number(cast(lift(_operand(x)), torch.int64).read(()))


def branch(condition: Array) -> bool:
    """Which way Python code goes, if that is the same for every shape and input."""
    value = cast(condition, torch.bool).read(())
    choice = session.decide(value.term) if session.decide(value.bad) is False else None
    if choice is None:
        raise unsupported(f"a Python branch on {value.term!r}, which varies,")
    return choice


def _method(name: str, swapped: bool) -> Callable[[Number, Any], Any]:
    def apply(self: Number, other: Any) -> Any:
        if not isinstance(other, int | float | Number):
            return NotImplemented
        return compute(name, *((other, self) if swapped else (self, other)))

    return apply


for _symbol, _name in ARITHMETIC.items():
    setattr(Number, f"__{_symbol}__", _method(_name, swapped=False))
    setattr(Number, f"__r{_symbol}__", _method(_name, swapped=True))
for _name in COMPARISONS:
    setattr(Number, f"__{_name}__", _method(_name, swapped=False))
