"""Replays a variant's launches under one scenario: all their programs, or a sample."""

from __future__ import annotations

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from theformalera import dtypes
from theformalera.core import hardware
from theformalera.core.execute.typings import constexprs_are_plain
from theformalera.core.obligations.launch import least_warps, refusal
from theformalera.core.program.steps import Launch, Pointer, Scalar, TorchStep
from theformalera.core.terms.core import Term
from theformalera.core.triton import compiler
from theformalera.core.triton.ir import Module, Type
from theformalera.errors import CompileError, Place, Unsupported
from theformalera.refute import hosts
from theformalera.refute.execute import floats, integers, slices
from theformalera.refute.execute.machine import Choices, Machine
from theformalera.refute.execute.slices import Depth
from theformalera.refute.state.memory import Chunk, Memory
from theformalera.refute.state.placement import MOST_INVERTED
from theformalera.refute.state.storage import Allocation
from theformalera.refute.state.world import Point, World
from theformalera.refute.tiles import (
    UNSURE,
    Array,
    Budget,
    ConcreteTile,
    Fault,
    Halt,
    Inconclusive,
    unsure,
)
from theformalera.results import Reason

_MOST_SHARERS = 64
_COMPILING = 1_500
"""What it costs to compile a kernel for one scenario."""


class Schedule(Enum):
    """Orders in which a GPU may run a launch's programs."""

    AT_ONCE = "when the programs run at once"
    FORWARD = "when the programs run in order"
    BACKWARD = "when the programs run in reverse order"


@dataclass(frozen=True)
class Effort:
    """How much work one launch of a replay may take, in the units of `Budget`."""

    programs: int = 6_000
    """No further program is started after this much."""
    coverage: int = 12_000
    """For finding what all the other programs write."""
    program: int = 40_000
    census: int = 0
    """For showing that no program of a launch too large for `coverage` writes some elements."""
    inverted: int = MOST_INVERTED
    """The most entries that are listed to find which one an address holds."""


@dataclass
class Trace:
    """What one program wrote, and what it read of writable buffers."""

    program: Point
    writes: dict[Allocation, Chunk]
    reads: dict[Allocation, list[tuple[Array, Place]]] = field(default_factory=dict)


class Extent(NamedTuple):
    """How much of its launches a replay ran."""

    programs: Mapping[int, tuple[Point, ...]]
    """For each stage that it reached, those that finished."""
    sampled_loops: frozenset[Place]


def module_for(launch: Launch, world: World, specialised: bool = True) -> Module:
    """The launch's IR, with its integers typed and specialised as Triton does for their values."""
    values = {n: world.number(term) for n, term in compiler.integer_arguments(launch).items()}
    wide = frozenset(n for n in compiler.may_widen(launch) if not -(2**31) <= values[n] < 2**31)
    ones = frozenset(n for n in compiler.may_specialise(launch) if specialised and values[n] == 1)
    fixed = {n: values[n] for n in compiler.free_constexprs(launch) if not _is_plain(launch)}
    if ones not in _REJECTED[launch]:
        try:
            return compiler.compile_launch(launch, wide, ones, fixed)
        except CompileError:
            _REJECTED[launch].add(ones)
    return compiler.compile_launch(launch, wide, fixed=fixed)


_is_plain = cache(constexprs_are_plain)


_REJECTED: dict[Launch, set[frozenset[str]]] = defaultdict(set)


def _spread_out(grid: Point, wanted: tuple[Point, ...], seed: int) -> Iterator[Point]:
    """Every program once: the wanted ones, the ends, their neighbours, then the rest."""
    last = tuple(n - 1 for n in grid)
    ends = [(0, 0, 0), last] if seed % 2 == 0 else [last, (0, 0, 0)]
    moved = [
        tuple(end if d == axis else 0 for d in range(3))
        for axis in range(3)
        for end in (1, last[axis])
    ]

    def rest() -> Iterator[Point]:
        count = math.prod(grid)
        for number in random.Random(seed).sample(range(count), min(count, 2**14)):
            yield _program(number, grid)

    seen = set()
    for group in (wanted, ends, moved, rest()):
        for program in group:
            if program not in seen and all(0 <= i < n for i, n in zip(program, grid, strict=True)):
                seen.add(program)
                yield program


