"""Reads a model's `config.json`. Each mistake names the file and the key."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from theformalera.errors import AnnotationError
from theformalera.phrases import brief

FIELD = "tfe.model"
_LARGEST = 2**31 - 1


@dataclass(frozen=True)
class Config:
    """A key with no default must be there: `transformers` would take another model's value."""

    values: Mapping[str, Any]
    origin: str
    prefix: str = ""

    def mistake(self, message: str) -> AnnotationError:
        return AnnotationError(FIELD, f"{self.origin}: {message}")

    def wrong(self, key: str, expected: str) -> AnnotationError:
        if key not in self.values:
            return self.mistake(f"{self.prefix}{key} is missing; expected {expected}")
        return self.mistake(f"{self.prefix}{key} is {brief(self.values[key])}; expected {expected}")

    def has(self, key: str) -> bool:
        return self.values.get(key) is not None

    def read(self, key: str, default: Any, test: Callable[[Any], bool], expected: str) -> Any:
        if not self.has(key) and default is not None:
            return default
        if not self.has(key) or not test(self.values[key]):
            raise self.wrong(key, expected)
        return self.values[key]

    def size(
        self, key: str, default: int | None = None, least: int = 1, most: int = _LARGEST
    ) -> int:
        expected = f"an integer from {least} to {most}"
        return self.read(key, default, lambda n: type(n) is int and least <= n <= most, expected)

    def number(self, key: str, default: float | None = None) -> float:
        def test(x: Any) -> bool:
            return type(x) in (int, float) and 0 <= x <= _LARGEST and math.isfinite(x)

        return float(self.read(key, default, test, "a number that is not negative"))

    def flag(self, key: str, default: bool = False) -> bool:
        """`transformers` takes null for false, whatever the default."""
        default = default and key not in self.values
        return self.read(key, default, lambda x: type(x) is bool, "true or false")

    def integers(self, key: str, default: list[int]) -> list[int]:
        def test(items: Any) -> bool:
            return isinstance(items, list | tuple) and all(type(n) is int for n in items)

        return list(self.read(key, default, test, "a list of integers"))

    def choice(self, key: str, *supported: Any) -> Any:
        """The first is the default. Any other value would change what the model computes."""
        expected = f"{' or '.join(map(repr, supported))}, since no other is supported"
        return self.read(key, supported[0], lambda x: x in supported, expected)

    def section(self, key: str) -> Config:
        values = self.read(key, {}, lambda x: isinstance(x, Mapping), "an object")
        return Config(values, self.origin, f"{self.prefix}{key}.")


def read_config(given: Any, folder: str) -> Config:
    """A path starts from `folder`, and may name the folder that holds `config.json`."""
    if isinstance(given, Mapping):
        return Config(given, "the config")
    if not isinstance(given, str | os.PathLike):
        hint = "; pass its .to_dict()" if hasattr(given, "to_dict") else ""
        expected = "the path of a config.json, or a dict"
        raise AnnotationError(FIELD, f"expected {expected}, not a {type(given).__name__}{hint}")
    path = os.path.join(folder, os.path.expanduser(given))
    path = os.path.join(path, "config.json") if os.path.isdir(path) else path
    unread = Config({}, path)
    try:
        with open(path, "rb") as file:
            values = json.loads(file.read())
    except OSError as error:
        hint = "A path starts from the folder of the file that calls tfe.model"
        raise unread.mistake(f"cannot be read: {error.strerror}. {hint}") from None
    except (ValueError, RecursionError) as error:
        raise unread.mistake(f"cannot be read as JSON: {error}") from None
    if not isinstance(values, dict):
        raise unread.mistake("expected a JSON object with the model's keys")
    return Config(values, path)
