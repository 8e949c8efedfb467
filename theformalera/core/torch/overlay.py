"""Python's own numeric functions, made to accept free dims: `math.sqrt(N)`, `min(N, 64)`.

They replace the real ones in a copy of the spec's globals. Code elsewhere keeps the real ones,
which refuse a free dim, so the spec is then unsupported rather than misread.
"""

from __future__ import annotations

import builtins
import math
from collections.abc import Callable
from functools import partial, reduce
from types import FunctionType, SimpleNamespace
from typing import Any

from theformalera.core.torch.numbers import Integer, Number, Real, compute, whole
from theformalera.core.torch.proxy import Proxy
from theformalera.syntax import names_in


def _either(real: Callable[..., Any], symbolic: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*args: Any, **keywords: Any) -> Any:
        plain = keywords or not any(isinstance(x, Number) for x in args)
        return real(*args, **keywords) if plain else symbolic(*args)

    return apply


def _converter(real: type, stand_in: type, convert: Callable[[Any], Any]) -> type:
    class Converter(type):
        def __call__(cls, *args: Any, **keywords: Any) -> Any:
            args = tuple(x.item() if isinstance(x, Proxy) else x for x in args)
            return _either(real, convert)(*args, **keywords)

        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, real | stand_in)

        def __getattr__(cls, name: str) -> Any:
            return getattr(real, name)

        def __eq__(cls, other: object) -> bool:
            return other is cls or other is real

        def __hash__(cls) -> int:
            return hash(real)

    return Converter(real.__name__, (), {})


def _length(x: Any) -> Any:
    return x.shape[0] if isinstance(x, Proxy) else len(x)


def _log(x: Any, base: Any = None) -> Any:
    return compute("log", x) if base is None else compute("log", x) / compute("log", base)


_MATH = {name: partial(compute, name) for name in ("sqrt", "exp", "log2", "log10", "tanh")}
_MATH_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **_MATH,
    "log": _log,
    "pow": lambda x, y: compute("pow", x * 1.0, y),
}
_REPLACED: dict[int, Any] = {
    id(getattr(math, name)): _either(getattr(math, name), symbolic)
    for name, symbolic in _MATH_FUNCTIONS.items()
}
_REPLACED[id(math)] = SimpleNamespace(
    **{name: _REPLACED.get(id(value), value) for name, value in vars(math).items()}
)
_BUILTINS = {
    **vars(builtins),
    "float": _converter(float, Real, lambda x: x * 1.0),
    "int": _converter(int, Integer, whole),
    "len": _length,
    "min": _either(min, lambda *xs: reduce(partial(compute, "minimum"), xs)),
    "max": _either(max, lambda *xs: reduce(partial(compute, "maximum"), xs)),
}


def overlaid(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, and those of its module that it can name, with the replacements in scope."""
    if type(function) is not FunctionType:
        return function
    original = function.__globals__
    scope: dict[str, Any] = {**original, "__builtins__": _BUILTINS}

    def rebound(f: FunctionType) -> FunctionType:
        copy = FunctionType(f.__code__, scope, f.__name__, f.__defaults__, f.__closure__)
        copy.__kwdefaults__, copy.__dict__ = f.__kwdefaults__, f.__dict__
        return copy

    waiting, seen = list(names_in(function.__code__)), {"__builtins__"}
    for name in waiting:
        if name in seen:
            continue
        seen.add(name)
        if name in ("globals", "eval"):
            waiting += original
        if type(value := original.get(name)) is FunctionType and value.__globals__ is original:
            scope[name] = rebound(value)
            waiting += names_in(value.__code__)
        elif id(value) in _REPLACED:
            scope[name] = _REPLACED[id(value)]
    return rebound(function)
