"""Loads a library's Python functions without importing the library.

Just before code first runs, the globals that it names are evaluated and put in its module, where
Python and Triton look for them. One that cannot be evaluated matters only if it is then read.
"""

from __future__ import annotations

import dis
import warnings
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from theformalera.annotation import RECORDED
from theformalera.claims.library import find_module, publish_kernel, settle
from theformalera.claims.library.definitions import jit_of
from theformalera.claims.library.importer import Importer
from theformalera.claims.library.module import ABSENT, LazyModule, module_of
from theformalera.claims.library.patches import refuse_patches
from theformalera.claims.library.stuck import Stuck
from theformalera.core.triton.patches import any_autotune_name

_IMPORTERS: list[Importer] = []


def load(where: str, beside: Path, name: str, late: Callable[[Stuck], BaseException]) -> Any:
    """The module, with `name` in it. `late` is what a call raises if it needs what is lacking."""
    importer = Importer([], {}, late)
    importer.home = module = find_module(importer, where, beside)
    _IMPORTERS.append(importer)
    try:
        with _loading(importer):
            module.publish(name)
    except BaseException:
        _IMPORTERS.pop()
        raise
    importer.loading = False
    return module.module


def defines(module: str) -> bool:
    """Whether a module of this name has been loaded here."""
    return any(module in importer.modules for importer in _IMPORTERS)


def as_loaded(scope: Any, saved: dict[Any, Any]) -> Any:
    """A copy of some globals, which also has those that loading gives their module from now on."""
    return ChainMap(module.published, saved) if (module := module_of(scope)) else saved


@contextmanager
def _loading(importer: Importer) -> Iterator[None]:
    before, importer.loading, recorded = importer.loading, True, len(RECORDED)
    count = importer.executed
    earlier = {module: dict(module.namespace) for module in importer.modules.values()}
    try:
        with any_autotune_name(), warnings.catch_warnings(action="ignore"):
            yield
            if importer.executed > count and importer.refusal is None:
                try:
                    settle(importer)
                    refuse_patches(importer)
                except Stuck as stuck:
                    importer.refusal = stuck
        if importer.refusal is not None:
            raise importer.refusal
    except Stuck as stuck:
        importer.loading = before
        importer.fail(stuck)
    finally:
        importer.loading = before
        for module in importer.modules.values():
            old, new = earlier.get(module, {}), module.namespace
            module.published |= {n: x for n, x in new.items() if old.get(n, ABSENT) is not x}
        del RECORDED[recorded:]  # The library's own claims are not the user's.


def prepare_code(scope: dict[str, Any], code: CodeType) -> list[dict[str, Any]]:
    """Call this before code runs that may be a library's. Returns the globals that it imports."""
    if (module := module_of(scope)) is None:
        return []
    if code not in module.prepared:
        _prepare(module, code)
    others = map(module.importer.modules.get, module.imported_at(code))
    return [other.namespace for other in others if other]


def _prepare(module: LazyModule, code: CodeType) -> None:
    with _loading(module.importer):
        found = []
        for step in dis.get_instructions(code):
            if step.opname in ("LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"):
                found.append(module.attempt(partial(module.publish, step.argval)))
        for path in module.imported_at(code):
            found.append(module.attempt(partial(module.importer.import_module, path)))
        _prepare_attributes(module, found, code.co_names)
    module.prepared.add(code)


def _prepare_attributes(home: LazyModule, values: list[Any], names: tuple[str, ...]) -> None:
    """The code may read any of its names from any module that it can reach."""
    seen = set()
    while values:
        value = values.pop()
        other = module_of(vars(value)) if isinstance(value, ModuleType) else None
        if other is not None and other not in seen:
            seen.add(other)
            for name in names:
                values.append(home.attempt(partial(_attribute, other, name)))


def _attribute(module: LazyModule, name: str) -> Any:
    if (value := module.publish(name)) is ABSENT and module.folders:
        with suppress(ImportError):
            return module.importer.import_module(f"{module.name}.{name}")
    return value


def prepare_kernel(kernel: Any) -> None:
    """Call this before a kernel is compiled that may be a library's."""
    module = module_of(jit_of(kernel).fn.__globals__)
    if module is not None and kernel not in module.prepared:
        with _loading(module.importer):
            publish_kernel(module.importer, kernel)
        module.prepared.add(kernel)
