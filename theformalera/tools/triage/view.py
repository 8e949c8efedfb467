"""Reads conditions as terms, in a world and, for a launcher's, at one of its launches."""

from __future__ import annotations

import ast
import operator
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from theformalera.core.program.tensors import Buffer
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Sort, Term, var
from theformalera.nodes.expressions import FUNCTIONS, arithmetic, as_term, compare, truth
from theformalera.tools.triage.model import IN_KERNEL, Condition, Kind, Site, last_name
from theformalera.tools.triage.tensors import (
    LIKE,
    MAKERS,
    RESHAPES,
    canonical,
    is_zeros,
    keeps_shape,
    may_have_rank,
    original,
)
from theformalera.tools.triage.world import World, equal, flag

Scope = Mapping[str, Any]
UNREAD = "?"
"""What the name of a variable starts with if nothing ties it to the launch."""
FAILURES = (TypeError, KeyError, IndexError, ArithmeticError, ValueError)
_BITWISE = {ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.RShift: operator.rshift}


class View:
    """A launch's arguments say what the launcher's values are. They never narrow the world,
    unless one is the very value of a dim or of a parameter that the launcher may choose.
    """

    def __init__(self, world: World, site: Site | None = None, shapes: bool = True) -> None:
        self.world, self.site = world, site
        self.defined: list[Term] = []
        """What holds of the variables that reading has brought in."""
        self.chosen = dict(world.chosen)
        self.parameters, self.names = dict(world.parameters), dict(world.names)
        self.passed = site.arguments.by_name(tuple(world.step.bindings)) if site else {}
        self.linked: list[Term] = []
        """What the launch's arguments say of the world."""
        self._atoms: dict[str, Any] = {}
        self._tensors: dict[str, Buffer] = {}
        self._shaped: dict[str, Buffer] = {}
        self._integers = False
        if site is not None:
            self._link(site, shapes)

    def _link(self, site: Site, shapes: bool) -> None:
        world = self.world
        pointers = {n: self.passed[n] for n in world.buffers if n in self.passed}
        code = [*self.passed.values(), *(fact.test for fact in site.facts)]
        for name, tensor in pointers.items():
            buffer, shaped = world.buffers[name], original(tensor)
            self._tensors.setdefault(ast.unparse(tensor), buffer)
            count = ast.Call(ast.Attribute(shaped, "numel"), [], [])
            if buffer.views:
                self._atoms.setdefault(ast.unparse(count), ints.product(buffer.sizes))
            ranks = {site.ranks.get(ast.unparse(t), len(buffer.sizes)) for t in (tensor, shaped)}
            fits = ranks == {len(buffer.sizes)} and may_have_rank(tensor, len(buffer.sizes), code)
            if shapes and buffer.views and fits:
                self._shaped.setdefault(ast.unparse(shaped), buffer)
        given = {n: self.passed[n] for n in world.parameters if n in self.passed}
        for name, default in world.step.kernel.defaults.items():
            left_out = name in world.chosen and not (site.arguments.rest or self._is_tuned(name))
            if left_out and isinstance(default := getattr(default, "value", default), int | float):
                given.setdefault(name, ast.Constant(default))
        pairs = [(given[name], world.parameters[name]) for name in given]
        pairs += [p for n, t in pointers.items() for p in _sizes(t, world.buffers[n].sizes)]
        if isinstance(site.grid, ast.Tuple):
            axes = zip(site.grid.elts, world.step.grid, strict=False)
            pairs += [
                (node, world.names[axis.name]) for node, axis in axes if axis.name in world.dims
            ]
        for node, value in pairs:
            if isinstance(value, Term | int | float):
                self._name(node, value)
        for name in list(self.chosen):
            if name in given or (site.arguments.rest and not self._is_tuned(name)):
                del self.chosen[name]
        for node, value in pairs:
            if isinstance(value, Term) and value.op != "const":
                self._tie(node, value)
        for name, tensor in pointers.items():
            self._describe(tensor, world.buffers[name])

    def _is_tuned(self, name: str) -> bool:
        return self.world.step.bindings[name].origin in ("autotune", "heuristics")

    def _name(self, node: ast.expr, value: Any) -> None:
        """An argument that is a bare unknown is the parameter's value."""
        node = canonical(node)
        with suppress(*FAILURES):
            if not _has_unknowns(self.value(node, {})):
                return
        computed = isinstance(node, ast.Call) and last_name(node.func) in FUNCTIONS
        if isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript) and not computed:
            self._atoms[ast.unparse(node)] = value

    def _tie(self, node: ast.expr, variable: Term) -> None:
        self._integers = variable.sort is Sort.INT
        with suppress(*FAILURES):
            value = self.value(node, {})
            # A formula of the dims only says what the launcher's own unknowns are.
            if variable.op == "var" or _has_unknowns(value):
                self._say(equal(variable, value))
            # A constant is put in place, so that operations on its bits can be read.
            for scope in (self.parameters, self.names) if not isinstance(value, Term) else ():
                scope |= {
                    n: value for n, v in scope.items() if v is variable and n in self.world.chosen
                }
        self._integers = False

    def _say(self, fact: Term) -> None:
        if fact is not logic.TRUE:
            self.linked.append(fact)

    def _describe(self, tensor: ast.expr, buffer: Buffer) -> None:
        """What the way in which a tensor was made says of it."""
        self._say(logic.implies(self._made_contiguous(tensor), self.world.contiguous(buffer)))
        if is_zeros(tensor):
            self._say(flag(f"zeros({buffer.name})"))
        match original(tensor):
            case ast.Subscript(_, ast.Slice(start, ast.expr() as stop, None)) if buffer.sizes:
                self._integers = True
                with suppress(*FAILURES):
                    length = ast.BinOp(stop, ast.Sub(), start or ast.Constant(0))
                    most = as_term(self.value(length, {}))
                    if most.sort is Sort.INT and most.lo > 0:
                        self._say(logic.le(buffer.sizes[0], most))
                self._integers = False

    def _made_contiguous(self, tensor: ast.expr) -> Term:
        match tensor:
            case ast.Call(ast.Attribute(_, "contiguous"), [_, *_]):
                return logic.FALSE
            case ast.Call(_, _, keywords) if any(k.arg == "memory_format" for k in keywords):
                return logic.truth("contiguous_format" in ast.unparse(tensor))
            case ast.Call(function) if last_name(function) in ("contiguous", *MAKERS):
                return logic.TRUE
            case ast.Call(function, [like, *_]) if last_name(function) in LIKE:
                return self._contiguous(like)
            case ast.Call(ast.Attribute(owner, method)) if (
                keeps_shape(method) or method in RESHAPES
            ):
                return self._contiguous(owner)
            case ast.IfExp(test, a, b):
                taken = self.test(test, {})
                other = logic.all_of(logic.not_(taken), self._contiguous(b))
                return logic.any_of(logic.all_of(taken, self._contiguous(a)), other)
        return logic.FALSE

    def _contiguous(self, tensor: ast.expr) -> Term:
        buffer = self._tensors.get(text := ast.unparse(tensor))
        own = self.world.contiguous(buffer) if buffer else flag(f"{UNREAD}{text}.is_contiguous()")
        return logic.any_of(own, self._made_contiguous(tensor))

    def holds(self, condition: Condition) -> Term:
        if condition.test is None:
            return flag(UNREAD + condition.text)
        scope: Scope = self.parameters if condition.kind in IN_KERNEL else self.names
        scope = {} if condition.kind in (Kind.LAUNCHER, Kind.BRANCH) else scope
        under = logic.all_of(*(self.test(part, scope) for part in condition.when))
        return logic.implies(under, self.test(condition.test, scope))

    def test(self, node: ast.expr, scope: Scope) -> Term:
        """A part that cannot be read becomes a condition of which nothing is known."""
        try:
            value = self.value(node, scope)
            return truth(value if isinstance(value, Term) else bool(value))
        except FAILURES:
            return flag(UNREAD + ast.unparse(node))

    def value(self, node: ast.expr, scope: Scope) -> Any:
        """Raises one of `FAILURES` if the expression cannot be read."""
        node = canonical(node)
        if not scope and (text := ast.unparse(node)) in self._atoms:
            return self._atoms[text]
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name) if name in scope:
                return scope[name]
            case ast.BoolOp(op, parts):
                tests = [self.test(part, scope) for part in parts]
                if not self._integers:
                    return logic.all_of(*tests) if isinstance(op, ast.And) else logic.any_of(*tests)
            case ast.UnaryOp(ast.Not(), operand):
                return logic.not_(self.test(operand, scope))
            case ast.UnaryOp(ast.USub(), operand):
                return arithmetic(ast.Sub, 0, self._number(operand, scope))
            case ast.BinOp(left, op, right):
                return _operate(type(op), self._number(left, scope), self._number(right, scope))
            case ast.IfExp(test, a, b):
                taken, sides = self.test(test, scope), [self._number(v, scope) for v in (a, b)]
                if len({as_term(side).sort for side in sides}) == 1:
                    return logic.ite(taken, *map(as_term, sides))
            case ast.Compare(left, ops, rest):
                steps = zip(ops, [left, *rest], rest, strict=False)
                return logic.all_of(*(self._compare(*step, scope) for step in steps))
            case ast.Call() if (found := self._call(node, scope)) is not None:
                return found
        if self._integers:
            return self._atoms.setdefault(ast.unparse(node), var(UNREAD + ast.unparse(node)))
        raise KeyError(node)

    def _number(self, node: ast.expr, scope: Scope) -> Any:
        value = self.value(node, scope)
        if not isinstance(value, Term | int | float):
            raise TypeError(node)
        return value

    def _compare(self, op: ast.cmpop, left: ast.expr, right: ast.expr, scope: Scope) -> Term:
        if isinstance(op, ast.In | ast.NotIn) and isinstance(right, ast.Tuple | ast.List | ast.Set):
            found = logic.any_of(*(self._compare(ast.Eq(), left, v, scope) for v in right.elts))
            return found if isinstance(op, ast.In) else logic.not_(found)
        if isinstance(op, ast.Eq) and any(map(self._shape, (left, right))):
            sizes = [
                self._shape(v) or [self.value(e, scope) for e in _items(v)] for v in (left, right)
            ]
            return logic.all_of(*(equal(*pair) for pair in zip(*sizes, strict=True)))
        a, b = self.value(left, scope), self.value(right, scope)
        if not all(isinstance(v, Term | int | float) for v in (a, b)):
            same = {ast.Eq: True, ast.Is: True, ast.NotEq: False, ast.IsNot: False}[type(op)]
            if isinstance(a, Term) or isinstance(b, Term):
                raise TypeError(op)
            return logic.truth((a == b) == same)
        return as_term(compare(type(op), a, b))

    def _shape(self, node: ast.expr) -> tuple[Term, ...] | None:
        if not (isinstance(node, ast.Attribute) and node.attr == "shape"):
            return None
        buffer = self._shaped.get(ast.unparse(original(node.value)))
        return buffer.sizes if buffer else None

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        world, name = self.world, last_name(node.func)
        if name in FUNCTIONS and node.args:
            return FUNCTIONS[name](*(self._number(argument, scope) for argument in node.args))
        match node:
            case ast.Call(ast.Name("contiguous" | "zeros" | "distinct"), [ast.Name(word)]) if scope:
                buffer = world.buffer_of(word)
                options = "".join(f", {ast.unparse(keyword)}" for keyword in node.keywords)
                return buffer and flag(f"{name}({buffer.name}{options})")
            case ast.Call(ast.Attribute(tensor, "is_contiguous"), [], []):
                return self._contiguous(tensor)
            case ast.Call(ast.Attribute(tensor, "size" | "stride" | "numel"), dims):
                text = ast.unparse(tensor)
                buffer = (self._shaped if name == "size" else self._tensors).get(text)
                if buffer and dims and ast.unparse(original(tensor)) in self._shaped:
                    dim = range(len(buffer.sizes))[self.value(dims[0], {})]
                    return buffer.sizes[dim] if name == "size" else world.stride(buffer, dim)
                return var(UNREAD + ast.unparse(node), 0) if dims or name == "numel" else None
            case ast.Call(ast.Attribute(x, "dim"), []):
                return len(self._shaped[ast.unparse(original(x))].sizes)
            case ast.Call(ast.Attribute(tensor, "item"), []):
                return self.value(tensor, scope)
            case ast.Call(ast.Attribute(tensor, "min" | "max"), []):
                entry = world.entries[self._tensors[ast.unparse(tensor)].name]
                end = var(UNREAD + ast.unparse(node), sort=entry.sort)
                self.defined.append(
                    as_term(compare(ast.LtE if name == "min" else ast.GtE, end, entry))
                )
                return end
        return None


