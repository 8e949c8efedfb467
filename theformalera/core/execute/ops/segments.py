"""`while` loops whose cursor runs on to the next multiple of a size, or else to the end.

    while at < end:
        at = tl.minimum(end, (at // size + 1) * size)

That is how stream-K cuts a program's share at the ends of tiles. It is only guessed here.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from theformalera.core.execute.machine import Machine
from theformalera.core.loops.summary import is_settled
from theformalera.core.terms import ints
from theformalera.core.terms.binders import bounds_on
from theformalera.core.terms.core import Sort, Term, fresh, make, subterms
from theformalera.core.terms.logic import conjuncts, eq, ite, le, lt
from theformalera.core.terms.rewrite import substitute
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Tile


def _from(edge: Term, start: Term) -> Term:
    """The larger of the two. How far it is past the edge stays one term in masks and addresses."""
    past = ints.maximum(0, start - edge)
    return edge + (make("size", Sort.INT, (past,), None, 0) if past.op == "max" else past)


def later(machine: Machine, a: Term, b: Term) -> Term:
    """The larger of two integers, which may be where a program's share and a loop's tile start."""
    for start, edge in ((a, b), (b, a)) if machine.counters else ():
        gap = start - edge
        size = -ints.split(gap, machine.counters[-1])[0]
        firsts = (t for t in gap.args if t.op == "div" and t.free & {*machine.memory.program})
        if size.lo > 0 and any(-ints.split(gap, first)[0] is size for first in firsts):
            return _from(edge, start)
    return ints.maximum(a, b)


class Segments(NamedTuple):
    cursor: int
    """Which of the carried tiles."""
    start: Tile
    end: Term
    size: Term

    @property
    def room(self) -> Term:
        """Iteration `k` is run if `k * size < room`."""
        first = self.start.term // self.size * self.size
        return ite(lt(self.start.term, self.end), self.end - first, ints.ZERO)

    @property
    def final(self) -> Tile:
        """Where it is once there is no room."""
        return self._holding(ints.maximum(self.start.term, self.end))

    def at(self, count: Term) -> Tile:
        start = self.start.term
        edge = (start // self.size + count) * self.size
        inside = _from(edge, start)
        return self._holding(ite(lt(count * self.size, self.room), inside, self.final.term))

    def _holding(self, term: Term) -> Tile:
        return self.start.holding(Value(term, self.start.value.bad))


def _capped(machine: Machine, end: Term) -> Term:
    """A share that ends at a fraction of the whole ends no later than the last program's does."""
    ids = zip(machine.memory.program, machine.grid, strict=False)
    last = {p: count - 1 for p, count in ids if p in end.free}
    if not last or end.op != "div":
        return end
    whole = machine.context.simplify(substitute(end, last))
    return ints.minimum(end, whole) if machine.context.proves(le(end, whole), hard=True) else end


def guess(
    machine: Machine, tiles: list[Tile], step: Callable[[list[Tile]], tuple[Term, list[Tile]]]
) -> Segments | None:
    """`step` gives the loop's test, and what one iteration makes of the carried tiles."""
    scalars = [n for n, x in enumerate(tiles) if x.term.sort is Sort.INT and not x.shape]
    cursors = {n: fresh("cursor", 0, 2**31 - 1) for n in scalars if tiles[n].base is None}
    current = [x.holding(Value(cursors[n])) if n in cursors else x for n, x in enumerate(tiles)]
    probing, machine.probing = machine.probing, True
    try:
        test, after = step(current)
    finally:
        machine.probing = probing
    for n, cursor in cursors.items():
        bounds = [bounds_on(cursor, c) for c in conjuncts(test)]
        ends = [last + 1 for pair in bounds if pair for last in pair[1]]
        if not ends or len(ends) < len(bounds):
            continue
        end = reduce(ints.minimum, ends)
        cuts = (t for t in subterms(after[n].term) if t.op in ("div", "mod"))
        for size in (*(t.args[1] for t in cuts if cursor in t.args[0].free), ints.ONE):
            fixed = (is_settled(x) and x.free.isdisjoint(cursors.values()) for x in (size, end))
            cut = eq(after[n].term, ints.minimum(end, (cursor // size + 1) * size))
            if size.hi > 0 and all(fixed) and machine.context.assume(test, lt(0, size)).proves(cut):
                return Segments(n, tiles[n], _capped(machine, end), size)
    return None
