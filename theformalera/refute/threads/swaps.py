"""Memory in which two accesses of one program take effect in the other order."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from theformalera.errors import Place
from theformalera.refute.state.memory import Chunk
from theformalera.refute.state.placement import MOST_INVERTED
from theformalera.refute.state.storage import Allocation
from theformalera.refute.state.world import World
from theformalera.refute.threads.touches import Counted, Runner, Touch
from theformalera.refute.tiles import UNSURE, Array, ConcreteTile


@dataclass(frozen=True, eq=False)
class Swap:
    runner: Runner
    first: Touch
    second: Touch
    addresses: Array
    """At which they are swapped, in increasing order."""


def _adopted(chunk: Chunk) -> Chunk:
    """Another run's values, without its numbers for where they and their garbage came from."""
    values, taint = chunk.values, chunk.values.taint
    if taint is not None:
        values = ConcreteTile(values.data, np.where(taint, UNSURE, 0), values.slack)
    return Chunk(chunk.addresses, values, np.full(chunk.addresses.shape, -1))


class Swapped(Counted):
    """A load may then give what is stored only later, so the `usual` run must come first.

    Without one, this is that run, and only notes what the swap will need.
    """

    def __init__(
        self, world: World, swap: Swap, usual: Swapped | None = None, inverted: int = MOST_INVERTED
    ) -> None:
        super().__init__(world, inverted)
        self._swap, self._usual = swap, usual
        self.noted: Chunk | None = None
        """What the addresses hold on the far side of the store that is passed."""

    def _is(self, touch: Touch, storage: Allocation) -> bool:
        here = self.runner == self._swap.runner and storage is self.storages[touch.storage]
        return here and self.turns[storage] == touch.turn

    def _held(self, storage: Allocation) -> Chunk:
        addresses = self._swap.addresses
        return self.own[storage].over(addresses, self.look(storage, addresses))

    def load(self, storage: Allocation, addresses: Array, place: Place | None) -> ConcreteTile:
        swap, layer = self._swap, self.own[storage]
        if self._is(swap.first, storage) and self._usual:
            seen = self._usual.noted and _adopted(self._usual.noted)
        else:
            seen = self.noted if self._is(swap.second, storage) and self._usual else None
        if seen is None:
            return super().load(storage, addresses, place)
        chunks, layer.chunks = layer.chunks, [*layer.chunks, seen]
        values = super().load(storage, addresses, place)
        layer.chunks = chunks
        return values

    def store(self, storage: Allocation, *arguments: Any, **keywords: Any) -> None:
        swap = self._swap
        is_first, is_second = self._is(swap.first, storage), self._is(swap.second, storage)
        if is_first and not swap.second.stores:
            self.noted = self._held(storage)
        super().store(storage, *arguments, **keywords)
        if (is_first and swap.second.stores) or (is_second and not swap.first.stores):
            self.noted = self._held(storage)
        elif is_second and self._usual and self.noted:
            self.own[storage].chunks.append(self.noted)
