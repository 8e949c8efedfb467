"""What a piece of code may do to the objects that its names stand for. It errs towards more."""

from __future__ import annotations

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

ANY_NAME = "*"
MUTATORS = frozenset(
    {"append", "extend", "insert", "remove", "pop", "popitem", "clear", "sort", "reverse"}
    | {"update", "setdefault", "add", "discard", "appendleft", "__iadd__", "__ior__"}
    | {"__setitem__", "__setattr__", "__delitem__", "__delattr__"}
)
_READERS = frozenset({"get", "items", "keys", "values", "copy", "index", "count"})
_HARMLESS = frozenset({*dir(builtins), "triton", "tl", "torch", "math"})
"""Calls that start with one of these names do not change their arguments."""
_SCALARS = frozenset({"len", "int", "float", "bool", "str", "repr", "isinstance", "hasattr"})
_NAMESPACES = ("globals", "vars", "locals")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass
class Effects:
    """What running some code may do to the module's names."""

    binds: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)
    """Names whose object is stored into, as in `x[0] = 1` or `x.append(1)`."""
    changes_inside: set[str] = field(default_factory=set)
    """Those of them whose parts may be what changes, as in `x[0].append(1)`."""
    exposes: set[str] = field(default_factory=set)
    """Names whose object is handed to a call that may change it."""
    invokes: set[str] = field(default_factory=set)
    """Names whose object is called, or has a method called that may change it."""
    reads: set[str] = field(default_factory=set)
    calls: set[str] = field(default_factory=set)
    looks_up: bool = False
    """It reads globals from the module's namespace, and not by their names."""


class Links:
    """Which names may hold another's object, a part of it, or something that contains it."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._holders: dict[str, set[str]] = defaultdict(set)
        self._held: dict[str, set[str]] = defaultdict(set)
        for holder, source in pairs:
            self._holders[source].add(holder)
            self._held[holder].add(source)

    def holders(self, names: Iterable[str]) -> set[str]:
        return _closure(names, self._holders)

    def held_by(self, name: str) -> set[str]:
        return self._held.get(name, set())

    def sources(self, names: Iterable[str]) -> set[str]:
        return _closure(names, self._held)


def _closure(names: Iterable[str], edges: dict[str, set[str]]) -> set[str]:
    found, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += edges.get(name, ())
    return found


def root(node: ast.AST) -> str | None:
    """The `x` of `x.a[0].b`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def is_namespace(node: ast.AST) -> bool:
    """Whether it is `globals()`, `sys.modules[__name__]` or the like."""
    if isinstance(node, ast.Call):
        return getattr(node.func, "id", None) in _NAMESPACES and not node.args
    return isinstance(node, ast.Subscript) and getattr(node.slice, "id", None) == "__name__"


def held(node: ast.AST | None) -> set[str]:
    """The names whose objects an expression's value may be, contain or be a part of."""
    if node is None or isinstance(node, ast.Constant | ast.Compare | ast.JoinedStr):
        return set()
    if is_namespace(node):
        return {ANY_NAME}
    if isinstance(node, ast.Name):
        return {node.id}
    if isinstance(node, ast.Attribute | ast.Subscript):
        return held(node.value)
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) in _SCALARS:
        return set()
    parts = [node.body, node.orelse] if isinstance(node, ast.IfExp) else ast.iter_child_nodes(node)
    return set().union(*map(held, parts))


def same(node: ast.AST | None) -> set[str]:
    """Like `held`, but not through calls: for modules and functions, which calls don't return."""
    if isinstance(node, ast.Tuple | ast.List):
        return set().union(*map(same, node.elts))
    return {name} if node is not None and (name := root(node)) else set()


def executed(node: ast.AST) -> list[ast.AST]:
    """The nodes that run when `node` does: the bodies of functions do not."""
    nodes = [node]
    for inner in nodes:
        if isinstance(inner, _FUNCTIONS):
            nodes += [*inner.decorator_list, inner.args]
        else:
            nodes += ast.iter_child_nodes(inner)
    return nodes


