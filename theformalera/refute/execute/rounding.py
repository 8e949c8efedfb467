"""What each float type makes of a number, as an NVIDIA GPU rounds it. Values stay in float64."""

from __future__ import annotations

import numpy as np

from theformalera import dtypes
from theformalera.core.triton.ir import Op, Type
from theformalera.errors import Unsupported
from theformalera.refute.tiles import Array

_NATIVE = {"fp64": np.float64, "fp32": np.float32, "fp16": np.float16}
TF32 = dtypes.FORMATS["fp32"]._replace(digits=11)


def dtype_of(kind: Type) -> str:
    if kind.element not in dtypes.OF_IR:
        raise Unsupported(f"the type {kind.element}")
    return dtypes.OF_IR[kind.element]


def _unit(x: Array, form: dtypes.Format) -> Array:
    """What the last digit is worth."""
    return np.ldexp(1.0, np.frexp(np.maximum(np.abs(x), form.normal))[1] - form.digits)


def nearest(x: Array, dtype: str) -> Array:
    """Round half to even. A type of 8 bits saturates, and the others overflow to infinity."""
    if dtype in _NATIVE:
        return np.asarray(x).astype(_NATIVE[dtype]).astype(np.float64)
    # ml_dtypes has these types too, but importing it takes longer than most proofs.
    form, x = dtypes.FORMATS[dtype], np.asarray(x, np.float64)
    if dtype in dtypes.FP8:
        x = np.clip(x, -form.largest, form.largest)
    unit = _unit(x, form)
    rounded = np.rint(x / unit) * unit
    return np.where(np.abs(rounded) > form.largest, np.copysign(np.inf, x), rounded)


def truncated(x: Array, form: dtypes.Format) -> Array:
    """Round towards zero, so that nothing finite overflows."""
    unit = _unit(x, form)
    return np.where(np.isinf(x), x, np.clip(np.trunc(x / unit) * unit, -form.largest, form.largest))


def cast(op: Op, x: Array) -> Array:
    """What a cast between float types gives, in its rounding mode."""
    dtype = dtype_of(op.result_types[0])
    to_zero = op.attributes.get("rounding") == 0
    return truncated(x, dtypes.FORMATS[dtype]) if to_zero else nearest(x, dtype)


def flushed(x: Array) -> Array:
    """An fp32 value as the approximate instructions take and give it: with no subnormals."""
    return np.where(np.abs(x) < dtypes.FORMATS["fp32"].normal, np.copysign(0.0, x), x)
