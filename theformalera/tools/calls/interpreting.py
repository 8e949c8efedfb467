"""Runs a launch in Triton's interpreter, on copies, and watches what each pointer touches."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.runtime import interpreter

_LIBDEVICE: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "log", "log2", "log1p")},
    **{name: getattr(np, name) for name in ("sqrt", "sin", "cos", "tanh", "floor", "ceil", "rint")},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "pow": np.power,
    "erf": np.vectorize(math.erf),
    "fast_expf": np.exp,
    "fast_logf": np.log,
    "fast_dividef": np.divide,
}
_REWRITTEN: dict[Any, Any] = {}


def supply_libdevice() -> ExitStack:
    """The interpreter has no libdevice, so give it the commonest functions until closed."""

    def apply(function: Callable[..., Any], x: Any, *rest: Any) -> Any:
        others = (
            y.handle.data if isinstance(y, tl.tensor) else getattr(y, "value", y) for y in rest
        )
        data = np.asarray(function(x.handle.data, *others), x.handle.data.dtype)
        return tl.tensor(interpreter.TensorHandle(data, x.handle.dtype), x.type)

    undo = ExitStack()
    for name, function in _LIBDEVICE.items():
        undo.enter_context(patch.object(libdevice, name, partial(apply, function), create=True))
    return undo


@contextmanager
def in_interpreter() -> Iterator[None]:
    """Kernels stay jit functions, since they are compiled too when their callers are traced."""

    def call(function: Any, /, *args: Any, **keywords: Any) -> Any:
        if function.fn not in _REWRITTEN:
            _REWRITTEN[function.fn] = interpreter.InterpretedFunction(function.fn).rewrite()
        return _REWRITTEN[function.fn](*args, **keywords)

    def bind(function: Any, instance: Any, _: Any = None) -> Any:
        return partial(function, instance) if isinstance(instance, tl.tensor) else function

    with supply_libdevice() as undo, triton.knobs.runtime.scope():
        triton.knobs.runtime.interpret = True
        undo.enter_context(patch.object(triton.JITFunction, "__call__", call))
        undo.enter_context(patch.object(triton.JITFunction, "__get__", bind, create=True))
        # It patches the language modules that a function's globals hold.
        both = SimpleNamespace(__globals__={"tl": tl, "core": tl.core})
        undo.callback(interpreter._patch_lang(both).restore)
        yield


class Copy:
    """A private copy of the storage behind one pointer. The interpreter cannot compute in bf16."""

    def __init__(self, tensor: torch.Tensor, noise: torch.Generator | None) -> None:
        self.tensor = tensor.detach()
        count = tensor.untyped_storage().nbytes() // tensor.element_size()
        self.original = self.tensor.as_strided((count,), (1,), 0)
        dtype = torch.float32 if tensor.dtype is torch.bfloat16 else tensor.dtype
        noisy = noise is not None and dtype.is_floating_point
        self.before = (torch.randn(count, generator=noise) if noisy else self.original).to(dtype)
        self.after = self.before.clone()
        self.written = np.zeros(count, bool)
        self.is_read = self.is_accumulated = False

    def shaped(self, flat: torch.Tensor) -> torch.Tensor:
        return flat.as_strided(
            self.tensor.shape, self.tensor.stride(), self.tensor.storage_offset()
        )

    def give_back(self) -> None:
        if self.written.any():
            mask = torch.from_numpy(self.written)
            self.original.data[mask] = self.after[mask].to(self.original.dtype)


@dataclass
class Run:
    copies: dict[str, Copy]
    is_cut_short: bool = False
    error: str | None = None


class _OutOfTime(BaseException):
    pass


def _touch(copies: Collection[Copy], kind: str, pointers: Any, mask: Any) -> None:
    addresses = pointers.data.astype(np.int64)
    if mask is not None:
        addresses = addresses[np.broadcast_to(mask.data, addresses.shape).astype(bool)]
    if not addresses.size:
        return
    for copy in copies:
        offsets = (addresses - copy.after.data_ptr()) // copy.after.element_size()
        if offsets.min() >= 0 and offsets.max() < len(copy.written):
            if kind == "load":
                copy.is_read = copy.is_read or not copy.written[offsets].all()
            else:
                copy.written[offsets] = True
                copy.is_accumulated |= kind == "atomic"
            return
    raise IndexError(f"a {kind} leaves the tensors that the kernel was given")


def constexprs_of(function: Any) -> tuple[str, ...]:
    return tuple(
        name for name, kind in function.__annotations__.items() if "constexpr" in str(kind)
    )


def _widened(x: Any) -> Any:
    return tl.float32 if x is tl.bfloat16 else x


def _as_on_a_gpu(x: Any) -> Any:
    """The interpreter would leave a float as Python's, which has none of a tensor's methods."""
    if type(x) is not float:
        return x
    return tl.tensor(interpreter.TensorHandle(np.array([x], np.float32), tl.float32), tl.float32)


def interpret(
    function: Any,
    grid: tuple[int, ...],
    arguments: Mapping[str, Any],
    seconds: float,
    noisy: Collection[str] = (),
    is_strict: bool = False,
) -> Run:
    """Run programs until the time is up. The `noisy` tensors hold random numbers instead.

    A program that has started is let finish, unless `is_strict`.
    """
    noise = torch.Generator().manual_seed(0)
    tensors = {name: x for name, x in arguments.items() if isinstance(x, torch.Tensor)}
    run = Run({name: Copy(x, noise if name in noisy else None) for name, x in tensors.items()})
    fixed = constexprs_of(function.fn)
    given = {
        name: _widened(x) if name in fixed else _as_on_a_gpu(x) for name, x in arguments.items()
    }
    given |= {name: copy.shaped(copy.after) for name, copy in run.copies.items()}
    builder, deadline = interpreter.interpreter_builder, time.monotonic() + seconds

    semantic = interpreter.interpreter_semantic

    def start(*program: int) -> None:
        if any(program) and time.monotonic() > deadline:
            raise _OutOfTime

    def touch(kind: str, pointers: Any, mask: Any) -> None:
        if is_strict and time.monotonic() > deadline:
            raise _OutOfTime
        _touch(run.copies.values(), kind, pointers, mask)

    watchers: dict[str, Callable[..., None]] = {
        "set_grid_idx": start,
        "create_masked_load": lambda pointers, mask, *_: touch("load", pointers, mask),
        "create_masked_store": lambda pointers, _, mask, *__: touch("store", pointers, mask),
        "create_atomic_rmw": lambda _, pointers, __, mask, *___: touch("atomic", pointers, mask),
        "create_atomic_cas": lambda pointers, *_: touch("atomic", pointers, None),
    }
    with in_interpreter(), ExitStack() as stack, np.errstate(all="ignore"):
        stack.enter_context(patch.object(semantic, "cast", partial(_cast, semantic.cast)))
        for name, watcher in watchers.items():
            watched = partial(_watched, watcher, getattr(builder, name))
            stack.enter_context(patch.object(builder, name, watched))
        try:
            interpreter.InterpretedFunction(function.fn).run(grid=grid, warmup=False, **given)
        except _OutOfTime:
            run.is_cut_short = True
        except Exception as error:
            cause = error.__cause__ or error
            run.error = f"{type(cause).__name__}: {' '.join(str(cause).split())[:200]}"
    return run


def _cast(real: Callable[..., Any], x: Any, dtype: Any, *args: Any, **more: Any) -> Any:
    return real(x, tl.float32 if dtype.scalar.is_bf16() else dtype, *args, **more)


def _watched(
    watcher: Callable[..., None], real: Callable[..., Any], *args: Any, **more: Any
) -> Any:
    watcher(*args)
    return real(*args, **more)
