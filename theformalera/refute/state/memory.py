"""The memory of a replay: what has been written, over what the buffers held at the start."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from theformalera.core.program.tensors import Buffer, Tensor
from theformalera.core.triton.ir import Type
from theformalera.errors import Place
from theformalera.refute.state import storage as storages
from theformalera.refute.state.placement import MOST_INVERTED
from theformalera.refute.state.storage import Allocation
from theformalera.refute.state.world import Point, World
from theformalera.refute.tiles import UNSURE, Array, ConcreteTile, Kind, Origin, Origins, merge

_MOST_CHUNKS = 12
_MOST_MISSED = 24


@dataclass(frozen=True)
class Site:
    """One write."""

    stage: int
    program: Point
    place: Place | None
    atomic: str | None = None
    clash: tuple[int, float, float] | None = None
    """An address at which two lanes of the store disagree, and their values."""


@dataclass(frozen=True)
class Chunk:
    """Values at increasing addresses, each with the number of the site that wrote it."""

    addresses: Array
    values: ConcreteTile
    sites: Array

    def take(self, key: Array) -> Chunk:
        return Chunk(self.addresses[key], self.values.map(itemgetter(key)), self.sites[key])

    def locate(self, addresses: Array) -> tuple[Array, Array]:
        """A position for each address, and whether that holds it."""
        at = np.minimum(np.searchsorted(self.addresses, addresses), self.addresses.size - 1)
        return at, self.addresses[at] == addresses


def together(chunks: Sequence[Chunk]) -> Chunk:
    """Sort chunks into one, in which an address may repeat, oldest first."""
    addresses = np.concatenate([c.addresses for c in chunks])
    values = merge(lambda *a: np.concatenate(a), [c.values for c in chunks])
    sites = np.concatenate([c.sites for c in chunks])
    return Chunk(addresses, values, sites).take(np.argsort(addresses, kind="stable"))


class Layer:
    """Writes to one buffer, in order."""

    def __init__(self) -> None:
        self.chunks: list[Chunk] = []

    def settled(self) -> Chunk:
        """The last write to each address. There must be one."""
        if len(self.chunks) > 1:
            whole = together(self.chunks)
            self.chunks = [whole.take(np.append(whole.addresses[1:] != whole.addresses[:-1], True))]
        return self.chunks[0]

    def over(self, addresses: Array, below: Chunk) -> Chunk:
        if not addresses.size:
            return below
        lo, hi = addresses.min(), addresses.max()
        near = [c for c in self.chunks if c.addresses[0] <= hi and c.addresses[-1] >= lo]
        for chunk in [self.settled()] if len(near) > _MOST_CHUNKS else near:
            at, hit = chunk.locate(addresses)
            if hit.any():
                found = chunk.take(at)
                values = merge(
                    lambda a, b, hit=hit: np.where(hit, a, b), (found.values, below.values)
                )
                below = Chunk(addresses, values, np.where(hit, found.sites, below.sites))
        return below


class Memory:
    def __init__(self, world: World, inverted: int = MOST_INVERTED) -> None:
        self.world, self.origins = world, Origins()
        self._pieces = list(dict.fromkeys(world.variant.storages.values()))
        self.storages = [Allocation(world, s.whole, self.origins, inverted) for s in self._pieces]
        self.sites: list[Site] = []
        self.shared: dict[Allocation, Layer] = defaultdict(Layer)
        """What every program sees."""
        self.own: dict[Allocation, Layer] = defaultdict(Layer)
        """What the running program has written."""
        self.reads: dict[Allocation, list[tuple[Array, Place]]] = defaultdict(list)
        """What the running program has read of writable buffers, but for its own writes."""
        self.hazy: set[Allocation] = set()
        """The buffers that programs which were not run may have written anywhere."""
        self.untouched: dict[Allocation, Array] = {}
        """The addresses of hazy buffers that no program writes."""
        self.swayed: Origin | None = None
        """Garbage that has decided a branch, a mask or an address."""
        self.sampled: set[Place | None] = set()
        """The loops that pass over iterations. After one, nothing is known of a writable buffer."""
        self.past_cut_off = False
        self.missed: dict[tuple[int, Point], None] = {}
        """The programs of earlier stages that were not run, but whose writes have been read."""
        self.most_missed = _MOST_MISSED
        """Beyond this many, only the program that asked last may add to `missed`."""
        self._asker: Point | None = None
        self._running = Site(0, (), None)

    def reset(self) -> None:
        """Forget every write."""
        self.shared, self.hazy, self.missed = defaultdict(Layer), set(), {}

    def settle(self) -> None:
        """Merge what many programs wrote, so that a later load need not look through it all."""
        for layer in self.shared.values():
            if len(layer.chunks) > _MOST_CHUNKS:
                layer.settled()

    def number(self, buffer: Buffer) -> int:
        """Where a buffer's storage is among `storages`."""
        return self._pieces.index(self.world.variant.storages[buffer])

    @property
    def stage(self) -> int:
        return self._running.stage

    def begin(self, stage: int, program: Point) -> None:
        self.own, self.reads = defaultdict(Layer), defaultdict(list)
        self._running = Site(stage, program, None)

    def atomically(
        self, storage: Allocation, addresses: Array, acquires: bool, releases: bool
    ) -> AbstractContextManager[None]:
        """Around an atomic's read and write. Here every program sees all that is shared."""
        return nullcontext()

    def pass_cache(self, storage: Allocation, addresses: Array) -> None:
        """The next load goes past the L1 cache."""

    def junk(self, kind: Type) -> Array:
        return storages.junk(self.world.scenario.junk, kind)

    def garbage(self, text: str) -> Array:
        return np.int64(self.origins.taint(Origin(Kind.GARBAGE, text, None)))

    def atomic(self, sites: Array) -> Array:
        """Which of these sites are atomics."""
        lo, hi = sites.min(), sites.max()
        return np.array([site.atomic is not None for site in self.sites[lo : hi + 1]])[sites - lo]

    def look(self, storage: Allocation, addresses: Array, place: Place | None = None) -> Chunk:
        """What all programs see. The site is -1 where nothing has been written."""
        values = storage.initial(addresses, place)
        if storage in self.hazy:
            known = np.isin(addresses, self.untouched.get(storage, ()))
            values = values.tainted(np.where(known, 0, UNSURE))
        found = Chunk(addresses, values, np.full(addresses.shape, -1))
        return self.shared[storage].over(addresses, found)

    def load(self, storage: Allocation, addresses: Array, place: Place | None) -> ConcreteTile:
        """Read as the running program. The read of an atomic has no place."""
        if not storage.writable:
            if self.shared[storage].chunks:  # A step in PyTorch has filled it.
                return self.look(storage, addresses, place).values
            return storage.initial(addresses, place)
        shared = self.look(storage, addresses, place)
        found = self.own[storage].over(addresses, shared)
        room = self._running.program == self._asker or len(self.missed) < self.most_missed
        if found.values.taint is not None and room and len(self.missed) < _MOST_MISSED:
            unknown = np.unique(found.sites[(found.values.taint == UNSURE) & (found.sites >= 0)])
            sites = (self.sites[number] for number in unknown)
            missed = {(s.stage, s.program): None for s in sites if s.stage < self._running.stage}
            if missed:
                self.missed, self._asker = self.missed | missed, self._running.program
        if place is not None:
            self.reads[storage].append((addresses[found.sites == shared.sites], place))
        return found.values.tainted(np.full(addresses.shape, UNSURE) if self.sampled else None)

    def _overwrote(self, storage: Allocation, addresses: Array) -> bool:
        """Whether the running program has stored to one of these. Its atomic then only hides it."""
        stores = (c for c in self.own[storage].chunks if self.sites[c.sites[0]].atomic is None)
        return any(np.isin(addresses, chunk.addresses).any() for chunk in stores)

    def store(
        self,
        storage: Allocation,
        addresses: Array,
        values: ConcreteTile,
        place: Place | None,
        atomic: str | None = None,
        clashes: tuple[Array, Array, Array] | None = None,
    ) -> None:
        """Write as the running program, at increasing addresses."""
        if atomic and self._overwrote(storage, addresses):
            atomic = "xchg"
        site = replace(self._running, place=place, atomic=atomic)
        sites = np.full(addresses.shape, len(self.sites))
        self.sites.append(site)
        if clashes is not None:
            for n in np.unique(clashes[0], return_index=True)[1]:
                address, a, b = (array[n].item() for array in clashes)
                sites[np.searchsorted(addresses, address)] = len(self.sites)
                self.sites.append(replace(site, clash=(address, a, b)))
        self.own[storage].chunks.append(Chunk(addresses, values, sites))

    def logical(self, tensor: Tensor, index: tuple[Array, ...]) -> Chunk | None:
        """What all programs see of a tensor that some buffer comes to hold, at flat indices."""
        for storage in self.storages:
            for view in storage.buffer.views:
                if view.after is tensor:
                    addresses = np.ravel(self.world.address(storage.buffer, view, index))
                    found = self.look(storage, addresses)
                    values = ConcreteTile(
                        storage.logical(found.values.data), *found.values.arrays[1:3]
                    )
                    return replace(found, values=values)
        return None
