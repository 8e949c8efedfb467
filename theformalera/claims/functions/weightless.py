"""Builds modules and example inputs without the memory for their large tensors."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

LARGEST_REAL = 2**16
_META = torch.device("meta")


class Form(NamedTuple):
    """A structure that an example input is made to have, and on which a kernel may rely."""

    name: str
    diagonal: int = 0

    def impose(self, x: Any) -> None:
        if self.name == "symmetric":
            x.copy_(x.triu() + x.triu(1).transpose(-1, -2))
        else:
            getattr(x, f"{self.name}_")(self.diagonal)

    def __str__(self) -> str:
        return {"triu": "upper triangular", "tril": "lower triangular"}.get(self.name, self.name)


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
    """A large tensor has a shape and no data.

    `ranges` has what integers are drawn from, and `forms` the matrices that were given a structure.
    """

    def __init__(self) -> None:
        super().__init__()
        self.ranges: dict[Any, tuple[int, int]] = {}
        self.forms: dict[Any, Form] = {}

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
        if form := self._form(name, args, tensors):
            self.forms[result] = form
        elif name.endswith("_") and tensors:
            self.forms.pop(tensors[0], None)
        return result

    def _form(self, name: str, args: Any, tensors: list[Any]) -> Form | None:
        if name.removesuffix("_") in ("triu", "tril"):
            return Form(name.removesuffix("_"), *args[1:])
        if name == "add" and len(tensors) == 2 and _mirror(*tensors):
            return Form("symmetric")
        keeps = name in ("_to_copy", "clone", "mul", "div") and len(tensors) == 1
        return self.forms.get(tensors[0]) if keeps else None


def _mirror(a: Any, b: Any) -> bool:
    """Whether one is a view of the other with its last two dims swapped."""
    is_shared = a.untyped_storage()._cdata == b.untyped_storage()._cdata and a.ndim > 1
    *outer, rows, columns = a.stride() if is_shared else (0, 0)
    return is_shared and (b.shape, b.stride()) == (a.shape, (*outer, columns, rows))
