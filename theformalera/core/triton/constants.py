"""The number that Triton makes of a float literal, which is not always the nearest of its type."""

from __future__ import annotations

import re
from functools import cache

from theformalera import dtypes
from theformalera.core.triton.compiler import context
from theformalera.core.triton.ir import Op

_BF16 = dtypes.FORMATS["bf16"]


def is_bf16_literal(op: Op) -> bool:
    """Whether this cast of a constant is how a literal becomes bf16."""
    return (op.operand_types[0].element, op.result_types[0].element) == ("f64", "bf16")


@cache
def in_bf16(literal: float) -> float:
    """Releases up to 3.9 at least keep six decimal places, so 1e-8 becomes 0."""
    from triton._C.libtriton import ir

    if not abs(literal) < 1 or _BF16.nearest(round(literal, 6)) == _BF16.nearest(literal):
        return literal
    made = context()
    builder = ir.builder(made)
    module, kind = builder.create_module(), builder.get_function_ty([], [])
    function = builder.get_or_insert_function(module, "literal", kind, "public", False)
    module.push_back(function)
    builder.set_insertion_point_to_start(function.add_entry_block())
    builder.get_bf16(literal)
    builder.ret([])
    return _BF16.nearest(float(re.findall(r"arith.constant (\S+)", str(module))[0]))
