"""Follows the prover's leads: formulas whose solutions may break what it could not prove."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from theformalera.claims.variant import Variant
from theformalera.core.outcome import Gap
from theformalera.core.terms import logic
from theformalera.core.terms.core import Sort, Term
from theformalera.refute.scenarios import admission, recipes
from theformalera.refute.scenarios.recipes import SOLVER_COST, Recipe, Strides
from theformalera.refute.state.world import Scenario, World
from theformalera.refute.tiles import Budget
from theformalera.results import Reason


def _stride_conditions(variant: Variant, gap: Gap) -> list[Term]:
    """From the plainest strides to any at all."""
    unpadded = [recipes.tight(variant, kind) for kind in (Strides.DENSE, Strides.TRANSPOSED)]
    general = [admission.unpadded(variant)] if gap.suspicion is Reason.OVERFLOW else []
    return list(dict.fromkeys([*unpadded, *general, logic.TRUE]))


def _whole(
    variant: Variant, given: Scenario, formulas: list[Term], order: Sequence[Term], budget: Budget
) -> World | None:
    """Complete a solution by guessing the tables' other entries, or else by solving for them."""
    if world := recipes.build(variant, Recipe({}, given=given), budget):
        return world
    tables, sizes = recipes.tables_of(variant), recipes.size_variables(variant)
    # A solution may break what holds of entries that it does not name, so other dims may have to
    # grow. Those of the tables must stay, and only lengths and offsets are sure to be few.
    for watched in (tables, [t for t in tables if len(t.shape) == 1]):
        if entries := recipes.table_entries(variant, given, watched):
            budget.spend(SOLVER_COST)
            fixed = {v for t in watched for size in t.shape for v in size.free}
            pinned = [logic.eq(v, int(given.values[v.data])) for v in sizes if v in fixed]
            found = recipes.solved(variant, [*formulas, *pinned], order, entries)
            if found and (world := recipes.build(variant, Recipe({}, given=found), budget)):
                return world
        if len(watched) == sum(len(t.shape) == 1 for t in tables):
            break
    return None


def follow(variant: Variant, gap: Gap, lead: Term, budget: Budget) -> Iterator[World]:
    """Scenarios that satisfy a lead, at the smallest dims found."""
    sizes = recipes.size_variables(variant)
    whole = (v for v in admission.variables(variant) if v.sort is Sort.INT and v not in sizes)
    order = (*sizes, *sorted(whole, key=lambda v: v in recipes.stride_variables(variant)))
    for condition in _stride_conditions(variant, gap):
        budget.spend(SOLVER_COST)
        given = recipes.solved(variant, [lead, condition], order)
        world = _whole(variant, given, [lead, condition], order, budget) if given else None
        if world is None:
            continue
        yield world
        reals = {n for n in world.scenario.pins if variant.tensors[n].sort is Sort.REAL}
        loose = {v.data for v in admission.variables(variant) if v.sort is Sort.REAL}
        if given and (reals or loose):
            # The solver leaves functions uninterpreted, so its reals may be of no use.
            pins = {n: entries for n, entries in world.scenario.pins.items() if n not in reals}
            values = {n: value for n, value in given.values.items() if n not in loose}
            plain = replace(world.scenario, pins=pins, values=values)
            if other := recipes.build(variant, Recipe({}, given=plain), budget):
                yield other
        return
