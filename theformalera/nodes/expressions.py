"""The expressions of grids, bindings, assumptions, layouts and types. Parsed, never `eval`ed."""

from __future__ import annotations

import ast
import math
import operator
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from typing import Any

from theformalera.core.terms import ints, literals, logic, reals
from theformalera.core.terms.core import Sort, Term
from theformalera.errors import AnnotationError
from theformalera.phrases import brief, choices

LONGEST = 1000
DEEPEST = 40
HIGHEST_POWER = 64
MOST_BITS = 256
MOST_MONOMIALS = 256
HIGHEST_DEGREE = 16

Operand = int | float | bool | Term
"""A Python number where no name was a term, and a term otherwise."""

Scope = Mapping[str, Any]

_ARITY = {"cdiv": (2, 2), "min": (2, 16), "max": (2, 16), "next_power_of_2": (1, 1)}
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_GRAMMAR = (
    "an expression may use names, numbers, + - * // % **, comparisons, and, or, not, "
    "cdiv, min, max and next_power_of_2"
)


@dataclass(frozen=True, eq=False)
class Expression:
    """A well-formed expression. Its errors name `field`."""

    text: str
    field: str
    tree: ast.expr
    names: tuple[str, ...]
    """The names that it reads, in order of appearance."""

    @property
    def name(self) -> str | None:
        """The name, if that is all there is to it."""
        return self.tree.id if isinstance(self.tree, ast.Name) else None

    def evaluate(self, scope: Scope) -> Operand:
        """Its value, given a number or a term for each name."""
        self.require(scope)
        try:
            return _evaluate(self.tree, {name: scope[name] for name in self.names})
        except ZeroDivisionError:
            raise self.error("it divides by zero") from None
        except (OverflowError, TypeError) as error:
            raise self.error(str(error)) from None

    def require(self, known: Scope | list[str]) -> None:
        """Raise unless every name that it reads is known."""
        for name in self.names:
            if name not in known:
                raise self.error(f"unknown name '{name}'. {choices(name, known, 'Known names')}")

    def integer(self, scope: Scope) -> Term:
        value = self.evaluate(scope)
        if _sort(value) is not Sort.INT:
            fix = "; divide with // or cdiv" if "/" in self.text.replace("//", "") else ""
            raise self.error(f"expected an integer, not {_KINDS[_sort(value)]}{fix}")
        return as_term(value)

    def condition(self, scope: Scope) -> Term:
        value = self.evaluate(scope)
        if _sort(value) is not Sort.BOOL:
            raise self.error("expected a condition, such as 'T % 16 == 0', not a number")
        return as_term(value)

    def error(self, message: str) -> AnnotationError:
        return AnnotationError(self.field, f"in {brief(self.text)}: {message}")


_KINDS = {Sort.BOOL: "a condition", Sort.REAL: "a real number"}


def parse(text: Any, field: str) -> Expression:
    """Read an int, or a string that holds an expression."""
    if isinstance(text, int) and not isinstance(text, bool):
        if text.bit_length() > MOST_BITS:
            raise AnnotationError(field, f"an integer may have at most {MOST_BITS} bits")
        text = str(text)
    if not isinstance(text, str):
        got = "a function" if callable(text) else brief(text)
        raise AnnotationError(field, f"expected an int or a string like 'cdiv(T, 64)', not {got}")
    try:
        return Expression(text, field, *_parsed(text))
    except ValueError as error:
        raise AnnotationError(field, f"in {brief(text)}: {error}") from None


def syntax(text: str) -> ast.expr:
    """Python's reading of the text. Raises ValueError."""
    if len(text) > LONGEST:
        raise ValueError(f"an expression may have at most {LONGEST} characters")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(" ".join(text.split()), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError) as error:
        raise ValueError(f"{getattr(error, 'msg', 'too deeply nested')}; {_GRAMMAR}") from None


@cache
def _parsed(text: str) -> tuple[ast.expr, tuple[str, ...]]:
    tree = syntax(text)
    return tree, tuple(dict.fromkeys(_names(tree, DEEPEST)))


