"""Takes the place of Triton's launcher and its tuner."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from types import SimpleNamespace
from typing import Any, NamedTuple, Protocol
from unittest import mock

import torch
from triton.runtime import Autotuner
from triton.runtime.jit import JITFunction, KernelInterface

from theformalera.claims.functions.descriptors import Descriptors
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.posers import unmasked
from theformalera.core.hardware import gpu
from theformalera.core.program.steps import OPTIONS
from theformalera.core.triton.compiler import launch_options
from theformalera.core.triton.descriptors import unpacked

MOST_LAUNCHES = 256


class Choice(NamedTuple):
    """Which of a tuner's configs a launch has, where they differ in more than options."""

    key: Hashable
    number: int


class Timing(NamedTuple):
    """The tuner may have run the kernel before this launch, under any of its configs."""

    restored: frozenset[str]
    """The parameters whose tensors it then puts back as they were."""
    others: tuple[tuple[tuple[str, Any], ...], ...]
    """The options of the other configs for which this one stands, as `Launch.other_options`."""
    doubt: str | None
    """Why the tuner may never choose this config."""
    keyed: bool
    """The key has every constexpr that the caller passes."""
    choice: Choice | None
    """None if the configs differ only in how the kernel is compiled."""


class Backend(Protocol):
    def pick(self, key: Hashable, count: int) -> int: ...

    def unknown(self, stem: str, lo: int, hi: int) -> Any: ...

    def configured(self) -> AbstractContextManager[None]:
        """Holds the Python that is shown which config was chosen."""

    def launch(
        self,
        kernel: Any,
        grid: tuple[Any, ...],
        arguments: dict[str, Any],
        options: dict[str, Any],
        timing: Timing | None,
    ) -> None: ...


