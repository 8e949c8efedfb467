"""Makes torch break ties as the formulas do, so that a replay sees one order throughout."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


def _sort(input: Any, dim: int = -1, descending: bool = False, stable: Any = None) -> Any:
    return torch.sort(input, stable=True, dim=dim, descending=descending)


def _topk(input: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    return torch.return_types.topk([x.narrow(dim, 0, k) for x in _sort(input, dim, largest)])


_STABLE: dict[str, Callable[..., Any]] = {
    "sort": _sort,
    "argsort": lambda *a, **k: _sort(*a, **k).indices,
    "topk": _topk,
}
_BY_FUNCTION = {
    getattr(owner, name): rule for name, rule in _STABLE.items() for owner in (torch, torch.Tensor)
}


class EarlierFirst(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _BY_FUNCTION.get(func, func)(*args, **(kwargs or {}))
