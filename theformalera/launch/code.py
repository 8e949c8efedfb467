"""Describes Python values, and the code that functions reach, alike on every machine."""

from __future__ import annotations

import ast
import copy
import functools
import hashlib
import importlib
import inspect
import linecache
import os
import sys
from collections.abc import Iterator, Mapping
from enum import Enum
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

from theformalera import syntax
from theformalera.launch.sources import plain_data
from theformalera.spec.node import DECLARED, Node, NodeFunction, Spec

_VERSIONED = {"torch", "triton", "numpy", "sympy", "theformalera", *sys.stdlib_module_names}
_CATALOG = "theformalera.spec.catalog."
_DEEPEST = 60
_checkout = ""


def set_checkout(root: PurePath) -> None:
    """Paths under `root`, such as a module's `__file__`, are described as relative to it."""
    global _checkout
    _checkout = str(root).rstrip(os.sep)


def _portable(text: str) -> str:
    inside = _checkout and (text == _checkout or text.startswith(_checkout + os.sep))
    return f"<root>{text.removeprefix(_checkout)}" if inside else text


def _is_versioned(module: Any) -> bool:
    """Whether code is known by its name and its package's version, and so need not be read."""
    name = str(module)
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names and file and not file.startswith(sys.base_prefix):
        return False
    return top in _VERSIONED and not (name.startswith(_CATALOG) and not name.endswith(".lazily"))


@functools.cache
def _definitions(source: str) -> dict[int, list[ast.AST]]:
    found: dict[int, list[ast.AST]] = {}
    for node in ast.walk(syntax.parse(source.removeprefix("\ufeff"))):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            lines = [node.lineno, *(d.lineno for d in getattr(node, "decorator_list", ()))]
            found.setdefault(min(lines), []).append(node)
    return found


def _trees(code: CodeType) -> list[ast.AST]:
    """The definitions that start on the code's first line, less decorators and docstrings."""
    try:
        nodes = _definitions("".join(linecache.getlines(code.co_filename)))
    except (SyntaxError, ValueError):
        return []
    trees = [copy.copy(node) for node in nodes.get(code.co_firstlineno, ())]
    for tree in trees:
        if isinstance(tree, ast.FunctionDef):
            tree.decorator_list = []
            tree.body = tree.body[ast.get_docstring(tree) is not None :]
    return trees


def _syntax(node: Any) -> Any:
    """A syntax tree as data. Leaving out empty fields makes it the same in each Python."""
    if isinstance(node, list):
        return [_syntax(item) for item in node]
    if not isinstance(node, ast.AST):
        return repr(node)
    filled = [(name, v) for name, v in ast.iter_fields(node) if v is not None and v != []]
    return [type(node).__name__, *([name, _syntax(value)] for name, value in filled)]


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


