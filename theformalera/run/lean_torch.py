"""Imports torch without the parts that no proof uses, which take much of the time.

The rest is imported as soon as anything asks for a part of torch that is not there.
"""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

_DEFERRED = (
    *("distributions", "nested", "optim", "profiler", "quantization", "masked", "func"),
    *("_higher_order_ops", "export", "_meta_registrations", "compiler", "_native"),
)
"""Torch's circular imports need `func` before the rest of the second line."""
_EXPORTED = {"vmap": "func", "cond": "_higher_order_ops", "while_loop": "_higher_order_ops"}
"""The names that torch takes from them for itself."""
_LIGHT = {"torch", "triton", "numpy", "theformalera", *sys.stdlib_module_names}
_IMPORT = re.compile(rb"^[ \t]*(?:from|import)[ \t]+(\w+)", re.MULTILINE)
_PARTS = "|".join(("compile", "library", "distributed", "fx", "_", *_DEFERRED, *_EXPORTED))
_MORE = re.compile(rb"\bkernel\(\s*[\"']|torch\.(?:" + _PARTS.encode() + rb")")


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
        for_torch = sys._getframe(1).f_globals["__name__"] == "torch"
        if wanted.startswith("__") and (for_torch or wanted != "__path__"):
            raise AttributeError(wanted)
        if for_torch and wanted in _EXPORTED:
            return module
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
    folder = Path(str(getattr(find_spec("torch"), "origin", ""))).parent
    # Not every release has every part.
    parts = [
        part for part in _DEFERRED if any((folder / f"{part}{e}").exists() for e in ("", ".py"))
    ]
    stand_ins = {f"torch.{short}": _stand_in(f"torch.{short}") for short in parts}
    sys.modules.update(stand_ins)
    import torch

    standing = set(map(id, stand_ins.values()))
    for scope in (sys.modules, vars(torch)):
        for name in [name for name, value in scope.items() if id(value) in standing]:
            del scope[name]
    missing, pending = vars(torch).get("__getattr__"), True

    def complete() -> None:
        nonlocal pending
        if pending:
            pending = False
            for short in parts:
                vars(torch)[short] = import_module(f"torch.{short}")
            for name, short in _EXPORTED.items():
                vars(torch).setdefault(name, getattr(vars(torch)[short], name))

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

    def by_name(name: str, package: str | None = None) -> ModuleType:
        if name not in sys.modules:
            audit("import", (name,))  # Python tells audit hooks only of import statements.
        return import_module(name, package)

    vars(torch)["__getattr__"], importlib.import_module = attribute, by_name
    sys.addaudithook(audit)
