"""What discovery finds. Plain data, which passes between processes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from theformalera.core.hardware import DEFAULT
from theformalera.results import Reason, Result

HOW_TO_CLAIM = "put @tfe.matches(...) above a function, or @tfe.implements(...) above a kernel"
NO_CLAIM = f"no annotated kernel found; {HOW_TO_CLAIM}"


@dataclass(frozen=True)
class Failure:
    """Why a file or a job gave no answer of its own."""

    reason: Reason
    message: str
    line: int | None = None
    seconds: float = 0.0
    field: str | None = None
    """The dotted path of a mistake in an annotation, with which `message` starts."""


@dataclass(frozen=True)
class ClaimId:
    """One (annotation, target) pair: what gets one result."""

    path: Path
    index: int
    """Its position among the claims of its file."""
    kernel: str
    file: str
    """`path` as reports give it."""
    line: int
    target: str
    scope: str | None = None
    is_function: bool = False
    gpu: str = DEFAULT
    recorded: int | None = None
    """Of a claim that one of this file's rests on: its position among all that the import made."""
    is_whole: bool = False
    """It is such a claim, and no profile narrows it."""

    def result(self, failure: Failure) -> Result:
        place = self.kernel, self.file, failure.line or self.line, self.target
        found = Result(*place, failure.reason, failure.message, seconds=failure.seconds)
        return replace(found, scope=self.scope, gpu=self.gpu)

    def matches(self, text: str) -> bool:
        """Whether `-k text` selects it."""
        return any(text.lower() in part.lower() for part in (self.kernel, self.file, self.target))


@dataclass(frozen=True)
class Listing:
    """What importing one file showed."""

    path: Path
    claims: tuple[ClaimId, ...] = ()
    specs: tuple[str, ...] = ()
    """The names of the specs that the file itself declares."""
    imported_specs: tuple[str, ...] = ()
    failure: Failure | None = None
    reads: Mapping[str, str] = field(default_factory=dict)
    """What the import read, as `project.reads` observes it."""
    flows: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    """For each of those specs that is a model's, the inputs of its nodes."""


@dataclass(frozen=True)
class Discovery:
    """The claims of a project, in file order, and one result for each file that did not load."""

    claims: tuple[ClaimId, ...]
    broken: tuple[Result, ...]
