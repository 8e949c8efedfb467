"""What triage asks of the workers about a function claim."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from theformalera.errors import AnnotationError, Unsupported
from theformalera.project.claims import ClaimId
from theformalera.project.subject import Subject
from theformalera.results import Result
from theformalera.run.jobs import identify, survey_of
from theformalera.tools.triage.jobs import Stating, within
from theformalera.tools.triage.launches import stated
from theformalera.tools.triage.model import Condition, Kind

if TYPE_CHECKING:
    from theformalera.core.terms.core import Term
    from theformalera.run.functions.survey import Survey

Witness = Mapping[str, int] | None
"""Dims that violate a condition: empty if it cannot be read, and None if there are none."""


@dataclass(frozen=True)
class Called:
    """One function claim, in one tree."""

    conditions: tuple[Condition, ...]
    fingerprint: str | None
    code: str
    """A digest of the function's source, with all that it names."""
    reference: str | None
    """The same for its reference, if it has one."""


@dataclass(frozen=True)
class Question:
    """Whether calls that met all of `before` can violate each of `conditions`."""

    before: Sequence[Condition]
    conditions: Sequence[Condition]


def describe(subject: Subject) -> Called:
    from theformalera.tools.guards.call_identity import function_digest

    survey = survey_of(subject)
    function, reference = survey.signature.function, survey.signature.reference
    meant = subject.reference_node.function if subject.reference_node else reference
    digests = function_digest(function, ()), function_digest(meant, ()) if meant else None
    conditions = [*_written(survey)]
    with suppress(Unsupported):  # The proof says so too.
        conditions += _asserted(survey)
    return Called(tuple(conditions), identify(subject, survey).fingerprint, *digests)


def _written(survey: Survey) -> Iterator[Condition]:
    from theformalera.claims.functions.wording import described, terms

    signature, place = survey.signature, survey.claim.place
    made, said = Stating([place]).made, terms(survey.signature)
    for name, text in (*said["inputs"].items(), *said["keywords"].items()):
        yield made(Kind.ARGUMENT, f"{name}: {text}", name, place, name)
    for dim, span in signature.domain.items():
        declared = signature.declaration.dims[dim]
        yield made(Kind.SPEC, within(dim, *declared), dim, place, dim)
        if span != declared:
            yield made(Kind.DOMAIN, within(dim, *span), dim, place, dim)
    for text in said["requires"]:
        yield made(Kind.SPEC, text, text, place, text)
    for assumption in signature.assumptions:
        yield made(Kind.ASSUMPTION, assumption.text, "", place, assumption.text)
    for name in said["overwrites"]:
        yield made(Kind.ASSUMPTION, f"{name} is not read after the call", "", place, "overwrites")
    for name, layout in described(Result("", "", 0, "", None), signature).layouts.items():
        yield made(Kind.ARGUMENT, f"{name}: {layout}", f"layout.{name}", place, name)


def _asserted(survey: Survey) -> Iterator[Condition]:
    """What it takes to get past each `assert` or `raise` that some call meets."""
    from theformalera.claims.functions.calls import Raised
    from theformalera.core.terms import logic
    from theformalera.core.terms.show import show

    ways: dict[Raised, list[Term]] = {}
    for route in survey.rejections:
        assert isinstance(route.trace.ending, Raised)
        ways.setdefault(route.trace.ending, []).append(route.condition)
    for ending, conditions in ways.items():
        text = show(logic.not_(logic.any_of(*conditions)), 10**3)
        yield stated(Kind.LAUNCHER, text, ending.place or survey.claim.place, "", ending.text)


def violations(questions: Mapping[ClaimId, Question], subject: Subject) -> list[dict[str, Witness]]:
    """For each condition, the least violation that each profile allows."""
    from theformalera.core.solver.models import Answer, Model, solve
    from theformalera.core.terms import logic
    from theformalera.core.terms.core import var
    from theformalera.nodes.expressions import parse

    question, declaration = questions[subject.claim], survey_of(subject).signature.declaration
    dims = {name: var(name, 0) for name in declaration.dims}
    scope: dict[str, Any] = {**declaration.constants, **dims}

    def read(condition: Condition) -> Term | None:
        with suppress(AnnotationError, OverflowError):
            expression = parse(condition.text, "condition")
            if set(expression.names) <= scope.keys():
                return expression.condition(scope)
        return None

    def witness(condition: Condition, deployed: Mapping[str, tuple[int, int]]) -> Witness:
        if (holds := read(condition)) is None:
            return {}
        spans = ((dims[name], span) for name, span in deployed.items() if name in dims)
        bounds = [logic.all_of(logic.le(lo, v), logic.le(v, hi)) for v, (lo, hi) in spans]
        shown = [v for v in dims.values() if v in holds.free]
        model = solve([*before, *bounds, logic.not_(holds)], minimise=shown)
        if isinstance(model, Model):
            return {v.data: int(model.of(v)) for v in shown}
        return None if model is Answer.UNSAT else {}

    before = [term for term in map(read, question.before) if term is not None]
    profiles = {name: p.domain for name, p in subject.project.config.profiles.items()}
    return [
        {name: witness(condition, domain) for name, domain in (profiles or {"default": {}}).items()}
        for condition in question.conditions
    ]
