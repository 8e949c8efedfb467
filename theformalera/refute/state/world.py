"""A scenario: one concrete choice of everything that a variant leaves open."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from theformalera.claims.variant import Variant
from theformalera.core.program.tensors import Buffer, Tensor, View
from theformalera.core.terms.core import Index, Sort, Term, var
from theformalera.core.terms.evaluate import WORK, evaluate, evaluate_value
from theformalera.refute.state import fills
from theformalera.refute.state.fills import Fill
from theformalera.refute.tiles import Array, Budget, Inconclusive

_DEEPEST = 24

Point = tuple[int, ...]
ADDRESS_SPACING = 2**41
"""How many bytes apart a scenario puts the buffers whose addresses a kernel is given."""
_PROBES = 2**12


@dataclass(frozen=True)
class Scenario:
    """Plain data: its `repr` can be pasted into a script."""

    values: Mapping[str, int | float]
    """Dims, strides and scalars, by the names of their variables."""
    fills: Mapping[str, Fill] = field(default_factory=dict)
    tables: Mapping[str, Any] = field(default_factory=dict)
    """The tensors that are given whole, as nested lists."""
    pins: Mapping[str, Mapping[Point, int | float]] = field(default_factory=dict)
    """Single entries that override a fill."""
    seed: int = 0
    junk: float = math.nan
    """What garbage happens to hold."""
    programs: tuple[Point, ...] = ()
    """Programs to run first, if there are too many to run all."""
    element: Point | None = None
    """An output index to look at first."""


def coordinates(rank: int) -> Index:
    """Variables for a logical index."""
    return tuple(var(f"coordinate.{d}") for d in range(rank))


def every_index(shape: Point) -> tuple[Array, ...]:
    """All the indices of a shape, as one flat array for each dim."""
    return tuple(axis.ravel() for axis in np.indices(shape))


class World:
    """Evaluates a variant's terms and tensors under a scenario.

    An input is a function of its address, so entries that share an address (through a repeated
    page, say) agree by construction.
    """

    def __init__(self, variant: Variant, scenario: Scenario, placed: bool = True) -> None:
        """If not `placed`, no layout is consulted, so the scenario need not give strides yet."""
        self.variant, self.scenario = variant, scenario
        self.homes: dict[str, tuple[Buffer, View]] = {}
        for buffer in (s.whole for s in variant.storages.values()) if placed else ():
            for view in buffer.views:
                if view.before is not None:
                    self.homes.setdefault(view.before.name, (buffer, view))
        self.functions: dict[str, Callable[..., Array]] = {
            name: partial(self.entries, tensor) for name, tensor in variant.tensors.items()
        }
        self.budget = Budget(2**62)
        """What reading entries is charged to."""
        self._numbers: dict[Term, Any] = {}
        self._pins: dict[str, tuple[Array, Array]] = {}

    def starting_with(self, programs: Iterable[Point]) -> World:
        """The same world, in which these programs run first."""
        other = copy.copy(self)
        other.scenario = replace(self.scenario, programs=tuple(programs))
        return other

    @contextmanager
    def charging(self, budget: Budget) -> Iterator[Budget]:
        before, self.budget = self.budget, budget
        try:
            yield budget
        finally:
            self.budget = before

    def evaluate(
        self, term: Term, variables: Iterable[Term] = (), values: Iterable[Array] = ()
    ) -> Array:
        bound = {v.data: x for v, x in zip(variables, values, strict=True) if v.op == "var"}
        return evaluate(term, {**self.scenario.values, **bound}, self.functions)

    def number(self, term: Term) -> Any:
        """A closed term's value, as a Python number."""
        if term not in self._numbers:
            self._numbers[term] = np.asarray(self.evaluate(term)).item()
        return self._numbers[term]

    def tell(self, name: str, value: Array) -> None:
        """Give the one entry of a tensor that the host has read."""
        self.functions[name] = lambda: value
        self._numbers = {term: x for term, x in self._numbers.items() if name not in term.names}

    def numbers(self, terms: Index) -> Point:
        return tuple(int(self.number(term)) for term in terms)

    def at(self, formula: Callable[[Index], Term], index: tuple[Array, ...]) -> Array:
        """A function of a logical index, at each of these."""
        variables = coordinates(len(index))
        shape = np.broadcast_shapes(*map(np.shape, index))
        return np.broadcast_to(self.evaluate(formula(variables), variables, index), shape)

    def probes(self, shape: Point) -> tuple[Array, ...]:
        """Indices that stand for a large shape's: the scenario's, corners, edges and any."""
        rng, element = np.random.default_rng(self.scenario.seed), self.scenario.element
        axes = []
        for d, n in enumerate(shape):
            ends = rng.choice(np.r_[0, n - 1, n - 1, rng.integers(n, size=3)], 2 * _PROBES)
            anywhere = rng.integers(n, size=2 * _PROBES)
            either = np.where(rng.random(_PROBES) < 0.5, ends[_PROBES:], anywhere[_PROBES:])
            given = [] if element is None else [element[d]]
            axes.append(np.r_[given, ends[:_PROBES], either, anywhere[:_PROBES]].astype(np.int64))
        return tuple(axes)

    def address(self, buffer: Buffer, view: View, index: tuple[Array, ...]) -> Array:
        strides = self.numbers(buffer.strides)
        cell = (self.evaluate(term, view.index, index) for term in view.cell)
        offset = np.full(np.broadcast_shapes(*map(np.shape, index)), self.number(buffer.offset))
        return sum(
            (np.asarray(i, np.int64) * s for i, s in zip(cell, strides, strict=True)), offset
        )

    def _keys(self, tensor: Tensor, index: tuple[Array, ...]) -> Array:
        if tensor.name in self.homes:
            return self.address(*self.homes[tensor.name], index)
        key = np.int64(0)
        for i, size in zip(index, self.numbers(tensor.shape), strict=True):
            key = key * size + i
        return key

    def entries(self, tensor: Tensor, *index: Array) -> Array:
        """A tensor's entries before the launch. Those that do not exist hold anything."""
        if tensor.formula is not None:
            variables = coordinates(len(index))
            bound = {v.data: i for v, i in zip(variables, index, strict=True)}
            functions = {**self.functions, WORK: lambda points: self.budget.spend(points >> 8)}
            value = tensor.formula(variables)
            if max(part.height for part in value) > _DEEPEST:
                raise Inconclusive("a formula with more nested sums than numpy has axes for")
            data = evaluate_value(value, {**self.scenario.values, **bound}, functions)
            return data if tensor.sort is Sort.REAL else np.nan_to_num(data).astype(np.int64)
        return self.held(tensor, self._keys(tensor, index))

    def held(self, tensor: Tensor, keys: Array) -> Array:
        """A tensor's entries by their addresses in its first buffer."""
        self.budget.spend(8 + (np.size(keys) >> 9))
        name, at = tensor.name, keys
        if period := self.scenario.fills.get(name, Fill()).period:
            name, at = "", (keys + fills.phase(name, period)) % period
        data = fills.draw(self.levels(tensor), name, self.scenario.seed, at)
        if head := self._head(tensor):
            data = np.where(keys < head[0], head[1], data)
        pinned, values = self._pinned(tensor)
        if not pinned.size:
            return data
        at = np.minimum(np.searchsorted(pinned, keys), pinned.size - 1)
        return np.where(pinned[at] == keys, values[at], data)

    def levels(self, tensor: Tensor) -> Array:
        return fills.levels(self.scenario.fills.get(tensor.name, Fill(among=(0,))), tensor.dtype)

    def _head(self, tensor: Tensor) -> tuple[int, Array] | None:
        head = self.scenario.fills.get(tensor.name, Fill()).head
        return head and (head[0], fills.levels(Fill(among=head[1:]), tensor.dtype)[0])

    def choices(self, tensor: Tensor) -> Array:
        """Every value that an entry of a tensor without a formula can have."""
        pinned = self._pinned(tensor)[1]
        whole = tensor.name in self.scenario.tables
        levels, head = self.levels(tensor), self._head(tensor)
        levels = np.append(levels, head[1]) if head else levels
        return np.unique(pinned if whole else np.concatenate([levels, pinned]))

    def largest_input(self) -> float:
        """The greatest size of a finite real entry or scalar."""
        reals = (t for t in self.variant.tensors.values() if t.sort is Sort.REAL)
        scalars = (abs(x) for x in self.scenario.values.values() if isinstance(x, float))
        sizes = (np.abs(np.nan_to_num(self.choices(t), neginf=0)).max() for t in reals)
        return max([0.0, *scalars, *map(float, sizes)])

    def _pinned(self, tensor: Tensor) -> tuple[Array, Array]:
        if tensor.name not in self._pins:
            # The entries of a table may decide which of them exist.
            self._pins[tensor.name] = np.empty(0, np.int64), self.levels(tensor)[:0]
            pins = self.scenario.pins.get(tensor.name)
            if tensor.name in self.scenario.tables:
                index = every_index(self.numbers(tensor.shape))
                values = np.ravel(np.array(self.scenario.tables[tensor.name], np.int64))
            elif pins:
                index = tuple(np.array(list(pins), np.int64).reshape(len(pins), -1).T)
                values = fills.representable(np.array(list(pins.values())), tensor.dtype)
            else:
                return self._pins[tensor.name]
            exists = np.broadcast_to(self.at(tensor.has, index), values.shape)
            keys = np.broadcast_to(self._keys(tensor, index), values.shape)[exists]
            keys, firsts = np.unique(keys, return_index=True)
            self._pins[tensor.name] = keys, values[exists][firsts]
        return self._pins[tensor.name]

    def whole(self, tensor: Tensor) -> Array:
        """An input as a spec sees it, with zeros where no entry exists."""
        shape = self.numbers(tensor.shape)
        index = np.ix_(*map(np.arange, shape))
        data = np.broadcast_to(self.entries(tensor, *index), shape)
        return np.where(self.at(tensor.filled, index), data, 0)
