"""Pairs the result of each reused call with a value of the reference's, in the order of the calls.

Each pair is proved equal from the pairs before it alone, so no formula is deeper than a few calls.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from theformalera.claims.functions import graph, pieces, views
from theformalera.claims.functions.formulas import Formulas
from theformalera.claims.functions.graph import Expr, Given, nodes
from theformalera.claims.functions.promises import has_gaps
from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.traces import Check, Route, Trace
from theformalera.core.algebra.equality import Comparison
from theformalera.core.algebra.finiteness import against_spec
from theformalera.core.solver.context import TooHard
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Index, Term, fresh
from theformalera.core.terms.values import Value
from theformalera.errors import AnnotationError, Place, Unsupported
from theformalera.run.functions.piecewise import small_meter

_MOST_CANDIDATES = 6
DEEPEST = 3
"""The most calls in a row whose results have no partner, and that are still put in one formula."""


class Matching:
    def __init__(self, signature: Signature, route: Route) -> None:
        self.signature, self.approximations = signature, dict[str, None]()
        trace = pieces.bare(route.trace)
        self._formulas = Formulas(signature, route, pieces.roots(trace))
        self._places = [call.place for call in trace.calls]
        self._unpaired: dict[Expr, int] = {}
        self._known: dict[Expr, Expr] = {}
        self._depths: dict[Expr, int] = {}
        self._free: dict[Expr, Expr] = {}
        """A free input for each value that is finite in every entry, and that both sides share."""
        wanted = [check.expected for check in trace.checks if check.expected]
        for x in nodes(wanted):
            self._known[x] = self._tidied(x)
        self._theirs = nodes(self._known[x] for x in wanted if not x.is_launched)
        for x in nodes(pieces.roots(trace)):
            if self._is_padded_input(x):
                self._free[x] = pieces.named(x)
        for x in nodes(pieces.roots(trace)):
            if x not in self._known:
                self._known[x] = self._paired(x) if x.function is graph.claimed else self._tidied(x)
        self.rest = self._rewritten(trace, self._known)
        """What is left to prove."""

    def astray(self, check: Check) -> Place | None:
        """Of the calls behind one of `rest`'s checks, the first whose result has no partner."""
        calls = [self._unpaired[x] for x in nodes([check.actual]) if x in self._unpaired]
        return self._places[min(calls)] if calls else None

    def _is_padded_input(self, x: Expr) -> bool:
        """Past its lengths, such an input is zeros on both sides."""
        name, signature = getattr(x.function, "name", ""), self.signature
        is_logical = name in signature.layouts and x.function == Given(name)
        if not is_logical or name in signature.declaration.minus_inf:
            return False
        return bool(signature.declaration.length_of(signature.declaration.inputs[name].shape))

    def _tidied(self, x: Expr) -> Expr:
        found = graph.changed(x, self._known.__getitem__)
        if found.function is views.reshaped:
            found = views.reshape(found.args[0], found.sizes)
        self._depths.setdefault(
            found, max((self._depths.get(y, 0) for y in found.operands), default=0)
        )
        return found

    def _rewritten(self, trace: Trace, new: dict[Expr, Expr]) -> Trace:
        """A check goes only if its two sides are one value, in which nothing is garbage."""
        known = graph.rewritten(pieces.roots(trace), new)
        both = (
            c._replace(actual=known[c.actual], expected=c.expected and known[c.expected])
            for c in trace.checks
        )
        checks = tuple(c for c in both if c.actual is not c.expected or self._has_garbage(c.actual))
        return replace(pieces.rewritten(replace(trace, checks=()), new), checks=checks)

    def _has_garbage(self, x: Expr) -> bool:
        return x.has_garbage or has_gaps(self.signature, x)

    @property
    def general(self) -> Trace:
        """`rest`, for any finite values in place of the shared ones."""
        return self._rewritten(self.rest, self._free)

    @property
    def is_shallow(self) -> bool:
        return all(self._depths.get(x, 0) <= DEEPEST for x in pieces.roots(self.rest))

    def _entry(self, x: Expr, index: Index) -> Value:
        return self._formulas.entry(graph.rewritten([x], self._free)[x], index)

    def _paired(self, marked: Expr) -> Expr:
        x = self._known[marked.args[0]]
        if self.signature.reference is None:
            self._free.update({x: pieces.named(x)} if self._is_finite(x) else {})
            return x
        if self._depths[x] < DEEPEST:
            with suppress(Unsupported, AnnotationError):
                for other, shaped in self._partners(x):
                    if other.dtype.is_floating_point and self._is_finite(other):
                        self._free[other] = pieces.named(other)
                    self._depths[shaped] = 0
                    return shaped
        self._depths[x] += 1
        self._unpaired.setdefault(x, marked.args[1])
        return x

    def _partners(self, x: Expr) -> Iterator[tuple[Expr, Expr]]:
        """The reference's values that equal it in every entry: as they are, and shaped like it."""
        inner = x.args[0] if x.function is views.reshaped else x
        if inner in self._theirs:
            yield inner, x
        index, pairs = self._index(x), list(islice(self._candidates(x), _MOST_CANDIDATES))
        own = self._entry(x, index)
        if not self._has_garbage(x):
            yield from (pair for pair in pairs if self._entry(pair[1], index) == own)
        yield from (pair for pair in pairs if self._is_equal(x, pair[1]))

    def _candidates(self, x: Expr) -> Iterator[tuple[Expr, Expr]]:
        """Those with as many entries, from the same float inputs. The unpaired come first."""

        def floats(y: Expr) -> set[Expr]:
            return {leaf for leaf in y.leaves if leaf.dtype.is_floating_point}

        count, inputs = ints.product(x.sizes), floats(x)
        alike = [
            y
            for y in self._theirs
            if y.function is not views.reshaped and ints.product(y.sizes) is count
            if y.dtype.is_floating_point == x.dtype.is_floating_point and floats(y) == inputs
        ]
        for y in sorted(alike, key=self._free.__contains__):
            yield y, graph.cast(views.reshape(y, x.sizes), x.dtype)

    def _index(self, x: Expr) -> Index:
        sizes = map(self._formulas.narrow, x.sizes)
        return tuple(fresh("element", 0, max(size.hi - 1, 0)) for size in sizes)

    def _inside(self, x: Expr, index: Index) -> Term:
        return logic.inside(index, tuple(map(self._formulas.narrow, x.sizes)))

    def _is_finite(self, x: Expr) -> bool:
        index = self._index(x)
        with suppress(Unsupported, AnnotationError):
            unusable = self._entry(x, index).unusable
            return self._formulas.proves(logic.not_(logic.all_of(self._inside(x, index), unusable)))
        return False

    def _is_equal(self, x: Expr, other: Expr) -> bool:
        """Side condition: the other is finite, since a comparison passes over what is NaN."""
        index, comparison = self._index(x), Comparison()
        context = self._formulas.context(small_meter()).assume(self._inside(x, index))
        with suppress(TooHard):
            values = self._entry(x, index), self._entry(other, index)
            if self._is_finite(other) and against_spec(comparison, context, *values) is None:
                self.approximations.update(comparison.approximations)
                return True
        return False