def bound(node: ast.AST) -> Iterator[str]:
    if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        yield node.id
    elif isinstance(node, ast.comprehension):
        yield from bound(node.iter)
    elif not (isinstance(node, ast.AnnAssign) and node.value is None):
        if isinstance(node, ast.MatchAs | ast.MatchStar) and node.name:
            yield node.name
        for child in ast.iter_child_nodes(node):
            yield from bound(child)


def assignments(nodes: Iterable[ast.AST]) -> Iterator[tuple[set[str], ast.AST | None]]:
    """For each way that a value reaches a name: the names, and the value's expression."""
    for node in nodes:
        if isinstance(node, ast.Assign):
            yield set().union(*map(held, node.targets)), node.value
        elif isinstance(node, ast.AnnAssign | ast.AugAssign | ast.NamedExpr):
            yield held(node.target), node.value
        elif isinstance(node, ast.For | ast.comprehension):
            yield held(node.target), node.iter
        elif isinstance(node, ast.withitem):
            yield held(node.optional_vars), node.context_expr
        elif isinstance(node, ast.Match):
            yield {name for case in node.cases for name in bound(case.pattern)}, node.subject
        elif isinstance(node, ast.arguments):
            positional = reversed([*node.posonlyargs, *node.args])
            yield from (({a.arg}, d) for a, d in zip(positional, node.defaults[::-1], strict=False))
            yield from (
                ({a.arg}, d) for a, d in zip(node.kwonlyargs, node.kw_defaults, strict=True)
            )
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", None) in MUTATORS:
            yield from ((held(node.func), value) for value in (*node.args, *node.keywords))


def links(nodes: Iterable[ast.AST]) -> list[tuple[str, str]]:
    return [(t, s) for targets, value in assignments(nodes) for t in targets for s in held(value)]


def bindings(nodes: list[ast.AST]) -> list[tuple[str, str]]:
    """The links that give a name its object, and do not just put something in that object."""
    stores = (ast.Attribute, ast.Subscript)
    others = (n for n in nodes if not isinstance(n, ast.Call))
    return links(
        n
        for n in others
        if not (isinstance(n, ast.Assign) and all(isinstance(t, stores) for t in n.targets))
    )


def arguments(call: ast.Call) -> set[str]:
    return set().union(*map(held, (*call.args, *call.keywords)))


def effects_of(nodes: list[ast.AST]) -> Effects:
    found, namespaces = Effects(), set()
    for node in nodes:
        changed: ast.AST | None = None
        if isinstance(node, ast.Name):
            found.reads.add(node.id)
        elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            changed = node.value
        elif isinstance(node, ast.Attribute) and node.attr in MUTATORS:
            changed = None if root(node) in _HARMLESS else node.value
        elif isinstance(node, ast.AugAssign):
            found.exposes |= held(node.target)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            found.exposes |= arguments(node.value)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            found.calls |= {name for d in node.decorator_list if (name := root(d))}
        elif isinstance(node, ast.Call):
            changed = _call(node, found)
        if isinstance(changed, ast.Call) and is_namespace(changed):
            found.binds.add(ANY_NAME)
            namespaces.add(changed)
        elif changed is not None:
            found.changes |= held(changed)
            found.changes_inside |= set() if isinstance(changed, ast.Name) else held(changed)
    calls = (node for node in nodes if isinstance(node, ast.Call) and node not in namespaces)
    found.looks_up = any(map(is_namespace, calls))
    return found


def _call(call: ast.Call, found: Effects) -> ast.AST | None:
    """Note a call's effects, and return the argument that it is known to change."""
    name, method = root(call.func), getattr(call.func, "attr", None)
    found.calls |= {name} if name else held(call.func)
    if name in ("exec", "eval"):
        found.binds.add(ANY_NAME)
    if name in ("setattr", "delattr") or (hasattr(builtins, name or "") and method in MUTATORS):
        return call.args[0] if call.args else None
    if name not in _HARMLESS and method not in _READERS:
        found.exposes |= arguments(call)
        found.invokes |= held(call.func)
    return None
