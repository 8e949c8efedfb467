"""All that can be said of a function claim without proving it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from types import CodeType
from typing import Any

from theformalera.claims.functions import plain, wording
from theformalera.claims.functions.calls import Raised, Side
from theformalera.claims.functions.points import Point, point_in
from theformalera.claims.functions.reuse.lemmas import Library, Reusing
from theformalera.claims.functions.routes import Explorer
from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.traces import Route
from theformalera.core.solver.models import Answer
from theformalera.function_claim import FunctionClaim
from theformalera.results import Reason, Result


def is_rejection(route: Route) -> bool:
    """A call that the reference does not accept is outside the claim too."""
    ending = route.trace.ending
    return isinstance(ending, Raised) and (ending.deliberate or ending.side is Side.REFERENCE)


class Survey:
    """Nothing is traced until `routes` is read, which may raise Unsupported."""

    def __init__(
        self, claim: FunctionClaim, signature: Signature, library: Library | None = None
    ) -> None:
        """With a `library`, its claims stand for the calls that they cover, as if they held."""
        self.reusing = Reusing(library) if library and not signature.grad else None
        self.claim, self.signature = claim, signature
        self.explorer = Explorer(signature, self.reusing)
        self._lies: dict[Route, plain.Lie | None] = {}
        self._points: dict[Hashable, Point | Answer] = {}

    @cached_property
    def routes(self) -> list[Route]:
        return self.explorer.every()

    @property
    def is_traced(self) -> bool:
        return "routes" in vars(self)

    def point(self, route: Route) -> Point | Answer:
        t = route.trace  # Routes that differ only in their configs are taken by the same calls.
        if (key := (route.condition, t.assumed, t.inputs, t.numbers, t.told)) not in self._points:
            self._points[key] = point_in(route._replace(trace=replace(t, launches=())))
        return self._points[key]

    def is_live(self, route: Route) -> bool:
        return self.point(route) is not Answer.UNSAT

    @cached_property
    def live(self) -> dict[Route, Point | Answer]:
        """The routes that some call may take, each with such a call if one is known."""
        points = {route: self.point(route) for route in self.routes}
        return {route: point for route, point in points.items() if point is not Answer.UNSAT}

    @property
    def rejections(self) -> list[Route]:
        return [route for route in self.live if is_rejection(route)]

    @property
    def returning(self) -> list[Route]:
        return [route for route in self.live if route.trace.ending is None]

    @property
    def premises(self) -> list[Any]:
        """The library's claims that stand for some call."""
        routes = self.live if self.is_traced else ()
        return list({call.lemma: 0 for route in routes for call in route.trace.calls})

    @property
    def code(self) -> Sequence[CodeType]:
        """The user's Python that runs on some route."""
        steps = (step for route in self.routes for step in route.trace.instructions)
        return list({id(code): code for code, _ in steps}.values())

    def lie(self, route: Route) -> plain.Lie | None:
        """How a real call differs from a route that has a point."""
        if route not in self._lies:
            point, traces = self.live[route], [r.trace for r in (route, *self.routes)]
            assert isinstance(point, Point)
            self._lies[route] = plain.lie(self.signature, self.explorer.state, traces, point)
        return self._lies[route]

    def described(self) -> Result:
        """A result with no verdict yet."""
        claim = self.claim
        named = claim.name, claim.place.file, claim.place.line, claim.target
        own = (launch for route in self.live for launch in route.trace.launches)
        kernels = [x.kernel.fn.__name__ for x in own if not x.in_reference]
        kernels += (name for r in self.live for c in r.trace.calls for _, name in c.launches)
        blank = Result(
            *named,
            Reason.INTERNAL,
            scope=claim.extent,
            rejected=wording.rejections(self.rejections),
            launches=tuple(dict.fromkeys(kernels)),
            rests_on=tuple(dict.fromkeys(premise.name for premise in self.premises)),
            variants=wording.labels(self.returning),
        )
        return wording.described(blank, self.signature)
