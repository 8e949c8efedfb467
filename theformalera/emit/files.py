"""Writes files whole or not at all."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from pathlib import Path

from theformalera.project.problems import UsageError


def write_atomically(path: Path, text: str) -> None:
    """Replace `path`, making its folder if need be. On UsageError it is left as it was."""
    data = text.encode("utf-8", errors="backslashreplace")
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device cannot be replaced, only written to.
            with suppress(BrokenPipeError):
                path.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except FileExistsError as error:
        raise UsageError(f"cannot write {path}: {error.filename} is not a folder") from None
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def _replace(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            file.write(data)
        with suppress(FileNotFoundError):
            draft.chmod(stat.S_IMODE(path.stat().st_mode))
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
