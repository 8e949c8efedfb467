"""Runs one real launch without a GPU, as a program of its own over the tensors in a store."""

from __future__ import annotations

import itertools
import math
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import triton.language as tl

from theformalera.claims.functions.launching import dtype_name
from theformalera.claims.functions.signature import Signature
from theformalera.core.program.steps import Argument, Constexpr, Launch, Pointer, Scalar
from theformalera.core.program.tensors import Buffer, Role, Tensor
from theformalera.core.terms import ints
from theformalera.core.terms.core import Term
from theformalera.refute.execute.machine import Choices
from theformalera.refute.precision.replay import TypedReplay
from theformalera.refute.replay import Effort, Replay
from theformalera.refute.reproduce.functions.arguments import buffer_of, constants, variant_of
from theformalera.refute.reproduce.functions.memory import Block, Store
from theformalera.refute.reproduce.record import Shown
from theformalera.refute.state.memory import Memory
from theformalera.refute.state.world import Point, Scenario, World
from theformalera.refute.tiles import Array, Budget, Halt

_ENDLESS = 10**12


class RealLaunch(World):
    def __init__(
        self,
        signature: Signature,
        store: Store,
        junk: float,
        kernel: Any,
        grid: Point,
        given: Mapping[str, Any],
        options: Mapping[str, Any],
    ) -> None:
        self._store, self._buffers = store, dict[Block, Buffer]()
        constexprs = {p.name for p in kernel.params if p.is_constexpr}
        arguments = {n: self._argument(n, x, n in constexprs) for n, x in given.items()}
        self.launch = Launch(kernel, constants(grid), arguments, options=dict(options))
        self.takes_addresses = any(map(store.has_address, given.values()))
        self.grid = (*grid, 1, 1)[:3]
        self._blocks = {buffer.name: block for block, buffer in self._buffers.items()}
        views = (buffer.views[0] for buffer in self._buffers.values())
        tensors = (tensor for view in views for tensor in (view.before, view.after) if tensor)
        super().__init__(variant_of(signature, tensors, [self.launch]), Scenario({}, junk=junk))

    def _argument(self, name: str, value: Any, is_constexpr: bool) -> Argument:
        value = value.value if isinstance(value, tl.constexpr) else value
        if isinstance(value, torch.Tensor):
            block = self._store.block(value)
            if block not in self._buffers:
                sizes, strides, _ = block.shape
                before = Tensor(name, Role.INPUT, dtype_name(value.dtype), constants(sizes))
                after = replace(before, name=f"*{name}", role=Role.OUTPUT)
                self._buffers[block] = buffer_of(before, after, strides)
            return Pointer(
                self._buffers[block], ints.const(value.storage_offset() - block.shape[2])
            )
        if is_constexpr or not isinstance(value, int | float):
            return Constexpr(tuple(value) if isinstance(value, list) else value)
        return Scalar(value if isinstance(value, bool | float) else ints.const(value))

    def held(self, tensor: Tensor, keys: Array) -> Array:
        block = self._blocks[tensor.name]
        return block.read(np.asarray(keys) + block.shape[2])

    def keep(self, memory: Memory) -> None:
        """Put what a run has written into the real tensors."""
        for storage in memory.storages:
            if memory.shared[storage].chunks:
                block, chunk = self._blocks[storage.buffer.name], memory.shared[storage].settled()
                block.write(chunk.addresses + block.shape[2], storage.logical(chunk.values.data))

    def programs(self, some: tuple[Point, ...] | None) -> list[Point]:
        """Those of `some` that the grid has, and its ends; or all, in order."""
        if some is None:
            return [p[::-1] for p in itertools.product(*map(range, self.grid[::-1]))]
        wanted = {*some, (0, 0, 0), tuple(n - 1 for n in self.grid)}
        inside = (p for p in wanted if all(0 <= i < n for i, n in zip(p, self.grid, strict=True)))
        return sorted(inside, key=lambda program: program[::-1])

    def replayed(self, programs: list[Point], typed: bool, masked_load_zero: bool) -> Memory:
        """Run the kernel's IR: in its own types, or else rounding only to fp8."""
        world = self.starting_with(programs)
        whole = len(programs) == math.prod(self.grid)
        effort, budget = Effort(_ENDLESS * whole, 0, _ENDLESS), Budget(_ENDLESS)
        if typed:
            replay: Replay = TypedReplay(world, masked_load_zero, effort, budget, specialised=True)
        else:
            replay = Replay(world, Choices(masked_load_zero=masked_load_zero), effort, budget)
        try:
            return replay.run().memory
        except Halt as halt:
            raise Shown(f"{halt.fault.place}: {halt.fault.message}") from None


def digest(launch: Launch, world: World, before: int) -> int:
    """A running checksum of all that decides which program of a launch writes what."""
    numbers: list[Any] = [world.numbers(launch.axes)]
    for argument in launch.arguments.values():
        value = argument.offset if isinstance(argument, Pointer) else argument.value
        value = world.number(value) if isinstance(value, Term) else value
        numbers += [int(value)] if isinstance(value, int) else []
    return zlib.crc32(f"{launch.kernel.src}{numbers}".encode(), before)
