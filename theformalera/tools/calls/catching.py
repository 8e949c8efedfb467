"""Catches each launch that a running program makes."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

import triton
import triton.language as tl
from triton.runtime.jit import KernelInterface

from theformalera.claims.annotated.kernels import is_autotuner, is_heuristics, layers
from theformalera.tools.calls.gpu import Compiled
from theformalera.tools.calls.interpreting import constexprs_of

REPLACED = [
    (KernelInterface, "__getitem__", KernelInterface.__getitem__),
    *((kind, "warmup", kind.warmup) for kind in (triton.JITFunction, triton.runtime.Autotuner)),
]
"""Each with Triton's own."""


@dataclass(frozen=True)
class Caught:
    chain: list[Any]
    """The wrappers, the jit function and its Python function."""
    grid: tuple[int, ...]
    arguments: dict[str, Any]
    """Every one, under the first autotune config."""
    tuned: set[str]
    """The names that decorators set."""
    frame: FrameType


def _arguments(chain: list[Any], args: Any, kwargs: Any) -> tuple[dict[str, Any], set[str]]:
    parameters = inspect.signature(chain[-1]).parameters
    given, tuned = dict(zip(parameters, args, strict=False)) | kwargs, set()
    for layer in chain:
        if is_autotuner(layer):
            given |= layer.configs[0].all_kwargs()
            tuned |= {name for config in layer.configs for name in config.all_kwargs()}
            layer.best_config = layer.configs[0]
        for name, rule in layer.values.items() if is_heuristics(layer) else ():
            given[name] = rule(dict(given))
            tuned.add(name)
    if missing := [n for n, p in parameters.items() if n not in given and p.default is p.empty]:
        raise TypeError(f"{chain[-1].__name__}() lacks the arguments {', '.join(missing)}")
    values = {name: given.get(name, p.default) for name, p in parameters.items()}
    return {n: x.value if isinstance(x, tl.constexpr) else x for n, x in values.items()}, tuned


def catch(heard: Callable[[Caught], None]) -> None:
    """From now on, no kernel runs unless `heard` runs it."""
    triton.knobs.runtime.interpret = False

    def launcher(kernel: Any, grid: Any) -> Any:
        def launch(*args: Any, **kwargs: Any) -> Compiled:
            chain = layers(kernel)
            arguments, tuned = _arguments(chain, args, kwargs)
            sizes = tuple(map(int, grid({**kwargs, **arguments}) if callable(grid) else grid))
            heard(Caught(chain, sizes, arguments, tuned, sys._getframe(1)))
            fixed = (n for n in constexprs_of(chain[-1]) if n in arguments)
            return Compiled(chain[-2], {name: arguments[name] for name in fixed})

        return launch

    KernelInterface.__getitem__ = launcher
    for kind, name, _ in REPLACED[1:]:
        setattr(kind, name, lambda kernel, *_, grid=None, **given: Compiled(kernel, given))
