"""Splits an annotation's choices and shapes into regions, each of which is one variant.

A variant is built by running one function along a `Path`. Where the function meets a choice, the
path takes the first option and queues the others. Where a condition tightens a variable's bounds,
the function starts again, so that all its terms are built with them.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Bound, Sort, Term, subterms, var
from theformalera.core.terms.logic import FALSE, TRUE
from theformalera.core.terms.rewrite import replacing, substitution
from theformalera.errors import AnnotationError

MOST_VALUES = 256
MOST_VARIANTS = 4096
_MOST_CANDIDATES = 2**14

T = TypeVar("T")


class TooManyValues(Exception):
    """A term that must be a constant takes more than `MOST_VALUES` values."""


class Restart(BaseException):
    """Not an Exception, so that it passes through the handlers of a user's heuristic."""


def interval(condition: Term, variable: Term) -> tuple[Bound, Bound]:
    """Bounds that an integer variable keeps wherever the condition holds."""
    if condition.op in ("and", "or"):
        los, his = zip(*(interval(part, variable) for part in condition.args), strict=True)
        return (max(los), min(his)) if condition.op == "and" else (min(los), max(his))
    linear = condition.op in ("ge", "eq") and ints.coefficient_of(condition.args[0], variable)
    if not linear or linear[0] not in (ints.ONE, -ints.ONE):
        return -math.inf, math.inf
    edge = -linear[1] * linear[0]
    if condition.op == "eq":
        return edge.lo, edge.hi
    return (edge.lo, math.inf) if linear[0] is ints.ONE else (-math.inf, edge.hi)


@dataclass(frozen=True)
class Region:
    bounds: Mapping[str, tuple[Bound, Bound]] = field(default_factory=dict)
    facts: tuple[Term, ...] = ()
    picks: Mapping[Hashable, int] = field(default_factory=dict)

    def within(self, term: Term) -> Term:
        """The term over variables that have this region's bounds."""
        moved = [v for v in term.free if v.sort is Sort.INT and v.data in self.bounds]
        return substitution({v: var(v.data, *self.bounds[v.data]) for v in moved})(term)

    def narrowed(self, condition: Term) -> Region | None:
        """The region with the bounds that a condition on one variable gives. None is empty."""
        bounds = dict(self.bounds)
        for part in logic.conjuncts(condition):
            for variable in part.free if len(part.free) == 1 and not part.names else ():
                lo, hi = bounds.get(variable.data, (variable.lo, variable.hi))
                least, most = interval(part, variable)
                if max(lo, least) > min(hi, most):
                    return None
                if least > lo or most < hi:
                    bounds[variable.data] = max(lo, least), min(hi, most)
        return replace(self, bounds=bounds)

    def given(self, condition: Term, known: Term) -> Region | None:
        """The part where the condition holds, or None if that plainly contradicts `known`."""
        region = self.narrowed(self.within(condition))
        if region is None:
            return None
        facts = logic.all_of(*map(region.within, (*self.facts, condition)))
        if logic.all_of(facts, region.within(known)) is FALSE:
            return None
        return replace(region, facts=logic.conjuncts(facts))


def _cases(term: Term, region: Region, known: Term) -> Iterator[tuple[int, Region]]:
    """Cover the region with parts in each of which the term is a constant."""
    term = region.within(term)
    if term.op == "const":
        yield term.data, region
        return
    choice = next((t.args[0] for t in subterms(term) if t.op == "ite"), None)
    options: Iterator[tuple[Term, Term]]
    if choice is not None:
        options = iter([(choice, TRUE), (logic.not_(choice), FALSE)])
    else:
        choice = atom = term.args[0] if term.op == "poly" else term
        if atom.hi - atom.lo >= _MOST_CANDIDATES or atom.names:
            raise TooManyValues
        options = (
            (logic.all_of(logic.le(value, atom), logic.le(atom, value)), ints.const(value))
            for value in range(int(atom.lo), int(atom.hi) + 1)
        )
    for condition, value in options:
        if part := region.given(condition, known):
            yield from _cases(replacing({choice: value})(term), part, known)


