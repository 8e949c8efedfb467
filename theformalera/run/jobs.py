"""The jobs that `verify` gives its workers."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from theformalera.emit.report import normalise
from theformalera.function_claim import FunctionClaim
from theformalera.project import reads
from theformalera.project.claims import ClaimId
from theformalera.project.subject import Subject
from theformalera.results import Counterexample, Result, Verdict

if TYPE_CHECKING:
    from theformalera.claims.variant import Plan
    from theformalera.emit.pictures import Footprint


@dataclass(frozen=True)
class Identity:
    """What a claim's result depends on."""

    fingerprint: str | None
    """None if the claim cannot be resolved or traced."""
    reads: Mapping[str, str]


def identify(subject: Subject, plan: Plan | None = None) -> Identity:
    """`plan` is the claim's own, if that has been resolved already."""
    from theformalera.claims.annotated.resolve import resolve
    from theformalera.run.fingerprint import fingerprint_of

    # Whatever is wrong with the claim, proving it says so better.
    with suppress(Exception):
        plan = plan or resolve(subject.annotation, subject.node)
        found = fingerprint_of(plan, subject.target, subject.settings)
        return Identity(None if found.untraced else found.value, reads.observed())
    return Identity(None, reads.observed())


def prove(subject: Subject, identified: bool = False) -> tuple[Result, Identity]:
    """The claim's result and identity, with a fingerprint only if that is asked for."""
    from theformalera.run.decision import verify_fully

    if isinstance(subject.written, FunctionClaim):
        return _prove_function(subject, subject.written)
    claim, node = subject.claim, subject.node  # This may import a file of specs.
    began = time.monotonic()
    work = verify_fully(subject.annotation, subject.target, node, subject.settings)
    seconds = time.monotonic() - began
    result = replace(work.result, file=claim.file, line=claim.line, seconds=seconds)
    # The fingerprint comes second so that the proof starts from one state, cache or no cache.
    wanted = identified and work.plan is not None and result.verdict is not Verdict.ERROR
    identity = identify(subject, work.plan) if wanted else Identity(None, reads.observed())
    return normalise(result, subject.project.root), identity


def _prove_function(subject: Subject, written: FunctionClaim) -> tuple[Result, Identity]:
    from theformalera.run.functions.decision import verify_function

    narrowed = replace(written, domain=subject.annotation.domain)
    work = verify_function(narrowed, subject.reference_node, subject.settings)
    result = replace(work.result, file=subject.claim.file, line=subject.claim.line)
    return normalise(result, subject.project.root), Identity(None, reads.observed())


def draw(shown: Mapping[ClaimId, Counterexample], subject: Subject) -> Footprint | None:
    from theformalera.run.footprints import footprint

    if isinstance(subject.written, FunctionClaim):
        return None
    return footprint(subject, shown[subject.claim])
