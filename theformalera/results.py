"""What verifying one (annotation, target) pair yields. Plain data, safe to pickle."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class Verdict(StrEnum):
    PROVED = "PROVED"
    FAILED = "FAILED"
    UNKNOWN = "UNKNOWN"
    ERROR = "ERROR"


class Reason(StrEnum):
    """Why a result is not PROVED."""

    VACUOUS = "VACUOUS"
    MISMATCH = "MISMATCH"
    UNDEFINED = "UNDEFINED"
    UNWRITTEN = "UNWRITTEN"
    OUT_OF_BOUNDS = "OUT_OF_BOUNDS"
    OVERFLOW = "OVERFLOW"
    RACE = "RACE"
    GRID = "GRID"
    ASSERTION = "ASSERTION"
    PRECISION = "PRECISION"
    CRASH = "CRASH"
    COMPILE = "COMPILE"
    POLICY = "POLICY"
    UNSUPPORTED = "UNSUPPORTED"
    TIMEOUT = "TIMEOUT"
    INCOMPLETE = "INCOMPLETE"
    ANNOTATION = "ANNOTATION"
    IMPORT = "IMPORT"
    INTERNAL = "INTERNAL"

    @property
    def verdict(self) -> Verdict:
        if self in (Reason.UNSUPPORTED, Reason.TIMEOUT, Reason.INCOMPLETE):
            return Verdict.UNKNOWN
        if self in (Reason.ANNOTATION, Reason.IMPORT, Reason.INTERNAL):
            return Verdict.ERROR
        return Verdict.FAILED


class Obligation(StrEnum):
    """One of the things that a proof shows. Only `values` needs a spec."""

    LAUNCH = "launch"
    MEMORY = "memory"
    INTEGERS = "integers"
    RACES = "races"
    VALUES = "values"
    RANGE = "range"
    """No float overflows, or underflows to 0 / 0, in a way that can spoil an output."""


class Status(StrEnum):
    """How an obligation stands, over all the variants of a result."""

    PROVED = "proved"
    SEARCHED = "searched"
    """Of `range` alone: it is not proved, and a search for a witness found none."""
    FAILED = "failed"
    UNKNOWN = "unknown"


BROKEN = {
    Reason.GRID: Obligation.LAUNCH,
    Reason.COMPILE: Obligation.LAUNCH,
    Reason.CRASH: Obligation.LAUNCH,
    Reason.OUT_OF_BOUNDS: Obligation.MEMORY,
    Reason.OVERFLOW: Obligation.INTEGERS,
    Reason.ASSERTION: Obligation.INTEGERS,
    Reason.RACE: Obligation.RACES,
    Reason.MISMATCH: Obligation.VALUES,
    Reason.UNDEFINED: Obligation.VALUES,
    Reason.UNWRITTEN: Obligation.VALUES,
    Reason.PRECISION: Obligation.RANGE,
}
"""The obligation that each fault breaks."""


def statuses(
    proved: Collection[Obligation] = (), fault: Reason | None = None, searched: bool = False
) -> dict[str, str]:
    """`proved` holds of every variant. If `searched`, each has had its search for a witness."""
    found = {str(name): Status.PROVED if name in proved else Status.UNKNOWN for name in Obligation}
    if searched and Obligation.RANGE not in proved:
        found[str(Obligation.RANGE)] = Status.SEARCHED
    found |= {str(BROKEN[fault]): Status.FAILED} if fault in BROKEN else {}
    return {name: str(status) for name, status in found.items()}


@dataclass(frozen=True)
class Settings:
    """The options that can change a verdict."""

    masked_load_zero: bool = False
    policy: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Caution:
    """A warning about a kernel. It does not change the verdict unless a policy says so."""

    code: str
    message: str
    line: int | None = None


@dataclass(frozen=True)
class Counterexample:
    """A fault that a concrete replay has shown."""

    reason: Reason
    message: str
    dims: Mapping[str, int]
    params: Mapping[str, Any]
    program: tuple[int, ...] | None
    file: str
    line: int
    output: str | None = None
    index: tuple[int, ...] | None = None
    expected: float | int | str | None = None
    actual: float | int | str | None = None
    script: str | None = None
    """The reproducer's source text."""


@dataclass(frozen=True)
class Result:
    """The outcome for one kernel against one target. No `reason` means PROVED."""

    kernel: str
    file: str
    line: int
    target: str
    reason: Reason | None
    message: str = ""
    obligations: Mapping[str, str] = field(default_factory=statuses)
    """The `Status` of each `Obligation`."""
    assumptions: tuple[str, ...] = ()
    inferred: tuple[str, ...] = ()
    approximations: tuple[str, ...] = ()
    domain: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    narrowed: tuple[str, ...] = ()
    minus_inf: tuple[str, ...] = ()
    """The inputs that may hold -inf."""
    rejected: tuple[str, ...] = ()
    """The calls that a function turns away by its own `assert` or `raise`."""
    launches: tuple[str, ...] = ()
    """The kernels that a function launches."""
    rests_on: tuple[str, ...] = ()
    """The claims that stood for a function's calls. Each is PROVED, if the verdict needs that."""
    scope: str | None = None
    """Of `compare`: whether the result is for the `given` shapes or for `all`."""
    gpu: str = "sm90"
    bindings: Mapping[str, Any] = field(default_factory=dict)
    layouts: Mapping[str, str] = field(default_factory=dict)
    variants: tuple[Mapping[str, Any], ...] = ()
    warnings: tuple[Caution, ...] = ()
    counterexample: Counterexample | None = None
    seconds: float = 0.0
    cached: bool = False

    @property
    def verdict(self) -> Verdict:
        return Verdict.PROVED if self.reason is None else self.reason.verdict
