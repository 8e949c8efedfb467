"""Runs a program in its own float types: every result is rounded, and no multiply-add is fused.

Library functions are rounded correctly, a sum is a balanced tree, and a dot rounds only its total.
A GPU may differ from those in the last bits.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from theformalera.core.hardware import gpu
from theformalera.core.triton import constants
from theformalera.core.triton.ir import Module, Op, Type
from theformalera.errors import Place
from theformalera.refute.execute import reductions, rounding
from theformalera.refute.execute.machine import Choices, Machine, Scope, Values
from theformalera.refute.execute.rounding import dtype_of
from theformalera.refute.execute.slices import LOADS, Depth
from theformalera.refute.state.memory import Memory
from theformalera.refute.tiles import Array, Budget, ConcreteTile, Row, worst

_DOT_STEP = 16
"""How many products a tensor core adds before it rounds to an fp16 accumulator."""
_ROUNDED = (
    "math.",
    "tt.extern_",
    "tt.precise_sqrt",
    "arith.remf",
    "arith.sitofp",
    "arith.uitofp",
    "tt.dot_scaled",
)
_WITHOUT_SUBNORMALS = {
    *(f"math.{name}" for name in ("floor", "ceil", "erf")),
    *(f"__nv_{name}f" for name in ("floor", "ceil", "erf", "tanh", "expm1", "log1p")),
}
"""In fp32 on NVIDIA's GPUs, these take a subnormal operand for 0."""


class Step(NamedTuple):
    """An operation, and the user's line that ran it. A helper's operations serve several lines."""

    op: Op
    place: Place | None


Observer = Callable[[Step, str, Values, Array, Array], Array]
"""Given a step, its type, its operands, and its exact and rounded results, it picks the result."""


def is_tf32(op: Op) -> bool:
    return op.operand_types[0].element == "f32" and op.attributes.get("inputPrecision") == 0


