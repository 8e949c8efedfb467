"""The job that turns one function claim into what the guard module needs of it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from types import CodeType
from typing import Any

from theformalera.claims.functions.lowering import lower
from theformalera.claims.functions.traces import Route
from theformalera.errors import Unsupported
from theformalera.project.subject import Subject
from theformalera.run.functions.decision import Verification
from theformalera.run.functions.resting import verify_resting
from theformalera.run.functions.survey import Survey
from theformalera.run.jobs import fingerprint_of, survey_of
from theformalera.tools.guards.call_bounds import Needs
from theformalera.tools.guards.call_identity import (
    _CallDescriber,
    _function_name,
    function_digest,
)
from theformalera.tools.guards.calls import checks_of
from theformalera.tools.guards.cases import FunctionCase


def needs_of(work: Verification) -> dict[Route, Needs]:
    """A route that was proved in pieces is guarded whole."""
    assert work.survey is not None
    found = {}
    for route, variant, outcome in work.proved:
        if len(variant.launches) != len(route.trace.launches):
            variant = lower(work.survey.signature, route).variant
        found[route] = Needs(variant, outcome.inferred)
    return found


def function_case(subject: Subject, is_bounded: bool) -> FunctionCase:
    """A claim with inferred bounds is proved again, since a stored result has them only as text."""
    needs = dict[Route, Needs]()
    if is_bounded:
        work, first, _ = verify_resting(subject, {})
        if work.survey is None or work.result.reason is not None:
            raise Unsupported("a guard for a proof that did not repeat")
        survey = work.survey
        needs = needs_of(work)
    else:
        survey = first = survey_of(subject)
    place = f"{os.path.relpath(subject.claim.path, subject.project.root)}:{subject.claim.line}"
    return build_case(survey, needs, place, fingerprint_of(subject, first).value)


def build_case(
    survey: Survey, needs: dict[Route, Needs], place: str, fingerprint: str
) -> FunctionCase:
    checks = tuple(checks_of(survey, needs))
    function, finder = survey.signature.function, _StateFinder(survey)
    finder(function)
    state = tuple(sorted(finder.found))
    return FunctionCase(
        _function_name(function),
        function_digest(function, state),
        state,
        place,
        survey.claim.target,
        fingerprint,
        tuple(assumption.text for assumption in survey.signature.assumptions),
        checks,
        tuple(dict.fromkeys(_unreached(survey, finder.code_seen))),
    )


class _StateFinder(_CallDescriber):
    """Finds the globals and attributes that calls change. The proof covers all that they can be."""

    def __init__(self, survey: Survey) -> None:
        super().__init__()
        self._changed = survey.explorer.state.ever_changed
        self._names: list[str] = []
        self.found: set[str] = set()
        self.code_seen: set[CodeType] = set()

    def _note_attributes(self, scope: Any) -> None:
        self.found |= self._changed.get(id(scope), set())

    def named(self, pairs: Any) -> list[Any]:
        for name, value in pairs:
            self._names.append(name.rpartition(".")[2])
            super().named([(name, value)])
            self._names.pop()
        return []

    def __call__(self, value: Any) -> Any:
        if isinstance(value, dict | list | set) and id(value) in self._changed:
            self.found.update(self._names[-1:])
        self._note_attributes(
            value if isinstance(value, type) else getattr(value, "__dict__", None)
        )
        return super().__call__(value)

    def module(self, module: Any) -> Any:
        self._note_attributes(module._buffers)
        return super().module(module)

    def code(self, function: Any, definitions: list[Any], jit: bool) -> Any:
        self._note_attributes(function.__globals__)
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        self.found |= {name for name, cell in cells if id(cell) in self._changed}
        self.code_seen |= set(_with_inner(function.__code__))
        return super().code(function, definitions, jit)


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        yield from _with_inner(constant) if isinstance(constant, CodeType) else ()


def _unreached(survey: Survey, seen: set[CodeType]) -> Iterator[str]:
    """The functions that run, and that cannot be found by following names."""
    reference = _StateFinder(survey)
    reference(getattr(survey.signature.reference, "function", survey.signature.reference))
    for code in survey.code:
        if code not in seen | reference.code_seen and code.co_name.isidentifier():
            yield f"the code of {code.co_qualname} ({os.path.basename(code.co_filename)})"
