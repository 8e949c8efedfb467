"""Reads the annotating file again, and sets up the recorded scenario for what it says now."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from theformalera import catalog
from theformalera.claims.annotated.kernels import kernel_name
from theformalera.claims.annotated.parsing import read_claim
from theformalera.claims.annotated.resolve import variants_of
from theformalera.claims.tuner.calls import first_calls_like
from theformalera.claims.variant import Variant
from theformalera.core.program.steps import Launch
from theformalera.errors import AnnotationError, Unsupported
from theformalera.nodes.mistakes import Problems
from theformalera.project import importer
from theformalera.refute import hosts, judge
from theformalera.refute.execute.machine import Choices
from theformalera.refute.execute.slices import Depth
from theformalera.refute.expected import Expected
from theformalera.refute.replay import Effort, Replay
from theformalera.refute.reproduce import language
from theformalera.refute.reproduce.record import Record
from theformalera.refute.reproduce.script import targets_of
from theformalera.refute.scenarios import admission, recipes
from theformalera.refute.scenarios.recipes import Recipe
from theformalera.refute.state.memory import Memory
from theformalera.refute.state.world import Point, Scenario, World
from theformalera.refute.threads import race
from theformalera.refute.tiles import Budget, Halt, Inconclusive

_MOST_EARLY_PROGRAMS = 4096
ALL_PROGRAMS = Effort(programs=30_000, coverage=5_000_000, program=10**7)


def variants(record: Record, file: Path) -> list[Variant]:
    """The annotation's variants, those most like the recorded one first."""
    importer.prepare([Path(folder) for folder in record.import_folders], record.guard_modules)
    declared = importer.import_file(file)
    claims = [(a, target) for a in declared.annotations for target in targets_of(a)]
    if not claims:
        raise AnnotationError("file", f"{file} annotates no kernel")

    def likeness(claim: tuple) -> tuple[bool, bool]:
        return claim[1] == record.target, kernel_name(claim[0]) == record.kernel

    alike = [claim for claim in claims if likeness(claim) == max(map(likeness, claims))]
    annotation, target = alike[min(record.occurrence, len(alike) - 1)]
    own = list(dict.fromkeys([*declared.specs, *importer.imported_specs()]))
    others = [s for path in record.spec_files for s in importer.import_file(Path(path)).specs]
    problems = Problems()
    claim = read_claim(annotation, catalog.find(target, own, others), problems)
    if problems.found:
        raise problems.found[0]
    found = list(variants_of(claim, solving=False))
    for first in first_calls_like(claim, record.variant):
        found += variants_of(claim, False, first)
    return sorted(
        found, key=lambda v: -sum(record.variant.get(k) == str(x) for k, x in v.label.items())
    )


def _attempts(variant: Variant, scenario: Scenario) -> Iterator[World | None]:
    """The scenario as it was; else its dims and inputs, laid out as the annotation now says."""
    tensors = variant.tensors
    tables = {name: table for name, table in scenario.tables.items() if name in tensors}
    names = {v.data for v in admission.variables(variant)}
    if names <= scenario.values.keys() and len(tables) == len(scenario.tables):
        yield World(variant, scenario)
    strides = {v.data for v in recipes.stride_variables(variant)}
    for dropped in (set(), strides):
        values = {n: x for n, x in scenario.values.items() if n in names - dropped}
        given = replace(scenario, values=values, tables=tables)
        world = recipes.build(variant, Recipe({}, seed=scenario.seed, given=given), Budget(10**6))
        if world is not None:
            fills = {n: scenario.fills.get(n, fill) for n, fill in world.scenario.fills.items()}
            yield World(variant, replace(world.scenario, fills=fills))


def _admitted(world: World, record: Record) -> bool:
    dims = world.variant.dims
    kept = all(world.number(dims[n]) == x for n, x in record.scenario.values.items() if n in dims)
    tensors, tables = world.variant.tensors, world.scenario.tables
    sized = kept and all(np.shape(t) == world.numbers(tensors[n].shape) for n, t in tables.items())
    return sized and admission.admitted(world)


