"""Reals that are only ever made of integers."""

from __future__ import annotations

import math
from functools import cache

from theformalera.core.terms import ints, reals
from theformalera.core.terms.core import Sort, Term
from theformalera.core.terms.logic import ite


@cache
def is_integral(term: Term) -> bool:
    """Whether no float bears on a term."""
    if "real" not in term.names:
        return True
    unknown = term.sort is Sort.REAL and term.op in ("var", "app", "opaque", "fold")
    return not unknown and all(map(is_integral, term.args))


@cache
def has_table(term: Term, ops: tuple[str, ...] = ("sum", "nth"), floats: bool = False) -> bool:
    """Whether it has one of these reductions of integers alone, or if `floats` any sort."""
    if not term.height:
        return False
    is_one = (term.op in ops and is_integral(term)) or (floats and term.op == "nth")
    return is_one or any(has_table(arg, ops, floats) for arg in term.args)


@cache
def as_ratio(term: Term) -> tuple[Term, int] | None:
    """A real as an integer over a positive number, if its form makes it so."""
    if term.op == "const":
        return ints.const(term.data.numerator), term.data.denominator
    if term.op == "real":
        return term.args[0], 1
    if term.op == "top" and (body := as_ratio(term.args[1])) and body[1] == 1:
        return reals.floor(term, min(body[0].lo, 0), max(body[0].hi, 0)), 1
    if term.op not in ("add", "mul", "ite", "larger"):
        return None
    found = [as_ratio(arg) for arg in term.args if arg.sort is Sort.REAL]
    ratios = [ratio for ratio in found if ratio]
    if len(ratios) < len(found):
        return None
    if term.op == "mul":
        return ints.product([a for a, _ in ratios]), math.prod(d for _, d in ratios)
    under = math.lcm(*(d for _, d in ratios))
    whole = [a * (under // d) for a, d in ratios]
    if term.op == "larger":
        (a, b), (has_a, has_b) = whole, term.args[::2]
        return ite(has_a, ite(has_b, ints.maximum(a, b), a), ite(has_b, b, ints.ZERO)), under
    return ints.total(whole) if term.op == "add" else ite(term.args[0], *whole), under


def as_whole(term: Term) -> Term | None:
    ratio = as_ratio(term)
    return ratio[0] if ratio and ratio[1] == 1 else None
