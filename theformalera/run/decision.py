"""Verifies one annotation against one target: resolve, prove each variant, and else refute."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import filterfalse, islice
from typing import Any

from theformalera.annotation import Annotation
from theformalera.claims.annotated.resolve import kernel_name, resolve, variants_of
from theformalera.claims.tuner.calls import TIMED, FirstCall
from theformalera.claims.tuner.reruns import Disturbance, disturbance, from_garbage
from theformalera.claims.tuner.skips import Skips
from theformalera.claims.variant import Plan, Variant, trace
from theformalera.core import vacuity
from theformalera.core.outcome import Gap, Outcome
from theformalera.core.prove import prove
from theformalera.core.solver.context import Meter
from theformalera.core.torch.trace import Traced
from theformalera.emit.wording import VACUOUS
from theformalera.errors import AnnotationError, CompileError, Unsupported
from theformalera.guess import GUESSES
from theformalera.phrases import listed
from theformalera.results import Obligation, Reason, Result, Settings, Verdict, statuses
from theformalera.run import nearby, policy
from theformalera.run.limits import deep_stack
from theformalera.spec import Node

_MOST_SEARCHES = 4
_MOST_PAIRS = 12
_MOST_NAMED = 6
LOOKS = ((15_000_000, True), (40_000_000, False))
"""A false claim can take far longer to give up on than to refute. So after this much of the
solver's work, about 4 and 10 seconds, a proof pauses for a quick search and then for a full one.
It pauses before a query that is likely to reach the total."""


class Ended(Exception):
    """The result is known, and is not PROVED."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(reason, message)
        self.reason, self.message = reason, message


@dataclass
class Verification:
    """A result, with what it was derived from. `proved` is filled only if the result is PROVED."""

    result: Result
    plan: Plan | None = None
    proved: list[tuple[Variant, Outcome]] = field(default_factory=list)


def verify(annotation: Annotation, target: str, node: Node, settings: Settings) -> Result:
    return verify_fully(annotation, target, node, settings).result


@deep_stack()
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
        minus_inf=plan.minus_inf,
        bindings=plan.bindings,
        layouts=plan.layouts,
        variants=tuple(variant.label for variant in plan.variants),
    )


def _decide(work: Verification, plan: Plan, annotation: Annotation, settings: Settings) -> None:
    decision = _Decision(work, plan, annotation, settings)
    try:
        decision.run()
    except Ended as ended:
        obligations = statuses(decision.proved_of_all(ended.reason), ended.reason)
        work.result = replace(
            work.result, reason=ended.reason, message=ended.message, obligations=obligations
        )
    else:
        work.result = replace(work.result, reason=None, obligations=decision.statuses())


