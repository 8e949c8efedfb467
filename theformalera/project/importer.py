"""Imports users' files, in a process that exists for that, and notes what each one declares."""

from __future__ import annotations

import ast
import importlib.util
import linecache
import os
import re
import sys
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from theformalera import annotation, syntax
from theformalera.annotation import Annotation
from theformalera.claims.library import stand_in
from theformalera.core.triton.patches import any_autotune_name
from theformalera.project import GUARD_MODULE, reads
from theformalera.spec import DECLARED, Spec


@dataclass
class Declared:
    """What ran in one module's own body, as opposed to the modules that it imported."""

    annotations: list[Annotation] = field(default_factory=list)
    specs: list[Spec] = field(default_factory=list)
    module: ModuleType | None = None


_DECLARED: dict[ModuleType, Declared] = {}
_OWNED: set[Annotation | Spec] = set()
_LONG, _MOST_PARSED = 4000, 16
_LAUNCHERS = ("triton/runtime/jit.py", "triton/runtime/autotuner.py")
_RELATIVE = re.compile(r"\bfrom[\s\\]*\.")


def prepare(search: Sequence[Path], guard_modules: Sequence[str]) -> None:
    """Set this process up to import users' files, which may import from the `search` folders."""
    sys.path[:0] = map(str, search)
    sys.meta_path.insert(0, _GuardFinder(guard_modules))
    sys.dont_write_bytecode = True
    get_code, exec_module = SourceFileLoader.get_code, SourceFileLoader.exec_module

    def current_code(self: SourceFileLoader, name: str) -> CodeType | None:
        # Bytecode is judged fresh by size and whole seconds, so it can hide a quick edit.
        if reads.is_installed(self.path):
            reads.note_file(self.path)
            return get_code(self, name)
        return self.source_to_code(self.get_data(self.path), self.path)

    def execute(self: SourceFileLoader, module: ModuleType) -> None:
        annotations, specs = len(annotation.RECORDED), len(DECLARED)
        try:
            exec_module(self, module)
            stand_in.notice(module.__name__)
        finally:
            made = Declared(
                [a for a in annotation.RECORDED[annotations:] if a not in _OWNED],
                [s for s in DECLARED[specs:] if s not in _OWNED],
                module,
            )
            _OWNED.update(made.annotations, made.specs)
            _DECLARED[module] = made

    SourceFileLoader.get_code = current_code  # type: ignore[method-assign, assignment]
    SourceFileLoader.exec_module = execute  # type: ignore[method-assign, assignment]


def imported_specs() -> list[Spec]:
    """The specs that users' modules have declared so far."""
    users = (d for m, d in _DECLARED.items() if not m.__name__.startswith("theformalera."))
    return [spec for declared in users for spec in declared.specs]


def longest_sources() -> list[str]:
    """The text of the few longest of users' modules so far, which are worth parsing only once."""
    files = {vars(module).get("__file__") for module in _DECLARED}
    own = (file for file in files if isinstance(file, str) and not reads.is_installed(file))
    sources = ("".join(linecache.getlines(file)) for file in sorted(own))
    return sorted((text for text in sources if len(text) > _LONG), key=len)[-_MOST_PARSED:]


def import_file(path: Path) -> Declared:
    """Import a file under the name that Python would give it, unless it is imported already."""
    depth = sys.getrecursionlimit()

    def is_users(file: str) -> bool:
        """An installed package would go on to use a GPU that is not there."""
        return file == str(path) or not reads.is_installed(file)

    try:
        if (module := _already(path)) is None:
            with stand_in.stand_in_gpu(is_users), any_autotune_name():
                module = _import(path)
        return _DECLARED.get(module, Declared())
    finally:
        sys.setrecursionlimit(max(depth, sys.getrecursionlimit()))
        os.environ.pop("TRITON_INTERPRET", None)


def _already(path: Path) -> ModuleType | None:
    live = (m for m in _DECLARED if sys.modules.get(m.__name__) is m)
    return next((m for m in live if _same(vars(m).get("__file__"), path)), None)


def _same(file: str | None, path: Path) -> bool:
    return file is not None and os.path.realpath(file) == os.path.realpath(path)


def _import(path: Path) -> ModuleType:
    packages = _packages(path)
    base = str((packages[0] if packages else path).parent)
    sys.path[:] = [base, *(entry for entry in sys.path if entry != base)]
    if packages:
        sys.path.append(str(path.parent))
    parent = None
    for package in max(packages, _under_src(path), key=len):
        parent = _load(package, parent)
    return parent if parent and path.name == "__init__.py" else _load(path, parent)


