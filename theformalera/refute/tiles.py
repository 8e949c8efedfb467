"""The values of a concrete replay, and the record of what went wrong with each lane."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import Any

import numpy as np

from theformalera.core.triton.ir import Type
from theformalera.errors import Place
from theformalera.results import Reason

Array = Any
"""A numpy array or scalar."""

Row = Callable[..., Any]
"""An operation's meaning: `row(machine, op, *operands)` gives a value, several, or None."""

_KIND_SHIFT = 40


class Kind(IntEnum):
    """Why a lane is suspect. Where two meet, the greater one is kept.

    All but UNSURE only explain: the lane still holds a value that a real run could hold.
    """

    NAN = 1
    OVERFLOW = 2
    GARBAGE = 3
    UNSURE = 4


UNSURE = Kind.UNSURE << _KIND_SHIFT
"""The taint of a lane that the replay does not know. No fault is ever claimed from one."""

SERIOUS, GARBAGE = Kind.OVERFLOW << _KIND_SHIFT, Kind.GARBAGE << _KIND_SHIFT
"""The least taints of those kinds."""


@dataclass(frozen=True)
class Origin:
    kind: Kind
    text: str
    place: Place | None
    advice: str = ""
    mild: bool = False
    """An overflow with a value that the hardware defines: a fault only if a result is wrong."""


class Origins:
    """Numbers the origins of taints, so that a tile can carry one for each lane."""

    def __init__(self) -> None:
        self._taints: dict[Origin, int] = {}
        self._origins: dict[int, Origin] = {UNSURE: Origin(Kind.UNSURE, "", None)}

    def taint(self, origin: Origin) -> int:
        if origin not in self._taints:
            # Earlier origins get greater numbers, so the first cause outlasts its effects.
            number = ((origin.kind + 1) << _KIND_SHIFT) - 1 - len(self._taints)
            self._taints[origin], self._origins[number] = number, origin
        return self._taints[origin]

    def of(self, taint: Array) -> Origin | None:
        return self._origins.get(int(taint))


class Inconclusive(Exception):
    """A replay met something that it cannot settle, so it shows nothing."""


class Exhausted(Inconclusive):
    """The work that a replay was allowed has been done."""


class Budget:
    """Counts work, so that a search repeats exactly. A unit is about one small array operation."""

    def __init__(self, limit: int, parent: Budget | None = None) -> None:
        self.limit, self.parent, self.spent = limit, parent, 0

    def spend(self, units: int) -> None:
        self.spent += units
        if self.parent is not None:
            self.parent.spend(units)
        if self.spent > self.limit:
            raise Exhausted


@dataclass(frozen=True)
class Fault:
    """What a replay showed."""

    reason: Reason
    message: str
    place: Place | None
    stage: int = 0
    programs: tuple[tuple[int, ...], ...] = ()
    output: str | None = None
    index: tuple[int, ...] | None = None
    expected: float | int | None = None
    actual: float | int | None = None
    clarity: float = 1.0
    """How plain a wrong value is: its error, as a share of the output's size."""
    between_threads: bool = False
    bound: float | None = None
    """Of a witness: how far from `expected` the entry may be."""


