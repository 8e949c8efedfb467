"""Reads a launcher's source to learn where each integer of a launch came from.

An origin is an expression over the kernel's parameters and over facts about its tensors, which
are written `X.shape[0]`, `X.stride[0]` and `X.numel`. Each is checked against the value seen.
"""

from __future__ import annotations

import ast
import linecache
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from types import FrameType
from typing import Any

import torch

_OPERATORS: dict[type, tuple[str, Callable[[int, int], int]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
}
FUNCTIONS: dict[str, Callable[..., int]] = {
    "cdiv": lambda a, b: -(-a // b),
    "min": min,
    "max": max,
    "next_power_of_2": lambda n: 1 << (n - 1).bit_length(),
}
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


@dataclass(frozen=True)
class Origin:
    """`kind` is an operator, a function, `shape`, `stride`, `numel`, `parameter`, `literal`, or
    `seen` for a number of which only the value is known."""

    kind: str
    value: int
    parts: tuple[Origin, ...] = ()
    name: str = ""
    axis: int = 0

    def leaves(self) -> list[Origin]:
        return [leaf for part in self.parts for leaf in part.leaves()] or [self]


@dataclass(frozen=True)
class Origins:
    grid: tuple[Origin, ...]
    arguments: Mapping[str, Origin]


@cache
def _tree(file: str) -> ast.Module:
    try:
        return ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return ast.Module([], [])


def _own_nodes(scope: ast.AST) -> list[ast.AST]:
    """The nodes of a scope, without the insides of those nested in it."""
    nodes = list(ast.iter_child_nodes(scope))
    for node in nodes:
        nodes += [] if isinstance(node, _SCOPES) else ast.iter_child_nodes(node)
    return nodes


def _launch_at(scope: ast.AST, line: int) -> tuple[ast.Call, ast.AST] | None:
    """The `kernel[grid](...)` on a line, and its scope."""
    for node in _own_nodes(scope):
        if getattr(node, "lineno", line + 1) <= line <= (getattr(node, "end_lineno", 0) or 0):
            if isinstance(node, _SCOPES) and (found := _launch_at(node, line)):
                return found
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript):
                return node, scope
    return None


def _assigned(name: str, target: ast.expr, value: ast.expr) -> Iterator[ast.expr]:
    """The part of a value that unpacking gives to a name."""
    if isinstance(target, ast.Name) and target.id == name:
        yield value
    items, starred = getattr(target, "elts", []), False
    written = getattr(value, "elts", [])
    for n, item in enumerate(items):
        starred = starred or isinstance(item, ast.Starred)
        part = ast.Subscript(value, ast.Constant(n - len(items) * starred))
        yield from _assigned(name, item, written[n] if len(written) == len(items) else part)


class _Reader:
    def __init__(self, frame: FrameType, scope: ast.AST, arguments: Mapping[str, Any]) -> None:
        self.arguments, self.nodes = arguments, _own_nodes(scope)
        self.variables = {**frame.f_globals, **frame.f_locals}
        self.locals = frame.f_locals if frame.f_locals is not frame.f_globals else {}
        self.passed: dict[str, str] = {}
        """The constexpr parameter that a variable is passed to."""
        self.meta = ""
        """The name by which a grid function knows the arguments."""

    def definition(self, name: ast.Name) -> ast.AST | None:
        """What was last assigned to a name before this use."""
        found: list[tuple[int, ast.AST]] = []
        for node in self.nodes:
            if isinstance(node, ast.FunctionDef) and node.name == name.id:
                found.append((node.lineno, node))
            elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value is not None:
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    values = _assigned(name.id, target, node.value)
                    found += [(node.end_lineno or 0, value) for value in values]
        earlier = [entry for entry in found if entry[0] < name.lineno]
        return max(earlier, key=lambda entry: entry[0])[1] if earlier else None

    def pointer(self, node: ast.AST) -> str | None:
        """The parameter that is given this tensor, or else one of its shape and strides."""
        x = self.variables.get(node.id) if isinstance(node, ast.Name) else None
        tensors = {n: t for n, t in self.arguments.items() if isinstance(t, torch.Tensor)}
        if not isinstance(x, torch.Tensor):
            return None
        alike = [n for n, t in tensors.items() if (t.shape, t.stride()) == (x.shape, x.stride())]
        return min(alike, key=lambda name: tensors[name] is not x, default=None)

    def items(self, node: ast.AST) -> list[Origin | None] | None:
        """The origins in a tuple."""
        match node:
            case ast.Tuple(elements) | ast.List(elements):
                return self.spread(elements)
            case ast.Name() if found := self.definition(node):
                return self.items(found)
            case (
                ast.Lambda(ast.arguments(args=[meta]), body)
                | ast.FunctionDef(
                    args=ast.arguments(args=[meta]), body=[*_, ast.Return(ast.expr() as body)]
                )
            ):
                self.meta, self.nodes = meta.arg, self.nodes + _own_nodes(node)
                return self.items(body)
            case ast.Attribute(x, "shape" as fact) | ast.Call(
                ast.Attribute(x, "size" | "stride" as fact), []
            ) if name := self.pointer(x):
                kind, tensor = "stride" if fact == "stride" else "shape", self.arguments[name]
                numbers = tensor.stride() if kind == "stride" else tensor.shape
                return [Origin(kind, n, (), name, axis) for axis, n in enumerate(numbers)]
        return None

    def spread(self, nodes: Sequence[ast.expr]) -> list[Origin | None] | None:
        origins: list[Origin | None] = []
        for node in nodes:
            part = self.items(node.value) if isinstance(node, ast.Starred) else [self.origin(node)]
            if part is None:
                return None
            origins += part
        return origins

    def item(self, node: ast.AST, position: Any) -> Origin | None:
        items = self.items(node) or []
        return items[position] if position in range(-len(items), len(items)) else None

    def named(self, node: ast.Name) -> Origin | None:
        value = self.variables.get(node.id)
        if node.id in self.passed and type(value) is int:
            return Origin("parameter", value, name=self.passed[node.id])
        if (found := self.definition(node)) and (origin := self.origin(found)):
            return origin
        constant = node.id.isupper() and node.id not in self.locals
        return Origin("literal" if constant else "seen", value) if type(value) is int else None

    def origin(self, node: ast.AST) -> Origin | None:
        match node:
            case ast.Constant(int() as value):
                return Origin("literal", value)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() as value)):
                return Origin("literal", -value)
            case ast.Name():
                return self.named(node)
            case ast.Subscript(ast.Name(self.meta), ast.Constant(str() as name)):
                given = self.arguments.get(name)
                return Origin("parameter", given, name=name) if type(given) is int else None
            case ast.Subscript(whole, index):
                return self.item(whole, getattr(self.origin(index), "value", None))
            case ast.Call(ast.Attribute(_, "size" | "stride") as method, [index]):
                whole = ast.Call(method, [], [])
                return self.item(whole, getattr(self.origin(index), "value", None))
            case ast.Call(ast.Name("len"), [x]):
                return self.item(ast.Attribute(x, "shape"), 0)
            case ast.Call(ast.Attribute(x, "numel" | "nelement"), []) if held := self.pointer(x):
                return Origin("numel", self.arguments[held].numel(), name=held)
            case ast.IfExp(ast.Name(flag), body, other) if type(self.variables.get(flag)) is bool:
                return self.origin(body if self.variables[flag] else other)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return self.applied(*_OPERATORS[type(op)], [left, right])
            case ast.Call(ast.Attribute(attr=name) | ast.Name(name), parts) if name in FUNCTIONS:
                return self.applied(name, FUNCTIONS[name], parts)
        return None

    def applied(self, kind: str, function: Callable[..., int], nodes: list[Any]) -> Origin | None:
        parts = tuple(filter(None, map(self.origin, nodes)))
        try:
            value = function(*(part.value for part in parts))
        except (TypeError, ZeroDivisionError):
            return None
        return Origin(kind, value, parts) if len(parts) == len(nodes) else None


