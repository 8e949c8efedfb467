"""What a kernel's autotuner and heuristics pass to its parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from theformalera.claims.annotated.kernels import Kernel, is_autotuner
from theformalera.claims.annotated.sources import (
    Binding,
    Fixed,
    Heuristic,
    OneOf,
    Source,
    fixed,
    plain_data,
)
from theformalera.core.program.steps import OPTIONS
from theformalera.core.terms.core import Term

CONFIGS = "autotune"
"""The group of the parameters that an autotuner sets."""


@dataclass(frozen=True)
class Config:
    """What matters of a `triton.Config`. Those that differ only in launch options are equal."""

    text: str
    identity: str
    """It tells apart values that read alike."""
    hook: Callable[..., Any] | None
    replaces_ir: bool
    values: Mapping[str, Fixed] = field(compare=False)
    passed: Mapping[str, Any] = field(compare=False)
    """The values, and the launch options."""

    @property
    def options(self) -> dict[str, Any]:
        return {name: int(self.passed[name]) for name in OPTIONS if name in self.passed}

    @classmethod
    def of(cls, config: Any, kernel: Kernel) -> Config:
        passed = config.all_kwargs()
        values = {name: fixed(passed[name]) for name in kernel.parameters if name in passed}
        hook = config.pre_hook
        shown = {name: source.value for name, source in values.items()}
        if hook is not None:
            # A hook may read the launch options too.
            shown = {**passed, "pre_hook": hook}
        text = ", ".join(f"{name}={plain_data(value)}" for name, value in shown.items())
        return cls(text, repr(values), hook, "ir_override" in passed, values, passed)


@dataclass(frozen=True)
class Pruned:
    """The configs that pruning leaves at some launches."""

    configs: tuple[Config, ...]
    key: tuple[Any, ...]
    facts: tuple[Term, ...]
    elsewhere: bool
    """The launches are outside the claim, though they may share a key with some inside it."""


class Wrappers:
    def __init__(self, kernel: Kernel, given: Mapping[str, Source]) -> None:
        """`given` is what the annotation says that the launch passes."""
        self._kernel, self._given = kernel, given
        self.tuner: Any = next(iter(kernel.autotuners), None)
        self.configs: list[Config] = []
        """Each that may run."""
        self.pruned: list[Pruned] | None = None
        """Each way that pruning goes. None until it is followed, or if there is no pruner."""
        self.ignores_model = False
        """The pruner's `perf_model` could not be followed, so some configs here may never run."""
        self.tuned: set[str] = set()
        """The parameters whose values may depend on the config."""
        self.unset: frozenset[str] = frozenset()
        """The parameters that have no value yet when the tuner is called."""
        self.earlier: dict[str, Source] = {}
        """What the tuner is given for parameters that are then set again."""
        self.use(Config.of(config, kernel) for config in getattr(self.tuner, "configs", ()))

    def use(self, configs: Iterable[Config]) -> None:
        self._every = tuple(configs)
        self.configs = list(dict.fromkeys(self._every))

    def options(self, number: int) -> list[dict[str, Any]]:
        """As `Launch.options`, for each of the tuner's configs that this one stands for."""
        config = self.configs[number]
        lists = [p.configs for p in self.pruned or () if config in p.configs] or [self._every]
        each = [[other.options for other in configs if other == config] for configs in lists]
        every = [row for rows in each for row in rows]
        sure = [row for row in every if all(row in rows for rows in each)]
        if len(sure) == len(every):
            return sure
        # The pruner keeps some only at some shapes.
        names = (name for name in OPTIONS if all(name in row for row in every))
        return [*sure, {name: tuple(sorted({row[name] for row in every})) for name in names}]

    @property
    def may_time(self) -> bool:
        """With a single config, Triton neither prunes nor times."""
        return self.tuner is not None and len(self.tuner.configs) > 1

    def _sets(self, wrapper: Any) -> list[str]:
        if not is_autotuner(wrapper):
            return [name for name in wrapper.values if name in self._kernel.parameters]
        return list(dict.fromkeys(name for config in self.configs for name in config.values))

    def bindings(self) -> dict[str, Binding]:
        """Follow the wrappers from the outside in."""
        wrappers, so_far = self._kernel.wrappers, dict(self._given)
        later = [name for wrapper in wrappers for name in self._sets(wrapper)]
        bindings, inside = {}, False
        self.tuned = set()

        def seen() -> tuple[frozenset[str], dict[str, Source]]:
            return frozenset(later) - set(so_far), {n: so_far[n] for n in later if n in so_far}

        for wrapper in wrappers:
            if wrapper is self.tuner:
                inside, (self.unset, self.earlier) = True, seen()
            for name in self._sets(wrapper):
                if is_autotuner(wrapper):
                    bindings[name] = Binding(self._column(name, so_far.get(name)), "autotune")
                else:
                    bindings[name] = Binding(Heuristic(wrapper.values[name], *seen()), "heuristics")
                so_far[name] = bindings[name].source
                later.remove(name)
                self.tuned.update([name] * inside)
        return bindings

    def _column(self, name: str, passed: Source | None) -> OneOf:
        """A config that lacks a value takes the launch's, the default, or else the others'."""
        values = {repr(c.values[name]): c.values[name] for c in self.configs if name in c.values}
        absent: Source = OneOf(f"{CONFIGS} {name}", tuple(values.values()))
        if name in self._kernel.defaults:
            absent = fixed(self._kernel.defaults[name])
        return OneOf(CONFIGS, tuple(c.values.get(name, passed or absent) for c in self.configs))
