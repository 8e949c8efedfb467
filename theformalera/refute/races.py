"""Shows that a launch's result depends on the order of its programs or lanes."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from theformalera.core.program.tensors import Role
from theformalera.errors import Place
from theformalera.refute.replay import Replay, Schedule, Trace
from theformalera.refute.state import handed
from theformalera.refute.state.memory import Memory, Site, together
from theformalera.refute.state.storage import Allocation
from theformalera.refute.state.world import Point
from theformalera.refute.tiles import Array, Fault, Halt, Inconclusive, differ
from theformalera.refute.wording import at_line, pair, program_text
from theformalera.results import Reason


def _name(replay: Replay, stage: int, program: Point) -> str:
    return program_text(program, replay.world.variant.steps[stage])


def _between_lanes(replay: Replay, storage: Allocation, traces: list[Trace]) -> Fault | None:
    sites = replay.memory.sites
    for chunk in (trace.writes[storage] for trace in traces if storage in trace.writes):
        for site in (sites[number] for number in np.unique(chunk.sites)):
            if site.clash and storage.matters(np.array(site.clash[:1]))[0]:
                a, b = pair(*site.clash[1:])
                text = f"two lanes of one store write {a} and {b} to {storage.name(site.clash[0])}"
                return Fault(Reason.RACE, text, site.place, site.stage, (site.program,))
    return None


def _read_of_a_write(
    storage: Allocation, traces: list[Trace], replay: Replay, only: int | None = None
) -> tuple[Trace, Place, int, Site] | None:
    """A program, its line and an address that it reads, and another program's write there."""
    chunks = [trace.writes[storage] for trace in traces if storage in trace.writes]
    if not chunks or not any(trace.reads.get(storage) for trace in traces):
        return None
    written = together(chunks)
    for trace in traces:
        own = trace.writes.get(storage)
        for addresses, place in trace.reads.get(storage, ()):
            addresses = addresses if only is None else addresses[addresses == only]
            lo: Array = np.searchsorted(written.addresses, addresses, "left")
            hi: Array = np.searchsorted(written.addresses, addresses, "right")
            foreign = hi - lo > (0 if own is None else own.locate(addresses)[1])
            if foreign.any():
                lane = np.argmax(foreign)
                sites = (replay.memory.sites[n] for n in written.sites[lo[lane] : hi[lane]])
                rival = next(site for site in sites if site.program != trace.program)
                return trace, place, int(addresses[lane]), rival
    return None


def _between_stores(
    replay: Replay, storage: Allocation, traces: list[Trace]
) -> tuple[Fault | None, tuple[Site, Site, int] | None]:
    """Two programs that store different values; else two whose writes may not commute."""
    chunks = [trace.writes[storage] for trace in traces if storage in trace.writes]
    if len(chunks) < 2:
        return None, None
    written, sites = together(chunks), replay.memory.sites
    twins = np.flatnonzero(written.addresses[1:] == written.addresses[:-1])
    if not twins.size:
        return None, None
    a, b = written.take(twins), written.take(twins + 1)
    kinds: Array = np.array([site.atomic or "" for site in sites])
    plain = (kinds[a.sites] == "") & (kinds[b.sites] == "")
    lanes = np.flatnonzero(plain & differ(a.values, b.values))
    lanes = lanes[storage.matters(a.addresses[lanes])] if lanes.size else lanes
    if not lanes.size:
        mixed = np.flatnonzero((kinds[a.sites] != kinds[b.sites]) | (kinds[a.sites] == "xchg"))
        pairs = ((sites[a.sites[n]], sites[b.sites[n]], int(a.addresses[n])) for n in mixed)
        return None, next(pairs, None)
    n = lanes[0]
    one, two, address = sites[a.sites[n]], sites[b.sites[n]], int(a.addresses[n])
    x, y = pair(a.values.data[n].item(), b.values.data[n].item())
    p, q = (_name(replay, one.stage, site.program) for site in (one, two))
    text = f"programs {p} and {q} store {x} and {y}{at_line(two.place, one.place)} "
    text += f"to {storage.name(address)}"
    if _read_of_a_write(storage, traces, replay, address):
        text += " after reading it, so an update is lost when they run at once"
    return Fault(Reason.RACE, text, one.place, one.stage, (one.program, two.program)), None


