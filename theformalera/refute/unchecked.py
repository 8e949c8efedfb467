"""Finds admitted inputs at which a spec is NaN, and so says nothing of a kernel."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator

import numpy as np

from theformalera.claims.variant import Variant
from theformalera.core.outcome import Gap, element
from theformalera.core.program.tensors import Formula, Tensor
from theformalera.core.terms.logic import all_of
from theformalera.refute import hosts, judge
from theformalera.refute.scenarios import admission, leads, recipes
from theformalera.refute.scenarios.sweep import Landmarks, Sweep
from theformalera.refute.state.storage import entry
from theformalera.refute.state.world import World, every_index
from theformalera.refute.tiles import Budget, Exhausted, Inconclusive
from theformalera.results import Caution, Reason

_MOST_SHOWN = 4


def caution(variant: Variant, name: str, formula: Formula) -> Caution:
    """Say where an output goes unchecked, with an example that PyTorch confirms if one is found."""
    tensor, found = variant.tensors[name], None
    with contextlib.suppress(Exhausted):
        examples = (_example(world, tensor) for world in _worlds(variant, tensor, formula))
        found = next(filter(None, examples), None)
    message = (
        f"{name} is not checked where the spec is NaN, as {found}"
        if found
        else f"{name} is not checked wherever the spec may be NaN; no such input was found"
    )
    return Caution("spec-is-nan", f"{message}: `requires` or `assume` can rule that out")


def _worlds(variant: Variant, tensor: Tensor, formula: Formula) -> Iterator[World]:
    sweep, budget = Sweep(variant, Landmarks((), (), (), ())), Budget(100_000)
    for recipe in itertools.chain(sweep.smallest(), sweep.small(), sweep.values()):
        if world := recipes.build(variant, recipe, budget):
            yield world
    index = tuple(map(element, range(len(tensor.shape))))
    lead = all_of(tensor.has(index), formula(index).nan)
    yield from leads.follow(variant, Gap(Reason.UNDEFINED, "", None), lead, budget)


def _example(world: World, tensor: Tensor) -> str | None:
    if not hosts.spec_is_small(world) or not admission.admitted(world):
        return None
    index = every_index(world.numbers(tensor.shape))
    try:
        values = np.ravel(hosts.run_spec(world)[tensor.name])
    except Inconclusive:
        return None
    undefined = np.flatnonzero(np.isnan(values) & judge.checked(world, tensor, index))
    if not undefined.size:
        return None
    variant = world.variant
    numbers = {n: t for n, t in {**variant.dims, **variant.scalars}.items() if t.op != "const"}
    given = [f"{name} = {world.number(term):g}" for name, term in numbers.items()]
    for name in (name for name in variant.node.inputs if name in variant.tensors):
        data = np.ravel(world.whole(variant.tensors[name]))
        shown = ", ".join(f"{x:.4g}" for x in data[:_MOST_SHOWN])
        given.append(f"{name} = [{shown}{', ...' * (data.size > _MOST_SHOWN)}]")
    at = tuple(int(i[undefined[0]]) for i in index)
    return f"{entry(tensor.name, at)} is with {', '.join(given)}"
