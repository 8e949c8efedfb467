"""No wrap or garbage steers the program, and each promise to the compiler is true."""

from __future__ import annotations

from collections.abc import Iterator

from theformalera.core.execute.effects import Effects
from theformalera.core.obligations.conditions import unmet
from theformalera.core.outcome import Gap
from theformalera.results import Reason


def gaps(effects: Effects) -> Iterator[Gap]:
    """An UNSUPPORTED condition is one under which a loop or an atomic was read rightly."""
    return unmet(effects, Reason.OVERFLOW, Reason.ASSERTION, Reason.UNSUPPORTED)
