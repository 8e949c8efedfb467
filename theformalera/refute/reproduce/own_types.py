"""Reproduces a fault that depends on rounding. Triton's interpreter has no bf16 arithmetic."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from theformalera.refute.execute.machine import Choices
from theformalera.refute.precision.replay import TypedReplay
from theformalera.refute.replay import Replay
from theformalera.refute.reproduce import staging
from theformalera.refute.reproduce.record import Record, Shown
from theformalera.refute.state.memory import Memory
from theformalera.refute.state.world import World
from theformalera.refute.tiles import Budget, ConcreteTile, Halt

Check = Callable[[Memory, Mapping[str, ConcreteTile]], None]
_PLAIN = 2.0**-5
"""A smaller error could be taken for the rounding of a 16-bit output."""


def on_gpu(record: Record, world: World, check: Check) -> None:
    import torch

    from theformalera.refute.reproduce import gpu

    near = math.isclose(record.actual or 0, record.expected or 0, rel_tol=_PLAIN)
    faint = near and record.reason != "PRECISION"
    if faint or not (gpu.is_here() and gpu.fits(world)):
        return
    for fused, how in ((True, ""), (False, ", with no fused multiply-adds")):
        print(f"On {torch.cuda.get_device_name()}, in the kernel's own types{how}:")
        try:
            check(*gpu.run(world, own_types=True, enable_fp_fusion=fused))
        except Exception as error:
            print(f"it could not run: {str(error).splitlines()[0]}")
            return


def in_replay(record: Record, world: World, check: Check) -> None:
    world = World(world.variant, replace(world.scenario, programs=record.programs))
    effort, budget = staging.ALL_PROGRAMS, Budget(10**9)
    if record.reason == "PRECISION":
        print("In a replay of the kernel's IR, in its own types:")
        replay: Replay = TypedReplay(world, record.masked_load_zero, effort, budget)
    else:
        print("In a replay of the kernel's IR, which rounds only to fp8:")
        replay = Replay(world, Choices(masked_load_zero=record.masked_load_zero), effort, budget)
    try:
        replay.run()
    except Halt as halt:
        raise Shown(f"{halt.fault.place}: {halt.fault.message}") from None
    check(replay.memory, replay.hosted)
