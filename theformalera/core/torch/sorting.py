"""`sort`, `argsort` and `topk`."""

from __future__ import annotations

import zlib
from functools import cache
from typing import Any

import torch

from theformalera.core.terms import logic, ranks
from theformalera.core.terms import values as v
from theformalera.core.terms.core import Index, Sort, Term
from theformalera.core.terms.values import Value
from theformalera.core.torch.array import Array, array, axis_of, op, put, size_of
from theformalera.core.torch.reductions import Extreme
from theformalera.core.torch.session import CURRENT, FREE_TIES, require, unsupported


def _first(x: Array, axis: int, count: Term, descending: bool, stable: bool) -> Extreme:
    """The first `count` entries in order. Unless `stable`, torch may give ties in any order."""
    if x.kind is Sort.BOOL:
        raise unsupported("sorting a boolean tensor")
    session, model = CURRENT.get(), x.read(x.generic()).term
    # One call, on equal tensors of one type, is taken to give equal results.
    call = zlib.crc32(f"{x.dtype} {x.sizes} {axis} {count} {descending}".encode())
    ties = 1 + call if session.is_host and not stable else 0
    session.sorts |= not stable

    @cache
    def ranking(row: Index) -> ranks.Ranking:
        def entry(i: Term) -> Value:
            return ranks.key(x.read((*row[:axis], i, *row[axis:])), descending)

        return ranks.Ranking(x.sizes[axis], entry, count.hi, ties)

    def value(index: Index) -> Value:
        return ranks.of_key(ranking(put(index, axis)).value(index[axis]), descending, model)

    def position(index: Index) -> Value:
        row, rank = ranking(put(index, axis)), index[axis]
        is_settled = stable or (ties and not row.by_rounds)
        free = logic.FALSE if is_settled else logic.all_of(FREE_TIES, row.is_tied(rank))
        return v.tainted(row.position(rank), free)

    sizes = put(x.sizes, axis, count)
    return Extreme(array(sizes, x.dtype, value), array(sizes, torch.int64, position))


@op("sort")
def sort(input: Array, dim: Any = -1, descending: bool = False, stable: Any = False) -> Extreme:
    axis = axis_of(dim, input.rank)
    return _first(input, axis, input.sizes[axis], bool(descending), bool(stable))


@op("argsort")
def argsort(input: Array, dim: Any = -1, descending: bool = False, stable: Any = False) -> Array:
    return sort(input, dim, descending, stable).indices


@op("topk")
def topk(input: Array, k: Any, dim: Any = -1, largest: bool = True, sorted: bool = True) -> Extreme:
    if not sorted:
        raise unsupported("topk with sorted=False, whose order torch leaves open,")
    axis, count = axis_of(dim, input.rank), size_of(k)
    fits = logic.all_of(logic.le(0, count), logic.le(count, input.sizes[axis]))
    require(fits, f"topk cannot take {count!r} of {input.sizes[axis]!r} entries")
    return _first(input, axis, count, bool(largest), stable=False)
