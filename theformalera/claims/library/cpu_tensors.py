"""Keeps on the CPU the tensors that a file asks to have on the GPU."""

from __future__ import annotations

from typing import Any

import torch

_CPU = torch.device("cpu")


def on_cpu(x: Any) -> Any:
    named = isinstance(x, str | torch.device) and str(x).partition(":")[0] == "cuda"
    return _CPU if named else x


class CpuTensors(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function is torch.device:
            return function(*args, **kwargs)
        if function in (torch.Tensor.cuda, torch.Tensor.pin_memory):
            return args[0]
        if "device" in kwargs:
            device = kwargs["device"]
            kwargs = {**kwargs, "device": _CPU if isinstance(device, int) else on_cpu(device)}
        return function(*map(on_cpu, args), **kwargs)
