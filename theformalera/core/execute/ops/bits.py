"""Casts that keep the bits, and the integer operations that change only a float's sign."""

from __future__ import annotations

from theformalera import dtypes
from theformalera.core.execute.machine import Machine, garbage, handles
from theformalera.core.terms import bits, reals
from theformalera.core.terms import values as v
from theformalera.core.terms.core import Sort, Term
from theformalera.core.terms.logic import FALSE, TRUE, not_
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Tile, lanes
from theformalera.core.triton.ir import Op, Type


@handles("arith.bitcast", "tt.bitcast")
def bitcast(machine: Machine, op: Op, a: Tile) -> Tile | list[Value]:
    source, target = op.operand_types[0], op.result_types[0]
    if source.pointer:
        # Offsets count elements, so the size must stay. An access checks the type itself.
        if source.bytes != target.bytes:
            raise machine.unsupported("a cast between pointers to elements of different sizes")
        return a
    return reinterpreted(machine, a, source, target) or garbage(op)


def reinterpreted(machine: Machine, a: Tile, source: Type, target: Type) -> Tile | None:
    """The same bits as another type of their size, or None if nothing is known of that."""
    if source.element == target.element:
        return a
    if source.element in dtypes.OF_IR and not target.is_float:
        return _to_bits(machine, a, source.element)
    if a.bits_of is not None and target.element == a.bits_type:
        return Tile(v.tainted(a.bits_of, a.value.bad), a.shape)
    if a.value.bad is not TRUE:
        if target.element in dtypes.OF_IR and not source.is_float:
            return Tile(
                v.tainted(_from_bits(machine, a.term, target.element), a.value.bad), a.shape
            )
        machine.give_up(f"reading the bits of {source.element} as {target.element}")
    return None


def _to_bits(machine: Machine, a: Tile, element: str) -> Tile:
    """A zero may have either sign."""
    zero_sign = Value(reals.positive(v.arbitrary(*a.value, *lanes(a.shape), stem=v.ZERO_SIGN)))
    zero = v.real(0)
    negative = v.either(v.less(a.value, zero), v.both(v.equal(a.value, zero), zero_sign))
    machine.suspect("the sign bit of -0.0 is set", v.equal(a.value, zero).term)
    sized = not machine.reading.rounded
    term = bits.encoded(a.value, dtypes.OF_IR[element], negative.term, sized)
    return Tile(Value(term, negative.bad), a.shape, bits_of=a.value, bits_type=element)


def _from_bits(machine: Machine, term: Term, element: str) -> Value:
    def simplify(part: Term) -> Term:
        part = machine.context.simplify(part)
        never = part.sort is Sort.BOOL and machine.context.proves(
            not_(part), hard=bool(part.height)
        )
        return FALSE if never else part

    return bits.decoded(term, dtypes.OF_IR[element], (lambda t: t) if machine.probing else simplify)


def with_sign_changed(op: Op, a: Tile, b: Tile, result: Tile) -> Tile:
    """The result of a bitwise operation. It is a float's bits too if only their sign was hit."""
    for x, mask in ((a, b), (b, a)):
        if x.bits_of is not None and mask.term.op == "const":
            sign = 2 ** (op.result_types[0].bits - 1)
            changed = {
                ("arith.andi", sign - 1): v.absolute(x.bits_of),
                ("arith.xori", sign): v.neg(x.bits_of),
                ("arith.ori", sign): v.neg(v.absolute(x.bits_of)),
            }.get((op.name, mask.term.data % (2 * sign)))
            return result._replace(bits_of=changed, bits_type=x.bits_type)
    return result
