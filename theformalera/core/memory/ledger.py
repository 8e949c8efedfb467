"""The conditions that a proof must establish, and the notes that it makes on the way."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from theformalera.core.outcome import Gap
from theformalera.core.terms.core import Term
from theformalera.core.terms.logic import TRUE
from theformalera.errors import Place
from theformalera.results import Caution, Reason


@dataclass(frozen=True)
class Condition:
    """`goal` must hold wherever `guard` does."""

    guard: Term
    goal: Term
    suspicion: Reason
    message: str
    """What could not be shown, if it is not."""
    place: Place | None

    def map(self, change: Callable[[Term], Term]) -> Condition:
        return replace(self, guard=change(self.guard), goal=change(self.goal))


@dataclass
class Ledger:
    """What the symbolic run of one launch leaves to be proved or reported."""

    conditions: list[Condition] = field(default_factory=list)
    warnings: dict[Caution, None] = field(default_factory=dict)
    doubts: list[tuple[str, Place | None]] = field(default_factory=list)
    """Values that were given up on and treated as garbage, which matters only if they are used."""
    suspects: dict[Gap, bool] = field(default_factory=dict)
    """Where floats differ from reals, and whether that alone stops a proof."""
    masks: set[float] = field(default_factory=set)
    """Literals low enough to be read as masks."""
    open_loops: list[Place | None] = field(default_factory=list)
    """The loops with a value that was left as its recurrence."""
    zeroed_loads: bool = False
    has_loops: bool = False

    def require(self, guard: Term, goal: Term, why: Reason, text: str, place: Place | None) -> None:
        if goal is not TRUE:
            self.conditions.append(Condition(guard, goal, why, text, place))
