"""What the prover hands back for one program."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from theformalera.core.terms.core import Index, Term, var
from theformalera.errors import Place
from theformalera.results import Caution, Obligation, Reason

PROGRAM = tuple(f"program.{axis}" for axis in range(3))
"""The names of the variables for a program's ids."""

RIVAL = tuple(f"rival.{axis}" for axis in range(3))
"""The same for the second program of a race."""


def program_ids(grid: Index, names: tuple[str, ...] = PROGRAM) -> Index:
    """The ids of a generic program of a launch with this three-axis grid."""
    return tuple(var(name, 0, max(size.hi - 1, 0)) for name, size in zip(names, grid, strict=True))


def element(dim: int) -> Term:
    """The variable for one coordinate of the output element in question."""
    return var(f"element.{dim}", 0)


@dataclass(frozen=True)
class Gap:
    """An obligation that was not proved. It is no fault until a replay shows one."""

    suspicion: Reason
    """The fault that it would be, or UNSUPPORTED."""
    message: str
    place: Place | None
    leads: tuple[Term, ...] = ()
    """Formulas whose solutions may break it, given the program's facts and nesting.

    They speak of the program's variables and entries, and of `PROGRAM`, `RIVAL` and `element`.
    """
    step: int = 0
    output: str | None = None
    reach: Term | None = None
    """Of an output that starts as garbage: an `element` at which this has no solution stays so."""
    advice: Callable[[], str] | None = field(default=None, compare=False)
    """Says what to look at next, or nothing. It takes work, so it is asked only for an UNKNOWN."""
    recurs: bool = False
    """The value holds a recurrence, which fixed dims do not write out."""

    @property
    def next_step(self) -> str:
        text = self.advice() if self.advice else ""
        return f"; {text}" if text else ""


class HazardKind(StrEnum):
    OVERFLOW = "overflow"
    """A value may pass the largest that its type holds."""
    UNDERFLOW = "underflow"
    """A divisor, or the operand of a logarithm, may be 0."""
    DOMAIN = "domain"
    """The operand of a root or a logarithm may be below 0, or infinities may meet."""
    UNBOUNDED = "unbounded"
    """The analysis has no bound for what an operation gives."""


@dataclass(frozen=True)
class Hazard:
    """An operation that the range analysis could not clear. Unlike a gap, it stops no proof."""

    kind: HazardKind
    message: str
    place: Place | None


@dataclass(frozen=True)
class Inferred:
    """What the proof needs of a launch, such as a bound that no unpadded tensor's strides break."""

    text: str
    condition: Term
    step: int | None = None
    """The launch that the rest is about."""
    aligned: str | None = None
    """The pointer that must be aligned, for its threads to be laid out as they were proved."""
    option: tuple[str, tuple[int, ...]] | None = None
    """An option of the launch, and the values that it may have."""


@dataclass(frozen=True)
class Outcome:
    """What was asked is proved when there are no gaps."""

    gaps: tuple[Gap, ...] = ()
    proved: frozenset[Obligation] = frozenset()
    inferred: tuple[Inferred, ...] = ()
    approximations: tuple[str, ...] = ()
    warnings: tuple[Caution, ...] = ()
    hazards: tuple[Hazard, ...] = ()
    """Why `range` is not among the proved, though there are no gaps."""

    def map(self, change: Callable[[Term], Term]) -> Outcome:
        gaps = (
            replace(
                gap,
                leads=tuple(map(change, gap.leads)),
                reach=None if gap.reach is None else change(gap.reach),
            )
            for gap in self.gaps
        )
        inferred = (replace(bound, condition=change(bound.condition)) for bound in self.inferred)
        return replace(self, gaps=tuple(gaps), inferred=tuple(inferred))