class _Decision:
    """Raises `Ended` for every verdict but PROVED."""

    def __init__(
        self, work: Verification, plan: Plan, annotation: Annotation, settings: Settings
    ) -> None:
        assert plan.claim is not None
        self.work, self.plan, self.annotation, self.settings = work, plan, annotation, settings
        self.claim, self.skips = plan.claim, Skips(plan.claim)
        self.outcomes: dict[Variant, Outcome | None] = {}
        """For each variant that may run. None until it has been tried."""
        self.untraced: Unsupported | None = None
        """Why the spec gives no formulas. Only safety can then be decided."""
        self.accepted = False
        """There is a witness, which the policy accepts."""

    def proved_of_all(self, ending: Reason) -> frozenset[Obligation]:
        """What stands of a result that is not PROVED. An UNKNOWN looks at its other variants."""
        proved = frozenset(Obligation if self.outcomes else ())
        proved -= set() if ending is Reason.PRECISION else {Obligation.VALUES}
        for variant, outcome in self.outcomes.items():
            if proved and outcome is None and ending.verdict is Verdict.UNKNOWN:
                with suppress(CompileError, Unsupported):
                    if self.skips.never_runs(variant):
                        continue
                    outcome = self._prove(variant, values_too=False)
            proved &= outcome.proved if outcome else frozenset()
        # Timing runs on changed buffers are covered only once values are.
        return frozenset() if proved and any(self._disturbances(list(self.outcomes))) else proved

    def statuses(self) -> dict[str, str]:
        """Of a result that is PROVED. A witness that the policy accepts leaves `range` failed."""
        ranged = all(Obligation.RANGE in outcome.proved for _, outcome in self.work.proved)
        proved = {name for name in Obligation if ranged or name is not Obligation.RANGE}
        return statuses(proved, Reason.PRECISION if self.accepted else None, searched=True)

    def _disturbances(self, variants: list[Variant]) -> Iterator[tuple[int, Disturbance]]:
        for number, step in enumerate(self.claim.steps):
            if step.wrappers.may_time and (found := disturbance(self.claim, number, variants)):
                yield number, found

    def _which(self, variant: Variant) -> str:
        return which(variant.label, [other.label for other in self.plan.variants])

    def _expected(self, variant: Variant) -> Traced:
        return Traced({}, frozenset()) if self.untraced else trace(variant)

    def run(self) -> None:
        work = self.work
        inhabited = [(variant, vacuity.is_inhabited(variant)) for variant in self.plan.variants]
        variants = [variant for variant, answer in inhabited if answer is not False]
        if not variants:
            raise Ended(Reason.VACUOUS, VACUOUS)
        work.result = replace(work.result, variants=tuple(variant.label for variant in variants))
        try:
            undefined = {v: vacuity.undefined_outputs(v, trace(v)) for v in variants}
        except Unsupported as error:
            self.untraced = error
        else:
            if all(undefined[v].get(name) for v in variants for name in trace(v).outputs):
                raise Ended(Reason.VACUOUS, VACUOUS)
        self._prove_all(variants)
        if not work.proved or not any(answer for _, answer in inhabited):
            message = "no shape was found that meets the assumptions, so the proof may be vacuous"
            raise Ended(Reason.INCOMPLETE, message)
        for number, found in self._disturbances([variant for variant, _ in work.proved]):
            self._prove_tuning(number, found)
        self._search_floats(dict(work.proved))
        for name, variant in {n: v for v in reversed(variants) for n in undefined[v]}.items():
            from theformalera.refute import unchecked

            caution = unchecked.caution(variant, name, trace(variant).outputs[name])
            work.result = replace(work.result, warnings=(*work.result.warnings, caution))

    def _prove_all(self, variants: list[Variant]) -> None:
        work, open_gaps = self.work, list[tuple[Variant, Gap]]()
        self.outcomes = dict.fromkeys(variants)
        for variant in sorted(variants, key=lambda variant: variant.doubt is not None):
            try:
                if self.skips.never_runs(variant):
                    del self.outcomes[variant]
                    continue
                outcome = self._prove(variant, values_too=not self.untraced)
            except CompileError as error:
                if not variant.doubt:
                    message = f"Triton rejects the kernel{self._which(variant)}: {error}"
                    raise Ended(Reason.COMPILE, message) from None
                outcome = Outcome((Gap(Reason.COMPILE, error.message, error.place),))
            work.result, self.outcomes[variant] = noted(work.result, outcome), outcome
            if outcome.gaps:
                open_gaps.append((variant, outcome.gaps[0]))
                if outcome.gaps[0].suspicion is Reason.PRECISION:
                    self._search_floats({variant: outcome})
                self._search(variant, outcome.gaps)
            work.proved.append((variant, outcome))
            if len(open_gaps) == _MOST_SEARCHES:
                break
        if self.untraced:
            raise Ended(Reason.UNSUPPORTED, str(self.untraced))
        if open_gaps:
            left = (v for v, gap in open_gaps if gap.suspicion is not Reason.PRECISION)
            self._search_floats({v: dict(work.proved)[v] for v in left})
            variant, gap = open_gaps[0]
            where = (f" ({gap.place})" if gap.place else "") + self._which(variant)
            if gap.suspicion is Reason.UNSUPPORTED:
                raise Ended(Reason.UNSUPPORTED, gap.message + where)
            unsure = f"and {variant.doubt}" if variant.doubt else "but no counterexample was found"
            advice = gap.next_step + self._nearby(variant, gap)
            raise Ended(Reason.INCOMPLETE, f"{gap.message}{where}, {unsure}{advice}")
        work.result = replace(work.result, variants=tuple(v.label for v, _ in work.proved))

    def _nearby(self, variant: Variant, gap: Gap) -> str:
        shape = nearby.proved_shape(self.annotation, variant, gap, self.settings) or {}
        dims = ", ".join(f"{name}={size}" for name, size in shape.items())
        return f"; values hold at the one shape {dims}" if dims else ""

    def _prove(self, variant: Variant, values_too: bool = True) -> Outcome:
        if objection := variant.objection:
            message = f"{objection.construct} is not supported"
            return Outcome((Gap(Reason.UNSUPPORTED, message, objection.place),))
        looks = ((total, partial(self._search, variant, (), quick)) for total, quick in LOOKS)
        meter = Meter(looks if values_too else ())
        return prove(variant, self._expected(variant), self.settings, GUESSES, meter, values_too)

    def _prove_tuning(self, number: int, found: Disturbance) -> None:
        """Show that the first call at a key is right too, though tuning changes some buffers."""
        step, names = self.claim.steps[number], listed(found.pointers)
        cause = f"tuning {'overwrites' if found.filled else 'reruns the kernel on'} {names}"
        advice = f"pass restore_value={list(found.pointers)} to triton.autotune"
        if found.filled:
            advice = f"keep {names} out of reset_to_zero and the tuner's hooks"
        note = f"{cause} at the first call with each key: {advice}"
        twice = self._first_calls(FirstCall(number))
        if not any(TIMED in variant.label for variant in twice):
            return
        self._search(twice[0], quick=True, note=note)
        suspects = list(islice(filterfalse(self._holds, twice), 1))
        if found.repeats and not suspects:
            return
        blind = (from_garbage(variant, number, found.pointers) for variant, _ in self.work.proved)
        if all(variant and self._holds(variant) for variant in blind):
            return
        configs = range(len(step.wrappers.configs))
        pairs = (v for n in configs for v in self._first_calls(FirstCall(number, n)))
        mixed = (v for v in pairs if len(set(v.launches)) > len(self.claim.steps))
        suspects += islice(mixed, _MOST_PAIRS)
        for variant in suspects:
            self._search(variant, quick=True, note=note)
        for variant in suspects[:_MOST_SEARCHES]:
            self._search(variant, self._prove(variant).gaps, note=note)
        message = f"{cause} ({step.kernel.place}), which was not shown to be harmless: {advice}"
        raise Ended(Reason.INCOMPLETE, message)

    def _first_calls(self, first: FirstCall) -> list[Variant]:
        return [
            variant
            for variant in variants_of(self.claim, True, first)
            if vacuity.is_inhabited(variant) is not False
            and not self.skips.fails_to_compile(variant)
        ]

    def _holds(self, variant: Variant) -> bool:
        """Whether it is proved, with nothing assumed beyond what the result and the guards have."""
        outcome, result = self._prove(variant), self.work.result
        return not outcome.gaps and noted(result, replace(outcome, warnings=())) == result

    def _search(
        self, variant: Variant, gaps: tuple[Gap, ...] = (), quick: bool = False, note: str = ""
    ) -> None:
        from theformalera.refute.search import refute  # numpy is needed only from here on

        if variant.doubt:
            return
        work, traced = self.work, self._expected(variant)
        target = work.result.target
        if found := refute(variant, traced, gaps, self.settings, self.annotation, target, quick):
            if not note and variant.objection:
                note = f"there is {variant.objection.construct} ({variant.objection.place})"
            found = replace(found, message=f"{found.message}; {note}" if note else found.message)
            work.result = replace(work.result, counterexample=found, inferred=())
            raise Ended(found.reason, found.message)

    def _search_floats(self, outcomes: dict[Variant, Outcome]) -> None:
        """Look for a witness. The policy can accept one only in what is otherwise PROVED."""
        from theformalera.refute.describe import counterexample
        from theformalera.refute.precision.search import witness

        work, settings = self.work, self.settings
        accepts = policy.accepts_witness(settings.policy)
        suspicions = {gap.suspicion for outcome in outcomes.values() for gap in outcome.gaps}
        if accepts and suspicions and Reason.PRECISION not in suspicions:
            return
        if not (finding := witness(outcomes, settings)):
            return
        found = counterexample(finding, settings, self.annotation, work.result.target)
        if accepts and not suspicions:
            warnings = (*work.result.warnings, policy.warning_of(found))
            work.result, self.accepted = replace(work.result, warnings=warnings), True
            return
        work.result = replace(work.result, counterexample=found, inferred=())
        raise Ended(found.reason, found.message)


def noted(result: Result, outcome: Outcome) -> Result:
    return replace(
        result,
        inferred=tuple(
            dict.fromkeys((*result.inferred, *(bound.text for bound in outcome.inferred)))
        ),
        approximations=tuple(dict.fromkeys((*result.approximations, *outcome.approximations))),
        warnings=tuple(dict.fromkeys((*result.warnings, *outcome.warnings))),
    )


def which(label: Mapping[str, Any], others: Sequence[Mapping[str, Any]]) -> str:
    """A variant's constexprs, or if they are many, those that tell it from the others."""
    if len(label) > _MOST_NAMED:
        label = {n: v for n, v in label.items() if any(other.get(n) != v for other in others)}
    chosen = ", ".join(f"{name}={value}" for name, value in label.items())
    return f" with {chosen}" if chosen else ""
