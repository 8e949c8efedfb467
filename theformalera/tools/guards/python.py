"""Writes terms and expressions as Python."""

from __future__ import annotations

import ast
import copy
import keyword
import math
import re
from collections.abc import Iterable
from typing import Any

from theformalera.claims.annotated.parameters import Parameters
from theformalera.core.terms.core import Index, Term, var
from theformalera.core.terms.rewrite import substitute
from theformalera.core.terms.show import show
from theformalera.nodes.expressions import Expression
from theformalera.tools.guards.identity import _plain

Block = list[str]
"""Whole statements, as lines."""

_OPPOSITES: dict[type, type] = {ast.Eq: ast.NotEq, ast.In: ast.NotIn, ast.Is: ast.IsNot}
_OPPOSITES |= {after: before for before, after in _OPPOSITES.items()}
_HELPERS = {"cdiv": "_cdiv", "next_power_of_2": "_next_power_of_2"}


def one_line(text: str) -> str:
    return " ".join(text.split())


def literal(value: Any) -> str:
    """A constant as source. One with no literal form is written as `_plain` would show it."""
    if isinstance(value, float) and not math.isfinite(value):
        return "math.nan" if value != value else f"{'-' * (value < 0)}math.inf"
    return repr(_plain(value))


def is_literal(value: Any) -> bool:
    return value is None or isinstance(value, int | float | str)


def tuple_of(items: Iterable[str]) -> str:
    parts = list(items)
    return f"({', '.join(parts)}{',' * (len(parts) == 1)})"


def joined(word: str, parts: Iterable[str]) -> str:
    """Conditions joined by `and` or `or`."""
    distinct = list(dict.fromkeys(parts))
    text = f" {word} ".join(f"({part})" for part in distinct)
    return tidy(text) if distinct else str(word == "and")


def tidy(code: str) -> str:
    return ast.unparse(ast.parse(code, mode="eval"))


def negated(code: str) -> str:
    """The opposite of a condition. An ordering is never flipped, so that NaN fails it."""
    tree = ast.parse(code, mode="eval").body
    if isinstance(tree, ast.UnaryOp) and isinstance(tree.op, ast.Not):
        return ast.unparse(tree.operand)
    if isinstance(tree, ast.Compare) and len(tree.ops) == 1 and type(tree.ops[0]) in _OPPOSITES:
        tree.ops = [_OPPOSITES[type(tree.ops[0])]()]
        return ast.unparse(tree)
    return ast.unparse(ast.UnaryOp(ast.Not(), tree))


def indented(lines: Iterable[str]) -> Block:
    return [f"    {line}" for line in lines]


def names_in(lines: Iterable[str], context: type = ast.Load) -> list[str]:
    """The names that statements read, or else write, in order."""
    nodes = [n for n in ast.walk(ast.parse("\n".join(lines))) if isinstance(n, ast.Name)]
    nodes.sort(key=lambda node: (node.lineno, node.col_offset))
    return list(dict.fromkeys(node.id for node in nodes if isinstance(node.ctx, context)))


def own_keyword(wanted: str, parameters: Iterable[str]) -> str:
    """A name that the kernel's parameters leave free."""
    taken = set(parameters)
    while wanted in taken or keyword.iskeyword(wanted):
        wanted += "_"
    return wanted


