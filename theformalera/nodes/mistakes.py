"""Collects independent mistakes, so that one pass can report them all."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from theformalera.errors import AnnotationError
from theformalera.phrases import brief, choices


class NotModelled(AnnotationError):
    """The annotation names something that Triton has, and the engine does not."""


class Problems:
    """Its `at` makes a view for a nested field, which adds to the same list."""

    def __init__(self, prefix: str = "", found: list[AnnotationError] | None = None) -> None:
        self.prefix = prefix
        self.found = [] if found is None else found

    def at(self, prefix: str) -> Problems:
        return Problems(self.prefix + prefix, self.found)

    def add(self, field: str, message: str, kind: type[AnnotationError] = AnnotationError) -> None:
        error = kind(self.prefix + field, message)
        if all(error.args != other.args for other in self.found):
            self.found.append(error)

    @contextmanager
    def caught(self) -> Iterator[None]:
        try:
            yield
        except AnnotationError as error:
            self.add(error.field, error.message, type(error))

    def mapping(self, value: Any, field: str, example: str) -> dict[str, Any]:
        """The entries of a dict with string keys. None has none."""
        if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
            return dict(value)
        if value is not None:
            self.add(field, f"expected a dict like {example}, not {brief(value)}")
        return {}

    def sequence(self, value: Any, field: str, example: str) -> list[Any]:
        """The items of a list. None has none, and a string is one."""
        if isinstance(value, list | tuple | str):
            return [value] if isinstance(value, str) else list(value)
        if value is not None:
            self.add(field, f"expected a list like {example}, not {brief(value)}")
        return []

    def stray(self, keywords: Iterable[str], known: Iterable[str]) -> None:
        for keyword in keywords:
            self.add(keyword, f"unknown keyword. {choices(keyword, known, 'Keywords')}")


def is_int(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)
