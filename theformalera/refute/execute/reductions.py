"""Reductions and scans. A combiner is run on whole halves of a tile at once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from theformalera.core.triton.ir import Module, Op, Region
from theformalera.refute.execute import floats
from theformalera.refute.tiles import ConcreteTile, merge

if TYPE_CHECKING:
    from theformalera.refute.execute.machine import Machine

Combiner = Callable[[Sequence[ConcreteTile], Sequence[ConcreteTile]], list[ConcreteTile]]

_DIRECT: dict[str | None, Callable[[ConcreteTile, int], ConcreteTile]] = {
    "arith.addf": floats.total,
    "arith.maxnumf": partial(floats.top, drops_nan=True),
    "arith.maximumf": partial(floats.top, drops_nan=False),
}


@cache
def _lone_operation(module: Module, region: Region) -> str | None:
    """The name of the one operation that a combiner applies to its two arguments, if it is so."""
    block = region[0]
    if len(block.ops) != 2 or len(block.arguments) != 2:
        return None
    op, end = block.ops
    if op.operands != block.arguments or end.operands != op.results:
        return None
    if op.name == "tt.call":
        return _lone_operation(module, module.functions[op.attributes["callee"]])
    return op.name


def is_sum(module: Module, op: Op) -> bool:
    return _lone_operation(module, op.regions[0]) == "arith.addf"


def _part(tiles: Sequence[ConcreteTile], key: Any) -> list[ConcreteTile]:
    return [x.map(itemgetter(key)) for x in tiles]


def leading(op: Op, tiles: Sequence[ConcreteTile]) -> list[ConcreteTile]:
    """The operands, with the axis in question first."""
    shape, axis = op.operand_types[0].shape, op.attributes["axis"]
    return [x.full(shape).map(lambda a: np.moveaxis(a, axis, 0)) for x in tiles]


def _combiner(m: Machine, op: Op, scope: dict[str, Any]) -> Combiner:
    def combine(left: Sequence[ConcreteTile], right: Sequence[ConcreteTile]) -> list[ConcreteTile]:
        results = m.region(op.regions[0], (*left, *right), scope)
        return [x.full(left[0].data.shape) for x in results]

    return combine


def reduce(
    m: Machine, op: Op, scope: dict[str, Any], *operands: ConcreteTile
) -> list[ConcreteTile]:
    tiles = leading(op, operands)
    if direct := _DIRECT.get(_lone_operation(m.module, op.regions[0])):
        m.budget.spend(4 + (tiles[0].data.size >> 11))
        return [m.explained(direct(tiles[0], 0), "a reduction")]
    combine = _combiner(m, op, scope)
    while len(tiles[0].data) > 1:
        tiles = combine(_part(tiles, slice(0, None, 2)), _part(tiles, slice(1, None, 2)))
    return _part(tiles, 0)


def scan(m: Machine, op: Op, scope: dict[str, Any], *operands: ConcreteTile) -> list[ConcreteTile]:
    order = slice(None, None, -1 if op.attributes["reverse"] else 1)
    tiles, combine, reach = _part(leading(op, operands), order), _combiner(m, op, scope), 1
    while reach < len(tiles[0].data):
        tails = combine(_part(tiles, slice(-reach)), _part(tiles, slice(reach, None)))
        pairs = zip(_part(tiles, slice(reach)), tails, strict=True)
        tiles, reach = [merge(lambda *a: np.concatenate(a), pair) for pair in pairs], 2 * reach
    return [x.map(lambda a: np.moveaxis(a[order], 0, op.attributes["axis"])) for x in tiles]
