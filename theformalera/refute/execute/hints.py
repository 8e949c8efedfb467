"""Checks what a kernel promises the compiler, and its device assertions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from theformalera.core.triton.ir import Op
from theformalera.core.triton.runs import runs
from theformalera.refute.execute.casts import element_bytes
from theformalera.refute.tiles import SERIOUS, UNSURE, Array, ConcreteTile, Row, first
from theformalera.results import Reason

if TYPE_CHECKING:
    from theformalera.refute.execute.machine import Machine

FUNCTIONS = {
    "tt.divisibility": "tl.multiple_of",
    "tt.contiguity": "tl.max_contiguous",
    "tt.constancy": "tl.max_constancy",
}
NAMES = frozenset(FUNCTIONS)


def _along(name: str, data: Array, clean: Array, n: int) -> str | None:
    """How groups of `n` lanes along the last axis fail to be consecutive or equal, if they do."""
    pair = clean[..., 1:] & clean[..., :-1] & (np.arange(1, data.shape[-1]) % n != 0)
    wrong = pair & (np.diff(data) != (name == "tt.contiguity"))
    if not wrong.any():
        return None
    return "{} is followed by {}".format(*first(wrong, data[..., :-1], data[..., 1:]))


def _indivisible(data: Array, clean: Array, n: int, unit: int, seen: Sequence[int]) -> str | None:
    """The promise is only about values that continue no run which the compiler may see."""
    wrong = clean & (data * unit % n != 0)
    for axis in range(data.ndim):
        lanes, usable = np.moveaxis(data, axis, -1), np.moveaxis(clean, axis, -1)
        starts = np.arange(1, lanes.shape[-1]) % seen[axis] == 0
        np.moveaxis(wrong, axis, -1)[..., 1:] &= starts | usable[..., :-1] & (np.diff(lanes) != 1)
    noun = "the byte offset" if unit > 1 else "the value"
    return f"{noun} is {first(wrong, data)[0] * unit}" if wrong.any() else None


def broken(
    name: str, data: Array, clean: Array, sizes: list[int], unit: int, seen: Sequence[int] = ()
) -> str | None:
    """How a hint fails in the `clean` lanes, if it does. `unit` is a pointer's element size.

    `seen` bounds the runs that the compiler sees along each axis.
    """
    clean = np.broadcast_to(clean, data.shape)
    for axis, n in ((axis, n) for axis, n in enumerate(sizes) if n > 1):
        if name == "tt.divisibility":
            how = _indivisible(data, clean, n, unit, seen or data.shape)
        else:
            how = _along(name, np.moveaxis(data, axis, -1), np.moveaxis(clean, axis, -1), n)
        if how:
            return f"{FUNCTIONS[name]}(..., {n}) is false: {how}"
    return None


def check(m: Machine, op: Op, tile: ConcreteTile) -> None:
    """Check the hints that are attached to an operation's result."""
    kind = op.result_types[0]
    if kind.is_float or tile.data.ndim != len(kind.shape):
        return
    data = np.broadcast_to(tile.data, kind.shape or (1,)).astype(np.int64)
    clean = True if tile.taint is None else tile.taint < SERIOUS
    for name in sorted(NAMES.intersection(op.attributes)):
        sizes = np.broadcast_to(op.attributes[name], data.ndim).tolist()
        seen = [run.most for run in runs(m.module, m.round_arguments).get(op, ())]
        unit = element_bytes(kind) if kind.pointer else 1
        if how := broken(name, data, clean, sizes, unit, seen):
            raise m.fail(Reason.ASSERTION, how)


def _holds(m: Machine, op: Op, condition: ConcreteTile) -> None:
    false = ~condition.data
    if condition.taint is not None:
        false = false & (condition.taint < UNSURE)
    if false.any():
        if condition.taint is not None:
            m.rely_on(np.where(false, condition.taint, 0), "an assertion")
        message = op.attributes.get("message")
        what = "tl.assume" if message is None else f"the device assertion {message!r}"
        raise m.fail(Reason.ASSERTION, f"the condition of {what} is false")


ROWS: dict[str, Row] = {"tt.assert": _holds, "llvm.intr.assume": _holds}
