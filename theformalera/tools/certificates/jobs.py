"""The jobs that `certify` gives its workers."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from theformalera.emit.report import plain
from theformalera.project import reads
from theformalera.project.subject import Subject
from theformalera.results import Result
from theformalera.run.jobs import Identity, prove
from theformalera.tools.certificates.sources import Source, sources_of


@dataclass(frozen=True)
class Stated:
    """All that can be said of a claim without proving it."""

    entry: Mapping[str, Any]
    variants: list[Any]
    """Those that no shape selects are among them."""
    sources: Mapping[str, Source]
    """By a name that is the same in every checkout."""
    identity: Identity
    untraced: str | None
    """Why the fingerprint does not cover some of its PyTorch code."""


@dataclass(frozen=True)
class Rechecked:
    result: Result
    confirmed: int
    undecided: int
    disputed: int


def state(subject: Subject) -> Stated:
    from theformalera.claims.annotated.resolve import resolve
    from theformalera.run.fingerprint import fingerprint_of

    claim, root = subject.claim, subject.project.root
    plan = resolve(subject.annotation, subject.node)
    assert plan.claim is not None
    fingerprint = fingerprint_of(plan, subject.target, subject.settings)
    entry = {
        "kernel": claim.kernel,
        "file": os.path.relpath(claim.path, root),
        "line": claim.line,
        "target": subject.target,
        "domain": plan.domain,
        "narrowed": plan.narrowed,
        "minus_inf": plan.minus_inf,
        "assumptions": plan.assumptions,
        "grids": [[axis.text for axis in step.grid] for step in plan.claim.steps],
        "bindings": plan.bindings,
        "layouts": plan.layouts,
        "fingerprint": fingerprint.value,
        "fingerprint_parts": fingerprint.parts,
    }
    labels = plain([variant.label for variant in plan.variants])
    identity = Identity(None if fingerprint.untraced else fingerprint.value, reads.observed())
    code = {*fingerprint.files, subject.node.place.file}
    sources = sources_of(subject, code, identity.reads)
    return Stated(plain(entry), labels, sources, identity, fingerprint.untraced)


def recheck(subject: Subject) -> Rechecked:
    """Prove a claim afresh, and have cvc5 answer each query that the proof rests on."""
    from theformalera.core.solver.backend import Answer
    from theformalera.core.solver.confirm import confirm_with_cvc5

    with confirm_with_cvc5() as answers:
        result = prove(subject)[0]
    return Rechecked(result, answers[Answer.UNSAT], answers[Answer.UNKNOWN], answers[Answer.SAT])
