"""One load's private view of the import system, in which library modules run only on demand."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from theformalera.claims.library.hardware import Environment, Hardware, overlaid
from theformalera.claims.library.module import REAL_PACKAGES, LazyModule, Run
from theformalera.claims.library.stuck import Stuck
from theformalera.core.hardware import gpu
from theformalera.errors import AnnotationError


class Importer:
    def __init__(
        self,
        folders: Sequence[str],
        overrides: Mapping[str, Any],
        late: Callable[[Stuck], BaseException] | None = None,
    ) -> None:
        """With `late`, the library's Python is to be called, and raises that once it is stuck."""
        self._late, self.is_for_calls = late, late is not None
        self.executed = 0
        self.refusal: Stuck | None = None
        """Why what has been evaluated may differ from what an import gives."""
        self.folders = list(folders)
        """Searched before `sys.path`."""
        self.overrides = overrides
        self.home: LazyModule | None = None
        """The module that the reference names."""
        self.modules: dict[str, LazyModule] = {}
        self.running: list[Run] = []
        self.loading = True
        self.flags: dict[str, Any] = {}
        self.askers: set[tuple[str, str]] = set()
        """(file, name) of the functions that asked about the platform, and may cache the answer."""
        self.lost_defaults: dict[Any, Stuck] = {}
        self.hardware = Hardware(self._asked_of_gpu, lambda why: self.fail(Stuck(why)))
        environment = Environment(self._asked)
        self._stand_ins = self.hardware.modules() | {
            "os.environ": environment,
            "os.getenv": environment.get,
            "importlib.import_module": self.import_module,
            "importlib.util.find_spec": self._find_spec,
            "importlib.metadata.version": self._version,
        }
        if self.is_for_calls:
            # A call runs with a fuller stand-in for these.
            for name in ("torch.cuda", "torch.xpu"):
                del self._stand_ins[name]

    def fail(self, stuck: Stuck) -> NoReturn:
        if self.running:
            self.running[-1].stuck = stuck
        elif not self.loading:
            # A heuristic or a constexpr function ran later, and met the name only then.
            raise self._late(stuck) if self._late else AnnotationError("kernel", str(stuck))
        raise stuck

    def _asked_of_gpu(self) -> None:
        self.flags["device"] = gpu().device
        self._asked()

    def _asked(self) -> None:
        if self.running:
            self.running[-1].platform_dependent = True
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_code.co_name != "<module>":
            self.askers.add((frame.f_code.co_filename, frame.f_code.co_name))
            frame = frame.f_back

    def override_key(self, module: LazyModule, name: str) -> str | None:
        """The key of `globals=` that replaces this module's `name`, if there is one."""
        if f"{module.name}:{name}" in self.overrides:
            return f"{module.name}:{name}"
        if name not in self.overrides or self.home is None:
            return None
        if module is self.home or (
            module.outline.binds(name) and not self.home.outline.defines(name)
        ):
            return name
        return None

    def find(self, name: str) -> LazyModule | None:
        if name not in self.modules and (spec := self._locate(name)) is not None:
            self.modules[name] = LazyModule(self, spec)
        return self.modules.get(name)

    def _locate(self, name: str) -> ModuleSpec | None:
        parent, _, last = name.rpartition(".")
        if parent:
            package = self.find(parent)
            spec = PathFinder.find_spec(last, package.folders) if package else None
        else:
            spec = PathFinder.find_spec(name, self.folders)
            if spec is None or spec.origin is None:
                try:
                    spec = importlib.util.find_spec(name) or spec
                except ValueError:
                    spec = PathFinder.find_spec(name) or spec
        if spec is None:
            return None
        found = ModuleSpec(name, None, origin=spec.origin)
        if spec.submodule_search_locations is not None:
            found.submodule_search_locations = list(spec.submodule_search_locations)
        return found

    def _find_spec(self, name: str, package: str | None = None) -> ModuleSpec | None:
        self._asked()
        name = importlib.util.resolve_name(name, package)
        if name.partition(".")[0] in REAL_PACKAGES:
            return importlib.util.find_spec(name)
        return self._locate(name)

    def _version(self, name: str) -> str:
        """A checkout has no metadata, and a library may take that for a broken install."""
        try:
            return importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            if self.home is None or name != self.home.name.partition(".")[0]:
                raise
        self._asked()
        return "0+checkout"

    def import_module(self, name: str, package: str | None = None) -> Any:
        name = importlib.util.resolve_name(name, package)
        try:
            if name.partition(".")[0] in REAL_PACKAGES:
                return overlaid(name, self._stand_ins)
            if (module := self.find(name)) is None:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            if self.is_for_calls and not self._is_own(module):
                return importlib.import_module(name)
        except ImportError:
            self._asked()
            raise
        return module.module

    def _is_own(self, module: LazyModule) -> bool:
        """Whether it lies in the package that the reference names, under whatever name."""
        assert self.home is not None
        top = self.find(self.home.name.partition(".")[0])
        places = [Path(place) for place in (module.file, *module.folders) if place]
        inside = (p.is_relative_to(f) for p in places for f in (top.folders if top else ()))
        return module is top or any(inside)

    def import_statement(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        """Takes the place of `__import__`."""
        module = self.import_module("." * level + name, globals["__package__"] if level else None)
        top = name.partition(".")[0]
        if not fromlist:
            return self.import_module(top)
        if not level and top in REAL_PACKAGES and name not in self._stand_ins:
            __import__(name, fromlist=fromlist)
        return module
