"""What passes between the recorded command, the workers and the audit. Plain data."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from theformalera.results import Result
from theformalera.tools.draft.model import FunctionDraft

RECORDS = "THEFORMALERA_AUDIT_RECORDS"
"""The variable that names the folder for a recording. `settings.json` there holds the options."""
PULSE = "pulse"
"""A file in that folder, which grows whenever the command gets further."""
MEMORY_GB = 80


class Definition(NamedTuple):
    """Of a kernel or a function."""

    file: str
    line: int
    """The first, which is that of any decorator."""
    name: str


@dataclass(frozen=True)
class Noted:
    """A call. Each argument is the fields of a `TensorSeen`, or Python source."""

    function: Definition
    module: str
    arguments: Mapping[str, Any]
    keywords: tuple[str, ...]

    @classmethod
    def read(cls, data: Mapping[str, Any]) -> Noted:
        function = Definition(*data["function"])
        return cls(function, data["module"], data["arguments"], tuple(data["keywords"]))

    @property
    def tensors(self) -> dict[str, Any]:
        return {name: x for name, x in self.arguments.items() if isinstance(x, dict)}

    @property
    def sizes(self) -> list[int]:
        return [size for x in self.tensors.values() for size in x["sizes"]]

    def _traits(self) -> Iterator[Any]:
        sizes = {*map(str, self.sizes)}
        for name, x in self.arguments.items():
            if isinstance(x, dict):
                yield name, len(x["sizes"]), x["is_contiguous"], x["requires_grad"]
            elif x not in sizes and not ("." in x and x.lstrip("-")[0].isdigit()):
                yield name, x

    @property
    def kind(self) -> str:
        """Equal for calls that differ only in their sizes, types and floats."""
        return json.dumps([*self._traits()])

    @property
    def types(self) -> str:
        return " ".join(x["dtype"] for x in self.tensors.values())


class Reach(IntEnum):
    """How far from the recorded call a fault lies. Findings are ranked by it."""

    RECORDED = 0
    LONGER = 1
    ANY = 2

    @property
    def words(self) -> str:
        return ("at the recorded sizes", "at another batch or length", "at other sizes")[self]


@dataclass(frozen=True)
class Decided:
    """One claim, with its result."""

    result: Result
    claim: FunctionDraft | None = None
    reach: Reach = Reach.ANY
    kernels: tuple[Definition, ...] = ()
    """Those that it launches."""
    culprit: Definition | None = None
    """The one that holds the counterexample's line."""


@dataclass(frozen=True)
class Audited:
    """One kind of call of one function."""

    decided: list[Decided] = field(default_factory=list)
    """From the narrowest claim to the widest. None at all for a function that only runs checks."""
    seconds: float = 0.0
    """Of the CPU."""
