"""`theformalera verify`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from theformalera.cli import common


@click.command(epilog=common.PATHS_HELP)
@common.paths
@click.option(
    "-k", "select", metavar="TEXT", help="Only results whose kernel, file or target has TEXT."
)
@common.json_file
@common.report_option("--junit", "Write a JUnit XML report.")
@common.report_option("--sarif", "Write a SARIF log.")
@common.report_option("--html", "Write a self-contained web page.")
@common.jobs
@common.timeout
@common.no_cache
@common.path_option("--reproducers", "DIR", "Write a script that shows each fault.")
@common.profile
@click.option("--scheduler", metavar="ADDRESS", help="Prove on this Dask cluster.")
@common.path_option("--baseline", "FILE", "Fail only on results worse than in this JSON report.")
@click.option("--watch", is_flag=True, help="Run again whenever a file is saved.")
def verify(
    paths: tuple[Path, ...],
    select: str | None,
    jobs: int | None,
    timeout: float | None,
    no_cache: bool,
    reproducers: Path | None,
    profile: str | None,
    scheduler: str | None,
    baseline: Path | None,
    watch: bool,
    **formats: Path | None,
) -> None:
    """Prove each annotated kernel equal to its spec, or show a shape at which it is wrong."""
    from theformalera.cli.verifying import Verification

    verification = Verification(
        paths=paths,
        outputs={name: path for name, path in formats.items() if path is not None},
        select=select,
        jobs=jobs,
        timeout=timeout,
        cache=not no_cache,
        reproducers=reproducers,
        profile=profile,
        scheduler=scheduler,
        baseline=baseline,
    )
    sys.exit(verification.watch() if watch else verification.run())
