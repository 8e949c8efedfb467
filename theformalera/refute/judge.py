"""Compares what a replay left in each output with the spec."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from theformalera.core.program.steps import Launch
from theformalera.core.program.tensors import Formula, Tensor
from theformalera.core.terms.core import Sort
from theformalera.core.triton.compiler import definition
from theformalera.errors import Place
from theformalera.refute.expected import ROUNDING, Expected
from theformalera.refute.replay import Replay
from theformalera.refute.state.memory import Chunk, Site
from theformalera.refute.state.storage import entry
from theformalera.refute.state.world import World, every_index
from theformalera.refute.tiles import SERIOUS, UNSURE, Array, Budget, Fault, Kind, Origin
from theformalera.refute.wording import at_line, pair
from theformalera.results import Reason

_MOST_INDICES = 2**17
_MOST_WORK = 30_000
_RELATIVE = 1e-9
_ABSOLUTE = 1e-12
_PAST_CUT_OFF = 1e-6
"""Well above what softplus may lose by switching to `x` beyond 20."""
_ORDER = (Reason.OVERFLOW, Reason.UNWRITTEN, Reason.UNDEFINED, Reason.MISMATCH)


def checked(world: World, tensor: Tensor, index: tuple[Array, ...]) -> Array:
    """Which of these entries of an output must hold the spec's value."""
    exists = world.at(tensor.has, index)
    return exists if tensor.excused is None else exists & ~world.at(tensor.excused, index)


