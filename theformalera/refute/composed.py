"""Searches for a call on which the claims of a function's calls add up to a wrong value.

No kernel is replayed. Both sides run in torch, in float64, with each reused call as its reference.
So a fault that is found here is one only if those claims hold.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from theformalera.claims.functions import graph, views
from theformalera.claims.functions.conditions import length_of
from theformalera.claims.functions.graph import Evaluator, Expr, Given
from theformalera.claims.functions.lowering import lower
from theformalera.claims.functions.points import facts_of
from theformalera.claims.functions.promises import has_gaps
from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.traces import Check, Route
from theformalera.claims.variant import Variant
from theformalera.core.program.tensors import Tensor
from theformalera.core.terms import logic
from theformalera.core.terms.core import Sort, var
from theformalera.errors import AnnotationError, Unsupported
from theformalera.nodes.running import unrounded
from theformalera.refute.scenarios import admission, recipes
from theformalera.refute.scenarios.recipes import Recipe
from theformalera.refute.search import PLAIN
from theformalera.refute.state import fills
from theformalera.refute.state.fills import Fill
from theformalera.refute.state.world import World
from theformalera.refute.tiles import Budget, Exhausted

_SIZES = ((2, 3, 5), (1,), (5, 2, 3), (17, 2, 33))
_MOST_ENTRIES = 2**30
"""Of all the values of all the calls that are tried."""
_LARGEST = 2**27
_LARGE = 2**17
"""A larger input repeats a run of values, so that all of a model's weights fit in one buffer."""
_PERIOD = 65521
_WEIGHT = 2.0**-6
_VIEWS = (views.reshaped, views.permuted, views.stripped, views.expanded)
_SHAKE = 2.0**-40


class Difference(NamedTuple):
    world: World
    check: Check
    entry: tuple[int, ...]
    expected: float
    actual: float


def differences(signature: Signature, route: Route) -> Iterator[Difference]:
    """The route has only its checks' two sides to run, and no launch."""
    checks = [c for c in route.trace.checks if c.expected is not None and not c.layout]
    every = graph.nodes(x for check in checks for x in (check.actual, check.expected) if x)
    if not checks or any(x.has_garbage or x.told or x.stored_input for x in every):
        return
    if any(not x.variables <= set(route.trace.numbers) for x in every):
        return
    if any(x.is_launched for x in every) or any(has_gaps(signature, c.actual) for c in checks):
        return
    # Strides have no say in the values. They are chosen once a difference has been found.
    facts = tuple(fact for fact in facts_of(route) if fact.free <= set(route.trace.numbers))
    blank = replace(route.trace, launches=(), checks=(), assumed=facts)
    variant, spent = lower(signature, Route(blank, logic.TRUE)).variant, 0
    if any(isinstance(x.function, Given) and x.function.name not in variant.tensors for x in every):
        return
    for world in _worlds(signature, variant):
        counts = {x: math.prod(world.numbers(x.sizes)) for x in every}
        periodic = {Given(name) for name, fill in world.scenario.fills.items() if fill.period}
        held = sum(
            n for x, n in counts.items() if x.function not in periodic and x.function not in _VIEWS
        )
        spent += sum(counts.values())
        if spent > _MOST_ENTRIES or max(counts.values()) > _LARGEST or held > _LARGEST // 2:
            return
        with suppress(RuntimeError, IndexError, KeyError, AnnotationError, Unsupported):
            values = _run(world, every)
            found = (_plainest(signature, world, check, values) for check in checks)
            yield from filter(None, found)


def _worlds(signature: Signature, variant: Variant) -> Iterator[World]:
    names = [v.data for v in recipes.size_variables(variant)]
    caches = {form.table for form in signature.layouts.values() if form.kind == "paged_kv"}
    for seed, sizes in enumerate(_SIZES):
        recipe = Recipe({n: sizes[k % len(sizes)] for k, n in enumerate(names)}, seed=seed)
        with suppress(Exhausted):
            world = recipes.build(variant, recipe, Budget(10**6), solving=True)
            # Logical entries are drawn one by one, so no two may lie in one page.
            if world and all(_is_distinct(world, variant.tensors[name or ""]) for name in caches):
                yield _gentler(world)


