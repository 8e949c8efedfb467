"""Python in place of what the modules that Inductor writes take from its runtime."""

from __future__ import annotations

import linecache
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest import mock

import torch
import triton
import triton.language as tl

_INTEGERS = {"i32": tl.int32, "i64": tl.int64}


def assert_size_stride(x: Any, sizes: Sequence[int], strides: Sequence[int], name: str = "") -> Any:
    if x.ndim != len(sizes) or any(x.size(d) != n for d, n in enumerate(sizes)):
        raise AssertionError("a tensor has other sizes than the code was compiled for")
    dense, span = list[int](), 1
    for n in reversed(sizes):
        dense, span = [span, *dense], span * n
    if list(strides) == dense:
        fits = x.is_contiguous()
    else:
        fits = all(sizes[d] <= 1 or x.stride(d) == stride for d, stride in enumerate(strides))
    if not fits:
        raise AssertionError("a tensor has other strides than the code was compiled for")
    return True


def _reinterpreted(x: Any, sizes: Any, strides: Any, offset: int = 0) -> Any:
    return x.detach().as_strided(sizes, strides, x.storage_offset() + offset)


def _empty(device: str, sizes: Any, strides: Any, dtype: Any) -> Any:
    return torch.empty_strided(sizes, strides, dtype=dtype, device=device)


GUARDS: dict[str, Callable[..., Any]] = {
    "assert_size_stride": assert_size_stride,
    "assert_alignment": lambda *_: True,
    "copy_if_misaligned": lambda x: x,
    "_reinterpret_tensor": _reinterpreted,
    "_empty_strided_cuda": partial(_empty, "cuda"),
    "_empty_strided_cpu": partial(_empty, "cpu"),
}
"""For `torch._C._dynamo.guards`, whose own functions read tensors from C++."""


class _Kernel:
    """Inductor's tuner, as one of Triton's."""

    def __init__(self, tuner: Any) -> None:
        self._meta, source = tuner.inductor_meta, tuner.fn.fn
        if self._meta.get("coordinate_descent_tuning"):
            raise NotImplementedError("coordinate_descent_tuning may choose any config")
        types = tuner.triton_meta["signature"]
        source.__annotations__ |= {n: _INTEGERS[t] for n, t in types.items() if t in _INTEGERS}
        configs = list(tuner.configs)
        if self._meta.get("dynamic_scale_rblock", True):
            # Once it knows how many registers a config takes, it may add one with half the block.
            blocks = ((c, n) for c in tuner.configs for n in c.kwargs if n.startswith("R"))
            configs += [
                triton.Config({**c.kwargs, n: c.kwargs[n] // 2}, c.num_warps, c.num_stages)
                for c, n in blocks
                if c.kwargs[n] > 64
            ]
        self._passed = [p.name for p in tuner.fn.params if not p.is_constexpr]
        self._tuner = triton.autotune(
            configs,
            key=[],
            restore_value=list(tuner.mutated_arg_names),
            reset_to_zero=list(tuner.reset_to_zero_arg_names),
        )(triton.jit(source))

    def run(self, *args: Any, stream: Any) -> None:
        from torch._inductor.runtime.triton_heuristics import GridExpr

        names = [*self._passed, *self._meta.get("extra_launcher_args", ())]
        given = dict(zip(names, args, strict=True))

        def grid(meta: dict[str, Any]) -> Any:
            blocks = {name: meta[name] for name in self._tuner.configs[0].kwargs}
            return GridExpr.from_meta(self._meta, blocks).eval_slow(given)

        self._tuner[grid](*args[: len(self._passed)])


def _compiled(_: Any, name: str, source: str, device_str: str = "cuda") -> _Kernel:
    """The kernel keeps its lines in the file whose string it is."""
    from torch._inductor.runtime import triton_helpers

    file = sys._getframe(1).f_code.co_filename
    before, found, _ = "".join(linecache.getlines(file)).partition(source)
    if not found:
        raise NotImplementedError(f"the source of {name} is not a plain string in {file}")
    scope = {"__name__": f"{sys._getframe(1).f_globals['__name__']}.{name}", "__file__": file}
    with (
        mock.patch.object(triton_helpers, "set_driver_to_gpu", lambda: None),
        mock.patch.dict("os.environ"),
    ):
        # A config that some earlier run chose must not stand for them all.
        source = source.replace("'autotune_local_cache': True", "'autotune_local_cache': False")
        exec(compile("\n" * before.count("\n") + source, file, "exec"), scope)
    return _Kernel(scope[name])


@contextmanager
def compiling() -> Iterator[None]:
    """Call this once `torch._inductor.async_compile` has been imported."""
    kind = sys.modules["torch._inductor.async_compile"].AsyncCompile
    with (
        mock.patch.multiple(kind, triton=_compiled, wait=lambda *_: None),
        mock.patch.object(torch._C, "_cuda_getCurrentRawStream", lambda _: 0, create=True),
    ):
        yield
