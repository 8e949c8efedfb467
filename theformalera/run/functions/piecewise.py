"""Proves a route piece by piece. This can only succeed: a gap is left to the proof of the whole."""

from __future__ import annotations

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from theformalera.claims.annotated.regions import Region
from theformalera.claims.functions import pieces
from theformalera.claims.functions.flattening import flattened
from theformalera.claims.functions.formulas import is_finite
from theformalera.claims.functions.graph import Expr
from theformalera.claims.functions.lowering import lower
from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.traces import Check, Route, Trace
from theformalera.claims.variant import Variant, trace
from theformalera.core.outcome import Outcome
from theformalera.core.prove import SAFETY, prove
from theformalera.core.solver.context import Meter, TooHard, give_up
from theformalera.core.terms.core import Term
from theformalera.errors import AnnotationError, Unsupported
from theformalera.guess import GUESSES
from theformalera.results import Obligation, Settings
from theformalera.run.functions.mixing import Cuts

_MOST_WORK = 12_000_000
"""For one piece, in Z3's units: about three seconds."""
_LONGEST = 3
"""The most launches in a piece, but for the last."""

Proof = tuple[Variant, Outcome]


class _Unsafe(Exception):
    """A launch has a gap, which it would have in any longer piece too."""


def small_meter() -> Meter:
    """It raises TooHard once one piece's share of work is spent."""
    return Meter([(_MOST_WORK, give_up)])


class Piecewise:
    def __init__(self, signature: Signature, settings: Settings) -> None:
        self.signature, self.settings = signature, settings
        self.proved, self._finite = cache(self._prove), cache(partial(is_finite, signature))
        self._weights = {weight.name for weight in signature.weights}
        self._values: set[Expr] = set()
        """The values that some launches have been shown to compute."""
        self.cuts: dict[Route, Cuts] = {}
        """Where each route that was proved so was cut."""
        self._hopeless: set[tuple[Expr, ...]] = set()

    def _prove(self, route: Route, region: Region | None = None) -> Proof | None:
        with suppress(Unsupported, AnnotationError, TooHard):
            variant = lower(self.signature, route, region).variant
            # With no reference, a piece is never harder than the whole.
            meter = None if self.signature.reference is None else small_meter()
            return variant, prove(variant, trace(variant), self.settings, GUESSES, meter)
        return None

    def _is_finite(self, whole: Trace, condition: Term, x: Expr) -> bool:
        alone = replace(whole, launches=(), checks=(Check("", "", x, None),))
        return self._finite(Route(pieces.trimmed(alone, self._weights), condition), x)

    def _general(self, whole: Trace, condition: Term) -> Route:
        general = pieces.generalised(whole, partial(self._is_finite, whole, condition))
        return Route(pieces.trimmed(general, self._weights), condition)

    def _cut(self, whole: Trace, count: int, condition: Term) -> tuple[Proof, Trace] | None:
        """Side condition: the value is finite, since a proof leaves unchecked what is NaN."""
        guesses = sorted(
            pieces.candidates(whole, count), key=lambda guess: guess[1] not in self._values
        )
        if (
            key := (guesses[0][0], *sorted((x for _, x, _ in guesses), key=id)) if guesses else ()
        ) in self._hopeless:
            return None
        for left, x, value in guesses:
            route = self._general(pieces.head(whole, count, {left: value}), condition)
            expected = route.trace.checks[0].expected
            if expected is None or not self._is_finite(whole, condition, expected):
                continue
            proof = self.proved(route)
            if proof is None or not proof[1].proved >= SAFETY:
                break
            if not proof[1].gaps:
                self._values.add(x)
                rest = pieces.tail(whole, count, {left: value})
                return proof, self._general(rest, condition).trace
        if not any(x in self._values for _, x, _ in guesses):
            self._hopeless.add(key)
        return None

    def _safe_cut(
        self, rest: Trace, count: int, condition: Term, before: int
    ) -> tuple[Proof, Trace] | None:
        """With no reference, all that matters of the floats passed on is that none is garbage."""
        left = pieces.carried(rest, count)
        if count == len(rest.launches) or not all(x.dtype.is_floating_point for x in left):
            return None
        proof = self.proved(Route(pieces.head(rest, count, dict.fromkeys(left)), condition))
        if proof and not proof[1].proved >= SAFETY:
            raise _Unsafe
        if proof is None or proof[1].gaps:
            return None
        return proof, pieces.tail(rest, count, {x: pieces.computed(x, before) for x in left})

    def proof(self, route: Route) -> Proof | None:
        """The last piece, with what holds of them all. None if cutting does not help."""
        is_mixed = sum(bool(launch.choice) for launch in route.trace.launches) > 1
        flat = None if is_mixed else flattened(self.signature, route)
        if flat and (proof := self._prove(*flat)) and not (proof[1].gaps or proof[1].inferred):
            return proof
        try:
            return self._proof(route)
        except _Unsafe:
            return None

    def _proof(self, route: Route) -> Proof | None:
        whole = rest = pieces.bare(route.trace)
        is_safe, condition = self.signature.reference is None, route.condition
        is_plain = is_safe or all(c.expected and not c.expected.is_launched for c in whole.checks)
        if whole.items or self.signature.declaration.lengths or not is_plain:
            return None
        proofs, cuts, count, before = list[Proof](), set[tuple[int, Hashable]](), 1, 0
        while count <= min(len(rest.launches), _LONGEST):
            given = rest, count, condition
            if cut := self._safe_cut(*given, before) if is_safe else self._cut(*given):
                proofs.append(cut[0])
                before += count
                cuts.add((before, tuple(pieces.roots(cut[1]))))
            rest, count = (cut[1], 1) if cut else (rest, count + 1)
        last = Route(rest, condition) if is_safe else self._general(rest, condition)
        if (last.trace.launches, last.trace.checks) == (whole.launches, whole.checks):
            return None
        if not (proof := self.proved(last)) or proof[1].gaps:
            return None
        self.cuts[route] = frozenset(cuts)
        outcomes = [outcome for _, outcome in (*proofs, proof)]
        # A free input is taken to be of an input's size, which the value that it stands for is not.
        return proof[0], Outcome(
            proved=SAFETY | {Obligation.VALUES},
            inferred=tuple(x for outcome in outcomes for x in outcome.inferred),
            approximations=tuple(x for outcome in outcomes for x in outcome.approximations),
            warnings=tuple(x for outcome in outcomes for x in outcome.warnings),
            hazards=tuple(x for outcome in outcomes for x in outcome.hazards),
        )
