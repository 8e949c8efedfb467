"""Runs the user's command with the recorder installed in each Python that it starts."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from theformalera.tools.calls.command import start
from theformalera.tools.draft.model import RECORDS, Draft, FunctionDraft


def record(
    command: Sequence[str], seconds: float, spec_files: Sequence[Path]
) -> tuple[list[Draft], list[FunctionDraft], int]:
    """Return a draft for each launch and call that was studied, in order, and the exit code."""
    with tempfile.TemporaryDirectory(prefix="theformalera-draft-") as name:
        folder = Path(name)
        settings = {"seconds": seconds, "spec_files": [*map(str, spec_files)]}
        (folder / "settings.json").write_text(json.dumps(settings))
        with start(
            command, "theformalera.tools.draft.recorder", folder, {RECORDS: name}
        ) as process:
            try:
                code = process.wait()
            finally:
                process.kill()

        def read(kind: Any) -> list[Any]:
            files = sorted(folder.glob(f"*.{kind.__name__}"))
            return [kind(**json.loads(file.read_text())) for file in files]

        return read(Draft), read(FunctionDraft), code
