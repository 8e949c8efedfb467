"""Verifies one annotation against one target: resolve, prove each variant, and else refute."""

from __future__ import annotations

import time
from dataclasses import dataclass, field, replace
from functools import partial

from theformalera.annotation import Annotation
from theformalera.emit.wording import VACUOUS
from theformalera.errors import AnnotationError, CompileError, Unsupported
from theformalera.launch.model import Plan, Variant
from theformalera.launch.resolve import kernel_name, resolve
from theformalera.prover import vacuity
from theformalera.prover.outcome import Gap, Outcome
from theformalera.prover.prove import prove
from theformalera.results import Reason, Result, Settings
from theformalera.run import policy
from theformalera.solver.context import Meter
from theformalera.spec.node import Node
from theformalera.spec.trace import Traced, trace

_MOST_SEARCHES = 4
_MOST_NAMED = 6
_LOOKS = ((15_000_000, True), (40_000_000, False))
"""A false claim can take far longer to give up on than to refute. So after this much of the
solver's work, about 4 and 10 seconds, a proof pauses for a quick search and then for a full one.
It pauses before a query that is likely to reach the total."""


class _Refuted(Exception):
    """A counterexample has ended a proof early."""


@dataclass
class Verification:
    """A result, with what it was derived from. `proved` is filled only if the result is PROVED."""

    result: Result
    plan: Plan | None = None
    proved: list[tuple[Variant, Outcome]] = field(default_factory=list)


def verify(annotation: Annotation, target: str, node: Node, settings: Settings) -> Result:
    return verify_fully(annotation, target, node, settings).result


def verify_fully(
    annotation: Annotation, target: str, node: Node, settings: Settings
) -> Verification:
    started, place = time.perf_counter(), annotation.place
    work = Verification(
        Result(kernel_name(annotation), place.file, place.line, target, Reason.INTERNAL)
    )
    try:
        work.plan = plan = resolve(annotation, node)
        work.result = _described(work.result, plan)
        _decide(work, plan, annotation, settings)
    except AnnotationError as error:
        work.result = replace(work.result, reason=Reason.ANNOTATION, message=str(error))
    except Unsupported as error:
        work.result = replace(work.result, reason=Reason.UNSUPPORTED, message=str(error))
    except (RecursionError, OverflowError):
        message = "the kernel's or the spec's terms are nested too deeply or grow too large"
        work.result = replace(work.result, reason=Reason.INCOMPLETE, message=message)
    work.result = replace(
        policy.enforce(work.result, settings.policy), seconds=time.perf_counter() - started
    )
    if work.result.reason is not None:
        work.proved.clear()
    return work


def _described(result: Result, plan: Plan) -> Result:
    return replace(
        result,
        assumptions=plan.assumptions,
        domain=plan.domain,
        narrowed=plan.narrowed,
        bindings=plan.bindings,
        layouts=plan.layouts,
        variants=tuple(variant.label for variant in plan.variants),
        warnings=getattr(plan, "warnings", ()),
    )


def _decide(work: Verification, plan: Plan, annotation: Annotation, settings: Settings) -> None:
    def end(reason: Reason | None, message: str = "") -> None:
        work.result = replace(work.result, reason=reason, message=message)

    inhabited = [(variant, vacuity.is_inhabited(variant)) for variant in plan.variants]
    variants = [variant for variant, answer in inhabited if answer is not False]
    if not variants:
        return end(Reason.VACUOUS, VACUOUS)
    work.result = replace(work.result, variants=tuple(variant.label for variant in variants))
    traces = {variant: trace(variant) for variant in variants}
    if all(vacuity.is_finite_nowhere(variant, traces[variant]) for variant in variants):
        return end(Reason.VACUOUS, VACUOUS)
    open_gaps: list[tuple[Variant, Gap]] = []

    def look(variant: Variant, quick: bool) -> None:
        if _refuted(work, variant, traces[variant], (), annotation, settings, quick):
            raise _Refuted

    for variant in variants:
        meter = Meter((total, partial(look, variant, quick)) for total, quick in _LOOKS)
        try:
            outcome = prove(variant, traces[variant], settings, meter)
            work.result = _noted(work.result, outcome)
            if outcome.gaps:
                open_gaps.append((variant, outcome.gaps[0]))
                if _refuted(work, variant, traces[variant], outcome.gaps, annotation, settings):
                    return None
        except _Refuted:
            return None
        except CompileError as error:
            return end(Reason.COMPILE, f"Triton rejects the kernel{_which(variant, plan)}: {error}")
        work.proved.append((variant, outcome))
        if len(open_gaps) == _MOST_SEARCHES:
            break
    if open_gaps:
        variant, gap = open_gaps[0]
        where = (f" ({gap.place})" if gap.place else "") + _which(variant, plan)
        if gap.suspicion is Reason.UNSUPPORTED:
            return end(Reason.UNSUPPORTED, gap.message + where)
        return end(Reason.INCOMPLETE, f"{gap.message}{where}, but no counterexample was found")
    if not any(answer for _, answer in inhabited):
        return end(
            Reason.INCOMPLETE,
            "no shape was found that meets the assumptions, so the proof may be vacuous",
        )
    return end(None)


def _refuted(
    work: Verification,
    variant: Variant,
    traced: Traced,
    gaps: tuple[Gap, ...],
    annotation: Annotation,
    settings: Settings,
    quick: bool = False,
) -> bool:
    from theformalera.refute.search import refute  # numpy is needed only from here on

    found = refute(variant, traced, gaps, settings, annotation, work.result.target, quick)
    if found is not None:
        work.result = replace(
            work.result,
            reason=found.reason,
            message=found.message,
            counterexample=found,
            inferred=(),
        )
    return found is not None


def _noted(result: Result, outcome: Outcome) -> Result:
    return replace(
        result,
        inferred=tuple(
            dict.fromkeys((*result.inferred, *(bound.text for bound in outcome.inferred)))
        ),
        approximations=tuple(dict.fromkeys((*result.approximations, *outcome.approximations))),
        warnings=tuple(dict.fromkeys((*result.warnings, *outcome.warnings))),
    )


def _which(variant: Variant, plan: Plan) -> str:
    """The variant's constexprs, or if they are many, those that tell it from the others."""
    label = variant.label
    if len(label) > _MOST_NAMED:
        others = [other.label for other in plan.variants]
        label = {n: v for n, v in label.items() if any(other.get(n) != v for other in others)}
    chosen = ", ".join(f"{name}={value}" for name, value in label.items())
    return f" with {chosen}" if chosen else ""
