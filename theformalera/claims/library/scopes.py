"""The body of a function that defines a kernel. The function is never called.

Its statements run on demand, as a module's do. Its parameters come from `globals=` alone.
"""

from __future__ import annotations

import ast
import copy
from importlib.machinery import ModuleSpec
from typing import Any

from theformalera.claims.library.definitions import is_jit_definition
from theformalera.claims.library.effects import bound, executed
from theformalera.claims.library.module import ABSENT, LazyModule
from theformalera.claims.library.statements import Outline
from theformalera.claims.library.stuck import Stuck
from theformalera.errors import Place

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def _definitions(body: list[ast.stmt], name: str) -> list[Any]:
    nodes = (node for statement in body for node in executed(statement))
    return [n for n in nodes if isinstance(n, _Function | ast.ClassDef) and n.name == name]


def _up_to_return(body: list[ast.stmt], name: str) -> tuple[list[ast.stmt], bool]:
    """The statements that may run in a call that defines `name`, and whether that call ends."""
    kept, is_defined = list[ast.stmt](), False
    for statement in body:
        if isinstance(statement, ast.Return):
            return kept, is_defined
        is_defined |= bool(_definitions([statement], name))
        if isinstance(statement, ast.If):
            statement = copy.copy(statement)
            statement.body, first = _up_to_return(statement.body, name)
            statement.orelse, second = _up_to_return(statement.orelse, name)
            if (first or second) and len(_definitions(body, name)) == 1:
                return [*kept, statement], True
        kept.append(statement)
    return kept, False


class LocalScope(LazyModule):
    def __init__(self, outer: LazyModule, function: _Function, inner: str) -> None:
        """`inner` names what is wanted of the function's body."""
        spec = ModuleSpec(f"{outer.name}.{function.name}", None, origin=outer.file)
        super().__init__(outer.importer, spec)
        self.namespace["__package__"] = self._blank["__package__"] = outer.namespace["__package__"]
        self._outer, self._function, self.was_read = outer, function, True
        self._outline = Outline(ast.Module(_up_to_return(function.body, inner)[0], []))
        self._parameters = {n.arg for n in ast.walk(function.args) if isinstance(n, ast.arg)}
        self._locals = {name for statement in function.body for name in bound(statement)}
        self._defined = [s for s in self._outline.binders(inner) if _definitions([s.node], inner)]  # type: ignore[list-item]
        self._inner = inner

    @property
    def postpones_annotations(self) -> bool:
        return self._outer.postpones_annotations

    def _resolve(self, name: str, before: int) -> tuple[Any, bool]:
        function, binders = self._function, self.outline.binders(name)
        place = Place(self.file, function.lineno)
        if name not in self._locals | self._parameters:
            if (value := self._outer.read(name)) is not ABSENT:
                self._apply_changes(name, value, -1, before)
            return value, False
        if any(isinstance(s.node, ast.For | ast.While) for s in binders):
            raise Stuck(f"a loop in {function.name} sets it", place)
        last = max((statement.index for statement in self._defined), default=before)
        if before > last and name != self._inner and any(s.index > last for s in binders[1:]):
            raise Stuck(f"{function.name} sets it again after the kernel is defined", place)
        value, dependent = super()._resolve(name, before)
        if value is ABSENT and name in self._parameters:
            raise Stuck(f"it is a parameter of {function.name}", place)
        return value, dependent


def scope_of(module: LazyModule, name: str) -> tuple[LazyModule, str]:
    """Where a dotted name is defined, and what it is called there."""
    parts = name.split(".")
    body, start = module.outline.tree.body, 0
    for depth, part in enumerate(parts[:-1]):
        found = _definitions(body, part)
        if len(found) != 1 or (
            isinstance(found[0], ast.FunctionDef) and is_jit_definition(found[0])
        ):
            break
        body = found[0].body
        if not isinstance(found[0], ast.ClassDef):
            if not _definitions(body, parts[depth + 1]):
                break
            module, start = LocalScope(module, found[0], parts[depth + 1]), depth + 1
            module.importer.modules[module.name] = module
    return module, ".".join(parts[start:])


def nested_kernels(tree: ast.AST, prefix: str = "") -> list[str]:
    """The dotted name of every jit function."""
    found = []
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.FunctionDef) and is_jit_definition(node):
            found.append(prefix + node.name)
        elif isinstance(node, _Function | ast.ClassDef):
            found += nested_kernels(node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.stmt | ast.ExceptHandler):
            found += nested_kernels(node, prefix)
    return found
