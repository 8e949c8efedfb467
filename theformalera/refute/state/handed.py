"""A memory in which a program sees another's plain store only if it must.

It must where that store came before an atomic that releases, and its load comes after one on the
same element that acquires. A load that goes past the L1 cache needs no acquire.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from theformalera.errors import Place
from theformalera.refute.state.memory import Chunk, Layer, Memory, Site
from theformalera.refute.state.storage import Allocation
from theformalera.refute.state.world import Point, World
from theformalera.refute.tiles import Array, ConcreteTile, Inconclusive, differ

ACCOUNT = "when no store is seen before an atomic hands it over"
_MOST_WRITES = 1_000


class Stale(NamedTuple):
    """A load that missed a store."""

    reader: Site
    writer: Site
    element: str


class Handed(Memory):
    """Programs must be run one after another. A set of writes has a bit for each."""

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.stale: Stale | None = None
        self._stage: int | None = None
        self._is_atomic = False

    def begin(self, stage: int, program: Point) -> None:
        super().begin(stage, program)
        if stage != self._stage:
            self._before = {storage: [*layer.chunks] for storage, layer in self.shared.items()}
            self._writes: list[tuple[Allocation, Chunk]] = []
            self._released: dict[tuple[Allocation, int], int] = defaultdict(int)
            self._stage, self._atomics = stage, 0
        self._seen = self._reached = 0

    def _reach(self, storage: Allocation, addresses: Array) -> int:
        found = 0
        for address in addresses.tolist():
            found |= self._released.get((storage, address), 0)
        self._reached |= found
        return found

    @contextmanager
    def atomically(
        self, storage: Allocation, addresses: Array, acquires: bool, releases: bool
    ) -> Iterator[None]:
        self._seen |= self._reach(storage, addresses) * acquires
        for address in addresses.tolist() if releases else ():
            self._released[storage, address] |= self._seen
        self._is_atomic = True
        yield
        self._is_atomic = False

    def pass_cache(self, storage: Allocation, addresses: Array) -> None:
        self._reach(storage, addresses)
        self._seen |= self._reached

    def store(self, storage: Allocation, *written: Any, **how: Any) -> None:
        super().store(storage, *written, **how)
        if len(self._writes) == _MOST_WRITES:
            raise Inconclusive("too many stores to follow each")
        self._seen |= 1 << len(self._writes)
        self._atomics |= self._is_atomic << len(self._writes)
        self._writes.append((storage, self.own[storage].chunks[-1]))

    def load(self, storage: Allocation, addresses: Array, place: Place | None) -> ConcreteTile:
        if self._is_atomic or not storage.writable:
            return super().load(storage, addresses, place)
        seen, every, older = self._seen | self._atomics, self.shared[storage], Layer()
        visible = (c for n, (s, c) in enumerate(self._writes) if s is storage and seen >> n & 1)
        older.chunks = [*self._before.get(storage, ()), *visible]
        latest = self.own[storage].over(addresses, self.look(storage, addresses))
        self.shared[storage] = older
        found = super().load(storage, addresses, place)
        self.shared[storage] = every
        for lane in () if self.stale else np.flatnonzero(differ(found, latest.values))[:1]:
            reader = Site(self._running.stage, self._running.program, place)
            name = storage.name(int(addresses[lane]))
            self.stale = Stale(reader, self.sites[latest.sites[lane]], name)
        return found
