"""A Triton kernel taken apart: its jit function, autotuners and heuristics."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from theformalera import syntax
from theformalera.annotation import Annotation, LibraryKernel, Stage
from theformalera.errors import AnnotationError, Place
from theformalera.function_claim import FunctionClaim
from theformalera.phrases import brief

_MOST_WRAPPERS = 16


@dataclass(frozen=True, eq=False)
class Kernel:
    jit: Any
    wrappers: tuple[Any, ...]
    """Its autotuners and heuristics, outermost first."""
    platform: Mapping[str, Any]
    outer: tuple[Any, ...] = ()
    """Everything that wraps the jit function, of any kind."""

    @property
    def name(self) -> str:
        return str(self.jit.fn.__name__)

    @property
    def parameters(self) -> list[str]:
        return list(self.jit.arg_names)

    @cached_property
    def constexprs(self) -> frozenset[str]:
        return frozenset(p.name for p in self.jit.params if p.is_constexpr)

    @cached_property
    def defaults(self) -> dict[str, Any]:
        given = {p.name: p.default for p in self.jit.params}
        return {name: v for name, v in given.items() if v is not inspect.Parameter.empty}

    @cached_property
    def tree(self) -> ast.FunctionDef:
        definition = syntax.parse(self.jit.src).body[0]
        assert isinstance(definition, ast.FunctionDef)
        return definition

    @property
    def place(self) -> Place:
        from theformalera.core.triton.compiler import definition

        return definition(self.jit)

    @property
    def autotuners(self) -> list[Any]:
        return [wrapper for wrapper in self.wrappers if is_autotuner(wrapper)]


def is_autotuner(wrapper: Any) -> bool:
    return isinstance(getattr(wrapper, "configs", None), list | tuple)


def is_heuristics(wrapper: Any) -> bool:
    return isinstance(getattr(wrapper, "values", None), Mapping) and not is_autotuner(wrapper)


def layers(value: Any) -> list[Any]:
    """The value, and each object that it wraps through `.fn`."""
    chain = [value]
    while len(chain) <= _MOST_WRAPPERS and hasattr(chain[-1], "fn"):
        chain.append(chain[-1].fn)
    return chain


def open_kernel(given: Any) -> Kernel:
    """Take apart what an annotation was applied to, loading it if it is a `tfe.kernel`."""
    from triton.runtime.jit import JITFunction

    platform: Mapping[str, Any] = {}
    if isinstance(given, LibraryKernel):
        from theformalera.claims.library import load

        loaded = load(given)
        given, platform = loaded.kernel, loaded.platform
    chain = layers(given)
    for depth, layer in enumerate(chain):
        if isinstance(layer, JITFunction):
            wrappers = [w for w in chain[:depth] if is_autotuner(w) or is_heuristics(w)]
            return Kernel(layer, tuple(wrappers), platform, tuple(chain[:depth]))
    if any(type(layer).__name__ == "InterpretedFunction" for layer in chain):
        raise AnnotationError("kernel", "TRITON_INTERPRET is set, so it has no IR: unset it")
    if inspect.isfunction(given):
        raise AnnotationError(
            "kernel",
            f"{given.__name__} is a plain function: put tfe.implements above triton.jit, "
            "and above triton.autotune and triton.heuristics",
        )
    raise AnnotationError(
        "kernel", f"expected a triton.jit function or tfe.kernel('module:name'), not {brief(given)}"
    )


def _name(given: Any) -> str:
    if isinstance(given, LibraryKernel):
        return str(given.reference).rpartition(":")[2]
    names = [getattr(layer, "__name__", None) for layer in layers(given)]
    return next((name for name in reversed(names) if isinstance(name, str)), "kernel")


def kernel_name(annotation: Annotation) -> str:
    """The name that reports use. It loads nothing, and copes with a malformed annotation."""
    if isinstance(annotation, FunctionClaim):
        return annotation.name
    stages = annotation.stages if isinstance(annotation.stages, list | tuple) else ()
    return "+".join(_name(s.kernel) for s in stages if isinstance(s, Stage)) or "pipeline"
