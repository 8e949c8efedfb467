"""Tells whether a function is the one that was proved. It is copied into every guard module."""

from __future__ import annotations

import ast
import importlib
import inspect
import re
import sys
import types
from typing import Any

from theformalera.tools.guards.identity import (
    _FRAMEWORKS,
    _Describer,
    _hashed,
    _home,
    _is_framework,
    _is_jit,
    _is_tuner,
    _layers,
    _source_digest,
    _wrappers,
)

_OPERATOR = re.compile(r"torch\.ops\.(\w+)\.(\w+)")
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")


def _is_kernel(value: Any) -> bool:
    return any(c.__name__ == "KernelInterface" for c in type(value).__mro__) and any(
        map(_is_jit, _layers(value))
    )


def _is_guards(value: Any) -> bool:
    """Whether it is a guard module's, or belongs to what stands in for one during a proof."""
    is_module = isinstance(value, types.ModuleType)
    scope = vars(value if is_module else sys.modules.get(_home(value), sys))
    scope = value.__globals__ if isinstance(value, types.FunctionType) else scope
    own = getattr(scope.get("guarded"), "__globals__", scope) is scope or is_module
    is_guard_module = "guarded" in scope and "AssumptionViolated" in scope and own
    return is_guard_module or _home(value).partition(".")[0] == "theformalera"


def _unguarded(value: Any) -> Any:
    """What `guarded` was given, if this is what it returned."""
    is_wrapper = isinstance(value, types.FunctionType) or not _is_framework(value)
    if is_wrapper and not isinstance(value, type | types.ModuleType) and _is_guards(value):
        inner = getattr(value, "__dict__", {})
        return inner.get("kernel", inner.get("__wrapped__", value))
    return value


def _operator(name: str) -> Any:
    """The Python behind an operator that `torch.library.custom_op` made."""
    return getattr(sys.modules.get("torch._library.custom_ops"), "OPDEFS", {}).get(name)


def _imported(function: Any, nodes: list[ast.AST]) -> list[tuple[str, Any]]:
    """What a function uses of the modules that it imports in its own body."""
    package, found = function.__globals__.get("__package__"), []
    for node in (node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)):
        is_from = isinstance(node, ast.ImportFrom)
        for alias in node.names:
            name = "." * getattr(node, "level", 0) + (getattr(node, "module", alias.name) or "")
            if name.partition(".")[0] in _FRAMEWORKS:
                continue
            uses = (n for n in nodes if isinstance(n, ast.Attribute))
            local = alias.asname or alias.name
            attributes = [n.attr for n in uses if ast.unparse(n.value) == local]
            try:
                value = importlib.import_module(name, package)
                if is_from and not hasattr(value, alias.name):
                    importlib.import_module(f"{value.__name__}.{alias.name}")
            except ImportError:
                continue
            bound: Any = getattr(value, alias.name, None) if is_from else value
            found.append((local, bound))
            if inspect.ismodule(bound):
                found += [(f"{local}.{a}", getattr(bound, a, None)) for a in attributes]
    return found


class _CallDescriber(_Describer):
    """Also follows kernels, modules and operators. `state` names what calls change."""

    def __init__(self, state: Any = ()) -> None:
        super().__init__()
        self.state = state

    def __call__(self, value: Any) -> Any:
        return super().__call__(_unguarded(value))

    def named(self, pairs: Any) -> list[Any]:
        kept = ((n, value) for n, value in pairs if n.rpartition(".")[2] not in self.state)
        return super().named((n, v) for n, v in kept if not _is_guards(_unguarded(v)))

    def reads(self, function: Any, nodes: list[ast.AST], jit: bool) -> list[tuple[str, Any]]:
        found = super().reads(function, nodes, jit)
        guards = tuple(f"{text}." for text, v in found if inspect.ismodule(v) and _is_guards(v))
        texts = (ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute))
        operators = (match for text in texts if (match := _OPERATOR.fullmatch(text)))
        return [
            *(pair for pair in found if not pair[0].startswith(guards)),
            *_imported(function, nodes),
            *((match[0], _operator(f"{match[1]}::{match[2]}")) for match in operators),
        ]

    def parts(self, value: Any) -> Any:
        kinds = {f"{base.__module__}.{base.__name__}" for base in type(value).__mro__}
        if _is_kernel(value):
            return self.kernel(value)
        if "torch.nn.modules.module.Module" in kinds:
            return self.module(value)
        if "torch._library.custom_ops.CustomOpDef" in kinds:
            return self([value._init_fn, value._setup_context_fn, value._backward_fn])
        if "torch._ops.OpOverloadPacket" in kinds:
            return value.__name__, self(_operator(value._qualified_op_name))
        if "torch._ops.OpOverload" in kinds:
            return self(value.overloadpacket)
        return super().parts(value)

    def kernel(self, kernel: Any) -> Any:
        tuned = ("num_warps", "num_stages", "num_ctas") * any(map(_is_tuner, _layers(kernel)))
        return _source_digest(kernel), sorted(_wrappers(kernel, tuned))

    def module(self, module: Any) -> Any:
        """Its parameters and buffers may hold anything, and each call checks their types."""
        plain, held = vars(sys.modules["torch"].nn.Module()), vars(module)
        tensors = (*held["_parameters"].items(), *held["_buffers"].items())
        return (
            self(type(module)),
            self.named(pair for pair in sorted(held.items()) if pair[0] not in plain),
            [name for name, x in tensors if x is not None and name not in self.state],
            self.named(held["_modules"].items()),
            self([[*held[name].values()] for name in _HOOKS]),
        )


def function_digest(function: Any, state: Any) -> str:
    """Covers a function's code, all that it reads from outside, and the kernels among that."""
    return _hashed(_CallDescriber(state)(function))


def _function_name(function: Any) -> str:
    inner = getattr(function, "func", function)
    name = getattr(inner, "__name__", None) or getattr(inner, "_name", None)
    owner = getattr(inner, "__self__", None)
    if not isinstance(name, str):
        return type(inner).__name__
    return f"{owner.__name__}.{name}" if isinstance(owner, type) else name
