"""The jobs that `certify` gives its workers."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from theformalera.emit.report import normalise, plain
from theformalera.project import reads
from theformalera.project.subject import Subject
from theformalera.results import Result
from theformalera.run.jobs import Identity, fingerprint_of, prove, survey_of
from theformalera.tools.certificates.sources import Source, sources_of

_PLACE = re.compile(r" \([^()]*:\d+\)$")
"""A library's path differs from machine to machine."""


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
    claim, node = subject.claim, subject.reference_node
    read, told, labels = (_of_function if subject.function_claim else _of_kernel)(subject)
    fingerprint = fingerprint_of(subject, read)
    entry = {
        "kernel": claim.kernel,
        "file": os.path.relpath(claim.path, subject.project.root),
        "line": claim.line,
        "target": subject.target,
        "gpu": claim.gpu,
        **told,
        "fingerprint": fingerprint.value,
        "fingerprint_parts": fingerprint.parts,
    }
    identity = Identity(None if fingerprint.untraced else fingerprint.value, reads.observed())
    code = {*fingerprint.files, *([node.place.file] if node else [])}
    sources = sources_of(subject, code, identity.reads)
    return Stated(plain(entry), plain(labels), sources, identity, fingerprint.untraced)


def _of_kernel(subject: Subject) -> tuple[Any, dict[str, Any], Sequence[Any]]:
    from theformalera.claims.annotated.resolve import resolve

    plan = resolve(subject.annotation, subject.node)
    assert plan.claim is not None
    told = {
        "domain": plan.domain,
        "narrowed": plan.narrowed,
        "assumptions": plan.assumptions,
        "minus_inf": plan.minus_inf,
        "grids": [[axis.text for axis in step.grid] for step in plan.claim.steps],
        "bindings": plan.bindings,
        "layouts": plan.layouts,
    }
    return plan, told, [variant.label for variant in plan.variants]


def _of_function(subject: Subject) -> tuple[Any, dict[str, Any], Sequence[Any]]:
    from theformalera.claims.functions.wording import terms
    from theformalera.run.functions.fingerprint import of_premise

    survey = survey_of(subject)
    described = normalise(survey.described(), subject.project.root)
    shared = ("domain", "narrowed", "assumptions", "minus_inf", "bindings", "layouts")
    rejected = [_PLACE.sub("", entry) for entry in described.rejected]
    told = {name: getattr(described, name) for name in shared}
    told |= {"grids": [], "function": {**terms(survey.signature), "rejected": rejected}}
    if survey.premises:
        told["function"]["calls"] = {p.name: of_premise(p).value for p in survey.premises}
    return survey, told, described.variants


def recheck(subject: Subject) -> Rechecked:
    """Prove a claim afresh, and have cvc5 answer each query that the proof rests on."""
    from theformalera.core.solver.backend import Answer
    from theformalera.core.solver.confirm import confirm_with_cvc5

    with confirm_with_cvc5() as answers:
        result = prove(subject)[0]
    return Rechecked(result, answers[Answer.UNSAT], answers[Answer.UNKNOWN], answers[Answer.SAT])
