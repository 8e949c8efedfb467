"""How the operands of `tt.dot_scaled` are laid out."""

from __future__ import annotations

from typing import NamedTuple

from theformalera.core.triton.ir import Op
from theformalera.errors import Unsupported

E2M1 = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)
"""The size that the low three bits of an fp4 code stand for. The fourth is the sign."""


class Side(NamedTuple):
    """One factor. Its scales are always [..., rows or columns, groups along K]."""

    depth: int
    """Which of its last two axes is K."""
    packed: int | None
    """The axis along which each byte holds two fp4 codes, the first in its low bits."""
    scale: int | None
    """Which operand holds its scales: e8m0 bytes, or floats."""


def sides(op: Op) -> tuple[Side, Side]:
    """Triton scales an fp16 operand in fp16, where most scales overflow, so that is refused."""
    has_left, has_right = op.attributes["operandSegmentSizes"][3:]
    if (has_left or has_right) and any(t.element == "f16" for t in op.operand_types[:2]):
        raise Unsupported("tl.dot_scaled with scales and an fp16 operand", op.place)

    def side(n: int, name: str, scale: int | None) -> Side:
        depth = -1 - n
        along = depth if op.attributes.get(f"{name}_k_pack", True) else -3 - depth
        return Side(depth, None if op.operand_types[n].is_float else along, scale)

    return side(0, "lhs", 3 if has_left else None), side(
        1, "rhs", 3 + has_left if has_right else None
    )
