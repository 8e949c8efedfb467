"""Verifies a function from the claims of the functions that it calls, as far as those hold."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from theformalera.core.execute.effects import MASKED_LOADS
from theformalera.core.outcome import Inferred
from theformalera.core.terms import logic
from theformalera.emit.wording import label
from theformalera.project.claims import ClaimId
from theformalera.project.subject import Subject
from theformalera.results import Result, Verdict, statuses
from theformalera.run import policy
from theformalera.run.functions.decision import Verification, verify_function, verify_given
from theformalera.run.functions.library import Library, Premise, Proved
from theformalera.run.functions.survey import Survey

_MOST_NAMED = 3


class Resting(NamedTuple):
    work: Verification
    survey: Survey | None
    """With every claim that can stand for a call, whether or not it holds. Fingerprints use it."""
    awaited: Sequence[Premise]
    """If there are any, the result holds only if each of them is PROVED outright."""


def verify_resting(subject: Subject, known: Mapping[ClaimId, Result] | None) -> Resting:
    """With `known`, a premise that is not in it is proved here. With None, it is awaited."""
    started, claim = time.perf_counter(), subject.function_claim
    assert claim is not None
    given = claim, subject.reference_node, subject.settings
    library = Library(subject)
    work = verify_given(*given, library)
    survey, notes = work.survey, list[str]()
    premises: list[Premise] = survey.premises if survey else []
    if premises and work.result.verdict in (Verdict.PROVED, Verdict.FAILED):
        if known is None:
            return Resting(work, survey, premises)
        found = {premise: _decided(premise, known) for premise in premises}
        if not all(policy.is_outright(result) for result, _ in found.values()):
            bounds = {p: own for p, (_, own) in found.items() if own is not None}
            notes = [_why(p, result) for p, (result, own) in found.items() if own is None]
            work = verify_given(*given, Proved(library, bounds))
        used = [found[premise][0] for premise in (work.survey.premises if work.survey else ())]
        work.result = _with_masked_loads(policy.resting_on(work.result, used), used)
    if work.result.verdict is Verdict.UNKNOWN:
        notes += _refusals(work.survey)
        if work.survey and work.survey.premises:
            alone = verify_function(*given)
            work = work if alone.result.verdict is Verdict.UNKNOWN else alone
    if work.result.verdict is Verdict.UNKNOWN:
        # Its premises may not have been decided, so no obligation is known to hold.
        held = statuses() if work.result.rests_on else work.result.obligations
        message = "; ".join((*notes[:_MOST_NAMED], work.result.message))
        work.result = replace(work.result, message=message, rests_on=(), obligations=held)
    work.result = replace(work.result, seconds=time.perf_counter() - started)
    return Resting(work, survey, ())


def _decided(
    premise: Premise, known: Mapping[ClaimId, Result]
) -> tuple[Result, Sequence[Inferred] | None]:
    """Its result, and what a call must meet besides the claim. None if no call can be shown to.

    A stored result has its bounds only as text, so a claim that has some is proved again.
    """
    result = known.get(premise.subject.claim)
    if result is not None and (result.reason is not None or not result.inferred):
        return result, None if result.reason else ()
    work = verify_resting(premise.subject, known).work
    bounds = {b: 0 for _, _, o in work.proved for b in o.inferred if b is not MASKED_LOADS}
    if work.result.reason is not None or any(b.condition is logic.TRUE for b in bounds):
        return work.result, None
    return work.result, list(bounds)


def _with_masked_loads(result: Result, premises: Sequence[Result]) -> Result:
    inherited = [MASKED_LOADS.text for one in premises if MASKED_LOADS.text in one.inferred]
    return replace(result, inferred=tuple(dict.fromkeys((*result.inferred, *inherited))))


def _why(premise: Premise, result: Result) -> str:
    if result.reason is not None:
        return f"the claim of {premise.name} is {label(result)}"
    return f"the claim of {premise.name} needs aligned pointers, which no call is shown to pass"


def _refusals(survey: Survey | None) -> list[str]:
    refusals = survey.reusing.refusals if survey and survey.reusing else {}
    return [
        f"no claim of {name} stands for its call ({place}): {why}"
        for (name, place), why in refusals.items()
    ]
