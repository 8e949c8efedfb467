"""Opens a project whose config has mistakes, so that one pass can report its other problems too."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from theformalera.project.config import ConfigError
from theformalera.project.files import Project, open_project, project_of
from theformalera.project.problems import UsageError
from theformalera.tools.check.findings import Findings


def open_despite(paths: Sequence[Path], start: Path) -> tuple[Project | None, Findings]:
    """The project as the config's valid entries give it, and the problems with the others."""
    try:
        return open_project(paths, start=start), Findings()
    except ConfigError as error:
        found, valid = Findings(error.problems), error.valid
    if valid is None or any(p.path.startswith("project") for p in found.fields):
        return None, found
    try:
        return project_of(valid, paths, None, start), found
    except UsageError:
        return None, found
