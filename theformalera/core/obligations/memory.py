"""Each load stays within its tensor, and each store hits an element that may be written."""

from __future__ import annotations

from collections.abc import Iterator

from theformalera.core.execute.effects import Effects
from theformalera.core.obligations.conditions import unmet
from theformalera.core.outcome import Gap
from theformalera.results import Reason


def gaps(effects: Effects) -> Iterator[Gap]:
    return unmet(effects, Reason.OUT_OF_BOUNDS)
