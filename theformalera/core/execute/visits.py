"""What one run of a kernel met: each operation, with its operands and results as terms."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from theformalera.core.solver.context import Context
from theformalera.core.terms.core import Index, Term
from theformalera.core.tiles import Operand
from theformalera.core.triton.ir import Block, Op, Region
from theformalera.errors import Place


class Scope(NamedTuple):
    """Where the machine stood. The terms of a loop's body still have its placeholders."""

    context: Context
    path: Term
    counters: Index
    place: Place | None


@dataclass(eq=False)
class Visit:
    op: Op
    scope: Scope
    operands: list[Operand]
    results: list[Operand] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    """Of its regions or its callee. Where a region was run again, the last run stands."""
    kinds: list[str | None] = field(default_factory=list)
    """Of a reduction or a scan: how each result combines its lanes, over the reals."""
    unrolled: int = 0
    """Of a loop that was run once for each iteration: how many of the last runs those are."""


class Pass(NamedTuple):
    block: Block
    scope: Scope
    arguments: list[Operand]
    visits: list[Visit]


@dataclass(eq=False)
class Run:
    region: Region
    passes: list[Pass] = field(default_factory=list)
    """Through each block that can be reached."""
    results: list[Operand] = field(default_factory=list)
