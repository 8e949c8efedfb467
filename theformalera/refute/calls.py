"""Searches for a real call on which a function breaks its claim.

A route that was proved in vain may stand for calls that cannot happen. So the function is traced
again with its inputs in each of a few real layouts, and a fault counts only if a plain run of the
function, on the same sizes, makes the same launches.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from theformalera.claims.functions import plain, views, wording
from theformalera.claims.functions.calls import EARLIER, Raised, Side
from theformalera.claims.functions.inputs import Layout
from theformalera.claims.functions.lowering import Lowered, lower
from theformalera.claims.functions.points import Point, completed, facts_of, point_in
from theformalera.claims.functions.routes import Explorer
from theformalera.claims.functions.traces import Check, Fault, Route, Skipped, Trace
from theformalera.claims.variant import Variant, trace
from theformalera.core.outcome import Outcome
from theformalera.core.program.steps import Launch
from theformalera.core.prove import prove
from theformalera.core.solver.models import Model, solve
from theformalera.core.terms import ints, logic
from theformalera.errors import AnnotationError, CompileError, Place, Unsupported
from theformalera.function_claim import FunctionClaim
from theformalera.guess import GUESSES
from theformalera.refute import composed, describe
from theformalera.refute.precision.search import witness
from theformalera.refute.reproduce.functions.script import written
from theformalera.refute.search import find, first_sight
from theformalera.refute.state.storage import entry
from theformalera.refute.state.world import World
from theformalera.refute.trial import Finding
from theformalera.refute.wording import pair
from theformalera.results import Counterexample, Reason, Settings

_MOST_ROUTES = 6
"""For one layout."""
_MOST_THOROUGH = 3
_MOST_REPLAYED = 2**22
"""Of a function whose calls have claims: the most entries at which their kernels are run again."""


class Search:
    def __init__(self, claim: FunctionClaim, explorer: Explorer, settings: Settings) -> None:
        self.claim, self.explorer, self.settings = claim, explorer, settings
        self.signature = explorer.signature
        self._in_layout = cache(self._in_layout_afresh)
        self._lowered = cache(lambda route: lower(self.signature, route))
        self._searched: set[tuple[Route, bool]] = set()

    def _in_layout_afresh(self, route: Route, layout: Layout) -> list[Route]:
        try:
            return self.explorer.real(route, layout)
        except Unsupported:
            return []

    def _real(self, route: Route) -> Iterator[Route]:
        """Routes of real calls like the route's, the plainest layout first, and none twice."""
        seen = set()
        for layout in (Layout.DENSE,) if self.signature.plain_inputs else Layout:
            if layout is Layout.EXPANDED and not self.signature.grad:
                continue
            for real in self._in_layout(route, layout):
                alike = real.trace.launches, real.trace.ending, real.trace.checks, real.condition
                if alike not in seen and not real.trace.doubt:
                    seen.add(alike)
                    yield real
        if not (route.trace.approximate or route.trace.doubt or self.signature.plain_inputs):
            yield route

    def _is_real(self, trace: Trace, point: Point) -> bool:
        return plain.lie(self.signature, self.explorer.state, [trace], point) is None

    def ending(self, route: Route) -> Counterexample | None:
        """A call that crashes, or breaks a promise before any kernel need run."""
        for real in self._real(route):
            end = real.trace.ending
            if type(end) is not type(route.trace.ending) or real.condition.names - {"real"}:
                continue
            if isinstance(end, Raised) and (end.deliberate or end.side is Side.REFERENCE):
                continue
            point = point_in(real, least=True)
            if isinstance(point, Point) and self._is_real(real.trace, point):
                end = end.fault if isinstance(end, Skipped) else end
                assert isinstance(end, Raised | Fault)
                place = end.place or self.signature.place
                reason = end.reason if isinstance(end, Fault) else Reason.CRASH
                found = Counterexample(
                    reason, wording.ending(end), {}, {}, None, place.file, place.line
                )
                return self._in_arguments(found, real, point, None)
        return None

    def crash(self, route: Route, point: Point, raised: Raised) -> Counterexample:
        """For a real call that raised where its trace did not."""
        place = raised.place or self.signature.place
        found = Counterexample(
            Reason.CRASH, wording.ending(raised), {}, {}, None, place.file, place.line
        )
        ended = route._replace(trace=replace(route.trace, ending=raised))
        return self._in_arguments(found, ended, point, None)

    def has_no_config(self, route: Route, every: Sequence[Route]) -> bool:
        """Whether each config fails a static assertion, at the route's least call."""
        point = point_in(route, least=True)
        others = [r.condition for r in every if not isinstance(r.trace.ending, Skipped)]
        elsewhere = solve([*facts_of(route), logic.not_(logic.any_of(*others))])
        return (
            isinstance(point, Point)
            and isinstance(elsewhere, Model)
            and all(point.of(c) is False for c in others)
        )

    def _candidates(self, route: Route) -> Iterator[tuple[Route, Variant]]:
        counts: dict[Layout | None, int] = {}
        for real in (r for r in self._real(route) if r.trace.ending is None):
            counts[real.trace.layout] = counts.get(real.trace.layout, 0) + 1
            with suppress(Unsupported, AnnotationError):
                if counts[real.trace.layout] <= _MOST_ROUTES:
                    variant = self._lowered(real).variant
                    trace(variant)
                    # A scenario's sizes are chosen before its entries.
                    if not any(size.names for b in variant.buffers for size in b.sizes):
                        yield real, variant

    def at_first_sight(self, route: Route) -> Counterexample | None:
        """A fault that shows on the least shape, if replaying that is cheap."""
        for real, variant in islice(self._candidates(route), 1):
            return self._shown(real, first_sight(variant, trace(variant), self.settings))
        return None

    def fault(self, route: Route, quick: bool) -> Counterexample | None:
        """A call on which a kernel breaks a rule, or a value is wrong."""
        for real, variant in self._candidates(route):
            if (real, True) not in self._searched:
                self._searched.add((real, True))
                if found := self._shown(
                    real, find(variant, trace(variant), (), self.settings, True)
                ):
                    return found
        return None if quick else self.led(route, _MOST_THOROUGH)

    def led(self, route: Route, left: int = 1) -> Counterexample | None:
        """A fault that a proof's gaps lead to, on one of the first real routes that have any."""
        for real, variant in self._candidates(route):
            if (real, False) not in self._searched:
                self._searched.add((real, False))
                with suppress(Unsupported, CompileError):
                    gaps = prove(variant, trace(variant), self.settings, GUESSES).gaps
                    finding = find(variant, trace(variant), gaps, self.settings) if gaps else None
                    if found := self._shown(real, finding):
                        return found
                    if not (left := left - bool(gaps)):
                        break
        return None

    def difference(
        self, route: Route, rest: Route, astray: Callable[[Check], Place | None]
    ) -> Counterexample | None:
        """A call on which the route's reused claims give a wrong value.

        `rest` has its checks, and `astray` gives the call at which one goes wrong.
        """
        for world, check, index, expected, actual in composed.differences(self.signature, rest):
            dims = {n: t.data for n, t in world.variant.dims.items() if t.op == "const"}
            point = completed(route, {**dims, **world.scenario.values})
            if isinstance(point, Point) and self._is_real(route.trace, point):
                right, wrong = pair(expected, actual)
                place = astray(check) or self.signature.place
                aside = f"; {check.name} is {check.what}" if check.name.endswith("_after") else ""
                message = (
                    f"{entry(check.name, index)} is {wrong} by the claims of the functions that "
                    f"are called, and the reference gives {right}{aside}"
                )
                where = None, place.file, place.line, check.name, index, expected, actual
                found = Counterexample(Reason.MISMATCH, message, {}, {}, *where)
                return self._in_arguments(found, route, point, None, world)
        return None

    def witness(self, outcomes: Mapping[Route, Outcome]) -> Counterexample | None:
        """Inputs on which the function is wrong in its own float types."""
        variants: dict[Variant, tuple[Route, Outcome]] = {}
        tried: set[Hashable] = set()
        for route, outcome in outcomes.items():
            # One config does the same arithmetic, whichever the other launches have.
            parts = {route.trace.checks, *enumerate(x.identity for x in route.trace.launches)}
            if parts <= tried:
                continue
            tried |= parts
            # A reference with kernels, or none at all, gives no exact value to be near.
            if not all(
                c.expected and not (c.expected.is_launched or c.expected.told)
                for c in route.trace.checks
            ):
                continue
            least = sum(ints.product(x.sizes).lo for x in route.trace.inputs)
            if route.trace.calls and least > _MOST_REPLAYED:
                continue
            reals = (
                [route]
                if self.signature.plain_inputs and not route.trace.approximate
                else self._in_layout(route, Layout.DENSE)
            )
            for real in [r for r in reals if r.trace.ending is None and not r.trace.doubt][:1]:
                with suppress(Unsupported):
                    variants[self._lowered(real).variant] = real, outcome
        finding = witness({v: outcome for v, (_, outcome) in variants.items()}, self.settings)
        return self._shown(variants[finding.world.variant][0], finding) if finding else None

    def _shown(self, route: Route, finding: Finding | None) -> Counterexample | None:
        if finding is None or (finding.fault.reason is Reason.MISMATCH and self.signature.unpaired):
            return None
        world, fault, lowered = finding.world, finding.fault, self._lowered(route)
        fixed = {
            n: t.data
            for n, t in {**world.variant.dims, **world.variant.scalars}.items()
            if t.op == "const"
        }
        point = completed(route, {**fixed, **world.scenario.values})
        if not isinstance(point, Point) or not self._is_real(route.trace, point):
            return None
        steps = world.variant.steps[: fault.stage + 1]
        number = sum(isinstance(step, Launch) for step in steps) - 1
        in_reference = number >= 0 and route.trace.launches[number].in_reference
        found = describe.described(finding, self.signature.place)
        if in_reference and fault.output is None:
            raise AnnotationError(
                "reference", f"it is itself at fault: {found.message} ({found.file}:{found.line})"
            )
        if any(launch.is_rerun for launch in route.trace.launches):
            advice = "; the tuner reruns a kernel at a first call: give it restore_value"
            found = replace(found, message=found.message + advice)
        return self._in_arguments(_as_promised(found, lowered, point), route, point, finding)

    def _in_arguments(
        self,
        found: Counterexample,
        route: Route,
        point: Point,
        finding: Finding | None,
        world: World | None = None,
    ) -> Counterexample:
        """Give the call's own sizes, scalars and strides, and a script that makes it."""
        trace, domain = route.trace, self.signature.domain
        names = [n + s for s in (EARLIER, "")[not trace.has_earlier_call :] for n in domain]
        dims = {
            n: int(point.values.get(n, domain[n.removesuffix(EARLIER)][0]))
            for n in names
            if n in point.values
            or domain[n.removesuffix(EARLIER)][0] < domain[n.removesuffix(EARLIER)][1]
        }
        params: dict[str, Any] = {
            v.data: point.values[v.data] for v in trace.numbers if v.data not in dims
        }
        for x in trace.inputs:
            sizes, strides = point.each(x.shown), point.each(x.strides) or (0,) * len(x.shown)
            name = f"view_as_real({x.name})" if x.source in self.signature.complex else x.name
            dense = np.cumprod([1, *sizes[:0:-1]])[::-1].tolist()[: len(sizes)]
            if list(strides) != dense and 0 not in sizes:
                params[f"{name}.stride()"] = list(strides)
            if offset := point.of(x.origin):
                params[f"{name}.storage_offset()"] = offset
        found = replace(found, dims=dims, params={**trace.label, **params})
        call = self.claim, self.signature, trace, point
        text = written(found, *call, finding, self.settings, world)
        return replace(found, script=text)


def _as_promised(found: Counterexample, lowered: Lowered, point: Point) -> Counterexample:
    """Name the entry by its index in what the function returns, not in the kernel's buffer."""
    check = lowered.checks.get(found.output or "")
    if check is None or found.index is None or found.output is None:
        return found
    chain, index = [check.actual], found.index
    while found.output in lowered.as_left and chain[-1].function in (
        views.reshaped,
        views.permuted,
    ):
        chain.append(chain[-1].args[0])
    for view, source in reversed(list(zip(chain, chain[1:], strict=False))):
        if view.function is views.permuted:
            index = tuple(index[d] for d in view.args[1])
        else:
            flat = np.ravel_multi_index(index, point.each(source.sizes)) if index else 0
            index = tuple(map(int, np.unravel_index(flat, point.each(view.sizes))))
    old, message = entry(found.output, found.index), found.message
    if check.expected is not None and (check.expected.is_launched or check.expected.told):
        message = message.replace(old, f"the difference from the reference in {old}", 1)
    message = message.replace(old, entry(check.name, index))
    aside = f"; {check.name} is {check.what}" if check.name.endswith("_after") else ""
    return replace(found, message=message + aside, output=check.name, index=index)
