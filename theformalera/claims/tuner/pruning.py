"""Finds every way that an autotuner's pruner can go, and so every config that may run."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from theformalera.claims.annotated.claim import Claim
from theformalera.claims.annotated.instance import Instance
from theformalera.claims.annotated.parameters import Parameters
from theformalera.claims.annotated.regions import Path, explore
from theformalera.claims.annotated.stand_ins import Arguments, place_of
from theformalera.claims.tuner.calls import has_pruner, pruned_configs
from theformalera.claims.tuner.keys import key_of
from theformalera.claims.tuner.wrappers import Pruned, Wrappers
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Sort, Term
from theformalera.errors import AnnotationError, Unsupported

_MOST_RANKINGS = 64
"""A `perf_model` is followed through at most this many orders of the configs."""
_ELSEWHERE = ".elsewhere"


class _Elsewhere(Arguments):
    """A launch outside the claim: any flag or integer that is not in the key may differ."""

    def number(self, name: str, value: Any) -> Any:
        wrappers, path = self.frame.step.wrappers, self.frame.path
        is_integer = isinstance(value, int) or getattr(value, "sort", None) is Sort.INT
        keyed = isinstance(value, Term) and any(
            value is ints.lift(entry) for entry in key_of(self.frame) if type(entry) in (int, Term)
        )
        if name in wrappers.tuner.keys or keyed or not is_integer:
            return super().number(name, value)
        if isinstance(value, bool):
            return self.decide(logic.eq(path.variable(name + _ELSEWHERE, 0, 1), 1))
        term = ints.lift(value)
        variable = path.variable(name + _ELSEWHERE, min(term.lo, 1), max(term.hi, 2**31 - 1))
        return super().number(name, variable)


def prune(claim: Claim, solving: bool) -> None:
    """Give each step the configs that its pruner may return, in place of those declared."""
    for number, step in enumerate(claim.steps):
        wrappers = step.wrappers
        if not has_pruner(step) or wrappers.pruned is not None or not wrappers.may_time:
            continue
        follow = partial(_outcomes, claim, number, solving)
        outcomes, wrappers.ignores_model = _ranked_if_possible(follow, wrappers, Arguments)
        if not any(pruned.configs for pruned in outcomes):
            continue  # no launch meets the assumptions
        others, unranked = _ranked_if_possible(follow, wrappers, _Elsewhere)
        if any(p.elsewhere for p in others) or unranked > wrappers.ignores_model:
            outcomes += [replace(pruned, elsewhere=True) for pruned in others]
        wrappers.pruned = outcomes
        wrappers.use(config for pruned in outcomes for config in pruned.configs)
        step.bindings.update(wrappers.bindings())


def _ranked_if_possible(
    follow: Callable[[type[Arguments], bool], list[Pruned]],
    wrappers: Wrappers,
    seen: type[Arguments],
) -> tuple[list[Pruned], bool]:
    """A `perf_model` only drops configs, so a proof of them all covers whichever it keeps."""
    if wrappers.tuner.perf_model and not wrappers.ignores_model:
        with suppress(Unsupported):
            return follow(seen, True), False
    return follow(seen, False), bool(wrappers.tuner.perf_model)


def _outcomes(
    claim: Claim, number: int, solving: bool, seen: type[Arguments], ranked: bool
) -> list[Pruned]:
    step = claim.steps[number]
    place = place_of(step.wrappers.tuner.early_config_prune, step.kernel.place)
    too_many = Unsupported("a pruner that can go this many ways", place)
    found: list[Pruned] = []

    def follow(path: Path) -> None:
        found.append(_outcome(Instance(claim, path, solving).frames[number], seen, ranked))
        if ranked and len(found) > _MOST_RANKINGS:
            raise too_many

    try:
        explore(follow)
    except AnnotationError as error:
        raise too_many if error.field == "variants" else error from None
    return found


def _outcome(frame: Parameters, seen: type[Arguments], ranked: bool) -> Pruned:
    """It has no configs if no launch goes this way."""
    instance, wrappers, path = frame.instance, frame.step.wrappers, frame.path
    instance.assume_early()
    frame.assume(early=False)
    key = key_of(frame)
    try:
        configs = tuple(pruned_configs(seen(frame, wrappers.unset, wrappers.earlier), ranked))
    except Unsupported:
        if not instance.proves(logic.FALSE):
            raise
        configs = ()
    names = [*path.region.bounds, *(v.data for fact in path.facts for v in fact.free)]
    elsewhere = any(name.endswith(_ELSEWHERE) for name in names)
    return Pruned(() if instance.proves(logic.FALSE) else configs, key, path.facts, elsewhere)
