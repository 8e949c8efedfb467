"""What the core needs guessed. It is handed these functions, and trusts nothing that they say."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

from theformalera.core.algebra.tables.modes import Unnamed
from theformalera.core.chunks.proof import Guess
from theformalera.core.loops.induction import Proposer
from theformalera.core.loops.searches import Search
from theformalera.core.program.tensors import Buffer
from theformalera.core.solver.context import Context
from theformalera.core.terms.core import Index, Term


class Solve(Protocol):
    """Values of the unknowns that may satisfy the equations and the guard. `skip` picks others."""

    def __call__(
        self,
        unknowns: Sequence[Term],
        equations: list[tuple[Term, Term]],
        guard: Term,
        skip: int = 0,
        tables: Unnamed | None = None,
    ) -> dict[Term, Term]: ...


class Guesses(NamedTuple):
    solve: Solve
    """Checked by putting the values back into the equations."""
    cell: Callable[[Context, Buffer, Term], Index]
    """The physical index of an address. Checked by `memory.addresses.find_element`."""
    recurrences: Proposer
    """What each step of a loop does to a carried value. Checked by `loops.induction`."""
    invariants: Callable[[Search], Iterable[Term]]
    """What may hold throughout a binary search. Checked by `Search.invariants`."""
    chunks: Guess
    """What the tiles and loops of a chunked recurrence hold. Checked by `chunks.proof`."""
