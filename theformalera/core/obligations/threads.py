"""Shows that one program's threads reach each element in the source's order.

Triton promises no order between a program's accesses. A pair that may meet is first tried by rules
that hold of every build. What is left is settled on each build that the launch may run.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from theformalera.core.execute.effects import Effects
from theformalera.core.hardware import ALIGNED, gpu, warp_threads
from theformalera.core.memory.access import Access, Kind
from theformalera.core.obligations.conflicts import Conflict, conflicts
from theformalera.core.outcome import Gap, Inferred
from theformalera.core.terms import ints
from theformalera.core.terms.core import Term, var
from theformalera.core.terms.logic import FALSE, TRUE, all_of, any_of, ne, not_
from theformalera.core.terms.rewrite import assign
from theformalera.core.threads import builds, copies, ordering
from theformalera.core.threads.graph import DESCRIBED, Graph, Node
from theformalera.core.threads.layouts import Scope
from theformalera.core.threads.lowering import Build, compiled, simplified
from theformalera.core.triton.ir import Trail
from theformalera.errors import Unsupported
from theformalera.results import Reason

_PLAIN = ("tt.load", "tt.store")
_MOST_BUILDS = 400
_MOST_UNALIGNED = 24
"""If it would take more builds than this to try every pointer unaligned, none is."""


@dataclass(frozen=True)
class ThreadGap(Gap):
    """A pair of one program's accesses that was not shown to be ordered."""


def gaps(effects: Effects) -> Iterator[Gap]:
    if effects.memory.sharing.turns:
        source = simplified(effects.module)
        effects.infer(builds.relied_on(effects.step, effects.launch, source, {"num_ctas"}))
    if found := sorted(conflicts(effects), key=lambda pair: pair.first.kind is Kind.LOAD):
        trails = (access.trail for pair in found for access in (pair.first, pair.second))
        is_gluon = effects.launch.kernel.is_gluon()
        if is_gluon or not effects.memory.unrolled.isdisjoint(trails):
            where = "a Gluon kernel" if is_gluon else "a loop that strikes out maxima"
            yield _gap(found[0], TRUE, f"in {where}", "reach each element only once there")
            return
        try:
            yield from itertools.islice(_Threads(effects).gaps(found), 1)
        except Unsupported as error:
            yield _gap(found[0], TRUE, f"in {error.construct.rstrip(',')}")


def _gap(conflict: Conflict, condition: Term, build: str, advice: str = "") -> ThreadGap:
    first, second = conflict.first, conflict.second
    does, did = ("load" if a.kind is Kind.LOAD else "store" for a in (second, first))
    line = f" at line {first.place.line}" if first.place else ""
    when = "" if conflict.in_order else " in an earlier iteration"
    message = (
        f"no order is shown between this {does} of {first.buffer.name} and another thread's "
        f"{did}{line}{when} {build}: " + (advice or f"put tl.debug_barrier() before this {does}")
    )
    return ThreadGap(Reason.RACE, message, second.place, (all_of(conflict.meeting, condition),))


