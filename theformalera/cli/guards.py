"""`theformalera guards`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from theformalera.cli import common
from theformalera.project.problems import UsageError


@click.command(epilog=common.PATHS_HELP)
@common.paths
@common.path_option("--emit", "FILE", "Write the module.")
@common.path_option("--check", "FILE", "Exit 1 if this module is out of date.")
@common.jobs
@common.timeout
@common.no_cache
@common.profile
def guards(
    paths: tuple[Path, ...],
    emit: Path | None,
    check: Path | None,
    jobs: int | None,
    timeout: float | None,
    no_cache: bool,
    profile: str | None,
) -> None:
    """Verify, then write a module that checks at run time that a launch is one that was proved."""
    from theformalera.cli.guarding import run_guards
    from theformalera.cli.proving import Options

    file = emit or check
    if file is None or (emit and check):
        raise UsageError("give one of --emit FILE and --check FILE")
    options = Options(paths, profile, jobs, timeout, not no_cache)
    sys.exit(run_guards(options, file, write=emit is not None))
