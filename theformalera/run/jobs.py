"""The jobs that `verify` gives its workers."""

from __future__ import annotations

import time
from collections.abc import Mapping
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
    from theformalera.run.functions.survey import Survey

    claim = subject.function_claim
    assert claim is not None
    return Survey(claim, signature.read(claim, subject.reference_node))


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


def prove(subject: Subject, identified: bool = False) -> tuple[Result, Identity]:
    """The claim's result and identity, with a fingerprint only if that is asked for."""
    claim, node = subject.claim, subject.reference_node  # This may import a file of specs.
    began = time.monotonic()
    result, read = _verify(subject, node)
    result = replace(result, file=claim.file, line=claim.line, seconds=time.monotonic() - began)
    # The fingerprint comes second so that the proof starts from one state, cache or no cache.
    wanted = identified and read is not None and result.verdict is not Verdict.ERROR
    identity = identify(subject, read) if wanted else Identity(None, reads.observed())
    return normalise(result, subject.project.root), identity


def _verify(subject: Subject, node: Node | None) -> tuple[Result, Plan | Survey | None]:
    if claim := subject.function_claim:
        from theformalera.run.functions.decision import verify_function

        done = verify_function(claim, node, subject.settings)
        return done.result, done.survey if done.survey and done.survey.is_traced else None
    from theformalera.run.decision import verify_fully

    work = verify_fully(subject.annotation, subject.target, subject.node, subject.settings)
    return work.result, work.plan


def fingerprint_if_any(subject: Subject) -> str | None:
    return identify(subject).fingerprint


def draw(shown: Mapping[ClaimId, Counterexample], subject: Subject) -> Footprint | None:
    from theformalera.run.footprints import footprint

    if subject.function_claim:
        return None
    return footprint(subject, shown[subject.claim])
