"""Imports a file that may be a script: one that launches kernels at its top level.

Such a statement ends at its first launch, as does any other of that file that raises. A function
that reads what one of them would have made cannot be followed.
"""

from __future__ import annotations
import __future__

import ast
import builtins
import importlib.util
import sys
from contextlib import ExitStack
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn
from unittest import mock

from triton import testing
from triton.runtime import Autotuner
from triton.runtime.jit import JITFunction

from theformalera.claims.functions.modes import Pretence
from theformalera.claims.functions.paths import Stuck

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_DEFINITIONS = (*_SCOPES, ast.Import, ast.ImportFrom)


class Unmade(Stuck):
    """What a launch at the top level would have given is needed."""


def _launch(*_: Any, **__: Any) -> NoReturn:
    raise Unmade("a launch while a file is imported")


def _changed(statement: ast.stmt) -> set[str]:
    """The names that a statement assigns to, or assigns a part of."""
    names, nodes = set(), list[ast.AST]([statement])
    for node in nodes:
        nodes += () if isinstance(node, _SCOPES) else ast.iter_child_nodes(node)
        if isinstance(getattr(node, "ctx", None), ast.Store):
            while isinstance(node, ast.Subscript | ast.Attribute):
                node = node.value
            names |= {node.id} if isinstance(node, ast.Name) else set()
    return names


class _Builtins(dict[str, Any]):
    """Python looks here for a global that is missing."""

    unmade: set[str]

    def __missing__(self, name: str) -> Any:
        if name in self.unmade:
            raise Unmade(f"the global {name}, which its script did not get to make,")
        raise KeyError(name)


class _OnTheGpu(Pretence):
    """A launcher may ask where its tensors are before it launches."""

    is_paused = False

    def call(self, function: Any, args: Any, keywords: dict[str, Any], to_gpu: bool | None) -> Any:
        return function(*args, **keywords)


def imported(spec: ModuleSpec) -> ModuleType:
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        with ExitStack() as undo, _OnTheGpu():
            for owner, name in (JITFunction, "run"), (Autotuner, "run"), (testing, "do_bench"):
                undo.enter_context(mock.patch.object(owner, name, _launch))
            _run(module, spec.loader)
    except BaseException:
        del sys.modules[spec.name]
        raise
    if spec.parent in sys.modules.keys() - {spec.name}:
        setattr(sys.modules[spec.parent], spec.name.rpartition(".")[2], module)
    return module


def _run(module: ModuleType, loader: Any) -> None:
    scope = vars(module)
    try:
        loader.exec_module(module)
        return
    except Unmade:
        kept = {name: scope[name] for name in scope if name.startswith("__")}
    scope.clear()
    scope |= kept | {"__builtins__": (missing := _Builtins(vars(builtins)))}
    missing.unmade, flags = set(), 0
    for statement in ast.parse(loader.get_data(loader.path), loader.path).body:
        code = compile(ast.Module([statement], []), loader.path, "exec", flags, dont_inherit=True)
        flags |= code.co_flags & __future__.annotations.compiler_flag
        try:
            exec(code, scope)
        except (Unmade, Exception) as error:
            if not isinstance(error, Unmade) and isinstance(statement, _DEFINITIONS):
                raise
            missing.unmade |= _changed(statement)
            for name in _changed(statement):
                scope.pop(name, None)
