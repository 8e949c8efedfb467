"""Reads a baseline from git's objects. The work tree and the index are left alone."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from theformalera.project.problems import UsageError

_LARGEST_FILE = 2**23
_LINK = b"120000"


def _git(folder: Path, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", *arguments], cwd=folder, input=given, capture_output=True)
    except FileNotFoundError:
        raise UsageError("triage reads the baseline with git, which is not installed") from None


def _output(folder: Path, *arguments: str, given: bytes = b"") -> bytes:
    run = _git(folder, *arguments, given=given)
    if run.returncode:
        raise UsageError(f"git {arguments[0]} failed: {os.fsdecode(run.stderr).strip()}")
    return run.stdout


@dataclass(frozen=True)
class Baseline:
    top: Path
    """The root of the work tree."""
    commit: str
    behind: int
    """How many of the baseline's commits the branch lacks."""

    def export(self, folder: Path) -> None:
        """Write the commit's files, but for large data, under an empty folder."""
        rows = _output(self.top, "ls-tree", "-r", "-l", "-z", self.commit).split(b"\0")
        entries = [(*head.split(), name) for head, _, name in (r.partition(b"\t") for r in rows)]
        blobs = [e for e in entries if e[1:2] == (b"blob",) and int(e[3]) <= _LARGEST_FILE]
        # Links come last, so that no file is written through one.
        blobs.sort(key=lambda entry: entry[0] == _LINK)
        asked = b"".join(entry[2] + b"\n" for entry in blobs)
        stream, start = _output(self.top, "cat-file", "--batch", given=asked), 0
        for mode, _, _, size, name in blobs:
            start = stream.index(b"\n", start) + 1
            data, path = stream[start : start + int(size)], folder / os.fsdecode(name)
            start += int(size) + 1
            if not path.resolve().is_relative_to(folder):
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            if mode == _LINK:
                path.symlink_to(os.fsdecode(data))
            else:
                path.write_bytes(data)


def find_top(folder: Path) -> Path | None:
    run = _git(folder, "rev-parse", "--show-toplevel")
    return None if run.returncode else Path(os.fsdecode(run.stdout.rstrip(b"\n")))


def open_baseline(folder: Path, ref: str) -> Baseline:
    top = find_top(folder)
    if top is None:
        raise UsageError(
            f"{folder} is not in a git repository, and triage compares with a commit; "
            "to compare two versions of a library, pass --library OLD_DIR NEW_DIR"
        )
    found = _git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if found.returncode:
        raise UsageError(f"unknown git ref {ref!r}; fetch it, or name another with --base REF")
    commit = found.stdout.decode().strip()
    count = _git(top, "rev-list", "--count", f"HEAD..{commit}")
    return Baseline(top, commit, 0 if count.returncode else int(count.stdout))