class Names:
    """Knows which local name holds each variable."""

    def __init__(self, parameters: Iterable[str]) -> None:
        self._taken = {*parameters, "ENABLED", "FULL", "math"}
        self.locals: dict[str, str] = {}
        self.unknowns: dict[str, Term] = {}
        """By local name: the dims, scalars and pool sizes, which the arguments must show."""

    def add_unknown(self, variable: Term) -> None:
        if variable.data not in self.locals:
            self.locals[variable.data] = self.fresh(re.sub(r"\W", "_", variable.data))
            self.unknowns[self.locals[variable.data]] = variable

    def fresh(self, wanted: str) -> str:
        name = own_keyword(wanted, self._taken)
        self._taken.add(name)
        return name

    def builtin(self, name: str) -> str:
        return f"_builtins.{name}" if name in self._taken else name

    def can_write(self, term: Term) -> bool:
        """Whether the term reads only what this launch has. Another stage's variable is not."""
        return not term.names - {"real"} and all(v.data in self.locals for v in term.free)

    def term(self, term: Term) -> str:
        renamed = {v: var(self.locals[v.data], sort=v.sort) for v in sorted(term.free, key=repr)}
        return self._finish(ast.parse(show(substitute(term, renamed), 10**3), mode="eval"), {})

    def terms(self, index: Index) -> str:
        return tuple_of(map(self.term, index))

    def written(self, expression: Expression, codes: dict[str, str]) -> str:
        """`codes` has the code for each of its names."""
        return self._finish(ast.Expression(copy.deepcopy(expression.tree)), codes)

    def _finish(self, tree: ast.Expression, codes: dict[str, str]) -> str:
        builtin = self.builtin

        class Renamer(ast.NodeTransformer):
            def visit_Name(self, node: ast.Name) -> ast.expr:
                return ast.parse(codes.get(node.id, node.id), mode="eval").body

            def visit_Call(self, node: ast.Call) -> ast.expr:
                name = ast.unparse(node.func)
                function = ast.Name(_HELPERS.get(name) or builtin(name))
                return ast.Call(function, [self.visit(argument) for argument in node.args], [])

        return ast.unparse(Renamer().visit(tree))

    def require(self, code: str, message: str, shown: Iterable[str] | None = None) -> Block:
        """Raise unless `code` holds. The error shows the values that it read, or those named."""
        if code == "True":
            return []
        names = (
            [n for n in names_in([code]) if n in self._taken - {"math"}] if shown is None else shown
        )
        values = "".join(f", {name}={name}" for name in names)
        return [f"if {negated(code)}:", f"    raise _violated({one_line(message)!r}{values})"]


class Writer(Names):
    """For one launch, where a parameter's local name is its own."""

    def __init__(self, frame: Parameters) -> None:
        self.frame, self.instance = frame, frame.instance
        self.parameters = list(frame.step.bindings)
        super().__init__(self.parameters)
        self.grid, self.target = self.fresh("grid"), self.fresh("target")
        self.passed = {name: name for name in self.parameters}
        """The local name that holds each argument just as it was passed."""
        self.locals = {frame.variable_name(name): name for name in self.parameters}
        self.numbers: dict[str, str] = {}
        """The local name of each of the node's dims and scalars."""
        for name, value in {**self.instance.dims, **self.instance.scalars}.items():
            source = frame.step.bindings[name].source if name in self.parameters else None
            itself = isinstance(source, Expression) and source.name == name
            self.numbers[name] = name if itself else self.fresh(name)
            self.locals[name] = self.numbers[name]
            if value.op == "var":
                self.unknowns[self.numbers[name]] = value
        for pointer in frame.step.pointers:
            for size in frame.own_buffer(pointer).sizes:
                for variable in sorted(size.free, key=lambda v: v.data):
                    if re.match(r"(pages|slots|tokens)\b", variable.data):
                        self.add_unknown(variable)

    def expression(self, expression: Expression, given: dict[str, str] | None = None) -> str:
        """`given` has the code for any name that is not to be read in the usual way."""
        codes = {name: (given or {}).get(name) or self.name(name) for name in expression.names}
        return self.written(expression, codes)

    def name(self, name: str) -> str:
        if name in self.instance.numbers or name not in self.parameters or self._is_tokens(name):
            value = self.frame[name]
            return self.term(value) if isinstance(value, Term) else literal(value)
        return name

    def _is_tokens(self, name: str) -> bool:
        forms = self.frame.step.forms.values()
        return name == "tokens" and any(form.kind == "ragged" for form in forms)
