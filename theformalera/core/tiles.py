"""A tile is one value over symbolic lanes, so its cost does not depend on its size.

An integer's term is its ideal value, which the machine's equals modulo `2 ** bits`. Adding,
multiplying and narrowing keep that true. Any other use first takes a `signed` or `unsigned` view.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from theformalera.core.terms import logic, values, words
from theformalera.core.terms.core import Index, Sort, Term, var
from theformalera.core.terms.logic import FALSE, all_of, any_of, not_
from theformalera.core.terms.rewrite import assign
from theformalera.core.terms.values import Value
from theformalera.core.triton.ir import Type


@cache
def lanes(shape: tuple[int, ...]) -> Index:
    return tuple(var(f"lane.{axis}", 0, size - 1) for axis, size in enumerate(shape))


class Tile(NamedTuple):
    value: Value
    """Over `lanes(shape)`. For a pointer, its offset in elements."""
    shape: tuple[int, ...] = ()
    base: Term | None = None
    """For a pointer: the number of its buffer."""
    wide: Term = FALSE
    """When an i32 of the IR is really an i64, because an argument that it comes from is."""
    bits_of: Value | None = None
    """For an integer: the float whose bits it holds."""
    bits_type: str = ""

    @property
    def term(self) -> Term:
        return self.value.term

    def holding(self, value: Value) -> Tile:
        return self._replace(value=value, bits_of=None)

    def map(self, change: Callable[[Term], Term], shape: tuple[int, ...] | None = None) -> Tile:
        return self._replace(
            value=self.value.map(change),
            shape=self.shape if shape is None else shape,
            base=None if self.base is None else change(self.base),
            bits_of=None if self.bits_of is None else self.bits_of.map(change),
        )

    def at(self, index: Index) -> Value:
        return self.value.map(assign(lanes(self.shape), index))

    def moved(self, shape: tuple[int, ...], index: Index) -> Tile:
        """The tile of that shape whose lanes are this one's at `index`."""
        return self.map(assign(lanes(self.shape), index), shape)


@dataclass(frozen=True)
class Window:
    """A tensor descriptor or a block pointer: scalar tiles that say which elements it covers."""

    pointer: Tile
    sizes: tuple[Tile, ...]
    strides: tuple[Tile, ...]
    offsets: tuple[Tile, ...]
    pads_with_nan: Tile = Tile(Value(FALSE))


Operand = Tile | Window


def flatten(operand: Operand) -> list[Tile]:
    if isinstance(operand, Tile):
        return [operand]
    return [
        operand.pointer,
        *operand.sizes,
        *operand.strides,
        *operand.offsets,
        operand.pads_with_nan,
    ]


def unflatten(models: list[Operand], tiles: list[Tile]) -> list[Operand]:
    """Regroup tiles into operands of the same kinds as `models`."""
    rest = iter(tiles)

    def regroup(model: Operand) -> Operand:
        if isinstance(model, Tile):
            return next(rest)
        pointer = next(rest)
        parts = (model.sizes, model.strides, model.offsets)
        sizes, strides, offsets = (tuple(next(rest) for _ in part) for part in parts)
        return Window(pointer, sizes, strides, offsets, next(rest))

    return [regroup(model) for model in models]


def sort_of(kind: Type) -> Sort:
    if kind.is_float:
        return Sort.REAL
    return Sort.BOOL if kind.element == "i1" and not kind.pointer else Sort.INT


def fits(term: Term, bits: int) -> Term:
    limit = 1 << bits - 1
    return logic.within(term, -limit, limit - 1)


def wraps(tile: Tile, bits: int) -> Term:
    """When the machine's signed value is not the ideal one."""
    return any_of(not_(fits(tile.term, 64)), all_of(not_(tile.wide), not_(fits(tile.term, bits))))


def signed(tile: Tile, bits: int) -> Value:
    """A hash has its wrapped value. Anything else is bad where it has wrapped."""
    if tile.term.sort is Sort.BOOL:
        return Value(-logic.indicator(tile.term), tile.value.bad)
    if tile.wide is FALSE and words.is_hash(tile.term):
        return tile.value._replace(term=words.wrapped(tile.term, bits))
    return values.tainted(tile.value, wraps(tile, bits))


def unsigned(tile: Tile, bits: int) -> Value:
    if tile.term.sort is Sort.BOOL:
        return values.to_int(tile.value)
    # Which modulus applies would depend on the arguments' types, so only small values pass.
    unsure = all_of(tile.wide, not_(logic.below(tile.term, 2**31)))
    return Value(tile.term % 2**bits, any_of(tile.value.bad, unsure))


def promoted(tile: Tile, wide: Term) -> Value:
    """An operand of a 32-bit operation that is really 64-bit when `wide`: it is then extended."""
    if wide is tile.wide or tile.term.sort is not Sort.INT:
        return tile.value
    return values.tainted(tile.value, all_of(wide, not_(tile.wide), not_(fits(tile.term, 32))))


def _extreme(condition: Value, a: Value, b: Value) -> Value | None:
    """`a if a > b else b` is a maximum, and likewise with `>=`, `<` and `<=`."""
    if "real" not in condition.term.names:
        return None
    for pick, (x, y) in ((values.maximum, (a, b)), (values.minimum, (b, a))):
        if condition.term in (values.less(y, x).term, not_(values.less(x, y).term)):
            return values.tainted(pick(a, b), any_of(condition.bad, values.less(x, y).bad))
    return None


def choose(condition: Value, a: Tile, b: Tile) -> Tile:
    """Select between two tiles of one type."""
    if a is b:
        return a
    if a.term.sort is Sort.REAL and (extreme := _extreme(condition, a.value, b.value)):
        return Tile(extreme, a.shape)
    wide = any_of(a.wide, b.wide)
    value = values.select(condition, promoted(a, wide), promoted(b, wide))
    base = None if a.base is None or b.base is None else logic.ite(condition.term, a.base, b.base)
    return Tile(value, a.shape, base, wide)
