"""What one path through a claim does, as plain data. Paths that do the same have equal traces."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from theformalera.claims.functions.calls import Raised
from theformalera.claims.functions.graph import Expr
from theformalera.claims.functions.inputs import Input, Layout
from theformalera.claims.functions.launches import Choice
from theformalera.claims.functions.watcher import Instruction
from theformalera.core.program.steps import Constexpr, Scalar
from theformalera.core.terms.core import Index, Term
from theformalera.core.terms.logic import TRUE
from theformalera.errors import Place
from theformalera.results import Reason


class Memory(NamedTuple):
    """A storage as a launch finds it."""

    name: str
    contents: Expr
    strides: Index
    free: tuple[int, ...]
    expands: bool
    is_written: bool


class Pointed(NamedTuple):
    """A tensor that is passed to a kernel."""

    memory: Memory
    offset: Term
    sizes: Index
    strides: Index
    origin: Term
    may_share: bool
    """Its storage may really be one with another."""
    seen_as: Any = None
    """As `Window.seen_as`."""
    address: Term | None = None
    """Where its storage starts, if it is no argument, and the kernel reaches it by that."""


@dataclass(frozen=True)
class Launched:
    kernel: Any = field(compare=False)
    identity: Hashable
    """The kernel's, and its constants' types."""
    grid: Index
    arguments: tuple[tuple[str, Constexpr | Scalar | Pointed], ...]
    options: tuple[tuple[str, Any], ...]
    place: Place | None
    in_reference: bool
    is_rerun: bool = False
    """It is one of the tuner's timing runs."""
    other_options: tuple[tuple[tuple[str, Any], ...], ...] = ()
    choice: Choice | None = None
    fits: Term = TRUE
    """Under `may_refuse`, a call with a grid that is too large is outside the claim."""


LEFT = "what a kernel leaves"
"""The `what` of a check on which a later piece of the proof rests."""


class Check(NamedTuple):
    """Something that the claim promises of the function."""

    name: str
    what: str
    actual: Expr
    expected: Expr | None
    """None if it must only be free of garbage."""
    layout: str | None = None
    """The name whose layout `actual` has. `expected` is the logical tensor."""


@dataclass(frozen=True)
class Fault:
    """A fault that shows in the Python alone."""

    reason: Reason
    place: Place | None
    message: str = field(compare=False)


@dataclass(frozen=True)
class Refused:
    """Python that could not be followed."""

    construct: str
    place: Place | None


@dataclass(frozen=True)
class Skipped:
    """The config fails a static assertion, so the tuner passes over it."""

    fault: Fault


class Gives(NamedTuple):
    """What a caller that rests on the claim needs to know of one path."""

    results: tuple[tuple[str, Expr], ...] = ()
    inputs: tuple[tuple[str, Expr], ...] = ()
    """The tensors that the reference returns, and those that it was given, as it leaves them."""
    places: tuple[Hashable, ...] = ()
    """Where in memory the function's own results lie."""
    intact: frozenset[str] = frozenset()
    """The inputs with a layout that only kernels change, and so only in their own cells."""
    start: int = 0
    """How many instructions ran before the function's first."""


@dataclass(frozen=True)
class Reused:
    """A call for which its function's claim stands."""

    lemma: Any
    place: Place | None
    values: tuple[tuple[Term, Term], ...]
    """The caller's term for each of the claim's variables."""
    contents: tuple[tuple[str, Expr], ...]
    """What each of the claim's tensors holds, as its reference would be given it."""
    launches: tuple[tuple[int, str], ...]
    """The position of each among all of the run's, and its kernel's name."""
    trace: Trace = field(compare=False)
    """One of the claim's own that the call may follow."""


@dataclass(frozen=True, kw_only=True)
class Trace:
    ending: Raised | Fault | Refused | Skipped | None
    launches: tuple[Launched, ...]
    checks: tuple[Check, ...]
    inputs: tuple[Input, ...]
    numbers: tuple[Term, ...]
    """The variables of the dims and the scalar inputs."""
    assumed: tuple[Term, ...]
    usual: tuple[tuple[Term, Term], ...]
    told: tuple[Term, ...]
    """Each number that the machine or a tensor's contents gave the function, in order."""
    items: tuple[tuple[str, Expr], ...]
    instructions: tuple[Instruction, ...] = field(repr=False)
    state: Hashable
    """What it leaves for the next call."""
    state_before: Hashable
    has_earlier_call: bool
    approximate: bool
    doubt: str | None
    layout: Layout | None
    """None if the inputs' strides are free."""
    shapes: tuple[tuple[str, Any, Index], ...]
    """The type and shape of each result of the function."""
    gives: Gives = Gives()
    calls: tuple[Reused, ...] = ()
    """Their launches are not among `launches`."""
    whole_nodes: bool = False
    """Each of the reference's calls of a node is one operation."""
    other_picks: Hashable = None
    """Keeps apart the routes whose configs must not be mixed."""
    picks: Mapping[Hashable, int] = field(compare=False)
    label: Mapping[str, Any] = field(compare=False)


class Route(NamedTuple):
    """A trace, and the calls that take it."""

    trace: Trace
    condition: Term
