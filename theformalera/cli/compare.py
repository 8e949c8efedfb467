"""`theformalera compare`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from theformalera.cli import options
from theformalera.cli.flags import Flags, verifying
from theformalera.cli.verify import Verification


@verifying
def compare(
    flags: Flags,
    reference: Annotated[
        Path, typer.Argument(help="A file with Model, get_inputs and get_init_inputs.")
    ],
    candidate: Annotated[Path, typer.Argument(help="A file with ModelNew.")],
    given: Annotated[
        bool, options.switch("--given", "Prove only the shapes that get_inputs gives.")
    ] = False,
    gpu: options.Gpu = None,
) -> Verification:
    """Prove ModelNew equal to Model, at the given shapes and at all smaller ones."""
    scopes = ("given",) if given else ("given", "all")
    return Verification((candidate, reference), gpus=gpu or (), scopes=scopes, **flags)
