"""Guesses what the tiles and loops of a chunked recurrence hold."""

from __future__ import annotations

from collections.abc import Iterator

from theformalera.core.chunks import products
from theformalera.core.chunks.paths import EDGE, LATER, PATHS
from theformalera.core.chunks.products import DECAY, Product, Sum, entry, is_summed, matches
from theformalera.core.chunks.proof import Loop
from theformalera.core.chunks.scans import STATE, TIME, Recurrence, Scan
from theformalera.core.terms import binders, ints
from theformalera.core.terms.core import Index, Term, subterms
from theformalera.core.terms.logic import all_of, conjuncts, ite, le, lt


def solved(scan: Scan, items: Sum) -> Sum | None:
    """A tile that has each path of one edge may have all the longer ones too."""
    if not any(p.named(EDGE) for p in items):
        return None
    short = [_lifted(scan, p) for p in items if len(p.named(EDGE) + p.named(PATHS)) < 2]
    return None if None in short else tuple(filter(None, short))


def _lifted(scan: Scan, p: Product) -> Product | None:
    """With `paths` in place of its edge. A node beside it says whose paths they are."""
    paths = scan.paths
    for edge in p.named(EDGE):
        known = dict(zip(paths.edge_holes, edge.args[2:], strict=True))
        for pattern in paths.node.factors:
            known = next(matches([pattern], p.factors, known), (known,))[0]
            known.pop(LATER, None)
        if any(hole not in known for hole in paths.holes):
            return None
        whole = entry(PATHS, *edge.args[:2], *(known[hole] for hole in paths.holes))
        return p._replace(factors=tuple(whole if f is edge else f for f in p.factors))
    return p


def states(scan: Scan, loop: Loop) -> Iterator[Sum]:
    yield from _substitutions(scan, loop)
    yield from _chunks(scan, loop)


def _substitutions(scan: Scan, loop: Loop) -> Iterator[Sum]:
    """Forward substitution: each step solves one row, and leaves the later ones as they began."""
    step = loop.recurrence.step
    for lane, row in _rows(loop.recurrence):
        start = row - step
        once = products.moved(loop.after(loop.first), [step], [lane - start])
        done = products.given(loop.first, lt(lane, start)) + products.given(once, le(start, lane))
        if (whole := solved(scan, done)) is not None:
            yield products.given(whole, lt(lane, row)) + products.given(loop.first, le(row, lane))


def _rows(loop: Recurrence) -> list[tuple[Term, Term]]:
    """Each lane that a step compares with its own number, and the value that it looks for."""
    tests = (t for t in subterms(loop.after) if t.op == "eq" and loop.step in t.free)
    pairs = ((v, binders.bounds_on(v, t)) for t in tests for v in loop.lanes if v in t.free)
    rows = dict.fromkeys((lane, ends[0][0]) for lane, ends in pairs if ends)
    return [(lane, row) for lane, row in rows if (row - loop.step).op == "const"]


def _chunks(scan: Scan, loop: Loop) -> Iterator[Sum]:
    """The scan's own state. What a step adds to zeros shows its tokens, and which lane is which."""
    step, lanes = loop.recurrence.step, loop.recurrence.lanes
    found = [(p, at) for p in loop.after(()) if (at := _as_added(scan, p))]
    if not found:
        return
    p, (time, *lane) = found[0]
    for other, (_, *there) in found[1:]:
        part = all_of(*(c for c in conjuncts(other.guard) if c.free <= {*lanes}))
        lane = [ite(part, a, b) for a, b in zip(there, lane, strict=True)]
    literals = (t for t in subterms(p.guard) if t.op == "ge" and time in t.free)
    ends = [
        e for t in literals if (b := binders.bounds_on(time, t)) for e in b[1] if not is_summed(e)
    ]
    rates = (ints.coefficient_of(end, step) for end in ends if step in end.free)
    for rate in dict.fromkeys(linear[0] for linear in rates if linear):
        lengths = dict.fromkeys(end + 1 for end in ends if step not in end.free)
        for count in [ints.minimum(rate * step, n) for n in lengths] or [rate * step]:
            yield products.of(entry(STATE, count, *lane))


def _as_added(scan: Scan, p: Product) -> Index | None:
    """The time and the lane at which a product reads what the scan adds."""

    def reads(item: Product) -> list[Term]:
        return sorted((f for f in item.factors if DECAY not in f.data), key=lambda f: f.data)

    wanted = (TIME, *scan.recurrence.lanes)
    for added in scan.added:
        if [f.data for f in reads(added)] == [f.data for f in reads(p)]:
            pairs = zip(reads(added), reads(p), strict=True)
            known = {i: j for a, b in pairs for i, j in zip(a.args, b.args, strict=True)}
            at = tuple(known.get(v, ints.ZERO) for v in wanted)
            if at[0] in p.variables and not any(map(is_summed, at[1:])):
                return at
    return None
