"""Follows every route through a function, proves each, and else looks for a call that fails."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from theformalera.claims.functions import signature, wording
from theformalera.claims.functions.calls import FORWARD_ONLY, Raised, Side
from theformalera.claims.functions.configs import Straying
from theformalera.claims.functions.graph import nodes
from theformalera.claims.functions.lowering import lower
from theformalera.claims.functions.pieces import is_heavy, roots
from theformalera.claims.functions.points import Point, facts_of
from theformalera.claims.functions.reuse.lemmas import Library
from theformalera.claims.functions.routes import MOST_ROUTES, too_many
from theformalera.claims.functions.traces import Check, Fault, Refused, Route, Skipped
from theformalera.claims.variant import Variant, trace
from theformalera.core import vacuity
from theformalera.core.outcome import Outcome
from theformalera.core.prove import SAFETY, prove
from theformalera.core.solver.context import Context, Meter
from theformalera.core.solver.models import Answer
from theformalera.core.terms import logic
from theformalera.emit.wording import VACUOUS
from theformalera.errors import AnnotationError, CompileError, Unsupported
from theformalera.function_claim import FunctionClaim
from theformalera.guess import GUESSES
from theformalera.phrases import listed
from theformalera.refute import unchecked
from theformalera.refute.calls import Search
from theformalera.results import Counterexample, Obligation, Reason, Result, Settings, statuses
from theformalera.run import policy
from theformalera.run.decision import LOOKS, Ended, noted, which
from theformalera.run.functions.matching import Matching
from theformalera.run.functions.mixing import mixtures
from theformalera.run.functions.piecewise import Piecewise
from theformalera.run.functions.survey import Survey
from theformalera.run.limits import deep_stack
from theformalera.spec import Node

_MOST_SEARCHES = 3
_MOST_LAYERS = 10
"""The formula of a deeper reference is too dear to write out, unless its pieces fail."""
_OF_LARGE_CALLS = (Reason.OVERFLOW, Reason.GRID)
"""A glance at small shapes cannot show these."""
_MOST_MIXTURES = 8 * MOST_ROUTES
"""With those that no call takes."""


@dataclass
class Verification:
    """A result, with what it was derived from. `proved` is filled only if the result is PROVED."""

    result: Result
    survey: Survey | None = None
    proved: list[tuple[Route, Variant, Outcome]] = field(default_factory=list)


def verify_function(claim: FunctionClaim, node: Node | None, settings: Settings) -> Verification:
    """Prove every launch of the function's. `node` is the reference, if the claim names one."""
    return verify_given(claim, node, settings, None)


@deep_stack()
def verify_given(
    claim: FunctionClaim, node: Node | None, settings: Settings, library: Library | None
) -> Verification:
    """The result holds if the claims in `survey.premises` do, with nothing inferred."""
    started, place = time.perf_counter(), claim.place
    named = claim.name, place.file, place.line, claim.target
    work = Verification(Result(*named, Reason.INTERNAL, scope=claim.extent))
    try:
        work.survey = survey = Survey(claim, signature.read(claim, node), library)
        work.result = wording.described(work.result, survey.signature)
        _Decision(work, survey, settings).decide()
    except AnnotationError as error:
        work.result = replace(work.result, reason=Reason.ANNOTATION, message=str(error))
    except Unsupported as error:
        work.result = replace(work.result, reason=Reason.UNSUPPORTED, message=str(error))
    except (RecursionError, OverflowError):
        message = "the function's terms are nested too deeply or grow too large"
        work.result = replace(work.result, reason=Reason.INCOMPLETE, message=message)
    result = policy.enforce(work.result, settings.policy)
    work.result = replace(result, seconds=time.perf_counter() - started)
    if work.result.reason is not None:
        work.proved.clear()
    return work


