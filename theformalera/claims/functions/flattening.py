"""Proves a flat kernel safe on `x[M, N, K]` as on `x[M * N * K, 1, 1]`, with no index to split.

The two have the same launches and the same memory. Side conditions:

- There is no reference, layout or length, and no condition of the claim names those dims.
- The launches' numbers have them only as their product, and so has each storage's size.
- A storage with one of them is dense, and what it holds is only reshaped, cast or filled.

The facts that tell the dims apart are dropped, so the flat route stands for more calls.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from theformalera.claims.annotated.regions import Region
from theformalera.claims.functions import graph, pieces, views
from theformalera.claims.functions.graph import Expr, Given, Written
from theformalera.claims.functions.points import region_of
from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.traces import Memory, Pointed, Route, Trace
from theformalera.core.program.steps import Scalar
from theformalera.core.program.strides import dense_strides
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Term, ordered, subterms

_FEWEST = 3
"""An index of two dims is quick to split."""
_IN_ORDER = (graph.unset, graph.filled, graph.converted, views.reshaped)
Factors = frozenset[Term]


def _is_whole(term: Term, factors: Factors) -> bool:
    """Whether the factors are in it only as their product."""
    for part in subterms(term):
        if part.op == "poly":
            own = ([atom for atom in monomial if atom in factors] for monomial in part.poly)
            if any(atoms and (len(atoms), {*atoms}) != (len(factors), factors) for atoms in own):
                return False
        elif not factors.isdisjoint(part.args):
            return False
    return term not in factors


def _numbers(trace: Trace) -> Iterator[Term]:
    for launch in trace.launches:
        yield from (*launch.grid, launch.fits)
        for _, x in launch.arguments:
            if isinstance(x, Pointed):
                yield from (x.offset, ints.product(x.memory.contents.sizes))
            elif isinstance(x, Scalar) and isinstance(x.value, Term):
                yield x.value


def _is_dense(memory: Memory, factors: Factors) -> bool:
    sizes = memory.contents.sizes
    is_apart = all(factors.isdisjoint(term.free) for term in (*sizes, *memory.strides))
    return is_apart or memory.strides == dense_strides(sizes)


def _keeps_order(x: Expr, factors: Factors) -> bool:
    is_plain = isinstance(x.function, Given | Written) or x.function in _IN_ORDER
    is_plain &= not any(isinstance(given, Term) and given.free for given in x.args)
    return factors.isdisjoint(x.variables) or (
        is_plain and _is_whole(ints.product(x.sizes), factors)
    )


def _factors(signature: Signature, trace: Trace) -> Factors | None:
    numbers, dims = list(_numbers(trace)), frozenset(trace.numbers)
    conditions = (*signature.declaration.requires, *(a.expression for a in signature.assumptions))
    named = {name for condition in conditions if condition for name in condition.names}
    given = (x for launch in trace.launches for _, x in launch.arguments)
    memories = [x.memory for x in given if isinstance(x, Pointed)]
    products = (dims.intersection(m) for t in subterms(*numbers) if t.op == "poly" for m in t.poly)
    for factors in sorted(dict.fromkeys(products), key=len, reverse=True):
        if (
            len(factors) >= _FEWEST
            and all(v.data not in named and v.lo >= 0 for v in factors)
            and all(_is_whole(term, factors) for term in numbers)
            and all(_is_dense(memory, factors) for memory in memories)
            and all(_keeps_order(x, factors) for x in graph.nodes(pieces.roots(trace)))
        ):
            return factors
    return None


def flattened(signature: Signature, route: Route) -> tuple[Route, Region] | None:
    """The route with the facts that are left, and the bounds that make it flat."""
    trace = route.trace
    has_more = signature.layouts or signature.declaration.lengths or trace.items
    if signature.reference is not None or has_more or not (factors := _factors(signature, trace)):
        return None

    def kept(*facts: Term) -> tuple[Term, ...]:
        return tuple(f for f in logic.conjuncts(logic.all_of(*facts)) if _is_whole(f, factors))

    region, (first, *rest) = region_of(route), ordered(factors)
    product = region.within(ints.product([first, *rest]))
    bounds = {first.data: (product.lo, product.hi)} | {v.data: (1, 1) for v in rest}
    flat = Route(replace(trace, assumed=kept(*trace.assumed)), logic.all_of(*kept(route.condition)))
    return flat, Region({**region.bounds, **bounds})
