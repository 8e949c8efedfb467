"""Imports torch without its compiler support, which is over a third of the time and no proof uses.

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

_DEFERRED = ("export", "_meta_registrations")
"""Deferring more upsets the order that torch's circular imports depend on."""
_LIGHT = {"torch", "triton", "numpy", "theformalera", *sys.stdlib_module_names}
_IMPORT = re.compile(rb"^[ \t]*(?:from|import)[ \t]+(\w+)", re.MULTILINE)
_MORE = re.compile(rb"\bkernel\(\s*[\"']|torch\.(compile|library|export|distributed|fx|_)")


def suffices(sources: Mapping[Path, bytes]) -> bool:
    """Guess whether files can do without the rest: they neither name it nor load a library."""
    own = {part for path in sources for part in (path.stem, path.parent.name)}
    for source in sources.values():
        code = re.sub(rb"#.*", b"", source)
        if _MORE.search(code) or {name.decode() for name in _IMPORT.findall(code)} - _LIGHT - own:
            return False
    return True


class _Deferral:
    def __init__(self) -> None:
        self.pending = True

    def placeholder(self, short: str) -> ModuleType:
        def attribute(name: str) -> Any:
            if name.startswith("__") and name != "__path__":
                raise AttributeError(name)
            self.complete()
            return getattr(sys.modules[f"torch.{short}"], name)

        module = ModuleType(f"torch.{short}")
        vars(module)["__getattr__"] = attribute
        return module

    def withdraw(self) -> None:
        for short in _DEFERRED:
            sys.modules.pop(f"torch.{short}", None)
            vars(sys.modules["torch"]).pop(short, None)

    def complete(self) -> None:
        if self.pending:
            self.pending = False
            self.withdraw()
            for short in _DEFERRED:
                import_module(f"torch.{short}")


def import_torch() -> None:
    if "torch" in sys.modules:
        return
    deferral = _Deferral()
    sys.modules.update({f"torch.{short}": deferral.placeholder(short) for short in _DEFERRED})
    import torch

    if not deferral.pending:
        return
    deferral.withdraw()
    missing = vars(torch).get("__getattr__")

    def attribute(name: str) -> Any:
        if not name.startswith("__"):
            deferral.complete()
        if name in vars(torch):
            return vars(torch)[name]
        if missing is None:
            raise AttributeError(f"module 'torch' has no attribute {name!r}")
        return missing(name)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "import" and deferral.pending and arguments[0].startswith("torch."):
            deferral.complete()

    vars(torch)["__getattr__"] = attribute
    sys.addaudithook(audit)
