"""Gives every placeholder of a loop a closed form, in the order in which they need each other.

A real for which nothing is accepted becomes a `fold`, which is its recurrence written out.
Anything else is given up: it is marked as garbage, so that no proof can use it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from theformalera.core.algebra.normal import tidy
from theformalera.core.loops import garbage
from theformalera.core.loops.induction import Proposer, accepted
from theformalera.core.loops.summary import Form, Placeholder, State, Summary
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, ints, values
from theformalera.core.terms.core import Index, Sort, Term, fresh
from theformalera.core.terms.logic import (
    FALSE,
    TRUE,
    eq,
    ite,
)
from theformalera.core.terms.rewrite import assign, defining, replacing
from theformalera.core.terms.values import Value


def summarise(
    context: Context,
    counters: Index,
    states: list[State],
    nexts: list[Value],
    propose: Proposer,
    cheaply: bool = False,
) -> Summary:
    """Summarise a loop in which each state goes from `current` to its next. Its counter is last."""
    summary = Summary(context, counters, states, nexts)
    pending = dict(summary.placeholders)
    while pending:
        ready = _independent(pending)
        if not ready and not cheaply:
            # States that depend on each other may only seem to, as in a compensated sum.
            pending.update({n: _tidied(context, carried) for n, carried in pending.items()})
            summary.placeholders.update(pending)
            ready = _independent(pending)
        if not ready and not cheaply and (coupled := _coupled(pending)):
            for carried, rows in zip(coupled, _folds(summary, coupled), strict=True):
                del pending[carried.symbol.data]
                summary.define(carried.state, carried.symbol.data, rows)
            continue
        name = (ready or list(pending))[0]
        carried = pending.pop(name)
        form = _solve(summary, carried, propose) if ready and not cheaply else None
        if form is None:
            summary.lost.append(carried.state)
            form = _constant(values.ZEROS[carried.symbol.sort])
        summary.define(carried.state, name, form)
    garbage.spread(summary)
    return summary


def _independent(pending: dict[str, Placeholder]) -> list[str]:
    return [
        n for n, carried in pending.items() if carried.after.names.isdisjoint(pending.keys() - {n})
    ]


def _coupled(pending: dict[str, Placeholder]) -> list[Placeholder]:
    """The smallest group of reals of one shape whose steps need only each other."""
    groups = []
    for name in pending:
        needed = [name]
        for member in needed:
            needed += [n for n in pending if n in pending[member].after.names and n not in needed]
        groups.append([carried for n, carried in pending.items() if n in needed])
    placeholders = min(groups, key=len)
    alike = all(
        c.symbol.sort is Sort.REAL and c.state.shape == placeholders[0].state.shape
        for c in placeholders
    )
    return placeholders if alike else []


def _tidied(context: Context, carried: Placeholder) -> Placeholder:
    """The carried with its step in normal form, if fewer placeholders then remain in it."""
    after = tidy(context, carried.after) if carried.symbol.sort is Sort.REAL else None
    if carried.symbol.sort is Sort.BOOL:
        sides = (replacing({carried.symbol: value})(carried.after) for value in (TRUE, FALSE))
        after = ite(carried.symbol, *sides)
    return (
        replace(carried, after=after)
        if after is not None and after.names < carried.after.names
        else carried
    )


def _constant(term: Term) -> Form:
    return lambda prefix: term


def _solve(summary: Summary, carried: Placeholder, propose: Proposer) -> Form | None:
    forms = (accepted(summary, carried, proposal) for proposal in propose(summary, carried))
    form = next(filter(None, forms), None)
    return (
        _folds(summary, [carried])[0] if form is None and carried.symbol.sort is Sort.REAL else form
    )


def _folds(summary: Summary, placeholders: list[Placeholder]) -> list[Form]:
    """Reals of one shape as a recurrence. Several are its rows, along an extra first lane."""
    summary.has_folds = True
    owner, k, shape = fresh("self"), fresh("k"), placeholders[0].state.shape
    axes = [n for n, size in enumerate(shape) if size > 1]
    own, bound = (
        tuple(placeholders[0].state.lanes[n] for n in axes),
        tuple(fresh("lane") for _ in axes),
    )
    rows = [(ints.const(n),) if len(placeholders) > 1 else () for n in range(len(placeholders))]

    def before(row: Index) -> Callable[[Index], Term]:
        return lambda index: binders.previous(owner, (*row, *(index[n] for n in axes)))

    previous = defining(
        {c.symbol.data: before(row) for c, row in zip(placeholders, rows, strict=True)}
    )
    rename, which = assign((summary.counter, *own), (k, *bound)), fresh("row")

    def by_row(terms: list[Term]) -> Term:
        result = terms[-1]
        for n in reversed(range(len(terms) - 1)):
            result = ite(eq(which, n), terms[n], result)
        return rename(result)

    first = by_row([carried.first for carried in placeholders])
    after = by_row([previous(summary.resolve(carried.after)) for carried in placeholders])
    lanes = (which, *bound) if len(placeholders) > 1 else bound
    sizes = tuple(
        map(ints.const, [len(placeholders)] * (len(placeholders) > 1) + [shape[n] for n in axes])
    )

    def form(row: Index) -> Form:
        return lambda p: binders.fold(owner, k, lanes, sizes, first, after, (p.count, *row, *own))

    return [form(row) for row in rows]
