"""Installs a recorder in each Python that the user's command starts."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from theformalera.emit.files import write_atomically
from theformalera.project.problems import UsageError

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
    importlib.import_module({recorder!a}).install()
"""


def start(
    command: Sequence[str], recorder: str, folder: Path, variables: Mapping[str, str], **more: Any
) -> subprocess.Popen[bytes]:
    """`recorder` names a module with an `install()`. The hook that calls it goes in `folder`."""
    home = str(Path(__file__).parents[3])
    write_atomically(folder / "sitecustomize.py", _HOOK.format(home=home, recorder=recorder))
    search = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": search, "CUDA_VISIBLE_DEVICES": "", **variables}
    try:
        return subprocess.Popen(command, env=environment, **more)
    except OSError as error:
        hint = f"; try `-- python {command[0]}`" if command[0].endswith(".py") else ""
        raise UsageError(f"cannot run {command[0]}: {error.strerror}{hint}") from None
