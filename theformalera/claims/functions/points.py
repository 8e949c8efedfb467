"""One call that takes a route."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from theformalera.claims.annotated.regions import Region
from theformalera.claims.functions.traces import Route, Trace
from theformalera.core.program.strides import nesting
from theformalera.core.program.tensors import Buffer
from theformalera.core.solver.models import Answer, Model, solve
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Index, Sort, Term, ordered, subterms
from theformalera.core.terms.evaluate import evaluate
from theformalera.core.terms.rewrite import substitute

_SIZES = (3, 2, 5, 4, 7)
_MOST_GUESSES = 60
_MOST_BITS = 37


@dataclass(frozen=True)
class Point:
    values: Mapping[str, int | float]
    """By the names of the variables that a caller chooses, and of the numbers that it is told."""
    items: Mapping[str, int | float] = field(default_factory=dict)

    def of(self, term: Term) -> Any:
        """The term's value, or None if that is torch's to choose."""
        if any(v.data not in self.values for v in term.free) or term.names - {"real", *self.items}:
            return None
        if term.sort is Sort.INT and not term.names:
            known = {v: ints.const(int(self.values[v.data])) for v in term.free}
            return substitute(term, known).data
        functions = {name: lambda x=x: np.asarray(x) for name, x in self.items.items()}
        return np.asarray(evaluate(term, self.values, functions)).item()

    def each(self, terms: Index) -> tuple[int, ...]:
        return tuple(map(self.of, terms))


def facts_of(route: Route) -> tuple[Term, ...]:
    fits = (launch.fits for launch in route.trace.launches if launch.choice)
    return logic.conjuncts(logic.all_of(*route.trace.assumed, route.condition, *fits))


def region_of(route: Route) -> Region:
    """The bounds that the route puts on single variables."""
    whole = (f for f in facts_of(route) if all(v.sort is Sort.INT for v in f.free))
    return Region().narrowed(logic.all_of(*whole)) or Region()


def _chosen(trace: Trace) -> list[Term]:
    """The variables that a caller or the machine chooses, sizes first."""
    layouts = (term for x in trace.inputs for term in (*x.strides, x.origin))
    others = frozenset().union(*(term.free for term in (*layouts, *trace.told)))
    return list(dict.fromkeys((*trace.numbers, *ordered(others))))


def _strides(sizes: Sequence[int], rng: random.Random | None) -> list[int]:
    """Dense, or with an `rng` perhaps transposed and padded."""
    order, strides, span = list(range(len(sizes))), [0] * len(sizes), 1
    if rng and len(order) > 1 and rng.random() < 0.6:
        a, b = rng.sample(order, 2)
        order[a], order[b] = b, a
    for d in reversed(order):
        strides[d] = span * (2 if rng and rng.random() < 0.15 else 1)
        span = strides[d] * (sizes[d] or 1)
    return strides


def _for_products(
    hypotheses: Sequence[Term], region: Region, values: Mapping[str, Any]
) -> dict[str, int]:
    """For the sizes whose product is tested, values that make it a fitting power of two."""
    found: dict[str, int] = {}
    tied = (f.free for f in hypotheses if len(f.free) > 1 and not f.names)
    for factors in dict.fromkeys(tied):
        if any(type(values.get(v.data)) is not int for v in factors):
            continue
        own = logic.all_of(*(f for f in hypotheses if f.free <= factors))
        if Point({**values, **found}).of(own) is False:
            spans = {v.data: region.within(v) for v in ordered(factors)}
            tries = (_sharing(2**bits, spans) for bits in range(_MOST_BITS))
            found |= next((each for each in tries if Point(each).of(own)), {})
    return found


def _sharing(product: int, spans: Mapping[str, Term]) -> dict[str, int]:
    found = {}
    for name, span in spans.items():
        found[name] = int(max(min(product, span.hi), span.lo))
        product = -(-product // max(found[name], 1))
    return found


def _guesses(route: Route) -> Iterator[Point]:
    """First small sizes that differ from each other, with dense inputs. Then other calls."""
    trace, region, hypotheses = route.trace, region_of(route), _hypotheses(route)
    chosen = _chosen(trace)
    for turn in range(_MOST_GUESSES):
        rng, values = random.Random(turn) if turn else None, dict[str, Any]()
        for n, variable in enumerate(chosen):
            if variable.sort is Sort.REAL:
                values[variable.data] = 0.375
                continue
            lo, hi = region.bounds.get(variable.data, (variable.lo, variable.hi))
            usual = _SIZES[n % len(_SIZES)]
            wanted = rng.choice((*_SIZES, 1, 2 ** rng.randrange(14))) if rng else usual
            values[variable.data] = int(min(max(wanted, lo), hi))
        if turn == 1:
            values |= _for_products(hypotheses, region, values)
        for x in (x for x in trace.inputs if x.free):
            # A size that a tensor's entries give has no value yet.
            strides = _strides([n or 0 for n in Point(values).each(x.sizes)], rng)
            values |= {x.strides[d].data: strides[d] for d in x.free}
        idle = {free.data: Point(values).of(value) for free, value in trace.usual}
        every = Point({**values, **{name: x for name, x in idle.items() if x is not None}})
        if all(every.of(f) is True for f in hypotheses):
            yield Point(values)


def _hypotheses(route: Route) -> list[Term]:
    buffers = (
        Buffer(x.name, "", x.sizes, x.strides, (), free=x.free, expands=x.source is None)
        for x in route.trace.inputs
    )
    return [*facts_of(route), *map(nesting, buffers)]


def point_in(route: Route, least: bool = False) -> Point | Answer:
    """UNSAT if no call takes the route."""
    if not least and (guessed := next(_guesses(route), None)):
        return guessed
    chosen = _chosen(route.trace)
    items = [t for t in subterms(*route.trace.told) if t.op == "app"]
    whole = [v for v in chosen if v.sort is Sort.INT]
    model = solve(_hypotheses(route), minimise=whole, watch=[*chosen, *items])
    if not isinstance(model, Model):
        return model

    def plain(term: Term) -> int | float:
        return (int if term.sort is Sort.INT else float)(model.of(term))

    return Point({v.data: plain(v) for v in chosen}, {t.data: plain(t) for t in items})


def completed(route: Route, known: Mapping[str, int | float]) -> Point | Answer:
    """A call on the route that has these values, and any others that the route needs."""
    own = [v for v in _chosen(route.trace) if v.data in known]
    pins = (logic.eq(v, int(known[v.data])) for v in own if v.sort is Sort.INT)
    point = point_in(route._replace(condition=logic.all_of(route.condition, *pins)))
    if not isinstance(point, Point):
        return point
    return Point({**point.values, **{v.data: known[v.data] for v in own}}, point.items)
