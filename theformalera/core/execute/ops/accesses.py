"""Loads, stores and atomics, through pointers, descriptors and block pointers."""

from __future__ import annotations

from dataclasses import replace

from theformalera import dtypes
from theformalera.core import hardware
from theformalera.core.execute import groups
from theformalera.core.execute.machine import Machine, garbage, handles
from theformalera.core.execute.ops import signals
from theformalera.core.execute.ops.bits import reinterpreted
from theformalera.core.loops.summary import PROBED
from theformalera.core.memory.access import Kind, Site
from theformalera.core.program.tensors import Buffer
from theformalera.core.terms import ints, logic, values
from theformalera.core.terms.core import Sort, Term, app, fresh
from theformalera.core.terms.logic import FALSE, TRUE, all_of, any_of, eq, le, not_, truth
from theformalera.core.terms.rewrite import replacing
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Operand, Tile, Window, choose, lanes, signed, sort_of, unsigned
from theformalera.core.triton.ir import Op, Type
from theformalera.results import Reason

_ATOMICS = {4: Kind.ADD, 5: Kind.ADD, 6: Kind.MAX, 7: Kind.MIN}
# How Triton takes a float's maximum or minimum on its bits, and whether for a negative one.
_ON_BITS = {6: (Kind.MAX, False), 9: (Kind.MAX, True), 7: (Kind.MIN, False), 8: (Kind.MIN, True)}


def _sites(machine: Machine, pointer: Tile, mask: Value) -> list[tuple[Term, Site]]:
    """Each buffer that the pointer may point into, with the condition for that."""
    active = machine.sound(mask, "the mask")
    address = machine.sound(pointer.value, "the address", active)
    assert pointer.base is not None
    found = []
    for number, buffer in enumerate(machine.memory.buffers):
        is_it = eq(pointer.base, number)
        for chosen in groups.ways(is_it) if buffer in machine.addresses else (is_it,):
            if all_of(chosen, active) is not FALSE:
                change = groups.pinned(chosen)[1]
                guard = all_of(change(machine.path), chosen, change(active))
                at = machine.counters, lanes(pointer.shape), machine.place, machine.trail
                found.append((chosen, Site(buffer, change(address), guard, *at)))
    return found


@handles("tt.ptr_to_int")
def address(machine: Machine, op: Op, pointer: Tile) -> Value:
    """A tensor may lie anywhere. Side condition for its not being null: it has an element."""
    number = None if pointer.base is None else ints.value_of(pointer.base)
    if number is None:
        raise machine.unsupported("the address of a pointer that may be into several tensors")
    buffer = machine.memory.buffers[number]
    if buffer not in machine.addresses:
        occupied = bool(buffer.views) and all(size.lo > 0 for size in buffer.sizes)
        machine.addresses[buffer] = fresh("address", int(occupied), 2**62)
    start = machine.addresses[buffer]
    return Value(start + dtypes.BYTES[buffer.dtype] * pointer.term, pointer.value.bad)


