"""Finds the annotations that a file has but did not run, which would go unverified in silence."""

from __future__ import annotations

import ast
import functools
import importlib.util
import inspect
import linecache
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from theformalera import annotation, function_claim, syntax
from theformalera.project import reads

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_ENTRIES = (annotation.implements, annotation.pipeline, function_claim.matches, function_claim.safe)
_APPLIERS = (annotation.implements(None).__code__, function_claim.safe().__code__)


@dataclass(frozen=True)
class Skipped:
    line: int
    kernel: str
    target: str
    message: str


@dataclass(frozen=True)
class _Use:
    """A call or a decorator."""

    node: ast.expr
    callee: ast.expr
    parents: tuple[ast.AST, ...]
    """The nodes around it, outermost first."""

    @property
    def functions(self) -> list[_Function]:
        """Those in whose bodies it is."""
        inner = (*self.parents[1:], self.node)
        pairs = zip(self.parents, inner, strict=True)
        return [p for p, child in pairs if isinstance(p, _Function) and child in p.body]

    @property
    def subject(self) -> ast.AST | None:
        """The `def` that it decorates, or the argument to which its result is applied."""
        parent = self.parents[-1]
        if self.node in getattr(parent, "decorator_list", ()):
            return parent
        applied = isinstance(parent, ast.Call) and parent.func is self.node and parent.args
        return applied[0] if applied else None

    @property
    def is_generic(self) -> bool:
        """Whether it is in a helper, and annotates whichever kernel the helper's caller has."""
        lambdas = [parent for parent in self.parents if isinstance(parent, ast.Lambda)]
        around = [*self.functions, *lambdas]
        if not around or isinstance(self.subject, _Function):
            return False
        if self.subject is None:
            return isinstance(self.parents[-1], ast.Return | ast.Lambda) and not _is_pipeline(self)
        parameters = {a.arg for f in around for a in ast.walk(f.args) if isinstance(a, ast.arg)}
        return any(getattr(node, "id", None) in parameters for node in ast.walk(self.subject))


def _is_pipeline(use: _Use) -> bool:
    return any(keyword.arg == "stages" for keyword in getattr(use.node, "keywords", ()))


def _uses(node: ast.AST, parents: tuple[ast.AST, ...] = ()) -> Iterator[_Use]:
    if isinstance(node, ast.Call):
        yield _Use(node, node.func, parents)
    for decorator in getattr(node, "decorator_list", ()):
        if not isinstance(decorator, ast.Call):
            yield _Use(decorator, decorator, (*parents, node))
    for child in ast.iter_child_nodes(node):
        yield from _uses(child, (*parents, node))


