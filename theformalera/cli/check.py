"""`theformalera check`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from theformalera.cli import options, output
from theformalera.cli.output import counted
from theformalera.emit.paths import relative_report
from theformalera.emit.report import Report, render_json
from theformalera.emit.wording import printable
from theformalera.project.claims import NO_CLAIM
from theformalera.project.problems import Problem
from theformalera.run.proving import Prover
from theformalera.tools.check.findings import Findings, Validation, conclude
from theformalera.tools.check.opening import open_despite
from theformalera.tools.check.profiles import check_profiles
from theformalera.tools.check.project import Checker, checking_pool, release_of


def check(
    paths: options.Paths = None,
    json: options.Json = None,
    triton: Annotated[
        str | None,
        typer.Option(metavar="VERSION", help="Apply this release's rules, to preview an upgrade."),
    ] = None,
    jobs: options.Jobs = None,
    no_cache: options.NoCache = False,
) -> None:
    """Validate the config, annotations and specs, and a Triton release's rules, without proving."""
    validation, count = _validate(paths or (), triton, jobs, not no_cache)
    stream = sys.stderr if output.is_stdout(json) else sys.stdout
    report = Report((), validation.field, validation.rule, validation.rules_applied)
    try:
        for line in (*map(str, validation.problems), _summary(validation, count)):
            print(printable(line).replace("\n", "\\n"), file=stream, flush=True)
    finally:
        if json is not None:
            output.deliver(json, render_json(relative_report(report)))
    sys.exit(report.exit_code)


def _validate(
    paths: Sequence[Path], triton: str | None, jobs: int | None, cache: bool
) -> tuple[Validation, int]:
    project, mistakes = open_despite(paths, Path.cwd())
    if project is None:
        return conclude([mistakes], ""), 0
    version = release_of(project.config, triton)
    with checking_pool(project, jobs) as pool, output.progress("checking"):
        prover = Prover(pool, cache)
        discovery = prover.discover()
        found = Checker(pool, prover.cache, version).findings(discovery.claims)
    if not discovery.claims and not discovery.broken:
        message = NO_CLAIM
        found.append(Findings((Problem("error", "kernels", message),), dims=None))
    found.append(check_profiles(project.config.profiles, found, whole=not paths))
    return conclude([mistakes, *found], version), len(discovery.claims)


def _summary(validation: Validation, count: int) -> str:
    def tally(problems: Sequence[Problem]) -> str:
        kinds = [problem.severity for problem in problems]
        return ", ".join(counted(kinds.count(k), k) for k in sorted(set(kinds))) or "ok"

    applied = validation.rules_applied
    rules = f"rules of Triton {applied}: {tally(validation.rule)}" if applied else "rules: not run"
    mark = "✓" if validation.ok else "✗"
    return f"{mark} {counted(count, 'annotation')}; fields: {tally(validation.field)}; {rules}"
