"""Writes each counterexample's script to a file."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from theformalera.emit.files import write_atomically
from theformalera.project.files import REPRODUCER_PREFIX
from theformalera.results import Result


def write_reproducers(results: Sequence[Result], folder: Path, root: Path) -> dict[int, str]:
    """Return the paths written, by the position of their result."""
    written, uses = {}, Counter[str]()
    for position, result in enumerate(results):
        if result.counterexample is not None and result.counterexample.script:
            stem = re.sub(r"\W+", "_", f"{Path(result.file).stem}_{result.kernel}", flags=re.A)[
                :150
            ]
            uses[stem] += 1
            name = stem if uses[stem] == 1 else f"{stem}-{uses[stem]}"
            path = folder / f"{REPRODUCER_PREFIX}{name}.py"
            annotated = root / result.file
            way = os.path.relpath(annotated.parent.resolve() / annotated.name, folder.resolve())
            write_atomically(path, _pointed_at(way, result.counterexample.script))
            written[position] = str(path)
    return written


def _pointed_at(annotated: str, script: str) -> str:
    """Until its own place is known, a script has the full path of its annotated file."""
    return re.sub(r"(?m)^ANNOTATED = .*", lambda _: f"ANNOTATED = {annotated!a}", script, count=1)
