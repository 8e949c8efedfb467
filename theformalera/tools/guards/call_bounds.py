"""The checks of a call that apply on some routes only."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from theformalera import dtypes
from theformalera.claims.functions import wording
from theformalera.claims.functions.launching import dtype_name
from theformalera.claims.functions.points import region_of
from theformalera.claims.functions.traces import Pointed, Route
from theformalera.claims.variant import Variant
from theformalera.core.hardware import ALIGNED
from theformalera.core.outcome import Inferred
from theformalera.core.terms import logic
from theformalera.core.terms.core import Term, subterms
from theformalera.core.triton.alignment import alignments
from theformalera.errors import Unsupported
from theformalera.tools.guards.python import Block, Names, indented, joined, negated

_PLAIN = {"const", "var", "poly", "div", "mod", "bitand", "min", "max", "ite"}
_PLAIN |= {"ge", "eq", "and", "or", "not"}
"""The terms that are shown as Python."""


class Needs(NamedTuple):
    """What the proof of one route inferred."""

    variant: Variant
    inferred: Sequence[Inferred]


class Bounds:
    """`tensors` has the local name of each input, and `options` the tests of a route's options."""

    def __init__(
        self, names: Names, tensors: Mapping[str, str], options: Callable[[Route], list[str]]
    ) -> None:
        self.names, self.tensors, self._options = names, tensors, options
        self.compact, self.aligned = False, 1
        """What an incoming gradient must be."""
        self.unchecked: list[str] = []

    def _can_write(self, term: Term) -> bool:
        return self.names.can_write(term) and all(part.op in _PLAIN for part in subterms(term))

    def _premise(self, routes: Sequence[Route]) -> str:
        """Code that holds on these routes. What no argument shows is left out of it."""
        alternatives = []
        for route in routes:
            region, own = region_of(route), {v.data: v for v in route.condition.free}
            spans = [
                f"{lo} <= {self.names.locals[name]} <= {hi}"
                for name, (lo, hi) in region.bounds.items()
                if name in own and name in self.names.locals
            ]
            rest = filter(self._can_write, logic.conjuncts(region.within(route.condition)))
            tests = [*self._options(route), *spans, *map(self.names.term, rest)]
            alternatives.append(joined("and", tests))
        return "True" if "True" in alternatives else joined("or", alternatives)

    def of_reference(self, rejections: Sequence[Route]) -> Iterator[Block]:
        """A call that the reference turns away is outside the claim, though the function runs."""
        for route in rejections:
            text = "the reference accepts the call"
            if self._can_write(route.condition):
                yield self.names.require(negated(self._premise([route])), text)
            else:
                self.unchecked.append(f"{text}: it turns away {wording.condition(route)}")

    def of_proofs(self, needs: Mapping[Route, Needs]) -> Iterator[Block]:
        routes: dict[tuple[str, ...], list[Route]] = {}
        for route, own in needs.items():
            for block in (*self._conditions(own), *self._alignments(route, own)):
                routes.setdefault(tuple(block), []).append(route)
        for lines, where in routes.items():
            premise = "True" if len(set(where)) == len(needs) else self._premise(where)
            yield [*lines] if premise == "True" else [f"if {premise}:", *indented(lines)]

    def _conditions(self, needs: Needs) -> Iterator[Block]:
        for bound in needs.inferred:
            if bound.option and any(
                bound.option[0] not in x.options for x in needs.variant.launches
            ):
                raise Unsupported(f"a guard for a tuned option ({bound.text})")
            if bound.condition is logic.TRUE:
                continue
            if self._can_write(bound.condition):
                yield self.names.require(self.names.term(bound.condition), bound.text)
            else:
                # It is about a gradient, or a tensor that may be a view of any input.
                self.compact = True
                yield [f"_require_compact({x!r}, {x})" for x in self.tensors.values()] or ["pass"]

    def _alignments(self, route: Route, needs: Needs) -> Iterator[Block]:
        hinted = {bound.aligned: ALIGNED for bound in needs.inferred if bound.aligned}
        for traced, launch in zip(route.trace.launches, needs.variant.launches, strict=True):
            sizes = alignments(launch)
            for name, x in traced.arguments if not traced.in_reference else ():
                size = max(sizes.get(name, 1), hinted.get(name, 1))
                if isinstance(x, Pointed) and size > 1:
                    yield from self._aligned(name, x, size, route)

    def _aligned(self, name: str, x: Pointed, size: int, route: Route) -> Iterator[Block]:
        if not self._can_write(x.offset):
            raise Unsupported(
                f"a guard for the alignment of {name}, whose offset no argument shows"
            )
        offset, storage = self.names.term(x.offset), x.memory.name
        if storage in self.tensors:
            local = self.tensors[storage]
            yield [f"_require_aligned({local!r}, {local}, {size}, {offset})"]
            return
        if x.may_share or any(storage == given.name for given in route.trace.inputs):
            self.aligned = max(self.aligned, size)
        for local in self.tensors.values() if x.may_share else ():
            yield [f"_require_aligned({local!r}, {local}, {size})"]
        if offset != "0":
            width = dtypes.BYTES[dtype_name(x.memory.contents.dtype)]
            text = f"{name} starts at a multiple of {size} bytes"
            yield self.names.require(f"({offset}) * {width} % {size} == 0", text)
