"""A resolved annotation: every launch that its proof must cover, stated in terms.

The prover, the replay and the guards all read layouts from here, so each has one definition.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any, Literal

from theformalera import dtypes
from theformalera.errors import Unsupported
from theformalera.results import Caution
from theformalera.terms import ints, logic
from theformalera.terms.core import Bound, Index, Sort, Term, app
from theformalera.terms.logic import TRUE, all_of
from theformalera.terms.rewrite import assign
from theformalera.terms.values import Value

if TYPE_CHECKING:
    from theformalera.launch.claim import Claim
    from theformalera.launch.regions import Region
    from theformalera.spec.node import Node

LARGEST_SPAN = 2**60
Formula = Callable[[Index], Value]
"""A tensor's value at each logical index."""


class Role(Enum):
    INPUT = "input"
    OUTPUT = "output"
    TABLE = "table"
    """An input that a layout adds: a block table, offsets, slots, scales, quantised weights."""
    DERIVED = "derived"
    SCRATCH = "scratch"
    BUFFER = "buffer"
    """Passed from one stage of a pipeline to the next."""


@dataclass(frozen=True, eq=False)
class Tensor:
    """A logical tensor. Its name is unique within a variant. A `bool` one holds 0 or 1."""

    name: str
    role: Role
    dtype: str
    shape: Index
    length: Tensor | None = None
    """Only the first `length[b]` entries along dim 1 exist."""
    bounds: tuple[Bound, Bound] = (-math.inf, math.inf)
    """Constant bounds on the integer entries that exist, beyond those of the type."""
    formula: Formula | None = None
    """Its value in terms of other tensors: a derived tensor, or a block-scaled weight."""
    present: Callable[[Index], Term] | None = None
    """Which entries exist, beyond `shape` and `length`: those of a block table in use, say."""
    excused: Callable[[Index], Term] | None = None
    """Which entries of an output are not checked: the rows whose slot is the padding value."""
    source: Callable[..., Any] | None = None
    """The PyTorch function of a derived tensor."""

    @property
    def sort(self) -> Sort:
        return Sort.REAL if self.dtype in dtypes.FLOATS else Sort.INT

    def at(self, index: Index) -> Term:
        """The entry as an unknown. It means something only where `has` holds."""
        if self.sort is Sort.REAL:
            return app(self.name, index, Sort.REAL)
        lo, hi = dtypes.INTEGERS[self.dtype]
        return app(self.name, index, Sort.INT, max(lo, self.bounds[0]), min(hi, self.bounds[1]))

    def value(self, index: Index) -> Value:
        return Value(self.at(index)) if self.formula is None else self.formula(index)

    def filled(self, index: Index) -> Term:
        """Whether an entry inside the shape exists."""
        short = TRUE if self.length is None else logic.lt(index[1], self.length.at(index[:1]))
        return all_of(short, TRUE if self.present is None else self.present(index))

    def has(self, index: Index) -> Term:
        return all_of(logic.inside(index, self.shape), self.filled(index))


@dataclass(frozen=True)
class Axiom:
    """A fact about entries, for all values of the variables in its patterns.

    Each pattern is `tensor.at(...)` of distinct unbounded variables. The solver instantiates the
    body for each choice of entries that a query mentions, so the body carries its own range
    conditions. A fact about two tensors at one index is two axioms, one with each pattern.
    """

    patterns: tuple[Term, ...]
    body: Term


@dataclass(frozen=True, eq=False)
class View:
    """How one logical tensor lies in a buffer."""

    before: Tensor | None
    """What it holds at the launch. None is garbage, or zeros if the buffer says so."""
    after: Tensor | None
    """The output, scratch or pipeline buffer that it becomes. None is read-only."""
    index: Index
    """One unbounded variable for each logical dim."""
    cell: Index
    """The physical index, over `index`."""
    owned: Term
    """Over `index`: the cell is this tensor's own. It implies that the cell is in the buffer.

    It is the shape, less the pages not in use, the rows past a ragged length and the padded
    rows of a state pool. A page is owned whole, even past the length.
    """

    @property
    def tensor(self) -> Tensor:
        tensor = self.before or self.after
        assert tensor is not None
        return tensor

    def cell_at(self, index: Index) -> Index:
        return tuple(map(assign(self.index, index), self.cell))

    def owns(self, index: Index) -> Term:
        return assign(self.index, index)(self.owned)


@dataclass(frozen=True, eq=False)
class Buffer:
    """The memory behind a pointer: a strided physical tensor, and the views into it."""

    name: str
    """The first pointer parameter bound to it."""
    dtype: str
    sizes: Index
    strides: Index
    views: tuple[View, ...]
    """Empty for `tfe.unused`. The views of one buffer share no cell."""
    offset: Term = ints.ZERO
    free: tuple[int, ...] = ()
    """The dims whose stride mentions a free stride variable."""
    contiguous: bool = False
    zeros: bool = False
    layout: Any = None
    """The `tfe.layout` record that it came from, or None for the default."""

    def address(self, cell: Index) -> Term:
        """A cell's offset from the pointer, in elements."""
        return self.offset + ints.total([i * s for i, s in zip(cell, self.strides, strict=True)])

    @property
    def last(self) -> Term:
        """The offset of the last element."""
        return self.address(tuple(size - 1 for size in self.sizes))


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
    """A record only: `Variant.stages` and the buffers say all that runs in a variant."""

    @property
    def buffers(self) -> list[Buffer]:
        pointers = (a.buffer for a in self.arguments.values() if isinstance(a, Pointer))
        return list(dict.fromkeys(pointers))


@dataclass(frozen=True, eq=False)
class HostStep:
    """A step in PyTorch: a stage of a pipeline, or what a hook of the tuner does."""

    function: Callable[..., Any]
    outputs: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Variant:
    """One choice of constexprs, autotune config and dtypes, over the shapes that select it."""

    label: Mapping[str, Any]
    node: Node
    dims: Mapping[str, Term]
    """Each of the node's dims: a constant, or a variable of that name with its bounds."""
    scalars: Mapping[str, Term]
    """The node's scalar inputs, as integer or real variables."""
    tensors: Mapping[str, Tensor]
    stages: tuple[Launch | HostStep, ...]
    facts: tuple[Term, ...] = ()
    """Everything assumed of the variables, but for `strides.nesting`."""
    axioms: tuple[Axiom, ...] = ()
    region: Region | None = None
    """The bounds and facts that tell it from the other variants."""
    objection: Unsupported | None = None
    """Why it must not be proved, though a replay may show a fault."""

    @property
    def doubt(self) -> str | None:
        """Why it may never run. A fault in it is then no proof of a fault."""
        tunings = (launch.tuning for launch in self.launches if launch.tuning)
        return next((tuning.doubt for tuning in tunings if tuning.doubt), None)

    @property
    def launches(self) -> list[Launch]:
        return [stage for stage in self.stages if isinstance(stage, Launch)]


@dataclass(frozen=True, eq=False)
class Plan:
    """All the variants of one (annotation, target) pair, and what the report says of them."""

    variants: tuple[Variant, ...]
    """A variant that no shape selects may be among them."""
    assumptions: tuple[str, ...] = ()
    domain: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    narrowed: tuple[str, ...] = ()
    bindings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """For each parameter: its `value`, its `origin`, and whether it is a `guess`."""
    layouts: Mapping[str, str] = field(default_factory=dict)
    warnings: tuple[Caution, ...] = ()
    claim: Claim | None = None
    """The annotation as it was read, before it was split into variants."""
