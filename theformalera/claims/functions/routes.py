"""Every way through a claim's Python, whatever calls came before."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from theformalera.claims.functions import configs
from theformalera.claims.functions.calls import FORWARD_ONLY, Raised
from theformalera.claims.functions.configs import Straying
from theformalera.claims.functions.inputs import Layout
from theformalera.claims.functions.paths import (
    MOST_PATHS,
    Path,
    Splits,
    TooManyPaths,
    explore,
    union,
)
from theformalera.claims.functions.recorder import Volatile
from theformalera.claims.functions.reuse import contents
from theformalera.claims.functions.reuse.lemmas import Restart, Reusing
from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.state import Filled, State, changed_names
from theformalera.claims.functions.symbolic import Approach, SymbolicRun
from theformalera.claims.functions.traces import Pointed, Refused, Route, Trace
from theformalera.claims.functions.watcher import machine
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Term
from theformalera.errors import Unsupported
from theformalera.phrases import listed

MOST_ROUTES = 512
_MOST_REFUSALS = 8
_MOST_REAL_PATHS = 40
"""A search for a fault need not cover its domain."""


def too_many(signature: Signature) -> Unsupported:
    return Unsupported(
        f"a function with more than {MOST_PATHS} paths or {MOST_ROUTES} different "
        "sequences of launches (narrow dims, or list fewer variants or configs)",
        signature.place,
    )


class Explorer:
    def __init__(self, signature: Signature, reusing: Reusing | None = None) -> None:
        self.signature, self.state, self._reusing = signature, State(compares=True), reusing
        self._whole_nodes = reusing is not None
        literals = [getattr(x, "text", None) for xs in signature.entries.values() for x in xs]
        self.state.watch(signature.function, signature.reference, *literals)
        self._root, self._volatile = Context(), frozenset[Hashable]()
        self.straying = Straying.IN_STEP

    @property
    def keeps_state(self) -> bool:
        """Whether some call that was followed leaves anything for the next."""
        return bool(self._volatile or self.state.ever_changed)

    def _routes(
        self, approach: Approach, facts: Sequence[Term], picks: Mapping[Hashable, int]
    ) -> list[Route]:
        def run(path: Path) -> Trace:
            trace = SymbolicRun(self.signature, self.state, path, approach).trace()
            if path.combinations > MOST_ROUTES:
                raise TooManyPaths
            return trace

        found: dict[Trace, list[Splits]] = {}
        every: list[tuple[Trace, Splits]] = []
        with machine():
            paths = explore(self._root.assume(*facts), run, picks)
            for trace, splits in islice(paths, approach.layout and _MOST_REAL_PATHS):
                found.setdefault(trace, []).append(splits)
                every.append((trace, splits))
                if len(found) > MOST_ROUTES:
                    raise TooManyPaths
                if sum(isinstance(t.ending, Refused) for t in found) > _MOST_REFUSALS:
                    break  # The claim cannot be proved now.
            else:
                if not approach.layout:
                    self.state.fill_agreed()
        if approach.straying < Straying.FREELY and any(map(configs.strays, found)):
            configs.require_independence(self._root.assume(*facts), every)
        return [
            Route(t, logic.all_of(*facts, union(paths), self._fits(t), *_grids_fit(t)))
            for t, paths in found.items()
        ]

    def _fits(self, trace: Trace) -> Term:
        """Nothing is taken to be freed before the call ends."""
        if self.signature.memory_gb is None:
            return logic.TRUE
        given = (x for launch in trace.launches for _, x in launch.arguments)
        held = {x.memory.name: x.memory.contents for x in given if isinstance(x, Pointed)}
        types = {name: (x.dtype, x.sizes) for name, x in held.items()}
        types |= {x.name: (x.dtype, x.sizes) for x in trace.inputs}
        total = ints.total(
            [dtype.itemsize * ints.product(sizes) for dtype, sizes in types.values()]
        )
        return logic.le(total, int(self.signature.memory_gb * 10**9))

    def _settled(
        self,
        approach: Approach,
        facts: Sequence[Term] = (),
        picks: Mapping[Hashable, int] | None = None,
    ) -> list[Route]:
        while True:
            reusing = None if approach.layout else self._reusing
            approach = replace(approach, reusing=reusing, whole_nodes=self._whole_nodes)
            approach = approach if approach.layout else replace(approach, straying=self.straying)
            try:
                routes = self._routes(
                    replace(approach, volatile=self._volatile, states={}), facts, picks or {}
                )
                if not (reusing and self._bars_a_call(reusing, routes)):
                    return routes
            except Restart as restart:
                restart.prepare()
            except Filled:
                continue
            except Volatile as written:
                self._volatile |= {written.args[0]}
            except TooManyPaths:
                raise too_many(self.signature) from None

    def _bars_a_call(self, reusing: Reusing, routes: Sequence[Route]) -> bool:
        for route in (route for route in routes if route.trace.calls):
            for call, why in contents.unmet(self.signature, route):
                reusing.barred[call.lemma, call.place] = why
                return True
        return False

    def _both_passes(self, approach: Approach) -> list[Route]:
        """A call that only the backward pass turns away has returned, and must have been right."""
        routes = self._settled(approach)
        endings = (route.trace.ending for route in routes)
        if any(isinstance(ending, Raised) and ending.in_backward for ending in endings):
            routes += self._settled(approach, picks={FORWARD_ONLY: 1})
        return list(dict.fromkeys(routes))

    def every(self) -> list[Route]:
        """Routes that cover every call.

        If a first call leaves state, so is a second followed. That covers all later ones if it
        leaves the state as it was, or as a first call with its arguments would.
        """
        while True:
            try:
                return self._every()
            except configs.Entangled:
                self.straying = Straying(self.straying + 1)

    def _every(self) -> list[Route]:
        volatile, first = self._volatile, self._both_passes(Approach())
        if any(r.trace.whole_nodes for r in first) and not any(r.trace.calls for r in first):
            self._whole_nodes = False
            first = self._both_passes(Approach())
        if not any(route.trace.state for route in first):
            return first
        second = self._both_passes(Approach(earlier_call=True))
        if volatile != self._volatile:
            first = self._both_passes(Approach())
        return first + [self._closed(route, first) for route in second]

    def _closed(self, route: Route, first: Sequence[Route]) -> Route:
        trace = route.trace
        if isinstance(trace.ending, Refused):
            return route
        alike = logic.any_of(*(r.condition for r in first if r.trace.state == trace.state))
        context = self._root.assume(*trace.assumed, route.condition)
        if trace.state == trace.state_before or context.proves(alike, hard=True):
            return route
        names = listed(changed_names(trace.state, trace.state_before))
        what = "state that keeps changing from call to call" + (f" ({names})" if names else "")
        refused = Refused(what, self.signature.place)
        return route._replace(trace=replace(trace, ending=refused))

    def real(self, route: Route, layout: Layout) -> list[Route]:
        """The calls of a route whose inputs are laid out so, with nothing left in doubt."""
        trace = route.trace
        own = (c for c in logic.conjuncts(route.condition) if c.free <= set(trace.numbers))
        facts = [c for c in own if c.names <= {"real"}]
        return self._settled(Approach(layout, trace.has_earlier_call), facts, trace.picks)


def _grids_fit(trace: Trace) -> list[Term]:
    """A grid that depends on a config is a fact only of the pieces that have its launch."""
    return [launch.fits for launch in trace.launches if not launch.choice]
