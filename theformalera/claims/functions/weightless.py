"""Builds modules and example inputs without the memory for their large tensors."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

LARGEST_REAL = 2**16
_META = torch.device("meta")


class OnCpu(TorchFunctionMode):
    """Whatever is asked for on the GPU is made on the CPU."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        moves = function is torch.Tensor.to and any(isinstance(x, str | torch.device) for x in args)
        if function in (torch.Tensor.cuda, torch.Tensor.cpu):
            return args[0]
        if function is not torch.device:
            kwargs.pop("device", None)
        return function(
            *(x for x in args if not (moves and isinstance(x, str | torch.device))), **kwargs
        )


class Weightless(TorchDispatchMode):
    """A large tensor has a shape and no data. `ranges` has what integers are drawn from."""

    def __init__(self) -> None:
        super().__init__()
        self.ranges: dict[Any, tuple[int, int]] = {}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # The default imports all of dynamo.

    def __torch_dispatch__(self, operation: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = dict(kwargs or {}), operation.overloadpacket.__name__
        tensors = [x for x in tree_leaves(args) if isinstance(x, torch.Tensor)]
        sizes = next((x for x in args if isinstance(x, list | tuple)), ())
        if not tensors and math.prod(sizes) > LARGEST_REAL:
            dtype = kwargs.get("dtype") or (torch.int64 if name == "randint" else None)
            result = torch.empty(sizes, dtype=dtype, device=_META)
        elif not any(x.is_meta for x in tensors):
            result = operation(*args, **kwargs)
        elif (
            name.endswith("_") and args[0].is_meta and torch.Tag.inplace_view not in operation.tags
        ):
            result = args[0]
        else:
            kwargs |= {"device": _META} if "device" in kwargs else {}
            result = operation(*tree_map_only(torch.Tensor, lambda x: x.to(_META), args), **kwargs)
        if name == "randint":
            *least, most = (x for x in args if isinstance(x, int))
            self.ranges[result] = (*least, 0)[0], most - 1
        elif (
            tensors
            and tensors[0] in self.ranges
            and (operation.is_view or name in ("_to_copy", "clone"))
        ):
            self.ranges[result] = self.ranges[tensors[0]]
        return result
