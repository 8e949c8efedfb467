"""Proposes what each step of a loop does to a carried value, from the form of the step."""

from __future__ import annotations

from collections.abc import Iterator

from theformalera.core.loops.induction import (
    Counted,
    Extreme,
    Latched,
    Proposal,
    Recorded,
    Replaced,
    Tracking,
)
from theformalera.core.loops.summary import Placeholder, Summary
from theformalera.core.terms import binders, ints, reals
from theformalera.core.terms.core import Sort, Term
from theformalera.core.terms.logic import FALSE, TRUE, all_of, conjuncts, ite, not_
from theformalera.core.terms.rewrite import opened, replacing
from theformalera.guess import weights


def propose(summary: Summary, carried: Placeholder) -> Iterator[Proposal]:
    if carried.after is carried.symbol:
        yield Replaced(FALSE, carried.first)
    yield Replaced(TRUE, carried.after)
    rules = {
        Sort.BOOL: (_latches,),
        Sort.INT: (_tallies, _replacements, _turns),
        Sort.REAL: (_extremes, _replacements, weights.sums),
    }
    for rule in rules[carried.symbol.sort]:
        yield from rule(summary, carried)


def _latches(summary: Summary, carried: Placeholder) -> Iterator[Proposal]:
    kept, raised = (replacing({carried.symbol: value})(carried.after) for value in (TRUE, FALSE))
    if raised is FALSE:
        yield Latched(not_(kept), sets=False)
    if kept is TRUE:
        yield Latched(raised, sets=True)


def _added(after: Term, before: Term) -> Term:
    if after.op == "ite":
        return ite(after.args[0], _added(after.args[1], before), _added(after.args[2], before))
    return after - before


def _tallies(summary: Summary, carried: Placeholder) -> Iterator[Proposal]:
    yield Counted(_added(carried.after, carried.symbol))


def _replacements(summary: Summary, carried: Placeholder) -> Iterator[Proposal]:
    if carried.after.op == "ite" and carried.symbol in carried.after.args[1:]:
        condition, a, b = carried.after.args
        happens, new = (not_(condition), b) if a is carried.symbol else (condition, a)
        if new.sort is Sort.INT:
            yield from (Recorded(happens, new, best) for best in list(summary.accepted))
        yield Replaced(happens, new)


def _turns(summary: Summary, carried: Placeholder) -> Iterator[Proposal]:
    """It strides on until it reaches a running total, so it is the next of its turns from there."""
    added = carried.after - carried.symbol
    counts = (t for t in added.args or (added,) if carried.symbol.data in t.names)
    stride, rest = ints.split(added, added if added.op != "poly" else next(counts, added))
    for other in summary.placeholders.values() if rest is ints.ZERO and stride.lo > 0 else ():
        total = other.symbol
        if other is not carried and total.sort is Sort.INT and total.data in added.names:
            yield Tracking(total + (carried.first - total) % stride)


def _extremes(summary: Summary, carried: Placeholder) -> Iterator[Proposal]:
    for sign in (1, -1):
        step, own = (reals.mul(reals.const(sign), t) for t in (carried.after, carried.symbol))
        if step.op == "larger" and own in step.args[1::2]:
            item_first = step.args[1] is not own
            has_item, item = step.args[:2] if item_first else step.args[2:]
            yield Extreme(sign, has_item, item, item_first)
        elif step.op == "top" and len(step.data) == 1:  # each lane has met the state already
            (i,), (guard, body) = opened(step)
            if body.op == "larger" and own in body.args[1::2]:
                has_item, item = body.args[2:] if body.args[1] is own else body.args[:2]
                lanes = (c for c in conjuncts(guard) if c.names.isdisjoint(summary.placeholders))
                present = all_of(*lanes, has_item)
                top = binders.top_over(i, present, item)
                yield Extreme(sign, binders.exists(i, present), top, item_first=True)