def _program(number: int, grid: Point) -> Point:
    return number % grid[0], number // grid[0] % grid[1], number // (grid[0] * grid[1])


class Replay:
    """Raises `Halt` for a program that does something illegal. Otherwise holds the final memory."""

    def __init__(
        self,
        world: World,
        reading: Choices,
        effort: Effort,
        budget: Budget,
        depth: Depth = Depth.VALUES,
    ) -> None:
        self.world, self.reading, self.effort, self.budget = world, reading, effort, budget
        self.depth = depth
        self.memory = Memory(world, effort.inverted)
        self.machine: Callable[..., Machine] = Machine
        self.traces: dict[int, list[Trace]] = {}
        """For each launch, the programs that were run."""
        self.scouted: dict[int, list[Trace]] = {}
        """For a launch that was not run whole, where each of its programs writes."""
        self.hosted: dict[str, ConcreteTile] = {}
        """The results of host stages, by logical index."""
        self.synchronised: set[int] = set()
        self._needed: dict[tuple[int, Point], None] = {}
        self._like: tuple[Replay, Schedule] | None = None

    @property
    def schedule(self) -> Schedule:
        """The order that it was first run in."""
        return Schedule.FORWARD if self.synchronised else Schedule.AT_ONCE

    @property
    def extent(self) -> Extent:
        programs = {n: tuple(t.program for t in traces) for n, traces in self.traces.items()}
        return Extent(programs, frozenset(filter(None, self.memory.sampled)))

    def again(
        self, schedule: Schedule, memory: Memory | None = None, machine: type[Machine] = Machine
    ) -> Replay:
        """Run the same programs in another order, or on another memory or machine."""
        other = Replay(self.world, self.reading, self.effort, self.budget)
        other._like, other.memory, other.machine = (self, schedule), memory or other.memory, machine
        return other.run()

    def run(self) -> Replay:
        """Run the stages. If one reads what was left out of another, start again with that in."""
        for _ in range(len(self.world.variant.steps) - 1 if self._like is None else 0):
            try:
                self._stages()
            except Inconclusive:
                if self.memory.missed.keys() <= self._needed.keys():
                    raise
            if self.memory.missed.keys() <= self._needed.keys():
                return self
            # What was read of the programs that did run must still be there.
            stages = {stage for stage, _ in self.memory.missed}
            self._needed |= {
                (n, t.program): None for n in sorted(stages) for t in self.traces.get(n, ())
            }
            self._needed |= self.memory.missed
            self.memory.reset()
        return self._stages()

    def module(self, launch: Launch) -> Module:
        return module_for(launch, self.world)

    def host(self, stage: int, step: TorchStep) -> None:
        hosts.run(step, stage, self.memory, self.hosted)

    def _stages(self) -> Replay:
        for stage, step in enumerate(self.world.variant.steps):
            try:
                if not isinstance(step, TorchStep):
                    self._launch(stage, step)
                else:
                    self.host(stage, step)
                    hosts.tell(step, self.world, self.hosted)
            except Halt as halt:
                raise Halt(replace(halt.fault, stage=stage)) from None
        return self

    def _arguments(self, launch: Launch, module: Module) -> list[ConcreteTile]:
        types = module.functions[module.entry][0].types
        return [
            self._argument(launch.arguments[n], t)
            for n, t in zip(module.parameters, types, strict=True)
        ]

    def _argument(self, argument: Any, kind: Type) -> ConcreteTile:
        if isinstance(argument, Pointer):
            if argument.buffer.views and kind.bytes != dtypes.BYTES[argument.buffer.dtype]:
                raise Unsupported("a pointer to elements of another size than its tensor's")
            start = np.int64(self.world.number(argument.offset))
            return ConcreteTile(start, base=np.int64(self.memory.number(argument.buffer)))
        assert isinstance(argument, Scalar)
        value = argument.value
        if value is None:
            return ConcreteTile(
                self.memory.junk(kind), self.memory.garbage("an argument declared unused")
            )
        if kind.is_float:
            if isinstance(value, Term):
                return floats.number(self.world.number(value))
            return floats.number(self.reading.literal(float(value)))
        number = int(self.world.number(value) if isinstance(value, Term) else value)
        if kind.bits > 1 and not -(2 ** (kind.bits - 1)) <= number < 2 ** (kind.bits - 1):
            raise Inconclusive("an argument that does not fit its declared type")
        return ConcreteTile(integers.wrap(np.int64(number), kind.bits))

    def _trace(
        self, machine: Machine, stage: int, program: Point, arguments: list[ConcreteTile]
    ) -> Trace:
        memory = machine.memory
        memory.begin(stage, program)
        with self.world.charging(Budget(self.effort.program, self.budget)) as budget:
            machine.run(program, arguments, budget)
        self.budget.spend(4)
        writes = {storage: own.settled() for storage, own in memory.own.items() if own.chunks}
        return Trace(program, writes, memory.reads)

    def _scouting(
        self, machine: Machine, stage: int, arguments: list[ConcreteTile], work: int
    ) -> Iterator[Trace | None]:
        """What each program writes. Ends with None as soon as that looks like too much work."""
        scout = Machine(machine.module, machine.grid, self.memory, self.reading, Depth.WRITES)
        count, start = math.prod(machine.grid), self.budget.spent
        try:
            for number in range(count):
                yield self._trace(scout, stage, _program(number, machine.grid), arguments)
                if (self.budget.spent - start) * count > work * (number + 1):
                    raise Inconclusive
        except Inconclusive:
            self.budget.spend(0)
            yield None

    def _coverage(
        self, machine: Machine, stage: int, arguments: list[ConcreteTile]
    ) -> list[Trace] | None:
        work = self.effort.coverage * (4 if stage < len(self.world.variant.steps) - 1 else 1)
        traces = list(self._scouting(machine, stage, arguments, work)) if work else [None]
        return None if traces[-1] is None else [trace for trace in traces if trace]

    def _census(self, machine: Machine, arguments: list[ConcreteTile]) -> None:
        """Find which of the probed elements no program of the only launch writes."""
        world, untouched = self.world, dict[Allocation, Array]()
        for storage in self.memory.storages:
            for view in (view for view in storage.buffer.views if view.after is not None):
                if 0 not in (shape := world.numbers(view.tensor.shape)):
                    found = world.address(storage.buffer, view, world.probes(shape))
                    earlier: Array = untouched.get(storage, found)
                    untouched[storage] = np.union1d(earlier, found)
        for trace in self._scouting(machine, 0, arguments, self.effort.census):
            if trace is None:
                return
            for storage in untouched.keys() & trace.writes.keys():
                written, left = trace.writes[storage].addresses, untouched[storage]
                lo, hi = np.searchsorted(left, (written[0], written[-1] + 1))
                hit = written[np.searchsorted(written, left[lo:hi])] == left[lo:hi]
                if hit.any():
                    untouched[storage] = np.delete(left, lo + np.flatnonzero(hit))
        self.memory.untouched = untouched

    def _launch(self, stage: int, launch: Launch) -> None:
        grid = self.world.numbers(launch.axes)
        if 0 in grid:
            return
        if text := refusal(launch) or hardware.gpu().grid_fault(grid, least_warps(launch)):
            raise Halt(Fault(Reason.GRID, text, compiler.definition(launch.kernel)))
        module, memory = self.module(launch), self.memory
        if not set(module.parameters) >= compiler.free_constexprs(launch):
            self.budget.spend(_COMPILING)
        machine = self.machine(module, grid, memory, self.reading, self.depth)
        arguments, count = self._arguments(launch, module), math.prod(grid)
        synchronised = slices.dependencies(module).synchronises
        schedule = Schedule.FORWARD if synchronised else Schedule.AT_ONCE
        traces = self.traces[stage] = []
        held: list[tuple[Allocation, Chunk]] = []

        def start(program: Point) -> None:
            traces.append(self._trace(machine, stage, program, arguments))
            for storage, chunk in traces[-1].writes.items():
                atomic = memory.atomic(chunk.sites)
                if schedule is not Schedule.AT_ONCE or atomic.any():
                    memory.shared[storage].chunks.append(chunk)
                else:
                    held.append((storage, chunk))

        if self._like is not None:
            like, schedule = self._like
            programs = sorted((t.program for t in like.traces[stage]), key=lambda p: p[::-1])
            for program in programs[:: -1 if schedule is Schedule.BACKWARD else 1]:
                start(program)
        else:
            scenario, limit = self.world.scenario, self.budget.spent + self.effort.programs
            wanted = (*scenario.programs, *(p for n, p in self._needed if n == stage))
            order = _spread_out(grid, wanted, scenario.seed)
            if synchronised:
                self.synchronised.add(stage)
                order = (_program(number, grid) for number in range(count))
            hosted = any(isinstance(s, TorchStep) for s in self.world.variant.steps[stage:])
            if synchronised or hosted:
                limit += 8 * self.effort.programs
            for program in order:
                start(program)
                # The other end of the grid is worth a program too, unless programs are very dear.
                least = len(wanted) or 1 + (self.budget.spent < limit + 2 * self.effort.programs)
                if self.budget.spent > limit and len(traces) >= least:
                    break
            work = (self.budget.spent - limit + self.effort.programs) // len(traces)
            memory.most_missed = min(
                memory.most_missed, 1 + 2 * self.effort.programs // max(work, 1)
            )
        others: list[Trace] | None = []
        if len(traces) < count:
            if synchronised:
                raise Inconclusive("programs that wait for each other cannot be sampled")
            full = self.depth is Depth.VALUES
            known = self.scouted.get(stage) if stage == 0 else None
            others = known or (self._coverage(machine, stage, arguments) if full else None)
            self.scouted[stage] = others or []
            alone = len(self.world.variant.steps) == 1
            if others is None and alone and self.effort.census:
                self._census(machine, arguments)
            for program in _sharers(traces, others or []) if self._like is None else ():
                start(program)
        for storage, chunk in held:
            memory.shared[storage].chunks.append(chunk)
        self._leave_unknown(launch, stage, others)
        memory.settle()

    def _leave_unknown(self, launch: Launch, stage: int, others: list[Trace] | None) -> None:
        """Mark what the programs that were not run may have written."""
        memory, ran = self.memory, {trace.program for trace in self.traces[stage]}
        for trace in others or ():
            for storage, chunk in trace.writes.items() if trace.program not in ran else ():
                unknown = unsure(storage.type).full(chunk.addresses.shape)
                memory.shared[storage].chunks.append(replace(chunk, values=unknown))
        if others is not None:
            return
        for storage in (memory.storages[memory.number(buffer)] for buffer in launch.buffers):
            if storage.writable:
                memory.hazy.add(storage)
                if memory.shared[storage].chunks:
                    # A plain store of this launch stands: another to its address would be a race.
                    chunk = memory.shared[storage].settled()
                    stale = np.array([site.stage != stage for site in memory.sites])[chunk.sites]
                    doubt = np.where(stale | memory.atomic(chunk.sites), UNSURE, 0)
                    memory.shared[storage].chunks = [
                        replace(chunk, values=chunk.values.tainted(doubt))
                    ]


