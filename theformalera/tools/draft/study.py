"""Follows a call along many paths, to find each launch's numbers as terms that hold on most."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

from theformalera.claims.functions.paths import union
from theformalera.claims.functions.tensors import Window
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Sort, Term, subterms
from theformalera.core.terms.rewrite import replacing
from theformalera.nodes.expressions import as_term, next_power_of_2
from theformalera.tools.calls.dims import infer
from theformalera.tools.calls.noting import Call
from theformalera.tools.calls.sketch import Outline, Sketch, Sketcher, block
from theformalera.tools.draft.launch import Terms

_MOST_PATHS = 96
_MOST_RIVALS = 4

Field = str | int
"""A parameter, or an axis of the grid."""


def _fields(launch: Outline) -> dict[Field, Term]:
    given = launch.arguments.items()
    found: dict[Field, Term] = dict(enumerate(launch.grid))
    return found | {n: x for n, x in given if isinstance(x, Term) and x.sort is Sort.INT}


def _windows(launch: Outline) -> dict[str, Window]:
    return {name: x for name, x in launch.arguments.items() if isinstance(x, Window)}


def _sizes(launch: Outline) -> list[Term]:
    """What a block may have been sized by."""
    shapes = [w.sizes for w in _windows(launch).values()]
    passed = (
        t for n, t in _fields(launch).items() if isinstance(n, str) and n not in launch.strides
    )
    every = (*passed, *(n for shape in shapes for n in shape[::-1]), *map(ints.product, shapes))
    return [term for term in dict.fromkeys(every) if term.free and not term.names]


def _over_blocks(term: Term, launch: Outline, tuned: frozenset[str]) -> Term:
    """An axis of the grid, with each divisor that a constexpr is given too as that constexpr."""
    passed = [p.name for p in launch.kernel.params if p.is_constexpr and p.name not in tuned]
    new = {}
    for quotient in (t for t in subterms(term) if t.op == "div" and t.args[1].op == "const"):
        top, bottom = quotient.args
        if name := next((n for n in passed if launch.arguments[n] is bottom), None):
            rounds_up = top.poly.get(()) == bottom.data - 1
            new[quotient] = (
                ints.cdiv(top - bottom + 1, block(name)) if rounds_up else top // block(name)
            )
    return replacing(new)(term)


def _candidates(own: Term, others: Sequence[Term], sizes: Sequence[Term]) -> Iterator[Term]:
    """Python's `min`, `max` and `next_power_of_2` leave one of their values on each path."""
    yield own
    rivals = [term for term in dict.fromkeys(others) if term is not own]
    values = [term.data for term in (own, *rivals) if term.op == "const"]
    for size in sizes if rivals and own.op == "const" else ():
        power = as_term(next_power_of_2(size))
        floored = ints.maximum(power, min(values))
        yield from (size, power, ints.minimum(power, max(values)), floored)
        yield ints.minimum(floored, max(values))
    for rival in rivals[:_MOST_RIVALS]:
        yield from (ints.minimum(own, rival), ints.maximum(own, rival))


def _holds(term: Term, field: Field, sketch: Sketch, launch: Outline) -> bool:
    actual = _fields(launch).get(field)
    if actual is None:
        return False
    return term is actual or sketch.path.proves(
        logic.eq(launch.filled(term), launch.filled(actual))
    )


class Study:
    def __init__(self, call: Call) -> None:
        """Raises Unfollowed."""
        self.call, self.inference = call, infer(call)
        self.proposal = self.inference.proposal
        sketcher = Sketcher(self.proposal, self._span)
        self.paths = list(sketcher.paths(_MOST_PATHS))
        self.own, self.is_complete = self.paths[0], sketcher.is_complete

    def _span(self, dim: str, value: int) -> tuple[int, int]:
        if dim in self.inference.pinned:
            return value, value
        is_flat = all(len(x.sizes) < 2 for x in self.call.tensors.values())
        return min(value, 1), max(2**30 if is_flat else 2**20, value)

    def find(self, kernel: Any, arguments: Mapping[str, Any], in_backward: bool) -> Outline | None:
        """The launch on the call's own path that is most like a real one."""
        point = self.proposal.point

        def fits(launch: Outline) -> bool:
            shapes = {n: tuple(x.shape) for n, x in arguments.items() if torch.is_tensor(x)}
            sizes = {n: point.each(w.sizes) for n, w in _windows(launch).items()}
            return (launch.kernel is kernel, launch.in_backward, sizes) == (
                True,
                in_backward,
                shapes,
            )

        def agreement(launch: Outline) -> int:
            given = ((t, arguments[n]) for n, t in _fields(launch).items() if isinstance(n, str))
            return sum(point.of(term) == value for term, value in given)

        return max(filter(fits, self.own.launches), key=agreement, default=None)

    def _counterpart(self, own: Outline, sketch: Sketch) -> Outline | None:
        """The same launch on another path, unless that raises or makes it otherwise."""
        mine, theirs = (
            [x for x in s.launches if x.kernel is own.kernel] for s in (self.own, sketch)
        )
        position = next(n for n, launch in enumerate(mine) if launch is own)
        if position >= len(theirs) or (sketch.trace.ending is not None and sketch is not self.own):
            return None
        return theirs[position]

    def terms(
        self, own: Outline, grid: Sequence[int], arguments: Mapping[str, Any], tuned: frozenset[str]
    ) -> Terms:
        """A term that does not give the real launch's number is left out."""
        real: dict[Field, Any] = {**dict(enumerate(grid)), **arguments}  # type: ignore[dict-item]
        alike = [(s, x) for s in self.paths if (x := self._counterpart(own, s))]
        point, sizes, found = self.proposal.point, _sizes(own), dict[Field, Term]()
        for field, term in _fields(own).items():
            if field in tuned or point.of(own.filled(term)) != real.get(field):
                continue
            others = [t for _, x in alike if (t := _fields(x).get(field)) is not None]
            first = [_over_blocks(term, own, tuned)] * isinstance(field, int)
            options = dict.fromkeys((*first, *_candidates(term, others, sizes)))
            true = (t for t in options if _holds(t, field, self.own, own))
            covered = {t: [pair for pair in alike if _holds(t, field, *pair)] for t in true}
            found[field] = max(covered, key=lambda t: len(covered[t]))
            alike = covered[found[field]]
        return Terms(
            grid={axis: term for axis, term in found.items() if isinstance(axis, int)},
            integers={name: term for name, term in found.items() if isinstance(name, str)},
            shapes={name: w.sizes for name, w in _windows(own).items()},
            strides=own.strides,
            rounded=sizes,
            condition=self._condition([sketch for sketch, _ in alike]),
        )

    def _condition(self, covered: Sequence[Sketch]) -> Term:
        """A path that was not reached is taken to be like the call's own."""
        numbers = frozenset(self.own.trace.numbers)
        given = (f for f in self.own.path.assumed if f.free <= numbers)
        if self.is_complete:
            return logic.all_of(*given, union([sketch.splits for sketch in covered]))
        others = [s.splits for s in self.paths if not any(s is sketch for sketch in covered)]
        return logic.all_of(*given, logic.not_(union(others)))
