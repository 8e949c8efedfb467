"""Integer and boolean arithmetic."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from theformalera.core.algebra.equality import equal
from theformalera.core.execute.machine import Machine, handles
from theformalera.core.execute.ops import segments
from theformalera.core.execute.ops.bits import with_sign_changed
from theformalera.core.outcome import program_ids
from theformalera.core.terms import ints, logic, reals, values
from theformalera.core.terms.binders import bounds_on
from theformalera.core.terms.core import Sort, Term
from theformalera.core.terms.logic import FALSE, all_of, any_of, conjuncts, eq, le, lt, not_
from theformalera.core.terms.remainders import as_remainder, shared_factors
from theformalera.core.terms.rewrite import opened, substitute
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Tile, choose, fits, lanes, promoted, signed, unsigned
from theformalera.core.triton.ir import Op

Binary = Callable[[Term, Term], Term]

_MODULAR: dict[str, Binary] = {
    "arith.addi": ints.add,
    "arith.subi": ints.sub,
    "arith.muli": ints.mul,
    "arith.andi": ints.bitand,
    "arith.ori": ints.bitor,
    "arith.xori": ints.bitxor,
}
_EXTREMES: dict[str, Binary] = {
    "arith.minsi": ints.minimum,
    "arith.maxsi": ints.maximum,
    "arith.minui": ints.minimum,
    "arith.maxui": ints.maximum,
}
_ORDERS: tuple[Binary, ...] = (lt, le, lambda a, b: lt(b, a), lambda a, b: le(b, a))


def _result(value: Value, a: Tile, b: Tile) -> Tile:
    wide = FALSE if value.term.sort is Sort.BOOL else any_of(a.wide, b.wide)
    return Tile(value, a.shape, wide=wide)


def checked(machine: Machine, tile: Tile, bits: int) -> Value:
    """The signed view, without its flag where the path already rules out a wrap.

    An integer of 8 or 16 bits has its wrapped value, as it does in a spec.
    """
    view = signed(tile, bits)
    if view.bad is tile.value.bad:
        return view
    if not machine.probing and machine.context.proves(not_(view.bad)):
        return view._replace(bad=FALSE)
    if 1 < bits < 32 and not machine.context.proves(fits(tile.term, bits)):
        half = 2 ** (bits - 1)
        return tile.value._replace(term=(tile.term + half) % (2 * half) - half)
    return view


def _extended(machine: Machine, tile: Tile, bits: int) -> Value:
    return checked(machine, tile, bits) if bits < 32 else signed(tile, bits)


def _views(machine: Machine, op: Op, a: Tile, b: Tile, is_signed: bool) -> tuple[Value, Value]:
    bits = op.operand_types[0].bits
    if is_signed:
        return checked(machine, a, bits), checked(machine, b, bits)
    wide = any_of(a.wide, b.wide)
    return unsigned(a._replace(wide=wide), bits), unsigned(b._replace(wide=wide), bits)


@handles("arith.constant")
def constant(machine: Machine, op: Op) -> Tile:
    kind, number = op.result_types[0], op.attributes["value"]
    if not isinstance(number, int | float):
        raise machine.unsupported("a constant tile whose lanes differ")
    if kind.is_float:
        return Tile(machine.literal(float(number)), kind.shape)
    term = logic.truth(bool(number)) if kind.element == "i1" else ints.const(int(number))
    return Tile(Value(term), kind.shape)


@handles("tt.get_program_id")
def program_id(machine: Machine, op: Op) -> Value:
    return Value(program_ids(machine.grid)[op.attributes["axis"]])


@handles("tt.get_num_programs")
def num_programs(machine: Machine, op: Op) -> Value:
    return Value(machine.grid[op.attributes["axis"]])


def _swapped(a: Tile, b: Tile) -> Tile | None:
    """`a ^ (a[0] ^ a[1])` swaps the two lanes of an axis, which is how `tl.flip` works."""
    own = lanes(a.shape)
    for axis in (n for n, size in enumerate(a.shape) if size == 2):
        first, second = (substitute(a.term, {own[axis]: ints.const(n)}) for n in range(2))
        if first is not second and b.term is ints.bitxor(first, second):
            return a.moved(a.shape, (*own[:axis], 1 - own[axis], *own[axis + 1 :]))
    return None


def _telescoped(machine: Machine, term: Term) -> Term:
    """The difference of two neighbours in a table of running totals is one entry."""
    totals = [x.args[0] for x in term.args if x.op == "floor" and x.args[0].op == "sum"]
    for total in (
        totals if term.op == "poly" and len(term.args) == 2 and not machine.probing else ()
    ):
        (j, *others), (guard, body) = opened(total)
        ends = [end for c in conjuncts(guard) if (pair := bounds_on(j, c)) for end in pair[1]]
        last = (
            None if others or len(ends) != 1 else reals.as_integer(substitute(body, {j: ends[0]}))
        )
        if last is not None and equal(machine.context, reals.of_int(term), reals.of_int(last)):
            return last
    return term


@handles(*_MODULAR)
def modular(machine: Machine, op: Op, a: Tile, b: Tile) -> Tile:
    if a.term.sort is Sort.BOOL:
        if op.name in ("arith.andi", "arith.muli", "arith.ori"):
            value = (values.either if op.name == "arith.ori" else values.both)(a.value, b.value)
        else:
            value = values.strict(lambda x, y: logic.iff(x, not_(y)), a.value, b.value)
    else:
        wide = any_of(a.wide, b.wide)
        value = values.strict(_MODULAR[op.name], promoted(a, wide), promoted(b, wide))
        if machine.reading.sizes is not None:
            value = value._replace(term=machine.reading.sizes.whole(value.term))
        if op.name == "arith.subi":
            value = value._replace(term=_telescoped(machine, as_remainder(value.term)))
        if op.name == "arith.xori" and (swapped := _swapped(a, b)):
            return swapped._replace(value=Value(swapped.term, any_of(value.bad, swapped.value.bad)))
    return with_sign_changed(op, a, b, _result(value, a, b))


@handles(*_EXTREMES)
def extreme(machine: Machine, op: Op, a: Tile, b: Tile) -> Tile:
    pick = partial(segments.later, machine) if op.name == "arith.maxsi" else _EXTREMES[op.name]
    value = values.strict(pick, *_views(machine, op, a, b, op.name.endswith("si")))
    if a.term.sort is Sort.BOOL:
        value = Value(logic.ne(value.term, 0), value.bad)
    return _result(value, a, b)


@handles("arith.divsi", "arith.remsi", "arith.divui", "arith.remui")
def divide(machine: Machine, op: Op, a: Tile, b: Tile) -> Tile:
    if a.term.sort is Sort.BOOL:
        raise machine.unsupported("division of booleans")
    x, y = _views(machine, op, a, b, op.name.endswith("si"))
    quotient = "div" in op.name
    plain = all_of(le(0, x.term), lt(0, y.term))
    if not machine.probing and machine.context.proves(plain):
        value = values.strict(ints.div if quotient else ints.mod, x, y)
        is_cut = any(t.op == "size" and t.args[0].op == "max" for t in x.term.args)
        if is_cut or any(g.op != "const" for g, _ in shared_factors(x.term, y.term)):
            # It will be cancelled in addresses, so masks should have the same form.
            value = value.map(machine.context.simplify)
    else:
        value = values.strict(logic.truncated_div if quotient else logic.truncated_mod, x, y)
        least = -(2 ** (op.operand_types[0].bits - 1))
        overflows = all_of(le(x.term, least), eq(y.term, -1))
        value = values.tainted(value, any_of(eq(y.term, 0), overflows))
    return _result(value, a, b)


@handles("arith.shli", "arith.shrsi", "arith.shrui")
def shift(machine: Machine, op: Op, a: Tile, b: Tile) -> Tile:
    bits = op.operand_types[0].bits
    if bits == 1:
        raise machine.unsupported("a shift of booleans")
    if op.name == "arith.shli":
        x = promoted(a, any_of(a.wide, b.wide))
    else:
        x = _views(machine, op, a, b, op.name == "arith.shrsi")[0]
    amount = checked(machine, b, bits)
    first, last = (int(min(max(end, 0), bits - 1)) for end in (amount.term.lo, amount.term.hi))
    term = ints.ZERO
    for n in range(last, first - 1, -1):
        shifted = x.term * 2**n if op.name == "arith.shli" else x.term // 2**n
        term = shifted if n == last else logic.ite(eq(amount.term, n), shifted, term)
    bad = any_of(x.bad, amount.bad, not_(logic.below(amount.term, bits)))
    return _result(Value(term, bad), a, b)


@handles("tt.mulhiui")
def multiply_high(machine: Machine, op: Op, a: Tile, b: Tile) -> Tile:
    modulus = 2 ** op.operand_types[0].bits
    value = values.strict(lambda x, y: x * y // modulus, *_views(machine, op, a, b, False))
    return _result(value, a, b)


@handles("arith.cmpi")
def compare(machine: Machine, op: Op, a: Tile, b: Tile) -> Tile:
    predicate = op.attributes["predicate"]
    if predicate < 2:
        # Equality has no sign. Narrow types are often unsigned, and wide ones seldom.
        views = _views(machine, op, a, b, op.operand_types[0].bits >= 32)
        value = values.strict(logic.ne if predicate else eq, *views)
    else:
        value = values.strict(
            _ORDERS[(predicate - 2) % 4], *_views(machine, op, a, b, predicate < 6)
        )
    return _result(value, a, b)


@handles("math.absi")
def absolute(machine: Machine, op: Op, a: Tile) -> Tile:
    view = checked(machine, a, op.operand_types[0].bits)
    return a.holding(values.strict(lambda x: ints.maximum(x, -x), view))


@handles("arith.extsi", "arith.extui")
def extend(machine: Machine, op: Op, a: Tile) -> Tile:
    bits = op.operand_types[0].bits
    value = _extended(machine, a, bits) if op.name == "arith.extsi" else unsigned(a, bits)
    return Tile(value, a.shape)


@handles("arith.trunci")
def truncate(machine: Machine, op: Op, a: Tile) -> Value:
    if op.result_types[0].bits == 1:
        return Value(eq(a.term % 2, 1), a.value.bad)
    return a.value


@handles("arith.select")
def select(machine: Machine, op: Op, condition: Tile, a: Tile, b: Tile) -> Tile:
    if not isinstance(a, Tile):
        raise machine.unsupported("a selection between descriptors")
    return choose(condition.value, a, b)


@handles("tt.addptr")
def add_pointer(machine: Machine, op: Op, pointer: Tile, offset: Tile) -> Tile:
    bits = op.operand_types[1].bits
    step = offset.value if bits == 64 else _extended(machine, offset, bits)
    if bits == 32:  # as an i64 it would be added modulo 2 ** 64, like the address itself
        step = values.tainted(offset.value, all_of(not_(offset.wide), not_(fits(offset.term, 32))))
    return pointer.holding(values.strict(ints.add, pointer.value, step))
