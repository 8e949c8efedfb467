"""Brings Triton's interpreter closer to its compiler, in this process and for good.

Loop variables become typed integers, `min` and `max` work lane by lane, libdevice and some PTX
exist, and jit functions that were made for the compiler can be called.
"""

from __future__ import annotations

import dataclasses
import sys
import types
from collections.abc import Callable, Iterator
from functools import cache, reduce
from typing import Any

import numpy as np
import triton
import triton.language as tl
from triton.language import core
from triton.runtime import interpreter

from theformalera.core.triton import ptx
from theformalera.refute.execute import floats
from theformalera.refute.execute.machine import sampled
from theformalera.refute.reproduce.record import Shown

_NARROW_FLOATS = ("float16", "bfloat16", "float8e4nv", "float8e5")

SAMPLED: set[tuple[str, int]] = set()
"""The files and lines of long loops whose addresses move steadily, so that a few iterations do."""


def widen_floats() -> None:
    """Make a kernel's casts to narrow floats keep fp32, so that rounding hides no other fault."""
    for name in _NARROW_FLOATS:
        setattr(tl, name, tl.float32)


@cache
def use_doubles() -> None:
    """Make the interpreter hold each fp32 in 64 bits, to show an error that fp32 would hide."""
    numpy_type, builder = interpreter._get_np_dtype, start()

    def wide(dtype: Any) -> Any:
        kind = numpy_type(dtype)
        return np.dtype(np.float64) if kind == np.float32 else kind

    interpreter._get_np_dtype = wide
    builder.get_fp32 = lambda value: scalar(value, tl.float32).handle


def scalar(value: Any, dtype: Any) -> Any:
    data = np.array([value], interpreter._get_np_dtype(dtype))
    return tl.tensor(interpreter.TensorHandle(data, dtype), dtype)


def number(value: Any) -> Any:
    return (
        value.handle.data.item() if isinstance(value, tl.tensor) else getattr(value, "value", value)
    )


def typed_range(*bounds: Any, step: Any = None, **_: Any) -> Iterator[Any]:
    bounds = tuple(bound for bound in (*bounds, step) if bound is not None)
    numbers = [number(bound) for bound in bounds]
    wide = any(getattr(b, "dtype", None) == tl.int64 for b in bounds) or max(numbers) >= 2**31
    if numbers[2:] == [0]:
        if numbers[0] < numbers[1]:
            raise Shown("a loop has step 0, so it never ends")
        return
    steps = range(*numbers)
    if steps and not wide and steps[-1] + steps.step >= 2**31:
        raise Shown(f"a loop's counter wraps in i32 at {steps[-1]} + {steps.step}")
    frame = sys._getframe(1)
    is_sampled = (frame.f_code.co_filename, frame.f_lineno) in SAMPLED
    outer = list(frame.f_locals.values())
    earlier: dict[str, Any] = {}
    done = 0
    for n in sampled(len(steps)) if is_sampled else range(len(steps)):
        if is_sampled:
            earlier = _pass_over(frame.f_locals, outer, earlier, n - done)
        yield scalar(steps[n], tl.int64 if wide else tl.int32)
        done = n + 1


def _pass_over(
    names: dict[str, Any], outer: list[Any], earlier: dict[str, Any], count: int
) -> dict[str, Any]:
    """Move a loop's integers and pointers on by `count` times their last change. Return them."""
    tensors = {n: x for n, x in names.items() if isinstance(x, tl.tensor)}
    whole = {n: x for n, x in tensors.items() if x.handle.data.dtype.kind in "iu"}
    fresh = {id(x): n for n, x in whole.items() if not any(x is other for other in outer)}
    for name in (name for name in fresh.values() if count and name in earlier):
        now = whole[name].handle
        moved = now.data + (now.data - earlier[name]) * count
        whole[name].handle = interpreter.TensorHandle(moved, now.dtype)
    return {name: x.handle.data for name, x in whole.items()}


def _extreme(builtin: Callable[..., Any], name: str) -> Callable[..., Any]:
    def function(*operands: Any) -> Any:
        lanes = any(isinstance(x, tl.tensor) for x in operands)
        return reduce(getattr(tl, name), operands) if lanes else builtin(*operands)

    return function


_LIBDEVICE: dict[str, Any] = {**floats.SMOOTH, **floats.STEPPED, "fma": lambda a, b, c: a * b + c}
_LIBDEVICE |= {"isnan": np.isnan, "isinf": np.isinf, "abs": np.abs, "llrint": np.rint}
_LIBDEVICE |= {"div": np.divide, "divide": np.divide, "add": np.add, "sub": np.subtract}
_LIBDEVICE |= {"mul": np.multiply, "max": np.fmax, "min": np.fmin}