def _checked(origin: Origin | None, value: int) -> Origin:
    return origin if origin is not None and origin.value == value else Origin("seen", value)


def origins_of(
    frame: FrameType, grid: Sequence[int], arguments: Mapping[str, Any], constexprs: Sequence[str]
) -> Origins:
    """`frame` is making the launch. `arguments` are in the signature's order."""
    found: dict[str, Origin | None] = {}
    axes: list[Origin | None] = []
    if site := _launch_at(_tree(frame.f_code.co_filename), frame.f_lineno):
        call, reader = site[0], _Reader(frame, site[1], arguments)
        keywords = {k.arg: k.value for k in call.keywords if k.arg}
        found = dict(zip(arguments, reader.spread(call.args) or [], strict=False))
        found |= {name: reader.origin(node) for name, node in keywords.items()}
        starred = any(isinstance(node, ast.Starred) for node in call.args)
        written = dict(zip(arguments, [] if starred else call.args, strict=False)) | keywords
        reader.passed = {ast.unparse(written[n]): n for n in constexprs if n in written}
        assert isinstance(call.func, ast.Subscript)
        axes = reader.items(call.func.slice) or []
    axes = axes if len(axes) == len(grid) else [None] * len(grid)
    return Origins(
        tuple(map(_checked, axes, grid)),
        {name: _checked(found.get(name), x) for name, x in arguments.items() if type(x) is int},
    )