def _names(node: ast.expr, depth: int) -> list[str]:
    """The names under a node. Raises ValueError for anything outside the grammar."""
    if depth == 0:
        raise ValueError(f"an expression may nest at most {DEEPEST} deep")
    parts: list[ast.expr]
    match node:
        case ast.Name(name):
            return [name]
        case ast.Constant(int() | float() as number) if abs(number) < math.inf:
            parts = []
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            parts = [left, right]
        case ast.UnaryOp(ast.USub() | ast.UAdd() | ast.Not(), operand):
            parts = [operand]
        case ast.BoolOp(_, values):
            parts = values
        case ast.IfExp(test, body, orelse):
            parts = [body, test, orelse]
        case ast.Compare(left, ops, rest) if all(type(op) in _COMPARISONS for op in ops):
            parts = [left, *rest]
        case ast.Call(ast.Name(name), parts, []):
            if name not in _ARITY:
                raise ValueError(f"unknown function '{name}'. {choices(name, _ARITY, 'Functions')}")
            least, most = _ARITY[name]
            if not least <= len(parts) <= most:
                count = least if least == most else f"{least} to {most}"
                raise ValueError(f"{name} takes {count} argument{'s' * (most > 1)}")
        case ast.Call(ast.Attribute(attr=name)) if name in _ARITY:
            raise ValueError(f"write {name}(...) with no module before it")
        case _:
            raise ValueError(f"{brief(ast.unparse(node))} is not allowed; {_GRAMMAR}")
    return [name for part in parts for name in _names(part, depth - 1)]


def _evaluate(node: ast.expr, scope: Scope) -> Operand:
    def value(part: ast.expr) -> Operand:
        return _evaluate(part, scope)

    match node:
        case ast.Name(name):
            if not isinstance(scope[name], int | float | Term):
                raise TypeError(f"'{name}' is {brief(scope[name])}, which is not a number")
            return _plain(scope[name])
        case ast.Constant(int() | float() as number):
            return _checked(number)
        case ast.BinOp(left, op, right):
            return arithmetic(type(op), value(left), value(right))
        case ast.UnaryOp(ast.Not(), operand):
            return _plain(logic.not_(truth(value(operand))))
        case ast.UnaryOp(op, operand):
            return arithmetic(ast.Mult, -1 if isinstance(op, ast.USub) else 1, value(operand))
        case ast.BoolOp(op, values):
            return _connect(isinstance(op, ast.And), values, value)
        case ast.IfExp(test, body, orelse):
            chosen = truth(value(test))
            if chosen.op == "const":
                return value(body if chosen.data else orelse)
            return _plain(logic.ite(chosen, *_alike(value(body), value(orelse))))
        case ast.Compare(left, ops, rest):
            sides = [value(part) for part in (left, *rest)]
            steps = zip(map(type, ops), sides, sides[1:], strict=False)
            return _plain(logic.all_of(*(as_term(compare(*step)) for step in steps)))
    assert isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    return FUNCTIONS[node.func.id](*map(value, node.args))


def _connect(every: bool, parts: list[ast.expr], value: Callable[[ast.expr], Operand]) -> Operand:
    result = logic.truth(every)
    for part in parts:
        operand = value(part)
        if _sort(operand) is not Sort.BOOL:
            raise TypeError("'and' and 'or' join conditions, not numbers")
        result = (logic.all_of if every else logic.any_of)(result, as_term(operand))
        if result is logic.truth(not every):
            break
    return _plain(result)


def _sort(value: Operand) -> Sort:
    if isinstance(value, Term):
        return value.sort
    return (
        Sort.BOOL if isinstance(value, bool) else Sort.INT if isinstance(value, int) else Sort.REAL
    )


def _plain(value: Operand) -> Operand:
    constant = isinstance(value, Term) and value.op == "const" and value.sort is not Sort.REAL
    return value.data if isinstance(value, Term) and constant else value


def as_term(value: Operand) -> Term:
    """The value as a term of its own sort."""
    if isinstance(value, Term):
        return value
    if isinstance(value, int):
        return logic.truth(value) if isinstance(value, bool) else ints.const(value)
    if not math.isfinite(value):
        raise OverflowError(f"{value} is not a finite number")
    return literals.exact(value)


def _numeric(value: Operand) -> Term:
    term = as_term(value)
    return logic.indicator(term) if term.sort is Sort.BOOL else term


def _alike(a: Operand, b: Operand) -> tuple[Term, Term]:
    """Two numbers as terms of one sort."""
    x, y = _numeric(a), _numeric(b)
    if x.sort is y.sort:
        return x, y
    return (reals.of_int(x), y) if x.sort is Sort.INT else (x, reals.of_int(y))


def _concrete(*values: Operand) -> bool:
    return not any(isinstance(value, Term) for value in values)


def _checked(value: Any) -> Operand:
    if isinstance(value, complex):
        raise TypeError("a negative number has no real root")
    if isinstance(value, int) and value.bit_length() > MOST_BITS:
        raise OverflowError(f"an integer may have at most {MOST_BITS} bits")
    if isinstance(value, Term) and value.sort is Sort.INT:
        if len(value.poly) > MOST_MONOMIALS or any(len(m) > HIGHEST_DEGREE for m in value.poly):
            raise OverflowError(
                f"multiplied out, it may have at most {MOST_MONOMIALS} terms, "
                f"of degree at most {HIGHEST_DEGREE}"
            )
        if any(abs(c).bit_length() > MOST_BITS for c in value.poly.values()):
            raise OverflowError(f"an integer may have at most {MOST_BITS} bits")
    return _plain(value)


