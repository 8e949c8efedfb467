"""Finds the logical entry at an address: the inverse of a buffer's layout."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from theformalera.core.program.tensors import Buffer, View
from theformalera.core.terms.core import subterms
from theformalera.refute.state.world import World, every_index
from theformalera.refute.tiles import Array

MOST_INVERTED = 2**21
_MOST_WEIGHTS = 2**16


@dataclass(frozen=True)
class Spot:
    """The addresses that are cells of one view, and a logical index for each address."""

    view: View
    hit: Array
    index: tuple[Array, ...]


@dataclass(frozen=True)
class _Table:
    """Inverts the physical `dims`, which only the logical `axes` decide."""

    dims: tuple[int, ...]
    axes: tuple[int, ...]
    keys: Array
    index: tuple[Array, ...]


def _groups(view: View) -> list[tuple[list[int], list[int]]]:
    """Split the physical dims and the logical axes into sets that do not affect each other."""
    groups: list[tuple[list[int], list[int]]] = []
    for d, term in enumerate(view.cell):
        dims, axes = [d], {n for n, v in enumerate(view.index) if v in term.free}
        for group in [g for g in groups if not axes.isdisjoint(g[1])]:
            groups.remove(group)
            dims, axes = group[0] + dims, axes.union(group[1])
        groups.append((dims, sorted(axes)))
    return groups


class Placement:
    def __init__(self, world: World, buffer: Buffer, most: int = MOST_INVERTED) -> None:
        """A layout that would need a table of more than `most` entries is not inverted."""
        self.world, self.buffer, self.most = world, buffer, most
        self.sizes, self.strides = world.numbers(buffer.sizes), world.numbers(buffer.strides)
        self.offset = int(world.number(buffer.offset))
        reaches = [(size - 1) * step for size, step in zip(self.sizes, self.strides, strict=True)]
        self.first = self.offset + sum(r for r in reaches if r < 0)
        self.last = self.offset + sum(r for r in reaches if r > 0)
        self.empty = not buffer.views or min(self.sizes, default=1) < 1
        moving = (d for d, size in enumerate(self.sizes) if size > 1 and self.strides[d])
        self._order = sorted(moving, key=lambda d: -abs(self.strides[d]))
        self.nests = len(self._order) == sum(size > 1 for size in self.sizes) and all(
            abs(self.strides[d]) > sum(abs(reaches[e]) for e in self._order[n + 1 :])
            for n, d in enumerate(self._order)
        )

    @cached_property
    def solid(self) -> bool:
        """Whether every address from the first to the last is an entry of the one view."""
        if len(self.buffer.views) != 1 or not self.nests:
            return False
        view, count = self.buffer.views[0], math.prod(self.sizes)
        tensors = [t for t in (view.before, view.after) if t is not None]
        return (
            sorted(t.id for t in view.cell) == sorted(t.id for t in view.index)
            and self.last - self.first + 1 == count
            and count == math.prod(self.world.numbers(view.tensor.shape))
            and not view.owned.names
            and all(t.length is None and t.present is None for t in tensors)
        )

    def _cell(self, addresses: Array) -> tuple[list[Array], Array]:
        rest = addresses - self.first
        cell, hit = [np.zeros_like(rest)] * len(self.sizes), rest >= 0
        for d in self._order:
            cell[d], rest = np.divmod(rest, abs(self.strides[d]))
            hit = hit & (cell[d] < self.sizes[d])
            cell[d] = cell[d] if self.strides[d] > 0 else self.sizes[d] - 1 - cell[d]
        return cell, hit & (rest == 0)

    def _key(self, dims: list[int] | tuple[int, ...], cell: list[Array]) -> Array:
        return sum(
            np.asarray(i, np.int64) * self.strides[d] for d, i in zip(dims, cell, strict=True)
        )

    def _table(self, view: View, dims: list[int], axes: list[int]) -> _Table | None:
        shape = self.world.numbers(view.tensor.shape)
        terms = [view.cell[d] for d in dims]
        # The last page may be owned beyond the shape.
        paging = [t for t in subterms(*terms) if t.op == "mod" and t.args[0].op == "var"]
        pages = {t.args[0]: t.args[1].data for t in paging if t.args[1].op == "const"}
        sizes = tuple(shape[n] + -shape[n] % pages.get(view.index[n], 1) for n in axes)
        plain = view.after is None and not any(t.names for t in terms)
        if math.prod(sizes) > (min(_MOST_WEIGHTS, self.most) if plain else self.most):
            return None
        chosen = dict(zip(axes, every_index(sizes), strict=True))
        index = tuple(chosen.get(n, np.zeros(math.prod(sizes), int)) for n in range(len(shape)))
        keys = self._key(dims, [self.world.evaluate(t, view.index, index) for t in terms])
        owned, exists = self.world.at(view.owns, index), self.world.at(view.tensor.has, index)
        keys = np.broadcast_to(keys, owned.shape)
        # Of the entries that share a cell, one that exists comes first.
        order = np.lexsort((~exists, keys))
        order = order[owned[order]]
        self.world.budget.spend(keys.size >> 5)
        return _Table(tuple(dims), tuple(axes), keys[order], tuple(chosen[n][order] for n in axes))

    @cached_property
    def _inverses(self) -> list[tuple[dict[int, int], list[_Table]]] | None:
        inverses = []
        for view in self.buffer.views:
            direct, tables = {}, []
            for dims, axes in _groups(view):
                if len(dims) == 1 and view.cell[dims[0]] in view.index:
                    direct[axes[0]] = dims[0]
                elif not axes:
                    keys = self._key(dims, [self.world.number(view.cell[d]) for d in dims])
                    tables.append(_Table(tuple(dims), (), np.array([keys]), ()))
                elif table := self._table(view, dims, axes):
                    tables.append(table)
                else:
                    return None
            inverses.append((direct, tables))
        return inverses

    def locate(self, addresses: Array) -> list[Spot] | None:
        """Where each view has these addresses. None if the layout cannot be inverted cheaply."""
        if not self.nests or self._inverses is None:
            return None
        cell, inside = self._cell(addresses)
        spots = []
        for view, (direct, tables) in zip(self.buffer.views, self._inverses, strict=True):
            hit, found = inside, {axis: cell[d] for axis, d in direct.items()}
            for table in tables:
                if not table.keys.size:
                    hit = np.zeros_like(hit)
                    continue
                keys = self._key(table.dims, [cell[d] for d in table.dims])
                at = np.minimum(np.searchsorted(table.keys, keys), table.keys.size - 1)
                hit = hit & (table.keys[at] == keys)
                found |= {n: i[at] for n, i in zip(table.axes, table.index, strict=True)}
            index = tuple(found.get(n, np.zeros_like(addresses)) for n in range(len(view.index)))
            spots.append(Spot(view, hit & self.world.at(view.owns, index), index))
        return spots
