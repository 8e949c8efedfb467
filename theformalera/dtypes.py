"""The storage types that annotations and specs may name."""

from __future__ import annotations

FLOATS = ("fp64", "fp32", "fp16", "bf16", "fp8e4m3", "fp8e5m2")

INTEGERS: dict[str, tuple[int, int]] = {
    "i64": (-(2**63), 2**63 - 1),
    "i32": (-(2**31), 2**31 - 1),
    "i16": (-(2**15), 2**15 - 1),
    "i8": (-128, 127),
    "u8": (0, 255),
    "bool": (0, 1),
}
"""The least and greatest value of each integer type. A `bool` is stored as 0 or 1."""

ALL = (*FLOATS, *INTEGERS)

BYTES = dict(zip(ALL, (8, 4, 2, 2, 1, 1, 8, 4, 2, 1, 1, 1), strict=True))
TORCH_NAMES = {
    **{f"fp{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    "bf16": "bfloat16",
    "fp8e4m3": "float8_e4m3fn",
    "fp8e5m2": "float8_e5m2",
    "u8": "uint8",
    "bool": "bool",
}
