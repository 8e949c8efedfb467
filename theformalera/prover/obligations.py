"""The conditions that a proof must establish, and the notes that it makes on the way."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from theformalera.errors import Place
from theformalera.results import Caution, Reason
from theformalera.terms.core import Term
from theformalera.terms.logic import TRUE


@dataclass(frozen=True)
class Obligation:
    """`goal` must hold wherever `guard` does."""

    guard: Term
    goal: Term
    suspicion: Reason
    message: str
    """What could not be shown, if it is not."""
    place: Place | None

    def map(self, change: Callable[[Term], Term]) -> Obligation:
        return replace(self, guard=change(self.guard), goal=change(self.goal))


@dataclass
class Ledger:
    """What the symbolic run of one launch leaves to be proved or reported."""

    obligations: list[Obligation] = field(default_factory=list)
    warnings: dict[Caution, None] = field(default_factory=dict)
    doubts: list[tuple[str, Place | None]] = field(default_factory=list)
    """Values that were given up on and treated as garbage, which matters only if they are used."""
    aligned: dict[str, int] = field(default_factory=dict)
    """For each buffer whose own address is taken to be a multiple of some bytes: that number."""
    masks: set[float] = field(default_factory=set)
    """Literals low enough to be read as masks."""
    zeroed_loads: bool = False

    def require(self, guard: Term, goal: Term, why: Reason, text: str, place: Place | None) -> None:
        if goal is not TRUE:
            self.obligations.append(Obligation(guard, goal, why, text, place))
