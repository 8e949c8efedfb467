"""The types and shapes of a kernel's values, as far as its source shows them.

A value is a `TileType`, a Python constant, or `UNKNOWN`. What is not known never raises a problem.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import triton.language as tl

UNKNOWN: Any = type("Unknown", (), {"__repr__": lambda self: "?"})()
Shape = tuple[int, ...] | None

_POINTWISE = {"abs", "exp", "exp2", "log", "log2", "sqrt", "rsqrt", "sin", "cos", "erf", "floor"}
_POINTWISE |= {"ceil", "sigmoid", "zeros_like", "flip", "sort", "multiple_of", "max_contiguous"}
_REDUCTIONS = ("sum", "max", "min", "argmax", "argmin")


@dataclass(frozen=True)
class TileType:
    """A run-time value. A block pointer or a descriptor has the shape of what it loads."""

    dtype: Any = None
    shape: Shape = None


@dataclass(frozen=True)
class Call:
    """A call of `tl.<name>`, or of the tile method of that name."""

    name: str
    args: Sequence[Any]
    keywords: Mapping[str, Any]

    def given(self, position: int, keyword: str, default: Any = None) -> Any:
        if position < len(self.args):
            return self.args[position]
        return self.keywords.get(keyword, default)

    def tile(self, position: int, keyword: str) -> TileType:
        value = self.given(position, keyword)
        return value if isinstance(value, TileType) else TileType()


def shape_of(value: Any) -> Shape:
    sizes = value if isinstance(value, tuple | list) else None
    return tuple(sizes) if sizes is not None and all(type(n) is int for n in sizes) else None


def _dtype(value: Any) -> Any:
    return value if isinstance(value, tl.dtype) else None


def broadcast(*values: Any) -> Shape:
    shapes = [v.shape if isinstance(v, TileType) else None if v is UNKNOWN else () for v in values]
    known = [shape[::-1] for shape in shapes if shape is not None]
    if len(known) < len(shapes):
        return None
    return tuple(map(max, itertools.zip_longest(*known, fillvalue=1)))[::-1]


def combined(a: Any, b: Any, divides: bool = False) -> TileType:
    """The result of arithmetic in which at least one operand is a tile."""
    kinds = [v.dtype if isinstance(v, TileType) else None for v in (a, b) if not _is_number(v)]
    known = [kind for kind in kinds if kind is not None]
    dtype = next((kind for kind in known if kind.is_ptr()), None)
    if dtype is None and known and len(known) == len(kinds):
        floats = {kind.name: kind for kind in known if kind.is_floating()}
        if "fp64" in floats or "fp32" in floats or (floats and divides):
            dtype = floats.get("fp64", tl.float32)
        elif len({kind.name for kind in known}) == 1 and floats:
            dtype = known[0]
        elif not floats and not divides and float not in (type(a), type(b)):
            dtype = max(known, key=lambda kind: kind.primitive_bitwidth)
    return TileType(dtype, broadcast(a, b))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def indexed(tile: TileType, index: Any) -> TileType:
    """`x[:, None]` and the like."""
    parts = index if isinstance(index, tuple) else (index,)
    if tile.shape is None or sum(part is not None for part in parts) != len(tile.shape):
        return TileType(tile.dtype)
    sizes = iter(tile.shape)
    return TileType(tile.dtype, tuple(1 if part is None else next(sizes) for part in parts))


def result(call: Call) -> Any:
    name, first = call.name, call.given(0, "input", UNKNOWN)
    x = first if isinstance(first, TileType) else TileType()
    match name:
        case "constexpr":
            return first
        case "program_id" | "num_programs":
            return TileType(tl.int32, ())
        case "arange":
            ends = shape_of((call.given(0, "start"), call.given(1, "end")))
            return TileType(tl.int32, ends and (ends[1] - ends[0],))
        case "zeros" | "full":
            dtype = call.given(1 if name == "zeros" else 2, "dtype")
            return TileType(_dtype(dtype), shape_of(call.given(0, "shape")))
        case "load":
            pointer = call.tile(0, "pointer")
            shape = broadcast(pointer, call.keywords.get("mask", 0))
            return TileType(getattr(pointer.dtype, "element_ty", None), shape)
        case "make_block_ptr" | "make_tensor_descriptor":
            block = call.given(4 if name == "make_block_ptr" else 3, "block_shape")
            return TileType(call.tile(0, "base").dtype, shape_of(block))
        case "advance":
            return x
        case "to" | "cast":
            return TileType(_dtype(call.given(1, "dtype")), x.shape)
        case "where":
            a, b = call.given(1, "x", UNKNOWN), call.given(2, "y", UNKNOWN)
            return TileType(combined(a, b).dtype, broadcast(first, a, b))
        case "trans" if len(call.args) == 1 and len(x.shape or ()) == 2:
            return TileType(x.dtype, x.shape and x.shape[::-1])
        case "reshape" | "broadcast_to":
            return TileType(
                x.dtype, shape_of(call.given(1, "shape")) or shape_of(call.args[1:] or 0)
            )
        case "dot":
            other, out = call.tile(1, "other"), _dtype(call.keywords.get("out_dtype"))
            shape = x.shape and other.shape and (*x.shape[:-1], other.shape[-1])
            usual = tl.float32 if x.dtype in (tl.float16, tl.bfloat16, tl.float32) else None
            return TileType(call.tile(2, "acc").dtype or out or usual, shape)
        case "cumsum" | "cumprod" | "maximum" | "minimum":
            shape = x.shape if name.startswith("cum") else broadcast(*call.args)
            return TileType(x.dtype if x.dtype == tl.float32 else None, shape)
        case "cdiv" if shape_of(call.args) and len(call.args) == 2 and call.args[1]:
            return (call.args[0] + call.args[1] - 1) // call.args[1]
    if name in _POINTWISE:
        return x
    if name in _REDUCTIONS and not call.keywords.get("return_indices"):
        return _reduced(call, x)
    return TileType() if any(isinstance(value, TileType) for value in call.args) else UNKNOWN


def _reduced(call: Call, x: TileType) -> TileType:
    axis, kept = call.given(1, "axis"), call.keywords.get("keep_dims", False)
    plain = x.dtype == tl.float32 and "arg" not in call.name and "dtype" not in call.keywords
    dtype = x.dtype if plain else None
    if not x.shape or len(call.args) > 2 or UNKNOWN in (axis, kept) or isinstance(axis, TileType):
        return TileType(dtype)
    gone = range(len(x.shape)) if axis is None else [axis % len(x.shape)]
    sizes = [(1 if n in gone else size) for n, size in enumerate(x.shape) if kept or n not in gone]
    return TileType(dtype, tuple(sizes))
