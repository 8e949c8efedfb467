"""What the prover knows of ragged batches beyond their table: every token has a sequence."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from theformalera.core.program.model import Program
from theformalera.core.program.tensors import Buffer, View
from theformalera.core.solver.axioms import Axiom
from theformalera.core.solver.context import Context
from theformalera.core.terms.core import Index, Sort, Term, app, var
from theformalera.core.terms.logic import all_of, below, eq, implies, le
from theformalera.core.terms.rewrite import substitute

_OWNER = "owner of "


def is_packed(buffer: Buffer) -> bool:
    return buffer.layout is not None and buffer.layout.kind == "ragged"


def _start(view: View, row: Term) -> Term:
    return substitute(view.cell[0] - view.index[1], {view.index[0]: row})


def _owner(view: View, token: Term) -> Term:
    return app(_OWNER + min(view.cell[0].names), (token,), Sort.INT, 0)


def is_bare(index: Index) -> bool:
    """Whether an element was reached by its token alone."""
    return index[0].op == "app" and index[0].data.startswith(_OWNER)


def positions(view: View, guess: Index, cell: Index) -> Iterator[Index]:
    """Other readings of a cell: counted back from the next sequence, or as a bare token."""
    for row in (guess[0] - 1, _owner(view, cell[0])):
        yield (row, cell[0] - _start(view, row), *guess[2:])


def as_end(context: Context, buffers: Sequence[Buffer], entry: Term) -> Term:
    """Write the offset `cu[b + 1]` as `cu[b] + length[b]`, so that a difference is the length."""
    for view in (buffer.views[0] for buffer in buffers if is_packed(buffer)):
        length = view.tensor.length
        if (
            length
            and entry.op == "app"
            and entry.data in view.cell[0].names
            and entry.args[0].poly.get((), 0) > 0
        ):
            row = entry.args[0] - 1
            end = _start(view, row) + length.at((row,))
            return end if context.proves(eq(entry, end)) else entry
    return entry


def axioms(program: Program) -> list[Axiom]:
    """The sequences tile the tokens, since each starts where the last one ends."""
    found: dict[Axiom, None] = {}
    n = var("packed.n")
    for buffer in (b for launch in program.launches for b in launch.buffers if is_packed(b)):
        view, tokens = buffer.views[0], buffer.sizes[0]
        length, rows = view.tensor.length, view.tensor.shape[0]
        if length is not None:
            row = _owner(view, n)
            holds = all_of(below(row, rows), below(n - _start(view, row), length.at((row,))))
            found[Axiom((row,), implies(below(n, tokens), holds))] = None
            found[
                Axiom((length.at((n,)),), implies(below(n, rows), le(length.at((n,)), tokens)))
            ] = None
    return list(found)
