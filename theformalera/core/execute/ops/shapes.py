"""Operations that move lanes without changing their values."""

from __future__ import annotations

import math

from theformalera.core.execute.machine import Machine, garbage, handles
from theformalera.core.terms import ints, logic, values
from theformalera.core.terms.core import Index
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Tile, choose, lanes, signed
from theformalera.core.triton.ir import Op


@handles("tt.make_range")
def make_range(machine: Machine, op: Op) -> Value:
    return Value(lanes(op.result_types[0].shape)[0] + op.attributes["start"])


@handles("tt.splat", "tt.broadcast", "tt.unsplat", "ttg.convert_layout", "gluon.set_auto_layout")
def broadcast(machine: Machine, op: Op, a: Tile) -> Tile:
    # A value never mentions the lane of an axis of size 1.
    return a._replace(shape=op.result_types[0].shape)


@handles("tt.expand_dims")
def expand_dims(machine: Machine, op: Op, a: Tile) -> Tile:
    shape, axis = op.result_types[0].shape, op.attributes["axis"]
    return a.moved(shape, lanes(shape)[:axis] + lanes(shape)[axis + 1 :])


@handles("tt.trans")
def transpose(machine: Machine, op: Op, a: Tile) -> Tile:
    shape, order = op.result_types[0].shape, op.attributes["order"]
    return a.moved(shape, tuple(lanes(shape)[order.index(axis)] for axis in range(len(shape))))


@handles("tt.reshape")
def reshape(machine: Machine, op: Op, a: Tile) -> Tile | list[Value]:
    shape = op.result_types[0].shape
    if op.attributes.get("allow_reorder") and not machine.only_reduced(op):
        machine.give_up("a reshape that may reorder its lanes")
        return garbage(op)
    return a.moved(shape, reshaped(lanes(shape), shape, a.shape))


def reshaped(index: Index, shape: tuple[int, ...], old: tuple[int, ...]) -> Index:
    """The lane of the old shape that a lane of the new one holds."""
    flat = ints.total([lane * math.prod(shape[n + 1 :]) for n, lane in enumerate(index)])
    return tuple(flat // math.prod(old[n + 1 :]) % old[n] for n in range(len(old)))


@handles("tt.split")
def split(machine: Machine, op: Op, a: Tile) -> list[Tile]:
    shape = a.shape[:-1]
    return [a.moved(shape, (*lanes(shape), ints.const(half))) for half in range(2)]


@handles("tt.join")
def join(machine: Machine, op: Op, a: Tile, b: Tile) -> Tile:
    shape = op.result_types[0].shape
    return choose(Value(logic.eq(lanes(shape)[-1], 0)), a, b)._replace(shape=shape)


@handles("tt.cat")
def concatenate(machine: Machine, op: Op, a: Tile, b: Tile) -> Tile | list[Value]:
    shape = op.result_types[0].shape
    if not machine.only_reduced(op):
        machine.give_up("tl.cat with can_reorder")
        return garbage(op)
    first, *rest = lanes(shape)
    halves = a.moved(shape, (first, *rest)), b.moved(shape, (first - a.shape[0], *rest))
    return choose(Value(logic.lt(first, a.shape[0])), *halves)


@handles("tt.gather")
def gather(machine: Machine, op: Op, source: Tile, indices: Tile) -> Tile:
    axis, shape = op.attributes["axis"], indices.shape
    chosen = signed(indices, op.operand_types[1].bits)
    index = (*lanes(shape)[:axis], chosen.term, *lanes(shape)[axis + 1 :])
    result = source.moved(shape, index)
    outside = logic.not_(logic.below(chosen.term, source.shape[axis]))
    return result.holding(values.tainted(result.value, logic.any_of(chosen.bad, outside)))