def _is_distinct(world: World, table: Tensor) -> bool:
    index = np.ix_(*map(np.arange, world.numbers(table.shape)))
    used = world.whole(table)[world.at(table.filled, index)]
    return len(np.unique(used)) == len(used)


def _gentler(world: World) -> World:
    """Large weights are also of the size that a model's are, so that its values stay ordinary."""
    variant, chosen = world.variant, dict(world.scenario.fills)
    bound = {pattern.data for axiom in variant.axioms for pattern in axiom.patterns}
    for tensor in admission.drawn_tensors(variant):
        is_plain = tensor.sort is Sort.REAL and tensor.name not in bound and not tensor.length
        if is_plain and math.prod(world.numbers(tensor.shape)) > _LARGE:
            most = 1.0 if any(size.free for size in tensor.shape) else _WEIGHT
            chosen[tensor.name] = Fill(-most, most, period=_PERIOD)
    return World(variant, replace(world.scenario, fills=chosen))


class _Inputs:
    def __init__(self, world: World, leaves: Iterable[Expr]) -> None:
        self.world, self._runs = world, dict[tuple[Fill, str], Any]()
        tensors = {x: world.variant.tensors[getattr(x.function, "name", "")] for x in leaves}
        largest = sorted(tensors, key=lambda x: -math.prod(world.numbers(x.sizes)))
        self.values = {x: self._drawn(tensors[x], x.dtype) for x in largest}

    def _drawn(self, tensor: Tensor, dtype: Any) -> Any:
        world, fill = self.world, self.world.scenario.fills.get(tensor.name, Fill())
        count = math.prod(shape := world.numbers(tensor.shape))
        if not fill.period:
            whole = torch.as_tensor(np.array(world.whole(tensor)))
            return whole.to(torch.float64 if tensor.sort is Sort.REAL else dtype)
        start = fills.phase(tensor.name, fill.period)
        if (fill, tensor.dtype) not in self._runs:
            run = torch.as_tensor(world.held(tensor, np.arange(fill.period) - start))
            self._runs[fill, tensor.dtype] = run.repeat(count // fill.period + 2)
        return self._runs[fill, tensor.dtype][start : start + count].view(shape)


def _run(world: World, every: Collection[Expr]) -> dict[Expr, list[Any]]:
    """Each value as it is, and then with the floats on the way to it moved by a trace of noise."""
    noise = torch.Generator().manual_seed(0)

    def shaken(x: Any) -> Any:
        if not x.is_floating_point() or x.numel() > 2**22:
            return x
        return x * (1 + _SHAKE * torch.randn(x.shape, generator=noise, dtype=torch.float64))

    inputs = _Inputs(world, (x for x in every if isinstance(x.function, Given))).values
    values = {x: [plain, shaken(plain)] for x, plain in inputs.items()}
    for x in (x for x in every if x not in inputs):
        lanes = ({operand: values[operand][n] for operand in x.operands} for n in range(2))
        with unrounded(torch.float64):
            plain, moved = (Evaluator(lane, world.number)(x) for lane in lanes)
        values[x] = [plain, shaken(moved)]
    return values


def _plainest(
    signature: Signature, world: World, check: Check, values: dict[Expr, list[Any]]
) -> Difference | None:
    """An entry that is far off, by an amount that the noise does not move."""
    assert check.expected is not None
    own, wanted = (torch.stack(values[x]).double() for x in (check.actual, check.expected))
    gaps = (own - wanted).abs()
    moved = sum((side - side[0]).abs().amax(0) for side in (own, wanted))
    size = wanted[0].abs() + wanted[0].nan_to_num(0, 0, 0).abs().mean() + 2.0**-30
    counts = (gaps[0] > PLAIN * size) & (moved < PLAIN * gaps[0]) & gaps.isfinite().all(0)
    dims = {name: var(name, *span) for name, span in signature.domain.items()}
    if name := length_of(signature.declaration, dims, check.actual.sizes):
        lengths = torch.as_tensor(np.array(world.whole(world.variant.tensors[name])))
        exists = torch.arange(own.shape[2]) < lengths[:, None]
        counts &= exists[(..., *[None] * (own.ndim - 3))]
    if not counts.any():
        return None
    flat = int(torch.where(counts, gaps[0] / size, 0).argmax())
    index = tuple(map(int, np.unravel_index(flat, counts.shape)))
    return Difference(world, check, index, float(wanted[0][index]), float(own[0][index]))
