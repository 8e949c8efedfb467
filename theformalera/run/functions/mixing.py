"""The mixtures of configs that are still to prove, once each config has been proved by itself.

Take the routes with one outline, and the cuts that all their proofs share. The stretch between two
cuts is a claim of its own. So only the configs within one stretch need be mixed.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise, product

from theformalera.claims.functions.configs import outline, strays
from theformalera.claims.functions.traces import Launched, Route, Trace
from theformalera.core.terms import logic
from theformalera.run.functions.survey import Survey

Cuts = frozenset[tuple[int, Hashable]]
"""For each cut, how many launches come before it, and all that the later ones are then given."""


def mixtures(survey: Survey, cuts: Mapping[Route, Cuts]) -> Iterator[Route]:
    """`cuts` has the routes that were cut, and every mixture that has been proved."""
    families: dict[Trace, list[Route]] = {}
    own = dict.fromkeys(survey.returning)
    for route in (own | dict(cuts)) if any(strays(route.trace) for route in own) else ():
        families.setdefault(outline(route.trace), []).append(route)
    for trace, family in families.items():
        shared = frozenset.intersection(*(cuts.get(route, frozenset()) for route in family))
        ends = sorted({0, *(count for count, _ in shared), len(trace.launches)})
        given = [route for route in family if route in own]
        for start, stop in pairwise(ends):
            tuned = [n for n in range(start, stop) if trace.launches[n].choice]
            for first in (route for route in given if len(tuned) > 1 and not strays(route.trace)):
                yield from _mixed(survey, first, given, tuned)


def _mixed(survey: Survey, first: Route, family: list[Route], tuned: list[int]) -> Iterator[Route]:
    def options(n: int) -> list[Route]:
        straying = (r for r in family if (choice := r.trace.launches[n].choice) and choice.number)
        return [first, *(r for r in straying if survey.is_live(_spliced(first, {n: r})))]

    for chosen in product(*map(options, tuned)):
        parts = {n: r for n, r in zip(tuned, chosen, strict=True) if r is not first}
        # A route that has these very configs in the stretch has been proved already.
        mixed = [route.trace.launches[n] for n, route in zip(tuned, chosen, strict=True)]
        if not any(_has(route, tuned, mixed) for route in chosen):
            yield _spliced(first, parts)


def _has(route: Route, positions: list[int], launches: list[Launched]) -> bool:
    """Side condition: only the numbers are compared, since the routes with them cover all calls."""
    own = (route.trace.launches[n].choice for n in positions)
    return all(choice == launch.choice for choice, launch in zip(own, launches, strict=True))


def _spliced(first: Route, parts: Mapping[int, Route]) -> Route:
    own, others = first.trace, [route.trace for route in parts.values()]
    launches = tuple(parts.get(n, first).trace.launches[n] for n in range(len(own.launches)))
    label = {k: v for other in others for k, v in other.label.items() if own.label.get(k) != v}
    trace = replace(
        own,
        launches=launches,
        doubt=next(filter(None, (t.doubt for t in (own, *others))), None),
        picks={**own.picks, **dict(launch.choice for launch in launches if launch.choice)},
        label={**own.label, **label},
    )
    return Route(trace, logic.all_of(first.condition, *(r.condition for r in parts.values())))
