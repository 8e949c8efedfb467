"""Writes the reproducer of a function's counterexample."""

from __future__ import annotations

import linecache
import math
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from theformalera.annotation import Literal
from theformalera.claims.functions.calls import EARLIER, Raised
from theformalera.claims.functions.inputs import Input
from theformalera.claims.functions.launching import dtype_name
from theformalera.claims.functions.points import Point
from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.traces import Trace
from theformalera.core.program.steps import Launch
from theformalera.function_claim import FunctionClaim
from theformalera.nodes.expressions import Expression
from theformalera.refute.reproduce import hazards, script
from theformalera.refute.reproduce.functions.launches import digest
from theformalera.refute.reproduce.record import Call, Laid
from theformalera.refute.state.world import Scenario, World
from theformalera.refute.trial import Finding
from theformalera.results import Counterexample, Settings
from theformalera.spec import Node

_FEW_PROGRAMS = 256
_MACHINE = ("registers", "shared_memory")


def _laid(x: Input, point: Point, world: World | None) -> Laid:
    shape = point.each(x.shown)
    strides = point.each(x.strides) or (0,) * len(shape)
    by_address = world is not None and x.name in world.homes
    return Laid(shape, strides, point.of(x.origin) or 0, by_address or not x.strides)


def _sampled(call: Call, finding: Finding) -> Call:
    """Note which programs of each large launch, and which long loops, the search ran."""
    world, fault, (ran, loops) = finding.world, finding.fault, finding.extent
    stages = [(n, step) for n, step in enumerate(world.variant.steps) if isinstance(step, Launch)]
    programs, checksum = {}, 0
    for number, (stage, launch) in enumerate(stages):
        some = {*ran.get(stage, ()), *(fault.programs if stage == fault.stage else ())}
        if math.prod(world.numbers(launch.grid)) > max(_FEW_PROGRAMS, len(some)):
            programs[number] = tuple(sorted(some))
        checksum = digest(launch, world, checksum)
    lines = tuple(sorted({linecache.getline(at.file, at.line).strip() for at in loops}))
    return replace(call, programs=programs, long_loops=lines, digest=checksum * bool(programs))


def _described(signature: Signature, trace: Trace, call: Call, values: Any) -> Iterator[str]:
    """The calls, for a reader."""
    entries = signature.chosen(lambda key, _: trace.picks.get(key, 0))[0]
    types = {x.name: dtype_name(x.dtype) for x in trace.inputs}

    def tensor(name: str) -> str:
        laid = call.inputs[name]
        offset = f" at offset {laid.offset}" * bool(laid.offset)
        text = f"{types[name]}{list(laid.shape)} with strides {laid.strides}{offset}"
        is_complex = name.removesuffix(EARLIER) in signature.complex
        return f"view_as_complex({text})" if is_complex else text

    for suffix in (EARLIER, "")[not trace.has_earlier_call :]:
        yield from ("", f"{signature.name}(")
        for name, entry in entries.items():
            if isinstance(entry, Literal | Expression):
                text = repr(entry.text)[:60] if isinstance(entry, Literal) else entry.text
                text = str(values.get(text + suffix, text))
            else:
                given = name + suffix
                text = tensor(given) if given in call.inputs else str(values.get(given))
            yield f"    {name} = {text},"
        yield ")"
    others = (n for n in call.inputs if n.removesuffix(EARLIER) not in entries)
    yield from (f"{name} = {tensor(name)}" for name in others)
    if trace.label:
        yield ", ".join(f"{name}={value}" for name, value in trace.label.items())


def written(
    found: Counterexample,
    claim: FunctionClaim,
    signature: Signature,
    trace: Trace,
    point: Point,
    finding: Finding | None,
    settings: Settings,
    world: World | None = None,
) -> str:
    """With no `finding`, a wrong entry was computed from the inputs of a `world` by claims.

    With neither, the fault shows in the function's Python alone.
    """
    world = finding.world if finding else world
    least = {
        name + suffix: lo
        for suffix in ("", EARLIER)[: 1 + trace.has_earlier_call]
        for name, (lo, _) in signature.domain.items()
    }
    values = least | {v.data: point.values[v.data] for v in trace.numbers}
    scenario = replace(world.scenario, programs=(), element=None) if world else Scenario({})
    node = signature.reference if isinstance(signature.reference, Node) else None
    record = replace(
        script.record_of(claim, claim.target, node, found.reason, finding, settings),
        scenario=replace(scenario, values=values),
        variant={},
        stage=0,
    )
    told = (term for term in trace.told if term.op == "var" and term.data.startswith(_MACHINE))
    call = Call(
        {x.name: _laid(x, point, world) for x in trace.inputs},
        {key: choice for key, choice in trace.picks.items() if choice},
        trace.has_earlier_call,
        tuple(map(point.of, told)),
        runs_kernels=world is not None,
        error=trace.ending.kind.__name__ if isinstance(trace.ending, Raised) else None,
    )
    if claim.reference_file and claim.extent:
        home = os.path.realpath(os.path.dirname(record.file))
        way = os.path.relpath(os.path.realpath(claim.reference_file), home)
        call = replace(call, pair=(way, claim.extent))
    if finding is not None:
        gap = abs((record.actual or 0) - (record.expected or 0.0))
        call = replace(_sampled(call, finding), gap=gap, is_faint=hazards.is_faint(record))
        check = next((c for c in trace.checks if c.name == found.output), None)
        is_difference = (
            check and check.expected and (check.expected.is_launched or check.expected.told)
        )
        expected = None if is_difference else record.expected
        record = replace(
            record, output=found.output, index=found.index, expected=expected, actual=None
        )
    elif world is not None:
        assert isinstance(found.actual, float) and isinstance(found.expected, float)
        call = replace(call, gap=abs(found.actual - found.expected))
        record = replace(record, output=found.output, index=found.index, expected=found.expected)
    return script.rendered(found, record, _described(signature, trace, call, values), call)
