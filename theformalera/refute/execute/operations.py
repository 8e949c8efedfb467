"""The concrete meaning of each IR operation that computes or rearranges values."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from theformalera.core.triton.compiler import libdevice_symbol
from theformalera.core.triton.ir import Op
from theformalera.errors import Unsupported
from theformalera.refute.execute import floats, integers, scaled
from theformalera.refute.execute.casts import is_address, moved, same, to_float, to_integer
from theformalera.refute.tiles import (
    Array,
    ConcreteTile,
    Row,
    merge,
    ranked,
    select,
    spread,
    unsure,
    worst,
)

if TYPE_CHECKING:
    from theformalera.refute.execute.machine import Machine

_NO_EFFECT = (
    "tt.print",
    "gpu.barrier",
    "ttg.barrier",
    "ttg.local_barrier",
    "tt.grid_dependency_wait",
    "tt.grid_dependency_launch_dependents",
)
_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
_FLOAT_TESTS = (operator.eq, operator.gt, operator.ge, operator.lt, operator.le, operator.ne)


def _bits(op: Op) -> int:
    return op.operand_types[0].bits


def _whole(op: Op, *tiles: ConcreteTile) -> list[ConcreteTile]:
    return [x.full(kind.shape) for x, kind in zip(tiles, op.operand_types, strict=False)]


def _constant(m: Machine, op: Op) -> ConcreteTile:
    tile = m.constants.get(op)
    if tile is None:
        kind, value = op.result_types[0], op.attributes["value"]
        if isinstance(value, list):
            raise Unsupported("a constant tile", m.place)
        if kind.is_float:
            tile = floats.number(m.literal(value))
        else:
            tile = ConcreteTile(
                integers.wrap(np.uint64(int(value) % 2**64).astype(np.int64), kind.bits)
            )
        tile = m.constants[op] = ranked(tile, kind)
    return tile


def _select(
    m: Machine, op: Op, condition: ConcreteTile, a: ConcreteTile, b: ConcreteTile
) -> ConcreteTile:
    if not isinstance(a, ConcreteTile):
        return a if m.decide(condition) else b
    return select(condition, a, b)


def _compare_integers(m: Machine, op: Op, a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
    predicate = op.attributes["predicate"]
    if predicate < 2:
        for x, null in ((a, b), (b, a)):
            if is_address(x) and null.taint is None and not null.data.any():
                return ConcreteTile(np.full(x.data.shape, bool(predicate)))
        return ConcreteTile(
            a.data != b.data if predicate else a.data == b.data, worst(a.taint, b.taint)
        )
    use = integers.signed_use if predicate < 6 else integers.unsigned_use
    return use(_ORDERS[(predicate - 2) % 4], _bits(op), a, b)


def _compare_floats(m: Machine, op: Op, a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
    predicate = op.attributes["predicate"]

    def test(x: Array, y: Array) -> Array:
        unordered = np.isnan(x) | np.isnan(y)
        if predicate in (0, 7, 14, 15):
            return np.where(unordered, predicate >= 14, predicate in (7, 15))
        return np.where(unordered, predicate > 7, _FLOAT_TESTS[(predicate - 1) % 7](x, y))

    m.note_cut_off(a, b)
    return floats.compare(test, a, b)


def _extreme(function: Callable[..., ConcreteTile], drops_nan: bool) -> Row:
    def row(m: Machine, op: Op, a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
        m.note_cut_off(a, b)
        return m.explained(function(a, b, drops_nan), "a maximum or minimum")

    return row


def _clamp(m: Machine, op: Op, x: ConcreteTile, lo: ConcreteTile, hi: ConcreteTile) -> ConcreteTile:
    drops_nan = not op.attributes["propagateNan"]
    m.note_cut_off(x, hi)
    return floats.smaller(floats.larger(x, lo, drops_nan), hi, drops_nan)


def _real(name: str, function: Callable[..., ConcreteTile]) -> Row:
    return lambda m, op, *operands: m.explained(function(*operands), name, operands)


def _function(name: str) -> Row:
    steps = name in floats.STEPPED
    function = (floats.STEPPED if steps else floats.SMOOTH)[name]
    return _real(name, partial(floats.apply, function, steps=steps))


def _shift_right_unsigned(m: Machine, op: Op, a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
    top = b.taint is None and (b.data == _bits(op) - 1).all()
    if a.shadow is not None and not is_address(a) and top:
        zero = ConcreteTile(np.float64(0))
        sign = floats.compare(lambda x, _: np.signbit(x) & (x == x), a.shadow, zero)
        return ConcreteTile(sign.data.astype(np.int64), sign.taint)
    return integers.shift("unsigned", a, b, _bits(op), m.blame)


def _absolute(m: Machine, op: Op, x: ConcreteTile) -> ConcreteTile:
    x = integers.used(x)
    opposite = integers.modular(operator.sub, ConcreteTile(np.int64(0)), x, _bits(op), m.blame)
    return select(ConcreteTile(x.data < 0), opposite, x)


def _add_pointer(m: Machine, op: Op, pointer: ConcreteTile, offset: ConcreteTile) -> ConcreteTile:
    taint = worst(pointer.taint, offset.taint, offset.wrapped)
    return ConcreteTile(pointer.data + integers.signed(offset.data), taint, base=pointer.base)


def _dot(m: Machine, op: Op, a: ConcreteTile, b: ConcreteTile, start: ConcreteTile) -> ConcreteTile:
    a, b = _whole(op, a, b)
    m.budget.spend(a.data.size * b.data.shape[-1] // 20_000)
    if op.result_types[0].is_float:
        return m.explained(floats.add(floats.dot(a, b), start), "tl.dot")
    x, y = (to_float(integers.used(t), t.data) for t in (a, b))
    product = floats.dot(x, y)
    whole = ConcreteTile(product.data.astype(np.int64), product.taint)
    return integers.modular(operator.add, whole, start, op.result_types[0].bits, m.blame)


def _dot_scaled(m: Machine, op: Op, *operands: ConcreteTile) -> ConcreteTile:
    a, b = scaled.factors(op, operands)
    m.budget.spend(a.data.size * b.data.shape[-1] // 20_000)
    return m.explained(floats.add(floats.dot(a, b), operands[2]), "tl.dot_scaled")


def _reshape(m: Machine, op: Op, x: ConcreteTile) -> ConcreteTile:
    return _whole(op, x)[0].map(lambda a: a.reshape(op.result_types[0].shape))


def _gather(m: Machine, op: Op, x: ConcreteTile, index: ConcreteTile) -> ConcreteTile:
    x, index = _whole(op, x, integers.used(index))
    axis = op.attributes["axis"]
    outside = (index.data < 0) | (index.data >= x.data.shape[axis])
    lanes = np.where(outside, 0, index.data)
    result = x.map(lambda a: np.take_along_axis(a, lanes, axis)).tainted(index.taint)
    if outside.any():
        junk = m.garbage(op.result_types[0], "the result of tl.gather at an index outside its tile")
        result = select(ConcreteTile(outside), junk, result)
    return result


def _histogram(
    m: Machine, op: Op, x: ConcreteTile, mask: ConcreteTile | None = None
) -> ConcreteTile:
    bins, data = op.result_types[0].shape[0], spread(x.data, op.operand_types[0].shape)
    counted = (data >= 0) & (data < bins) & (True if mask is None else mask.data)
    taint = worst(x.taint, None if mask is None else mask.taint)
    taint = None if taint is None else taint.max().reshape(1)
    return ConcreteTile(np.bincount(data[counted], minlength=bins), taint)


def _fused(a: ConcreteTile, b: ConcreteTile, c: ConcreteTile) -> ConcreteTile:
    return floats.add(floats.mul(a, b), c)


def _classify(test: Callable[[Array], Array]) -> Row:
    return lambda m, op, x: ConcreteTile(test(x.data).astype(np.int64), x.taint)


def _rounded(m: Machine, op: Op, x: ConcreteTile) -> ConcreteTile:
    name = "round" if "round" in op.attributes["symbol"] else "rint"
    return to_integer(True, m, op, floats.apply(floats.STEPPED[name], x, steps=True))


_LIBDEVICE: dict[str, Row] = {
    **{name: _function(name) for name in (*floats.SMOOTH, *floats.STEPPED)},
    **{name: _real(name, getattr(floats, name)) for name in ("add", "sub", "mul", "div")},
    "divide": _real("div", floats.div),
    "fma": _real("fma", _fused),
    "abs": lambda m, op, x: (
        floats.absolute(x) if op.operand_types[0].is_float else _absolute(m, op, x)
    ),
    "max": _extreme(floats.larger, True),
    "min": _extreme(floats.smaller, True),
    "powi": lambda m, op, x, n: _function("pow")(m, op, x, to_float(n, n.data)),
    "isnan": _classify(np.isnan),
    "isinf": _classify(np.isinf),
    "finite": _classify(np.isfinite),
    "isfinite": _classify(np.isfinite),
    "llrint": _rounded,
    "llround": _rounded,
    "float2int": _rounded,
}


def _extern(m: Machine, op: Op, *operands: ConcreteTile) -> ConcreteTile:
    symbol = libdevice_symbol(op)
    stem = re.sub(r"^__nv_(fast_)?|_rn$", "", symbol)
    # libdevice marks a function's type with a letter before or after its name.
    for name in (stem, stem[:-1], stem[1:], stem[1:-1]):
        if name in _LIBDEVICE and re.fullmatch(f"[fd]?{name}[fd]?", stem):
            if name in ("max", "min") and not op.operand_types[0].is_float:
                break
            return _LIBDEVICE[name](m, op, *operands)
    raise Unsupported(f"the external function {symbol}", m.place)


def _modular(function: Callable[..., Array]) -> Row:
    def row(m: Machine, op: Op, a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
        if a.shadow is not None or b.shadow is not None:
            x, step = (b, a) if function is operator.add and is_address(b) else (a, b)
            if is_address(x) and not is_address(step) and function is not operator.mul:
                return moved(x, step, function(0, 1))
        return integers.modular(function, a, b, _bits(op), m.wraps_in(op))

    return row


def _splat(m: Machine, op: Op, x: ConcreteTile) -> ConcreteTile:
    tile = ranked(x, op.result_types[0])
    if x.shadow is not None and is_address(x):
        tile.shadow = ranked(x.shadow, op.result_types[0])
    return tile


def _divide(function: Callable[..., Array], is_signed: bool) -> Row:
    return lambda m, op, a, b: integers.divide(function, is_signed, a, b, _bits(op), m.blame)


def _use(use: Callable[..., ConcreteTile], function: Callable[..., Array]) -> Row:
    return lambda m, op, a, b: use(function, _bits(op), a, b)


ROWS: dict[str, Row] = {
    "arith.constant": _constant,
    "ub.poison": lambda m, op: unsure(op.result_types[0]),
    "tt.get_program_id": lambda m, op: ConcreteTile(np.int64(m.program[op.attributes["axis"]])),
    "tt.get_num_programs": lambda m, op: ConcreteTile(np.int64(m.grid[op.attributes["axis"]])),
    "tt.make_range": lambda m, op: ConcreteTile(
        np.arange(op.attributes["start"], op.attributes["end"])
    ),
    # Integers
    "arith.addi": _modular(operator.add),
    "arith.subi": _modular(operator.sub),
    "arith.muli": _modular(operator.mul),
    "arith.divsi": _divide(integers.quotient, True),
    "arith.remsi": _divide(np.fmod, True),
    "arith.divui": _divide(operator.floordiv, False),
    "arith.remui": _divide(operator.mod, False),
    "arith.maxsi": _use(integers.signed_use, np.maximum),
    "arith.minsi": _use(integers.signed_use, np.minimum),
    "arith.maxui": _use(integers.unsigned_use, np.maximum),
    "arith.minui": _use(integers.unsigned_use, np.minimum),
    "arith.andi": lambda m, op, a, b: integers.bitwise(operator.and_, a, b),
    "arith.ori": lambda m, op, a, b: integers.bitwise(operator.or_, a, b),
    "arith.xori": lambda m, op, a, b: integers.bitwise(operator.xor, a, b),
    "arith.shli": lambda m, op, a, b: integers.shift("left", a, b, _bits(op), m.wraps_in(op)),
    "arith.shrsi": lambda m, op, a, b: integers.shift("signed", a, b, _bits(op), m.blame),
    "arith.shrui": _shift_right_unsigned,
    "tt.mulhiui": lambda m, op, a, b: integers.unsigned_use(
        partial(integers.high_product, bits=_bits(op)), _bits(op), a, b
    ),
    "math.absi": _absolute,
    "arith.cmpi": _compare_integers,
    "arith.select": _select,
    # Floats
    "arith.addf": _real("+", floats.add),
    "arith.subf": _real("-", floats.sub),
    "arith.mulf": _real("*", floats.mul),
    "arith.divf": _real("/", floats.div),
    "tt.precise_divf": _real("/", floats.div),
    "arith.remf": _function("fmod"),
    "arith.negf": lambda m, op, x: floats.neg(x),
    "math.absf": lambda m, op, x: floats.absolute(x),
    "math.fma": _real("fma", _fused),
    "arith.maxnumf": _extreme(floats.larger, True),
    "arith.minnumf": _extreme(floats.smaller, True),
    "arith.maximumf": _extreme(floats.larger, False),
    "arith.minimumf": _extreme(floats.smaller, False),
    "tt.clampf": _clamp,
    "arith.cmpf": _compare_floats,
    "tt.precise_sqrt": _function("sqrt"),
    **{
        f"math.{name}": _function(name)
        for name in ("exp", "exp2", "log", "log2", "sqrt", "rsqrt", "sin", "cos", "erf", "tanh")
    },
    "math.floor": _function("floor"),
    "math.ceil": _function("ceil"),
    "tt.extern_elementwise": _extern,
    "tt.dot": _dot,
    "tt.dot_scaled": _dot_scaled,
    # Shapes
    "tt.splat": _splat,
    "tt.unsplat": lambda m, op, x: x.map(lambda a: a.reshape(())),
    **dict.fromkeys(("tt.broadcast", "ttg.convert_layout", "gluon.set_auto_layout"), same),
    "tt.expand_dims": lambda m, op, x: x.map(lambda a: np.expand_dims(a, op.attributes["axis"])),
    "tt.trans": lambda m, op, x: _whole(op, x)[0].map(
        lambda a: a.transpose(op.attributes["order"])
    ),
    "tt.reshape": _reshape,
    "tt.cat": lambda m, op, *xs: merge(lambda *a: np.concatenate(a), _whole(op, *xs)),
    "tt.join": lambda m, op, *xs: merge(lambda *a: np.stack(a, -1), _whole(op, *xs)),
    "tt.split": lambda m, op, x: tuple(
        _whole(op, x)[0].map(operator.itemgetter((..., n))) for n in (0, 1)
    ),
    "tt.gather": _gather,
    "tt.histogram": _histogram,
    "tt.addptr": _add_pointer,
    # No effect on one program's values
    **dict.fromkeys(_NO_EFFECT, lambda m, op, *operands: None),
}
