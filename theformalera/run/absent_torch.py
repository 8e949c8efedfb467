"""Stands in for torch, in a process that ends the moment anything more than its name is used.

Most kernel files import torch only for their launchers. Ending the process, rather than raising,
means that no answer can ever rest on the stand-in: the job is run again where torch is real.
"""

from __future__ import annotations

import os
import sys
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NoReturn

_NAMES = ("torch", "torch.nn", "torch.nn.functional")
_PLAIN = frozenset({"__name__", "__spec__", "__file__", "__class__"})
"""What `import` and `inspect` read of every module."""


def _leave(*_: Any) -> NoReturn:
    os._exit(1)


class _StandIn(ModuleType):
    def __getattribute__(self, name: str) -> Any:
        if name in _PLAIN:
            return super().__getattribute__(name)
        part = f"{self.__name__}.{name}"
        return sys.modules[part] if part in _NAMES else _leave()

    __setattr__ = __delattr__ = _leave


def withhold() -> None:
    """Put the stand-in in torch's place, unless torch is imported already or is not installed."""
    spec = None if "torch" in sys.modules else find_spec("torch")
    if spec is None:
        return
    for name in _NAMES:
        module = sys.modules[name] = ModuleType(name)
        module.__spec__, module.__file__ = spec, spec.origin
        module.__class__ = _StandIn