def world_for(record: Record, file: Path) -> World | None:
    """None if the annotation no longer covers the scenario."""
    worlds = (w for variant in variants(record, file) for w in _attempts(variant, record.scenario))
    return next((world for world in worlds if world and _admitted(world, record)), None)


def expected(world: World, record: Record) -> float | None:
    """The spec's value for the recorded entry, or None if it is no longer checked."""
    tensor = world.variant.tensors.get(record.output or "")
    index = tuple(np.array([i]) for i in record.index or ())
    if (
        tensor is None
        or len(index) != len(tensor.shape)
        or not judge.checked(world, tensor, index).all()
    ):
        return None
    if hosts.spec_is_small(world, 2**23):
        value = hosts.run_spec(world)[tensor.name][record.index].item()
    else:
        try:
            from theformalera.claims.variant import trace

            value = Expected(world, trace(world.variant).outputs).at(tensor, index)[0].item()
        except ImportError:
            # Tracing may need the solver, which a reproducer does not.
            value = record.expected
    return value if value is not None and not math.isnan(value) else None


def thread_race(world: World, record: Record) -> race.Race | None:
    """A race between the threads of a program, as the kernel compiles now."""
    wanted = (*record.programs, *world.scenario.programs)
    ahead = world.starting_with(wanted)
    choices = Choices(masked_load_zero=record.masked_load_zero)
    try:
        return race.find(Replay(ahead, choices, ALL_PROGRAMS, Budget(10**9)).run())
    except (Halt, Inconclusive, Unsupported):
        return None


def programs(world: World, record: Record) -> dict[int, list[Point]]:
    """Every program of a small launch; of a large one, those that bear on the fault."""
    wanted = (*record.programs, *world.scenario.programs)
    whole = record.output is not None or record.reason == "RACE"
    effort = ALL_PROGRAMS if whole else replace(ALL_PROGRAMS, programs=2_000)
    ahead = world.starting_with(wanted)
    replay = Replay(
        ahead, Choices(), effort, Budget(10**9), Depth.VALUES if whole else Depth.ACCESSES
    )
    halted: dict[int, tuple[Point, ...]] = {}
    try:
        replay.run()
    except Halt as halt:
        halted = {halt.fault.stage: halt.fault.programs}
    except (Inconclusive, Unsupported):
        pass
    language.SAMPLED.update((at.file, at.line) for at in replay.memory.sampled if at)
    chosen = {}
    for stage, launch in enumerate(world.variant.steps):
        if isinstance(launch, Launch):
            grid = (*world.numbers(launch.grid), 1, 1)[:3]
            ran = (trace.program for trace in replay.traces.get(stage, ()))
            some = (
                *halted.get(stage, ()),
                *wanted,
                *ran,
                *_writers(replay, record, stage),
                (0, 0, 0),
            )
            inside = {p for p in some if all(i < n for i, n in zip(p, grid, strict=True))}
            if stage + 1 < len(world.variant.steps) and math.prod(grid) <= _MOST_EARLY_PROGRAMS:
                inside = set(itertools.product(*map(range, grid)))
            chosen[stage] = sorted(inside, key=lambda program: program[::-1])
    return chosen


def _writers(replay: Replay, record: Record, stage: int) -> Iterator[Point]:
    memory: Memory = replay.memory
    index = tuple(np.array([i]) for i in record.index or ())
    for storage in memory.storages:
        for view in storage.buffer.views:
            if view.after is not None and view.after.name == record.output:
                address = replay.world.address(storage.buffer, view, index)
                for trace in replay.scouted.get(stage, ()):
                    if (
                        storage in trace.writes
                        and np.isin(address, trace.writes[storage].addresses).any()
                    ):
                        yield trace.program
