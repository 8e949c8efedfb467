"""The wording that error messages share."""

from __future__ import annotations

import difflib
import reprlib
from collections.abc import Iterable, Sequence
from typing import Any

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 80
_MOST_LISTED = 24


def brief(value: Any) -> str:
    """A user's value as short text on one line."""
    return " ".join(_SHORT.repr(value).split())


def listed(names: Iterable[Any]) -> str:
    known = [str(name) for name in dict.fromkeys(names)]
    rest = [f"and {len(known) - _MOST_LISTED} more"] * (len(known) > _MOST_LISTED)
    return ", ".join(known[:_MOST_LISTED] + rest) or "none"


def first_few(items: Sequence[Any]) -> str:
    return ", ".join([*map(str, items[:4]), *["..."] * (len(items) > 4)])


def choices(word: Any, known: Iterable[str], what: str) -> str:
    """The end of a message about an unknown name: the nearest known one, then all of them."""
    names = list(known)
    folded = {name.lower(): name for name in reversed(names)}
    near = difflib.get_close_matches(str(word).lower(), folded, n=1)
    guess = f"Did you mean '{folded[near[0]]}'? " if near else ""
    return f"{guess}{what}: {listed(names)}"