def _has_unknowns(value: Any) -> bool:
    return isinstance(value, Term) and any(v.data.startswith(UNREAD) for v in value.free)


def _items(node: ast.expr) -> list[ast.expr]:
    if not isinstance(node, ast.Tuple | ast.List):
        raise TypeError(node)
    return node.elts


def _sizes(tensor: ast.expr, sizes: tuple[Term, ...]) -> list[tuple[ast.expr, Term]]:
    """The sizes that a tensor was made with."""
    tensor = original(tensor)
    if not isinstance(tensor, ast.Call) or last_name(tensor.func) not in (*MAKERS, *RESHAPES):
        return []
    given = getattr(tensor.args[0], "elts", tensor.args) if len(tensor.args) == 1 else tensor.args
    pairs = zip(given, sizes, strict=True) if len(given) == len(sizes) else ()
    return [(n, s) for n, s in pairs if ast.unparse(n) != "-1" and last_name(n) != "shape"]


def _operate(op: type, a: Any, b: Any) -> Any:
    if op is ast.LShift:
        return arithmetic(ast.Mult, a, arithmetic(ast.Pow, 2, b))
    if op not in _BITWISE:
        return arithmetic(op, a, b)
    if not isinstance(a, Term) and not isinstance(b, Term):
        return _BITWISE[op](a, b)
    if op is not ast.RShift and as_term(a).sort is as_term(b).sort is Sort.BOOL:
        return (logic.all_of if op is ast.BitAnd else logic.any_of)(as_term(a), as_term(b))
    if op is ast.BitAnd and type(b) is int and b >= 0 and not b & (b + 1):
        return arithmetic(ast.Mod, a, b + 1)
    raise TypeError(op)
