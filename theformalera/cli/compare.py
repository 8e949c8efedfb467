"""`theformalera compare`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from theformalera.cli import options
from theformalera.cli.verify import Verification


def compare(
    reference: Annotated[
        Path, typer.Argument(help="A file with Model, get_inputs and get_init_inputs.")
    ],
    candidate: Annotated[Path, typer.Argument(help="A file with ModelNew.")],
    given: Annotated[
        bool, options.switch("--given", "Prove only the shapes that get_inputs gives.")
    ] = False,
    select: options.Select = None,
    json: options.Json = None,
    junit: options.Junit = None,
    sarif: options.Sarif = None,
    html: options.Html = None,
    jobs: options.Jobs = None,
    timeout: options.Timeout = None,
    no_cache: options.NoCache = False,
    reproducers: options.Reproducers = None,
    profile: options.Profile = None,
    gpu: options.Gpu = None,
    scheduler: options.Scheduler = None,
    baseline: options.Baseline = None,
    watch: options.Watch = False,
    verbose: options.Verbose = False,
) -> None:
    """Prove ModelNew equal to Model, at the given shapes and at all smaller ones."""
    formats = {"json": json, "junit": junit, "sarif": sarif, "html": html}
    verification = Verification(
        paths=(candidate, reference),
        outputs={name: path for name, path in formats.items() if path is not None},
        select=select,
        jobs=jobs,
        timeout=timeout,
        cache=not no_cache,
        reproducers=reproducers,
        profile=profile,
        gpus=gpu or (),
        scheduler=scheduler,
        baseline=baseline,
        verbose=verbose,
        scopes=("given",) if given else ("given", "all"),
    )
    sys.exit(verification.watch() if watch else verification.run())
