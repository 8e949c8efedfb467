"""Checks that nothing round a kernel, but Triton's own tuner and heuristics, changes its launch."""

from __future__ import annotations

import copy
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from theformalera.annotation import Unused
from theformalera.claims.annotated.stand_ins import Arguments, following, place_of
from theformalera.errors import Unsupported

if TYPE_CHECKING:
    from theformalera.claims.annotated.parameters import Parameters


def check(frame: Parameters) -> None:
    """Raises Unsupported unless each wrapper with a `run` of its own just passes the call on."""
    from triton.runtime import Autotuner, Heuristics

    kernel = frame.step.kernel
    for hook in kernel.jit.pre_run_hooks:
        raise Unsupported("a pre-run hook", place_of(hook, kernel.place))
    for layer in kernel.outer:
        base = next((kind for kind in (Autotuner, Heuristics) if isinstance(layer, kind)), None)
        run = getattr(type(layer), "run", None)
        if run is not None and run is not getattr(base, "run", None):
            with following(f"{type(layer).__name__}.run", run, frame):
                _call(frame, layer, base)
    for tuner in kernel.autotuners:
        if any(config not in tuner.configs for config in tuner.cache.values()):
            raise Unsupported("a config that was put in the tuner's cache", kernel.place)


def _call(frame: Parameters, layer: Any, base: type | None) -> None:
    step, calls = frame.step, list[dict[str, Any]]()

    def record(*given: Any, **named: Any) -> None:
        calls.append(dict(zip(step.kernel.parameters, given, strict=False)) | named)

    trial = copy.copy(layer)
    if base is None:
        trial.fn = SimpleNamespace(**vars(layer.fn), run=record)
    else:
        # `super().run` now reaches the recorder, and the kernel cannot be launched past it.
        recorder = type("Recorder", (base,), {"run": staticmethod(record)})
        trial.__class__ = type(type(layer).__name__, (type(layer), recorder), {})
        trial.fn = None
    for name in ("cache", "configs", "values"):
        if name in vars(trial):
            setattr(trial, name, copy.copy(getattr(layer, name)))
    unused = [n for n, b in step.bindings.items() if isinstance(b.source, Unused)]
    unused += [name for name, held in step.pointers.items() if not held.holdings]
    set_inside = [n for n, b in step.bindings.items() if b.origin in ("autotune", "heuristics")]
    passed = {**Arguments(frame, {*unused, *set_inside}, {}), "grid": object(), "warmup": False}
    trial.run(**passed)
    if len(calls) != 1:
        raise ValueError("it does not pass the launch on exactly once")
    if calls[0].keys() != passed.keys() or any(calls[0][n] is not v for n, v in passed.items()):
        raise ValueError("it changes the arguments")
    if any(vars(trial).get(n) != vars(layer).get(n) for n in ("cache", "configs", "values")):
        raise ValueError("it chooses configs of its own")
