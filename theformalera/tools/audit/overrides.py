"""The Python functions that a library has put in place of torch's own, on the GPU."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import torch


class Overrides:
    """Torch would never call them, since every tensor is on the CPU."""

    def __init__(self) -> None:
        self._libraries = weakref.WeakKeyDictionary[Any, dict[str, Callable[..., Any]]]()
        register, destroy = torch.library.Library.impl, torch.library.Library._destroy

        def impl(library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **more: Any) -> Any:
            if (dispatch_key or library.dispatch_key) == "CUDA" and library.ns == "aten":
                name = op_name if isinstance(op_name, str) else op_name.name()
                name = name if "::" in name else f"{library.ns}::{name}"
                self._libraries.setdefault(library, {})[name.removesuffix(".default")] = fn
            return register(library, op_name, fn, dispatch_key, **more)

        def forget(library: Any) -> None:
            self._libraries.pop(library, None)
            destroy(library)

        torch.library.Library.impl, torch.library.Library._destroy = impl, forget

    def of(self, operation: Any) -> Callable[..., Any] | None:
        name = operation.name()
        return next((own[name] for own in self._libraries.values() if name in own), None)
