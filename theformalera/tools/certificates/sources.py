"""The files that a certificate names as its subjects."""

from __future__ import annotations

import codecs
import hashlib
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from theformalera.project import reads
from theformalera.project.private import ignored_by_git, is_secret_file
from theformalera.project.subject import Subject

_GENERATED = (".egg-info", ".dist-info", "__pycache__")
"""Folders that libraries read from, and that differ between checkouts."""
_SNIFFED = 8000
"""Git takes a file for text unless a zero byte is among this many at its start."""


@dataclass(frozen=True)
class Source:
    path: str
    state: str
    """As `project.reads` observed it."""
    sha256: str


def sources_of(
    subject: Subject, code: Collection[str], seen: Mapping[str, str]
) -> dict[str, Source]:
    """The files with the `code` that was proved, and the project's others that were read.

    A file that only this checkout has is left out. The fingerprint covers what it contributes.
    """
    project, own = subject.project, str(subject.claim.path)
    listed = {own, *map(str, subject.spec_files)}

    def is_ours(path: str) -> bool:
        inside = Path(path).is_relative_to(project.root) and not reads.is_installed(path)
        return inside or path in listed

    def is_source(path: str) -> bool:
        folders = Path(project.show(path)).parts[:-1]
        generated = any(f.startswith(".") or f.endswith(_GENERATED) for f in folders)
        return (
            is_ours(path) and not is_secret_file(path) and (path.endswith(".py") or not generated)
        )

    read = set(filter(is_source, reads.named("file", seen)))
    ignored = ignored_by_git(project.root, {own, *read})
    # If git ignores the kernel too, this is not the repository that the project belongs to.
    read -= set() if own in ignored else ignored
    proved = (os.path.abspath(path) for path in code if not reads.is_versioned(path))
    sources = {}
    for path in filter(os.path.isfile, sorted({own, *read, *proved})):
        name = os.path.relpath(path, project.root) if is_ours(path) else _in_package(Path(path))
        state = seen.get(f"file:{path}") or reads.observe(f"file:{path}")
        sources[name] = Source(path, state, _sha256(path))
    return sources


def _in_package(path: Path) -> str:
    """The path from the outermost package around it."""
    packages = [folder for folder in path.parents if (folder / "__init__.py").is_file()]
    return path.relative_to((packages[-1] if packages else path).parent).as_posix()


def _sha256(path: str) -> str:
    """Text is read with LF line ends and no byte order mark, however this checkout has it."""
    with open(path, "rb") as file:
        start = file.read(_SNIFFED)
        if b"\0" in start:
            file.seek(0)
            return hashlib.file_digest(file, "sha256").hexdigest()
        text = (start + file.read()).removeprefix(codecs.BOM_UTF8)
    return hashlib.sha256(text.replace(b"\r\n", b"\n")).hexdigest()
