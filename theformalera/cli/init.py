"""`theformalera init`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from theformalera.cli.output import say
from theformalera.emit.files import write_atomically
from theformalera.project.config import FILE_NAME, config_in
from theformalera.project.files import open_project
from theformalera.project.problems import UsageError

PROOFS = "proofs"
_KERNEL = re.compile(rb"^\s*@(?:triton\.)?jit\b", re.MULTILINE)
_CLAIM = re.compile(rb"\b(?:implements|pipeline|matches|safe)\(")
_SPEC = re.compile(rb"\b(?:Spec|(?:tfe|theformalera)\.model)\(|theformalera import .*\bmodel\b")
_IGNORED = ".theformalera/"
_CONFIG = """\
[project]
# The files and folders that hold annotations. Each Python file among them is imported.
kernels = {kernels}
# The files and folders whose specs any annotation may name.
specs = {specs}

[verify]
timeout = 120

[policy]  # each is "allow", "warn" or "fail"
domain_narrowing = "warn"
approximations = "warn"
# Unset, a witness of lost precision fails, and a mere suspicion is a warning.
# precision = "warn"
"""
_README = """\
Annotations for this project's Triton kernels. `theformalera draft -- python script.py` writes
first ones here, and `theformalera verify` proves them.
"""


def _toml(paths: Iterable[str]) -> str:
    return json.dumps(list(paths), ensure_ascii=False).replace("\x7f", "\\u007f")


def _sources(root: Path) -> dict[str, bytes]:
    """The text of each Python file, by its path from the root. None of them is run."""

    sources = {}
    for path in open_project([root], start=root).files:
        with suppress(OSError):
            sources[path.relative_to(root).as_posix()] = path.read_bytes()
    return sources


def init(folder: Annotated[Path, typer.Argument(metavar="[DIR]", readable=False)] = Path()) -> None:
    """Set up an existing repository: write theformalera.toml, and a folder for annotations."""

    root = folder.resolve()
    if not root.is_dir():
        raise UsageError(f"{folder}: no such folder")
    if (found := config_in(root)) and found.name != FILE_NAME:
        raise UsageError(f"{folder / found.name} has [tool.theformalera] already; edit that")
    if (root / FILE_NAME).exists():
        raise UsageError(
            f"{folder / FILE_NAME} exists already; edit it, or delete it to start again"
        )
    sources = _sources(root)
    ours = {name: text for name, text in sources.items() if b"theformalera" in text}
    annotated = [name for name, text in ours.items() if _CLAIM.search(text)]
    specs = [name for name, text in ours.items() if _SPEC.search(text) and name not in annotated]
    kernels = [PROOFS, *(name for name in annotated if not name.startswith(f"{PROOFS}/"))]
    if not (root / PROOFS).is_dir():
        # Git keeps no empty folder.
        write_atomically(root / PROOFS / "README.md", _README)
        say(f"✓ made {folder / PROOFS}/")
    write_atomically(root / FILE_NAME, _CONFIG.format(kernels=_toml(kernels), specs=_toml(specs)))
    say(f"✓ wrote {folder / FILE_NAME}")
    _ignore_cache(root, folder)
    counts = {name: len(_KERNEL.findall(text)) for name, text in sources.items()}
    files = sum(count > 0 for count in counts.values())
    say(f"triton.jit functions: {sum(counts.values())}; files with one: {files}")
    say(f"files with annotations: {len(annotated)}")
    say("next: theformalera " + ("verify" if annotated else "draft -- python script.py"))


def _ignore_cache(root: Path, shown: Path) -> None:
    path = root / ".gitignore"
    old = path.read_bytes() if path.is_file() else b""
    wanted = path.is_file() or (root / ".git").exists()
    if wanted and _IGNORED.strip("/").encode() not in (line.strip(b"/") for line in old.split()):
        ending = b"\r\n" if b"\r\n" in old else b"\n"
        with path.open("ab") as file:
            file.write(ending * (old[-1:] not in (b"", b"\n")) + _IGNORED.encode() + ending)
        say(f"✓ added the cache, {_IGNORED}, to {shown / '.gitignore'}")
