"""What validation yields. Plain data, which passes between processes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from theformalera.errors import AnnotationError
from theformalera.project.problems import Problem
from theformalera.spec import Node
from theformalera.tools.check.packs import PACKS


@dataclass(frozen=True)
class Findings:
    """For one annotation and target, or for one file's specs."""

    fields: tuple[Problem, ...] = ()
    rules: tuple[Problem, ...] = ()
    target: str = ""
    dims: Mapping[str, tuple[int, int]] | None = field(default_factory=dict)
    """The spec's range for each dim of the target. None if the target is not known."""


@dataclass(frozen=True)
class Validation:
    """The two layers' problems, each sorted by path. Warnings leave it `ok`."""

    field: list[Problem]
    rule: list[Problem]
    rules_applied: str
    """The release whose pack was applied, or the empty string."""

    @property
    def problems(self) -> list[Problem]:
        return [*self.field, *self.rule]

    @property
    def ok(self) -> bool:
        return all(problem.severity != "error" for problem in self.problems)


def conclude(findings: Iterable[Findings], version: str) -> Validation:
    """Join findings. The rule layer counts only if the field layer has no error."""
    every = list(findings)
    fields = _sorted(problem for found in every for problem in found.fields)
    if any(problem.severity == "error" for problem in fields):
        return Validation(fields, [], "")
    if version not in PACKS:
        message = (
            f"no rules are known for Triton {version or '(not installed)'}, so none were "
            f"applied. Packs: {', '.join(PACKS)}"
        )
        unknown = Problem("warning", "toolchain.triton", message, "engine-version-known")
        return Validation(fields, [unknown], "")
    return Validation(fields, _sorted(p for found in every for p in found.rules), version)


def _sorted(problems: Iterable[Problem]) -> list[Problem]:
    return sorted(dict.fromkeys(problems), key=lambda problem: problem.path)


def shortened(problems: Sequence[Problem], root: Path) -> tuple[Problem, ...]:
    prefix = f"{root}/"
    return tuple(replace(p, message=p.message.replace(prefix, "")) for p in problems)


def problem_of(error: AnnotationError, path: str, node: Node | None, root: Path) -> Problem:
    """A mistake in a spec gets the spec's path, so that it is reported once."""
    if node is not None and error.field.startswith("spec."):
        path = f"{dotted(node.place.file, root)}.{error.field.removeprefix('spec.')}"
        return Problem("error", path, error.message)
    return Problem("error", f"{path}.{error.field}", error.message)


def dotted(file: Path | str, root: Path) -> str:
    """`kernels/mlp.py` as `kernels.mlp`. A file outside the root goes by its own name."""
    path = Path(os.path.abspath(file)).with_suffix("")
    return ".".join(path.relative_to(root).parts) if path.is_relative_to(root) else path.name
