"""When an address is that of an element. Which element to try is guessed."""

from __future__ import annotations

from theformalera.core.guesses import Solve
from theformalera.core.memory import packed
from theformalera.core.program.tensors import Buffer, View
from theformalera.core.solver.context import Context
from theformalera.core.terms.core import Index, Term
from theformalera.core.terms.logic import all_of, eq, inside, same
from theformalera.core.terms.remainders import recombined


def lands_on(buffer: Buffer, cell: Index, address: Term) -> Term:
    return eq(recombined(recombined(buffer.address(cell)) - recombined(address)), 0)


def find_element(
    solve: Solve, context: Context, buffer: Buffer, view: View, cell: Index, address: Term
) -> tuple[Index, Term]:
    """Return a logical index, and the condition under which the address is that element's."""
    lands = lands_on(buffer, cell, context.simplify(address))

    def hit(index: Index) -> Term:
        return all_of(
            view.owns(index), same(tuple(map(context.simplify, view.cell_at(index))), cell), lands
        )

    if view.cell == view.index:
        return cell, hit(cell)
    ranges = all_of(inside(view.index, view.tensor.shape), view.owned)
    choice = solve(view.index, list(zip(view.cell, cell, strict=True)), ranges)
    index = tuple(context.simplify(choice[v]) for v in view.index)
    if packed.is_packed(buffer) and not context.proves(hit(index)):
        others = packed.positions(view, index, cell)
        index = next((other for other in others if context.proves(hit(other))), index)
    return index, hit(index)
