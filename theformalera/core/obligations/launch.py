"""The grid is one that Triton can launch, and every loop ends."""

from __future__ import annotations

from collections.abc import Iterator

from theformalera.core import hardware
from theformalera.core.execute.effects import Effects
from theformalera.core.obligations.conditions import unmet
from theformalera.core.outcome import Gap
from theformalera.core.program.steps import Launch
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints
from theformalera.core.terms.logic import TRUE, le, not_, within
from theformalera.core.triton.compiler import definition
from theformalera.results import Reason

_COUNTED = ("num_warps", "num_ctas")


def refusal(launch: Launch) -> str | None:
    """Why this GPU cannot launch with some of the options.

    The tuner passes over a config that has too many threads, but not one that has too many CTAs.
    """
    gpu, is_tuned = hardware.gpu(), launch.tuning is not None or bool(launch.other_options)
    warps, ctas = (max(filter(None, launch.values_of(n)), default=1) for n in _COUNTED)
    return gpu.refusal(warps if warps > gpu.most_warps and not is_tuned else None, ctas)


def least_warps(launch: Launch) -> int:
    """With no more than these, a grid that is too large is so in every launch."""
    if any("num_warps" not in options for options in launch.every_options):
        return 1
    return min(n or 4 for n in launch.values_of("num_warps"))


def grid_gaps(context: Context, launch: Launch) -> Iterator[Gap]:
    """This needs no execution, which takes the grid to be legal."""
    limits = {
        f"grid axis {axis} may be negative or above {limit}": within(size, 0, limit)
        for axis, (size, limit) in enumerate(zip(launch.axes, hardware.GRID_LIMITS, strict=True))
    }
    programs = ints.product(launch.axes)
    limits["the grid may have 2**31 programs or more"] = le(programs, hardware.MOST_PROGRAMS)
    if (gpu := hardware.gpu()).is_amd:
        is_known = all("num_warps" in options for options in launch.every_options)
        warps = max(n or 4 for n in launch.values_of("num_warps")) if is_known else gpu.most_warps
        most = hardware.MOST_WORK_ITEMS // (gpu.warp_threads * min(warps, gpu.most_warps))
        fix = "" if is_known else " (bind num_warps if it is less)"
        message = f"grid axis 0 may be above {most}, HIP's limit with num_warps={warps}{fix}"
        limits[message] = le(launch.axes[0], most)
    if why := refusal(launch):
        yield Gap(Reason.GRID, why, definition(launch.kernel), (TRUE,))
        return
    for message, legal in limits.items():
        if not context.proves(legal, hard=True):
            yield Gap(Reason.GRID, message, definition(launch.kernel), (not_(legal),))
            return


def gaps(effects: Effects) -> Iterator[Gap]:
    return unmet(effects, Reason.GRID)
