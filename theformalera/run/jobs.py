"""The jobs that `verify` gives its workers."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from theformalera.emit.report import normalise
from theformalera.project import reads
from theformalera.project.claims import Claim
from theformalera.project.subject import Subject
from theformalera.results import Counterexample, Result, Verdict

if TYPE_CHECKING:
    from theformalera.emit.pictures import Footprint


@dataclass(frozen=True)
class Identity:
    """What a claim's result depends on."""

    fingerprint: str | None
    """None if the claim cannot be resolved, compiled or traced."""
    reads: Mapping[str, str]


def identify(subject: Subject) -> Identity:
    try:
        from theformalera.launch.fingerprint import fingerprint

        found = fingerprint(subject.annotation, subject.target, subject.node, subject.settings)
    except Exception:
        # Whatever is wrong with the claim, proving it says so better.
        found = None
    return Identity(found, reads.observed())


def survey(subject: Subject) -> Identity:
    """`identify` without a proof. The spec is still run, to see what it reads and imports."""
    from theformalera.launch.resolve import resolve
    from theformalera.spec.trace import trace

    with suppress(Exception):
        trace(resolve(subject.annotation, subject.node).variants[0])
    return identify(subject)


def prove(subject: Subject, identified: bool = False) -> tuple[Result, Identity]:
    """The claim's result and identity, with a fingerprint only if that is asked for."""
    from theformalera.run.verify import verify

    claim, node = subject.claim, subject.node  # This may import a file of specs.
    began = time.monotonic()
    result = verify(subject.annotation, subject.target, node, subject.settings)
    result = replace(result, file=claim.file, line=claim.line, seconds=time.monotonic() - began)
    # The fingerprint comes second so that the proof starts from one state, cache or no cache.
    wanted = identified and result.verdict is not Verdict.ERROR
    identity = identify(subject) if wanted else Identity(None, reads.observed())
    return normalise(result, subject.project.root), identity


def draw(shown: Mapping[Claim, Counterexample], subject: Subject) -> Footprint | None:
    from theformalera.run.footprints import footprint

    return footprint(subject, shown[subject.claim])
