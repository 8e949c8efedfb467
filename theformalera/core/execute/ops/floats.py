"""Arithmetic over the reals, libdevice, and casts."""

from __future__ import annotations

import re
from collections.abc import Callable
from fractions import Fraction
from functools import partial

from theformalera.core.execute import precision
from theformalera.core.execute.machine import Machine, garbage, handles
from theformalera.core.execute.ops.integers import checked
from theformalera.core.terms import functions, logic, reals
from theformalera.core.terms import values as v
from theformalera.core.terms.functions import UNARY
from theformalera.core.terms.logic import FALSE, TRUE, not_
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Tile, fits, unsigned
from theformalera.core.triton.ir import Op

_remainder = partial(functions.remainder, "trunc")


def _copysign(a: Value, b: Value) -> Value:
    return v.select(v.less(b, v.real(0)), v.neg(v.absolute(a)), v.absolute(a))


def _fused(a: Value, b: Value, c: Value) -> Value:
    return v.add(v.mul(a, b), c)


def _clamp(x: Value, lo: Value, hi: Value) -> Value:
    # Triton leaves the result undefined where the bounds cross.
    crossed = v.less(hi, lo)
    return v.tainted(v.minimum(v.maximum(x, lo), hi), crossed.term)


_MATH = "exp exp2 log log2 sqrt rsqrt sin cos erf floor ceil tanh"
_OPERATIONS: dict[str, Callable[..., Value]] = {
    "arith.addf": v.add,
    "arith.subf": v.sub,
    "arith.mulf": v.mul,
    "arith.negf": v.neg,
    "arith.remf": _remainder,
    "arith.maxnumf": v.maximum,
    "arith.maximumf": v.maximum,
    "arith.minnumf": v.minimum,
    "arith.minimumf": v.minimum,
    "math.absf": v.absolute,
    "math.fma": _fused,
    "tt.clampf": _clamp,
    "tt.precise_sqrt": v.sqrt,
    **{f"math.{name}": UNARY[name] for name in _MATH.split()},
}

LIBDEVICE: dict[str, Callable[..., Value]] = {
    **UNARY,
    "add": v.add,
    "sub": v.sub,
    "mul": v.mul,
    "div": v.div,
    "divide": v.div,
    "rcp": UNARY["reciprocal"],
    "fma": _fused,
    "max": v.maximum,
    "min": v.minimum,
    "mod": _remainder,
    "dim": lambda a, b: v.maximum(v.sub(a, b), v.real(0)),
    "pow": functions.raised,
    "powi": lambda a, n: functions.raised(a, v.to_real(n)),
    "hypot": lambda a, b: v.sqrt(v.add(v.mul(a, a), v.mul(b, b))),
    "copysign": _copysign,
    "nearbyint": UNARY["rint"],
    "saturate": lambda a: _clamp(a, v.real(0), v.real(1)),
    "sinpi": lambda a: UNARY["sin"](v.mul(a, Value(reals.PI))),
    "cospi": lambda a: UNARY["cos"](v.mul(a, Value(reals.PI))),
    "cbrt": lambda a: _copysign(v.power(v.absolute(a), Fraction(1, 3)), a),
    "llrint": lambda a: v.to_int(UNARY["rint"](a)),
    "llround": lambda a: v.to_int(UNARY["round"](a)),
    "isnan": lambda a: v.to_int(Value(FALSE, a.bad)),
    "isinf": lambda a: v.to_int(v.equal(v.absolute(a), v.PLUS_INF)),
    "finite": lambda a: v.to_int(v.negate(v.equal(v.absolute(a), v.PLUS_INF))),
}
"""By name, less libdevice's marks of speed, width and rounding, which are all outside the claim."""


@handles(*_OPERATIONS)
def arithmetic(machine: Machine, op: Op, *operands: Tile) -> Value:
    return _OPERATIONS[op.name](*(tile.value for tile in operands))


