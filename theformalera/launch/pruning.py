"""Finds every way that an autotuner's pruner can go, and so every config that may run."""

from __future__ import annotations

from theformalera.errors import AnnotationError, Unsupported
from theformalera.launch.claim import Claim
from theformalera.launch.instance import Instance
from theformalera.launch.keys import key_of
from theformalera.launch.regions import Path, explore
from theformalera.launch.standins import place_of
from theformalera.launch.tuner import has_pruner, pruned_configs
from theformalera.launch.wrappers import Pruned
from theformalera.terms.logic import FALSE

_MOST_RANKINGS = 64
"""A `perf_model` is followed through at most this many orders of the configs."""


def prune(claim: Claim, solving: bool) -> None:
    """Give each step the configs that its pruner may return, in place of those declared."""
    for number, step in enumerate(claim.steps):
        wrappers = step.wrappers
        if wrappers.pruned is not None or not wrappers.may_time or not has_pruner(wrappers.tuner):
            continue
        try:
            outcomes = _outcomes(claim, number, solving)
        except Unsupported:
            if not wrappers.tuner.perf_model:
                raise
            # A model only drops configs, so a proof of them all covers whichever it keeps.
            wrappers.ignores_model = True
            outcomes = _outcomes(claim, number, solving)
        if any(pruned.configs for pruned in outcomes):  # or else no launch meets the assumptions
            wrappers.pruned = outcomes
            wrappers.use(config for pruned in outcomes for config in pruned.configs)
            step.bindings.update(wrappers.bindings())


def _outcomes(claim: Claim, number: int, solving: bool) -> list[Pruned]:
    step = claim.steps[number]
    tuner = step.wrappers.tuner
    ranks = tuner.perf_model and not step.wrappers.ignores_model
    place = place_of(tuner.early_config_prune or tuner.perf_model, step.kernel.place)
    too_many = Unsupported("a pruner that can go this many ways", place)
    found: list[Pruned] = []

    def follow(path: Path) -> None:
        found.append(_outcome(Instance(claim, path, solving), number))
        if ranks and len(found) > _MOST_RANKINGS:
            raise too_many

    try:
        explore(follow)
    except AnnotationError as error:
        raise too_many if error.field == "variants" else error from None
    return found


def _outcome(instance: Instance, number: int) -> Pruned:
    """It has no configs if no launch goes this way."""
    frame = instance.frames[number]
    instance.assume_early()
    frame.assume(early=False)
    key = key_of(frame)
    try:
        configs = tuple(pruned_configs(frame))
    except Unsupported:
        if not instance.proves(FALSE):
            raise
        configs = ()
    return Pruned(() if instance.proves(FALSE) else configs, key, instance.path.facts)
