"""Shows by the solver that no program writes an element, where the programs are too many to run."""

from __future__ import annotations

import numpy as np

from theformalera.core.outcome import Gap, element
from theformalera.core.program.steps import Launch
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Sort
from theformalera.core.terms.rewrite import substitution
from theformalera.refute.judge import checked
from theformalera.refute.replay import Extent
from theformalera.refute.scenarios import admission
from theformalera.refute.state.storage import entry
from theformalera.refute.state.world import World
from theformalera.refute.tiles import Fault
from theformalera.refute.trial import Finding
from theformalera.results import Reason


def _ends(world: World) -> Extent:
    """A reproducer with no GPU runs each launch's first program and its last."""
    steps = enumerate(world.variant.steps)
    grids = {n: (*world.numbers(x.grid), 1, 1)[:3] for n, x in steps if isinstance(x, Launch)}
    ends = {n: ((0, 0, 0), tuple(size - 1 for size in grid)) for n, grid in grids.items()}
    return Extent(ends, frozenset())


def find(world: World, gap: Gap) -> Finding | None:
    """Side conditions, which the gap's `reach` carries: the launch is safe, and finds garbage."""
    if gap.reach is None or gap.output is None:
        return None
    tensor, values = world.variant.tensors[gap.output], world.scenario.values
    shape = world.numbers(tensor.shape)
    known = {
        v: ints.const(int(values[v.data]))
        for v in admission.variables(world.variant)
        if v.sort is Sort.INT
    }
    last = tuple(n - 1 for n in shape)
    for index in () if 0 in shape else filter(None, (world.scenario.element, last)):
        index = index[: len(shape)]
        named = {element(d).data: ints.const(i) for d, i in enumerate(index)}
        at = substitution(known | {v: named[v.data] for v in gap.reach.free if v.data in named})
        is_checked = checked(world, tensor, tuple(np.array([i]) for i in index)).all()
        if is_checked and Context().proves(logic.not_(at(gap.reach)), hard=True):
            text = f"no program writes {entry(tensor.name, index)}"
            fault = Fault(Reason.UNWRITTEN, text, gap.place, gap.step, (), tensor.name, index)
            return Finding(world, fault, _ends(world))
    return None
