"""Loop rules that find a function of the states to which each step only adds.

The function is guessed, and the equation that makes it one is then proved. So plain sums, online
softmax, renormalising loops, running log-sum-exps and Welford's updates all become sums.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from theformalera.prover.algebra.equality import equal
from theformalera.prover.algebra.normal import tidy
from theformalera.prover.loops.summary import Cell, Form, Prefix, Summary
from theformalera.solver.context import Context
from theformalera.terms import ints, reals, values
from theformalera.terms.core import Sort, Term, ordered, subterms
from theformalera.terms.logic import ite
from theformalera.terms.rewrite import replacing, substitute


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


def _outside_sums(context: Context, cell: Cell) -> tuple[Term, Term] | None:
    """As `_affine`, for a step that sums over lanes which all hold the same state."""
    uses = {t for t in subterms(cell.after) if t.op == "app" and t.data == cell.symbol.data}
    step = tidy(context, cell.after) if uses == {cell.symbol} and cell.after.height else None
    return None if step is None else _affine(step, cell.symbol)


def _rate(exponent: Term, y: Term) -> Term | None:
    """Guess the coefficient of `y` in an exponent."""
    if exponent is y:
        return reals.ONE
    for n, arg in enumerate(exponent.args if exponent.op in ("add", "mul", "ite") else ()):
        if arg.sort is Sort.REAL and (rate := _rate(arg, y)) is not None:
            others = exponent.args[:n] + exponent.args[n + 1 :] if exponent.op == "mul" else ()
            return reals.mul(rate, *others)
    return None


def _weights(summary: Summary, cell: Cell, a: Term) -> Iterator[Term]:
    """Guess `g`, of the other states and the iteration, with `g(next) * a == g(current)`."""
    found = (t for t in subterms(a) if t.op == "app" and t.data in summary.forms)
    others = [y for y in found if y.sort is Sort.REAL and y.free <= set(cell.state.lanes)]
    exponents = [t.args[0] for t in subterms(a) if t.op == "exp"]
    scales = {}
    for y, exponent in itertools.product(others, exponents):
        rate = _rate(exponent, y)
        if rate is not None and rate.free <= a.free and rate.names.isdisjoint(summary.cells):
            state = summary.cells[y.data].state
            empty = state.at(y.args)(state.current.value.minus_inf)
            scales[y] = ite(empty, reals.ZERO, reals.exp(reals.mul(rate, y)))
    yield from scales.values()
    for y in others:
        if y not in scales:
            yield y
            yield from (reals.mul(y, scale) for scale in scales.values())
    for divisor in _divisors(a):
        # It is used one step earlier than the kernel uses it, so it must be defined everywhere.
        total = not any(t.op in ("pow", "log") for t in subterms(divisor))
        if total and divisor.free <= a.free and divisor.names.isdisjoint(summary.cells):
            yield substitute(divisor, {summary.counter: summary.counter - 1})


def _divisors(term: Term) -> list[Term]:
    return [t.args[0] for t in subterms(term) if t.op == "pow" and t.data < 0]


def linear(summary: Summary, cell: Cell) -> Form | None:
    """`x' = a * x + b`. If `g' * a == g`, then `g * x` only ever has `g' * b` added to it.

    Side condition: the result is used only where the final `g` is not 0.
    """
    parts = _affine(cell.after, cell.symbol) or _outside_sums(summary.context, cell)
    if parts is None:
        return None
    a, b = parts
    if a is reals.ONE or (a.names <= {"real"} and equal(summary.context, a, reals.ONE)):
        summary.sums.append(cell.state)
        return _plain(summary, cell, b)
    weights = _weights(summary, cell, a)
    g = next((g for g in weights if equal(summary.context, reals.mul(summary.next(g), a), g)), None)
    if g is None:
        return None
    summary.sums.append(cell.state)
    summary.weights[cell.symbol.data] = g
    increment = summary.resolve(_cancelled(summary.context, summary.next(g), b))
    start = reals.mul(summary.initially(g), cell.first)
    free = ordered((summary.resolve(cell.after).free | cell.first.free) - {summary.counter})

    def form(prefix: Prefix) -> Term:
        final = summary.finally_(g, prefix)
        closed = reals.div(reals.add(start, summary.total(prefix, increment)), final)
        unknown = values.arbitrary(prefix.count, *summary.outer, *cell.state.lanes, *free)
        return ite(reals.is_zero(final), ite(prefix.holds(ints.ZERO), unknown, cell.first), closed)

    return form


def _plain(summary: Summary, cell: Cell, b: Term) -> Form:
    """`x' = x + b`. For any `h`, `x + h` has `b + h' - h` added to it, which may be simpler.

    A sum of squared deviations from a running mean `y` of weight `g` is so for `h = g * y * y`.
    """
    h = reals.ZERO
    for name in sorted(b.names & summary.weights.keys()):
        mean = summary.cells[name]
        if mean.state.lanes == cell.state.lanes:
            guess = reals.mul(summary.weights[name], mean.symbol, mean.symbol)
            step = tidy(summary.context, reals.add(b, summary.next(guess), reals.neg(guess)))
            if step is not None and step.names.isdisjoint(summary.cells):
                h, b = guess, step
                break
    start, increment = reals.add(cell.first, summary.initially(h)), summary.resolve(b)
    return lambda p: reals.add(
        start, summary.total(p, increment), reals.neg(summary.finally_(h, p))
    )


def logarithmic(summary: Summary, cell: Cell) -> Form | None:
    """`exp(c * x)`, or 0 while `x` is -inf, only has something free of `x` added to it."""
    if not any(t.op == "log" and cell.symbol.data in t.names for t in subterms(cell.after)):
        return None
    for rate in (reals.ONE, reals.LN2):
        empty = cell.state.current.value.minus_inf
        power = ite(empty, reals.ZERO, reals.exp(reals.mul(rate, cell.symbol)))
        step = tidy(summary.context, reals.sub(summary.next(power), power))
        if step is not None and cell.symbol.data not in step.names:
            return _logarithm(summary, rate, summary.initially(power), summary.resolve(step))
    return None


def _logarithm(summary: Summary, rate: Term, start: Term, increment: Term) -> Form:
    return lambda p: reals.div(reals.log(reals.add(start, summary.total(p, increment))), rate)


def _cancelled(context: Context, weight: Term, b: Term) -> Term:
    """Return `weight * b`, with a factor of the weight cancelled where `b` divides by it."""
    whole, factors = reals.mul(weight, b), weight.args if weight.op == "mul" else (weight,)
    shared = next((f for f in factors if f in _divisors(b)), None)
    if shared is None:
        return whole
    stand_in = values.arbitrary(shared)
    product = tidy(context, replacing({shared: stand_in})(whole))
    return whole if product is None else replacing({stand_in: shared})(product)
