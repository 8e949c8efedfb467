"""Takes a loop's step apart as `a * x + b`, where `x` is the value that it carries."""

from __future__ import annotations

from functools import cache

from theformalera.core.algebra.normal import tidy
from theformalera.core.loops.summary import Placeholder
from theformalera.core.solver.context import Context
from theformalera.core.terms import reals, values
from theformalera.core.terms.core import Term, subterms
from theformalera.core.terms.logic import ite
from theformalera.core.terms.rewrite import replacing


@cache
def linear_step(context: Context, carried: Placeholder) -> tuple[Term, Term] | None:
    """`a` and `b`, both free of the placeholder."""
    return _affine(carried.after, carried.symbol) or _outside_sums(context, carried)


def _affine(term: Term, x: Term) -> tuple[Term, Term] | None:
    """Return `a, b` with `term == a * x + b`, made of the term's own parts."""
    if x.data not in term.names:
        return reals.ZERO, term
    if term is x:
        return reals.ONE, reals.ZERO
    if term.op == "mul":
        inner = [factor for factor in term.args if x.data in factor.names]
        rest = [factor for factor in term.args if x.data not in factor.names]
        part = _affine(inner[0], x) if len(inner) == 1 else None
        return part and (reals.mul(part[0], *rest), reals.mul(part[1], *rest))
    if term.op != "add" and (term.op != "ite" or x.data in term.args[0].names):
        return None
    parts = [_affine(arg, x) for arg in term.args[term.op == "ite" :]]
    a, b = ([part[n] for part in parts if part] for n in range(2))
    if None in parts:
        return None
    return (
        (reals.add(*a), reals.add(*b))
        if term.op == "add"
        else (ite(term.args[0], *a), ite(term.args[0], *b))
    )


def _outside_sums(context: Context, carried: Placeholder) -> tuple[Term, Term] | None:
    """As `_affine`, for a step that sums over lanes which all hold the same state."""
    uses = {t for t in subterms(carried.after) if t.op == "app" and t.data == carried.symbol.data}
    step = (
        tidy(context, carried.after) if uses == {carried.symbol} and carried.after.height else None
    )
    return None if step is None else _affine(step, carried.symbol)


def divisors(term: Term) -> list[Term]:
    return [t.args[0] for t in subterms(term) if t.op == "pow" and t.data < 0]


def cancelled(context: Context, weight: Term, b: Term) -> Term:
    """Return `weight * b`, with a factor of the weight cancelled where `b` divides by it."""
    whole, factors = reals.mul(weight, b), weight.args if weight.op == "mul" else (weight,)
    shared = next((f for f in factors if f in divisors(b)), None)
    if shared is None:
        return whole
    stand_in = values.arbitrary(shared)
    product = tidy(context, replacing({shared: stand_in})(whole))
    return whole if product is None else replacing({stand_in: shared})(product)
