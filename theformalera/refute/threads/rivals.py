"""Finds two threads that reach one address with nothing to order them, in the compiled kernel."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_

import numpy as np

from theformalera.core.hardware import warp_threads
from theformalera.core.threads import copies, ordering
from theformalera.core.threads.graph import Graph, Node
from theformalera.core.threads.lowering import Build
from theformalera.refute.threads.touches import Touch
from theformalera.refute.tiles import Array

_MOST_BEHIND = 24
_MOST_OF_A_KIND = 2

Meeting = tuple[Touch, Touch, Array]


@dataclass(frozen=True, eq=False)
class Rivals:
    first: Touch
    second: Touch
    addresses: Array
    """Where the two may take effect in the other order."""
    threads: tuple[int, int]
    """Those that make the two accesses at the first of these."""
    warp: int | None = None
    """If the load is a spare copy: the one warp that has it."""
    early: bool = False
    """The load is pipelined, and so is always made first."""


def meetings(touches: list[Touch]) -> Iterator[Meeting]:
    """Pairs, and the addresses at which no store comes between them."""
    counts: dict[tuple[object, ...], int] = {}
    for n, second in enumerate(touches):
        left = np.unique(second.addresses)
        before = [t for t in touches[max(n - _MOST_BEHIND, 0) : n] if t.storage == second.storage]
        for first in (t for t in reversed(before) if t.stores or second.stores):
            met = np.isin(left, first.addresses)
            kind = (
                first.trail,
                second.trail,
                _apart(first, second),
                first.barriers == second.barriers,
            )
            if met.any() and counts.get(kind, 0) < _MOST_OF_A_KIND:
                counts[kind] = counts.get(kind, 0) + 1
                yield first, second, left[met]
            left = left[~met] if first.stores else left


def _apart(first: Touch, second: Touch) -> tuple[int, int]:
    """How many loops have both in one iteration, and how far apart they are in the next, if any."""
    for level, (a, b) in enumerate(zip(first.iterations, second.iterations, strict=False)):
        if a != b:
            return level, b[1] - a[1] if a[0] == b[0] else 0
    return min(len(first.iterations), len(second.iterations)), 0


def owners(node: Node, touch: Touch) -> Array:
    """For each active lane, the thread that would store it."""
    assert node.layout is not None
    return np.broadcast_to(node.layout.owner(touch.lanes), touch.addresses.shape)


def is_laid_out(nodes: list[Node]) -> bool:
    return bool(nodes) and all(node.layout and node.layout.is_plain for node in nodes)


def _is_in_its_loops(node: Node, touch: Touch) -> bool:
    return [loop.trail for loop in node.loops] == [trail for trail, _ in touch.iterations]


def _is_open(graph: Graph, a: Node, b: Node, first: Touch, second: Touch) -> bool:
    """Whether the compiler surely puts no barrier of its own between the two."""
    level, distance = _apart(first, second)
    if graph.reshaped or not (_is_in_its_loops(a, first) and _is_in_its_loops(b, second)):
        found = ordering.ways(a, (), None, frozenset()).get(b, set())
    else:
        every = ordering.ways(a, a.loops[:level], a.loops[level] if distance else None, frozenset())
        found = {way for way in every.get(b, ()) if way.turns == min(distance, ordering.FAR)}
    return bool(found) and not any(way.unsure for way in found)


def rivals(
    graph: Graph, build: Build, first: Touch, second: Touch, addresses: Array
) -> Iterator[Rivals]:
    """Each has one warp run behind the others, or ahead of them."""
    firsts, seconds = (graph.accesses.get(touch.trail, []) for touch in (first, second))
    if not (is_laid_out(firsts) and is_laid_out(seconds)):
        return
    x, y = owners(firsts[-1], first), owners(seconds[-1], second)

    def at(where: Array) -> Rivals:
        one, two = x[first.addresses == where[0]], y[second.addresses == where[0]]
        return Rivals(first, second, where, (int(one[0]), int(two[0])))

    if any(ordering.lead(graph, node) for node in (*firsts, *seconds)):
        if _is_fetched_early(graph, firsts[-1], seconds[-1], first, second):
            yield replace(at(addresses), early=True)
        return
    if not all(_is_open(graph, a, b, first, second) for a in firsts for b in seconds):
        return
    # Threads of one warp run together in practice, and a barrier orders those of one CTA.
    group = warp_threads() if first.barriers == second.barriers else build.threads // build.num_ctas
    alike = [len({node.layout for node in nodes}) == 1 for nodes in (firsts, seconds)]
    spares = reduce(or_, (copies.used_copies(graph, node) for node in (*firsts, *seconds)))
    if all(alike):
        # These are the addresses of which no copy that is used is in the other access's group.
        keys = (
            t.addresses * build.threads + (n & ~spares) // group
            for t, n in ((first, x), (second, y))
        )
        apart = np.setdiff1d(addresses, np.intersect1d(*keys) // build.threads)
        warps = np.unique(x[np.isin(first.addresses, apart)] // warp_threads())
        for warp in dict.fromkeys((*warps[-1:], *warps[:1])):
            yield at(np.intersect1d(apart, first.addresses[x // warp_threads() == warp]))
    is_spread = spares >= group or not all(alike)
    if is_spread and first.stores != second.stores and alike[second.stores]:
        loads, load = (seconds, second) if first.stores else (firsts, first)
        store, storers = (first, x) if first.stores else (second, y)
        warps = np.arange(build.threads // warp_threads())[::-1]
        for warp in map(int, warps) if all(map(copies.stays_in_warp, loads)) else ():
            held = np.concatenate([_held(node, load, warp) for node in loads])
            near = store.addresses[storers // group == warp * warp_threads() // group]
            if (where := np.setdiff1d(np.intersect1d(addresses, held), near)).size:
                found = at(where)
                one, two = found.threads
                copy = warp * warp_threads() + found.threads[first.stores] % warp_threads()
                yield replace(
                    found, threads=(one, copy) if first.stores else (copy, two), warp=warp
                )


def _held(node: Node, load: Touch, warp: int) -> Array:
    """The addresses of which a warp loads a copy."""
    assert node.layout is not None
    own = warp & ~(node.layout.spare // warp_threads())
    return load.addresses[owners(node, load) // warp_threads() == own]


def _is_fetched_early(graph: Graph, a: Node, b: Node, store: Touch, load: Touch) -> bool:
    level, distance = _apart(store, load)
    if graph.reshaped or load.stores or ordering.lead(graph, a) or not b.loops:
        return False
    if not (_is_in_its_loops(a, store) and _is_in_its_loops(b, load)):
        return False
    depth, lead = len(b.loops), ordering.lead(graph, b)
    if a.loops[:depth] != b.loops or level < depth - 1 or store.barriers != load.barriers:
        return False
    return distance < lead or (distance == lead and b.number < a.number)
