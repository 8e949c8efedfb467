"""Terms as text. Integer and boolean terms read as Python expressions."""

from __future__ import annotations

from functools import partial

from theformalera.core.terms import ints
from theformalera.core.terms.core import BINDERS, Term

_INFIX = {"div": " // ", "mod": " % ", "bitand": " & ", "and": " and ", "or": " or "}
_INFIX |= {"bitxor": " ^ ", "add": " + ", "mul": " * "}


def bracketed(term: Term, depth: int = 12) -> str:
    """Return the term as text that can stand beside any operator."""
    text = show(term, depth)
    return text if term.op in ("const", "var", "app", "min", "max") else f"({text})"


def show(term: Term, depth: int = 12) -> str:
    """Return the term as text, with `...` for what lies deeper than `depth`."""
    op = term.op
    if op in ("const", "var"):
        return str(term.data)
    if depth == 0:
        return "..."

    if op == "size":
        return show(term.args[0], depth)
    operand = partial(bracketed, depth=depth - 1)

    if op == "poly":
        text = ""
        for monomial, c in sorted(term.data, key=lambda item: (item[1] < 0, not item[0])):
            factors = [str(abs(c))] * (abs(c) != 1 or not monomial) + list(map(operand, monomial))
            text += (" - " if c < 0 else " + ") + " * ".join(factors)
        return text[3:] if text[1] == "+" else "-" + text[3:]
    if op in ("ge", "eq"):
        right = ints.from_poly({m: c for m, c in term.args[0].poly.items() if c > 0})
        sides = show(right - term.args[0], depth - 1), show(right, depth - 1)
        return (" <= " if op == "ge" else " == ").join(sides)
    if op in _INFIX:
        return _INFIX[op].join(map(operand, term.args))
    if op == "ite":
        condition, a, b = map(operand, term.args)
        return f"{a} if {condition} else {b}"
    if op == "larger" and term.args[0].data is term.args[2].data is True:
        return f"max({show(term.args[1], depth - 1)}, {show(term.args[3], depth - 1)})"
    if op == "not":
        return f"not {operand(term.args[0])}"
    if op == "pow":
        return f"{operand(term.args[0])} ** ({term.data})"
    args = ", ".join(show(arg, depth - 1) for arg in term.args)
    if op == "app":
        return f"{term.data}[{args}]"
    if op in BINDERS:
        return f"{op}<{', '.join(v.data for v in term.data)}>({args})"
    return f"{term.data if op == 'fn' else op}({args})"