def _library(name: str) -> Callable[..., Any]:
    stem = name.removeprefix("fast_").removesuffix("_rn")

    def function(*operands: Any) -> Any:
        model = next(x for x in operands if isinstance(x, tl.tensor))
        arrays = (x.handle.data if isinstance(x, tl.tensor) else number(x) for x in operands)
        data = np.asarray(_LIBDEVICE[stem if stem in _LIBDEVICE else stem[:-1]](*arrays))
        dtype = tl.int1 if data.dtype == np.bool_ else tl.int64 if stem == "llrint" else model.dtype
        handle = interpreter.TensorHandle(data.astype(interpreter._get_np_dtype(dtype)), dtype)
        return tl.tensor(handle, tl.block_type(dtype, list(data.shape)) if model.shape else dtype)

    return function


_NARROWED = {"f16": "float16", "bf16": "bfloat16"}
_CASTS = {"to_int": tl.int32, "to_float": tl.float32, "widen": tl.float32}


def _inline_ptx(asm: str, constraints: str, args: Any, dtype: Any, *_: Any, **__: Any) -> Any:
    """The interpreter has no PTX. Narrow floats are widened here, so types come from the text."""
    several = isinstance(dtype, list | tuple | tl.tuple)
    kinds = [x.dtype for x in args], list(dtype) if several else [dtype]
    letters = [letter.strip()[-1] for letter in constraints.split(",")]
    half = "bf16" if "bf16" in asm else "f16"
    names = [
        half if letter == "h" else "f32" if kind.is_floating() else "i32"
        for letter, kind in zip(letters, (*kinds[1], *kinds[0]), strict=True)
    ]
    snippet = ptx.read(asm, constraints, names[len(kinds[1]) :], names[: len(kinds[1])])
    if snippet is None:
        raise NotImplementedError("the interpreter cannot run this inline assembly")
    held = list(args)
    for function, sources, _element, constant in snippet.steps:
        given = [held[n] for n in sources]
        if function == "constant":
            held.append(tl.full(args[0].shape, constant, tl.float32))
        elif function in _LIBDEVICE:
            held.append(_library(function)(*given))
        else:
            held.append(given[0].to(_CASTS.get(function) or getattr(tl, _NARROWED[half])))
    results = tuple(held[n] for n in snippet.results)
    return results if several else results[0]


class _Libdevice:
    def __getattr__(self, name: str) -> Callable[..., Any]:
        return _library(name)


class _Float(float):
    value = property(float)


class _Int(int):
    value = property(int)


def _global(value: Any) -> Any:
    """What a name of a kernel's module stands for in the interpreter."""
    if isinstance(value, tl.constexpr) and type(value.value) in (int, float):
        # A constexpr times a tensor would be a constexpr that holds a tensor.
        return (_Int if type(value.value) is int else _Float)(value.value)
    if isinstance(value, types.ModuleType):
        return _Libdevice() if value.__name__.endswith(".libdevice") else value
    if isinstance(value, types.FunctionType) and value.__module__.endswith(".libdevice"):
        return _library(value.__name__)
    if isinstance(value, types.FunctionType) and core.is_builtin(value):
        return getattr(tl, value.__name__, value)
    return value


@cache
def runnable(function: Any) -> Callable[..., Any]:
    """The Python function of a jit function, as the interpreter rewrites it."""
    rewritten = interpreter.InterpretedFunction(function).rewrite()
    if (function.__module__ or "").startswith("triton.language"):
        return rewritten
    scope = {name: _global(value) for name, value in rewritten.__globals__.items()}
    scope |= {
        "range": typed_range,
        "min": _extreme(min, "minimum"),
        "max": _extreme(max, "maximum"),
    }
    copy = types.FunctionType(
        rewritten.__code__, scope, None, rewritten.__defaults__, rewritten.__closure__
    )
    copy.__kwdefaults__ = rewritten.__kwdefaults__
    return copy


@cache
def start() -> Any:
    """Switch Triton to its interpreter, and return the interpreter's builder."""
    builder = interpreter.interpreter_builder
    builder.options = dataclasses.replace(builder.options, debug=True, sanitize_overflow=False)
    triton.knobs.runtime.interpret = True
    # It patches the language modules that a function's globals hold: here, `tl` and `core`.
    interpreter._patch_lang(start.__wrapped__)
    triton.JITFunction.__call__ = lambda self, *args, **kwargs: runnable(self.fn)(*args, **kwargs)
    tl.range, tl.inline_asm_elementwise = typed_range, _inline_ptx
    tl.extra.libdevice = tl.extra.cuda.libdevice = _Libdevice()
    # The interpreter itself must still tell the float types apart.
    narrow = {name: getattr(core, name) for name in _NARROW_FLOATS}
    interpreter.tl = types.SimpleNamespace(**vars(tl) | narrow)
    return builder
