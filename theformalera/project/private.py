"""Tells which files and variables must stay on this machine, in contents and as a hash."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

_AT_ONCE = 500
"""A command line has room for only so many paths."""
_SECRET_WORD = re.compile(
    r"(?i)(?<![a-z])(token|secrets?|passw(or)?d|pass|credentials?|(api)?key|auth|dsn)(?![a-z])"
)


def is_secret_variable(name: str, value: str) -> bool:
    """Judged by its name, or by a password in a URL."""
    return bool(_SECRET_WORD.search(name) or re.search(r"://[^/@]+@", value))


def is_secret_file(path: str) -> bool:
    """Judged by its name, as `.env`, `prod.env` and `secrets.toml` are. Code never is."""
    name = os.path.basename(path)
    hidden = name.startswith(".") or name.endswith((".env", ".pem"))
    return not name.endswith(".py") and (hidden or bool(_SECRET_WORD.search(name)))


def ignored_by_git(root: Path, paths: Collection[str]) -> set[str]:
    """Those of the full paths under `root` that git ignores. None is, outside a repository."""
    inside = [path for path in paths if Path(path).is_relative_to(root)]
    command = ["git", "--literal-pathspecs", "ls-files", "-z", "-oi", "--exclude-standard", "--"]
    names: list[bytes] = []
    with suppress(FileNotFoundError):
        for start in range(0, len(inside), _AT_ONCE):
            some = [*command, *inside[start : start + _AT_ONCE]]
            names += subprocess.run(some, cwd=root, capture_output=True).stdout.split(b"\0")
    return {str(root / os.fsdecode(name)) for name in names if name}
