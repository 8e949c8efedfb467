"""Finds garbage in an output that has no spec: an entry that changes with what memory held."""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter

import numpy as np

from theformalera.core.program.tensors import Tensor
from theformalera.refute import judge
from theformalera.refute.replay import Replay
from theformalera.refute.state.storage import entry
from theformalera.refute.tiles import SERIOUS, UNSURE, Array, ConcreteTile, Fault, Kind
from theformalera.refute.wording import pair
from theformalera.results import Reason

_OTHER_JUNK = (30000.0, -30000.0)


def _entries(
    replay: Replay, tensor: Tensor, index: tuple[Array, ...]
) -> tuple[ConcreteTile, Array]:
    """The values, and which of them nothing has written."""
    if found := replay.memory.logical(tensor, index):
        return found.values, found.sites < 0
    values = replay.hosted[tensor.name].map(itemgetter(index)).map(np.ravel)
    return values, np.zeros(values.data.shape, bool)


def find(replay: Replay, again: Callable[[float], Replay]) -> Fault | None:
    """`again` replays the same scenario with other junk in the memory that nothing has written."""
    world, memory = replay.world, replay.memory
    tensors = [t for t in world.variant.tensors.values() if t.unspecified]
    others: list[Replay] = []
    for tensor in (t for t in tensors if 0 not in world.numbers(t.shape)):
        index = judge.indices(replay, tensor)
        values, unwritten = _entries(replay, tensor, index)
        taint = np.zeros(unwritten.shape, np.int64) if values.taint is None else values.taint
        known = judge.checked(world, tensor, index) & (taint < UNSURE)
        if not (known & (taint >= SERIOUS)).any() and tensor.name not in replay.hosted:
            continue
        others = others or [again(junk) for junk in _OTHER_JUNK]
        one, two = (_entries(other, tensor, index)[0] for other in others)
        for tile in (one, two):
            known = known if tile.taint is None else known & (tile.taint < UNSURE)
        for a, b in ((one, two), (values, one)):
            for lane in np.flatnonzero(known & ~np.isclose(a.data, b.data, equal_nan=True))[:1]:
                at = tuple(int(i[lane]) for i in index)
                name, (x, y) = (
                    entry(tensor.name, at),
                    pair(a.data[lane].item(), b.data[lane].item()),
                )
                stage, place = judge.writer(replay, tensor)
                origin = memory.origins.of(int(taint[lane]))
                text = f"{name} is garbage: it can be {x} or {y}"
                if unwritten[lane]:
                    text = f"no program writes {name}"
                elif origin is not None and origin.kind is Kind.GARBAGE:
                    text, place = f"{text}, from {origin.text}", origin.place or place
                reason = Reason.UNWRITTEN if unwritten[lane] else Reason.UNDEFINED
                return Fault(reason, text, place, stage, (), tensor.name, at)
    return None
