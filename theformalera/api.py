"""Verifying and validating from Python. The work is imported when it is called."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from theformalera.results import Result

if TYPE_CHECKING:
    from theformalera.tools.check.findings import Validation


def verify(
    *given: Any,
    select: str = "",
    profile: str | None = None,
    gpu: str | Sequence[str] | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    cache: bool = True,
) -> list[Result]:
    """Prove what is given, and return one result for each claim and each file that is broken.

    Each item is an annotated kernel, a pipeline, a module, a file, a folder, or a list of these.
    With none, the config says what to prove. The keywords are the flags of `theformalera verify`.
    Every proof runs in a process of its own. Raises UsageError if there is nothing to prove.
    """
    from theformalera.run.given import verify_given

    return verify_given(given, select, profile, gpu, jobs, timeout, cache)


def validate(*given: Any, triton: str | None = None) -> Validation:
    """Check what is given, alone and against each other. No catalog is read.

    Each item is an annotated kernel, a pipeline, a `Spec`, a module, a list of these, or the path
    of a Python file, a folder or a config file. `triton` names the release whose rules
    apply: by default the config's, or else the installed one.
    """
    from theformalera.tools.check.given import check_given

    return check_given(given, triton, catalog=False)


def validate_against_catalog(*given: Any, triton: str | None = None) -> Validation:
    """As `validate`, and also resolve each target and check the annotation against its node."""
    from theformalera.tools.check.given import check_given

    return check_given(given, triton, catalog=True)
