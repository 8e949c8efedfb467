"""`theformalera certify`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from theformalera.cli import common
from theformalera.project.problems import UsageError


@click.command(epilog=common.PATHS_HELP)
@common.paths
@common.path_option("--out", "DIR", "Where to write. Default: certificates/.")
@common.path_option("--check", "FILE", "Exit 1 if the tree no longer matches this certificate.")
@click.option("--recheck", is_flag=True, help="Prove afresh, and have cvc5 confirm Z3's answers.")
@common.path_option("--key", "FILE", "An Ed25519 key: sign with it, or with --check, verify.")
@common.jobs
@common.timeout
@common.no_cache
@common.profile
def certify(
    paths: tuple[Path, ...],
    out: Path | None,
    check: Path | None,
    recheck: bool,
    key: Path | None,
    jobs: int | None,
    timeout: float | None,
    no_cache: bool,
    profile: str | None,
) -> None:
    """Verify, then write a release certificate; or check one against the tree."""
    from theformalera.cli.certifying import check_certificate, write_certificate
    from theformalera.cli.proving import Options

    if out is not None and check is not None:
        raise UsageError("--check writes nothing, so it takes no --out")
    options = Options(paths, profile, jobs, timeout, not no_cache)
    if check is None:
        sys.exit(write_certificate(options, out, key, recheck))
    sys.exit(check_certificate(options, check, key, recheck))
