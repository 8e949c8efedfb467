"""Guesses a function of a loop's states to which each step only adds.

So plain sums, online softmax, renormalising loops, running log-sum-exps and Welford's updates all
become sums.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from theformalera.core.algebra.normal import tidy
from theformalera.core.loops.induction import LogSummed, Proposal, Summed
from theformalera.core.loops.linear import divisors, linear_step
from theformalera.core.loops.summary import Placeholder, Summary
from theformalera.core.terms import reals
from theformalera.core.terms.core import Sort, Term, subterms
from theformalera.core.terms.logic import ite
from theformalera.core.terms.rewrite import substitute


def sums(summary: Summary, carried: Placeholder) -> Iterator[Proposal]:
    if (parts := linear_step(summary.context, carried)) is not None:
        a, b = parts
        if a.names <= {"real"}:
            yield from (Summed(offset=h) for h in _offsets(summary, carried, b))
            yield Summed()
        yield from map(Summed, _weights(summary, carried, a))
    if any(t.op == "log" and carried.symbol.data in t.names for t in subterms(carried.after)):
        yield from map(LogSummed, (reals.ONE, reals.LN2))


def _offsets(summary: Summary, carried: Placeholder, b: Term) -> Iterator[Term]:
    """Squared deviations from a running mean `y` of weight `g` add up simply with `g * y * y`."""
    for mean, rule in summary.accepted.items():
        used = mean.symbol.data in b.names and mean.state.lanes == carried.state.lanes
        if used and isinstance(rule, Summed) and rule.weight is not reals.ONE:
            offset = reals.mul(rule.weight, mean.symbol, mean.symbol)
            step = tidy(summary.context, reals.add(b, summary.next(offset), reals.neg(offset)))
            if step is not None and step.names.isdisjoint(summary.placeholders):
                yield offset


def _rate(exponent: Term, y: Term) -> Term | None:
    """Guess the coefficient of `y` in an exponent."""
    if exponent is y:
        return reals.ONE
    for n, arg in enumerate(exponent.args if exponent.op in ("add", "mul", "ite") else ()):
        if arg.sort is Sort.REAL and (rate := _rate(arg, y)) is not None:
            others = exponent.args[:n] + exponent.args[n + 1 :] if exponent.op == "mul" else ()
            return reals.mul(rate, *others)
    return None


def _weights(summary: Summary, carried: Placeholder, a: Term) -> Iterator[Term]:
    """Guess `g`, of the other states and the iteration, with `g(next) * a == g(current)`."""
    found = (t for t in subterms(a) if t.op == "app" and t.data in summary.forms)
    others = [y for y in found if y.sort is Sort.REAL and y.free <= set(carried.state.lanes)]
    exponents = [t.args[0] for t in subterms(a) if t.op == "exp"]
    scales = {}
    for y, exponent in itertools.product(others, exponents):
        rate = _rate(exponent, y)
        if rate is not None and rate.free <= a.free and rate.names.isdisjoint(summary.placeholders):
            state = summary.placeholders[y.data].state
            empty = state.at(y.args)(state.current.value.minus_inf)
            scales[y] = ite(empty, reals.ZERO, reals.exp(reals.mul(rate, y)))
    yield from scales.values()
    for y in others:
        if y not in scales:
            yield y
            yield from (reals.mul(y, scale) for scale in scales.values())
    for divisor in divisors(a):
        # It is used one step earlier than the kernel uses it, so it must be defined everywhere.
        total = not any(t.op in ("pow", "log") for t in subterms(divisor))
        if total and divisor.free <= a.free and divisor.names.isdisjoint(summary.placeholders):
            yield substitute(divisor, {summary.counter: summary.counter - 1})
