"""Follows a kernel's source as Triton's front end would, without running any release of it.

It takes one side of each constexpr branch, enters the jit functions that are called, and notes
each construct that it passes. The rules look only at those notes.
"""

from __future__ import annotations

import ast
import operator
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import triton.language as tl
from triton.runtime.jit import JITFunction

from theformalera import syntax
from theformalera.core.triton.compiler import definition
from theformalera.errors import Place
from theformalera.tools.check import tiles
from theformalera.tools.check.tiles import UNKNOWN, Call, TileType

_LANGUAGE = {"triton.language", *(f"triton.language.{m}" for m in ("core", "standard", "math"))}
_DEEPEST = 20
_MOST_BITS = 256
_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.Pow: operator.pow,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Invert: operator.invert,
}


@dataclass(frozen=True)
class Use:
    """A construct that the front end reaches."""

    node: ast.AST
    place: Place
    certain: bool
    """False under a branch that may be a constexpr one, whose value is not known."""
    call: Call | None = None


@dataclass(frozen=True)
class _Builtin:
    name: str
    receiver: tuple[Any, ...] = ()


def uses(kernel: Any, arguments: Mapping[str, Any]) -> list[Use]:
    """`arguments` has a `TileType` or a constant for each parameter that is known."""
    found: list[Use] = []
    _Function(kernel, arguments, found, True, 0).run()
    return found


@cache
def _parsed(source: str) -> ast.FunctionDef:
    tree = syntax.parse(source).body[0]
    assert isinstance(tree, ast.FunctionDef)
    return tree


def _lifted(value: Any) -> Any:
    if isinstance(value, tl.constexpr):
        return value.value
    ours = callable(value) and getattr(value, "__module__", None) in _LANGUAGE
    return _Builtin(value.__name__) if ours and hasattr(value, "__name__") else value


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return value is not UNKNOWN and not isinstance(value, TileType)


def _apply(op: ast.AST, *operands: Any) -> Any:
    kind = type(op)
    if kind in (ast.Is, ast.IsNot) and not any(v is UNKNOWN for v in operands):
        return _OPERATORS[kind](*operands)
    if any(isinstance(v, TileType) for v in operands):
        if isinstance(op, ast.cmpop | ast.Not):
            return TileType(tl.int1, tiles.broadcast(*operands))
        return tiles.combined(operands[0], operands[-1], kind in (ast.Div, ast.Mod))
    with suppress(ArithmeticError, TypeError, ValueError, KeyError):
        if all(map(_is_constant, operands)):
            huge = kind in (ast.Pow, ast.LShift) and operands[1] > _MOST_BITS
            return UNKNOWN if huge else _OPERATORS[kind](*operands)
    return UNKNOWN


def _joined(a: Any, b: Any) -> Any:
    if a is b:
        return a
    if isinstance(a, TileType) and isinstance(b, TileType):
        same = a.dtype is not None and a.dtype == b.dtype
        return TileType(a.dtype if same else None, a.shape if a.shape == b.shape else None)
    return UNKNOWN


