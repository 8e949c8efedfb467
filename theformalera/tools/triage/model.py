"""What the stages of triage pass to each other. Plain data, which passes between processes.

A *closed* expression has each local replaced by what was assigned to it, so two of them with the
same text have the same value. The names left in one end in a mark that tells them apart.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from theformalera.errors import Place

MARK = "__at"


def plain_text(node: ast.AST | str) -> str:
    """A closed expression as a person would write it."""
    return re.sub(rf"{MARK}\d+", "", node if isinstance(node, str) else ast.unparse(node))


def last_name(node: ast.AST) -> str:
    """`f` for both `f` and `module.f`."""
    name = node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")
    return plain_text(name)


class Kind(StrEnum):
    """Of two conditions that say the same, the kind that comes later restates the other."""

    SPEC = "spec"
    DOMAIN = "domain"
    CONSTANT = "model constant"
    ASSUMPTION = "assumption"
    INFERRED = "inferred bound"
    STATIC_ASSERT = "static assert"
    DEVICE_ASSERT = "device assert"
    LAUNCHER = "launcher assert"
    BRANCH = "launcher branch"
    GUARD = "guard"
    ARGUMENT = "argument"
    CODE = "function"


ANNOTATED = (Kind.DOMAIN, Kind.CONSTANT, Kind.ASSUMPTION, Kind.INFERRED)
IN_KERNEL = (Kind.STATIC_ASSERT, Kind.DEVICE_ASSERT)


class Bucket(StrEnum):
    """In the order of a report."""

    LOOSE = "LOOSE"
    TIGHT = "TIGHT"
    COVERED = "COVERED"
    IGNORE = "IGNORE"
    OUT_OF_SCOPE = "OUT_OF_SCOPE"


@dataclass(frozen=True, eq=False)
class Fact:
    """A closed expression that is true wherever the code has got this far."""

    test: ast.expr
    place: Place
    raises: bool = False


@dataclass(frozen=True, eq=False)
class Arguments:
    positional: tuple[ast.expr, ...] = ()
    keywords: Mapping[str, ast.expr] = field(default_factory=dict)
    rest: str = ""
    """The text of what cannot be matched to a parameter, from the first `*` or `**` on."""

    def by_name(self, parameters: tuple[str, ...]) -> dict[str, ast.expr]:
        return dict(zip(parameters, self.positional, strict=False)) | dict(self.keywords)


@dataclass(frozen=True, eq=False)
class GuardCall:
    function: str
    file: str | None
    """The guard module, if it was found."""
    arguments: Arguments
    place: Place
    fallback: bool
    when: tuple[ast.expr, ...] = ()
    """It has run only if these hold."""


@dataclass(frozen=True, eq=False)
class Condition:
    kind: Kind
    text: str
    """As written."""
    place: Place
    test: ast.expr | None
    subject: str = ""
    """What an old and a new condition share if one is a change to the other."""
    comment: str = ""
    when: tuple[ast.expr, ...] = ()
    """The branches that it stands under."""
    facts: tuple[Fact, ...] = ()
    guards: tuple[GuardCall, ...] = ()
    """With `facts`: what has run before a launcher's condition."""

    @property
    def meaning(self) -> str:
        """It changes when a constant or a branch does, though the text stays."""
        said = self.text if self.test is None else plain_text(self.test)
        return said + (f" if {' and '.join(map(plain_text, self.when))}" if self.when else "")

    @property
    def key(self) -> tuple[Kind, str, str]:
        return self.kind, self.subject, self.meaning


@dataclass(frozen=True, eq=False)
class Site:
    """One launch, with all that has run before it."""

    place: Place
    launched: ast.expr
    grid: ast.expr | None = None
    arguments: Arguments = Arguments(rest="*")
    facts: tuple[Fact, ...] = ()
    guards: tuple[GuardCall, ...] = ()
    conditions: tuple[Condition, ...] = ()
    ranks: Mapping[str, int] = field(default_factory=dict)
    """For the tensors whose shape the launcher unpacks."""
    callers: tuple[Site, ...] = ()
    """The same launch, as each caller of its launcher reaches it."""
    all_callers: bool = False
    """Whether the launcher is known to be reached in no other way."""

    def with_callers(self) -> Iterator[Site]:
        yield self
        for caller in self.callers:
            yield from caller.with_callers()


@dataclass(frozen=True)
class GuardModule:
    fingerprints: frozenset[str]
    parameters: Mapping[str, tuple[str, ...]]
    """Of each function, those that can be passed by position."""
    conditions: Mapping[str, tuple[Condition, ...]]
    """For each kernel, what its guard enforces."""


@dataclass(frozen=True, eq=False)
class Launched:
    """One kernel of one claim, in one tree."""

    kernel: str
    definition: Place
    stage: int
    pointers: tuple[str, ...]
    conditions: tuple[Condition, ...]
    sites: tuple[Site, ...] = ()


@dataclass(frozen=True, eq=False)
class Change:
    old: Condition | None
    new: Condition | None

    @property
    def condition(self) -> Condition:
        found = self.new or self.old
        assert found is not None
        return found


@dataclass(frozen=True)
class Cell:
    state: str
    """`forced`, `caught` or `unprotected`."""
    citation: Place
    why: str
    fallback: bool = False
    witness: Mapping[str, Any] | None = None
    tags: tuple[str, ...] = ()

    @property
    def safety(self) -> int:
        return {"unprotected": 0, "caught": 1 + self.fallback, "forced": 3}[self.state]

    @property
    def covered(self) -> bool:
        return self.safety >= 2


@dataclass(frozen=True)
class Finding:
    kernel: str
    change: str
    kind: Kind
    old: str | None
    new: str | None
    place: Place
    comment: str
    bucket: Bucket
    reason: str = ""
    tags: tuple[str, ...] = ()
    cells: Mapping[str, Cell] = field(default_factory=dict)


def finding(kernel: str, change: Change, bucket: Bucket, reason: str = "") -> Finding:
    """Where the text is the same on both sides, what it stands for is added to it."""
    old, new, condition = change.old, change.new, change.condition
    word = (
        "unchanged" if old is new else "modified" if old and new else "added" if new else "deleted"
    )
    spelt = word == "modified" and old is not None and old.text == condition.text
    written = [c.text if c else None for c in (old, new)]
    texts = [f"{c.text} (that is, {c.meaning})" for c in (old, new) if c] if spelt else written
    said = condition.place, condition.comment, bucket, reason
    return Finding(kernel, word, condition.kind, texts[0], texts[1], *said)
