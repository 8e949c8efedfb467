"""The storage types that annotations and specs may name."""

from __future__ import annotations

import math
from typing import NamedTuple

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
COMPLEX = {"complex64": "fp32", "complex128": "fp64"}
"""The type of each one's parts. Only a function's inputs may have these."""
OF_IR = dict(zip(("f64", "f32", "f16", "bf16", "f8E4M3FN", "f8E5M2"), FLOATS, strict=True))
"""Each float type, by its name in Triton's IR."""
FP8 = ("fp8e4m3", "fp8e5m2")


class Format(NamedTuple):
    """Which numbers a float type holds."""

    digits: int
    """Binary digits, the leading one included."""
    normal: float
    """The least positive value that has all its digits."""
    largest: float

    @property
    def least(self) -> float:
        """The least positive value."""
        return self.step(0.0)

    def step(self, number: float) -> float:
        """The distance between neighbouring values, just above this size."""
        return math.ldexp(1, math.frexp(max(abs(number), self.normal))[1] - self.digits)

    def nearest(self, number: float) -> float:
        """Round half to even, as if there were no largest value."""
        if abs(number) > 1e308:
            return number
        return round(number / self.step(number)) * self.step(number)


FORMATS = {
    "fp64": Format(53, 2.0**-1022, 1.7976931348623157e308),
    "fp32": Format(24, 2.0**-126, 2.0**128 - 2.0**104),
    "fp16": Format(11, 2.0**-14, 65504.0),
    "bf16": Format(8, 2.0**-126, 2.0**128 - 2.0**120),
    "fp8e4m3": Format(4, 2.0**-6, 448.0),
    "fp8e5m2": Format(3, 2.0**-14, 57344.0),
}
