"""Finds which addresses the faulty program touches, for the picture in the HTML report.

This only illustrates a counterexample that has been confirmed. No verdict depends on it.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from theformalera.claims.annotated.resolve import resolve
from theformalera.claims.variant import trace
from theformalera.core.prove import prove
from theformalera.core.torch.trace import Traced
from theformalera.emit.pictures import WINDOW, Footprint, Square
from theformalera.emit.report import plain
from theformalera.guess import GUESSES
from theformalera.project.subject import Subject
from theformalera.refute import search
from theformalera.refute.execute.slices import Depth
from theformalera.refute.replay import Effort, Replay
from theformalera.refute.state.memory import Memory
from theformalera.refute.state.storage import Allocation
from theformalera.refute.state.world import Point, World
from theformalera.refute.tiles import Array, Budget, Exhausted, Halt, Inconclusive, Origin, Origins
from theformalera.refute.trial import Finding, Trials
from theformalera.results import Counterexample, Reason, Settings

_WORK = 200_000
_MOST_RUNS = 200


@dataclass(frozen=True)
class _Access:
    storage: Allocation
    program: Point
    addresses: Array
    writing: bool
    illegal: bool


class _Blameless(Origins):
    """Taints nothing, so that an offset which has wrapped goes on to be used, as on a GPU."""

    def taint(self, origin: Origin) -> int:
        return 0


class _LoggedMemory(Memory):
    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.log: list[_Access] = []
        self.program: Point = ()
        self.origins = _Blameless()
        self.storages: list[Allocation] = [_LoggedAllocation(self, s) for s in self.storages]

    def begin(self, stage: int, program: Point) -> None:
        super().begin(stage, program)
        self.program = program


class _LoggedAllocation(Allocation):
    def __init__(self, memory: _LoggedMemory, storage: Allocation) -> None:
        super().__init__(storage.world, storage.buffer, memory.origins)
        self._memory = memory

    def trespass(self, addresses: Array, writing: bool) -> str | None:
        found = super().trespass(addresses, writing)
        self._memory.log.append(
            _Access(self, self._memory.program, addresses, writing, bool(found))
        )
        return found


def footprint(subject: Subject, shown: Counterexample) -> Footprint | None:
    """Repeat the search, which is deterministic, and trace the scenario behind `shown`."""
    for variant in resolve(subject.annotation, subject.node).variants:
        if all(shown.params.get(name) == plain(value) for name, value in variant.label.items()):
            traced, settings = trace(variant), subject.settings
            found = search.find(variant, traced, (), settings, quick=True)
            if found is None or not _is_behind(found, shown):
                gaps = prove(variant, traced, settings, GUESSES).gaps
                found = search.find(variant, traced, gaps, settings)
            if found is not None and _is_behind(found, shown):
                return _trace(found, traced, settings)
    return None


def _is_behind(finding: Finding, shown: Counterexample) -> bool:
    world, fault = finding.world, finding.fault
    dims = {name: world.number(world.variant.dims[name]) for name in shown.dims}
    return (fault.reason, fault.index, dims) == (shown.reason, shown.index, shown.dims)


def _trace(finding: Finding, traced: Traced, settings: Settings) -> Footprint | None:
    variant, scenario, fault = finding.world.variant, finding.world.scenario, finding.fault
    world = World(variant, replace(scenario, programs=fault.programs or scenario.programs))
    reading = Trials(variant, traced, settings).reading
    # No one program is to blame for an element that none writes, so as many as possible are run.
    effort = Effort(programs=1 if fault.programs else _WORK)
    replay = Replay(world, reading, effort, Budget(_WORK), Depth.ACCESSES)
    replay.memory = memory = _LoggedMemory(world)
    with suppress(Halt, Exhausted, Inconclusive):
        replay.run()
    log = [
        access for access in memory.log if access.program in fault.programs or not fault.programs
    ]
    if log and log[-1].illegal and fault.reason in (Reason.OUT_OF_BOUNDS, Reason.OVERFLOW):
        last = log[-1]
        place, addresses = last.storage.placement, np.unique(last.addresses)
        bad = addresses[(addresses < place.first) | (addresses > place.last)]
        bad = bad if bad.size else addresses[_forbidden(last.storage, addresses, last.writing)]
        who = f"this {'store' if last.writing else 'load'}"
        return _picture(last.storage, [last], who, bad) if bad.size else None
    for storage in memory.storages:
        writes = [access for access in log if access.storage is storage and access.writing]
        for view in storage.buffer.views:
            if view.after and view.after.name == fault.output and fault.index is not None:
                index = tuple(np.array([i]) for i in fault.index)
                who = "the program's stores" if fault.programs else "the replayed programs' stores"
                return _picture(storage, writes, who, world.address(storage.buffer, view, index))
        if fault.reason is Reason.RACE and (shared := _shared(log, storage)).size:
            touching = [access for access in log if access.storage is storage]
            return _picture(storage, touching, "the racing programs", shared)
    return None


def _shared(log: list[_Access], storage: Allocation) -> Array:
    """The addresses that one program writes and another touches."""
    own = [access for access in log if access.storage is storage]
    for program in dict.fromkeys(access.program for access in own):
        written = _addresses([a for a in own if a.program == program and a.writing])
        both = np.intersect1d(written, _addresses([a for a in own if a.program != program]))
        if both.size:
            return both
    return _addresses([])


def _addresses(accesses: list[_Access]) -> Array:
    return np.unique(np.concatenate([np.empty(0, np.int64), *(a.addresses for a in accesses)]))


def _forbidden(storage: Allocation, addresses: Array, writing: bool) -> Array:
    """Which of these addresses within the buffer hold no element, or no writable one."""
    spots = storage.placement.locate(addresses)
    allowed = np.full(addresses.shape, spots is None and (storage.writable or not writing))
    for spot in spots or ():
        allowed |= spot.hit & (spot.view.after is not None or not writing)
    return ~allowed


def _picture(
    storage: Allocation, accesses: list[_Access], who: str, bad: Array
) -> Footprint | None:
    place, touched = storage.placement, _addresses(accesses)
    if place.empty:
        return None
    focus = int(np.ravel(bad)[0])
    window = np.arange(WINDOW) + focus - WINDOW // 2
    inside = (window >= place.first) & (window <= place.last)
    element = inside.copy()
    if inside.any():
        element[inside] = ~_forbidden(storage, window[inside], writing=False)
    kinds = np.where(element, "element", np.where(inside, "padding", "outside")).tolist()
    cells = map(Square, kinds, np.isin(window, touched).tolist(), np.isin(window, bad).tolist())
    gaps = np.diff(touched)
    cuts = np.sort([n for n in np.argsort(-gaps, kind="stable")[:_MOST_RUNS] if gaps[n] > 1])
    runs = np.split(touched, cuts.astype(np.int64) + 1) if touched.size else []
    return Footprint(
        pointer=storage.buffer.name,
        shape=place.sizes,
        extent=(place.first, place.last),
        who=who,
        runs=tuple((int(run[0]), int(run[-1])) for run in runs),
        focus=focus,
        entry=storage.name(focus) if element[WINDOW // 2] else None,
        cells=tuple(cells),
    )