class _Decision:
    def __init__(self, work: Verification, survey: Survey, settings: Settings) -> None:
        self.work, self.survey, self.settings = work, survey, settings
        self.signature, self.explorer = survey.signature, survey.explorer
        self.search = Search(survey.claim, self.explorer, settings)
        self.piecewise = Piecewise(self.signature, settings)
        self.open: list[Ended] = []
        """Why it is not PROVED, unless a fault shows."""
        self.holds = frozenset(Obligation)
        self.is_complete = self.accepted = False

    def decide(self) -> None:
        work = self.work
        try:
            self._run()
        except Ended as ended:
            proved = self.holds if self.is_complete else frozenset()
            proved &= SAFETY | ({Obligation.VALUES} if ended.reason is Reason.PRECISION else set())
            obligations = statuses(proved, ended.reason)
            work.result = replace(
                work.result, reason=ended.reason, message=ended.message, obligations=obligations
            )
        else:
            fault = Reason.PRECISION if self.accepted else None
            obligations = statuses(self.holds, fault, searched=not self.survey.premises)
            work.result = replace(work.result, reason=None, obligations=obligations)

    def _run(self) -> None:
        work, live, rejections = self.work, self.survey.live, self.survey.rejections
        work.result = self.survey.described()
        for route in sorted(
            live, key=lambda route: (route.trace.ending is None, bool(route.trace.doubt))
        ):
            if self._is_truthful(route, live[route]) and route not in rejections:
                self._follow(route)
            if len(self.open) > _MOST_SEARCHES:
                raise self.open[0]
        self.is_complete = self._mix()
        if self.open:
            self._search_floats()
            raise self.open[0]
        if all(FORWARD_ONLY in route.trace.picks for route, _, _ in work.proved):
            raise self._nothing_proved(rejections, live)
        self._search_floats()
        self._note_undefined()

    def _mix(self) -> bool:
        """Prove the mixtures of configs that the routes leave out. False if some are left."""
        cuts, seen, count = self.piecewise.cuts, set[Route](), 0
        while self.explorer.straying < Straying.FREELY:
            every = (route for route in mixtures(self.survey, cuts) if route not in seen)
            if not (left := list(islice(every, 1 if self.open else _MOST_MIXTURES))):
                break
            seen.update(left)
            live = list(filter(self.survey.is_live, left if len(seen) < _MOST_MIXTURES else ()))
            count += len(live)
            if not self.open and (count > MOST_ROUTES or len(seen) >= _MOST_MIXTURES):
                self._leave_open(Reason.UNSUPPORTED, str(too_many(self.signature)))
            for route in live:
                if not self.open:
                    cuts[route] = frozenset()
                    self._follow(route)
            if self.open:
                return False
        return True

    def _leave_open(
        self, reason: Reason, message: str, holds: frozenset[Obligation] = frozenset()
    ) -> None:
        self.open.append(Ended(reason, message))
        self.holds &= holds

    def _is_truthful(self, route: Route, point: Point | Answer) -> bool:
        if isinstance(ending := route.trace.ending, Refused):
            self._leave_open(Reason.UNSUPPORTED, str(Unsupported(ending.construct, ending.place)))
            return False
        if not isinstance(point, Point):
            self._leave_open(Reason.INCOMPLETE, f"no call was found where {route.condition!r}")
            return False
        if lie := self.survey.lie(route):
            if lie.crash and not route.trace.doubt:
                self._failed(self.search.crash(route, point, lie.crash))
            self._leave_open(Reason.UNSUPPORTED, wording.lie(lie, route.trace, point))
        return lie is None

    def _follow(self, route: Route) -> None:
        ending = route.trace.ending
        if isinstance(ending, Skipped):
            others = (
                r.condition for r in self.survey.routes if not isinstance(r.trace.ending, Skipped)
            )
            if Context(facts_of(route)).proves(logic.any_of(*others), hard=True):
                return
            if self.search.has_no_config(route, self.survey.routes):
                self._failed(self.search.ending(route))
            ending = ending.fault
        elif ending is not None:
            self._failed(self.search.ending(route))
        if isinstance(ending, Raised | Fault):
            message = (
                f"{wording.ending(ending)} ({ending.place}), but no real call was found that does"
            )
            self._leave_open(Reason.INCOMPLETE, message)
            return
        try:
            (self._compose if route.trace.calls else self._prove)(route)
        except Unsupported as error:
            self._leave_open(Reason.UNSUPPORTED, str(error))
        except CompileError as error:
            self._leave_open(Reason.INCOMPLETE, f"Triton may reject a kernel: {error}")

    def _prove(self, route: Route) -> None:
        work, checks = self.work, dict[str, Check]()
        is_small = sum(map(is_heavy, nodes(roots(route.trace)))) <= _MOST_LAYERS
        if self.signature.plain_inputs and is_small and not (work.proved or self.open):
            # Generated code is often wrong, and far quicker to refute than to give up on.
            self._failed(self.search.at_first_sight(route))
        if proof := self.piecewise.proof(route):
            variant, outcome = proof
        else:
            variant, checks = (
                (lowered := lower(self.signature, route)).variant,
                dict(lowered.checks),
            )
            if vacuity.is_inhabited(variant) is False:
                return
            meter = Meter((total, partial(self._look, route, quick)) for total, quick in LOOKS)
            outcome = prove(variant, trace(variant), self.settings, GUESSES, meter)
        self._note(route, variant, outcome)
        if outcome.gaps:
            if self.signature.reference is None and outcome.gaps[0].suspicion in _OF_LARGE_CALLS:
                self._failed(self.search.led(route))
            if self.signature.plain_inputs and outcome.proved >= SAFETY:
                self._look(route, quick=True)
                self._search_rounding(route)
            self._look(route, quick=False)
            gap, labels = outcome.gaps[0], [r.trace.label for r in self.survey.routes]
            where = (f" ({gap.place})" if gap.place else "") + which(variant.label, labels)
            message = wording.in_users_terms(gap.message, checks) + where
            if gap.suspicion is Reason.UNSUPPORTED:
                self._leave_open(Reason.UNSUPPORTED, message, outcome.proved)
                return
            unsure = (
                f"and {route.trace.doubt}"
                if route.trace.doubt
                else "but no counterexample was found"
            )
            if gap.suspicion is Reason.MISMATCH and (alone := self.signature.unpaired):
                unsure = f"and the other module has nothing to pair with {listed(alone)}"
            self._leave_open(
                Reason.INCOMPLETE, f"{message}, {unsure}{gap.next_step}", outcome.proved
            )

    def _note(self, route: Route, variant: Variant, outcome: Outcome) -> None:
        """A function gives its launches their options, so those ask nothing of its caller."""
        outcome = replace(outcome, inferred=tuple(x for x in outcome.inferred if not x.option))
        self.work.result = noted(self.work.result, outcome)
        self.work.proved.append((route, variant, outcome))
        self.holds &= outcome.proved

    def _compose(self, route: Route) -> None:
        """What passes from call to call need not be of ordinary size, so `range` is open."""
        matching = Matching(self.signature, route)

        def proves(rest: Route) -> bool:
            proof = self.piecewise.proved(rest) if matching.is_shallow else None
            if proof is None or proof[1].gaps:
                return False
            if vacuity.is_inhabited(proof[0]) is not False:
                approximations = (*proof[1].approximations, *matching.approximations)
                proved = proof[1].proved - {Obligation.RANGE}
                outcome = replace(proof[1], proved=proved, approximations=approximations)
                self._note(route, proof[0], outcome)
            return True

        if not proves(Route(matching.general, route.condition)):
            rest = Route(matching.rest, route.condition)
            self._failed(self.search.difference(route, rest, matching.astray))
            if not proves(rest):
                place = next(filter(None, map(matching.astray, rest.trace.checks)), None)
                where = f", from the call at {place} on" if place else ""
                message = (
                    "the claims of the functions that it calls were not shown to add up to its "
                    f"reference{where}, but no counterexample was found"
                )
                self._leave_open(Reason.INCOMPLETE, message)

    def _search_rounding(self, route: Route) -> None:
        """One formula in place of another, such as a GELU by tanh, shows soonest in real types."""
        if not policy.accepts_witness(self.settings.policy):
            self._failed(self.search.witness({route: Outcome()}))

    def _look(self, route: Route, quick: bool) -> None:
        self._failed(self.search.fault(route, quick))

    def _failed(self, found: Counterexample | None) -> None:
        if found is not None:
            self.work.result = replace(self.work.result, counterexample=found, inferred=())
            raise Ended(found.reason, found.message)

    def _search_floats(self) -> None:
        """The policy can accept a witness only in what is otherwise PROVED."""
        work, accepts = self.work, policy.accepts_witness(self.settings.policy)
        outcomes = {r: o for r, _, o in work.proved if bool(o.gaps) == bool(self.open)}
        suspicions = {gap.suspicion for outcome in outcomes.values() for gap in outcome.gaps}
        if accepts and suspicions and Reason.PRECISION not in suspicions:
            return
        found = self.search.witness(outcomes)
        if found and accepts and not self.open:
            warnings = (*work.result.warnings, policy.warning_of(found))
            work.result, self.accepted = replace(work.result, warnings=warnings), True
        else:
            self._failed(found)

    def _note_undefined(self) -> None:
        work, variants = self.work, [variant for _, variant, _ in self.work.proved]
        undefined = {v: vacuity.undefined_outputs(v, trace(v)) for v in variants}
        outputs = [undefined[v].get(name) for v in variants for name in trace(v).outputs]
        if outputs and all(outputs):
            raise Ended(Reason.VACUOUS, VACUOUS)
        for name, variant in {n: v for v in reversed(variants) for n in undefined[v]}.items():
            caution = unchecked.caution(variant, name, trace(variant).outputs[name])
            work.result = replace(work.result, warnings=(*work.result.warnings, caution))

    def _nothing_proved(
        self, rejections: list[Route], points: Mapping[Route, Point | Answer]
    ) -> Exception:
        endings = [e for route in rejections if isinstance(e := route.trace.ending, Raised)]
        if not endings:
            return Ended(Reason.VACUOUS, VACUOUS)
        ending = min(endings, key=lambda ending: ending.side is Side.REFERENCE)
        if ending.side is Side.REFERENCE:
            return wording.useless_reference(rejections[0], points[rejections[0]])
        how = f"{wording.ending(ending)} ({ending.place})"
        return Ended(Reason.VACUOUS, f"every call is turned away: {how}")
