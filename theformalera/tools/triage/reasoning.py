"""The questions that triage puts to the solver."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from theformalera.core.solver.models import Answer, Model, solve
from theformalera.core.terms import logic
from theformalera.core.terms.core import Sort, Term, ordered
from theformalera.tools.triage.view import UNREAD, View


def _background(view: View, formulas: Sequence[Term]) -> list[Term]:
    """The spec's facts. Those on strides are costly, so they come only if asked about."""
    world = view.world
    asked = frozenset().union(*(f.free for f in formulas)) - set(world.dims.values())
    about = [logic.all_of(*world.about(buffer)) for buffer in dict.fromkeys(world.buffers.values())]
    return [*world.facts, *view.defined, *(fact for fact in about if asked & fact.free)]


def breach(view: View, facts: Iterable[Term], goal: Term, small: bool = False) -> Model | Answer:
    """A launch that the spec and the facts allow and that breaks the goal. UNSAT if none does."""
    given = [*facts, logic.not_(goal)]
    if logic.all_of(*given) is logic.FALSE:
        return Answer.UNSAT
    tied = [v for fact in view.linked if fact.free & goal.free for v in ordered(fact.free)]
    sizes = dict.fromkeys((*ordered(goal.free), *tied) if small else ())
    own = [v for v in sizes if v.sort is Sort.INT and v.lo >= 0]
    return solve([*given, *_background(view, [goal])], minimise=own, watch=ordered(goal.free))


def implies(view: View, facts: Iterable[Term], goal: Term) -> bool:
    return breach(view, facts, goal) is Answer.UNSAT


def is_readable(view: View, term: Term) -> bool:
    tied = frozenset().union(*(fact.free for fact in view.linked))
    numbers = (v for v in term.free if v not in tied or (v.lo, v.hi) == (0, 1))
    return not any(variable.data.startswith(UNREAD) for variable in numbers)


def is_about_contents(term: Term) -> bool:
    """Guards check these only with THEFORMALERA_GUARDS=full."""
    return any(re.match(r"(zeros|distinct)\(|.*\[\.\.\.\]$", v.data) for v in term.free)


def witness(model: Model, goal: Term) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for variable in sorted(goal.free, key=lambda v: v.data):
        value, name = model.of(variable), variable.data.removesuffix(".given").removeprefix(UNREAD)
        is_flag = re.match(r"(contiguous|zeros|distinct)\(", name)
        found[name] = bool(value) if is_flag else float(value) if type(value) is Fraction else value
    return found