class _Watched(dict[str, Any]):
    """A pruner's arguments."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        super().__init__(given)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.read.add(name)
        return super().get(name, default)

    def __iter__(self) -> Iterator[str]:
        self.read.update(self.keys())
        return super().__iter__()

    def items(self) -> Any:
        return {name: self[name] for name in self}.items()

    def values(self) -> Any:
        return [self[name] for name in self]


class _Compiled:
    """What a launch returns. Its use of the machine is unknown, so every value is explored."""

    def __init__(self, launcher: Launcher, kernel: Any, options: dict[str, Any]) -> None:
        self._launcher, self._kernel, self._options = launcher, kernel, options

    def _init_handles(self) -> None:
        pass

    def __getitem__(self, grid: Any) -> Any:
        return lambda *args: self._launcher.run(self._kernel, *args, grid=grid, **self._options)

    def __getattr__(self, name: str) -> Any:
        unknown = self._launcher.backend.unknown
        if name == "n_regs":
            threads = gpu().warp_threads * self._options.get("num_warps", 4)
            self.n_regs = unknown(
                "registers", *((1, 512) if gpu().is_amd else (16, 65536 // threads))
            )
        elif name == "metadata":
            self.metadata = SimpleNamespace(shared=unknown("shared_memory", 1, gpu().shared_memory))
        else:
            raise Stuck(f"reading {name} of a compiled kernel")
        return vars(self)[name]


class Launcher:
    def __init__(self, backend: Backend, may_crash: bool) -> None:
        """If `may_crash`, a kernel that this release would not define is still followed."""
        self._may_crash = may_crash
        self.backend, self._count, self._descriptors = backend, 0, Descriptors()
        self._timing: Timing | None = None
        self.tuners: list[Any] = []
        """The tuner of each tuned launch so far."""

    @contextmanager
    def installed(self, transparent: frozenset[str] = frozenset()) -> Iterator[None]:
        def run(kernel: Any, /, *args: Any, **keywords: Any) -> Any:
            return self.run(kernel, *args, **keywords)

        def tune(tuner: Any, /, *args: Any, **keywords: Any) -> Any:
            return self.tune(tuner, *args, **keywords)

        def tune_afresh(tuner: Any, /, *args: Any, **keywords: Any) -> Any:
            with mock.patch.object(tuner, "cache", {}):
                return self.tune(tuner, *args, **keywords)

        def see_through(kind: type) -> None:
            if kind.__name__ in transparent and "run" in vars(kind):
                own = tune_afresh if issubclass(kind, Autotuner) else _passed_on
                undo.enter_context(mock.patch.object(kind, "run", own))

        with ExitStack() as undo:
            undo.enter_context(mock.patch.object(JITFunction, "run", run))
            undo.enter_context(mock.patch.object(Autotuner, "run", tune))
            if transparent:
                for kind in _subclasses(KernelInterface):
                    see_through(kind)
                # A class may be loaded only once the call needs it.
                hook: Any = classmethod(see_through)
                undo.enter_context(mock.patch.object(KernelInterface, "__init_subclass__", hook))
            undo.enter_context(self._descriptors.watched())
            undo.enter_context(torch._library.triton.set_wrap_triton_enabled(False))
            yield

    def run(self, kernel: Any, /, *args: Any, grid: Any, warmup: bool = False, **named: Any) -> Any:
        timing, self._timing = self._timing, None
        for hook in kernel.pre_run_hooks:
            hook(*args, **named)
        options = {n: named.pop(n) for n in list(named) if n not in kernel.arg_names}
        for name in options.keys() - launch_options():
            raise KeyError(f"{kernel.fn.__name__} has no parameter {name}")
        bound = kernel.signature.bind(*args, **named)
        bound.apply_defaults()
        compiled = _Compiled(self, kernel, options)
        if warmup:
            return compiled
        self._count += 1
        if self._count > MOST_LAUNCHES:
            raise Stuck(f"a call with more than {MOST_LAUNCHES} launches")
        if options.get("ir_override") is not None:
            raise Stuck("ir_override")
        sizes = grid(dict(bound.arguments)) if callable(grid) else grid
        axes = tuple(sizes[axis] for axis in range(max(min(len(sizes), 3), 1)))
        if any(isinstance(axis, float) for axis in axes):
            raise TypeError("a grid takes integers, not floats")
        noted = {name: options.get(name) for name in OPTIONS}
        given = {name: self._descriptors.read(unmasked(x)) for name, x in bound.arguments.items()}
        kernel, arguments = unpacked(kernel, given)
        self.backend.launch(kernel, axes, arguments, noted, timing)
        return compiled

    def _candidates(self, tuner: Any, given: dict[str, Any], named: Any) -> tuple[list[Any], int]:
        """The configs that may run, and how many of them surely may. A choice outlives its call."""
        if len(tuner.configs) == 1 or tuner.early_config_prune is None:
            return list(tuner.configs), len(tuner.configs)
        watched = _Watched(given)
        kept = list(tuner.early_config_prune(list(tuner.configs), watched, **named))
        if not kept:
            raise RuntimeError("the tuner's pruner left no config")
        passed = named.keys() - {"grid", "warmup"}
        if watched.read | passed <= set(tuner.keys):
            return kept, len(kept)
        if any(config not in tuner.configs for config in kept):
            raise Stuck("a pruner that makes up configs from arguments outside the tuner's key")
        return kept + [config for config in tuner.configs if config not in kept], len(kept)

    def tune(self, tuner: Any, /, *args: Any, **named: Any) -> Any:
        if (refusal := getattr(tuner, "refusal", None)) and not self._may_crash:
            raise RuntimeError(f"Triton rejects the tuner of {tuner.base_fn.__name__}: {refusal}")
        if tuner.user_defined_pre_hook or tuner.user_defined_post_hook:
            raise Stuck("a tuner with hooks of its own")
        if any(config not in tuner.configs for config in tuner.cache.values()):
            raise Stuck("a config that was put in the tuner's cache")
        positional = dict(zip(tuner.arg_names, args, strict=False))
        given = {**positional, **named}
        self._descriptors.check_tuner(tuner, given.values())
        configs, sure = self._candidates(tuner, positional, named)
        groups: dict[Hashable, list[Any]] = {}
        for config in configs:
            key: tuple[Any, ...] = (
                repr(sorted(config.kwargs.items())),
                config.pre_hook,
                config.num_ctas,
            )
            key = *key, config.num_warps > gpu().most_warps
            groups.setdefault(key, []).append(config)
        where = f"{tuner.base_fn.__name__}#{self._count + 1}"
        choice = Choice(("config", where), self.backend.pick(("config", where), len(groups)))
        group = list(groups.values())[choice.number]
        config = tuner.best_config = group[0]
        self.tuners.append(tuner)
        if len(tuner.configs) > 1:
            zeroed = [given[n] for n in tuner.reset_to_zero if given.get(n) is not None]
            # The tuner zeroes these after it has timed the configs, and not in a later call.
            for tensor in zeroed if zeroed and self.backend.pick(("tunes", where), 2) else ():
                tensor.detach().zero_()
            constexprs = {p.name for p in _jit(tuner).params if p.is_constexpr}
            doubt = "the pruner drops that config here, though another shape may have chosen it"
            self._timing = Timing(
                frozenset((*tuner.restore_value, *tuner.reset_to_zero)),
                _other_options(group, [] if tuner.perf_model else configs[:sure]),
                None if config in configs[:sure] and not tuner.perf_model else doubt,
                constexprs & given.keys() <= set(tuner.keys),
                choice if len(groups) > 1 else None,
            )
        with self.backend.configured() if len(groups) > 1 else nullcontext():
            if config.pre_hook is not None:
                config.pre_hook({**given, **config.all_kwargs()})
            return tuner.fn.run(*args, **named, **config.all_kwargs())


def _subclasses(kind: type) -> list[type]:
    own: list[type] = kind.__subclasses__()
    return [*own, *(deeper for each in own for deeper in _subclasses(each))]


def _passed_on(wrapper: Any, /, *args: Any, **keywords: Any) -> Any:
    return wrapper.fn.run(*args, **keywords)


def _other_options(group: list[Any], sure: list[Any]) -> tuple[tuple[tuple[str, Any], ...], ...]:
    rows = [tuple((n, getattr(config, n)) for n in OPTIONS) for config in group if config in sure]
    if len(rows) < len(group):
        rows.append(tuple((n, tuple({getattr(c, n): 0 for c in group})) for n in OPTIONS))
    return tuple(rows) if len(group) > 1 else ()


def _jit(wrapper: Any) -> Any:
    while not isinstance(wrapper, JITFunction):
        wrapper = wrapper.fn
    return wrapper
