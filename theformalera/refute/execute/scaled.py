"""The factors of `tl.dot_scaled`, unpacked and scaled."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from theformalera.core.triton import scaled
from theformalera.core.triton.ir import Op
from theformalera.refute.execute import floats
from theformalera.refute.tiles import ConcreteTile

_VALUES = np.array([*scaled.E2M1, *(-size for size in scaled.E2M1)])


def _unpacked(x: ConcreteTile, axis: int) -> ConcreteTile:
    twice = x.map(lambda a: np.repeat(a, 2, axis))
    shifts = (np.arange(twice.data.shape[axis]) % 2 * 4).reshape(-1, *[1] * (-1 - axis))
    return ConcreteTile(_VALUES[twice.data >> shifts & 15], twice.taint)


def _scales(x: ConcreteTile, depth: int, size: int) -> ConcreteTile:
    if x.data.dtype != np.float64:
        byte = x.data & 255
        x = ConcreteTile(np.where(byte == 255, np.nan, np.ldexp(1.0, byte - 127)), x.taint)
    return x.map(lambda a: np.repeat(a, size // a.shape[-1], -1).swapaxes(-1, depth))


def factors(op: Op, operands: Sequence[ConcreteTile]) -> list[ConcreteTile]:
    whole = [x.full(kind.shape) for x, kind in zip(operands, op.operand_types, strict=True)]
    found = []
    for x, (depth, packed, scale) in zip(whole, scaled.sides(op), strict=False):
        x = x if packed is None else _unpacked(x, packed)
        if scale is not None:
            x = floats.mul(x, _scales(whole[scale], depth, x.data.shape[depth]))
        found.append(x.full(x.data.shape))
    return found
