"""Turns a wish for a shape, a kind of stride and a kind of input into an admitted scenario."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cache
from typing import Any

import numpy as np

from theformalera.claims.variant import Variant
from theformalera.core.program.tensors import Buffer, Tensor
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Sort, Term, ordered
from theformalera.core.terms.evaluate import evaluate
from theformalera.refute.scenarios import admission, inputs
from theformalera.refute.scenarios.inputs import Data, Tables
from theformalera.refute.state import fills
from theformalera.refute.state.world import ADDRESS_SPACING, Scenario, World, every_index
from theformalera.refute.tiles import Budget

SOLVER_COST = 4_000
_MOST_WATCHED = 40
_NEAR = 2**14


class Strides(Enum):
    DENSE = "dense"
    PADDED = "padded"
    TRANSPOSED = "transposed"


@dataclass(frozen=True)
class Recipe:
    sizes: Mapping[str, int]
    """For the dims and other free integers. Each is moved to the nearest value allowed."""
    strides: Strides = Strides.DENSE
    tables: Tables = Tables.FULL
    data: Data = field(default_factory=Data)
    seed: int = 0
    given: Scenario | None = None
    """What a solver has already fixed."""


@cache
def stride_variables(variant: Variant) -> frozenset[Term]:
    buffers = variant.buffers
    sizes = {v for b in buffers for size in b.sizes for v in size.free}
    free = {v for b in buffers for d in b.free for v in b.strides[d].free}
    return frozenset(free - sizes - set(variant.dims.values()))


def is_pool(variable: Term) -> bool:
    return variable.data.startswith(("pages.", "slots."))


def is_tokens(variable: Term) -> bool:
    return variable.data.partition(".")[0] == "tokens"


@cache
def size_variables(variant: Variant) -> tuple[Term, ...]:
    """The dims, and the integers that are as free as dims."""
    whole = (v for v in admission.variables(variant) if v.sort is Sort.INT)
    plain = (v for v in whole if v not in stride_variables(variant))
    return tuple(v for v in plain if v in variant.dims.values() or not (is_pool(v) or is_tokens(v)))


def _nearest(variant: Variant, variable: Term, candidates: Any, values: Mapping[str, Any]) -> Any:
    """The first candidate that satisfies the facts which mention no variable without a value."""
    ok = (candidates >= variable.lo) & (candidates <= variable.hi)
    for fact in variant.facts:
        known = all(v is variable or v.data in values for v in fact.free)
        if variable in fact.free and known and fact.names <= {"real"}:
            ok = ok & evaluate(fact, {**values, variable.data: candidates}, {})
    return candidates[np.argmax(ok)].item()


def _around(variable: Term, wanted: int, variant: Variant) -> Any:
    wanted = int(min(max(wanted, variable.lo, -(2**62)), variable.hi, 2**62))
    if not any(variable in fact.free for fact in variant.facts):
        return np.array([wanted])
    halved = wanted >> np.arange(1, 62)
    return np.r_[
        wanted + np.arange(_NEAR), wanted - np.arange(_NEAR), halved, max(variable.lo, 1)
    ].astype(np.int64)


def _order(buffer: Buffer, kind: Strides) -> list[int]:
    """The dims from the innermost out. Those with fixed strides stay inside."""
    rank = range(len(buffer.sizes))
    free = [d for d in rank if d in buffer.free]
    return [d for d in rank if d not in free] + free[:: 1 if kind is Strides.TRANSPOSED else -1]


def tight(variant: Variant, kind: Strides) -> Term:
    """Each free stride is the span of the dims inside it, in one order of the dims."""
    conditions = []
    for buffer in variant.buffers:
        span = ints.ONE
        for d in _order(buffer, kind):
            stride = span if d in buffer.free else buffer.strides[d]
            conditions.append(logic.eq(buffer.strides[d], stride))
            span += (buffer.sizes[d] - 1) * stride
    return logic.all_of(*conditions)


@cache
def unpadded(variant: Variant) -> Term:
    """No free stride is padded. A dim of size 1 may share the stride of the next."""
    orders = (tight(variant, kind) for kind in (Strides.DENSE, Strides.TRANSPOSED))
    return logic.any_of(admission.unpadded(variant), *orders)


def _choose_strides(variant: Variant, values: dict[str, Any], recipe: Recipe) -> None:
    # No two strides get the same padding, and the seed decides which get more.
    pads = itertools.cycle(range(1, 14)[:: -1 if recipe.seed % 2 else 1])
    for buffer in variant.buffers:
        if all(v.data in values for stride in buffer.strides for v in stride.free):
            continue  # Its sizes may come from data, which is not chosen yet.
        span = 1
        for d in _order(buffer, recipe.strides):
            stride = buffer.strides[d]
            for variable in ordered(v for v in stride.free if v.data not in values):
                wanted = span + (next(pads) if recipe.strides is Strides.PADDED else 0)
                if variable is not stride:
                    # The least value that makes the stride wide enough, with the others small.
                    tries = np.unique(
                        np.r_[1:_NEAR, [evaluate(s, values, {}) for s in buffer.sizes]]
                    )
                    rest = {v.data: 1 for v in stride.free} | values | {variable.data: tries}
                    wanted = int(tries[np.argmax(evaluate(stride, rest, {}) >= wanted)])
                values[variable.data] = _nearest(
                    variant, variable, _around(variable, wanted, variant), values
                )
            span += (int(evaluate(buffer.sizes[d], values, {})) - 1) * int(
                evaluate(stride, values, {})
            )
            if span >= 2**60:
                return


def _choose_scalars(variant: Variant, values: dict[str, Any], recipe: Recipe) -> None:
    for variable in admission.variables(variant):
        if variable.sort is Sort.REAL and variable.data not in values:
            levels = fills.levels(recipe.data.of(variable.data, recipe.seed), "bf16")
            wanted = fills.draw(levels, variable.data, recipe.seed, np.arange(8))
            # A moderate scale keeps a softmax from being all on one entry.
            usual = [0.375] if recipe.data == Data() and recipe.seed % 2 == 0 else []
            ladder = np.outer([1, -1], 2.0 ** np.r_[0:-40:-1, 1:40]).ravel()
            fine = np.r_[0, np.linspace(-4, 4, 1025), np.arange(-1000, 1000)]
            candidates = np.r_[usual, wanted, np.abs(wanted), ladder, fine]
            values[variable.data] = _nearest(variant, variable, candidates, values)


def _choose_numbers(variant: Variant, recipe: Recipe, given: Scenario) -> Scenario | None:
    values = dict(given.values)
    starts = dict.fromkeys(at for launch in variant.launches for at in launch.reached.values())
    for n, start in enumerate(starts, 1):
        for variable in start.free:
            values[variable.data] = n * ADDRESS_SPACING // start.poly[(variable,)]
    for variable in (v for v in size_variables(variant) if v.data not in values):
        candidates = _around(variable, recipe.sizes.get(variable.data, 1), variant)
        values[variable.data] = _nearest(variant, variable, candidates, values)
    _choose_scalars(variant, values, recipe)
    scenario = replace(given, values=values)
    lengths = inputs.choose_tables(variant, scenario, recipe.tables, lengths=True)
    if lengths is None:
        return None
    world = World(variant, replace(scenario, tables=lengths), placed=False)
    for variable in (v for v in admission.variables(variant) if v.data not in values):
        about = [a for a in variant.axioms if variable in a.body.free]
        if is_tokens(variable):
            named = (n for a in about for n in sorted(a.body.names) if n in lengths)
            values[variable.data] = sum(lengths[next(named)])
        elif is_pool(variable):
            table = variant.tensors[variable.data.partition(".")[2]]
            room = math.prod(world.numbers(table.shape)) + 2
            wanted = variable.hi if recipe.tables is Tables.FAR else room
            values[variable.data] = int(min(max(wanted, variable.lo), variable.hi))
    _choose_strides(variant, values, recipe)
    return replace(scenario, values=values, tables=lengths)


def _finish(variant: Variant, scenario: Scenario, recipe: Recipe) -> World | None:
    """Add tables and fills to a scenario that has its numbers."""
    if not admission.numbers_fit(World(variant, scenario, placed=False)):
        return None
    for lengths in (True, False):
        tables = inputs.choose_tables(variant, scenario, recipe.tables, lengths)
        if tables is None:
            return None
        scenario = replace(scenario, tables=tables)
    unplaced = World(variant, scenario, placed=False)
    chosen = inputs.choose_fills(unplaced, recipe.data)
    if chosen is None:
        return None
    given = {**inputs.peaks(unplaced, recipe.data), **scenario.pins}
    pins = {name: entries for name, entries in given.items() if name in chosen}
    for kept in (pins, {n: p for n, p in pins.items() if variant.tensors[n].sort is Sort.INT}):
        world = World(variant, replace(scenario, fills=chosen, pins=kept))
        if admission.admitted(world):
            return world
        if not pins:
            break
    return None


def solved(
    variant: Variant, formulas: Sequence[Term], minimise: Sequence[Term], watch: Sequence[Term] = ()
) -> Scenario | None:
    """The part of a scenario that one solution of the formulas and the hypotheses fixes."""
    from theformalera.core.outcome import PROGRAM, RIVAL
    from theformalera.core.solver.models import Model, solve

    known = admission.variables(variant)
    mentioned = frozenset().union(*(formula.free for formula in formulas))
    asked = [v for v in known if v.sort is Sort.INT or v in mentioned]
    model = solve(
        (*admission.hypotheses(variant), *formulas), variant.axioms, minimise, (*asked, *watch)
    )
    if not isinstance(model, Model):
        return None

    def plain(number: Any) -> int | float:
        return number if isinstance(number, int) else float(np.float32(float(number)))

    found, drawn = model.values, {t.name for t in admission.drawn_tensors(variant)}
    programs = [names for names in (PROGRAM, RIVAL) if any(name in found for name in names)]
    rank = max((len(t.shape) for t in variant.tensors.values()), default=0)
    element = tuple(found.get(f"element.{d}", 0) for d in range(rank))
    return Scenario(
        {v.data: plain(found[v.data]) for v in asked},
        pins={
            n: {i: plain(x) for i, x in e.items()} for n, e in model.entries.items() if n in drawn
        },
        programs=tuple(tuple(found.get(name, 0) for name in names) for names in programs),
        element=element if any(name.startswith("element.") for name in found) else None,
    )


def tables_of(variant: Variant) -> list[Tensor]:
    return [t for t in admission.drawn_tensors(variant) if inputs.is_table(variant, t)]


def table_entries(variant: Variant, scenario: Scenario, tables: Sequence[Tensor]) -> list[Term]:
    """Every entry of these tables, if they are few enough for a solver to choose them all."""
    world, entries = World(variant, scenario, placed=False), list[Term]()
    for tensor in tables:
        shape = world.numbers(tensor.shape)
        if len(entries) + math.prod(shape) > _MOST_WATCHED:
            return []
        points = zip(*(axis.tolist() for axis in every_index(shape)), strict=True)
        entries += [tensor.at(tuple(map(ints.const, point))) for point in points]
    return entries


def _by_solver(variant: Variant, recipe: Recipe) -> Scenario | None:
    sizes = size_variables(variant)
    least = [logic.le(int(min(recipe.sizes.get(v.data, 1), v.hi)), v) for v in sizes]
    others = [v for v in admission.variables(variant) if v.sort is Sort.INT and v not in sizes]
    found = solved(variant, least, (*sizes, *others))
    if found is not None and (entries := table_entries(variant, found, tables_of(variant))):
        pinned = [logic.eq(v, int(found.values[v.data])) for v in sizes]
        found = solved(variant, pinned, others, entries)
    return found and replace(found, seed=recipe.seed)


def build(variant: Variant, recipe: Recipe, budget: Budget, solving: bool = False) -> World | None:
    budget.spend(150)
    given = replace(recipe.given or Scenario({}), seed=recipe.seed)
    scenario = _choose_numbers(variant, recipe, given)
    world = _finish(variant, scenario, recipe) if scenario else None
    if world is None and solving:
        budget.spend(SOLVER_COST)
        found = _by_solver(variant, recipe)
        return build(variant, replace(recipe, given=found), budget) if found else None
    return world
