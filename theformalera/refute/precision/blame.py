"""Finds the operation at which a witness lost its value, and says what is usually done about it.

The replay is repeated with only its first steps rounded. The step that tips it over is to blame.
"""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import numpy as np

from theformalera import dtypes
from theformalera.core.triton import constants
from theformalera.core.triton.ir import Module, Op
from theformalera.errors import Place
from theformalera.refute.execute import slices
from theformalera.refute.execute.typed import Observer, Step
from theformalera.refute.precision import suspects
from theformalera.refute.tiles import Array

_SIGNS = {"arith.subf": "-", "arith.mulf": "*", "arith.divf": "/", "tt.precise_divf": "/"}
_SIGNS |= dict.fromkeys(("arith.addf", "tt.reduce", "tt.atomic_rmw", "tt.dot"), "+")
_WITHIN = {"tt.reduce": " in a sum", "tt.atomic_rmw": " in an atomic", "tt.dot": " in tl.dot"}
_CASTS = ("arith.truncf", "tt.fp_to_fp", *suspects.TO_FLOAT)
_CANCELLED = 2.0**-7
_FAR = 1e100
_WHOLE = "keep whole numbers in an integer type"


class Loss(Enum):
    OVERFLOW = "overflow"
    UNDERFLOW = "underflow"
    INVALID = "NaN from operands that are not"
    DIGITS = "rounding"
    CANCELLATION = "a sum far smaller than its terms"


class Example(NamedTuple):
    """One lane of one step."""

    weight: float
    dtype: str
    operands: tuple[float, ...]
    result: float


class Cause(NamedTuple):
    text: str
    advice: str
    place: Place | None


def _name(op: Op) -> str:
    symbol = op.attributes.get("symbol", op.name.partition(".")[2])
    return re.sub(r"^__nv_(fast_)?|^precise_|(?<!er)f$", "", symbol)


def _out_of_range(
    step: Step, dtype: str, operands: Sequence[Array], exact: Array, data: Array
) -> tuple[Array, Array]:
    """The lanes that overflow, and those that underflow. float64 itself may have done so."""
    finite = np.logical_and.reduce(np.broadcast_arrays(*map(np.isfinite, operands)))
    grows = "exp" in _name(step.op) or _name(step.op) in ("cosh", "sinh")
    over = np.abs(exact) > dtypes.FORMATS[dtype].largest
    over = over & (np.isinf(data) | (dtype in dtypes.FP8)) & (np.isfinite(exact) | grows)
    return finite & over, finite & (data == 0) & (
        (exact != 0) | (_name(step.op) in ("exp", "exp2"))
    )


@dataclass
class _Recorder:
    """Keeps the plainest example of each loss at each step, in the order that they first ran."""

    steps: dict[Step, dict[Loss, Example]] = field(default_factory=dict)

    def __call__(
        self, step: Step, dtype: str, operands: Sequence[Array], exact: Array, data: Array
    ) -> Array:
        over, under = _out_of_range(step, dtype, operands, exact, data)
        adds = _SIGNS.get(step.op.name) in ("+", "-") and len(operands) == 2
        sizes = np.abs(np.broadcast_arrays(*operands, exact)[:-1], dtype=float)
        lost = np.abs(data - exact) / (sizes.min(0) if adds else 1)
        weights = {
            Loss.OVERFLOW: over / (1 + sizes.max(0)),
            Loss.UNDERFLOW: under * (np.abs(exact) + 1e-300),
            Loss.INVALID: np.isnan(data) & ~np.isnan(sizes).any(0),
            Loss.DIGITS: np.where(over | under, 0, lost),
            Loss.CANCELLATION: adds * (np.abs(exact) <= _CANCELLED * sizes[0]) * sizes[0],
        }
        seen = self.steps.setdefault(step, {})
        for loss, weight in weights.items():
            weight, *arrays = np.broadcast_arrays(np.nan_to_num(weight * 1.0), *operands, data)
            lane = np.argmax(weight)
            if weight.flat[lane] > (seen[loss].weight if loss in seen else 0):
                *given, result = (x.flat[lane].item() for x in arrays)
                seen[loss] = Example(weight.flat[lane], dtype, (*given,), result)
        return data


def _only(rounded: Collection[Step], in_range: Step | None = None) -> Observer:
    """Round these steps alone. One more may round, but never leaves its type's range."""

    def pick(step: Step, dtype: str, operands: Sequence[Array], exact: Array, data: Array) -> Array:
        if step in rounded:
            return data
        over, under = _out_of_range(step, dtype, operands, exact, data)
        # An `exp` can leave float64's range too.
        kept = np.where(
            over, np.clip(exact, -_FAR, _FAR), np.where(under & (exact == 0), 1 / _FAR, exact)
        )
        return np.where(over | under | (step != in_range), kept, data)

    return pick


def is_unrounded_wrong(shows: Callable[[Observer], bool]) -> bool:
    return shows(lambda step, dtype, operands, exact, data: exact)


