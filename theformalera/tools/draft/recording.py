"""Runs the user's command with the recorder installed in each Python that it starts."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from theformalera.project.problems import UsageError
from theformalera.tools.draft.model import RECORDS, Draft, FunctionDraft

_HOOK = """\
import importlib, importlib.util, os, sys

# This file hides any sitecustomize of the user's own, so run that too.
sys.path.remove(os.path.dirname(__file__))
hook = sys.modules.pop("sitecustomize")
if importlib.util.find_spec("sitecustomize"):
    importlib.import_module("sitecustomize")
sys.modules.setdefault("sitecustomize", hook)
if not importlib.util.find_spec("theformalera"):
    sys.path.append({home!a})
if importlib.util.find_spec("triton"):
    importlib.import_module("theformalera.tools.draft.recorder").install()
"""


def record(
    command: Sequence[str], seconds: float, spec_files: Sequence[Path]
) -> tuple[list[Draft], list[FunctionDraft], int]:
    """Return a draft for each launch and call that was studied, in order, and the exit code."""
    with tempfile.TemporaryDirectory(prefix="theformalera-draft-") as name:
        folder, home = Path(name), str(Path(__file__).parents[3])
        (folder / "sitecustomize.py").write_text(_HOOK.format(home=home))
        settings = {"seconds": seconds, "spec_files": [*map(str, spec_files)]}
        (folder / "settings.json").write_text(json.dumps(settings))
        search = os.pathsep.join(filter(None, [name, os.environ.get("PYTHONPATH")]))
        changes = {"PYTHONPATH": search, "CUDA_VISIBLE_DEVICES": ""}
        try:
            code = subprocess.run(command, env={**os.environ, **changes, RECORDS: name}).returncode
        except OSError as error:
            hint = f"; try `-- python {command[0]}`" if command[0].endswith(".py") else ""
            raise UsageError(f"cannot run {command[0]}: {error.strerror}{hint}") from None

        def read(kind: Any) -> list[Any]:
            files = sorted(folder.glob(f"*.{kind.__name__}"))
            return [kind(**json.loads(file.read_text())) for file in files]

        return read(Draft), read(FunctionDraft), code
