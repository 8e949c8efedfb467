"""Discharges the conditions that execution noted."""

from __future__ import annotations

from collections.abc import Iterator

from theformalera.core.execute import padding
from theformalera.core.execute.effects import Effects
from theformalera.core.memory.ledger import Condition
from theformalera.core.outcome import Gap
from theformalera.core.program.strides import nesting
from theformalera.core.terms.logic import all_of, conjuncts, not_
from theformalera.results import Reason

_MOST_GAPS = 4
"""The obligation is lost at the first. A few more only give the search its leads."""


def unmet(effects: Effects, *reasons: Reason) -> Iterator[Gap]:
    """A gap for the first few conditions of these kinds that are not shown to hold."""
    found = 0
    for item in dict.fromkeys(effects.memory.ledger.conditions):
        if found == _MOST_GAPS:
            return
        if item.suspicion in reasons and not _holds(effects, item):
            found += 1
            lead = all_of(effects.condition, item.guard, not_(item.goal))
            yield Gap(item.suspicion, item.message, item.place, (lead,))


def _holds(effects: Effects, item: Condition) -> bool:
    context = effects.context
    reached, buffers = context.assume(item.guard), effects.launch.buffers
    strides = frozenset().union(*map(padding.strides_of, buffers))
    may_infer = item.suspicion is Reason.OVERFLOW and not strides.isdisjoint(item.goal.free)
    goal = item.goal
    if may_infer and strides.isdisjoint(reached.formula.free):
        # Nothing bounds the strides, so only a new bound can keep their products small.
        found = {c: padding.by_span(context, buffers, item.guard, c) for c in conjuncts(goal)}
        effects.infer([bound for bounds in found.values() for bound in bounds or ()])
        goal = all_of(*(clause for clause, bounds in found.items() if bounds is None))
    if reached.proves(goal):
        return True
    free = goal.free | item.guard.free
    nested = reached.assume(
        *(nesting(b) for b in buffers if not padding.strides_of(b).isdisjoint(free))
    )
    if may_infer and not nested.proves(goal):
        bounds = padding.infer(context, buffers, item.guard, goal)
        if bounds is not None:
            effects.infer(bounds)
            return True
    return nested.proves(goal, hard=True)