def truth(value: Operand) -> Term:
    """The condition under which Python takes the value as true."""
    return as_term(value if _sort(value) is Sort.BOOL else compare(ast.NotEq, value, 0))


def arithmetic(op: type, a: Operand, b: Operand) -> Operand:
    """Apply a binary operator, named by its class in `ast`, as Python would."""
    if op is ast.Pow:
        return _power(a, b)
    if _concrete(a, b):
        return _checked(_ARITHMETIC[op](a, b))
    x, y = _alike(a, b)
    if op in (ast.FloorDiv, ast.Mod, ast.Div) and y.op == "const" and y.data == 0:
        raise ZeroDivisionError
    if op is ast.Div:
        return reals.div(*(t if t.sort is Sort.REAL else reals.of_int(t) for t in (x, y)))
    if x.sort is Sort.INT:
        return _checked(_ARITHMETIC[op](x, y))
    if op in (ast.FloorDiv, ast.Mod):
        raise TypeError("// and % need integers")
    return (
        reals.add(x, y) if op is ast.Add else reals.sub(x, y) if op is ast.Sub else reals.mul(x, y)
    )


def _power(base: Operand, exponent: Operand) -> Operand:
    if isinstance(exponent, Term):
        small = exponent.sort is Sort.INT and 0 <= exponent.lo <= exponent.hi <= HIGHEST_POWER
        if not (small and isinstance(base, int) and base == 2):
            raise TypeError(f"an exponent must be fixed, or within 0..{HIGHEST_POWER} under a 2")
        return logic.power_of_two(exponent, HIGHEST_POWER)
    if abs(exponent) > HIGHEST_POWER:
        raise OverflowError(f"an exponent may be at most {HIGHEST_POWER}")
    if not isinstance(base, Term):
        return _checked(base**exponent)
    if isinstance(exponent, int) and exponent >= 0:
        one: Operand = 1
        return reduce(lambda a, b: arithmetic(ast.Mult, a, b), [base] * exponent, one)
    return reals.power(_alike(base, 1.0)[0], literals.decimal(float(exponent)))


def compare(op: type, a: Operand, b: Operand) -> Operand:
    """Apply a comparison, named by its class in `ast`."""
    if _concrete(a, b):
        return bool(_COMPARISONS[op](a, b))
    x, y = _alike(b, a) if op in (ast.Gt, ast.GtE) else _alike(a, b)
    relations = reals if x.sort is Sort.REAL else logic
    if op in (ast.Eq, ast.NotEq):
        return _plain(relations.eq(x, y) if op is ast.Eq else logic.not_(relations.eq(x, y)))
    return _plain(relations.lt(x, y) if op in (ast.Lt, ast.Gt) else relations.le(x, y))


def _integer(value: Operand, function: str) -> Term:
    if _sort(value) is not Sort.INT:
        raise TypeError(f"{function} needs integers")
    return as_term(value)


def cdiv(a: Operand, b: Operand) -> Operand:
    divisor = _integer(b, "cdiv")
    return arithmetic(ast.FloorDiv, _integer(a, "cdiv") + divisor - 1, divisor)


def next_power_of_2(value: Operand) -> Operand:
    """As Triton's: the least power of two that is no smaller, and 0 below 1."""
    n = _integer(value, "next_power_of_2")
    if n.hi > 2**MOST_BITS:
        raise OverflowError("next_power_of_2 needs a bounded argument")
    power = 1 << (int(n.hi) - 1).bit_length() if n.hi > 0 else 0
    result = ints.const(power)
    while power and n.lo <= power // 2:
        power //= 2
        result = logic.ite(logic.le(n, power), ints.const(power), result)
    return _plain(result)


def _extreme(largest: bool) -> Callable[..., Operand]:
    def pair(a: Operand, b: Operand) -> Operand:
        x, y = _alike(a, b)
        if x.sort is Sort.INT:
            return _plain(ints.maximum(x, y) if largest else ints.minimum(x, y))
        above = as_term(compare(ast.Gt if largest else ast.Lt, a, b))
        return (a if above.data else b) if above.op == "const" else logic.ite(above, x, y)

    return lambda *values: reduce(pair, values)


FUNCTIONS: dict[str, Callable[..., Operand]] = {
    "cdiv": cdiv,
    "min": _extreme(largest=False),
    "max": _extreme(largest=True),
    "next_power_of_2": next_power_of_2,
}
