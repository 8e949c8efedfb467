"""Refuses a Triton that is too old. Installing the tool never replaces the user's own."""

from __future__ import annotations

import re

from theformalera.project.problems import UsageError
from theformalera.versions import tool_versions

_OLDEST_TRITON = (3, 6)


def require_supported_triton() -> None:
    version = tool_versions()["triton"]
    release = re.match(r"(\d+)\.(\d+)", version)
    if release and (int(release[1]), int(release[2])) < _OLDEST_TRITON:
        raise UsageError(
            f"Triton {version} is installed, and proofs need 3.6 or newer, which comes with torch "
            "2.10; run `pip install 'torch>=2.10' 'triton>=3.6'`, here or in a venv for proofs"
        )
