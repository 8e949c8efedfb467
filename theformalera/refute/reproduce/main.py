"""What a reproducer runs."""

from __future__ import annotations

import itertools
import math
import os
import sys
import traceback
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from theformalera.refute.precision import rule
from theformalera.refute.replay import Schedule
from theformalera.refute.reproduce import language, own_types, staging
from theformalera.refute.reproduce.interpreted import Options, Run
from theformalera.refute.reproduce.record import Record, Shown
from theformalera.refute.state.fills import Fill
from theformalera.refute.state.memory import Memory
from theformalera.refute.state.storage import entry
from theformalera.refute.state.world import Point, Scenario, World
from theformalera.refute.threads.swaps import Swapped
from theformalera.refute.tiles import ConcreteTile
from theformalera.refute.wording import pair

__all__ = ["Fill", "Record", "Scenario", "reproduce"]

_MOST_STEPS = 20_000
_FP32_NOISE = 1e-4


def _check_entry(
    record: Record, wanted: float | None, memory: Memory, hosted: Mapping[str, ConcreteTile]
) -> None:
    if wanted is None or record.output is None or record.index is None:
        return
    tensor = memory.world.variant.tensors[record.output]
    found = memory.logical(tensor, tuple(np.array([i]) for i in record.index))
    actual = (hosted[tensor.name].data[record.index] if found is None else found.values.data).item()
    was = abs((record.actual or 0) - (record.expected or 0))
    tolerance = was / 4 if math.isfinite(was) else 0.05 * (abs(wanted) + 1)
    tolerance = tolerance if record.bound is None else record.bound
    right, wrong = pair(wanted, actual)
    text = f"{entry(tensor.name, record.index)} is {wrong}, and the spec gives {right}"
    exact = isinstance(actual, int) and record.bound is None or math.isinf(wanted)
    if actual != wanted and (exact or not rule.is_within(actual, wanted, tolerance)):
        raise Shown(text + " (it was never written)" * bool(found and found.sites[0] < 0))
    print(text)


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
    for schedule in (Schedule.AT_ONCE, Schedule.BACKWARD):
        other = Run(usual.world, programs, replace(usual.options, schedule=schedule))
        if found := _difference(usual.memory, other.memory):
            name, x, y = found
            raise Shown(f"{name} is {x} {usual.options.schedule.value}, and {y} {schedule.value}")


def _check_threads(record: Record, world: World) -> None:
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


def _on_gpu(record: Record, world: World, wanted: float | None) -> None:
    import torch

    from theformalera.refute.reproduce import gpu

    illegal = record.reason == "GRID" and not record.programs
    visible = record.output is not None or record.reason == "OUT_OF_BOUNDS" or illegal
    if not (visible and torch.cuda.is_available() and gpu.fits(world)):
        return
    print(f"On {torch.cuda.get_device_name()}:")
    try:
        _check_entry(record, wanted, *gpu.run(world))
    except Exception as error:
        print(f"it could not run in fp32: {str(error).splitlines()[0]}")


def _in_interpreter(record: Record, world: World, wanted: float | None) -> None:
    programs = staging.programs(world, record)
    grids = (math.prod(world.numbers(launch.grid)) for launch in world.variant.launches)
    print(f"In Triton's interpreter, {sum(map(len, programs.values()))} of {sum(grids)} programs:")
    if _is_faint(record):
        language.use_doubles()
    most = _MOST_STEPS if record.reason == "GRID" else np.inf
    usual = Run(world, programs, Options(masked_load_zero=record.masked_load_zero, most_steps=most))
    if record.reason == "RACE":
        _check_orders(usual, programs)
    if record.reason == "OVERFLOW" and record.output is None:
        _check_wraps(usual, programs)
    _check_entry(record, wanted, usual.memory, usual.hosted)


def _is_faint(record: Record) -> bool:
    """Whether fp32's own rounding could be taken for the fault."""
    if not isinstance(record.actual, float) or record.expected is None:
        return False
    return abs(record.actual - record.expected) < _FP32_NOISE * (abs(record.expected) + 0.1)


def _anchored(record: Record, annotated: Path) -> Record:
    """The record with full paths. A script that has left its project goes by the file given."""
    home = (Path(record.file) if os.path.exists(record.file) else annotated).parent.resolve()
    return replace(
        record,
        spec_files=tuple(os.path.normpath(home / path) for path in record.spec_files),
        import_folders=tuple(os.path.normpath(home / path) for path in record.import_folders),
    )


def reproduce(record: Record, file: str | None = None) -> int:
    """Return the script's exit status."""
    try:
        if not (record.own_types or record.between_threads):
            os.environ["TRITON_F32_DEFAULT"] = "ieee"
            language.widen_floats()
        annotated = Path(os.path.abspath(file or record.file))
        world = staging.world_for(_anchored(record, annotated), annotated)
        if world is None:
            print("The annotation no longer covers this launch, so the fault is not claimed.")
            return 0
        wanted = staging.expected(world, record)
        if record.between_threads:
            _check_threads(record, world)
        elif record.own_types:
            own_types.on_gpu(record, world, partial(_check_entry, record, wanted))
            own_types.in_replay(record, world, partial(_check_entry, record, wanted))
        else:
            if not _is_faint(record):
                _on_gpu(record, world, wanted)
            _in_interpreter(record, world, wanted)
    except Shown as shown:
        print(f"{record.reason}: {shown}")
        return 1
    except Exception as error:
        traceback.print_exc(limit=-3)
        print(f"The reproducer could not run: {error}", file=sys.stderr)
        return 2
    print("The fault does not show.")
    return 0
