"""The claims that one claim may rest on: those about plain functions that were stated before it.

That order is what keeps a claim from resting on itself.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from types import CodeType, FunctionType

from theformalera.annotation import RECORDED
from theformalera.claims.functions import signature
from theformalera.claims.functions.configs import is_config
from theformalera.claims.functions.formulas import is_finite
from theformalera.claims.functions.graph import Given
from theformalera.claims.functions.reuse.lemmas import Restart, Study, Unfit
from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.traces import Skipped
from theformalera.core.outcome import Inferred
from theformalera.errors import AnnotationError, Unsupported
from theformalera.function_claim import FunctionClaim
from theformalera.project.claims import ClaimId
from theformalera.project.subject import OutsideProfile, Subject
from theformalera.run.functions.survey import Survey, is_rejection


class Premise:
    """A claim as its callers see it. Making it raises if the claim cannot be read."""

    def __init__(self, subject: Subject, known: dict[ClaimId, Premise | None]) -> None:
        assert subject.function_claim is not None
        self.subject, self.claim = subject, subject.function_claim
        self.signature: Signature = signature.read(self.claim, subject.reference_node)
        self.library = Library(subject, known)
        self.survey = Survey(self.claim, self.signature, self.library)
        self.bounds: Sequence[Inferred] = ()

    @property
    def name(self) -> str:
        claim = self.subject.claim
        return f"{claim.kernel} for {claim.target} ({claim.file})"

    @cached_property
    def objection(self) -> str | None:
        """Why no call can be replaced by this claim's reference, even if the claim is PROVED."""
        try:
            live, traces = self.survey.live, [route.trace for route in self.survey.returning]
        except (AnnotationError, Unsupported):
            return "it cannot be followed"
        others = (r for r in live if not is_rejection(r) and r.trace.ending is not None)
        if any(not isinstance(route.trace.ending, Skipped) for route in others):
            return "it does not hold of every call"
        if self.survey.explorer.keeps_state or any(route.trace.items for route in live):
            return "the function keeps state between calls, or reads a number from a tensor"
        if any(launch.in_reference for trace in traces for launch in trace.launches):
            return "its reference launches kernels"
        is_tuned = any(is_config(key) for trace in traces for key in trace.picks)
        if is_tuned and len({trace.gives.places for trace in traces}) > 1:
            return "where its results lie in memory may depend on the tuner"
        values = {
            (x, route.condition, route.trace.inputs): route
            for route in self.survey.returning
            for name, x in (*route.trace.gives.results, *route.trace.gives.inputs)
            if x.function != Given(name)
        }
        # A proof leaves an entry unchecked where the reference is NaN.
        if not all(is_finite(self.signature, route, key[0]) for key, route in values.items()):
            return "its reference may give NaN or infinity"
        return None

    @property
    def study(self) -> Study:
        if "objection" not in vars(self):
            raise Restart(lambda: self.objection)
        if self.objection:
            raise Unfit(self.objection)
        return Study(list(self.survey.live), self.survey.explorer.state, self.bounds)


class Library:
    def __init__(
        self, subject: Subject, known: dict[ClaimId, Premise | None] | None = None
    ) -> None:
        """`known` is shared with the libraries of the premises."""
        self._subject, self._known = subject, {} if known is None else known
        self._stated: dict[int, list[int]] = {}
        own = getattr(subject.written, "function", None)
        for number, made in enumerate(RECORDED if subject.written in RECORDED else ()):
            if made is subject.written:
                break
            if (
                isinstance(made, FunctionClaim)
                and _may_be_reused(made)
                and made.function is not own
            ):
                self._stated.setdefault(id(made.function.__code__), []).append(number)

    def __bool__(self) -> bool:
        return bool(self._stated)

    def __call__(self, code: CodeType) -> Sequence[Premise]:
        if id(code) not in self._stated:
            return ()
        claims = [claim for n in self._stated[id(code)] for claim in self._identified(n)]
        if missing := [claim for claim in claims if claim not in self._known]:
            raise Restart(partial(self._open, missing))
        return [premise for claim in claims if (premise := self._known[claim])]

    def _identified(self, number: int) -> list[ClaimId]:
        """A profile narrows every claim alike, though one's `T` may be another's `B * S`."""
        made, project = RECORDED[number], self._subject.project
        assert isinstance(made, FunctionClaim)
        claim = replace(
            self._subject.claim,
            kernel=made.name,
            file=project.show(made.place.file),
            line=made.place.line,
            target=made.target,
            scope=None,
            is_function=True,
            recorded=number,
        )
        return [claim, replace(claim, is_whole=True)] if project.profile else [claim]

    def _open(self, claims: Sequence[ClaimId]) -> None:
        """A claim that cannot be read is passed over. Its own result says what is wrong."""
        for claim in claims:
            self._known[claim] = None
            with suppress(AnnotationError, Unsupported, OutsideProfile):
                premise = Premise(self._subject.of_premise(claim), self._known)
                self._known[claim] = None if premise.signature.weights else premise


class Proved:
    """The part of a library that is known to hold, with what each proof inferred."""

    def __init__(self, library: Library, bounds: Mapping[Premise, Sequence[Inferred]]) -> None:
        self._library, self._bounds = library, bounds
        for premise, own in bounds.items():
            premise.bounds = own

    def __call__(self, code: CodeType) -> Sequence[Premise]:
        return [premise for premise in self._library(code) if premise in self._bounds]


def _may_be_reused(made: FunctionClaim) -> bool:
    """A claim with `grad` is about calls whose inputs need gradients."""
    is_plain = isinstance(made.function, FunctionType) and made.extent is None
    return is_plain and made.reference is not None and not made.options.get("grad")