@handles("tt.int_to_ptr")
def pointer_at(machine: Machine, op: Op, x: Tile) -> Tile:
    """Side condition: it is one tensor's address, plus a whole number of that tensor's elements.

    Which tensor may be a choice, as it is for an entry of a table.
    """
    size, starts = op.result_types[0].bytes, machine.addresses
    unknown = frozenset().union(*(start.free for start in starts.values()))

    def pointer(term: Term) -> Tile:
        for buffer, start in starts.items():
            if unknown.isdisjoint((offset := term - start).free):
                odd = any_of(logic.ne(offset % size, 0), truth(size != dtypes.BYTES[buffer.dtype]))
                base = ints.const(machine.memory.buffers.index(buffer))
                return Tile(Value(offset // size, odd), x.shape, base)
        atoms = (atom for monomial in term.poly for atom in monomial)
        for atom in (atom for atom in atoms if atom.op == "ite" and atom.free & unknown):
            condition, *sides = atom.args
            ways = (pointer(replacing({atom: side})(term)) for side in sides)
            return choose(Value(condition), *ways)
        if term.op == "const" and starts:  # a masked load's `other`
            return Tile(values.garbage(Sort.INT), x.shape, ints.const(len(machine.memory.buffers)))
        raise machine.unsupported("a pointer made from an integer that is not one tensor's address")

    if machine.probing and PROBED in x.term.names:
        return Tile(x.value, x.shape, ints.ZERO)
    found = pointer(x.term)
    return found.holding(values.tainted(found.value, x.value.bad))


def _check_type(machine: Machine, buffer: Buffer, kind: Type) -> None:
    if (buffer.dtype if buffer.dtype in dtypes.FLOATS else None) != (
        dtypes.OF_IR.get(kind.element, kind.element) if kind.is_float else None
    ):
        raise machine.unsupported(
            f"reading or writing the {buffer.dtype} of {buffer.name} as {kind.element}"
        )


def _own_type(machine: Machine, pointer: Tile, kind: Type) -> Type | None:
    """The type of a pointer's one buffer, if its floats are taken as bits or the reverse."""
    number = None if pointer.base is None or kind.pointer else ints.value_of(pointer.base)
    if number is None:
        return None
    dtype = machine.memory.buffers[number].dtype
    if dtype == "bool" or (dtype in dtypes.FLOATS) == kind.is_float:
        return None
    floats = (name for name, own in dtypes.OF_IR.items() if own == dtype)
    own = Type(next(floats, f"i{8 * kind.bytes}"), kind.shape)
    return own if dtypes.BYTES[dtype] == kind.bytes else None


def _as_type(machine: Machine, tile: Tile, source: Type, target: Type) -> Tile:
    found = reinterpreted(machine, tile, source, target)
    return found or Tile(values.garbage(sort_of(target)), tile.shape)


def _load(machine: Machine, kind: Type, pointer: Tile, mask: Value, other: Value | None) -> Value:
    sort = sort_of(kind)
    if kind.pointer:
        raise machine.unsupported("a load of pointers")
    if machine.probing:
        return Value(app(PROBED, (fresh("load"), *lanes(kind.shape)), sort))
    result = values.garbage(sort)
    for chosen, site in _sites(machine, pointer, mask):
        _check_type(machine, site.buffer, kind)
        loaded = machine.memory.load(site)
        loaded = values.strict(lambda t: logic.ne(t, 0), loaded) if sort is Sort.BOOL else loaded
        result = values.select(Value(chosen), loaded, result)
    if other is None and machine.reading.settings.masked_load_zero and mask.term is not TRUE:
        machine.ledger.zeroed_loads = True
        other = Value(values.ZEROS[sort])
    return values.select(Value(mask.term), result, other or values.garbage(sort))


def _stored(buffer: Buffer, tile: Tile, kind: Type) -> Value:
    if kind.is_float:
        return tile.value
    if buffer.dtype == "u8" or kind.bits == 1:
        return unsigned(tile, kind.bits)
    return signed(tile._replace(wide=FALSE), kind.bits)


def _store(
    machine: Machine, kind: Type, pointer: Tile, tile: Tile, mask: Value, how: Kind = Kind.STORE
) -> None:
    if kind.pointer:
        raise machine.unsupported("a store of pointers")
    for _, site in () if machine.probing else _sites(machine, pointer, mask):
        _check_type(machine, site.buffer, kind)
        machine.memory.store(site, how, _stored(site.buffer, tile, kind))


def _tile_of(
    window: Window, shape: tuple[int, ...], checked: range | list[int]
) -> tuple[Tile, Value]:
    """The pointers of a window's tile, and the mask of those inside its checked dims."""
    address, mask = window.pointer.value, Value(TRUE)
    for d, lane in enumerate(lanes(shape)):
        position = values.strict(lambda offset, lane=lane: offset + lane, window.offsets[d].value)
        step = values.strict(ints.mul, position, window.strides[d].value)
        address = values.strict(ints.add, address, step)
        if d in checked:
            mask = values.both(mask, values.strict(logic.below, position, window.sizes[d].value))
    return window.pointer._replace(value=address, shape=shape), mask


def _exact(op: Op, operands: tuple[Tile, ...], first: int) -> tuple[Tile, ...]:
    """Scalars as the machine reads them: at their width in the IR, however wide the arguments."""
    kinds = op.operand_types[first : first + len(operands)]
    narrowed = (tile._replace(wide=FALSE) for tile in operands)
    return tuple(Tile(signed(tile, kind.bits)) for tile, kind in zip(narrowed, kinds, strict=True))


@handles("tt.load")
def load(machine: Machine, op: Op, pointer: Operand, *rest: Tile) -> Value | Tile:
    kind = op.result_types[0]
    if isinstance(pointer, Window):
        padding = {1: Value(values.ZEROS[sort_of(kind)])}.get(op.attributes.get("padding", 0))
        tile, inside = _tile_of(pointer, kind.shape, op.attributes.get("boundaryCheck", []))
        return _load(
            machine,
            kind,
            tile,
            inside,
            values.NAN if op.attributes.get("padding") == 2 else padding,
        )
    mask, own = rest[0].value if rest else Value(TRUE), _own_type(machine, pointer, kind)
    if own is None:
        return _load(machine, kind, pointer, mask, rest[1].value if rest[1:] else None)
    other = _as_type(machine, rest[1], kind, own).value if rest[1:] else None
    found = Tile(_load(machine, own, pointer, mask, other), kind.shape)
    return _as_type(machine, found, own, kind)


@handles("tt.store")
def store(machine: Machine, op: Op, pointer: Operand, tile: Tile, *mask: Tile) -> None:
    active = mask[0].value if mask else Value(TRUE)
    if isinstance(pointer, Window):
        pointer, active = _tile_of(pointer, tile.shape, op.attributes.get("boundaryCheck", []))
    kind = op.operand_types[1]
    if own := _own_type(machine, pointer, kind):
        tile, kind = _as_type(machine, tile, kind, own), own
    _store(machine, kind, pointer, tile, active)


def _signal(
    machine: Machine, op: Op, pointer: Tile, tile: Tile, mask: Value, wanted: Tile | None = None
) -> list[Value]:
    kind, result = op.result_types[0], garbage(op)[0]
    if machine.probing:
        return [signals.probed()]
    for chosen, site in _sites(machine, pointer, mask):
        _check_type(machine, site.buffer, kind)
        new, old = (x and _stored(site.buffer, x, kind) for x in (tile, wanted))
        assert new is not None
        found = signals.signal(machine, op, site, new, old)
        result = values.select(Value(all_of(chosen, mask.term)), found, result)
    return [result]


@handles("tt.atomic_cas")
def compare_and_swap(machine: Machine, op: Op, pointer: Tile, old: Tile, new: Tile) -> list[Value]:
    if not signals.is_signal(op):
        raise machine.unsupported("a compare-and-swap of floats or of a tile")
    return _signal(machine, op, pointer, new, Value(TRUE), old)


@handles("tt.atomic_rmw")
def atomic(machine: Machine, op: Op, pointer: Tile, tile: Tile, *mask: Tile) -> list[Value]:
    code, active = op.attributes["atomic_rmw_op"], mask[0].value if mask else Value(TRUE)
    if signals.is_signal(op):
        return _signal(machine, op, pointer, tile, active)
    if tile.bits_of is not None and code in _ON_BITS:
        how, negative = _ON_BITS[code]
        # Either way round, a zero leaves the same number.
        active = active.map(values.with_positive_zeros)
        sign = values.less(tile.bits_of, values.real(0)).term
        message = "an atomic on a float's bits may see the other sign"
        machine.require(
            logic.iff(sign, logic.truth(negative)), Reason.UNSUPPORTED, message, active.term
        )
        kind = Type(f"f{op.operand_types[1].bits}", tile.shape)
        active = Value(all_of(active.term, sign if negative else not_(sign)), active.bad)
        _store(machine, kind, pointer, Tile(tile.bits_of, tile.shape), active, how)
    elif code in _ATOMICS:
        _store(machine, op.operand_types[1], pointer, tile, active, _ATOMICS[code])
    else:
        raise machine.unsupported("an atomic other than add, max, min or a lock's")
    return garbage(op)  # the old value depends on the order of programs


@handles("tt.make_tensor_descriptor")
def make_descriptor(machine: Machine, op: Op, pointer: Tile, *rest: Tile) -> Window:
    rank, size = len(rest) // 2, op.result_types[0].bytes
    scalars = _exact(op, rest, 1)
    sizes, strides = scalars[:rank], scalars[rank:]
    for tile in (pointer, *scalars):
        machine.sound(tile.value, "an argument of a tensor descriptor")
    aligned = (
        eq(tile.term * size % hardware.DESCRIPTOR_BYTES, 0) for tile in (pointer, *strides[:-1])
    )
    message = "a descriptor's base and rows may not be 16-byte aligned, or its last stride 1"
    machine.require(all_of(*aligned, eq(strides[-1].term, 1)), Reason.ASSERTION, message)
    machine.require(
        all_of(*(le(0, t.term) for t in scalars)),
        Reason.ASSERTION,
        "a descriptor's size or stride may be negative",
    )
    return Window(
        pointer, sizes, strides, (), Tile(Value(logic.truth(op.attributes.get("padding") == 2)))
    )


def _described(
    machine: Machine, op: Op, window: Window, offsets: tuple[Tile, ...], first: int
) -> tuple[Tile, Value]:
    kind = op.operand_types[0]
    assert kind.block is not None
    offsets = _exact(op, offsets, first)
    message = "a descriptor's offset in its last dim may not be 16-byte aligned"
    start = offsets[-1].term * kind.bytes
    machine.require(eq(start % hardware.DESCRIPTOR_BYTES, 0), Reason.ASSERTION, message)
    return _tile_of(replace(window, offsets=offsets), kind.block, range(len(kind.block)))


@handles("tt.descriptor_load")
def descriptor_load(machine: Machine, op: Op, window: Window, *offsets: Tile) -> Value:
    kind = op.result_types[0]
    padding = values.tainted(
        Value(values.ZEROS[sort_of(kind)]), logic.any_of(*window.pads_with_nan.value)
    )
    return _load(machine, kind, *_described(machine, op, window, offsets, 1), padding)


@handles("tt.descriptor_store", "tt.descriptor_reduce")
def descriptor_store(machine: Machine, op: Op, window: Window, tile: Tile, *offsets: Tile) -> None:
    if op.name == "tt.descriptor_reduce" and op.attributes["kind"] != 1:
        raise machine.unsupported("a descriptor atomic other than add")
    # TMA writes a row's last chunk whole.
    chunk, width = hardware.DESCRIPTOR_BYTES // op.operand_types[0].bytes, window.sizes[-1]
    whole = width
    if hardware.gpu().has_tma and not machine.context.proves(eq(width.term % chunk, 0)):
        whole = Tile(values.strict(lambda size: ints.cdiv(size, chunk) * chunk, width.value))
    window = replace(window, sizes=(*window.sizes[:-1], whole))
    pointer, inside = _described(machine, op, window, offsets, 2)
    starts = all_of(*(le(0, offset.term) for offset in offsets))
    machine.require(starts, Reason.ASSERTION, "a descriptor store's offset may be negative")
    how = Kind.STORE if op.name == "tt.descriptor_store" else Kind.ADD
    _store(machine, op.operand_types[1], pointer, tile, inside, how)


@handles("tt.make_tensor_ptr")
def make_block_pointer(machine: Machine, op: Op, pointer: Tile, *rest: Tile) -> Window:
    rank, scalars = len(rest) // 3, _exact(op, rest, 1)
    return Window(pointer, scalars[:rank], scalars[rank : 2 * rank], scalars[2 * rank :])


@handles("tt.advance")
def advance(machine: Machine, op: Op, window: Window, *steps: Tile) -> Window:
    pairs = zip(window.offsets, _exact(op, steps, 1), strict=True)
    moved = (Tile(values.strict(ints.add, a.value, b.value)) for a, b in pairs)
    return replace(window, offsets=tuple(Tile(signed(tile, 32)) for tile in moved))