@handles("arith.divf", "tt.precise_divf")
def divide(machine: Machine, op: Op, a: Tile, b: Tile) -> Value:
    precision.check_quotient(machine, a.term, b.term)
    return v.div(a.value, b.value)


@handles("tt.extern_elementwise")
def external(machine: Machine, op: Op, *operands: Tile) -> list[Value]:
    symbol = op.attributes["symbol"]
    stem = re.sub(r"^__nv_(fast_)?|(_ieee)?_r[nzdu]$", "", symbol)
    forms = (stem, re.sub("[fd]$", "", stem))
    names = [*forms, *(re.sub("^[fd]", "", form) for form in forms)]
    name = next((n for n in names if n in LIBDEVICE), None)
    if name and symbol.startswith("__nv_") and op.operand_types[0].is_float:
        result = LIBDEVICE[name](*(tile.value for tile in operands))
        if "fast_pow" in symbol:  # it goes through a logarithm
            result = v.tainted(result, not_(reals.positive(operands[0].term)))
        return [result]
    if not op.attributes.get("pure"):
        raise machine.unsupported(f"the external function {symbol}")
    machine.give_up(f"the external function {symbol}")
    return garbage(op)


@handles("arith.cmpf")
def compare(machine: Machine, op: Op, a: Tile, b: Tile) -> Value:
    # Ordered and unordered predicates differ only on NaN, where the result is bad anyway.
    x, y, predicate = a.value, b.value, op.attributes["predicate"]
    if predicate in (0, 7, 14, 15):
        return Value(TRUE if predicate in (7, 15) else FALSE, logic.any_of(x.bad, y.bad))
    relation = (predicate - 1) % 7
    if relation in (0, 5):
        result = v.equal(x, y)
    else:
        result = v.less(y, x) if relation in (1, 4) else v.less(x, y)
    return v.negate(result) if relation in (2, 4, 5) else result


@handles("arith.extf", "arith.truncf", "tt.fp_to_fp")
def convert(machine: Machine, op: Op, a: Tile) -> Value:
    precision.check_literal(machine, a.term, op.result_types[0].element)
    return a.value


@handles("arith.sitofp", "arith.uitofp")
def to_float(machine: Machine, op: Op, a: Tile) -> Value:
    bits = op.operand_types[0].bits
    return v.to_real(checked(machine, a, bits) if op.name == "arith.sitofp" else unsigned(a, bits))


@handles("arith.fptosi", "arith.fptoui")
def to_integer(machine: Machine, op: Op, a: Tile) -> Value:
    bits, result = op.result_types[0].bits, v.to_int(a.value)
    if bits == 1:
        raise machine.unsupported("a cast from a float to one bit")
    held = (
        fits(result.term, bits) if op.name == "arith.fptosi" else logic.below(result.term, 2**bits)
    )
    return v.tainted(result, not_(held))


@handles("arith.bitcast", "tt.bitcast")
def bitcast(machine: Machine, op: Op, a: Tile) -> Tile | list[Value]:
    source, target = op.operand_types[0], op.result_types[0]
    if source.pointer:
        # Offsets count elements, so the size must stay. An access checks the type itself.
        if source.bytes != target.bytes:
            raise machine.unsupported("a cast between pointers to elements of different sizes")
        return a
    if source.element == target.element:
        return a
    if source.is_float and not target.is_float:
        # Only the sign bit is modelled.
        half = 2 ** (target.bits - 1)
        rest = reals.floor(v.arbitrary(*a.value)) % half
        negative = v.less(a.value, v.real(0))
        term = logic.ite(negative.term, rest - half, rest)
        return Tile(Value(term, negative.bad), a.shape, bits_of=a.value, bits_type=source.element)
    if a.bits_of is not None and target.element == a.bits_type:
        return [v.tainted(a.bits_of, a.value.bad)]
    if a.value.bad is not TRUE:
        machine.give_up("a float made from its bits")
    return garbage(op)
