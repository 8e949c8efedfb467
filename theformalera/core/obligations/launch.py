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
from theformalera.core.terms.logic import le, not_, within
from theformalera.core.triton.compiler import definition
from theformalera.results import Reason


def grid_gaps(context: Context, launch: Launch) -> Iterator[Gap]:
    """This needs no execution, which takes the grid to be legal."""
    limits = {
        f"grid axis {axis} may be negative or above {limit}": within(size, 0, limit)
        for axis, (size, limit) in enumerate(zip(launch.axes, hardware.GRID_LIMITS, strict=True))
    }
    programs = ints.product(launch.axes)
    limits["the grid may have 2**31 programs or more"] = le(programs, hardware.MOST_PROGRAMS)
    for message, legal in limits.items():
        if not context.proves(legal, hard=True):
            yield Gap(Reason.GRID, message, definition(launch.kernel), (not_(legal),))
            return


def gaps(effects: Effects) -> Iterator[Gap]:
    return unmet(effects, Reason.GRID)