def written(replay: Replay, tensor: Tensor, most: int) -> tuple[Array, ...]:
    """Every entry of a small output; of a large one, about `most` of those written, if known."""
    world, memory = replay.world, replay.memory
    shape = world.numbers(tensor.shape)
    if math.prod(shape) <= most:
        return every_index(shape)
    parts = []
    for storage in memory.storages:
        if memory.shared[storage].chunks and any(v.after is tensor for v in storage.buffer.views):
            chunk = memory.shared[storage].settled()
            known = (
                chunk.addresses
                if chunk.values.taint is None
                else chunk.addresses[chunk.values.taint < UNSURE]
            )
            spots = storage.placement.locate(known[:: -(known.size // most + 1)][::-1]) or ()
            parts += [[i[s.hit] for i in s.index] for s in spots if s.view.after is tensor]
    return tuple(map(np.concatenate, zip(*parts, strict=True))) or world.probes(shape)


def indices(replay: Replay, tensor: Tensor) -> tuple[Array, ...]:
    """Those written, and of a large output its corners and a sample too."""
    shape, index = replay.world.numbers(tensor.shape), written(replay, tensor, _MOST_INDICES)
    if math.prod(shape) <= _MOST_INDICES:
        return index
    return tuple(map(np.concatenate, zip(replay.world.probes(shape), index, strict=True)))


@dataclass
class _Output:
    replay: Replay
    tensor: Tensor
    spec: Expected
    index: tuple[Array, ...]
    found: Chunk

    def _at(self, lanes: Array) -> tuple[Array, ...]:
        return tuple(i[lanes] for i in self.index)

    def clarity(self, lanes: Array, expected: Array) -> Array:
        """How wrong each of these lanes is: 0 where it may be right."""
        values = self.found.values
        actual = values.data[lanes]
        if self.tensor.sort is Sort.INT:
            return 1.0 * ((expected == expected) & (expected != actual))
        finite = np.isfinite(expected)
        gap, size = np.abs(actual - expected), np.maximum(np.abs(actual), np.abs(expected))
        slack = 0 if values.slack is None else values.slack[lanes]
        least = _RELATIVE * size + _ABSOLUTE * max(1.0, self.spec.largest)
        cut = (self.replay.memory.past_cut_off or self.spec.by_torch) * _PAST_CUT_OFF * (size + 1)
        wrong = gap > 4 * slack + least + cut
        typical = np.median(np.abs(expected[finite])) if finite.any() else 0
        # A reproducer works in fp32, and cannot show what lies outside its range.
        plain = np.where(size < 1e30, gap / (size + typical + 1e-30), 1e-30)
        # The sign of a division by zero is that of the zero, which the reals do not have.
        alike = np.isinf(actual) & ((actual == expected) | self.spec.divides_by_zero(self.tensor))
        missed = np.isinf(expected) & ~alike
        return np.where(finite, np.where(np.isfinite(actual), wrong * plain, 1.0), 1.0 * missed)

    def steady(self, lane: Array, expected: Array) -> bool:
        """Whether the spec's own error is far less than the kernel is off."""
        error = self.spec.error(self.tensor, self._at(lane), expected)
        gap = abs(self.found.values.data[lane][0] - expected)
        if np.isinf(expected):
            return error == 0
        return bool(100 * error <= (gap if np.isfinite(gap) else 1e-3 * abs(expected) + _ABSOLUTE))

    def is_lost(self, lane: Array, expected: Array) -> bool:
        """Whether the spec, in fp32, is about as far off: as GELU is, where 1 + erf cancels."""
        gap = abs(self.found.values.data[lane][0] - expected)
        is_slight = self.tensor.sort is Sort.REAL and gap <= ROUNDING * self.spec.largest
        return bool(is_slight and gap <= self.spec.blur(self.tensor, self._at(lane)))

    def search(self, lanes: Array, effort: int) -> tuple[int, Array, float] | None:
        """The plainest wrong lane of the first batch that has one. The batches grow."""
        replay, start, size = self.replay, 0, 8
        limit = replay.budget.spent + effort
        while start < lanes.size and replay.budget.spent < limit:
            batch = lanes[start : start + size]
            with replay.world.charging(Budget(_MOST_WORK, replay.budget)) as budget:
                expected = self.spec.at(self.tensor, self._at(batch))
                budget.spend(30 + (batch.size >> 8))
            clarity = self.clarity(batch, expected)
            for n in np.argsort(-np.minimum(clarity, 0.1), kind="stable")[:3]:
                if clarity[n] > 0 and self.steady(batch[n : n + 1], expected[n]):
                    is_lost = self.is_lost(batch[n : n + 1], expected[n])
                    plain = min(clarity[n], ROUNDING) if is_lost else clarity[n]
                    return int(batch[n]), expected[n], float(plain)
            start, size = start + size, size * min(64, max(2, effort // (2 * budget.spent)))
        return None

    def faults(self, effort: int) -> Iterator[Fault]:
        values, sites = self.found.values, self.found.sites
        taint = np.zeros(sites.shape, np.int64) if values.taint is None else values.taint
        known = checked(self.replay.world, self.tensor, self.index) & (taint < UNSURE)
        suspect = (taint > 0) | ~np.isfinite(values.data)
        rng = np.random.default_rng(self.replay.world.scenario.seed)
        for group in (suspect & (sites >= 0), sites < 0, ~suspect & (sites >= 0)):
            lanes = np.flatnonzero(group & known)
            # Both ends come first, since that is where kernels go wrong.
            lanes = np.r_[lanes[:4], lanes[4:][-2:], rng.permutation(lanes[4:-2])]
            if wrong := self.search(lanes, effort):
                yield self.fault(*wrong, int(taint[wrong[0]]))
            elif lanes.size and taint[lanes].max() >= SERIOUS:
                memory = self.replay.memory
                memory.swayed = memory.swayed or memory.origins.of(taint[lanes].max())

    def fault(self, lane: int, expected: Array, clarity: float, taint: int) -> Fault:
        memory, number = self.replay.memory, self.found.sites[lane]
        site: Site | None = memory.sites[number] if number >= 0 else None
        index = tuple(int(i[lane]) for i in self.index)
        actual = self.found.values.data[lane].item()
        wanted = int(expected) if self.tensor.sort is Sort.INT else float(expected)
        name, (right, wrong) = entry(self.tensor.name, index), pair(wanted, actual)
        origin = memory.origins.of(taint)
        stage, place = (site.stage, site.place) if site else writer(self.replay, self.tensor)
        text = f"{name} should be {right}, but it is {wrong}"
        reason = Reason.MISMATCH if math.isfinite(actual) else Reason.UNDEFINED
        if site is None:
            reason, text = Reason.UNWRITTEN, f"{name} should be {right}, but no program writes it"
            text += "" if origin else f", so it keeps its earlier {wrong}"
        elif origin is not None and (origin.kind is not Kind.NAN or math.isnan(actual)):
            reason, text = _explained(origin, name, right, wrong, place)
            place = origin.place or place
        elif memory.swayed is not None:
            reason = Reason.OVERFLOW if memory.swayed.kind is Kind.OVERFLOW else reason
            text += (
                f", in a run that {memory.swayed.text}{at_line(memory.swayed.place, place)} steers"
            )
        programs = (site.program,) if site and site.program else ()
        return Fault(
            reason, text, place, stage, programs, self.tensor.name, index, wanted, actual, clarity
        )


def writer(replay: Replay, tensor: Tensor) -> tuple[int, Place | None]:
    """A store to this output, or else the last kernel that has a pointer to it."""
    memory, stages = replay.memory, replay.world.variant.steps
    for storage in memory.storages:
        if any(v.after is tensor for v in storage.buffer.views) and memory.shared[storage].chunks:
            site = memory.sites[memory.shared[storage].settled().sites[0]]
            return site.stage, site.place
    places = [(n, definition(s.kernel)) for n, s in enumerate(stages) if isinstance(s, Launch)]
    return places[-1] if places else (0, None)


def _explained(
    origin: Origin, name: str, right: str, wrong: str, store: Place | None
) -> tuple[Reason, str]:
    stored = name + at_line(store, origin.place or store)
    if origin.kind is Kind.OVERFLOW:
        return Reason.OVERFLOW, f"{origin.text}, so {stored} is {wrong} where it should be {right}"
    if origin.kind is Kind.NAN:
        return Reason.UNDEFINED, f"{origin.text}, which reaches {stored} where {right} is expected"
    advice = f"; {origin.advice}" if origin.advice else ""
    text = (
        f"garbage from {origin.text} reaches {stored}, which should be {right} but can be {wrong}"
    )
    return Reason.UNDEFINED, text + advice


def find(replay: Replay, formulas: Mapping[str, Formula], effort: int) -> Fault | None:
    """The most telling wrong output entry, if there is one among those looked at."""
    world, faults = replay.world, list[Fault]()
    spec = Expected(world, formulas)
    for tensor in (t for name, t in world.variant.tensors.items() if name in formulas):
        if tensor.unspecified or 0 in world.numbers(tensor.shape):
            continue
        index = indices(replay, tensor)
        index = tuple(i[checked(world, tensor, index)] for i in index)
        if index and not index[0].size:
            continue
        replay.budget.spend(20 + (index[0].size >> 7 if index else 0))
        found = replay.memory.logical(tensor, index)
        if found is None and tensor.name in replay.hosted:
            values = replay.hosted[tensor.name].map(itemgetter(index)).map(np.ravel)
            replay.memory.sites.append(Site(len(world.variant.steps) - 1, (), None))
            sites = np.full(values.data.shape, len(replay.memory.sites) - 1)
            found = Chunk(sites, values, sites)
        if found is not None:
            with np.errstate(all="ignore"):
                faults += _Output(replay, tensor, spec, index, found).faults(effort)
    return min(faults, key=lambda f: (_ORDER.index(f.reason), -f.clarity), default=None)
