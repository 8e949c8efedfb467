"""Imports torch without the parts that no proof uses, which are over a third of the time.

The rest is imported as soon as anything asks for a part of torch that is not there.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

_DEFERRED = ("distributions", "quantization", "masked", "export", "_meta_registrations")
"""In torch's own order. Deferring `func` or `nested` too breaks its circular imports."""
_LIGHT = {"torch", "triton", "numpy", "theformalera", *sys.stdlib_module_names}
_IMPORT = re.compile(rb"^[ \t]*(?:from|import)[ \t]+(\w+)", re.MULTILINE)
_PARTS = "|".join(("compile", "library", "distributed", "fx", "_", *_DEFERRED)).encode()
_MORE = re.compile(rb"\bkernel\(\s*[\"']|torch\.(?:" + _PARTS + rb")")


def suffices(sources: Mapping[Path, bytes]) -> bool:
    """Guess whether files can do without the rest: they neither name it nor load a library."""
    own = {part for path in sources for part in (path.stem, path.parent.name)}
    for source in sources.values():
        code = re.sub(rb"#.*", b"", source)
        if _MORE.search(code) or {name.decode() for name in _IMPORT.findall(code)} - _LIGHT - own:
            return False
    return True


def _stand_in(name: str) -> ModuleType:
    """It lasts while torch is being imported, unless another part of torch uses it."""

    def attribute(wanted: str) -> Any:
        if wanted.startswith("__") and wanted != "__path__":
            raise AttributeError(wanted)
        if sys.modules.get(name) is module:
            del sys.modules[name]
        return getattr(import_module(name), wanted)

    module = ModuleType(name)
    vars(module)["__getattr__"] = attribute
    return module


def import_torch() -> None:
    """If this raises, torch is half imported, and the process is of no more use."""
    if "torch" in sys.modules:
        return
    stand_ins = {short: _stand_in(f"torch.{short}") for short in _DEFERRED}
    sys.modules.update({module.__name__: module for module in stand_ins.values()})
    import torch

    for short, module in stand_ins.items():
        for scope, name in ((sys.modules, module.__name__), (vars(torch), short)):
            if scope.get(name) is module:
                del scope[name]
    missing, pending = vars(torch).get("__getattr__"), True

    def complete() -> None:
        nonlocal pending
        if pending:
            pending = False
            for short in _DEFERRED:
                vars(torch)[short] = import_module(f"torch.{short}")

    def attribute(name: str) -> Any:
        if not name.startswith("__"):
            complete()
        if name in vars(torch):
            return vars(torch)[name]
        if missing is None:
            raise AttributeError(f"module 'torch' has no attribute {name!r}")
        return missing(name)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "import" and pending and arguments[0].startswith("torch."):
            complete()

    vars(torch)["__getattr__"] = attribute
    sys.addaudithook(audit)
