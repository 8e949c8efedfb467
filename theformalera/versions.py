"""The versions of the packages that a verdict depends on, found without importing them."""

from __future__ import annotations

import hashlib
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from theformalera.version import VERSION


def installed() -> dict[str, str]:
    """Each distribution on the path, with its version. `importlib.metadata` is far slower."""
    found: dict[str, str] = {}
    for folder in sys.path:
        with suppress(OSError):
            for entry in sorted(os.listdir(folder or ".")):
                if entry.endswith(".dist-info"):
                    name, _, version = entry.removesuffix(".dist-info").rpartition("-")
                    found.setdefault(name.lower().replace("-", "_"), version)
    return found


def tool_versions() -> dict[str, str]:
    found = installed()
    triton = found.get("triton") or found.get("pytorch_triton", "")
    return {
        "version": VERSION,
        "triton": triton,
        "z3": found.get("z3_solver", ""),
        "torch": found.get("torch", ""),
    }


@cache
def source_digest() -> str:
    """A digest of this package's own files, which change between releases in a checkout."""
    package, digest = Path(__file__).parent.parent, hashlib.sha256()
    for path in sorted(p for pattern in ("*.py", "*.j2") for p in package.rglob(pattern)):
        digest.update(f"{path.relative_to(package)}\0".encode() + path.read_bytes() + b"\0")
    return digest.hexdigest()
