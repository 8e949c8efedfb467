"""The job that turns one claim into what the guard module needs of it."""

from __future__ import annotations

import gc
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from theformalera.core import hardware

if TYPE_CHECKING:
    from theformalera.claims.annotated.claim import Step
    from theformalera.claims.variant import Plan
    from theformalera.core.outcome import Inferred
    from theformalera.project.subject import Subject


@dataclass(frozen=True)
class Function:
    """The body of a `check_<kernel>` or a `guard_<kernel>`."""

    body: tuple[str, ...]
    parameters: tuple[str, ...]
    """The names that it must be given. For a check, those beyond the launch's own arguments."""
    keywords: tuple[str, ...]
    """The dims that it takes by keyword: a guard needs them, and a check can do without."""
    contents: tuple[str, ...]
    """The conditions that it checks only in full mode."""
    unchecked: tuple[str, ...]
    key: tuple[tuple[str, int], ...] = ()
    """The parameters that it holds to one integer."""


@dataclass(frozen=True)
class Case:
    """One launch of one proved claim. Plain data, which passes between processes."""

    kernel: str
    parameters: tuple[str, ...]
    defaults: tuple[tuple[str, str], ...]
    """Code for the value of each parameter that a launch may leave out."""
    digest: str
    wrappers: tuple[str, ...]
    place: str
    target: str
    fingerprint: str
    assumptions: tuple[str, ...]
    is_stage: bool
    check: Function
    guard: Function
    gpu: str = field(default_factory=lambda: hardware.gpu().name)


@dataclass(frozen=True)
class Check:
    """The check of the calls that have some of a function claim's options."""

    parameters: str
    body: tuple[str, ...]
    contents: tuple[str, ...]
    """What it checks only in full mode."""
    unchecked: tuple[str, ...]


@dataclass(frozen=True)
class FunctionCase:
    """One proved function claim."""

    name: str
    digest: str
    state: tuple[str, ...]
    """The globals and attributes that calls change, which the digest leaves out."""
    place: str
    target: str
    fingerprint: str
    assumptions: tuple[str, ...]
    checks: tuple[Check, ...]
    uncompared: tuple[str, ...]
    """The code that runs and that the digest does not cover."""
    gpu: str = field(default_factory=lambda: hardware.gpu().name)


def restore_cases(data: Sequence[Mapping[str, Any]]) -> list[Case]:
    """The inverse of `plain`, as is `restore_function_case`."""
    return [
        Case(**own | {name: Function(**own[name]) for name in ("check", "guard")})
        for own in map(_tupled, data)
    ]


def restore_function_case(data: Mapping[str, Any]) -> FunctionCase:
    own = _tupled(data)
    return FunctionCase(**own | {"checks": tuple(Check(**check) for check in own["checks"])})


def _tupled(data: Any) -> Any:
    if isinstance(data, Mapping):
        return {name: _tupled(item) for name, item in data.items()}
    return tuple(map(_tupled, data)) if isinstance(data, list) else data


def parse_ahead() -> None:
    """In a host: read the long files once, where each digest of a function would read them."""
    from theformalera.project import importer
    from theformalera.tools.guards import identity

    for source in importer.longest_sources():
        with suppress(SyntaxError, ValueError, RecursionError):
            identity._definitions_by_line(source)
    gc.freeze()


def function_case_of(subject: Subject, is_bounded: bool) -> FunctionCase:
    from theformalera.tools.guards.call_jobs import function_case

    return function_case(subject, is_bounded)


def cases_of(subject: Subject, is_bounded: bool) -> list[Case]:
    """A claim with inferred bounds is proved again, since a stored result has them only as text."""
    from theformalera.claims.annotated.resolve import resolve
    from theformalera.errors import Unsupported
    from theformalera.run.decision import verify_fully
    from theformalera.run.fingerprint import fingerprint_of

    annotation, target, settings = subject.annotation, subject.target, subject.settings
    if is_bounded:
        work = verify_fully(annotation, target, subject.node, settings)
        if work.plan is None or work.result.reason is not None:
            raise Unsupported("a guard for a proof that did not repeat")
        plan, found = work.plan, {variant: outcome.inferred for variant, outcome in work.proved}
    else:
        plan, found = resolve(annotation, subject.node), {}
    inferred = [found.get(variant, ()) for variant in plan.variants]
    place = f"{os.path.relpath(subject.claim.path, subject.project.root)}:{subject.claim.line}"
    return build_cases(plan, inferred, place, target, fingerprint_of(plan, target, settings).value)


def sources_of(subject: Subject) -> list[tuple[str, str]]:
    """The name and the digest of each kernel of a claim, which need not be proved."""
    from theformalera.claims.annotated.resolve import resolve
    from theformalera.tools.guards import identity

    claim = resolve(subject.annotation, subject.node).claim
    assert claim is not None
    return [(step.kernel.name, identity._source_digest(step.kernel.jit)) for step in claim.steps]


def build_cases(
    plan: Plan, inferred: Sequence[Sequence[Inferred]], place: str, target: str, fingerprint: str
) -> list[Case]:
    from theformalera.errors import Unsupported
    from theformalera.tools.guards import identity
    from theformalera.tools.guards.functions import check_function, guard_function, of_launch
    from theformalera.tools.guards.generic import generic_frames
    from theformalera.tools.guards.python import Writer

    assert plan.claim is not None
    frames, cases = generic_frames(plan), []
    writers = [Writer(frame) for frame in frames]
    for bound in (bound for bounds in inferred for bound in bounds):
        if not any(writer.can_write(bound.condition) for writer in writers):
            raise Unsupported(f"a guard for a bound that spans two launches ({bound.text})")
    for frame, step in zip(frames, plan.claim.steps, strict=True):
        kernel = step.kernel
        whole = kernel.wrappers[0] if kernel.wrappers else kernel.jit
        needed = {b.option[0] for own in of_launch(plan, frame, inferred) for b in own if b.option}
        cases.append(
            Case(
                kernel.name,
                tuple(kernel.parameters),
                _defaults(step),
                identity._source_digest(kernel.jit),
                tuple(sorted(identity._wrappers(whole, needed))),
                place,
                target,
                fingerprint,
                tuple(assumption.text for assumption in step.assumptions),
                len(plan.claim.stages) > 1,
                check_function(plan, frame, inferred),
                guard_function(plan, frame),
            )
        )
    return cases


def _defaults(step: Step) -> tuple[tuple[str, str], ...]:
    from theformalera.claims.annotated.sources import fixed
    from theformalera.tools.guards.python import literal

    codes = {name: literal(fixed(value).value) for name, value in step.kernel.defaults.items()}
    wrapped = [n for n, b in step.bindings.items() if b.origin in ("autotune", "heuristics")]
    return tuple((codes | dict.fromkeys(wrapped, "_UNSET")).items())
