"""A claim's buffers in terms of its parameters, for all its variants at once."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from theformalera.claims.annotated.claim import Claim, Step
from theformalera.claims.annotated.instance import Instance
from theformalera.claims.annotated.parameters import Parameters
from theformalera.claims.annotated.regions import Path, explore
from theformalera.claims.annotated.sources import Heuristic, OneOf, Source
from theformalera.claims.variant import Plan
from theformalera.core.program.steps import Argument, Pointer, Scalar
from theformalera.core.terms.core import Term, var


def values_of(plan: Plan, number: int, name: str) -> list[Any]:
    """What a parameter that is not a pointer receives in each variant."""
    arguments = [variant.launches[number].arguments[name] for variant in plan.variants]
    values = [argument.value for argument in arguments if not isinstance(argument, Pointer)]
    return [v.data if isinstance(v, Term) and v.op == "const" else v for v in values]


class _Frame(Parameters):
    """Where a real frame would choose a value, this one keeps a variable."""

    plan: Plan

    def _value(self, name: str, source: Source) -> Any:
        if not isinstance(source, OneOf | Heuristic):
            return super()._value(name, source)
        first, *rest = values_of(self.plan, self.number, name)
        if isinstance(first, Term) or any(type(v) is not type(first) or v != first for v in rest):
            return var(self.variable_name(name), -(2**63), 2**63 - 1)
        return first

    def _passed(self, name: str, value: Any) -> Argument:
        return Scalar(value)

    def dtype(self, key: str) -> str:
        return self.step.dtypes[key][0]


def generic_frames(plan: Plan) -> list[Parameters]:
    """One frame for each launch, with its buffers built and none of the user's assumptions."""
    claim = plan.claim
    assert claim is not None
    stages = [replace(s, assumptions=[]) if isinstance(s, Step) else s for s in claim.stages]
    bare: Claim = replace(claim, stages=stages)

    def build(path: Path) -> list[Parameters]:
        instance = Instance(bare, path, solving=False)
        frames = [_Frame(instance, n, step) for n, step in enumerate(bare.steps)]
        instance.frames = list(frames)
        for frame in frames:
            frame.plan = plan
        for frame in frames:
            for name in (*frame.step.pointers, *frame.step.bindings):
                frame.argument(name)
        return instance.frames

    return explore(build)[0]
