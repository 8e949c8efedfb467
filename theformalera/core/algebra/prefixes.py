"""In an exponent, a sum over `lo..hi` is `P(hi + 1) - P(lo)`, where `P` is the running total.

Nothing more is known of `P`, and nothing more is needed for the ends of two stretches to cancel.
"""

from __future__ import annotations

from theformalera.core.algebra import polynomials as polys
from theformalera.core.algebra import sums
from theformalera.core.algebra.normal import Normaliser
from theformalera.core.algebra.polynomials import Poly
from theformalera.core.terms import reals
from theformalera.core.terms.core import Sort, Term, app, ordered, subterms, var
from theformalera.core.terms.logic import le
from theformalera.core.terms.rewrite import replacing


def as_differences(normaliser: Normaliser, exponent: Poly) -> Poly:
    changes = {
        atom: found
        for atom in polys.atoms(exponent)
        if atom.op == "sum" and len(atom.data) == 1
        if (found := _difference(normaliser, atom)) is not None
    }
    return normaliser.normal(replacing(changes)(polys.to_term(exponent))) if changes else exponent


def _difference(normaliser: Normaliser, total: Term) -> Term | None:
    """Side conditions: the range is just the interval, and it does not end before it starts."""
    item = sums.open_range(normaliser, total)
    ends, (j,) = sums.interval(normaliser, item), item.variables
    if ends is None or not normaliser.context.assume(le(ends[0], j), le(j, ends[1])).proves(
        item.guard
    ):
        return None
    start, stop = _decided(normaliser, ends[0]), _decided(normaliser, ends[1]) + 1
    ordered_ends = normaliser.decide(normaliser.condition(le(start, stop)))
    if not ordered_ends:
        return None if ordered_ends is None else reals.ZERO
    # `P` is named by the summand's shape, and takes all that the summand depends on.
    indices = (i for t in subterms(item.body) if t.op == "app" for i in t.args)
    given = list(dict.fromkeys(i for i in indices if i.free and i.free <= total.free))
    holes = {term: var(f"hole.{n}") for n, term in enumerate((j, *given))}
    shape = replacing(holes)(item.body)
    others = (v for v in ordered(shape.free - set(holes.values())) if v.sort is Sort.INT)
    rest = (*given, *others)
    return reals.sub(*(app(f"prefix {shape.id}", (n, *rest), Sort.REAL) for n in (stop, start)))


def _decided(normaliser: Normaliser, end: Term) -> Term:
    if end.op not in ("min", "max"):
        return end
    a, b = end.args
    less = normaliser.decide(normaliser.condition(le(a, b)))
    return end if less is None else _decided(normaliser, a if less == (end.op == "min") else b)
