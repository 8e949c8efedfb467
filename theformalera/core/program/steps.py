"""What a program runs: launches of kernels, and steps in PyTorch."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from theformalera.core.program.tensors import Buffer, View
from theformalera.core.terms import ints
from theformalera.core.terms.core import Index, Term

OPTIONS = ("num_warps", "num_stages", "num_ctas")
"""The options of a launch that decide which thread makes an access, and when."""


@dataclass(frozen=True)
class Constexpr:
    """A compile-time argument. `None` is one too, whatever the parameter's annotation."""

    value: Any


@dataclass(frozen=True)
class Scalar:
    """A run-time scalar: an integer or real term, a float or bool as written, or None (unused)."""

    value: Term | float | bool | None


@dataclass(frozen=True)
class Pointer:
    buffer: Buffer
    offset: Term = ints.ZERO
    """In elements: where a view starts. The buffer's addresses are counted from 0, not from it."""
    seen_as: str | None = None
    """The type that the kernel is told, if that is not the buffer's. It has the same size."""


Argument = Constexpr | Scalar | Pointer


@dataclass(frozen=True)
class Effect:
    """What a hook does to the whole tensor behind a pointer."""

    action: Literal["fill", "save", "restore"]
    pointer: str
    value: float
    """The value to fill it with, or the number of the copy that is saved or restored."""


@dataclass(frozen=True, eq=False)
class Tuning:
    """What `triton.autotune` does around a launch."""

    config: int
    """Which of the step's configs it chose."""
    key: tuple[Any, ...]
    """It reuses its choice at every launch that has these values and types."""
    contests: tuple[tuple[tuple[str, ...], tuple[Term, ...]], ...]
    """Each list of configs that it may choose from, with the facts under which it does."""
    doubt: str | None
    """Why it may never choose this config, if that is not known."""
    config_hook: tuple[Effect, ...]
    """Before every run of this config."""
    before_timing: tuple[Effect, ...] = ()
    """Before each timing run, after the config's hook."""
    after_timing: tuple[Effect, ...] = ()
    after_tuning: tuple[Effect, ...] = ()
    """Once, after the last timing run."""


@dataclass(frozen=True, eq=False)
class Launch:
    """One kernel launch."""

    kernel: Any
    """The `triton.JITFunction`, without its autotuner or heuristics."""
    grid: Index
    arguments: Mapping[str, Argument]
    """In signature order."""
    tuning: Tuning | None = None
    """A record only: `Program.steps` and the buffers say all that runs."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """`num_warps`, `num_stages` and `num_ctas`, as the launcher or the config gave them.

    One that is absent is not known: a launch that is known to leave it out gives None.
    A tuple has the values of which it takes some, though it is not known which.
    """
    other_options: tuple[Mapping[str, Any], ...] = ()
    """Those of the other launches and configs that this one stands for."""
    reached: Mapping[Buffer, Term] = field(default_factory=dict)
    """The buffers whose addresses an argument holds, with where each starts, in bytes."""

    @property
    def every_options(self) -> tuple[Mapping[str, Any], ...]:
        return (self.options, *self.other_options)

    def values_of(self, option: str) -> list[int | None]:
        """Each value that is known for an option, where None is Triton's default."""
        given = (options[option] for options in self.every_options if option in options)
        return [n for value in given for n in (value if isinstance(value, tuple) else (value,))]

    @property
    def buffers(self) -> list[Buffer]:
        pointers = (a.buffer for a in self.arguments.values() if isinstance(a, Pointer))
        return list(dict.fromkeys((*pointers, *self.reached)))

    @property
    def axes(self) -> Index:
        """The grid, with all three of its axes."""
        return (*self.grid, ints.ONE, ints.ONE)[:3]

    @property
    def writable(self) -> list[tuple[Buffer, View]]:
        return [(b, view) for b in self.buffers for view in b.views if view.after is not None]


@dataclass(frozen=True, eq=False)
class TorchStep:
    """A step in PyTorch: a stage of a pipeline, or what a hook of the tuner does."""

    function: Callable[..., Any]
    outputs: tuple[str, ...]
    learns: tuple[Term, ...] | None = None
    """If given, the host reads its one output as a number, and goes on only where these hold.

    They, and later steps, speak of the number as that tensor's entry.
    """


Step = Launch | TorchStep
