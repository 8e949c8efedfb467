"""Loads a kernel from someone else's source without importing the package around it."""

from __future__ import annotations

import ast
import difflib
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from theformalera.annotation import RECORDED, LibraryKernel
from theformalera.claims.library import definitions
from theformalera.claims.library.importer import Importer
from theformalera.claims.library.lacking import lacking
from theformalera.claims.library.module import ABSENT, LazyModule
from theformalera.claims.library.patches import refuse_patches
from theformalera.claims.library.scopes import nested_kernels, scope_of
from theformalera.claims.library.stuck import Stuck, explained
from theformalera.core.triton.patches import any_autotune_name
from theformalera.errors import AnnotationError

__all__ = ["Loaded", "load"]


@dataclass(frozen=True)
class Loaded:
    kernel: Any
    """A JITFunction, or its Autotuner and Heuristics wrappers."""
    platform: Mapping[str, Any]
    """The flags and conditions that depend on the platform or on `globals=`, with their values."""
    files: tuple[str, ...]
    """The source files that were read."""


@cache
def load(ref: LibraryKernel) -> Loaded:
    """Run just the statements that the kernel needs. Raises AnnotationError."""
    where, name = split_reference(ref.reference, "kernel")
    overrides = {} if ref.globals is None else ref.globals
    if not isinstance(overrides, Mapping) or not all(isinstance(key, str) for key in overrides):
        raise AnnotationError("kernel.globals", 'expected a dict such as {"IS_NVIDIA": False}')
    importer = Importer([], overrides)
    recorded = len(RECORDED)
    try:
        with any_autotune_name(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = find_module(importer, where, Path(ref.place.file).resolve().parent)
            importer.home, name = scope_of(module, name)
            kernel = _find_kernel(importer.home, name)
            settle(importer)
            publish_kernel(importer, kernel)
            _publish_launch_constants(importer, definitions.jit_of(kernel))
            settle(importer)
            refuse_patches(importer)
    except Stuck as stuck:
        names = tuple(n for n in stuck.names if n != name)
        problems = [Stuck(stuck.why, stuck.place, names)]
        with any_autotune_name(), warnings.catch_warnings(action="ignore"), suppress(Stuck):
            others = lacking(importer.home, name) if importer.home and names else ()
            problems += [other for other in others if other.names and other.names[-1] not in names]
        raise AnnotationError("kernel", f"{ref.reference}: {explained(problems)}") from None
    finally:
        importer.loading = False
        # The library's own annotations are not the user's.
        del RECORDED[recorded:]
    _check_overrides(importer)
    files = sorted(module.file for module in importer.modules.values() if module.was_read)
    return Loaded(kernel, dict(sorted(importer.flags.items())), tuple(files))


def settle(importer: Importer) -> None:
    while any([module.settle() for module in list(importer.modules.values())]):  # noqa: C419
        pass


def split_reference(reference: Any, field: str) -> tuple[str, str]:
    where, _, name = reference.rpartition(":") if isinstance(reference, str) else ("", "", "")
    name = name.replace(".<locals>.", ".")
    dotted = name if where.endswith(".py") else f"{where}.{name}"
    if not all(part.isidentifier() for part in dotted.split(".")):
        raise AnnotationError(
            field, f'expected "package.module:name" or "dir/file.py:name", not {reference!r}'
        )
    return where, name


def find_module(importer: Importer, where: str, beside: Path) -> LazyModule:
    if not where.endswith(".py"):
        if importer.find(where.partition(".")[0]) is None:
            importer.folders.append(str(beside))
        if (module := importer.find(where)) is None:
            raise AnnotationError(
                "kernel",
                f"no module {where!r} is on sys.path. Install its package (--no-deps is enough), "
                "or add its folder to PYTHONPATH",
            )
        return module
    file = (beside / where).resolve()
    if not file.is_file():
        raise AnnotationError("kernel", f"there is no file {file}")
    top = file.parent
    while (top / "__init__.py").is_file() and top != top.parent:
        top = top.parent
    importer.folders += [str(top), str(file.parent)]
    is_package = file.stem == "__init__"
    name = ".".join((file.parent if is_package else file.with_suffix("")).relative_to(top).parts)
    spec = ModuleSpec(name, None, origin=str(file))
    spec.submodule_search_locations = [str(file.parent)] if is_package else None
    return importer.modules.setdefault(name, LazyModule(importer, spec))


def _find_kernel(module: LazyModule, name: str) -> Any:
    first, *rest = name.split(".")
    value = module.read(first)
    for part in rest:
        value = getattr(value, part, ABSENT)
    if value is ABSENT and not rest and module.outline.binds(name):
        flags = ", ".join(f"{k} = {v}" for k, v in module.importer.flags.items())
        raise AnnotationError(
            "kernel",
            f"{module.file} defines {name} only in a branch that is not taken"
            + (f" ({flags})" if flags else "")
            + ". Choose the branch with tfe.kernel(..., globals={...})",
        )
    if value is ABSENT:
        known = nested_kernels(module.outline.tree)
        nested = [each for each in known if each.endswith(f".{name}")]
        close = nested or difflib.get_close_matches(name, known, n=5, cutoff=0)
        hint = f". Its nearest kernels are {', '.join(close)}" if close else ""
        raise AnnotationError("kernel", f"{module.file} defines no {name}{hint}")
    kernel = definitions.unwrap(value)
    if kernel is None:
        raise AnnotationError("kernel", f"{name} in {module.file} is not a triton.jit function")
    return kernel


def publish_kernel(importer: Importer, kernel: Any) -> None:
    """Put each global that the kernel and its helpers name where Triton looks for it."""
    from triton.language import constexpr
    from triton.runtime.jit import JITCallable

    top = definitions.jit_of(kernel)
    pending = [top]
    for layer in definitions.layers(kernel):
        pending += [v for config in getattr(layer, "configs", ()) for v in config.kwargs.values()]
    seen: dict[int, Any] = {}
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen[id(value)] = value
        value = definitions.jit_of(value) or value
        pending += definitions.members(value)
        if not isinstance(value, JITCallable):
            continue
        module = importer.modules.get(value.fn.__globals__["__name__"])
        if module is None or module.namespace is not value.fn.__globals__:
            continue
        if value is not top and value.fn in importer.lost_defaults:
            raise importer.lost_defaults[value.fn]
        pending += [cell.cell_contents for cell in value.fn.__closure__ or ()]
        for name, *attributes in dict.fromkeys(definitions.global_paths(value)):
            if (
                found := (module.publish if importer.is_for_calls else module.read)(name)
            ) is ABSENT:
                continue
            if importer.override_key(module, name) and isinstance(found, int | float | str):
                found = constexpr(found)
            module.namespace[name] = found
            for attribute in attributes:
                if isinstance(found, ModuleType) and found.__name__ in importer.modules:
                    found = getattr(found, attribute, None)
            pending.append(found)


def _publish_launch_constants(importer: Importer, jit: Any) -> None:
    """The binding rules read the module constants that the module's own launches pass."""
    module = importer.modules.get(jit.fn.__globals__["__name__"])
    if module is None:
        return
    for call in ast.walk(module.outline.tree):
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Subscript)):
            continue
        if ast.unparse(call.func.value) != jit.fn.__name__:
            continue
        passed = dict(zip(jit.arg_names, call.args, strict=False))
        passed |= {keyword.arg: keyword.value for keyword in call.keywords}
        for parameter in jit.params:
            node = passed.get(parameter.name) if parameter.is_constexpr else None
            for name in [n.id for n in ast.walk(node) if isinstance(n, ast.Name)] if node else ():
                value = module.attempt(partial(module.read, name))
                if value is not ABSENT and not isinstance(value, Stuck):
                    module.namespace.setdefault(name, value)


def _check_overrides(importer: Importer) -> None:
    read = [module for module in importer.modules.values() if module.was_read]
    for key in importer.overrides:
        if key in importer.flags or any(module.outline.binds(key) for module in read):
            continue
        close = difflib.get_close_matches(key, list(importer.flags), n=1)
        hint = f". Did you mean {close[0]}?" if close else ""
        raise AnnotationError(f"kernel.globals.{key}", f"the kernel's source has no {key}{hint}")