class _Source:
    """One imported file, and what its calls may be calls of."""

    def __init__(self, file: str, scope: Mapping[str, Any]) -> None:
        self.file, self.scope = os.path.realpath(file), scope
        linecache.checkcache(file)
        tree = syntax.parse("".join(linecache.getlines(file)))
        self.uses = list(_uses(tree))
        self._ran = {place.line for place in annotation.CALLERS if _real(place.file) == self.file}
        self._imported: dict[str, list[str]] = {}
        self._assigned: dict[str, list[ast.expr]] = {}
        for node in syntax.statements(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._note_import(node)
            elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value is not None:
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self._assigned.setdefault(getattr(target, "id", ""), []).append(node.value)

    def _note_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            if isinstance(node, ast.ImportFrom):
                name = "." * node.level + ".".join(filter(None, [node.module, alias.name]))
            local = alias.asname or alias.name.partition(".")[0]
            self._imported.setdefault(local, []).append(name)

    def values(self, node: ast.expr, within: frozenset[str] = frozenset()) -> list[Any]:
        """What an expression may be, by the module's globals and by statements that never ran."""
        if isinstance(node, ast.Attribute):
            owners = self.values(node.value, within)
            return [inspect.getattr_static(owner, node.attr, None) for owner in owners]
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("partial") and node.args:
            return self.values(node.args[0], within)
        if not isinstance(node, ast.Name) or node.id in within:
            return []
        starred = [name[:-1] + node.id for name in self._imported.get("*", ())]
        found = [self.scope.get(node.id)]
        found += map(self._import, [*self._imported.get(node.id, ()), *starred])
        for value in self._assigned.get(node.id, ()):
            found += self.values(value, within | {node.id})
        return found

    def _import(self, name: str) -> Any:
        """What an import would give, if its module is imported already."""
        try:
            name = importlib.util.resolve_name(name, self.scope.get("__package__"))
        except ImportError:
            return None
        module, _, attribute = name.rpartition(".")
        return sys.modules.get(name) or inspect.getattr_static(
            sys.modules.get(module), attribute, None
        )

    def ran(self, use: _Use) -> bool:
        lines = range(use.node.lineno, (use.node.end_lineno or use.node.lineno) + 1)
        return not self._ran.isdisjoint(lines)


_real = functools.cache(os.path.realpath)


class _Search:
    def __init__(self) -> None:
        self._sources: dict[str, _Source] = {}
        self._annotates: dict[Any, bool] = {}

    def source(self, file: str, scope: Mapping[str, Any]) -> _Source:
        if file not in self._sources:
            self._sources[file] = _Source(file, scope)
        return self._sources[file]

    def is_annotation(self, source: _Source, use: _Use) -> bool:
        return any(map(self._is_annotator, source.values(use.callee)))

    def _is_annotator(self, value: Any) -> bool:
        """Whether a call of it would make an annotation that has not been made without it."""
        while type(value) in (functools.partial, staticmethod, classmethod, _CACHED):
            value = value.func if type(value) is functools.partial else value.__wrapped__
        if type(value) is not FunctionType:
            return False
        code = value.__code__
        if value in _ENTRIES or code in _APPLIERS:
            return True
        if reads.is_installed(code.co_filename) or value.__module__.startswith("theformalera."):
            return False
        if code not in self._annotates:
            self._annotates[code] = False
            source = self.source(code.co_filename, value.__globals__)
            self._annotates[code] = any(
                self.is_annotation(source, use) and (use.is_generic or not source.ran(use))
                for use in source.uses
                if any(_first_line(f) == code.co_firstlineno for f in use.parents)
            )
        return self._annotates[code]


_CACHED = type(_real)


def _first_line(node: ast.AST) -> int | None:
    if not isinstance(node, _Function | ast.Lambda):
        return None
    return int([*getattr(node, "decorator_list", ()), node][0].lineno)


def skipped_annotations(module: ModuleType, others: Iterable[Path]) -> list[Skipped]:
    """`others` are the files that may call this one's functions, and then answer for them."""
    search = _Search()
    source = search.source(str(module.__file__), vars(module))
    unrun = [u for u in source.uses if search.is_annotation(source, u) and not source.ran(u)]
    unrun = [use for use in unrun if not use.is_generic]
    used = _used_by(others, Path(source.file)) if any(use.functions for use in unrun) else set()
    for _ in unrun:
        inside = (use for use in unrun if _owners(use) & used)
        used |= {ast.unparse(use.callee).rpartition(".")[2] for use in inside}
    unrun = [use for use in unrun if not _owners(use) & used]
    # A call that did not run of a function here adds nothing to that function's own error.
    named = {name for use in unrun for name in _owners(use)}
    return [_skipped(use) for use in unrun if ast.unparse(use.callee) not in named - _owners(use)]


def _owners(use: _Use) -> set[str]:
    return {function.name for function in use.functions}


def _used_by(files: Iterable[Path], path: Path) -> set[str]:
    """The names that are called in the files that name this one."""
    module = path.parent.name if path.stem == "__init__" else path.stem
    importing = re.compile(rf"\b({re.escape(module)}|{re.escape(path.parent.name)})\b")
    names: set[str] = set()
    for file in dict.fromkeys(files):
        try:
            tree = syntax.parse(importlib.util.decode_source(file.read_bytes()))
        except (OSError, SyntaxError, ValueError):
            continue
        imports = [n for n in syntax.statements(tree) if isinstance(n, ast.Import | ast.ImportFrom)]
        imports = [node for node in imports if importing.search(ast.unparse(node))]
        if imports and _real(str(file)) != str(path):
            given = {alias.asname or alias.name: alias.name for n in imports for alias in n.names}
            for use in _uses(tree):
                first, *rest = ast.unparse(use.callee).split(".")
                if first in given or "*" in given or any(f"{first}." in name for name in given):
                    names.add(rest[-1] if rest else given.get(first, first))
    return names


def _skipped(use: _Use) -> Skipped:
    subject, arguments = use.subject, getattr(use.node, "args", ())
    kernel = getattr(subject, "name", None) or ast.unparse(subject or use.callee)
    target = arguments[0].value if arguments and isinstance(arguments[0], ast.Constant) else ""
    message = f"this annotation never ran, so nothing was verified: {_why(use)}"
    return Skipped(use.node.lineno, kernel, str(target), message)


def _why(use: _Use) -> str:
    fix = "Move it to where importing the file runs it"
    for parent in reversed(use.parents):
        if parent in use.functions:
            return f"importing the file does not reach it in `{parent.name}`. {fix}"
        if isinstance(parent, ast.If):
            return f"it is under `if {ast.unparse(parent.test)}` (line {parent.lineno}). {fix}"
        if isinstance(parent, ast.Try | ast.With):
            return f"the block at line {parent.lineno} was left before it. {fix}"
    if isinstance(use.parents[-1], ast.Expr | ast.Assign):
        return "it is applied to no kernel. Write it as a decorator, with `@`"
    return f"importing the file does not reach it. {fix}"
