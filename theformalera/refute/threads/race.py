"""Swaps two accesses that threads race to make, and looks for an output that changes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from theformalera.core.hardware import ALIGNED, warp_threads
from theformalera.core.program.steps import Launch
from theformalera.core.threads import builds
from theformalera.core.threads.graph import Graph
from theformalera.core.threads.lowering import Build, compiled, simplified
from theformalera.core.triton import compiler
from theformalera.errors import Unsupported
from theformalera.refute import races
from theformalera.refute.replay import Replay, module_for
from theformalera.refute.state.world import World
from theformalera.refute.threads.rivals import (
    Meeting,
    Rivals,
    is_laid_out,
    meetings,
    owners,
    rivals,
)
from theformalera.refute.threads.swaps import Swap, Swapped
from theformalera.refute.threads.touches import Counted, Runner, Touch, Watcher
from theformalera.refute.tiles import Array, Fault, Halt, Inconclusive
from theformalera.refute.wording import at_line, program_text
from theformalera.results import Reason

_MOST_PROGRAMS = 3
_MOST_SWAPS = 8


@dataclass(frozen=True, eq=False)
class Race:
    swap: Swap
    account: str
    """Who races, and for what."""
    entry: tuple[int, int]
    """The storage and the address of an output that the swap changes."""
    fault: Fault


def find(replay: Replay) -> Race | None:
    """Runs a finished replay's programs again: once to watch them, and twice for each swap."""
    watched = Counted(replay.world, replay.effort.inverted)
    replay.again(replay.schedule, watched, Watcher)
    for stage, traces in replay.traces.items():
        runners = ((stage, trace.program) for trace in traces)
        met = ((r, list(meetings(watched.touches.get(r, [])))) for r in runners)
        for runner, pairs in itertools.islice((item for item in met if item[1]), _MOST_PROGRAMS):
            for options in _builds(replay.world, stage):
                each = (_shown(replay, runner, pairs, *option) for option in options)
                if len(found := list(itertools.takewhile(bool, each))) == len(options):
                    return found[0]
    return None


def _builds(world: World, stage: int) -> Iterator[list[tuple[Graph, Build]]]:
    """Lists of builds for these arguments, on aligned tensors. Some build of each is launched."""
    launch = world.variant.steps[stage]
    assert isinstance(launch, Launch)
    module = module_for(launch, world)
    with suppress(Unsupported):
        source = simplified(module)
        known = dict.fromkeys(sorted(builds.alignable(launch, source)), ALIGNED)
        for name in sorted(compiler.integer_arguments(launch).keys() & source.parameters.keys()):
            choices = builds.divisors(launch, name).items()
            known[name] = next(divisor for divisor, when in choices if world.number(when))
        for options in builds.expected(launch, source):
            every = (replace(build, divisors=tuple(known.items())) for build in options)
            yield [(compiled(module, build), build) for build in every]


def _shown(
    replay: Replay, runner: Runner, pairs: list[Meeting], graph: Graph, build: Build
) -> Race | None:
    # What other warps would store with a spare copy must not reach a later step.
    is_last = runner[0] == len(replay.world.variant.steps) - 1
    racing = (found for meeting in pairs for found in rivals(graph, build, *meeting))
    usable = (r for r in racing if r.warp is None or (is_last and _stores(graph, r.warp)))
    for pair in itertools.islice(usable, _MOST_SWAPS):
        swap = Swap(runner, pair.first, pair.second, pair.addresses)
        usual = Swapped(replay.world, swap, None, replay.effort.inverted)
        other = Swapped(replay.world, swap, usual, replay.effort.inverted)
        try:
            for memory in (usual, other):
                replay.again(replay.schedule, memory, Watcher)
        except (Halt, Inconclusive):
            replay.budget.spend(0)
            continue
        among = None
        if pair.warp is not None:
            among = _left_by_warp(graph, pair, usual.touches[runner], other.touches[runner])
        if change := races.changed_output(usual, other, among):
            number, address, x, y = change
            account = _account(usual, runner, build, pair)
            effect = f"{usual.storages[number].name(address)} is then {y} instead of {x}"
            text = f"{account}: {effect}; {_advice(build, pair)}"
            fault = Fault(
                Reason.RACE, text, pair.second.place, runner[0], (runner[1],), between_threads=True
            )
            return Race(swap, account, (number, address), fault)
    return None


def _stores(graph: Graph, warp: int) -> bool:
    stores = (node.layout for node in graph.nodes if node.name == "tt.store")
    return any(layout and not layout.spare & warp * warp_threads() for layout in stores)


def _left_by_warp(
    graph: Graph, pair: Rivals, usual: list[Touch], swapped: list[Touch]
) -> dict[int, Array]:
    """The addresses at which a run in which every warp has the spare copy is right for one warp.

    It is the last to store there, or would have been the only one. None, if the other warps' stores
    are read back.
    """
    load = pair.second if pair.first.stores else pair.first
    start = next(
        n for n, t in enumerate(swapped) if (t.storage, t.turn) == (load.storage, load.turn)
    )
    if any(first.stores and not second.stores for first, second, _ in meetings(swapped[start:])):
        return {}

    def last(touches: list[Touch], storage: int) -> tuple[Array, Array]:
        """What the warp stores last, and what any stores."""
        mine = every = np.empty(0, np.int64)
        for touch in (t for t in touches if t.stores and t.storage == storage):
            nodes = graph.accesses.get(touch.trail, [])
            own = np.full(touch.addresses.shape, is_laid_out(nodes))
            for node in nodes if is_laid_out(nodes) else ():
                own &= owners(node, touch) // warp_threads() == pair.warp
            mine = np.setdiff1d(np.union1d(mine, touch.addresses[own]), touch.addresses[~own])
            every = np.union1d(every, touch.addresses)
        return mine, every

    among = {}
    for storage in {touch.storage for touch in (*usual, *swapped) if touch.stores}:
        (before, _), (after, every) = last(usual, storage), last(swapped, storage)
        among[storage] = np.union1d(after, np.setdiff1d(before, every))
    return among


def _account(memory: Counted, runner: Runner, build: Build, pair: Rivals) -> str:
    first, second = pair.first, pair.second
    element = memory.storages[first.storage].name(int(pair.addresses[0]))
    program = program_text(runner[1], memory.world.variant.steps[runner[0]])
    does, did = ("store" if touch.stores else "load" for touch in (second, first))
    loops = zip(first.iterations, second.iterations, strict=False)
    when = " in an earlier iteration" * any(a[0] == b[0] and a != b for a, b in loops)
    start = f"in program {program} with {builds.described(build)}, thread {pair.threads[1]}"
    how = "is pipelined to" if pair.early else "may"
    rival = f"thread {pair.threads[0]} {did}s it{when}{at_line(first.place, second.place)}"
    return f"{start} {how} {does} {element} before {rival}"


def _advice(build: Build, pair: Rivals) -> str:
    if pair.early:
        return "give the loop num_stages=1, or put tl.debug_barrier() in it"
    if build.num_ctas > 1:
        return "launch with num_ctas=1, since tl.debug_barrier() orders only one CTA's threads"
    return f"put tl.debug_barrier() before this {'store' if pair.second.stores else 'load'}"
