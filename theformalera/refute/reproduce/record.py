"""What a reproducer remembers of a counterexample."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from theformalera.core import hardware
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
    gpu: str = hardware.DEFAULT


def dense(sizes: Point) -> Point:
    return tuple(math.prod(max(n, 1) for n in sizes[d + 1 :]) for d in range(len(sizes)))


@dataclass(frozen=True)
class Laid:
    """How a function's input lies in memory."""

    shape: Point
    strides: Point
    offset: int = 0
    by_address: bool = False
    """Its entries are drawn by their addresses, and not by their indices."""

    @property
    def distinct(self) -> Point:
        """Its shape before it is expanded."""
        return tuple(n if s else min(n, 1) for n, s in zip(self.shape, self.strides, strict=True))

    @property
    def is_contiguous(self) -> bool:
        rows = zip(self.shape, self.strides, dense(self.shape), strict=True)
        return 0 in self.shape or all(n == 1 or own == plain for n, own, plain in rows)


@dataclass(frozen=True)
class Call:
    """What the reproducer of a function remembers beside its record."""

    inputs: Mapping[str, Laid]
    picks: Mapping[Hashable, int] = field(default_factory=dict)
    """The choices among listed arguments and the tuner's configs, and whether it times them."""
    has_earlier_call: bool = False
    machine: tuple[int, ...] = ()
    """What compiled kernels tell the function of their registers and shared memory, in order."""
    runs_kernels: bool = True
    """If not, the fault shows in the function's Python alone."""
    error: str | None = None
    gap: float = 0.0
    """How far the wrong entry was from the reference's."""
    is_faint: bool = False
    programs: Mapping[int, tuple[Point, ...]] = field(default_factory=dict)
    """For each large launch, by its number, the programs that bear on the fault."""
    long_loops: tuple[str, ...] = ()
    digest: int = 0
    """Of the launches for which `programs` was chosen."""
    pair: tuple[str, str] | None = None
    """Of `compare`: the reference's file, from the candidate's folder, and the claim's extent."""


class Unable(BaseException):
    """The reproducer cannot run. Not an Exception, so that no user's handler takes it."""


class Shown(BaseException):
    """The fault has shown. Not an Exception, so that it passes through Triton's handlers."""