def cause(shows: Callable[[Observer], bool], modules: Sequence[Module]) -> Cause | None:
    """`shows` replays the witness, and says if it is still one. None if no step is to blame."""
    record = _Recorder()
    shows(record)
    steps = [step for step, seen in record.steps.items() if seen.keys() - {Loss.CANCELLATION}]
    count = bisect.bisect_left(range(len(steps)), True, key=lambda n: shows(_only(steps[:n])))
    if count == 0:
        # It is wrong in float64 too.
        order = (Loss.OVERFLOW, Loss.UNDERFLOW, Loss.INVALID)
        found = ((step, loss) for loss in order for step in steps if loss in record.steps[step])
        return next((_told(s, loss, record.steps[s][loss]) for s, loss in found), None)
    step = steps[count - 1]
    seen = record.steps[step]
    ranges = [loss for loss in (Loss.OVERFLOW, Loss.UNDERFLOW) if loss in seen]
    if ranges and (Loss.DIGITS not in seen or not shows(_only(steps[: count - 1], step))):
        return _told(step, ranges[0], seen[ranges[0]])
    loss = Loss.DIGITS if Loss.DIGITS in seen else Loss.INVALID
    plain = _told(step, loss, seen[loss])
    module = next(m for m in modules if step.op in slices.dependencies(m).home)
    return _magnified(module, step, plain, record) if loss is Loss.DIGITS else plain


def _magnified(module: Module, step: Step, plain: Cause, record: _Recorder) -> Cause:
    """One rounding in fp32 is slight. Name what makes it matter: a difference, or a floor."""
    home = slices.dependencies(module).home

    def follows(op: Op) -> bool:
        return op is step.op or op in home and step.op in suspects.behind(module, op, op.operands)

    if step.op.name in suspects.TO_FLOAT:
        return plain
    if any(op.name in suspects.TO_INTEGER and follows(op) for op in home):
        narrow = suspects.is_narrow(step.op)
        advice = "stay in fp32, or " * narrow + "compute the integer with integer arithmetic"
        return plain._replace(advice=advice)
    differences = [
        (seen[Loss.CANCELLATION], later)
        for later, seen in record.steps.items()
        if Loss.CANCELLATION in seen and follows(later.op)
    ]
    if suspects.is_narrow(step.op) or not differences:
        return plain
    example, later = max(differences, key=lambda pair: pair[0].weight)
    return _told(later, Loss.CANCELLATION, example)


def _shown(x: float, digits: int = 5) -> str:
    whole = isinstance(x, int) or digits > 5 and 2**24 <= abs(x) < 2**64
    return str(int(x)) if whole else "NaN" if x != x else f"{x:.{digits}g}"


def _told(step: Step, loss: Loss, example: Example) -> Cause:
    op, (_, dtype, operands, result) = step.op, example
    digits = 9 if dtype in ("fp32", "fp64") and loss in (Loss.DIGITS, Loss.CANCELLATION) else 5
    given = [_shown(x, digits) for x in operands]
    if op.name in _CASTS or len(given) == 1 and op.name in _SIGNS:
        literal = op.name == "arith.truncf" and op.operand_types[0].element == "f64"
        what = f"{'the literal' if literal else 'the cast of'} {_shown(operands[0], 8)}"
    elif op.name in _SIGNS:
        what = f" {_SIGNS[op.name]} ".join(given) + _WITHIN.get(op.name, "")
    else:
        what = f"{_name(op)}({', '.join(given)})"
    happens = {
        Loss.OVERFLOW: f"saturates {dtype}" if dtype in dtypes.FP8 else f"overflows {dtype}",
        Loss.UNDERFLOW: f"underflows to 0 in {dtype}",
        Loss.INVALID: "gives NaN",
        Loss.DIGITS: f"rounds to {_shown(result, digits)} in {dtype}",
        Loss.CANCELLATION: f"cancels in {dtype}, which leaves only rounding error",
    }
    return Cause(f"{what} {happens[loss]}", _advice(op, loss), step.place)


def _advice(op: Op, loss: Loss) -> str:
    if loss is Loss.CANCELLATION:
        return "subtract first, as in mean((x - mean)^2), or use a form without this difference"
    if loss is Loss.INVALID:
        return "guard this case with tl.where"
    if "exp" in _name(op) and loss is not Loss.DIGITS:
        if loss is Loss.UNDERFLOW:
            return "shift by the true maximum, so that the largest term is exp(0)"
        return "subtract the maximum before exp, or use a form that keeps its operand at most 0"
    if op.name in _CASTS and constants.is_bf16_literal(op):
        return "Triton keeps six decimal places of a bf16 literal, so apply it in tl.float32"
    if op.name in suspects.TO_FLOAT:
        return "cast to tl.float32, or " * suspects.is_narrow(op) + _WHOLE
    if not suspects.is_narrow(op):
        return "use a form that stays within fp32, such as one that clamps or rescales first"
    if op.name in _CASTS:
        return "keep this value in tl.float32"
    adds = _SIGNS.get(op.name) == "+"
    return "accumulate in tl.float32" if adds else "cast the operands to tl.float32 first"
