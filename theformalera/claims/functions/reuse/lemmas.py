"""The claims that another claim may rest on, and what a run has learned of their calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import Protocol

from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.state import State
from theformalera.claims.functions.traces import Route
from theformalera.core.outcome import Inferred
from theformalera.errors import Place


class Restart(BaseException):
    """The run cannot go on until something is done that only outside a run can be."""

    def __init__(self, prepare: Callable[[], object]) -> None:
        self.prepare = prepare


class Unfit(Exception):
    """Why a call is not shown to be within a claim."""


@dataclass(frozen=True)
class Study:
    """All that a caller needs of a claim."""

    routes: Sequence[Route]
    state: State
    """It watches all that the function reads, as that was when the routes were found."""
    bounds: Sequence[Inferred]
    """What its proof needs of a call, beyond what the claim states."""


class Lemma(Protocol):
    """Reading `study` may raise Restart, or Unfit."""

    @property
    def signature(self) -> Signature: ...

    @property
    def study(self) -> Study: ...


Library = Callable[[CodeType], Sequence[Lemma]]
"""The claims about the functions that have this code. It may raise Restart."""


@dataclass
class Reusing:
    library: Library
    barred: dict[tuple[Lemma, Place | None], str] = field(default_factory=dict)
    """Why a claim turned out not to cover the calls at a line, once a run had gone past them."""
    refusals: dict[tuple[str, Place | None], str] = field(default_factory=dict)
    """For the name of a function and a line that calls it, why none of its claims was used."""
