"""Shows the faults that one plain run of Triton's interpreter would hide."""

from __future__ import annotations

import itertools
from contextlib import suppress
from dataclasses import replace

import numpy as np

from theformalera.refute.replay import Schedule
from theformalera.refute.reproduce import language, staging
from theformalera.refute.reproduce.interpreted import Options, Run
from theformalera.refute.reproduce.record import Record, Shown
from theformalera.refute.state import handed
from theformalera.refute.state.memory import Memory
from theformalera.refute.state.world import Point, World
from theformalera.refute.threads.swaps import Swapped
from theformalera.refute.tiles import Inconclusive
from theformalera.refute.wording import pair

_MOST_STEPS = 20_000
_FP32_NOISE = 1e-4


def _difference(a: Memory, b: Memory) -> tuple[str, str, str] | None:
    """An entry that two runs leave different, and its two values."""
    for one, two in zip(a.storages, b.storages, strict=True):
        written = [
            chunk.addresses for layer in (a.shared[one], b.shared[two]) for chunk in layer.chunks
        ]
        if written:
            addresses = np.unique(np.concatenate(written))
            x, y = a.look(one, addresses).values.data, b.look(two, addresses).values.data
            noise = _FP32_NOISE * one.type.is_float
            scale = np.median(np.abs(np.nan_to_num(x)))
            apart = ~np.isclose(x, y, noise, noise * scale, equal_nan=True) & one.matters(addresses)
            for lane in np.flatnonzero(apart)[:1]:
                return one.name(addresses[lane]), *pair(x[lane].item(), y[lane].item())
    return None


def _check_orders(usual: Run, programs: dict[int, list[Point]]) -> None:
    world = usual.world
    ways: list[tuple[str, Schedule, Memory | None]] = [
        (schedule.value, schedule, None) for schedule in (Schedule.AT_ONCE, Schedule.BACKWARD)
    ]
    if usual.signalled:
        ways[0] = handed.ACCOUNT, Schedule.FORWARD, handed.Handed(world)
    for account, schedule, memory in ways:
        with suppress(Inconclusive):
            other = Run(world, programs, replace(usual.options, schedule=schedule), memory)
            if found := _difference(usual.memory, other.memory):
                name, x, y = found
                raise Shown(f"{name} is {x} {usual.options.schedule.value}, and {y} {account}")


def check_threads(record: Record, world: World) -> None:
    """The interpreter has no threads, so it is made to swap what the compiled kernel's may."""
    if (found := staging.thread_race(world, record)) is None:
        return
    programs = staging.programs(world, record)
    print("In Triton's interpreter, with two accesses in an order that the compiled kernel allows:")
    language.widen_floats()  # only now, since the layouts depend on the types
    plain = Swapped(world, found.swap)
    swapped = Swapped(world, found.swap, plain)
    (number, address), values = found.entry, []
    for memory in (plain, swapped):
        Run(world, programs, Options(masked_load_zero=record.masked_load_zero), memory)
        values.append(memory.look(memory.storages[number], np.array([address])).values.data.item())
    if not np.array_equal(values[0], values[1], equal_nan=True):
        name, (x, y) = plain.storages[number].name(address), pair(*values)
        raise Shown(f"{found.account}: {name} is then {y} instead of {x}")


def _check_wraps(usual: Run, programs: dict[int, list[Point]]) -> None:
    ideal = Run(usual.world, programs, replace(usual.options, ideal=True))
    nothing = ("", "nothing", np.empty(0))
    for real, meant in itertools.zip_longest(usual.accesses, ideal.accesses, fillvalue=nothing):
        if real[1] != meant[1] or not np.array_equal(real[2], meant[2]):
            offsets = (
                np.setdiff1d(a[2], b[2])[:3].tolist() for a, b in ((real, meant), (meant, real))
            )
            raise Shown(
                f"{real[0] or meant[0]} uses {real[1]} + {next(offsets)}, where arithmetic that "
                f"did not overflow would use {meant[1]} + {next(offsets)}"
            )
    if found := _difference(usual.memory, ideal.memory):
        raise Shown("{} is {}, and {} if integer arithmetic does not overflow".format(*found))


def is_faint(record: Record) -> bool:
    """Whether fp32's own rounding could be taken for the fault."""
    if not isinstance(record.actual, float) or record.expected is None:
        return False
    return abs(record.actual - record.expected) < _FP32_NOISE * (abs(record.expected) + 0.1)


def interpreted(record: Record, world: World, programs: dict[int, list[Point]]) -> Run:
    """Run the programs, and again in whatever other way would show the recorded fault."""
    most = _MOST_STEPS if record.reason == "GRID" else np.inf
    usual = Run(world, programs, Options(masked_load_zero=record.masked_load_zero, most_steps=most))
    if record.reason == "RACE":
        _check_orders(usual, programs)
    if record.reason == "OVERFLOW" and record.output is None:
        _check_wraps(usual, programs)
    return usual