class Halt(Exception):
    """A program has done something illegal."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault


class ConcreteTile:
    """A scalar or a tile. Its arrays have the rank of its type, and broadcast to its shape."""

    __slots__ = ("base", "data", "laps", "shadow", "slack", "taint", "wrapped")

    def __init__(
        self,
        data: Array,
        taint: Array = None,
        slack: Array = None,
        laps: Array = None,
        wrapped: Array = None,
        base: Array = None,
        shadow: ConcreteTile | None = None,
    ) -> None:
        self.data = data
        """bool, float64, or int64 holding the signed reading; a pointer's offset in elements."""
        self.taint = taint
        """For each lane 0, or the number of an `Origin`."""
        self.slack = slack
        """A bound on a float's distance from its value over the reals. None is exact."""
        self.laps = laps
        """An integer's ideal value less `data`, in units of 2 ** bits."""
        self.wrapped = wrapped
        """The origin of the first wrap, where `laps` is not 0."""
        self.base = base
        """The number of a pointer's buffer."""
        self.shadow = shadow
        """The float whose bits this integer holds."""

    @property
    def arrays(self) -> tuple[Array, ...]:
        return self.data, self.taint, self.slack, self.laps, self.wrapped, self.base

    def map(self, change: Callable[[Array], Array]) -> ConcreteTile:
        return ConcreteTile(*[None if a is None else change(a) for a in self.arrays])

    def full(self, shape: tuple[int, ...]) -> ConcreteTile:
        return self.map(lambda a: spread(a, shape))

    def tainted(self, taint: Array) -> ConcreteTile:
        if taint is None:
            return self
        return ConcreteTile(self.data, worst(self.taint, taint), *self.arrays[2:])


def spread(array: Array, shape: tuple[int, ...]) -> Array:
    return array if array.shape == shape else np.broadcast_to(array, shape)


def worst(*taints: Array) -> Array:
    result = None
    for taint in taints:
        if taint is not None:
            result = taint if result is None else np.maximum(result, taint)
    return result


def where(lanes: Array, taint: Array) -> Array:
    """A taint on just these lanes, or None if there are none."""
    return np.where(lanes, taint, 0) if lanes.any() else None


def merge(combine: Callable[..., Array], tiles: Sequence[ConcreteTile]) -> ConcreteTile:
    """Rearrange the lanes of several tiles into one."""
    fields: list[Array] = []
    for arrays in zip(*(tile.arrays for tile in tiles), strict=True):
        model = next((a for a in arrays if a is not None), None)
        if model is None:
            fields.append(None)
        else:
            blanks = (np.zeros(tile.data.shape, model.dtype) for tile in tiles)
            filled = (b if a is None else a for a, b in zip(arrays, blanks, strict=True))
            fields.append(combine(*filled))
    return ConcreteTile(*fields)


def differ(a: ConcreteTile, b: ConcreteTile) -> Array:
    """The lanes in which two tiles surely hold different values."""
    apart = (a.data != b.data) & ((a.data == a.data) | (b.data == b.data))
    if a.data.dtype == np.float64:
        slack = sum(x.slack for x in (a, b) if x.slack is not None)
        error = 4 * slack + 1e-9 * np.minimum(np.abs(a.data), np.abs(b.data))
        apart = apart & ~(np.abs(a.data - b.data) <= error)
    taint = worst(a.taint, b.taint)
    return apart if taint is None else apart & (taint < UNSURE)


def first(lanes: Array, *arrays: Array) -> list[Any]:
    """The values of the arrays in the first of these lanes, as Python numbers."""
    lanes, *others = np.broadcast_arrays(lanes, *arrays)
    at = np.unravel_index(np.argmax(lanes), lanes.shape)
    return [array[at].item() for array in others]


def ranked(tile: ConcreteTile, kind: Type) -> ConcreteTile:
    """Give a scalar the rank of a type."""
    shape = (1,) * len(kind.shape)
    if shape and np.size(tile.data) > 1:
        raise Inconclusive("a tile inside a combiner, which is run on all its lanes at once")
    return tile.map(lambda a: a.reshape(shape)) if shape else tile


def unsure(kind: Type) -> ConcreteTile:
    """A value of which nothing is known."""
    dtype = np.float64 if kind.is_float else np.bool_ if kind.element == "i1" else np.int64
    base = np.int64(0) if kind.pointer else None
    return ranked(ConcreteTile(np.zeros((), dtype), np.int64(UNSURE), base=base), kind)


def select(condition: ConcreteTile, a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
    return merge(partial(np.where, condition.data), (a, b)).tainted(condition.taint)
