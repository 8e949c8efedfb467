"""What a reproducer remembers of a counterexample."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from theformalera.refute.state.world import Point, Scenario


@dataclass(frozen=True)
class Record:
    file: str
    """The annotating file. It is read afresh, so an edit to the kernel or its annotation counts."""
    kernel: str
    target: str
    reason: str
    scenario: Scenario
    variant: Mapping[str, str] = field(default_factory=dict)
    occurrence: int = 0
    """Which of the file's annotations with this kernel and target."""
    stage: int = 0
    programs: tuple[Point, ...] = ()
    output: str | None = None
    index: Point | None = None
    expected: float | None = None
    actual: float | None = None
    masked_load_zero: bool = False
    spec_files: tuple[str, ...] = ()
    import_folders: tuple[str, ...] = ()
    guard_modules: tuple[str, ...] = ()
    own_types: bool = False
    """The fault depends on rounding, so the kernel's floats must not be widened."""
    bound: float | None = None
    """How far from the spec's value the entry may be, if that is known."""
    between_threads: bool = False


class Shown(BaseException):
    """The fault has shown. Not an Exception, so that it passes through Triton's handlers."""
