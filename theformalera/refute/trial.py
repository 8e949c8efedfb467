"""Decides whether one scenario shows a fault. Every counterexample comes through here."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from theformalera.claims.variant import Variant, trace
from theformalera.core.program.steps import Scalar
from theformalera.core.terms import ints
from theformalera.core.terms.core import Sort
from theformalera.core.terms.evaluate import evaluate
from theformalera.core.terms.literals import MASKING, Literals
from theformalera.core.triton.ir import Op, walk
from theformalera.errors import CompileError, Unsupported
from theformalera.refute import garbage, hosts, judge, races
from theformalera.refute.execute import rounding
from theformalera.refute.execute.machine import Choices
from theformalera.refute.execute.slices import Depth
from theformalera.refute.precision import rule
from theformalera.refute.precision.replay import TypedReplay
from theformalera.refute.replay import Effort, Extent, Replay, module_for
from theformalera.refute.scenarios import admission, recipes
from theformalera.refute.state.world import World
from theformalera.refute.threads import race
from theformalera.refute.tiles import Budget, Exhausted, Fault, Halt, Inconclusive
from theformalera.results import Reason, Settings

if TYPE_CHECKING:
    from theformalera.core.torch.trace import Traced

_OTHER_JUNK = (30000.0, -30000.0, 1.0)
_DEEPER = 1e100
_MODEST = 64


@dataclass(frozen=True, eq=False)
class Finding:
    world: World
    fault: Fault
    extent: Extent


def operations(world: World) -> Iterator[Op]:
    for launch in world.variant.launches:
        for body in module_for(launch, world).functions.values():
            yield from walk(body)


class Trials:
    def __init__(self, variant: Variant, traced: Traced, settings: Settings) -> None:
        self.variant, self.traced = variant, traced
        fixed = (dim.data for dim in variant.dims.values() if dim.op == "const")
        self._literals = Literals(traced.numbers, fixed)
        self.reading = Choices(self._literals.number, settings.masked_load_zero)
        self.threads = False
        """Races between one program's threads are looked for too."""
        self.stuck = False
        """A replay has met a construct that it does not support."""

    def _deeper(self, value: float) -> float:
        """Read a literal, but put a masking value that the spec does not share far lower."""
        own = -MASKING <= abs(value) < 1e100 and not {value, -value} & self.traced.numbers
        return value * _DEEPER if own else self._literals.number(value)

    def _calls(self, world: World, function: str) -> bool:
        """Whether any kernel uses a function of this family, such as `exp`."""
        names = (op.attributes.get("symbol", op.name) for op in operations(world))
        return any(re.search(f"[._]{function}(2|10|1p|m1)?f?$", name) for name in names)

    def has_mask(self, world: World) -> bool:
        """Whether a finite number may be standing in for -inf under an `exp`."""
        constants = [op for op in operations(world) if op.name == "arith.constant"]
        numbers = [-op.attributes["value"] for op in constants]
        numbers += [op.attributes["value"] for op in constants if op.result_types[0].is_float]
        given = (a for launch in self.variant.launches for a in launch.arguments.values())
        numbers += [
            abs(a.value) for a in given if isinstance(a, Scalar) and isinstance(a.value, float)
        ]
        numbers += map(abs, self.traced.numbers)
        return self._calls(world, "exp") and any(-MASKING <= x < math.inf for x in numbers)

    def _once(
        self, world: World, reading: Choices, effort: Effort, budget: Budget, depth: Depth
    ) -> tuple[Finding | None, bool]:
        """A fault, and whether garbage had any say."""

        def with_junk(junk: float) -> Replay:
            other = World(self.variant, replace(world.scenario, junk=junk))
            try:
                return Replay(other, reading, effort, budget).run()
            except Halt:
                raise Inconclusive("garbage decides whether a program is legal") from None

        replay = Replay(world, reading, effort, budget, depth)
        try:
            replay.run()
        except Halt as halt:
            return Finding(world, halt.fault, replay.extent), False
        if depth is not Depth.VALUES:
            return None, False
        replay.memory.past_cut_off &= self._calls(world, "log")
        with np.errstate(all="ignore"):
            fault = races.find(replay) or judge.find(
                replay, self.traced.binding, max(effort.programs // 2, 200)
            )
            fault = fault or garbage.find(replay, with_junk)
            if fault is None and self.threads and (found := race.find(replay)):
                fault = found.fault
        finding = Finding(world, fault, replay.extent) if fault else None
        return finding, replay.memory.swayed is not None

    def run(
        self, world: World, effort: Effort, budget: Budget, depth: Depth = Depth.VALUES
    ) -> Finding | None:
        """Replay an admitted scenario. Raises `Exhausted` only when the whole budget is spent."""
        try:
            found, swayed = self._once(world, self.reading, effort, budget, depth)
            for junk in _OTHER_JUNK if found is None and swayed else ():
                world = World(self.variant, replace(world.scenario, junk=junk))
                if found := self._once(world, self.reading, effort, budget, depth)[0]:
                    break
            return found if found and self._stands(world, found.fault, effort, budget) else None
        except Exhausted:
            budget.spend(0)
            return (
                self.run(world, effort, budget, Depth.ACCESSES) if depth is Depth.VALUES else None
            )
        except (Unsupported, CompileError):
            self.stuck = True
        except Inconclusive:
            pass
        return None

    def _stands(self, world: World, fault: Fault, effort: Effort, budget: Budget) -> bool:
        """Rule out what the claim allows."""
        if fault.reason is Reason.OVERFLOW and not world.number(recipes.unpadded(self.variant)):
            return self._must_be_padded
        if fault.output is None and fault.reason is not Reason.RACE:
            return True
        if self._is_rounded_right(world, fault, effort, budget):
            return False
        if not self.has_mask(world):
            return True
        # A finite mask may be taken to lie under every score, so the fault must not need it high.
        reading = replace(self.reading, literal=self._deeper)
        modest = world.largest_input() <= _MODEST
        return modest and self._once(world, reading, effort, budget, Depth.VALUES)[0] is not None

    def _is_rounded_right(self, world: World, fault: Fault, effort: Effort, budget: Budget) -> bool:
        """Whether the kernel relies on rounding, as `x + 2**23 - 2**23` does, and is exact so."""
        if fault.reason is not Reason.MISMATCH or fault.output is None or fault.index is None:
            return False
        tensor, values = (
            self.variant.tensors[fault.output],
            np.array([fault.expected, fault.actual]),
        )
        if tensor.sort is Sort.REAL:
            with np.errstate(all="ignore"):
                expected, actual = rounding.nearest(values.astype(float), tensor.dtype)
            if expected != fault.expected or actual == expected:
                return False
        ahead = World(self.variant, replace(world.scenario, programs=fault.programs))
        try:
            zero = self.reading.masked_load_zero
            replay = TypedReplay(ahead, zero, effort, budget, specialised=True).run()
        except (Halt, Unsupported):
            return False
        found = rule.held(replay, tensor, rule.lone(fault.index))
        return found is not None and not np.any(found.taint) and found.data[0] == fault.expected

    @cached_property
    def _must_be_padded(self) -> bool:
        from theformalera.core.solver.models import Answer, solve

        wanted = (*admission.hypotheses(self.variant), admission.unpadded(self.variant))
        return solve(wanted, self.variant.axioms) is Answer.UNSAT


def _rests_on_a_tie(world: World, output: str, index: tuple[int, ...]) -> bool:
    """Torch breaks such a tie in some way, and a kernel may take another."""
    if (formula := trace(world.variant).tied.get(output)) is None:
        return False
    with np.errstate(all="ignore"):
        bad = formula(tuple(map(ints.const, index))).bad
        return bool(evaluate(bad, world.scenario.values, world.functions))


def confirmed(finding: Finding) -> bool:
    """The last check: the scenario is admitted, and PyTorch agrees with the value expected."""
    world, fault = finding.world, finding.fault
    if not admission.admitted(world):
        return False
    if fault.output is None or fault.expected is None:
        return True
    if _rests_on_a_tie(world, fault.output, fault.index or ()):
        return False
    if not hosts.spec_is_small(world):
        return True
    try:
        value = hosts.run_spec(world)[fault.output][fault.index].item()
    except Inconclusive:
        return False
    if math.isinf(fault.expected):
        return math.isinf(value) and value != fault.actual
    off = abs(fault.expected - fault.actual) if fault.actual is not None else math.inf
    return math.isfinite(value) and not abs(value - fault.expected) > 0.01 * off
