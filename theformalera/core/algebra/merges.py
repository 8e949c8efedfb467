"""Reductions of tuples whose combiner adds up some measure of them.

One operand, a sum or a maximum, gives each tuple a weight. Every other has a measure, such as its
product with the weight, that a merge only adds. So any tree of merges gives the measure's total.
This covers Welford's merge of (mean, squares, count), and softmax's of (maximum, sum).
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from theformalera.core.algebra.equality import equal
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, reals, values
from theformalera.core.terms.core import Sort, Term, var
from theformalera.core.terms.logic import FALSE, TRUE, all_of, any_of, ite, not_
from theformalera.core.terms.values import Value

Join = Callable[[list[Value], list[Value]], list[Value]]


@dataclass(frozen=True)
class _Weight:
    key: int
    of: Callable[[Value], Term]
    allows: Callable[[Value], Term]

    def admits(self, item: list[Value]) -> Term:
        others = (x.unusable for n, x in enumerate(item) if n != self.key)
        return all_of(not_(any_of(item[self.key].bad, *others)), self.allows(item[self.key]))


@dataclass(frozen=True)
class _Measure:
    """`x`, times the weight if `scaled`, plus the weight times the square of operand `mean`."""

    scaled: bool
    mean: int | None = None

    def square(self, g: Term, item: list[Value]) -> Term:
        return reals.ZERO if self.mean is None else reals.mul(g, *[item[self.mean].term] * 2)

    def of(self, n: int, g: Term, item: list[Value]) -> Term:
        own = reals.mul(g if self.scaled else reals.ONE, item[n].term)
        return reals.add(own, self.square(g, item))


def _power(rate: Term, x: Value) -> Term:
    return ite(x.minus_inf, reals.ZERO, reals.exp(reals.mul(rate, x.term)))


def _weights(kinds: list[str | None]) -> Iterator[_Weight]:
    """Each guess, with what it allows from the most to the least."""
    for key, kind in enumerate(kinds):
        if kind == "sum":
            for sign in (lambda t: not_(reals.lt(t, reals.ZERO)), reals.positive):
                yield _Weight(key, lambda x: x.term, partial(_finite_and, sign))
        for rate in (reals.ONE, reals.LN2) if kind == "max" else ():
            yield _Weight(key, partial(_power, rate), lambda x: not_(any_of(x.plus_inf, x.soft)))
            yield _Weight(key, partial(_power, rate), partial(_finite_and, lambda t: TRUE))


def _finite_and(sign: Callable[[Term], Term], x: Value) -> Term:
    return all_of(not_(x.infinite), sign(x.term))


def _measures(join: Join, kinds: list[str | None], weight: _Weight) -> dict[int, _Measure] | None:
    """Side conditions: a merge of admitted tuples is admitted, and adds each measure."""

    def sample(name: str, is_max: bool) -> Value:
        empty = var(f"{name}.low", sort=Sort.BOOL) if is_max else FALSE
        return Value(var(name, sort=Sort.REAL), minus_inf=empty)

    a, b = (
        [sample(f"{side}.{n}", n == weight.key and kind == "max") for n, kind in enumerate(kinds)]
        for side in "ab"
    )
    both, context = join(a, b), Context((weight.admits(a), weight.admits(b)))
    if not context.proves(weight.admits(both), hard=True):
        return None

    def adds(n: int, measure: _Measure) -> bool:
        x, y, z = (measure.of(n, weight.of(item[weight.key]), item) for item in (a, b, both))
        return equal(context, reals.add(x, y), z)

    unknown = [n for n, kind in enumerate(kinds) if kind is None]
    found = {n: _Measure(True) for n in unknown if adds(n, _Measure(True))}
    guesses = [_Measure(scaled, mean) for mean in found for scaled in (False, True)]
    for n in (n for n in unknown if n not in found):
        if (measure := next((m for m in guesses if adds(n, m)), None)) is None:
            return None
        found[n] = measure
    return found


def merged(
    join: Join, kinds: list[str | None], i: Term, guard: Term, items: list[Value]
) -> list[Value] | None:
    """Merge the tuples `items` at each `i` that satisfies the guard, which some `i` must.

    `kinds` says which operands are a plain `sum`, `max` or `min`.
    """
    for weight in _weights(kinds):
        if (measures := _measures(join, kinds, weight)) is not None:
            break
    else:
        return None
    results = [
        values.combine(kind or "sum", i, guard, x) for kind, x in zip(kinds, items, strict=True)
    ]
    own, g = weight.of(items[weight.key]), weight.of(results[weight.key])
    # With no weight at all, the totals say nothing of a scaled operand.
    unknown = [values.arbitrary(*(t for x in results for t in x)) for _ in items]
    for n, measure in measures.items():
        total = binders.sum_over(i, guard, measure.of(n, own, items))
        total = reals.sub(total, measure.square(g, results))
        results[n] = Value(
            ite(reals.is_zero(g), unknown[n], reals.div(total, g)) if measure.scaled else total
        )
    refused = binders.exists(i, all_of(guard, not_(weight.admits(items))))
    return [values.tainted(result, refused) for result in results]
