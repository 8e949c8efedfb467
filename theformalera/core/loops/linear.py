"""Takes a loop's step apart as `a * x + b`, where `x` is the value that it carries."""

from __future__ import annotations

from functools import cache

from theformalera.core.algebra.affine import affine
from theformalera.core.algebra.normal import tidy
from theformalera.core.loops.summary import Placeholder
from theformalera.core.solver.context import Context
from theformalera.core.terms import reals, values
from theformalera.core.terms.core import Term, subterms
from theformalera.core.terms.rewrite import replacing


@cache
def linear_step(context: Context, carried: Placeholder) -> tuple[Term, Term] | None:
    """`a` and `b`, both free of the placeholder."""
    return affine(carried.after, carried.symbol) or _outside_sums(context, carried)


def _outside_sums(context: Context, carried: Placeholder) -> tuple[Term, Term] | None:
    """As `affine`, for a step that sums over lanes which all hold the same state."""
    uses = {t for t in subterms(carried.after) if t.op == "app" and t.data == carried.symbol.data}
    step = (
        tidy(context, carried.after) if uses == {carried.symbol} and carried.after.height else None
    )
    return None if step is None else affine(step, carried.symbol)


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
