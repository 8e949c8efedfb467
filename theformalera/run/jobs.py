"""The jobs that `verify` gives its workers."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from theformalera.emit.report import normalise
from theformalera.project import reads
from theformalera.project.claims import ClaimId
from theformalera.project.subject import Subject
from theformalera.results import Counterexample, Result, Verdict

if TYPE_CHECKING:
    from theformalera.claims.variant import Plan
    from theformalera.emit.pictures import Footprint
    from theformalera.run.fingerprint import Fingerprint
    from theformalera.run.functions.library import Premise
    from theformalera.run.functions.survey import Survey
    from theformalera.spec import Node


@dataclass(frozen=True)
class Identity:
    """What a claim's result depends on."""

    fingerprint: str | None
    """None if the claim cannot be resolved or traced."""
    reads: Mapping[str, str]


def survey_of(subject: Subject) -> Survey:
    """Of a function claim. Raises AnnotationError."""
    from theformalera.claims.functions import signature
    from theformalera.run.functions.library import Library
    from theformalera.run.functions.survey import Survey

    claim = subject.function_claim
    assert claim is not None
    return Survey(claim, signature.read(claim, subject.reference_node), Library(subject))


def fingerprint_of(subject: Subject, read: Plan | Survey | None = None) -> Fingerprint:
    """`read` is the claim's own plan or survey, if that has been made already."""
    from theformalera.claims.annotated.resolve import resolve
    from theformalera.claims.variant import Plan
    from theformalera.run import fingerprint

    if read is None and subject.function_claim:
        read = survey_of(subject)
    read = read or resolve(subject.annotation, subject.node)
    if isinstance(read, Plan):
        return fingerprint.fingerprint_of(read, subject.target, subject.settings)
    from theformalera.run.functions.fingerprint import fingerprint_of

    return fingerprint_of(read, subject.settings)


def identify(subject: Subject, read: Plan | Survey | None = None) -> Identity:
    # Whatever is wrong with the claim, proving it says so better.
    with suppress(Exception):
        found = fingerprint_of(subject, read)
        return Identity(None if found.untraced else found.value, reads.observed())
    return Identity(None, reads.observed())


@dataclass(frozen=True)
class Pending:
    """What a result would be, if each of the claims that it rests on is PROVED outright."""

    result: Result
    identity: Identity
    premises: Mapping[ClaimId, str | None]
    """Each with its fingerprint."""


def prove(
    subject: Subject, identified: bool = False, known: Mapping[ClaimId, Result] | None = None
) -> tuple[Result, Identity]:
    """The claim's result and identity, with a fingerprint only if that is asked for.

    A claim that it rests on is proved here too, unless its result is `known`.
    """
    answer = _answer(subject, identified, known or {})
    assert not isinstance(answer, Pending)
    return answer


def prove_or_defer(subject: Subject, identified: bool) -> tuple[Result, Identity] | Pending:
    return _answer(subject, identified, None)


def _answer(
    subject: Subject, identified: bool, known: Mapping[ClaimId, Result] | None
) -> tuple[Result, Identity] | Pending:
    claim, node = subject.claim, subject.reference_node  # This may import a file of specs.
    began = time.monotonic()
    result, read, awaited = _verify(subject, node, known)
    result = replace(result, file=claim.file, line=claim.line, seconds=time.monotonic() - began)
    result = replace(result, gpu=claim.gpu)
    # The fingerprint comes second so that the proof starts from one state, cache or no cache.
    wanted = identified and read is not None and result.verdict is not Verdict.ERROR
    premises = {p.subject.claim: _fingerprint_of_premise(p) for p in awaited}
    identity = identify(subject, read) if wanted else Identity(None, reads.observed())
    result = normalise(result, subject.project.root)
    return Pending(result, identity, premises) if premises else (result, identity)


def _fingerprint_of_premise(premise: Premise) -> str | None:
    from theformalera.run.functions.fingerprint import of_premise

    with suppress(Exception):
        return None if (found := of_premise(premise)).untraced else found.value
    return None


def _verify(
    subject: Subject, node: Node | None, known: Mapping[ClaimId, Result] | None
) -> tuple[Result, Plan | Survey | None, Sequence[Premise]]:
    if subject.function_claim:
        from theformalera.run.functions.resting import verify_resting

        done, survey, awaited = verify_resting(subject, known)
        return done.result, survey if survey and survey.is_traced else None, awaited
    from theformalera.run.decision import verify_fully

    work = verify_fully(subject.annotation, subject.target, subject.node, subject.settings)
    return work.result, work.plan, ()


def fingerprint_if_any(subject: Subject) -> str | None:
    return identify(subject).fingerprint


def draw(shown: Mapping[ClaimId, Counterexample], subject: Subject) -> Footprint | None:
    from theformalera.run.footprints import footprint

    if subject.function_claim:
        return None
    return footprint(subject, shown[subject.claim])
