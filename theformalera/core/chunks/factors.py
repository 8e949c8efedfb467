"""Names what is neither a sum nor a product: a run of decays, or any other function of entries."""

from __future__ import annotations

from functools import cache, reduce

from theformalera.core.algebra.normal import tidy
from theformalera.core.chunks import products
from theformalera.core.chunks.products import DECAY, Product, entry
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, ints
from theformalera.core.terms.core import Sort, Term, ordered, subterms, var
from theformalera.core.terms.logic import all_of, conjuncts, ite
from theformalera.core.terms.rewrite import rebuild, replacing, substitute

Axis = tuple[str, int]
"""A function, and the position of one of its indices."""
_SOURCES: dict[Axis, Axis] = {}
"""For an index of a named function of entries: the tensor's axis that it runs along."""


@cache
def opaque(term: Term) -> Term:
    """A term as a function of all the integers that it depends on, named by its form."""
    reads = (t for t in subterms(term) if t.op == "app" and t.sort is Sort.REAL)
    index, axes, changes = list[Term](), list[Axis](), {}

    def hole(i: Term) -> Term:
        index.append(i)
        return var(f"hole.{len(index)}")

    for read in sorted(reads, key=lambda t: t.data):
        outer = [n for n, i in enumerate(read.args) if i.free <= term.free]
        axes += [(read.data, n) for n in outer]
        args = (hole(i) if n in outer else i for n, i in enumerate(read.args))
        changes[read] = rebuild(read, tuple(args))
    form = replacing(changes)(term)
    others = (v for v in ordered(form.free & term.free) if v.sort is Sort.INT)
    form = substitute(form, {v: hole(v) for v in others})
    normal = tidy(Context(), form)
    name = f"%function {(form if normal is None else normal).id} {len(index)}"
    _SOURCES.update({(name, n): axis for n, axis in enumerate(axes)})
    return entry(name, *index)


def decays(exponent: Product, times: frozenset[Axis]) -> tuple[Term, Term] | None:
    """`exp` of a sum over a stretch of time, as the ratio of two running products.

    Side conditions: the stretch is an interval, and only the indices of time move along it.
    """
    factors = sorted(exponent.factors, key=lambda f: f.data)
    axes = [((f.data, n), i) for f in factors for n, i in enumerate(f.args)]
    timed = [_SOURCES.get(axis, axis) in times for axis, _ in axes]
    moments = {i for (_, i), is_time in zip(axes, timed, strict=True) if is_time}
    rest = [i for (_, i), is_time in zip(axes, timed, strict=True) if not is_time]
    if len(moments) != 1 or any(map(products.is_summed, rest)):
        return None
    (time,) = moments
    start, last, guard = time, time, exponent.guard
    if exponent.depth:
        if exponent.variables != (time,):
            return None
        own = [c for c in conjuncts(guard) if time in c.free]
        bounds = [pair for c in own if (pair := binders.bounds_on(time, c))]
        lower, upper = ([end for pair in bounds for end in pair[side]] for side in range(2))
        if len(bounds) < len(own) or not lower or not upper:
            return None
        start, last = reduce(ints.maximum, lower), reduce(ints.minimum, upper)
        guard = all_of(*(c for c in conjuncts(guard) if c not in own))
    constants = [(atom.id, power) for atom, power in exponent.constants]
    name = f"{DECAY}{abs(exponent.scale)} {constants} {[f.data for f in factors]} {timed}"
    ends = ite(guard, ints.maximum(last + 1, start), start), start
    over, under = (entry(name, end, *rest) for end in (ends if exponent.scale > 0 else ends[::-1]))
    return over, products.reciprocal(under)
