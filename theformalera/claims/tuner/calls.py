"""What one call of a kernel runs, given what `triton.autotune` does around it.

The first call at a key prunes the configs, runs each that is left many times on the caller's own
tensors, and then runs the fastest. Every later call with that key runs only the one chosen.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from theformalera.claims.annotated.claim import Claim, Step
from theformalera.claims.annotated.parameters import Parameters, UnderConfig
from theformalera.claims.annotated.sources import expressions_in
from theformalera.claims.annotated.stand_ins import Arguments, following, place_of
from theformalera.claims.annotated.symbols import Symbol
from theformalera.claims.tuner import custom_wrappers
from theformalera.claims.tuner.hooks import effects_of
from theformalera.claims.tuner.keys import key_of, shares_key
from theformalera.claims.tuner.timeline import Change, Event
from theformalera.claims.tuner.wrappers import Config
from theformalera.core.program.steps import Launch, Tuning
from theformalera.core.terms import logic
from theformalera.core.terms.core import Bound, Term
from theformalera.errors import Unsupported

TIMED = "timed"
"""The entry of a variant's label that says which config had a timing run."""


@dataclass(frozen=True)
class FirstCall:
    """The call that tunes one step. One timing run stands for them all."""

    step: int
    timed: int | None = None
    """The config of the timing run, or None for the one that is then chosen."""


def first_calls_like(claim: Claim, label: Mapping[str, str]) -> Iterator[FirstCall]:
    """The first calls that a variant with this label may have come from."""
    for number, step in enumerate(claim.steps):
        for config in range(len(step.wrappers.configs) * step.wrappers.may_time):
            if label.get(TIMED) == _timed_label(number, config, claim):
                yield FirstCall(number, config)


def _timed_label(step: int, config: int, claim: Claim) -> str:
    kernel, wrappers = claim.steps[step].kernel, claim.steps[step].wrappers
    return f"{kernel.name}({wrappers.configs[config].text})" + f" #{step + 1}" * bool(step)


def has_pruner(step: Step) -> bool:
    from triton.runtime import Autotuner

    tuner = step.wrappers.tuner
    if tuner is None:
        return False
    if not isinstance(tuner, Autotuner):
        raise Unsupported(
            f"the tuner {type(tuner).__name__}, which is not Triton's,", step.kernel.place
        )
    own = type(tuner).prune_configs is not Autotuner.prune_configs
    return bool(own or tuner.early_config_prune or tuner.perf_model)


def pruned_configs(arguments: Arguments, ranked: bool) -> list[Config]:
    """The configs that Triton's own pruning leaves. Unless `ranked`, with no `perf_model`."""
    frame = arguments.frame
    kernel, tuner = frame.step.kernel, copy.copy(frame.step.wrappers.tuner)
    early = tuner.early_config_prune
    if not ranked:
        tuner.perf_model = None
    with following("the pruner", early or tuner.perf_model or tuner.prune_configs, frame):
        tuner.configs = [copy.copy(config) for config in tuner.configs]
        for config in tuner.configs:
            config.kwargs = dict(config.kwargs)
        before = {Config.of(config, kernel) for config in tuner.configs}
        tuner.nargs = dict(arguments)
        if early:
            # A caller may pass an argument by position or by name, so the pruner finds it in both.
            kept = early(tuner.configs, tuner.nargs, **tuner.nargs)
            if not kept and type(arguments) is not Arguments:
                return []  # that launch fails, and the tuner remembers nothing of it
            tuner.early_config_prune = lambda *_: kept
        left = list(tuner.prune_configs({}))
        for config in (*left, *tuner.configs):
            config.kwargs = {
                n: int(v) if type(v) is Symbol else v for n, v in config.kwargs.items()
            }
        if before != {Config.of(config, kernel) for config in tuner.configs}:
            raise ValueError("it changes the tuner's own configs, which later launches then see")
        return [Config.of(config, kernel) for config in left]


def call(frame: Parameters, first: FirstCall | None) -> list[Event]:
    """The launches of one call, and what hooks do between them."""
    wrappers = frame.step.wrappers
    custom_wrappers.check(frame)
    if wrappers.tuner is None:
        return [frame.launch()]
    _check(frame)
    tunes = first is not None and first.step == frame.number
    doubt = None if tunes or wrappers.pruned is None else _assume_chosen(frame)
    launch, timing = _launch(frame, doubt), list[Event]()
    if first is not None and tunes:
        timing = _timing(frame, launch, frame.config if first.timed is None else first.timed)
    if len({repr(config.values) for config in wrappers.configs}) < len(wrappers.configs):
        frame.label("config", wrappers.configs[frame.config].text)
    return [*timing, *_changes(frame, launch, "config_hook"), launch]


