"""Turns a finding into the counterexample that a report shows."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

from theformalera.annotation import Annotation
from theformalera.core.program.steps import Launch
from theformalera.core.terms.core import Sort
from theformalera.core.triton.compiler import definition
from theformalera.errors import Place
from theformalera.refute.scenarios import admission, recipes
from theformalera.refute.state.fills import Fill
from theformalera.refute.state.world import World
from theformalera.refute.trial import Finding
from theformalera.results import Counterexample, Reason, Settings

_MOST_SHOWN = 8


def _flat(table: Any) -> list[int]:
    return [x for row in table for x in _flat(row)] if isinstance(table, list) else [table]


def _circumstances(finding: Finding) -> str:
    """What the fault needs that its dims and parameters do not say."""
    world, scenario = finding.world, finding.world.scenario
    parts = []
    for name, table in scenario.tables.items():
        if len(_flat(table)) <= _MOST_SHOWN:
            parts.append(f"{name} = {table}")
    for name, pins in scenario.pins.items():
        parts += [f"{name}{list(index)} = {value:.7g}" for index, value in list(pins.items())[:2]]
    unusual: dict[Fill, list[str]] = {}
    for name, fill in scenario.fills.items():
        real = world.variant.tensors[name].sort is Sort.REAL
        valued = finding.fault.output is not None or finding.fault.reason is Reason.PRECISION
        if fill != Fill() and (valued if real else len(fill.among) == 1):
            unusual.setdefault(fill, []).append(name)
    parts += [f"{', '.join(names)} {fill}" for fill, names in unusual.items()]
    return (
        f" (with {'; '.join(parts[:_MOST_SHOWN])})"
        if parts and finding.fault.reason is not Reason.GRID
        else ""
    )


def _parameters(world: World) -> dict[str, Any]:
    """The variant's choices, and the strides and scalars of the scenario."""
    variant = world.variant
    shown = (v for v in admission.variables(variant) if v not in variant.dims.values())
    return {
        **variant.label,
        **{v.data: world.scenario.values[v.data] for v in shown if not recipes.is_pool(v)},
    }


def _plain(value: float | int | None) -> float | int | str | None:
    """JSON has no NaN or infinity."""
    return value if value is None or math.isfinite(value) else str(value)


def counterexample(
    finding: Finding, settings: Settings, annotation: Annotation, target: str
) -> Counterexample:
    from theformalera.refute.reproduce.script import script

    found = described(finding, annotation.place)
    return replace(found, script=script(found, finding, settings, annotation, target))


def described(finding: Finding, claimed: Place) -> Counterexample:
    """With no reproducer. A fault outside any kernel is put at the line of its claim."""
    world, fault = finding.world, finding.fault
    steps = (*world.variant.launches, *world.variant.steps[fault.stage : fault.stage + 1])
    launch = next((step for step in reversed(steps) if isinstance(step, Launch)), None)
    place = fault.place or (definition(launch.kernel) if launch else claimed)
    free = [name for name, span in world.variant.node.dims.items() if not isinstance(span, int)]
    sentence, _, advice = fault.message.partition("; ")
    return Counterexample(
        fault.reason,
        sentence + _circumstances(finding) + (f"; {advice}" if advice else ""),
        {name: world.number(world.variant.dims[name]) for name in free},
        _parameters(world),
        fault.programs[0][: len(launch.grid)] if fault.programs and launch else None,
        place.file,
        place.line,
        fault.output,
        fault.index,
        _plain(fault.expected),
        None if fault.reason is Reason.UNWRITTEN else _plain(fault.actual),
    )
