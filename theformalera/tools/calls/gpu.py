"""Lets a script that was written for a GPU run on the CPU: it is told that it has one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from types import SimpleNamespace
from typing import Any, NoReturn

import torch

from theformalera.claims.library.cpu_tensors import CpuTensors
from theformalera.claims.library.hardware import CUDA_COMMANDS, CUDA_QUERIES, Hardware, versions
from theformalera.tools.calls.sketch import MACHINE

_CUDA = torch.device("cuda", 0)
_CONSTANT_ANSWERS = {torch.Tensor.is_cuda.__get__: True, torch.Tensor.device.__get__: _CUDA}


class Pretence(CpuTensors):
    """Keeps every tensor on the CPU, and says that it is on the GPU."""

    paused = False

    @property
    def is_paused(self) -> bool:
        return self.paused

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if self.paused:
            return function(*args, **kwargs or {})
        if function in _CONSTANT_ANSWERS:
            return _CONSTANT_ANSWERS[function]
        return super().__torch_function__(function, _, args, kwargs)


def _missing(message: str) -> NoReturn:
    raise AttributeError(message)


def _run_once(function: Callable[[], Any], *_: Any, quantiles: Any = None, **__: Any) -> Any:
    function()
    return 1.0 if quantiles is None or len(quantiles) == 1 else [1.0] * len(quantiles)


class Compiled:
    """What a launch or a warm-up returns. Launchers read it to size a persistent grid."""

    n_regs, n_spills = MACHINE["registers"], 0
    metadata = SimpleNamespace(shared=MACHINE["shared_memory"])

    def __init__(self, kernel: Any = None, options: Mapping[str, Any] | None = None) -> None:
        self._kernel, self._options = kernel, options or {}

    def _init_handles(self) -> None:
        pass

    def __getitem__(self, grid: Any) -> Callable[..., Any]:
        """It takes every argument by position, or leaves out the constexprs that it was given."""

        def launch(*args: Any, **_: Any) -> Any:
            passed = self._kernel.arg_names[: len(args)]
            rest = {name: x for name, x in self._options.items() if name not in passed}
            return self._kernel[grid](*args, **rest)

        return launch


def pretend() -> Pretence:
    import triton
    import triton.testing

    answers = Hardware(lambda: None, _missing).modules()
    for name in CUDA_QUERIES:
        setattr(torch.cuda, name, getattr(answers["torch.cuda"], name))
    for name in CUDA_COMMANDS:
        setattr(torch.cuda, name, lambda *_, **__: None)
    vars(torch.version).update(versions())
    torch.cuda.device = type("device", (nullcontext,), {})
    torch.cuda.mem_get_info = lambda *_: (torch.cuda.get_device_properties(0).total_memory,) * 2
    torch.cuda.is_current_stream_capturing = lambda: False
    driver = answers["triton.runtime.driver"].active
    driver.get_benchmarker = lambda: _run_once
    triton.runtime.driver.set_active(driver)
    triton.testing.do_bench = triton.testing.do_bench_cudagraph = _run_once
    return Pretence().__enter__()