def _joined(a: Region, b: Region) -> Region | None:
    """One region for two that are neighbours along a variable."""
    apart = [n for n in {*a.bounds, *b.bounds} if a.bounds.get(n) != b.bounds.get(n)]
    if a.facts or b.facts or len(apart) != 1 or a.bounds.keys() != b.bounds.keys():
        return None
    (lo, end), (start, hi) = sorted((a.bounds[apart[0]], b.bounds[apart[0]]))
    return replace(a, bounds={**a.bounds, apart[0]: (lo, hi)}) if end + 1 == start else None


class Path:
    """One run through the choices of a region."""

    def __init__(self, region: Region, pending: list[Region]) -> None:
        self.region, self._pending = region, pending
        self._assumed: list[Term] = []

    @property
    def facts(self) -> tuple[Term, ...]:
        parts = (part for f in (*self._assumed, *self.region.facts) for part in logic.conjuncts(f))
        return tuple(dict.fromkeys(parts))

    def variable(self, name: str, lo: Bound, hi: Bound) -> Term:
        return var(name, *self.region.bounds.get(name, (lo, hi)))

    def _go(self, regions: list[Region]) -> None:
        """Carry on in the first region, and queue the others."""
        restart = regions[0].bounds != self.region.bounds
        self._pending.extend(reversed(regions if restart else regions[1:]))
        if restart:
            raise Restart
        self.region = regions[0]

    def pick(self, key: Hashable, count: int) -> int:
        """One of `count` options: the same one whenever the key is the same."""
        if key not in self.region.picks:
            picks = self.region.picks
            self._go([replace(self.region, picks={**picks, key: n}) for n in range(count)])
        return self.region.picks[key]

    def assume(self, condition: Term) -> None:
        if region := self.region.narrowed(condition):
            facts = tuple(map(region.within, region.facts))
            self._go([replace(region, facts=facts)])
        self._assumed.append(condition)

    def constant(self, key: Hashable, term: Term) -> int:
        """The value of an integer term, with one variant for each that it can take."""
        if term.op == "const":
            return int(term.data)
        if key not in self.region.picks:
            cases: list[tuple[int, Region]] = []
            for value, part in _cases(term, self.region, logic.all_of(*self._assumed)):
                joined = cases and cases[-1][0] == value and _joined(cases[-1][1], part)
                cases[len(cases) - bool(joined) :] = [(value, joined or part)]
                if len(cases) > MOST_VALUES:
                    raise TooManyValues
            # The facts contradict each other if there is no case, so any value will do.
            cases = cases or [(int(term.lo), replace(self.region, facts=(FALSE,)))]
            self._go([replace(part, picks={**part.picks, key: value}) for value, part in cases])
        return self.region.picks[key]

    def decide(self, key: Hashable, condition: Term) -> bool:
        """Whether the condition holds, with one variant for each answer."""
        if condition.op != "const" and key not in self.region.picks:
            known = logic.all_of(*self._assumed)
            sides = {1: condition, 0: logic.not_(condition)}
            parts = {n: self.region.given(side, known) for n, side in sides.items()}
            live = {n: part for n, part in parts.items() if part}
            live = live or {1: replace(self.region, facts=(FALSE,))}
            self._go([replace(part, picks={**part.picks, key: n}) for n, part in live.items()])
        return bool(condition.data if condition.op == "const" else self.region.picks[key])


def explore(build: Callable[[Path], T]) -> list[T]:
    """Run `build` once in each region."""
    pending, built = [Region()], []
    while pending:
        try:
            built.append(build(Path(pending.pop(), pending)))
        except Restart:
            continue
        if len(built) + len(pending) > MOST_VARIANTS:
            raise too_many_variants()
    return built


def too_many_variants() -> AnnotationError:
    return AnnotationError(
        "variants",
        f"there are more than {MOST_VARIANTS} variants. Bind the guessed constexprs, or list the "
        "values that go together in variants=",
    )
