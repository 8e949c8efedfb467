"""Arithmetic over the reals, libdevice, and casts."""

from __future__ import annotations

import re
from collections.abc import Callable
from fractions import Fraction
from functools import partial

from theformalera import dtypes
from theformalera.core.execute import precision
from theformalera.core.execute.machine import Machine, handles, not_understood
from theformalera.core.execute.ops import offsets
from theformalera.core.execute.ops.integers import checked
from theformalera.core.hardware import gpu
from theformalera.core.terms import fp8, functions, logic, reals
from theformalera.core.terms import values as v
from theformalera.core.terms.functions import UNARY
from theformalera.core.terms.logic import FALSE, TRUE, any_of, not_
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Tile, fits, unsigned
from theformalera.core.triton.compiler import libdevice_symbol
from theformalera.core.triton.ir import Op

_remainder = partial(functions.remainder, "trunc")


def _cube_root(a: Value) -> Value:
    size = v.power(v.absolute(a), Fraction(1, 3))
    return v.select(v.less(a, v.real(0)), v.neg(size), size)


def _fused(a: Value, b: Value, c: Value) -> Value:
    return v.add(v.mul(a, b), c)


def _clamp(x: Value, lo: Value, hi: Value) -> Value:
    # Triton leaves the result undefined where the bounds cross.
    crossed = v.less(hi, lo)
    return v.tainted(v.minimum(v.maximum(x, lo), hi), crossed.term)


_ROUNDING = ("arith.addf", "arith.subf", "arith.mulf", "math.fma")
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
    "copysign": functions.copysign,
    "nearbyint": UNARY["rint"],
    "saturate": lambda a: _clamp(a, v.real(0), v.real(1)),
    "sinpi": lambda a: UNARY["sin"](v.mul(a, Value(reals.PI))),
    "cospi": lambda a: UNARY["cos"](v.mul(a, Value(reals.PI))),
    "cbrt": _cube_root,
    "llrint": lambda a: v.to_int(UNARY["rint"](a)),
    "llround": lambda a: v.to_int(UNARY["round"](a)),
    "isnan": lambda a: v.to_int(Value(FALSE, a.bad)),
    "isinf": lambda a: v.to_int(v.equal(v.absolute(a), v.PLUS_INF)),
    "finite": lambda a: v.to_int(v.negate(v.equal(v.absolute(a), v.PLUS_INF))),
}
"""By name, less libdevice's marks of speed, width and rounding, which are all outside the claim."""


@handles(*_OPERATIONS)
def arithmetic(machine: Machine, op: Op, *operands: Tile) -> Value:
    result = _OPERATIONS[op.name](*(tile.value for tile in operands))
    if op.name in ("arith.addf", "arith.subf", "math.fma") and op.result_types[0].bytes > 1:
        result = offsets.rounded(machine, op, result)
    return _held(machine, op, result) if op.name in _ROUNDING else result


def _held(machine: Machine, op: Op, value: Value) -> Value:
    """The value in the type of the operation's result. Only a type of 8 bits changes it."""
    kind = op.result_types[0]
    if kind.bytes > 1:
        return value
    if kind.element not in dtypes.OF_IR or op.attributes.get("rounding") == 0:
        raise machine.unsupported(f"rounding to {kind.element} in this way")
    dtype = dtypes.OF_IR[kind.element]
    if gpu().is_amd:  # Triton does these casts in software there, and not all of them saturate.
        largest = reals.const(int(dtypes.FORMATS[dtype].largest))
        beyond = reals.lt(largest, value.term), reals.lt(value.term, reals.neg(largest))
        value = v.tainted(value, any_of(value.infinite, *beyond))
    return fp8.saturated(value, dtype)


@handles("arith.divf", "tt.precise_divf")
def divide(machine: Machine, op: Op, a: Tile, b: Tile) -> Value:
    precision.check_quotient(machine, a.term, b.term)
    return v.div(a.value, b.value)


def libdevice_name(op: Op) -> str | None:
    """The entry of `LIBDEVICE` for an external function of floats."""
    symbol = libdevice_symbol(op)
    if not symbol.startswith("__nv_") or not any(t.is_float for t in op.operand_types[:1]):
        return None
    stem = re.sub(r"^__nv_(fast_)?|(_ieee)?_r[nzdu]$", "", symbol)
    forms = (stem, re.sub("[fd]$", "", stem))
    names = [*forms, *(re.sub("^[fd]", "", form) for form in forms)]
    return next((n for n in names if n in LIBDEVICE), None)


@handles("tt.extern_elementwise")
def external(machine: Machine, op: Op, *operands: Tile) -> list[Value]:
    symbol = op.attributes["symbol"]
    if name := libdevice_name(op):
        result = LIBDEVICE[name](*(tile.value for tile in operands))
        if name == "copysign":
            machine.suspect("copysign sees the sign of -0.0", reals.is_zero(operands[1].term))
        if "fast_pow" in symbol:  # it goes through a logarithm
            result = v.tainted(result, not_(reals.positive(operands[0].term)))
        return [result]
    if not op.attributes.get("pure"):
        raise machine.unsupported(f"the external function {symbol}")
    return not_understood(machine, op, f"the external function {symbol}", *operands)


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
    return _held(machine, op, precision.narrowed(machine, a.value, op))


@handles("arith.sitofp", "arith.uitofp")
def to_float(machine: Machine, op: Op, a: Tile) -> Value:
    bits = op.operand_types[0].bits
    whole = checked(machine, a, bits) if op.name == "arith.sitofp" else unsigned(a, bits)
    return _held(machine, op, v.to_real(whole))


@handles("arith.fptosi", "arith.fptoui")
def to_integer(machine: Machine, op: Op, a: Tile) -> Value:
    bits, result = op.result_types[0].bits, v.to_int(a.value)
    if bits == 1:
        raise machine.unsupported("a cast from a float to one bit")
    held = (
        fits(result.term, bits) if op.name == "arith.fptosi" else logic.below(result.term, 2**bits)
    )
    return v.tainted(result, not_(held))
