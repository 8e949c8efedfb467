"""Writes a ground query as SMT-LIB, and reads a solution. Names come from term ids, not users."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from functools import cache
from typing import Any

from theformalera.core.solver.ground import Ground
from theformalera.core.terms.core import BINDERS, Bound, Sort, Term
from theformalera.core.terms.ints import Monomial, Poly
from theformalera.core.terms.words import is_sealed

_SORTS = {Sort.INT: "Int", Sort.BOOL: "Bool", Sort.REAL: "Real"}
_TEMPLATES = {
    "ite": "(ite {} {} {})",
    "min": "(ite (<= {0} {1}) {0} {1})",
    "max": "(ite (<= {0} {1}) {1} {0})",
    "real": "(to_real {})",
    "ge": "(>= {} 0)",
    "eq": "(= {} 0)",
    "pos": "(> {} 0.0)",
    "zero": "(= {} 0.0)",
    "not": "(not {})",
    "larger": "(ite {0} (ite (and {2} (< {1} {3})) {3} {1}) (ite {2} {3} 0.0))",
}
_VARIADIC = {"and": "and", "or": "or", "add": "+"}
_FUNCTIONS: dict[tuple[object, ...], str] = {}


def integer(n: int) -> str:
    return str(n) if n >= 0 else f"(- {-n})"


def _rational(q: Fraction) -> str:
    text = f"(/ {abs(q.numerator)}.0 {q.denominator}.0)"
    return text if q >= 0 else f"(- {text})"


@cache
def name(term: Term) -> str:
    if term.op != "const":
        return f"t{term.id}"
    if term.sort is Sort.BOOL:
        return str(term.data).lower()
    return integer(term.data) if term.sort is Sort.INT else _rational(term.data)


@cache
def product(monomial: Monomial) -> str:
    """A product of atoms. The query defines `times`, or leaves it uninterpreted."""
    if len(monomial) < 2:
        return name(monomial[0]) if monomial else "1"
    return f"(times {name(monomial[0])} {product(monomial[1:])})"


def polynomial(poly: Poly) -> str:
    parts = [
        integer(c) if not m else product(m) if c == 1 else f"(* {integer(c)} {product(m)})"
        for m, c in poly.items()
    ]
    return f"(+ {' '.join(parts)})" if len(parts) > 1 else parts[0] if parts else "0"


def within(text: str, lo: Bound, hi: Bound) -> str:
    lower = f"(assert (<= {integer(int(lo))} {text}))" if lo > -math.inf else ""
    return lower + (f"(assert (<= {text} {integer(int(hi))}))" if hi < math.inf else "")


def _real_product(term: Term) -> tuple[str, str]:
    """A product of reals, and the rule of signs for each step of it."""
    factors = sorted((f for f in term.args if f.op != "const"), key=lambda f: f.id)
    text, rules = name(factors[0]), ""
    for factor in map(name, factors[1:]):
        step = f"(rtimes {text} {factor})"
        rules += f"(assert (= (= {step} 0.0) (or (= {text} 0.0) (= {factor} 0.0))))"
        rules += (
            f"(assert (or (= {step} 0.0) (= (> {step} 0.0) (= (> {text} 0.0) (> {factor} 0.0)))))"
        )
        text = step
    return (f"(* {name(term.args[0])} {text})" if term.args[0].op == "const" else text), rules


@cache
def _definition(term: Term) -> tuple[str, str]:
    """The declaration of the function that a term applies, if any, and the term's definition."""
    op, sort, args = term.op, _SORTS[term.sort], [name(arg) for arg in term.args]
    if op == "const":
        return "", ""
    bounds = within(name(term), term.lo, term.hi) if op not in ("poly", *_TEMPLATES) else ""
    by_constant = op in ("div", "mod") and term.args[1].op == "const"
    if op in BINDERS or by_constant or not args or is_sealed(term):
        return "", f"(declare-const {name(term)} {sort}){bounds}"
    declaration = ""
    if op == "poly":
        body = polynomial(term.poly)
    elif op == "floor":
        body = f"(to_int {args[0]})"
        for end, beyond in ((term.lo, "<"), (term.hi, ">")):
            if abs(end) < math.inf:
                limit = integer(int(end))
                body = f"(let ((n {body})) (ite ({beyond} n {limit}) {limit} n))"
    elif op == "size":
        return "", f"(declare-const {name(term)} Int)(assert (= {name(term)} {args[0]})){bounds}"
    elif op in _TEMPLATES:
        body = _TEMPLATES[op].format(*args)
    elif op in _VARIADIC:
        body = f"({_VARIADIC[op]} {' '.join(args)})"
    elif op == "mul":
        body, bounds = _real_product(term)
    else:
        domain = " ".join(_SORTS[arg.sort] for arg in term.args)
        function = _FUNCTIONS.setdefault((op, term.data, domain, sort), f"f{len(_FUNCTIONS)}")
        declaration = f"(declare-fun {function} ({domain}) {sort})"
        body = f"({function} {' '.join(args)})"
    return declaration, f"(define-fun {name(term)} () {sort} {body}){bounds}"


_ABSTRACT = "(declare-fun times (Int Int) Int)(declare-fun rtimes (Real Real) Real)"
_EXACT = (
    "(define-fun times ((a Int) (b Int)) Int (* a b))"
    "(define-fun rtimes ((a Real) (b Real)) Real (* a b))"
)


def query(ground: Ground, exact: bool) -> str:
    """The query's text. Unless `exact`, a product of unknowns is an uninterpreted function."""
    parts = [_definition(term) for term in ground.terms]
    return "".join(
        [
            _EXACT if exact else _ABSTRACT,
            *dict.fromkeys(declaration for declaration, _ in parts),
            *(definition for _, definition in parts),
            _as_functions(ground.terms) if ground.has_tables else "",
            *(f"(assert {name(formula)})" for formula in ground.formulas),
            *(f"(assert (=> {name(a)} {name(b)}))" for a, b in ground.links),
        ]
    )


def _as_functions(terms: list[Term]) -> str:
    """Equal numbers have equal quotients and remainders, which is slow to see by arithmetic."""
    found = (t for t in terms if t.op in ("div", "mod") and t.args[1].op == "const")
    uses = (
        f"(assert (= {name(t)} (by_{t.op} {name(t.args[0])} {name(t.args[1])})))" for t in found
    )
    return "(declare-fun by_div (Int Int) Int)(declare-fun by_mod (Int Int) Int)" + "".join(uses)


def is_nonlinear(term: Term) -> bool:
    if term.op == "poly":
        return any(len(monomial) > 1 for monomial in term.poly)
    return term.op == "mul" and len(term.args) - (term.args[0].op == "const") > 1


def _expressions(text: str) -> list[Any]:
    stack: list[list[Any]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        else:
            item = stack.pop() if token == ")" else token
            stack[-1].append(item)
    return stack[0]


def _number(item: Any) -> Fraction:
    if isinstance(item, str):
        return Fraction({"true": "1", "false": "0"}.get(item, item))
    if item[0] == "-":
        return -_number(item[1])
    # Anything else but a quotient is an irrational root, for which any guess will do.
    return _number(item[1]) / _number(item[2]) if item[0] == "/" else Fraction(1)


def read_values(text: str) -> list[Fraction]:
    """The numbers in the answer to a `get-value`, in order. A truth is 0 or 1."""
    return [_number(value) for pairs in _expressions(text) for _, value in pairs]
