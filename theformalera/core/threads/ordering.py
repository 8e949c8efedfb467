"""What a program's threads wait for on the way from one access to another."""

from __future__ import annotations

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from theformalera.core.hardware import gpu
from theformalera.core.threads.copies import is_carried, is_local
from theformalera.core.threads.graph import ACCESSES, BARRIERS, Graph, Node
from theformalera.core.threads.layouts import Scope, exchange, scope_of
from theformalera.core.triton.ir import Trail

FAR = 2
"""Iterations this far apart have a whole one between them."""

_QUIET = ("scf.", "cf.", "tt.call", "tt.return", "tt.load", "tt.store", "llvm.intr.assume", "ub.")


class Way(NamedTuple):
    """A kind of path."""

    turns: int
    """How often it goes round the loop in question, up to `FAR`."""
    waits: Scope
    """Who is sure to wait for each other on it."""
    unsure: bool
    """The compiler may have put a barrier on it."""


def waits(node: Node) -> Scope:
    """On AMD's GPUs, an exchange of values need not wait for accesses to global memory."""
    if node.name in BARRIERS:
        # The pipeliner leaves a loop alone only if it can see the barrier.
        hidden = any(outer.name == "tt.call" for outer in node.around)
        split = any("tt.warp_specialize" in loop.op.attributes for loop in node.loops)
        hidden = hidden and any(map(may_be_pipelined, node.loops))
        return Scope.THREAD if split or hidden else Scope.CTA
    return Scope.THREAD if gpu().is_amd else _exchanges(node)


def _exchanges(node: Node) -> Scope:
    """Threads that exchange values must wait for each other, however that is compiled."""
    source, target = node.layouts[0], node.layouts[-1]
    if source is None or target is None:
        return Scope.THREAD
    if node.name in ("tt.reduce", "tt.scan"):
        return scope_of(source.along(node.op.attributes["axis"]))
    return exchange(source, target) if node.name == "ttg.convert_layout" else Scope.THREAD


def may_be_pipelined(loop: Node) -> bool:
    asks = any(node.op.attributes.get("tt.num_stages", 1) > 1 for node in _whole(loop))
    return asks or takes_stages(loop)


def takes_stages(loop: Node) -> bool:
    """Whether it has a product or a descriptor, and so gets the launch's stages unasked."""
    return any(node.name.startswith(("tt.dot", "tt.descriptor")) for node in _whole(loop))


@cache
def _whole(loop: Node) -> set[Node]:
    inside, stack = {loop}, [loop]
    while stack:
        ahead = {edge.node for edge in stack.pop().following if loop in edge.node.around}
        stack += ahead - inside
        inside |= ahead
    return inside


def _may_wait(node: Node) -> bool:
    """Whether the compiler may make all warps wait here, though the source does not."""
    if node.name == "tt.reduce":
        return node.layout is None or _exchanges(node) is Scope.CTA
    if node.name == "ttg.convert_layout":
        return None in node.layouts or _exchanges(node) is not Scope.THREAD
    return not (is_local(node) or node.name in BARRIERS or node.name.startswith(_QUIET))


@cache
def _effect(node: Node) -> tuple[Scope, bool]:
    return waits(node), _may_wait(node)


@cache
def ways(
    start: Node, fixed: tuple[Node, ...], counted: Node | None, entered: frozenset[Trail]
) -> dict[Node, set[Way]]:
    """The paths to each access on which no `fixed` loop goes round, and no `entered` is skipped."""
    seen: dict[Node, set[Way]] = defaultdict(set)
    stack = [(start, Way(0, Scope.THREAD, False))]
    while stack:
        node, way = stack.pop()
        for target, repeats, skips in node.following:
            if repeats in fixed or (skips is not None and skips.trail in entered):
                continue
            scope, unsure = _effect(target)
            turns = min(way.turns + (repeats is not None and repeats is counted), FAR)
            longer = Way(turns, max(way.waits, scope), way.unsure or unsure)
            if longer not in seen[target]:
                seen[target].add(longer)
                stack.append((target, longer))
    return {node: found for node, found in seen.items() if node.name in ACCESSES}


def may_be_early(graph: Graph, node: Node) -> bool:
    """Whether it may be made for a later iteration, even if none is made before the loop."""
    if lead(graph, node) or (node.name not in ("tt.load", "tt.store") and bool(node.loops)):
        return True
    return node.name == "tt.load" and is_carried(node) and may_be_pipelined(node.loops[-1])


def lead(graph: Graph, node: Node) -> int:
    """How many iterations early an access is made: a pipelined loop makes so many beforehand."""
    if not node.loops:
        return 0
    loop = node.loops[-1]
    copies = graph.accesses[node.trail]
    return sum(copy.number < loop.number and copy.loops == node.loops[:-1] for copy in copies)
