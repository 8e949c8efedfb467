"""Pairs a kernel's old conditions with its new ones."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Sequence

from theformalera.project.claims import ClaimId
from theformalera.tools.triage.model import Change, Condition, Kind

_NAMED_BY_SUBJECT = (Kind.SPEC, Kind.DOMAIN, Kind.CONSTANT, Kind.INFERRED, Kind.ARGUMENT)


def _words(condition: Condition) -> set[str]:
    found = re.findall(r"\b[^\W\d]\w*\b(?!\()", condition.text)
    return set(found) - {"and", "or", "not", "in", "is"}


def _same(old: Condition, new: Condition) -> bool:
    return old.meaning == new.meaning


def _rewritten(old: Condition, new: Condition) -> bool:
    if old.kind in _NAMED_BY_SUBJECT:
        return old.subject == new.subject
    return old.text == new.text


def _alike(old: Condition, new: Condition) -> bool:
    """Whether only numbers differ."""
    shapes = {re.sub(r"\b\d[\w.]*|\s", "", condition.text) for condition in (old, new)}
    return len(shapes) == 1


def _related(old: Condition, new: Condition) -> bool:
    calls = [set(re.findall(r"(\w+)\(", condition.text)) for condition in (old, new)]
    same = _words(old) == _words(new) and calls[0] == calls[1] and old.subject == new.subject
    return same and old.kind not in _NAMED_BY_SUBJECT


def partners(olds: Sequence[ClaimId], news: Sequence[ClaimId]) -> dict[int, int]:
    """For the position of each new claim that has one, that of the old claim most like it."""
    found: dict[int, int] = {}
    for fields in (("target", "file"), ("target",), ("file",), ()):
        for (n, new), (o, old) in itertools.product(enumerate(news), enumerate(olds)):
            is_free = n not in found and o not in found.values()
            if is_free and all(getattr(old, name) == getattr(new, name) for name in fields):
                found[n] = o
    return found


def changes(olds: Sequence[Condition], news: Sequence[Condition]) -> list[Change]:
    """A condition that only moved, or whose locals were renamed, has not changed."""
    left, unpaired, found = list(olds), list(news), []
    tests: list[Callable[[Condition, Condition], bool]] = [
        lambda old, new: old.key == new.key,
        _same,
        _rewritten,
        _alike,
        _related,
    ]
    for test in tests:
        for new in list(unpaired):
            if old := next((o for o in left if o.kind is new.kind and test(o, new)), None):
                left.remove(old)
                unpaired.remove(new)
                found += [] if _same(old, new) else [Change(old, new)]
    return [*found, *(Change(None, new) for new in unpaired), *(Change(old, None) for old in left)]