class _Function:
    def __init__(
        self, jit: Any, arguments: Mapping[str, Any], found: list[Use], certain: bool, depth: int
    ) -> None:
        self.jit, self.found, self.certain, self.depth = jit, found, certain, depth
        self.start = definition(jit)
        self.names = {name: _lifted(arguments.get(name, UNKNOWN)) for name in jit.arg_names}
        self.returned: list[Any] = []
        self.conditional = False

    def run(self) -> Any:
        self.block(_parsed(self.jit.src).body)
        return self.returned[0] if len(self.returned) == 1 else UNKNOWN

    def note(self, node: Any, call: Call | None = None) -> None:
        place = Place(self.start.file, self.start.line + node.lineno - 1)
        self.found.append(Use(node, place, self.certain, call))

    @contextmanager
    def under(self, condition: Any) -> Iterator[None]:
        before = self.certain, self.conditional
        self.certain, self.conditional = self.certain and condition is not UNKNOWN, True
        yield
        self.certain, self.conditional = before

    def block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.statement(statement)
            if isinstance(statement, ast.Return):
                return

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets, value):
                assigned = self.value(value)
                for target in targets:
                    self.assign(target, assigned)
            case ast.AnnAssign(target, _, value) if value is not None:
                self.assign(target, self.value(value))
            case ast.AugAssign(target, op, value):
                self.assign(target, _apply(op, self.value(target), self.value(value)))
            case ast.If(test, body, orelse):
                self.branch(self.value(test), body, orelse)
            case ast.For() | ast.While():
                self.loop(node)
            case ast.With(_, body):
                self.block(body)
            case ast.Return(value):
                self.returned.append(value and self.value(value))
                # Releases differ in whether they compile what follows a constexpr branch's return.
                self.certain &= self.conditional
            case ast.Expr(value):
                self.value(value)
            case ast.Assert(test):
                self.value(test)

    def branch(self, condition: Any, body: list[ast.stmt], orelse: list[ast.stmt]) -> None:
        if _is_constant(condition):
            return self.block(body if condition else orelse)
        before = dict(self.names)
        with self.under(condition):
            self.block(body)
            taken, self.names = self.names, before
            self.block(orelse)
        for name, value in taken.items():
            self.names[name] = _joined(value, self.names.get(name, value))
        return None

    def loop(self, node: ast.For | ast.While) -> None:
        for name in syntax.nodes(node):
            written = isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store)
            if written and not isinstance(self.names.get(key := ast.unparse(name)), TileType):
                self.names[key] = UNKNOWN
        head = node.iter if isinstance(node, ast.For) else node.test
        self.value(head)
        names = (getattr(n, "attr", None) or getattr(n, "id", "") for n in syntax.nodes(head))
        unrolled = any("static_range" in name for name in names)
        if isinstance(node, ast.For):
            self.assign(node.target, UNKNOWN if unrolled else TileType(None, ()))
        before = dict(self.names)
        self.block(node.body)
        if unrolled:
            self.names = {n: _joined(v, before.get(n, v)) for n, v in self.names.items()}

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.names[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            fits = isinstance(value, tuple) and len(value) == len(target.elts)
            for n, part in enumerate(target.elts):
                self.assign(part, value[n] if fits else UNKNOWN)

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                scope = self.jit.fn.__globals__
                return self.names[name] if name in self.names else _lifted(scope.get(name, UNKNOWN))
            case ast.Tuple(parts) | ast.List(parts):
                values = tuple(map(self.value, parts))
                return UNKNOWN if any(isinstance(p, ast.Starred) for p in parts) else values
            case ast.Slice(None, None, None):
                return slice(None)
            case ast.Attribute(owner, name):
                return _attribute(self.value(owner), name)
            case ast.Subscript(owner, index):
                return _item(self.value(owner), self.value(index))
            case ast.BinOp(left, op, right):
                return _apply(op, self.value(left), self.value(right))
            case ast.UnaryOp(op, operand):
                return _apply(op, self.value(operand))
            case ast.Compare(left, ops, rest):
                self.note(node)
                sides = [self.value(side) for side in (left, *rest)]
                steps = [_apply(*step) for step in zip(ops, sides, sides[1:], strict=False)]
                return next((s for s in steps if not _is_constant(s)), all(steps))
            case ast.BoolOp(op, parts):
                return self.connect(isinstance(op, ast.And), parts)
            case ast.IfExp(test, body, orelse):
                if _is_constant(condition := self.value(test)):
                    return self.value(body if condition else orelse)
                with self.under(condition):
                    return _joined(self.value(body), self.value(orelse))
            case ast.NamedExpr(target, inner):
                self.note(node)
                self.assign(target, self.value(inner))
                return self.value(target)
            case ast.Call():
                return self.call(node)
        return UNKNOWN

    def connect(self, every: bool, parts: list[ast.expr]) -> Any:
        first = self.value(parts[0])
        if len(parts) == 1 or (_is_constant(first) and bool(first) != every):
            return first
        with self.under(first):
            rest = self.connect(every, parts[1:])
        if _is_constant(first) or (_is_constant(rest) and bool(rest) != every):
            return rest
        return UNKNOWN if first is UNKNOWN or rest is UNKNOWN else TileType(tl.int1)

    def call(self, node: ast.Call) -> Any:
        function = self.value(node.func)
        args = [self.value(argument) for argument in node.args]
        keywords = {k.arg or "": self.value(k.value) for k in node.keywords}
        if "" in keywords or any(isinstance(argument, ast.Starred) for argument in node.args):
            return UNKNOWN
        if isinstance(function, _Builtin):
            call = Call(function.name, [*function.receiver, *args], keywords)
            self.note(node, call)
            return tiles.result(call)
        if isinstance(function, JITFunction) and self.depth < _DEEPEST:
            given = {p.name: p.default for p in function.params if p.has_default}
            given |= dict(zip(function.arg_names, args, strict=False)) | keywords
            return _Function(function, given, self.found, self.certain, self.depth + 1).run()
        is_test = isinstance(getattr(function, "__self__", None), tl.dtype) and not args
        return function() if is_test and function.__name__.startswith("is_") else UNKNOWN


def _attribute(owner: Any, name: str) -> Any:
    if isinstance(owner, TileType):
        if name in ("dtype", "shape"):
            return UNKNOWN if getattr(owner, name) is None else getattr(owner, name)
        if name == "T":
            return TileType(owner.dtype, owner.shape and owner.shape[::-1])
        return UNKNOWN if name in ("type", "numel") else _Builtin(name, (owner,))
    if isinstance(owner, ModuleType) and owner.__name__ in _LANGUAGE:
        value = vars(owner).get(name)
        return value if isinstance(value, tl.dtype | ModuleType) else _Builtin(name)
    if isinstance(owner, ModuleType | tl.dtype):
        return _lifted(getattr(owner, name, UNKNOWN))
    return owner if name == "value" else UNKNOWN


def _item(owner: Any, index: Any) -> Any:
    if isinstance(owner, TileType):
        return tiles.indexed(owner, index)
    fits = isinstance(owner, tuple) and type(index) is int and -len(owner) <= index < len(owner)
    return owner[index] if fits else UNKNOWN
