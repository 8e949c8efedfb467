"""Makes `kernel[grid](...)` run in the oracle's interpreter, on real tensors in fp32."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import oracle
import torch
import triton
import triton.language as tl
from oracle_inputs import Unsuitable

WRITABLE = {}
"""For the address of each input's storage, which of its cells are entries."""


def whole(tensor):
    """All of a tensor's storage."""
    return torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage())


def _storage(name, tensor):
    data, kind = whole(tensor).numpy(), str(tensor.dtype).removeprefix("torch.")
    return SimpleNamespace(
        buffer=SimpleNamespace(name=name),
        data=data,
        first=0,
        last=data.size - 1,
        bytes=data.itemsize,
        type=tl.int1 if kind == "bool" else getattr(tl, kind),
        writable=WRITABLE.get(tensor.untyped_storage().data_ptr(), np.ones(data.size, bool)),
        atomic=np.zeros(data.size, bool),
        reader=np.full(data.size, oracle.NOBODY),
        writer=np.full(data.size, oracle.NOBODY),
    )


class Launch(oracle.Run):
    junk = np.nan

    def __init__(self, kernel, given, grid):
        self.steps, self.storages, self._keys = 0, [], []
        oracle.require_legal(grid)
        if math.prod(grid) > oracle.MOST_PROGRAMS:
            raise Unsuitable("too large to run whole")
        arguments = {p.name: self._passed(p, given[p.name]) for p in kernel.params}
        self.execute(kernel, arguments, grid, itertools.product(*map(range, grid)))

    def _passed(self, parameter, value):
        if isinstance(value, torch.Tensor):
            if (key := value.untyped_storage()._cdata) not in self._keys:
                self._keys.append(key)
                if (data := whole(value).numpy()).dtype.kind == "f":
                    data[np.isnan(data)] = self.junk
                self.storages.append(_storage(parameter.name, value))
            position = self._keys.index(key)
            return oracle.pointer(position, self.storages[position], value.storage_offset())
        is_number = isinstance(value, int | float) and not parameter.is_constexpr
        return oracle.number(value) if is_number else value


def _run(kernel, *args, grid, warmup, num_warps=4, num_stages=3, **named):
    named = {n: x for n, x in named.items() if n not in ("num_ctas", "maxnreg", "ir_override")}
    bound = kernel.signature.bind(*args, **named)
    bound.apply_defaults()
    sizes = grid(bound.arguments) if callable(grid) else grid
    axes = [sizes[n].__index__() for n in range(min(len(sizes), 3))]
    Launch(kernel, bound.arguments, (*axes, 1, 1)[:3])


def install(rng, wishes):
    """Call `oracle.install` first. The tuner picks any config, or one that is wished for."""

    def tune(tuner, *args, **named):
        wished = [c for c in tuner.configs if c.kwargs.items() <= wishes.items()]
        return tuner.fn.run(*args, **named, **rng.choice(wished or tuner.configs).all_kwargs())

    triton.JITFunction.run, triton.runtime.Autotuner.run = _run, tune
    torch.float16 = torch.half = torch.bfloat16 = torch.float32
    torch.Tensor.is_cuda = True
    torch._C._set_deterministic_algorithms(True)  # New memory is then filled with NaN.