def _effect(replay: Replay) -> str | None:
    """An output entry that another order of the same programs leaves different."""
    schedules = (
        [Schedule.BACKWARD] if replay.synchronised else [Schedule.FORWARD, Schedule.BACKWARD]
    )
    for schedule in schedules:
        try:
            other = replay.again(schedule).memory
        except (Halt, Inconclusive):
            replay.budget.spend(0)
            continue
        if change := changed_output(replay.memory, other):
            number, address, x, y = change
            name = other.storages[number].name(address)
            return f"{name} is {x} {replay.schedule.value} and {y} {schedule.value}"
    return None


def _unordered(replay: Replay) -> Fault | None:
    """A load that no atomic orders after another program's store, where an output shows it."""
    memory = handed.Handed(replay.world)
    try:
        replay.again(Schedule.FORWARD, memory)
    except (Halt, Inconclusive):
        replay.budget.spend(0)
        return None
    if memory.stale is None or (change := changed_output(replay.memory, memory)) is None:
        return None
    (reader, writer, element), (number, address, x, y) = memory.stale, change
    p, q = (_name(replay, reader.stage, site.program) for site in (reader, writer))
    text = (
        f"program {p} may load {element} before it sees program {q}'s store"
        f"{at_line(writer.place, reader.place)}, since no release and acquire of one atomic lie "
        f"between them: {memory.storages[number].name(address)} is then {y} instead of {x}"
    )
    return Fault(Reason.RACE, text, reader.place, reader.stage, (reader.program, writer.program))


def changed_output(
    usual: Memory, other: Memory, among: Mapping[int, Array] | None = None
) -> tuple[int, int, str, str] | None:
    """The storage and address of an output entry that two runs leave different, and its values."""
    for number, (storage, twin) in enumerate(zip(usual.storages, other.storages, strict=True)):
        after = [view.after for view in storage.buffer.views if view.after is not None]
        layers = usual.shared[storage], other.shared[twin]
        written = [layer.settled().addresses for layer in layers if layer.chunks]
        if not (written and any(x.role is Role.OUTPUT or x.is_left for x in after)):
            continue
        addresses = np.unique(np.concatenate(written))
        if among is not None and not (addresses := among.get(number, addresses[:0])).size:
            continue
        a, b = usual.look(storage, addresses), other.look(twin, addresses)
        lanes = np.flatnonzero(differ(a.values, b.values))
        for n in lanes[storage.matters(addresses[lanes])][:1] if lanes.size else ():
            values = pair(a.values.data[n].item(), b.values.data[n].item())
            return number, int(addresses[n]), *values
    return None


def find(replay: Replay) -> Fault | None:
    suspect = None
    for stage, traces in replay.traces.items():
        for storage in replay.memory.storages:
            if not storage.writable:
                continue
            fault, mixed = _between_stores(replay, storage, traces)
            fault = None if stage in replay.synchronised else fault
            if fault := _between_lanes(replay, storage, traces) or fault:
                return fault
            if suspect is None and (read := _read_of_a_write(storage, traces, replay)):
                trace, place, address, site = read
                p, q = _name(replay, stage, trace.program), _name(replay, stage, site.program)
                text = f"program {p} reads {storage.name(address)}, which program {q} writes"
                text += at_line(site.place, place)
                suspect = Fault(Reason.RACE, text, place, stage, (trace.program, site.program))
            if suspect is None and mixed is not None:
                one, two, address = mixed
                p, q = _name(replay, stage, one.program), _name(replay, stage, two.program)
                text = f"programs {p} and {q} both write {storage.name(address)}"
                text += at_line(two.place, one.place)
                suspect = Fault(Reason.RACE, text, one.place, stage, (one.program, two.program))
        if suspect is None and stage in replay.synchronised and len(traces) > 1:
            atomic = next(
                (s.place for s in replay.memory.sites if s.atomic and s.stage == stage), None
            )
            programs = (traces[0].program, traces[1].program)
            suspect = Fault(Reason.RACE, "what an atomic returns is used", atomic, stage, programs)
    if suspect is None:
        return None
    if (effect := _effect(replay)) is None:
        return _unordered(replay) if replay.synchronised else None
    return Fault(
        Reason.RACE, f"{suspect.message}: {effect}", suspect.place, suspect.stage, suspect.programs
    )
