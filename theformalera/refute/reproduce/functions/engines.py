"""Chooses what runs a launch on the CPU: whatever can show the recorded kind of fault."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path

from theformalera.core.hardware import gpu
from theformalera.core.triton.compiler import compile_launch
from theformalera.errors import CompileError
from theformalera.refute.reproduce import forks, hazards, language
from theformalera.refute.reproduce.functions.launches import RealLaunch
from theformalera.refute.reproduce.interpreted import check_grid
from theformalera.refute.reproduce.record import Call, Record, Shown, Unable
from theformalera.refute.state.world import Point

_MOST_PROGRAMS = 2**17
_FEW_PROGRAMS = 4096
"""A fault in an address is looked for in every program of a launch with no more than this."""


def keeps_types(record: Record) -> bool:
    """Whether kernels must be compiled, which Triton no longer can once it has interpreted one."""
    return record.own_types or record.between_threads or record.reason == "COMPILE"


def name(record: Record, call: Call) -> str:
    if not call.runs_kernels:
        return "On the CPU, where no kernel need run"
    if record.reason == "PRECISION":
        return "In a replay of the kernels' IR, in their own types"
    return "In a replay of the kernels' IR" if keeps_types(record) else "In Triton's interpreter"


def _compile(real: RealLaunch) -> None:
    options = real.launch.options
    if why := gpu().refusal(options.get("num_warps"), options.get("num_ctas")):
        raise Shown(why)
    try:
        compile_launch(real.launch)
    except CompileError as error:
        raise Shown(f"Triton rejects the kernel: {error.message} ({error.place})") from None


def _programs(real: RealLaunch, record: Record, some: tuple[Point, ...] | None) -> list[Point]:
    count = math.prod(real.grid)
    if some is None and record.output is None and count > _FEW_PROGRAMS:
        some = record.programs
    if some is None and count > _MOST_PROGRAMS:
        raise Unable(f"all {count:,} programs of a launch must run, which needs a GPU")
    return real.programs(some)


def _sample_loops(real: RealLaunch, call: Call) -> None:
    """A loop is known by its text, which outlasts an edit above it."""
    file = real.launch.kernel.fn.__code__.co_filename
    lines = enumerate(Path(file).read_text().splitlines() if call.long_loops else (), 1)
    language.SAMPLED.update((file, n) for n, line in lines if line.strip() in call.long_loops)


def run(real: RealLaunch, record: Record, call: Call, number: int, typed: bool) -> int:
    """Run the call's launch of this number, and return how many programs that took."""
    if not call.runs_kernels:
        if record.reason == "COMPILE":
            _compile(real)
        return 0
    check_grid(real.grid, real.launch)
    if real.takes_addresses and "pointer_type" in real.launch.kernel.src:
        raise Unable("the kernel makes pointers from the host's addresses, which needs a GPU")
    programs = _programs(real, record, call.programs.get(number))
    if not programs:
        return 0
    if record.between_threads:
        alone = replace(record, programs=tuple(programs[:1] + list(record.programs)), output=None)
        forks.call(lambda: hazards.check_threads(alone, real))
    if keeps_types(record):
        real.keep(real.replayed(programs, typed, record.masked_load_zero))
    else:
        _sample_loops(real, call)
        if call.is_faint:
            language.use_doubles()
        real.keep(hazards.interpreted(record, real, {0: programs}).memory)
    return len(programs)
