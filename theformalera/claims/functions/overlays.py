"""Python's own functions, made to take symbolic numbers, for a while, in the user's globals.

A plain run has none of them but the way past a cache, so it shows any change that they make.
"""

from __future__ import annotations

import builtins
import functools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from theformalera.claims.functions.bytecode import is_users_module
from theformalera.claims.functions.methods import Size
from theformalera.claims.functions.numbers import FUNCTIONS, Integer, Number, Real, math_function
from theformalera.claims.functions.tensors import Symbolic

_ABSENT = object()
_CACHED = type(functools.cache(len))


def _posing_as(real: type, call: Callable[..., Any]) -> type:
    class Pose(type):
        def __call__(cls, *args: Any, **keywords: Any) -> Any:
            return call(*args) if len(args) == 1 and not keywords else real(*args, **keywords)

        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, real)

        def __getattr__(cls, name: str) -> Any:
            return getattr(real, name)

        def __eq__(cls, other: object) -> bool:
            return other is cls or other is real

        def __hash__(cls) -> int:
            return hash(real)

    return Pose(real.__name__, (), {})


def _converting(real: type, convert: Callable[[Any], Any]) -> type:
    def call(x: Any) -> Any:
        x = x.item() if type(x) is Symbolic else x
        return convert(x) if isinstance(x, Number) else real(x)

    return _posing_as(real, call)


_INT = _converting(int, math.trunc)
_FLOAT = _converting(float, lambda x: x.as_float() if isinstance(x, Integer) else x)
_TYPES = {int: _INT, Integer: _INT, float: _FLOAT, Real: _FLOAT}
_TYPES |= {Symbolic: torch.Tensor, Size: torch.Size}
_BUILTINS = {
    "int": _INT,
    "float": _FLOAT,
    "type": _posing_as(type, lambda x: _TYPES.get(type(x), type(x))),
    "len": lambda x: x.shape[0] if type(x) is Symbolic and x.ndim else len(x),
}
_MATH: dict[int, Any] = {id(getattr(math, name)): math_function(name) for name in FUNCTIONS}
_MATH[id(math)] = SimpleNamespace(**{n: _MATH.get(id(x), x) for n, x in vars(math).items()})


class Overlays:
    def __init__(self, symbolic: bool, uncached: Callable[[Any], Any]) -> None:
        """`uncached` gives what to call in place of a function under `functools.lru_cache`."""
        self._symbolic, self._uncached = symbolic, uncached
        self._made: dict[tuple[int, str], tuple[dict[str, Any], Any, Any]] = {}

    def cover(self, scope: dict[str, Any], names: tuple[str, ...]) -> None:
        """Prepare for code that reads these names, in this module or as attributes of another."""
        for name in names:
            value = scope.get(name, _ABSENT)
            if isinstance(value, ModuleType) and value is not math and name != "torch":
                for attribute in names:
                    if type(vars(value).get(attribute)) is _CACHED and is_users_module(value):
                        self.cover(vars(value), (attribute,))
            elif (id(scope), name) not in self._made and (new := self._stand_in(name, value)):
                self._made[id(scope), name], scope[name] = (scope, value, new), new

    def _stand_in(self, name: str, value: Any) -> Any:
        if type(value) is _CACHED:
            return self._uncached(value)
        if not self._symbolic:
            return None
        if value is _ABSENT or value is vars(builtins).get(name):
            return _BUILTINS.get(name)
        return _MATH.get(id(value))

    def remove(self) -> None:
        for (_, name), (scope, value, new) in self._made.items():
            if scope.get(name) is new:
                del scope[name]
                scope.update({} if value is _ABSENT else {name: value})

    def put_back(self) -> None:
        for (_, name), (scope, value, new) in self._made.items():
            scope.update({name: new} if scope.get(name, _ABSENT) is value else {})

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """Triton reads a kernel's globals, which are often the launcher's too."""
        self.remove()
        try:
            yield
        finally:
            self.put_back()
