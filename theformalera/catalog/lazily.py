"""torch for the catalog's bodies, imported when one first runs: listing nodes needs none."""

from __future__ import annotations

import importlib
from typing import Any, TypeAlias

Tensor: TypeAlias = Any


class _Module:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):
            raise AttributeError(attribute)
        return getattr(importlib.import_module(self._name), attribute)


torch: Any = _Module("torch")
F: Any = _Module("torch.nn.functional")
