"""Writes terms as an annotation's expressions, over the names that it has for some of them."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping

from theformalera.core.terms import ints
from theformalera.core.terms.core import Term
from theformalera.nodes.expressions import next_power_of_2

_INFIX = {"div": "//", "mod": "%", "and": "and", "or": "or"}


def tidy(text: str | int) -> str | int:
    """With no needless parentheses, and as an int if it is one."""
    plain = ast.unparse(ast.parse(str(text), mode="eval"))
    return int(plain) if plain.lstrip("-").isdigit() else plain


def product(factors: Iterable[str]) -> str:
    return " * ".join(f"({factor})" for factor in factors if factor != "1") or "1"


class _Nameless(Exception):
    pass


class Speller:
    def __init__(self, names: Mapping[Term, str], rounded: Iterable[Term] = ()) -> None:
        """`rounded` has the terms of which `next_power_of_2` may have been taken."""
        self.names = dict(names)
        self._powers = {next_power_of_2(term): term for term in rounded}

    def __call__(self, term: Term) -> str | None:
        try:
            return str(tidy(self._text(term)))
        except _Nameless:
            return None

    def _text(self, term: Term) -> str:
        if term.op == "const" or term in self.names:
            return f"({self.names.get(term, term.data)})"
        if term in self._powers:
            return f"next_power_of_2({self._text(self._powers[term])})"
        if term.op == "poly":
            return self._sum(term)
        if term.op == "div" and _rounds_up(*term.args):
            top, bottom = term.args
            return f"cdiv({self._text(top - bottom + 1)}, {self._text(bottom)})"
        if term.op in ("ge", "eq"):
            more = ints.from_poly({m: c for m, c in term.args[0].poly.items() if c > 0})
            sides = sorted(
                (more - term.args[0], more), key=lambda t: term.op == "eq" and not t.free
            )
            return f"({(' <= ' if term.op == 'ge' else ' == ').join(map(self._text, sides))})"
        parts = [self._text(part) for part in term.args]
        match term.op:
            case "min" | "max":
                return f"{term.op}({', '.join(parts)})"
            case "not":
                return f"(not {parts[0]})"
            case "ite":
                return f"({parts[1]} if {parts[0]} else {parts[2]})"
            case op if op in _INFIX:
                return f"({f' {_INFIX[op]} '.join(parts)})"
        raise _Nameless

    def _sum(self, term: Term) -> str:
        for atom in (a for a in term.args if a.op == "div"):
            top, bottom = atom.args
            if ints.cdiv(top + 1, bottom) is term:
                return f"cdiv({self._text(top + 1)}, {self._text(bottom)})"
        text = ""
        for monomial, c in sorted(term.poly.items(), key=lambda item: (item[1] < 0, not item[0])):
            text += f" {'-' if c < 0 else '+'} {self._product(monomial, abs(c))}"
        return f"({text.removeprefix(' + ').strip()})"

    def _product(self, monomial: ints.Monomial, scale: int) -> str:
        """A name may stand for a product, as a flat tensor's one dim does."""
        factors = []
        products = (
            item + (n,)
            for t, n in self.names.items()
            if len(t.poly) == 1
            for item in t.poly.items()
        )
        for part, c, name in sorted(products, key=lambda entry: -len(entry[0])):
            while part and not scale % c and (rest := ints.without(monomial, part)) is not None:
                monomial, scale = rest, scale // c
                factors.append(name)
        return product([str(scale), *factors, *map(self._text, monomial)])


def _rounds_up(top: Term, bottom: Term) -> bool:
    return len((top - bottom + 1).poly) < len(top.poly)
