"""`theformalera check`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from theformalera.cli import common


@click.command(epilog=common.PATHS_HELP)
@common.paths
@common.json_file
@click.option(
    "--triton", metavar="VERSION", help="Apply this release's rules, to preview an upgrade."
)
@common.jobs
@common.no_cache
def check(
    paths: tuple[Path, ...], json: Path | None, triton: str | None, jobs: int | None, no_cache: bool
) -> None:
    """Validate the config, annotations and specs, and a Triton release's rules, without proving."""
    from theformalera.cli.checking import run_check

    sys.exit(run_check(paths, json, triton, jobs, not no_cache))
