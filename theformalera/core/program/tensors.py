"""Logical tensors, and how they lie in memory.

The prover, the replay and the guards all read layouts from here, so each has one definition.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Any

from theformalera import dtypes
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Bound, Index, Sort, Term, app
from theformalera.core.terms.logic import FALSE, TRUE, all_of
from theformalera.core.terms.rewrite import assign
from theformalera.core.terms.values import IS_MINUS_INF, ONLY_GARBAGE, Value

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
    """Passed from one step to the next."""


@dataclass(frozen=True, eq=False)
class Tensor:
    """A logical tensor. Its name is unique within a program. A `bool` one holds 0 or 1."""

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
    unspecified: bool = False
    """This output may hold anything but garbage."""
    is_passed_on: bool = False
    """Another program takes this output as an input, so if unspecified it may not be infinite."""
    is_computed: bool = False
    """This input is such an output. It is no garbage, but may be NaN."""
    is_left: bool = False
    """The caller finds this buffer in an input afterwards, though nothing is promised of it."""
    minus_inf: bool = False
    """An entry of this float input may be -inf."""

    @property
    def sort(self) -> Sort:
        return Sort.REAL if self.dtype in dtypes.FLOATS else Sort.INT

    def at(self, index: Index) -> Term:
        """The entry as an unknown. It means something only where `has` holds."""
        if self.dtype in dtypes.FP8:
            largest = dtypes.FORMATS[self.dtype].largest
            return app(self.name, index, Sort.REAL, -largest, largest)
        if self.sort is Sort.REAL:
            return app(self.name, index, Sort.REAL)
        lo, hi = dtypes.INTEGERS[self.dtype]
        return app(self.name, index, Sort.INT, max(lo, self.bounds[0]), min(hi, self.bounds[1]))

    def value(self, index: Index) -> Value:
        if self.formula is not None:
            return self.formula(index)
        masked = app(self.name + IS_MINUS_INF, index, Sort.BOOL) if self.minus_inf else FALSE
        may_be_nan = self.is_computed and not ONLY_GARBAGE.get()
        return Value(self.at(index), TRUE if may_be_nan else FALSE, masked)

    def filled(self, index: Index) -> Term:
        """Whether an entry inside the shape exists."""
        short = TRUE if self.length is None else logic.lt(index[1], self.length.at(index[:1]))
        return all_of(short, TRUE if self.present is None else self.present(index))

    def has(self, index: Index) -> Term:
        return all_of(logic.inside(index, self.shape), self.filled(index))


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
    expands: bool = False
    """A free stride may be 0. Such a buffer is never written."""
    usual: tuple[tuple[Term, Term], ...] = ()
    """A hint for reading addresses: variables, and their values unless some dim has size 1."""

    def address(self, cell: Index) -> Term:
        """A cell's offset from the pointer, in elements."""
        return self.offset + ints.total([i * s for i, s in zip(cell, self.strides, strict=True)])

    @property
    def last(self) -> Term:
        """The offset of the last element."""
        return self.address(tuple(size - 1 for size in self.sizes))


@dataclass(frozen=True, eq=False)
class Storage:
    """One piece of memory, for the whole of a program. Different storages never overlap."""

    buffers: tuple[Buffer, ...]
    """How each launch that is given it sees it."""

    @cached_property
    def whole(self) -> Buffer:
        """One buffer with every view into it."""
        every = [view for buffer in reversed(self.buffers) for view in buffer.views]
        views = {view.tensor: view for view in (*every, *(v for v in every if v.after))}
        zeros = any(buffer.zeros for buffer in self.buffers)
        return replace(self.buffers[0], views=(*views.values(),), zeros=zeros)
