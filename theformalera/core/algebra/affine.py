"""Reads a term as `a * x + b`, without multiplying anything out."""

from __future__ import annotations

from theformalera.core.terms import reals
from theformalera.core.terms.core import Term
from theformalera.core.terms.logic import ite


def affine(term: Term, x: Term) -> tuple[Term, Term] | None:
    """Return `a, b` with `term == a * x + b`, made of the term's own parts."""
    if x.data not in term.names:
        return reals.ZERO, term
    if term is x:
        return reals.ONE, reals.ZERO
    if term.op == "mul":
        inner = [factor for factor in term.args if x.data in factor.names]
        rest = [factor for factor in term.args if x.data not in factor.names]
        part = affine(inner[0], x) if len(inner) == 1 else None
        return part and (reals.mul(part[0], *rest), reals.mul(part[1], *rest))
    if term.op != "add" and (term.op != "ite" or x.data in term.args[0].names):
        return None
    parts = [affine(arg, x) for arg in term.args[term.op == "ite" :]]
    a, b = ([part[n] for part in parts if part] for n in range(2))
    if None in parts:
        return None
    return (
        (reals.add(*a), reals.add(*b))
        if term.op == "add"
        else (ite(term.args[0], *a), ite(term.args[0], *b))
    )