def _check(frame: Parameters) -> None:
    step, wrappers = frame.step, frame.step.wrappers
    if len(step.kernel.autotuners) > 1:
        raise Unsupported("a kernel with two autotuners", step.kernel.place)
    if wrappers.configs[frame.config].replaces_ir:
        raise Unsupported("a config with an ir_override", step.kernel.place)
    for name, binding in step.bindings.items():
        read = {word for e in expressions_in(binding.source) for word in e.names}
        tuned = read & wrappers.tuned - frame.instance.numbers.keys()
        for word in sorted(tuned) if name not in wrappers.tuned else ():
            others = (UnderConfig(frame, n) for n in range(len(wrappers.configs)))
            if any(other[word] != frame[word] for other in others):
                construct = f"a value for {name} that depends on {word}, which is tuned only later,"
                raise Unsupported(construct, step.kernel.place)


def _launch(frame: Parameters, doubt: str | None = None) -> Launch:
    wrappers, launch = frame.step.wrappers, frame.launch()
    lists = [(pruned.configs, pruned.facts) for pruned in wrappers.pruned or ()]
    lists = lists or [(tuple(wrappers.configs), ())] * wrappers.may_time
    contests = tuple((tuple(config.text for config in configs), facts) for configs, facts in lists)
    if wrappers.ignores_model:
        doubt = "the tuner's perf_model, which cannot be followed, may drop the config"
    tuning = Tuning(frame.config, key_of(frame), contests, doubt, *effects_of(frame))
    return replace(launch, tuning=tuning)


def _changes(frame: Parameters, launch: Launch, moment: str) -> list[Change]:
    assert launch.tuning is not None
    wrappers = frame.step.wrappers
    hook = wrappers.configs[launch.tuning.config].hook if moment == "config_hook" else None
    place = frame.step.kernel.place if hook is None else place_of(hook, frame.step.kernel.place)
    return [Change(e, frame.buffer(e.pointer), place) for e in getattr(launch.tuning, moment)]


def _assume_chosen(frame: Parameters) -> str | None:
    """Keep the launches at which the config may be chosen, and say why if that is unsure."""
    here = _may_be_chosen(frame, elsewhere=False)
    there = logic.FALSE if here is logic.TRUE else _may_be_chosen(frame, elsewhere=True)
    if there is logic.FALSE or frame.path.pick((frame.number, "tuned elsewhere"), 2) == 0:
        frame.path.assume(here)
        return None
    frame.path.assume(there)
    frame.label("tuned", "elsewhere")
    return (
        "the pruner reads something that is not in key, so a launch outside this claim may make "
        "the tuner choose the config"
    )


def _may_be_chosen(frame: Parameters, elsewhere: bool) -> Term:
    """Whether pruning leaves the frame's config at some launch that has this one's key."""
    wrappers, key = frame.step.wrappers, key_of(frame)
    config = wrappers.configs[frame.config]
    outcomes = {n: p for n, p in enumerate(wrappers.pruned or ()) if p.elsewhere == elsewhere}
    if outcomes and all(config in p.configs for p in outcomes.values() if p.configs):
        return logic.TRUE

    def variable(outcome: int, name: str, lo: Bound, hi: Bound) -> Term:
        return frame.path.variable(f"{name}.when_tuned.{frame.number}.{outcome}", lo, hi)

    return logic.any_of(
        *(
            shares_key(key, pruned.key, pruned.facts, partial(variable, n))
            for n, pruned in outcomes.items()
            if config in pruned.configs
        )
    )


def _timing(frame: Parameters, chosen: Launch, timed: int) -> list[Event]:
    """One timing run. There is none where pruning leaves a single config."""
    wrappers = frame.step.wrappers
    left = wrappers.configs
    if wrappers.pruned is not None:
        arguments = Arguments(frame, wrappers.unset, wrappers.earlier)
        left = pruned_configs(arguments, ranked=not wrappers.ignores_model)
    if not {wrappers.configs[frame.config], wrappers.configs[timed]} <= set(left):
        frame.path.assume(logic.FALSE)
    if wrappers.pruned is not None and len(left) == 1 and not _times_a_lone_config():
        return []
    launch = chosen if timed == frame.config else _launch(UnderConfig(frame, timed))
    frame.instance.label[TIMED] = _timed_label(frame.number, timed, frame.instance.claim)
    return [
        *_changes(frame, launch, "config_hook"),
        *_changes(frame, launch, "before_timing"),
        launch,
        *_changes(frame, launch, "after_timing"),
        *_changes(frame, chosen, "after_tuning"),
    ]


@cache
def _times_a_lone_config() -> bool:
    """Whether this Triton times a config that pruning has left alone, as older releases do."""
    import triton

    def kernel() -> None: ...

    def bench(*_: Any, **__: Any) -> list[float]:
        runs.append(True)
        return [0.0]

    runs: list[bool] = []
    vars(kernel).update(arg_names=[], run=lambda **_: None)
    configs = [triton.Config({}), triton.Config({})]
    pruner = {"early_config_prune": lambda configs, *_, **__: configs[:1]}
    tuner = triton.autotune(configs, [], pruner, do_bench=bench)(kernel)
    tuner.cache_results = False
    tuner.run()
    return bool(runs)
