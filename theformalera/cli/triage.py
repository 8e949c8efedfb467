"""`theformalera triage`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from theformalera.cli import common


@click.command(epilog=common.PATHS_HELP)
@common.paths
@click.option("--base", metavar="REF", help="The git baseline. Default: origin/main.")
@common.path_option(
    "--library", "OLD_DIR NEW_DIR", "Compare two versions of a library instead.", nargs=2
)
@common.json_file
@common.path_option("--markdown", "FILE", "Write Markdown for a pull request.")
@common.jobs
@common.timeout
@common.no_cache
def triage(
    paths: tuple[Path, ...],
    base: str | None,
    library: tuple[Path, Path] | None,
    json: Path | None,
    markdown: Path | None,
    jobs: int | None,
    timeout: float | None,
    no_cache: bool,
) -> None:
    """Sort the preconditions that changed against how the system is deployed."""
    from theformalera.cli.proving import Options
    from theformalera.cli.triaging import run_triage

    options = Options(paths, None, jobs, timeout, not no_cache)
    sys.exit(run_triage(options, base, library, json, markdown))