def _sharers(ran: list[Trace], everyone: list[Trace]) -> list[Point]:
    """The programs not yet run that write what the first program with a rival reads or writes."""
    done = {trace.program for trace in ran}
    waiting = [trace for trace in everyone if trace.program not in done]
    written = {}
    for storage in dict.fromkeys(storage for trace in waiting for storage in trace.writes):
        parts = [
            (t.writes[storage].addresses, n) for n, t in enumerate(waiting) if storage in t.writes
        ]
        addresses = np.concatenate([a for a, _ in parts])
        owners = np.concatenate([np.full(a.shape, n) for a, n in parts])
        order = np.argsort(addresses, kind="stable")
        written[storage] = addresses[order], owners[order]
    for trace in ran:
        for storage, (addresses, owners) in written.items():
            mine = [a for a, _ in trace.reads.get(storage, ())]
            mine += [trace.writes[storage].addresses] if storage in trace.writes else []
            for touched in mine:
                lo, hi = (np.searchsorted(addresses, touched, side) for side in ("left", "right"))
                if (hi > lo).any():
                    lane = np.argmax(hi > lo)
                    return [waiting[n].program for n in owners[lo[lane] : hi[lane]][:_MOST_SHARERS]]
    for addresses, owners in written.values():
        twins = np.flatnonzero(addresses[1:] == addresses[:-1])
        if twins.size:
            shared = owners[addresses == addresses[twins[0]]]
            return [waiting[n].program for n in shared[:_MOST_SHARERS]]
    return []