def _packages(path: Path) -> list[Path]:
    """The folders that are packages around a file, outermost first."""
    try:
        source = importlib.util.decode_source(path.read_bytes())
        nodes = syntax.statements(syntax.parse(source)) if _RELATIVE.search(source) else ()
    except (SyntaxError, ValueError):
        nodes = ()  # Importing the file reports it.
    depth = max((n.level for n in nodes if isinstance(n, ast.ImportFrom)), default=0)
    packages: list[Path] = []
    for folder in path.parents[:-1]:
        if len(packages) >= depth and not (folder / "__init__.py").is_file():
            break
        packages.insert(0, folder)
    return packages


def _under_src(path: Path) -> list[Path]:
    """The folders between a file and a `src` on the path: packages, with `__init__.py` or not."""
    for depth, folder in enumerate(path.parents):
        if folder.name == "src" and str(folder) in sys.path:
            packages = list(reversed(path.parents[:depth]))
            found = packages and PathFinder.find_spec(packages[0].name)
            # Any ordinary package of the same name comes before a namespace package.
            is_ours = found and str(packages[0]) in (found.submodule_search_locations or ())
            return packages if is_ours else []
    return []


def _load(path: Path, parent: ModuleType | None) -> ModuleType:
    is_package = path.is_dir()
    source = path / "__init__.py" if is_package else path
    short = (path.name if is_package else path.stem).replace(".", "_")
    name = f"{parent.__name__}.{short}" if parent else short
    while name in sys.modules:
        taken = vars(sys.modules[name])
        if _same(taken.get("__file__"), source) or str(path) in taken.get("__path__", ()):
            return sys.modules[name]
        name += "_"
    if is_package and not source.is_file():
        found = PathFinder.find_spec(name, parent.__path__ if parent else None)
        portions = found.submodule_search_locations if found and not found.origin else None
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = list(dict.fromkeys([str(path), *(portions or ())]))
    else:
        spec = importlib.util.spec_from_file_location(name, source) or ModuleSpec(name, None)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if spec.loader is not None:
        spec.loader.exec_module(module)
    if parent is not None and not hasattr(parent, short):
        setattr(parent, short, module)
    return module


def explain(error: BaseException, path: Path) -> tuple[str, int]:
    """Say why importing `path` failed, and at which of its lines."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [(f.filename, f.lineno or 1) for f in frames]
    if isinstance(error, SyntaxError | ValueError) and (line := _undecodable(path)):
        return "the file cannot be imported: it is not UTF-8 text; save it as that", line
    if isinstance(error, SyntaxError):
        places.append((error.filename or str(path), error.lineno or 1))
        what = f"SyntaxError: {error.msg}"
    elif isinstance(error, SystemExit):
        what = f'it called exit({error.code!r}); put that under `if __name__ == "__main__":`'
    elif any(f.name == "run" and f.filename.endswith(_LAUNCHERS) for f in frames):
        what = 'it launches a kernel; put that under `if __name__ == "__main__":`'
    elif isinstance(error, MemoryError):
        what = "it ran out of memory; raise [verify] memory_gb if the machine has more"
    else:
        what = f"{type(error).__name__}: {error}".removesuffix(": ")
    line = next((number for file, number in reversed(places) if file == str(path)), 1)
    users = [p for p in places if os.path.isfile(p[0]) and not reads.is_installed(p[0])]
    inner = f" ({users[-1][0]}:{users[-1][1]})" if users and users[-1][0] != str(path) else ""
    return f"the file cannot be imported: {what}{inner}", line


def _undecodable(path: Path) -> int | None:
    """The first line that is not in the file's declared encoding, which is UTF-8 by default."""
    try:
        importlib.util.decode_source(path.read_bytes())
    except UnicodeDecodeError as error:
        return error.object.count(b"\n", 0, error.start) + 1
    except SyntaxError:
        return 1
    except OSError:
        pass
    return None


def _is_foreign(name: str, path: Any) -> bool:
    """Whether a module is this tool's or installed, and only shares a guard module's name."""
    found = PathFinder.find_spec(name, path)
    is_installed = found is not None and reads.is_installed(found.origin or "")
    return is_installed or name.startswith("theformalera.")


class _Unguarded:
    """`guarded(kernel)` with no check. It drops the keywords that only the check would take."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def __getattr__(self, name: str) -> Any:
        return getattr(self._kernel, name)

    def __getitem__(self, grid: Any) -> Any:
        from theformalera.core.triton.compiler import launch_options

        known = {*self._kernel.arg_names, *launch_options()}
        return lambda *args, **named: self._kernel[grid](
            *args, **{name: x for name, x in named.items() if name in known}
        )


class _GuardFinder:
    """Stands in for the guard module, which is written from the proofs and so follows them."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        stem = name.rpartition(".")[2]
        if stem in self.names and (stem == GUARD_MODULE or not _is_foreign(name, path)):
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        reads.note_import(name, path)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        def guard(name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            return lambda *args, **kwargs: None

        vars(module).update(
            AssumptionViolated=type("AssumptionViolated", (AssertionError,), {}),
            ENABLED=False,
            guarded=_Unguarded,
            __getattr__=guard,
        )