class Describer:
    """Turns values into JSON data. `files` gathers the sources that were read."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        """For each path, the name of its module."""
        self._seen: dict[int, tuple[int, Any]] = {}
        self._depth = 0

    def __call__(self, value: Any) -> Any:
        if isinstance(value, str):
            return [_portable(value), *map(self, _nodes_named(value))]
        if isinstance(value, PurePath):
            return ["path", _portable(str(value))]
        if value is None or isinstance(value, int | float | complex | bytes | range | slice | Enum):
            return repr(value)
        if isinstance(value, tuple):
            return ["tuple", *map(self, value)]
        if id(value) in self._seen or self._depth > _DEEPEST:
            return ["again", self._seen.get(id(value), (None,))[0]]
        self._seen[id(value)] = len(self._seen), value
        self._depth += 1
        try:
            return self._compound(value)
        finally:
            self._depth -= 1

    def _compound(self, value: Any) -> Any:
        if isinstance(value, list):
            return ["list", *map(self, value)]
        if isinstance(value, set | frozenset):
            return ["set", *sorted(repr(Describer()(item)) for item in value)]
        if isinstance(value, dict):
            return ["dict", *([self(key), self(item)] for key, item in value.items())]
        if isinstance(value, Node):
            declared = (value.inputs, value.outputs, value.dims, value.constants, value.requires)
            return [value.name, *map(self, (*declared, value.lengths, value.function))]
        if isinstance(value, Spec):
            return ["spec", str(value.name)]
        if isinstance(value, ModuleType):
            return ["module", value.__name__ if _is_versioned(value.__name__) else ""]
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, functools.partial):
            return ["partial", *map(self, (value.func, value.args, value.keywords))]
        if inspect.ismethod(value):
            return ["method", self(value.__func__), self(value.__self__)]
        if isinstance(value, type):
            return self._class(value)
        return self._object(value)

    def _class(self, kind: type) -> Any:
        if _is_versioned(kind.__module__):
            return ["class", kind.__qualname__]
        members = {n: v for n, v in vars(kind).items() if callable(v) or not n.startswith("__")}
        return ["class", kind.__name__, self(kind.__bases__), self(members)]

    def _object(self, value: Any) -> Any:
        kind = type(value)
        if not _is_versioned(kind.__module__):
            slots = {name: getattr(value, name, None) for name in getattr(kind, "__slots__", ())}
            return [self(kind), self(slots), self(getattr(value, "__dict__", None))]
        if hasattr(kind, "tolist") and hasattr(kind, "dtype"):
            return [str(value.dtype), hashlib.sha256(repr(value.tolist()).encode()).hexdigest()]
        if isinstance(value, property):
            return self(value.fget)
        if hasattr(kind, "state_dict"):
            return [str(value), self(dict(value.state_dict()))]
        if kind.__name__ in ("constexpr", "SimpleNamespace"):
            return self({k: v for k, v in vars(value).items() if k != "type"})
        if kind.__module__.startswith("theformalera."):
            return [kind.__name__, self(value.target if kind is NodeFunction else None)]
        wrapped = getattr(value, "fn", None) or getattr(value, "__wrapped__", None)
        return plain_data(value) if wrapped is None else self(wrapped)

    def _function(self, function: FunctionType) -> Any:
        code, scope = function.__code__, function.__globals__
        cells = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                cells[name] = cell.cell_contents
            except ValueError:
                continue
        if _is_versioned(scope.get("__name__")):
            # It may wrap a user's function, as `torch.no_grad()` does, or stand for a node.
            held = [v for v in cells.values() if isinstance(v, str | FunctionType | Node)]
            return ["library", code.co_name, *map(self, held)]
        if not str(scope.get("__name__")).startswith(_CATALOG):
            self.files[code.co_filename] = str(scope.get("__name__"))
        trees = _trees(code)
        names = sorted({name for part in _codes(code) for name in part.co_names})
        text = _syntax(trees) or [part.co_code.hex() for part in _codes(code)]
        constants = [c for p in _codes(code) for c in p.co_consts if not isinstance(c, CodeType)]
        strings = sorted({c for c in constants if isinstance(c, str) and _nodes_named(c)})
        reached = {name: scope[name] for name in names if name in scope} | cells
        reached |= _imports(trees, scope)
        return [
            text,
            self(tuple(strings if trees else constants)),
            self(function.__defaults__),
            self(function.__kwdefaults__),
            [[name, self._member(value, names, ())] for name, value in reached.items()],
        ]

    def _member(self, value: Any, names: list[str], within: tuple[Any, ...]) -> Any:
        """Of a user's module, only the attributes that the code names count."""
        if not isinstance(value, ModuleType) or _is_versioned(value.__name__) or value in within:
            return self(value)
        members = {name: vars(value)[name] for name in names if name in vars(value)}
        return [[name, self._member(v, names, (*within, value))] for name, v in members.items()]


def _imports(trees: list[ast.AST], scope: Mapping[str, Any]) -> dict[str, ModuleType]:
    """The modules that a function imports as it runs."""
    names = []
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = "." * node.level + (node.module or "")
            joined = package if package.endswith(".") else f"{package}."
            names += [package, *(joined + alias.name for alias in node.names)]
    modules = {}
    for name in (name for name in names if name.partition(".")[0] not in _VERSIONED):
        try:
            modules[f"import {name}"] = importlib.import_module(name, scope.get("__package__"))
        except (ImportError, TypeError):
            continue
    return modules


def _nodes_named(text: str) -> list[Node]:
    """The nodes that `tfe.node` might be asked for, given this string or one built from it."""
    if "@" not in text:
        return []
    from theformalera.spec.catalog import BUILT_IN

    name, _, wanted = text.partition(":")
    nodes = [node for spec in (*BUILT_IN, *DECLARED) if spec.name == name for node in spec.nodes]
    return [node for node in nodes if node.name == wanted] or nodes
