"""Records each load and store that a replay's programs make of a buffer that may be written."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from theformalera.core.threads.graph import ATOMICS, BARRIERS, LOOPS
from theformalera.core.triton.ir import Op, Region, Trail
from theformalera.errors import Place
from theformalera.refute.execute.access import Window
from theformalera.refute.execute.machine import Machine, Scope, Values
from theformalera.refute.state.memory import Memory
from theformalera.refute.state.storage import Allocation
from theformalera.refute.state.world import Point, World
from theformalera.refute.tiles import Array, Budget, ConcreteTile, spread

Runner = tuple[int, Point]
"""A step, and one of its programs."""


@dataclass(frozen=True, eq=False)
class Touch:
    """One run of a load or a store, on one buffer."""

    stores: bool
    trail: Trail
    place: Place | None
    iterations: tuple[tuple[Trail, int], ...]
    """Each loop that it is in, and which iteration."""
    barriers: int
    """How many of the kernel's own the program has passed."""
    storage: int
    turn: int
    """How many accesses the program has made to that storage before."""
    lanes: tuple[Array, ...]
    addresses: Array


class Counted(Memory):
    """Numbers each program's accesses to each storage, alike in a replay and in the interpreter."""

    def __init__(self, world: World, inverted: int) -> None:
        super().__init__(world, inverted)
        self.runner: Runner | None = None
        """None while a program is run a second time, only to see where it writes."""
        self._begun: set[Runner] = set()
        self.turns: Counter[Allocation] = Counter()
        self.touches: dict[Runner, list[Touch]] = {}
        """Filled by a `Watcher`, less the storages that an atomic or a descriptor reaches."""

    def begin(self, stage: int, program: Point) -> None:
        super().begin(stage, program)
        self.runner = None if (stage, program) in self._begun else (stage, program)
        self._begun.add((stage, program))
        self.turns = Counter()

    def load(self, storage: Allocation, addresses: Array, place: Place | None) -> ConcreteTile:
        self.turns[storage] += 1
        return super().load(storage, addresses, place)

    def store(self, storage: Allocation, *arguments: Any, **keywords: Any) -> None:
        self.turns[storage] += 1
        super().store(storage, *arguments, **keywords)


class Watcher(Machine):
    memory: Counted

    def run(self, program: tuple[int, ...], arguments: Values, budget: Budget) -> None:
        self._calls: Trail = ()
        self._loops: list[tuple[Op, Trail, int]] = []
        self._barriers = 0
        self._touches: list[Touch] = []
        self._unseen: set[Allocation] = set()
        super().run(program, arguments, budget)
        seen = (t for t in self._touches if self.memory.storages[t.storage] not in self._unseen)
        if self.memory.runner is not None:
            self.memory.touches[self.memory.runner] = list(seen)

    def region(self, region: Region, arguments: Values, scope: Scope) -> Values:
        if self._loops and region is self._loops[-1][0].regions[0]:
            op, trail, iteration = self._loops[-1]
            self._loops[-1] = op, trail, iteration + 1
        return super().region(region, arguments, scope)

    def apply(self, op: Op, scope: Scope, operands: Values) -> Any:
        calls, trail = self._calls, (*self._calls, op.number)
        if op.name in ("tt.load", "tt.store"):
            self._note(op, trail, operands)
        elif op.name in ATOMICS or op.name.startswith("tt.descriptor_"):
            pointer = operands[0].pointer if isinstance(operands[0], Window) else operands[0]
            self._unseen |= {self.memory.storages[number] for number in np.unique(pointer.base)}
        self._barriers += op.name in BARRIERS
        self._calls = trail if op.name == "tt.call" else calls
        self._loops += [(op, trail, -1)] * (op.name in LOOPS)
        result = super().apply(op, scope, operands)
        self._calls = calls
        if op.name in LOOPS:
            self._loops.pop()
        return result

    def _note(self, op: Op, trail: Trail, operands: Values) -> None:
        stores, pointer = op.name == "tt.store", operands[0]
        shape = op.operand_types[0].block or op.operand_types[0].shape
        mask = next(iter(operands[1 + stores :]), None)
        if isinstance(pointer, Window):
            pointer, mask = pointer.block(shape, op.attributes.get("boundaryCheck", ()))
        iterations = tuple(loop[1:] for loop in self._loops)
        for number in map(int, np.unique(pointer.base)):
            storage = self.memory.storages[number]
            wanted = np.asarray((pointer.base == number) & (True if mask is None else mask.data))
            if storage.writable and (active := spread(wanted, shape)).any():
                addresses = spread(np.asarray(pointer.data), shape)[active]
                when = iterations, self._barriers, number, self.memory.turns[storage]
                lanes = np.nonzero(active) if shape else ()
                self._touches.append(Touch(stores, trail, self.place, *when, lanes, addresses))
