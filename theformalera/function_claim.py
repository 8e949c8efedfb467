"""Claims about whole functions. Values are recorded as given and checked when verified."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from theformalera.annotation import CALLERS, RECORDED, Annotation, running
from theformalera.errors import Place

F = TypeVar("F")
SAFE = "safe"


@dataclass(frozen=True, eq=False)
class LibraryFunction:
    """A function in someone else's source, which is imported only when it is verified."""

    reference: Any
    place: Place


@dataclass(frozen=True, eq=False, kw_only=True)
class FunctionClaim(Annotation):
    """One `matches` or `safe`. It has no stages: its launches are found by running it."""

    function: Any
    reference: Any
    """None for `safe`."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The keywords of the call, as written."""
    extent: str | None = None
    """Of `compare`: whether it is for the `given` shapes or for `all`."""
    reference_file: str | None = None
    """Of `compare`."""

    @property
    def name(self) -> str:
        return name_of(self.function)


def name_of(function: Any) -> str:
    """What reports call a function, a module or an `autograd.Function`'s `apply`."""
    if isinstance(function, LibraryFunction):
        return str(function.reference).rpartition(":")[2]
    function = getattr(function, "func", function)
    owner = getattr(function, "__self__", None)
    name = getattr(function, "__name__", None) or getattr(function, "_name", None)
    if not isinstance(name, str):
        return type(function).__name__
    return f"{owner.__name__}.{name}" if isinstance(owner, type) else name


def _recorder(target: str, reference: Any, options: Mapping[str, Any]) -> Callable[[F], F]:
    frame, callers = sys._getframe(2), running()
    place = Place(frame.f_code.co_filename, frame.f_lineno)
    domain = options.get("domain") or (options.get("dims") if isinstance(reference, str) else None)
    common = (target, (), options.get("assume"), domain, None, place)
    scope = frame.f_globals

    def record(function: F) -> F:
        RECORDED.append(
            FunctionClaim(*common, scope, function=function, reference=reference, options=options)
        )
        CALLERS.update(callers, running())
        return function

    return record


def matches(reference: Any, **options: Any) -> Callable[[F], F]:
    """Claim that the decorated function, with all that it launches, does what `reference` does.

    `reference` is a PyTorch function or module, a function that launches kernels of its own, or
    the target string of a node. The options are `inputs`, `keywords`, `dims`, `requires`,
    `lengths`, `minus_inf`, `assume`, `domain`, `layout`, `grad`, `overwrites`, `may_refuse`,
    `memory_gb`, `transparent` and `warm`.
    """
    target = reference if isinstance(reference, str) else name_of(reference)
    return _recorder(target, NotImplemented if reference is None else reference, options)


def safe(**options: Any) -> Callable[[F], F]:
    """Claim that the decorated function never crashes, races, overflows or returns garbage.

    It takes the options of `matches`.
    """
    return _recorder(SAFE, None, options)


def function(reference: Any) -> LibraryFunction:
    """Name a function as `"module:name"` or `"dir/file.py:name"`, without importing it."""
    frame = sys._getframe(1)
    return LibraryFunction(reference, Place(frame.f_code.co_filename, frame.f_lineno))