class TypedMachine(Machine):
    def __init__(
        self,
        module: Module,
        grid: tuple[int, ...],
        memory: Memory,
        reading: Choices,
        depth: Depth,
        observer: Observer | None = None,
    ) -> None:
        super().__init__(module, grid, memory, reading, depth)
        self.observer = observer

    def run(self, program: tuple[int, ...], arguments: Values, budget: Budget) -> None:
        kinds = self.module.functions[self.module.entry][0].types
        with np.errstate(all="ignore"):
            held = [_held(x, kind) for x, kind in zip(arguments, kinds, strict=True)]
        super().run(program, held, budget)

    def apply(self, op: Op, scope: Scope, operands: Values) -> Any:
        if not op.result_types or not op.result_types[0].is_float:
            return super().apply(op, scope, operands)
        if op.name in _ROWS:
            return _ROWS[op.name](self, op, *operands)
        if op.name == "tt.reduce" and reductions.is_sum(self.module, op):
            return [_sum(self, op, *reductions.leading(op, operands))]
        if (
            op.attributes.get("symbol", op.name) in _WITHOUT_SUBNORMALS
            and not gpu().is_amd
            and op.result_types[0].bytes == 4
        ):
            operands = [ConcreteTile(rounding.flushed(x.data), x.taint) for x in operands]
        result = super().apply(op, scope, operands)
        if op.name.startswith(_ROUNDED):
            operands = [result] if op.name == "tt.dot_scaled" else operands
            return self.rounded(op, result.data, operands)
        if op.name == "arith.constant":
            result = self.constants[op] = _held(result, op.result_types[0])
        derived = op.name in LOADS and result.slack is not None
        return _held(result, op.result_types[0]) if derived else result

    def rounded(
        self,
        op: Op,
        exact: Array,
        operands: Values,
        kind: Type | None = None,
        change: Callable[[Array], Array] | None = None,
    ) -> ConcreteTile:
        """An operation's result: the nearest value of its type, unless a `change` is given."""
        dtype = dtype_of(kind or op.result_types[0])
        data = rounding.nearest(exact, dtype) if change is None else change(exact)
        if self.observer is not None:
            given = [x.data for x in operands]
            data = self.observer(Step(op, self.place), dtype, given, exact, data)
        return ConcreteTile(data, worst(*(x.taint for x in operands)))

    def added(self, op: Op, kind: Type, a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
        return self.rounded(op, a.data + b.data, (a, b), kind)

    def explained(self, result: ConcreteTile, name: str, operands: Values = ()) -> ConcreteTile:
        return result

    def note_cut_off(self, *operands: ConcreteTile) -> None:
        pass


def _held(x: ConcreteTile, kind: Type) -> ConcreteTile:
    return ConcreteTile(rounding.nearest(x.data, dtype_of(kind)), x.taint) if kind.is_float else x


def _arithmetic(function: Callable[..., Array]) -> Row:
    return lambda m, op, a, b: m.rounded(op, function(a.data, b.data), (a, b))


def _flushing(function: Callable[[Array], Array]) -> Row:
    """For a function that fp32 computes by an instruction without subnormals."""

    def row(m: TypedMachine, op: Op, x: ConcreteTile) -> ConcreteTile:
        def approximate(_: Array) -> Array:
            return rounding.flushed(rounding.nearest(function(rounding.flushed(x.data)), "fp32"))

        change = approximate if op.result_types[0].element == "f32" else None
        return m.rounded(op, function(x.data), (x,), change=change)

    return row


def _cast(m: TypedMachine, op: Op, x: ConcreteTile) -> ConcreteTile:
    def change(data: Array) -> Array:
        if constants.is_bf16_literal(op) and any(x is other for other in m.constants.values()):
            data = np.full(data.shape, constants.in_bf16(data.item()))
        return rounding.cast(op, data)

    return m.rounded(op, x.data, (x,), change=change)


def _extreme(function: Callable[..., Array], sign: int) -> Row:
    def row(m: TypedMachine, op: Op, a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
        # Of two zeros, -0.0 is the lesser.
        zero = sign * (sign * a.data + sign * b.data)
        data = np.where((a.data == 0) & (b.data == 0), zero, function(a.data, b.data))
        return ConcreteTile(data, worst(a.taint, b.taint))

    return row


def _sum(m: TypedMachine, op: Op, x: ConcreteTile) -> ConcreteTile:
    data = x.data
    while (half := len(data) // 2) > 0:
        m.budget.spend(1 + (data.size >> 12))
        data = m.added(op, op.result_types[0], *map(ConcreteTile, (data[:half], data[half:]))).data
    return ConcreteTile(data[0], None if x.taint is None else x.taint.max(0))


def _dot(
    m: TypedMachine, op: Op, a: ConcreteTile, b: ConcreteTile, total: ConcreteTile
) -> ConcreteTile:
    a, b = (x.full(kind.shape) for x, kind in zip((a, b), op.operand_types, strict=False))
    m.budget.spend(a.data.size * b.data.shape[-1] // 60_000)
    if is_tf32(op):
        shortened = partial(rounding.truncated, form=rounding.TF32)
        a, b = (m.rounded(op, x.data, (x,), change=shortened) for x in (a, b))
    sides = ((a.taint, -1), (b.taint, -2))
    taint = worst(*(None if t is None else t.max(axis, keepdims=True) for t, axis in sides))
    # Some BLAS libraries skip zeros, and so lose 0 * NaN.
    finite = np.isfinite(a.data.sum() + b.data.sum())
    product = np.matmul if finite else partial(np.einsum, "...ik,...kj->...ij")
    depth = a.data.shape[-1]
    step = _DOT_STEP if op.result_types[0].element == "f16" else depth
    for k in range(0, depth, step):
        part = product(a.data[..., k : k + step], b.data[..., k : k + step, :])
        total = m.added(op, op.result_types[0], total, ConcreteTile(part, taint))
    return total


_ROWS: dict[str, Row] = {
    "arith.addf": _arithmetic(operator.add),
    "arith.subf": _arithmetic(operator.sub),
    "arith.mulf": _arithmetic(operator.mul),
    "arith.divf": _arithmetic(operator.truediv),
    "tt.precise_divf": _arithmetic(operator.truediv),
    "arith.truncf": _cast,
    "tt.fp_to_fp": _cast,
    "arith.maxnumf": _extreme(np.fmax, 1),
    "arith.minnumf": _extreme(np.fmin, -1),
    "arith.maximumf": _extreme(np.maximum, 1),
    "arith.minimumf": _extreme(np.minimum, -1),
    "math.exp2": _flushing(np.exp2),
    "math.sqrt": _flushing(np.sqrt),
    "math.rsqrt": _flushing(lambda x: 1 / np.sqrt(x)),
    "tt.dot": _dot,
}
