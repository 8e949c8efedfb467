"""The concrete meaning of loads, stores and atomics, through pointers and descriptors."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from theformalera.core.hardware import DESCRIPTOR_BYTES, gpu
from theformalera.core.triton.ir import Op, Type, orders
from theformalera.errors import Unsupported
from theformalera.refute.execute import floats, integers
from theformalera.refute.execute.casts import element_bytes, reinterpret
from theformalera.refute.state.storage import Allocation
from theformalera.refute.tiles import (
    UNSURE,
    Array,
    ConcreteTile,
    Kind,
    Row,
    differ,
    first,
    merge,
    ranked,
    select,
    spread,
    unsure,
    worst,
)
from theformalera.results import Reason

if TYPE_CHECKING:
    from theformalera.refute.execute.machine import Machine

_MASKED_ADVICE = (
    "NVIDIA GPUs happen to give 0 there, but Triton does not promise it: pass `other`, or set "
    '[verify] masked_load = "zero"'
)
_ATOMICS = ("and", "or", "xor", "add", "add", "max", "min", "umax", "umin", "xchg")
_DESCRIPTOR_ATOMICS = ("add", "min", "max", "inc", "dec", "and", "or", "xor")


def _targets(
    m: Machine, pointer: ConcreteTile, mask: ConcreteTile | None, shape: tuple[int, ...], use: str
) -> Iterator[tuple[Allocation, Array, Array]]:
    """Check an access. Yield each buffer that it touches, with those lanes and their addresses."""
    active = np.ones(shape, np.bool_) if mask is None else spread(np.asarray(mask.data), shape)
    cause = None if mask is None else m.rely_on(mask.taint, f"the mask of {use}")
    if pointer.taint is not None:
        taint = spread(np.asarray(pointer.taint), shape)[active]
        cause = m.rely_on(taint, f"the address of {use}") or cause
    several = pointer.base.size > 1
    for number in np.unique(pointer.base) if several else (pointer.base.item(),):
        lanes = active & (pointer.base == number) if several else active
        addresses = spread(np.asarray(pointer.data), shape)[lanes]
        if addresses.size:
            storage = m.memory.storages[number]
            m.budget.spend(6 + (addresses.size >> 10))
            if trespass := storage.trespass(addresses, use != "a load"):
                if cause and cause.kind is Kind.OVERFLOW:
                    text = f"{cause.text}, so {use} at line {m.place and m.place.line} {trespass}"
                    raise m.fail(Reason.OVERFLOW, text, cause.place)
                why = f", because of {cause.text}" if cause else ""
                raise m.fail(Reason.OUT_OF_BOUNDS, f"{use} {trespass}{why}")
            yield storage, lanes, addresses


def _retyped(tile: ConcreteTile, source: Type, target: Type) -> ConcreteTile:
    alike = source.element == target.element or not (source.is_float or target.is_float)
    return tile if alike else reinterpret(tile, source, target).full(np.shape(tile.data))


def _scattered(found: ConcreteTile, lanes: Array) -> ConcreteTile:
    def scatter(array: Array) -> Array:
        if array.size == lanes.size:
            return array.reshape(lanes.shape)
        whole = np.zeros(lanes.shape, array.dtype)
        whole[lanes] = array
        return whole

    return found.map(scatter)


def _read(
    m: Machine, op: Op, pointer: ConcreteTile, mask: ConcreteTile | None, other: ConcreteTile | None
) -> ConcreteTile:
    kind = op.result_types[0]
    result = other
    for storage, lanes, addresses in _targets(m, pointer, mask, kind.shape, "a load"):
        if storage.writable:
            m.unsettled_reads.add(op)
        if storage.writable and _is_uncached(op):
            m.memory.pass_cache(storage, addresses)
        if op.name == "tt.atomic_cas":
            with m.memory.atomically(storage, addresses, False, False):
                found = m.memory.load(storage, addresses, None)
        else:
            found = m.memory.load(storage, addresses, m.place)
        found = _scattered(_retyped(found, storage.type, Type(kind.element)), lanes)
        whole = addresses.size == lanes.size
        result = found if whole else select(ConcreteTile(lanes), found, result or _masked(m, kind))
    return result or _masked(m, kind)


def _is_uncached(op: Op) -> bool:
    """Whether a load goes past the L1 cache, and so finds what is there with no acquire."""
    policy = re.search(r"modifier = c[gv]", op.attributes.get("cachePolicy", ""))
    return bool(policy or op.attributes.get("isVolatile") or op.attributes.get("cache") in (3, 7))


def _masked(m: Machine, kind: Type) -> ConcreteTile:
    if m.reading.masked_load_zero:
        return _filling(kind, 0)
    return m.garbage(kind, "a masked load without `other`", _MASKED_ADVICE)


def _filling(kind: Type, value: float) -> ConcreteTile:
    return ranked(ConcreteTile(np.float64(value) if kind.is_float else np.int64(0)), kind)


def _lanes_of(value: ConcreteTile, lanes: Array) -> ConcreteTile:
    return value.map(lambda a: spread(np.asarray(a), lanes.shape)[lanes])


def _write(
    m: Machine,
    pointer: ConcreteTile,
    value: ConcreteTile | None,
    mask: ConcreteTile | None,
    kind: Type,
) -> None:
    value = value or unsure(kind)
    for storage, lanes, addresses in _targets(m, pointer, mask, kind.shape, "a store"):
        if value.shadow is not None and storage.type.is_float:
            stored = _lanes_of(value.shadow, lanes)
        else:
            stored = _retyped(_lanes_of(value, lanes), Type(kind.element), storage.type)
        stored = (
            ConcreteTile(stored.data, stored.taint) if storage.unsigned else integers.used(stored)
        )
        addresses, stored = _sorted(addresses, stored)
        twins = addresses[1:] == addresses[:-1]
        clashes = None
        if twins.any():
            earlier, later = (stored.map(operator.itemgetter(s)) for s in np.s_[:-1, 1:])
            apart = twins & differ(earlier, later)
            clashes = addresses[1:][apart], earlier.data[apart], later.data[apart]
            last = np.append(~twins, True)
            addresses, stored = addresses[last], stored.map(operator.itemgetter(last))
        m.memory.store(storage, addresses, stored, m.place, clashes=clashes)


def _sorted(addresses: Array, values: ConcreteTile) -> tuple[Array, ConcreteTile]:
    if (addresses[1:] > addresses[:-1]).all():
        return addresses, values
    order = np.argsort(addresses, kind="stable")
    return addresses[order], values.map(operator.itemgetter(order))


def _on_bits(
    function: Callable[..., Array], view: Any
) -> Callable[[ConcreteTile, ConcreteTile], ConcreteTile]:
    """An integer maximum or minimum of floats' bits, which order alike at every width."""

    def combine(a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
        data = function(a.data.view(view), b.data.view(view)).view(np.float64)
        return ConcreteTile(data, worst(a.taint, b.taint), worst(a.slack, b.slack))

    return combine


def _combiner(
    m: Machine, op: Op, name: str, kind: Type, punned: bool
) -> Callable[[ConcreteTile, ConcreteTile], ConcreteTile]:
    extreme = np.maximum if name.endswith("max") else np.minimum
    if name == "xchg":
        return lambda old, new: new
    if kind.is_float and name.endswith(("max", "min")):
        if punned:
            return _on_bits(extreme, np.uint64 if name[0] == "u" else np.int64)
        return lambda a, b: (floats.larger if name == "max" else floats.smaller)(a, b, True)
    if kind.is_float and name == "add" and not punned:
        return lambda a, b: m.added(op, kind, a, b)
    if kind.is_float or name in ("inc", "dec"):
        raise Unsupported(f"the atomic {name} on {kind.element}", m.place)
    if name == "add":
        return lambda a, b: integers.modular(operator.add, a, b, kind.bits, m.blame)
    if name in ("and", "or", "xor"):
        return lambda a, b: integers.bitwise(getattr(operator, f"__{name}__"), a, b)
    use = integers.unsigned_use if name[0] == "u" else integers.signed_use
    return lambda a, b: use(extreme, kind.bits, a, b)


def _update(
    m: Machine,
    op: Op,
    name: str,
    pointer: ConcreteTile,
    value: ConcreteTile | None,
    mask: ConcreteTile | None,
) -> ConcreteTile:
    """An atomic. What it returns is known only in lanes that have their address to themselves."""
    kind = op.operand_types[1]
    result = unsure(kind)
    m.unsettled_reads.add(op)
    for storage, lanes, addresses in _targets(m, pointer, mask, kind.shape, "an atomic"):
        punned = storage.type.is_float != kind.is_float
        operand = (value.shadow if punned and value else value) or unsure(storage.type)
        combine = _combiner(m, op, name, storage.type, punned)
        ordered, total = _sorted(addresses, _lanes_of(operand, lanes))
        reach = 1
        while (twins := ordered[reach:] == ordered[:-reach]).any():
            head, left, right = (
                total.map(operator.itemgetter(s)) for s in np.s_[:reach, :-reach, reach:]
            )
            tail = select(ConcreteTile(twins), combine(left, right), right)
            total, reach = merge(lambda *a: np.concatenate(a), (head, tail)), 2 * reach
        last = np.append(ordered[1:] != ordered[:-1], True)
        family = {"umin": "max", "umax": "min"}.get(name, name) if punned else name
        with m.memory.atomically(storage, ordered[last], *orders(op)):
            old = m.memory.load(storage, ordered[last], None)
            new = integers.used(combine(old, total.map(operator.itemgetter(last))))
            m.memory.store(storage, ordered[last], new, m.place, atomic=family)
        if reach == 1 and not punned:
            old = old.map(operator.itemgetter(np.searchsorted(ordered, addresses)))
            result = select(ConcreteTile(lanes), _scattered(old, lanes), result)
    return result


def _atomic(
    m: Machine,
    op: Op,
    pointer: ConcreteTile,
    value: ConcreteTile | None,
    mask: ConcreteTile | None = None,
) -> ConcreteTile:
    return _update(m, op, _ATOMICS[op.attributes["atomic_rmw_op"] - 1], pointer, value, mask)


def _compare_and_swap(
    m: Machine, op: Op, pointer: ConcreteTile, wanted: ConcreteTile | None, new: ConcreteTile
) -> ConcreteTile:
    kind = op.result_types[0]
    old = _read(m, op, pointer, None, None)
    if wanted is None or kind.shape or kind.is_float:
        _update(m, op, "xchg", pointer, None, None)
        return old.tainted(np.int64(UNSURE))
    equal = ConcreteTile(old.data == wanted.data, worst(old.taint, wanted.taint))
    _update(m, op, "xchg", pointer, select(equal, new, old), None)
    return old


@dataclass(frozen=True)
class Window:
    """A tensor descriptor, or a block pointer with its offsets."""

    pointer: ConcreteTile
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offsets: tuple[int, ...] = ()
    padding: int | None = None

    def lanes(self, indices: list[Array], checked: Any) -> tuple[ConcreteTile, ConcreteTile]:
        """The pointers at these indices, and which of them lie inside the shape."""
        grids = np.ix_(*indices)
        data = self.pointer.data + sum(i * s for i, s in zip(grids, self.strides, strict=True))
        inside = np.ones((1,) * len(grids), np.bool_)
        for d in checked:
            inside = inside & (grids[d] >= 0) & (grids[d] < self.shape[d])
        return ConcreteTile(data, self.pointer.taint, base=self.pointer.base), ConcreteTile(inside)

    def block(self, shape: tuple[int, ...], checked: Any) -> tuple[ConcreteTile, ConcreteTile]:
        starts = zip(self.offsets, shape, strict=True)
        return self.lanes([start + np.arange(size) for start, size in starts], checked)


def _numbers(m: Machine, operands: tuple[ConcreteTile, ...], parts: int) -> list[tuple[int, ...]]:
    numbers = tuple(m.integer(x, "a descriptor or block pointer") for x in operands)
    size = len(numbers) // parts
    return [numbers[n * size : (n + 1) * size] for n in range(parts)]


def _aligned(m: Machine, what: str, elements: int, kind: Type) -> None:
    size = elements * element_bytes(kind)
    if size % DESCRIPTOR_BYTES:
        text = f"a tensor descriptor's {what} is {size} bytes, not a multiple of {DESCRIPTOR_BYTES}"
        raise m.fail(Reason.ASSERTION, text)


def _make_descriptor(
    m: Machine, op: Op, pointer: ConcreteTile, *operands: ConcreteTile
) -> tuple[Window]:
    shape, strides = _numbers(m, operands, 2)
    m.rely_on(pointer.taint, "a descriptor")
    _aligned(m, "offset from its tensor", int(pointer.data), op.operand_types[0])
    for stride in strides[:-1]:
        _aligned(m, "stride", stride, op.operand_types[0])
    if strides[-1] != 1:
        raise m.fail(Reason.ASSERTION, f"a tensor descriptor's last stride is {strides[-1]}, not 1")
    return (Window(pointer, shape, strides, padding=op.attributes.get("padding", 1)),)


def _tile_of(
    m: Machine, op: Op, window: Window, offsets: tuple[ConcreteTile, ...]
) -> tuple[ConcreteTile, ConcreteTile]:
    kind = op.operand_types[0]
    window = replace(window, offsets=_numbers(m, offsets, 1)[0])
    _aligned(m, "offset in its last dim", window.offsets[-1], kind)
    return window.block(kind.block or (), range(len(offsets)))


def _rows_of(
    m: Machine, op: Op, window: Window, rows: ConcreteTile, start: ConcreteTile
) -> tuple[ConcreteTile, ConcreteTile]:
    rows, width = integers.used(rows), (op.operand_types[0].block or ())[-1]
    m.rely_on(rows.taint, "a descriptor")
    columns = m.integer(start, "a descriptor") + np.arange(width)
    return window.lanes([spread(rows.data, op.operand_types[1].shape), columns], (0, 1))


def _padding(kind: Type, option: int | None) -> ConcreteTile | None:
    return None if option is None else _filling(kind, np.nan if option == 2 else 0)


def _descriptor_load(m: Machine, op: Op, window: Window, *offsets: ConcreteTile) -> ConcreteTile:
    gather = op.name == "tt.descriptor_gather"
    lanes = _rows_of(m, op, window, *offsets) if gather else _tile_of(m, op, window, offsets)
    return _read(m, op, *lanes, _padding(op.result_types[0], window.padding))


def _in_chunks(op: Op, window: Window) -> Window:
    """What a store sees of a descriptor: TMA writes a row's last chunk whole."""
    chunk = DESCRIPTOR_BYTES // element_bytes(op.operand_types[0]) if gpu().has_tma else 1
    return replace(window, shape=(*window.shape[:-1], -(-window.shape[-1] // chunk) * chunk))


def _descriptor_write(
    m: Machine, op: Op, window: Window, value: ConcreteTile, *offsets: ConcreteTile
) -> None:
    pointer, mask = _tile_of(m, op, _in_chunks(op, window), offsets)
    if op.name == "tt.descriptor_store":
        _write(m, pointer, value, mask, op.operand_types[1])
    else:
        _update(m, op, _DESCRIPTOR_ATOMICS[op.attributes["kind"] - 1], pointer, value, mask)


def _descriptor_scatter(
    m: Machine, op: Op, window: Window, rows: ConcreteTile, at: ConcreteTile, x: ConcreteTile
) -> None:
    pointer, mask = _rows_of(m, op, _in_chunks(op, window), rows, at)
    _write(m, pointer, x, mask, op.operand_types[3])


def _make_block_pointer(
    m: Machine, op: Op, pointer: ConcreteTile, *operands: ConcreteTile
) -> tuple[Window]:
    shape, strides, offsets = _numbers(m, operands, 3)
    return (Window(pointer, shape, strides, offsets),)


def _advance(m: Machine, op: Op, window: Window, *steps: ConcreteTile) -> tuple[Window]:
    offsets = tuple(map(operator.add, window.offsets, _numbers(m, steps, 1)[0]))
    far = np.abs(offsets) >= 2**31
    if far.any():
        text = f"a block pointer's offset {first(far, np.array(offsets))[0]} wraps in i32"
        window = replace(window, pointer=window.pointer.tainted(np.int64(m.blame(text))))
    return (replace(window, offsets=offsets),)


def _load(
    m: Machine, op: Op, pointer: Any, mask: ConcreteTile | None = None, other: Any = None
) -> ConcreteTile:
    if isinstance(pointer, Window):
        kind = op.result_types[0]
        pointer, mask = pointer.block(kind.shape, op.attributes.get("boundaryCheck", ()))
        other = _padding(kind, op.attributes.get("padding"))
    return _read(m, op, pointer, mask, other)


def _store(
    m: Machine, op: Op, pointer: Any, value: ConcreteTile | None, mask: ConcreteTile | None = None
) -> None:
    kind = op.operand_types[1]
    if isinstance(pointer, Window):
        pointer, mask = pointer.block(kind.shape, op.attributes.get("boundaryCheck", ()))
    _write(m, pointer, value, mask, kind)


ROWS: dict[str, Row] = {
    "tt.load": _load,
    "tt.store": _store,
    "tt.atomic_rmw": _atomic,
    "tt.atomic_cas": _compare_and_swap,
    "tt.make_tensor_descriptor": _make_descriptor,
    "tt.descriptor_load": _descriptor_load,
    "tt.descriptor_gather": _descriptor_load,
    "tt.descriptor_store": _descriptor_write,
    "tt.descriptor_reduce": _descriptor_write,
    "tt.descriptor_scatter": _descriptor_scatter,
    "tt.make_tensor_ptr": _make_block_pointer,
    "tt.advance": _advance,
}