class _Threads:
    def __init__(self, effects: Effects) -> None:
        self.effects, self.launch = effects, effects.launch
        self.source = simplified(effects.module)
        self.options = builds.possible(self.launch, self.source)
        self.reshaped = self.source.reshaped
        self._count = 0

    @cached_property
    def entered(self) -> frozenset[Trail]:
        """The loops that run at least once whenever they are reached."""
        runs = self.effects.memory.loops
        idle = {trail for trail, context, once in runs.values() if not context.proves(once)}
        return frozenset() if self.reshaped else frozenset(r[0] for r in runs.values()) - idle

    @cached_property
    def alignments(self) -> builds.Alignments:
        return builds.Alignments(self.launch, self.source, self.effects.context)

    def gaps(self, found: list[Conflict]) -> Iterator[Gap]:
        found = [conflict for conflict in found if not self._is_whole_use(conflict)]
        if not found:
            return
        relied = {"num_ctas"}
        for build in self.options:
            left = [conflict for conflict in found if not self._is_barred(conflict, build)]
            if not all(map(self._has_no_spares, left)):
                relied.add("num_warps")
            left = [conflict for conflict in left if not self._has_no_spares(conflict, build)]
            if left:
                relied.add("num_stages")
                yield from self._compiled_gaps(left, build)
        self.effects.infer(builds.relied_on(self.effects.step, self.launch, self.source, relied))

    def _lone(self, conflict: Conflict) -> tuple[Node, Node] | None:
        """The load and the store, if they meet only in one lane of one iteration."""
        if conflict.first.kind is not Kind.LOAD or not conflict.in_order:
            return None
        loads, stores = (_nodes(self.source, a) for a in (conflict.first, conflict.second))
        astray = all_of(conflict.ever, not_(all_of(conflict.same_iteration, conflict.same_lane)))
        if len(loads) == len(stores) == 1 and conflict.never(astray):
            return loads[0], stores[0]
        return None

    def _is_whole_use(self, conflict: Conflict) -> bool:
        """Whether the one copy of a loaded lane that matters is the one that is stored back."""
        return (pair := self._lone(conflict)) is not None and copies.feeds_only(*pair)

    def _is_dependent(self, conflict: Conflict) -> bool:
        return (pair := self._lone(conflict)) is not None and copies.depends(pair[1], pair[0])

    def _has_no_spares(self, conflict: Conflict, build: Build | None = None) -> bool:
        """Whether each lane is loaded once, by one thread, and its store waits for that.

        Side condition: the tile has a lane for each thread. Triton then neither gives a lane to
        two threads nor repeats the load in another layout.
        """
        build = build or Build(num_warps=gpu().most_warps)
        size = math.prod(int(lane.hi) + 1 for lane in conflict.first.lanes)
        return build.num_ctas == 1 and size >= build.threads and self._is_dependent(conflict)

    def _is_barred(self, conflict: Conflict, build: Build) -> bool:
        """Whether the kernel's own barriers order the pair. They also stop a loop's pipelining.

        An access that is gone from `source` is dead, or a load that an equal one stands for.
        """
        firsts, seconds = (_nodes(self.source, a) for a in (conflict.first, conflict.second))
        open_ = []
        for a, b in itertools.product(firsts, seconds):
            if build.num_ctas > 1 or _is_async(conflict, a, b):
                return conflict.never(conflict.ever)
            open_.append(self._unordered(conflict, a, b, Scope.CTA))
        if conflict.first is conflict.second and not any(n.name in DESCRIBED for n in firsts):
            open_ = [all_of(when, not_(conflict.same_lane)) for when in open_]
        return conflict.never(any_of(*open_))

    def _unordered(self, conflict: Conflict, a: Node, b: Node, scope: Scope) -> Term:
        """When some path from one to the other has no wait of this scope."""

        def turns(fixed: tuple[Node, ...], counted: Node | None) -> set[int]:
            ways = ordering.ways(a, fixed, counted, self.entered).get(b, ())
            return {way.turns for way in ways if way.waits < scope}

        depth, trails = conflict.depth, self._loops(conflict)
        shared = a.loops[:depth]
        if self.reshaped or shared != b.loops[:depth] or [n.trail for n in shared] != trails:
            return conflict.ever if turns((), None) else FALSE
        found = [conflict.same_iteration] if turns(shared, None) else []
        for level, loop in enumerate(shared):
            if apart := turns(shared[:level], loop) - {0}:
                found.append(conflict.carried(level, adjacent=ordering.FAR not in apart))
        return any_of(*found)

    def _compiled_gaps(self, left: list[Conflict], options: Build) -> Iterator[Gap]:
        for build, when in self.alignments.builds(options, aligned=True):
            yield from self._open(left, build, when)
        if pointers := self.alignments.pointers(options):
            try:
                others = list(self.alignments.builds(options, aligned=False))
            except Unsupported:
                others = []
            few = 0 < len(others) * len(self.options) <= _MOST_UNALIGNED
            if not few or any(gap for other in others for gap in self._open(left, *other)):
                text = f"{{}} starts at a multiple of {ALIGNED} bytes"
                self.effects.infer(
                    [
                        Inferred(text.format(name), TRUE, self.effects.step, name)
                        for name in sorted(pointers)
                    ]
                )

    def _open(self, left: list[Conflict], build: Build, when: Term) -> Iterator[Gap]:
        self._count += 1
        if self._count > _MOST_BUILDS:
            raise Unsupported(f"a launch with over {_MOST_BUILDS} builds that matter")
        graph = compiled(self.effects.module, build)
        for conflict in left:
            condition = all_of(when, self._racing(conflict, graph, build))
            if not conflict.never(condition):
                yield self._explained(conflict, condition, replace(build, divisors=()))

    def _explained(self, conflict: Conflict, condition: Term, build: Build) -> Gap:
        advice = ""
        if build.num_ctas > 1:
            advice = "tl.debug_barrier() does not order one CTA with another"
        elif any(node.name in DESCRIBED for node in _nodes(self.source, conflict.first)):
            advice = "a descriptor's access may still be under way at tl.debug_barrier()"
        shown = f"with {builds.described(build)}"
        if (build,) not in builds.expected(self.launch, self.source):
            shown += " (bind the options if the launch never has these)"
        return _gap(conflict, condition, shown, advice)

    def _racing(self, conflict: Conflict, graph: Graph, build: Build) -> Term:
        """When a build may make the pair in the other order."""
        firsts, seconds = (_nodes(graph, a) for a in (conflict.first, conflict.second))
        if not firsts or not seconds:
            return conflict.ever
        once = len(firsts) == 1 and firsts[0].layout and not copies.used_copies(graph, firsts[0])
        if once and self._is_dependent(conflict):
            return FALSE
        if self._is_moved(conflict, graph, firsts, seconds):
            return conflict.ever
        pairs = itertools.product(firsts, seconds)
        return any_of(*(self._reversed(conflict, graph, build, a, b) for a, b in pairs))

    def _is_moved(
        self, conflict: Conflict, graph: Graph, firsts: list[Node], seconds: list[Node]
    ) -> bool:
        """Whether the build may not make the pair in the source's order even in one thread."""
        shared = set(self._loops(conflict)) & graph.loops
        for access, nodes in ((conflict.first, firsts), (conflict.second, seconds)):
            within = self.reshaped or 0 < len(access.counters) == conflict.depth
            for node in nodes:
                stays = shared.issubset(loop.trail for loop in node.loops)
                if not stays or (within and ordering.may_be_early(graph, node)):
                    return True
        reached = (ordering.ways(a, (), None, frozenset()) for a in firsts)
        return not any(b in ways for ways in reached for b in seconds)

    def _loops(self, conflict: Conflict) -> list[Trail]:
        """Those that both accesses are in."""
        loops = self.effects.memory.loops
        return [loops[counter][0] for counter in conflict.first.counters[: conflict.depth]]

    def _reversed(self, conflict: Conflict, graph: Graph, build: Build, a: Node, b: Node) -> Term:
        if _is_async(conflict, a, b):
            return conflict.ever
        if a.name not in _PLAIN and gpu().is_amd:
            return conflict.ever
        if a.name not in _PLAIN:
            # A copy to shared memory is waited for, by all, in the iteration that reads it.
            return conflict.ever if build.num_ctas > 1 else FALSE
        unbarred = self._unordered(conflict, a, b, Scope.CTA)
        if not (a.layout and a.layout.is_plain and b.layout and b.layout.is_plain):
            return unbarred if build.num_ctas == 1 else conflict.ever
        x = ints.lift(a.layout.owner(conflict.earlier.lanes))
        y = ints.lift(b.layout.owner(conflict.second.lanes))
        spares = copies.used_copies(graph, a) | copies.used_copies(graph, b)

        def apart(size: int) -> Term:
            """When they are not in one group of so many threads."""
            return TRUE if spares >= size else ne(x // size, y // size)

        in_warp = unbarred
        if _may_alias(conflict, a, b):
            in_warp = self._unordered(conflict, a, b, Scope.WARP)
        return any_of(
            all_of(in_warp, apart(1)),
            all_of(unbarred, apart(warp_threads())),
            all_of(conflict.ever, apart(build.threads // build.num_ctas)),
        )


def _nodes(graph: Graph, access: Access) -> list[Node]:
    """The operations that may have been made from an access."""
    shape = tuple(int(lane.hi) + 1 for lane in access.lanes)
    strays = (node for node in graph.strays if node.shape == shape or node.name in DESCRIBED)
    return [*graph.accesses.get(access.trail, ()), *strays]


def _is_async(conflict: Conflict, a: Node, b: Node) -> bool:
    """Whether a store must reach a descriptor's unit, or come from it. No barrier sees to that."""
    return conflict.first.kind is Kind.STORE and not DESCRIBED.isdisjoint((a.name, b.name))


def _may_alias(conflict: Conflict, a: Node, b: Node) -> bool:
    """Whether the distance between a thread's two addresses differs from thread to thread.

    The assembler then keeps the two in order, and a warp that has just exchanged values makes
    them together. At a fixed distance it knows that the thread's own never meet, and swaps them.
    Side condition: the addresses are linear in the lanes, so one register stands for all.
    """
    for access in (conflict.first, conflict.second):
        atoms = {atom for product in access.address.poly for atom in product} - {*access.lanes}
        if any(not atom.free.isdisjoint(access.lanes) for atom in atoms):
            return False
    thread = var("thread", 0, warp_threads() - 1)

    def address(access: Access, node: Node) -> Term:
        assert node.layout is not None
        lanes = node.layout.first_lane(thread, len(access.lanes))
        return assign(access.lanes, tuple(map(ints.lift, lanes)))(access.address)

    return thread in (address(conflict.first, a) - address(conflict.second, b)).free
