"""`theformalera triage`."""

from __future__ import annotations

import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from theformalera.cli import options, output
from theformalera.cli.session import Session
from theformalera.project.config import FILE_NAMES, ConfigError, config_in
from theformalera.project.files import Project, open_project
from theformalera.project.problems import UsageError
from theformalera.run.cache import Cache
from theformalera.run.pool import Pool
from theformalera.tools.triage.compare import compare
from theformalera.tools.triage.git import open_baseline
from theformalera.tools.triage.jobs import import_from_copy, put_first
from theformalera.tools.triage.report import Report
from theformalera.tools.triage.trees import Side


def triage(
    paths: options.Paths = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="The git baseline. Default: origin/main.")
    ] = None,
    library: Annotated[
        tuple[Path, Path] | None,
        options.path("--library", "OLD_DIR NEW_DIR", "Compare two versions of a library instead."),
    ] = None,
    json: options.Json = None,
    markdown: Annotated[
        Path | None, options.report("--markdown", "Write Markdown for a pull request.")
    ] = None,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    no_cache: options.NoCache = False,
) -> None:
    """Sort the preconditions that changed against how the system is deployed."""
    session = Session(paths or (), None, jobs, timeout, not no_cache)
    if base is not None and library:
        raise UsageError("--base and --library each name a baseline; give one of them")
    if output.is_stdout(json) and output.is_stdout(markdown):
        raise UsageError("only one report can go to standard output; give the other a FILE")
    report = (
        _of_library(session, *library) if library else _of_branch(session, base or "origin/main")
    )
    report.print(output.console(stderr=output.is_stdout(json) or output.is_stdout(markdown)))
    if json is not None:
        output.deliver(json, report.json())
    if markdown is not None:
        output.deliver(markdown, report.markdown())
    sys.exit(0 if report.triage.ok else 1)


def _of_branch(session: Session, ref: str) -> Report:
    baseline = open_baseline(Path.cwd(), ref)
    project, top = open_project(session.paths), baseline.top
    for path in (project.root, *project.files):
        if not path.resolve().is_relative_to(top):
            raise UsageError(f"{path} is outside the git repository at {top}")
    # The work tree is left as it is, so a cache is used only where there already is one.
    cache = session.cache and Cache(project).folder.is_dir()
    with (
        tempfile.TemporaryDirectory(prefix="theformalera-") as scratch,
        Pool(project, session.jobs, session.timeout) as pool,
        output.progress("triaging"),
    ):
        copy = Path(scratch).resolve()
        baseline.export(copy)
        root = copy / project.root.resolve().relative_to(top)
        paths = [copy / path.resolve().relative_to(top) for path in session.paths]
        older = _older(project, root, paths)
        before = Side(older, [copy], partial(import_from_copy, top, copy)) if older else None
        found = compare(pool, before, Side(project, [top]), cache)
    return Report(found, ref, baseline.behind, dict.fromkeys((root, copy, project.root, top), ""))


def _older(project: Project, root: Path, paths: list[Path]) -> Project | None:
    """The baseline's project: by its own config, or by today's if it has none that can be used."""
    if not paths and config_in(root):
        with suppress(ConfigError):
            return open_project(start=root)
    if not paths:
        paths = [root / entry for entry in (*project.config.kernels, *project.config.specs)]
    if not (present := [path for path in paths if path.exists()]):
        return None
    try:
        return open_project(present, start=root)
    except ConfigError:
        for name in FILE_NAMES:
            (root / name).unlink(missing_ok=True)
        return open_project(present, start=root)


def _of_library(session: Session, old: Path, new: Path) -> Report:
    project = open_project(session.paths)
    folders = [_importable(folder) for folder in (old, new)]

    def side(own: Path, other: Path) -> Side:
        apart = [folder for folder in folders if not project.root.is_relative_to(folder)]
        files = tuple(f for f in project.files if not any(map(f.is_relative_to, apart)))
        first, hidden = partial(put_first, str(own)), [other] * (other != own)
        return Side(replace(project, files=files), [project.root, own], first, hidden)

    with Pool(project, session.jobs, session.timeout) as pool, output.progress("triaging"):
        found = compare(pool, side(*folders), side(*reversed(folders)), cache=False)
    return Report(found, str(old), 0, {project.root: ""})


def _importable(folder: Path) -> Path:
    """The folder to import from: the one given, its `src`, or the parent of a package."""
    if not folder.is_dir():
        raise UsageError(f"--library {folder}: no such folder")
    found = folder.resolve()
    while (found / "__init__.py").is_file() and found != found.parent:
        found = found.parent
    is_checkout = (found / "src").is_dir() and not (found / "src" / "__init__.py").exists()
    return found / "src" if is_checkout else found
