"""What a reproducer runs."""

from __future__ import annotations

import math
import os
import sys
import traceback
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from theformalera.core import hardware
from theformalera.refute.precision import rule
from theformalera.refute.reproduce import hazards, language, own_types, staging
from theformalera.refute.reproduce.record import Call, Laid, Record, Shown, Unable
from theformalera.refute.state.fills import Fill
from theformalera.refute.state.memory import Memory
from theformalera.refute.state.storage import entry
from theformalera.refute.state.world import Scenario, World
from theformalera.refute.tiles import ConcreteTile
from theformalera.refute.wording import pair

__all__ = ["Call", "Fill", "Laid", "Record", "Scenario", "reproduce"]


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


def _on_gpu(record: Record, world: World, wanted: float | None) -> None:
    import torch

    from theformalera.refute.reproduce import gpu

    illegal = record.reason == "GRID" and not record.programs
    visible = record.output is not None or record.reason == "OUT_OF_BOUNDS" or illegal
    if not (visible and gpu.is_here() and gpu.fits(world)):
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
    if hazards.is_faint(record):
        language.use_doubles()
    usual = hazards.interpreted(record, world, programs)
    _check_entry(record, wanted, usual.memory, usual.hosted)


def _anchored(record: Record, home: Path) -> Record:
    """The record with full paths."""
    return replace(
        record,
        spec_files=tuple(os.path.normpath(home / path) for path in record.spec_files),
        import_folders=tuple(os.path.normpath(home / path) for path in record.import_folders),
    )


def _show(record: Record, annotated: Path) -> None:
    if not (record.own_types or record.between_threads):
        os.environ["TRITON_F32_DEFAULT"] = "ieee"
        language.widen_floats()
    world = staging.world_for(record, annotated)
    if world is None:
        print("The annotation no longer covers this launch, so the fault is not claimed.")
        return
    wanted = staging.expected(world, record)
    if record.between_threads:
        hazards.check_threads(record, world)
    elif record.own_types:
        own_types.on_gpu(record, world, partial(_check_entry, record, wanted))
        own_types.in_replay(record, world, partial(_check_entry, record, wanted))
    else:
        if not hazards.is_faint(record):
            _on_gpu(record, world, wanted)
        _in_interpreter(record, world, wanted)


def reproduce(record: Record, file: str | None = None, call: Call | None = None) -> int:
    """Return the script's exit status. A function's counterexample has a `call`."""
    try:
        hardware.select(record.gpu)
        annotated = Path(os.path.abspath(file or record.file))
        # A script that has left its project goes by the file given.
        home = (Path(record.file) if os.path.exists(record.file) else annotated).parent.resolve()
        if call is None:
            _show(_anchored(record, home), annotated)
        else:
            from theformalera.refute.reproduce.functions.main import show  # It imports torch.

            pair = call.pair and (os.path.normpath(home / call.pair[0]), call.pair[1])
            show(_anchored(record, home), replace(call, pair=pair), annotated)
    except Shown as shown:
        print(f"{record.reason}: {shown}")
        return 1
    except (Exception, Unable) as error:
        if not isinstance(error, Unable):
            traceback.print_exc(limit=-3)
        print(f"The reproducer could not run: {error}", file=sys.stderr)
        return 2
    print("The fault does not show.")
    return 0
