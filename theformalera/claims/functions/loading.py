"""Imports the function that `tfe.function` names, as its own library would on a GPU machine."""

from __future__ import annotations

import importlib
import importlib.util
import sys
import warnings
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from theformalera.annotation import RECORDED
from theformalera.claims.functions import scripts
from theformalera.claims.functions.bytecode import is_users
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.library import launchers, split_reference
from theformalera.claims.library.stand_in import stand_in_gpu
from theformalera.claims.library.stuck import Stuck as Lack
from theformalera.core.triton.patches import any_autotune_name
from theformalera.errors import AnnotationError
from theformalera.function_claim import LibraryFunction
from theformalera.phrases import choices

_MOST_MISSING = 16


class _Missing(ModuleType):
    """A package that the library imports and that is not installed. It must not be used."""

    __path__: list[str] = []

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return _Missing(f"{self.__name__}.{name}")

    def __call__(self, *_: Any, **__: Any) -> Any:
        raise Stuck(f"{self.__name__}, whose package is not installed,")


def _import(where: str, beside: Path) -> ModuleType:
    if not where.endswith(".py"):
        sys.path += [str(beside)] * (str(beside) not in sys.path)
        return importlib.import_module(where)
    file = (beside / where).resolve()
    if not file.is_file():
        raise AnnotationError("function", f"there is no file {file}")
    top = file.parent
    while (top / "__init__.py").is_file() and top != top.parent:
        top = top.parent
    sys.path.insert(0, str(top))
    name = ".".join(file.with_suffix("").relative_to(top).parts).removesuffix(".__init__")
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin != str(file):
        raise AnnotationError("function", f"{file} has the name of another module: rename it")
    return sys.modules.get(name) or scripts.imported(spec)


def _despite_missing(where: str, beside: Path) -> ModuleType:
    for _ in range(_MOST_MISSING):
        try:
            return _import(where, beside)
        except ModuleNotFoundError as error:
            name = error.name or where
            top = name.partition(".")[0]
            if top == where.partition(".")[0] or not isinstance(
                sys.modules.get(top, _Missing("")), _Missing
            ):
                raise
            sys.modules[name] = _Missing(name)
    return _import(where, beside)


def _asks_for_hardware(where: str) -> bool:
    """Whether the library has a `current_platform`, which an import would set to this machine's."""
    top = None if where.endswith(".py") else importlib.util.find_spec(where.partition(".")[0])
    folders = map(Path, (top and top.submodule_search_locations) or ())
    files = (f for p in folders for at in ("", "*/") for f in p.glob(f"{at}platforms/__init__.py"))
    return any(b"current_platform" in file.read_bytes() for file in files)


def _lacking(stuck: Lack) -> Stuck:
    return Stuck(f"a call that needs what cannot be evaluated here ({stuck.cause})")


def _module(where: str, beside: Path, name: str) -> ModuleType:
    """The module, or else as much of it as `name` needs."""
    if _asks_for_hardware(where):
        return launchers.load(where, beside, name, _lacking)
    before = set(sys.modules)
    try:
        return _despite_missing(where, beside)
    except AnnotationError:
        raise
    except (Exception, SystemExit, Stuck) as error:
        top = where.partition(".")[0]
        for each in sys.modules.keys() - before:
            if isinstance(sys.modules[each], _Missing) or each.partition(".")[0] == top:
                del sys.modules[each]
        try:
            return launchers.load(where, beside, name, _lacking)
        except AnnotationError:
            raise error from None


@cache
def load(given: LibraryFunction) -> Any:
    """Raises AnnotationError."""
    where, name = split_reference(given.reference, "function")
    recorded = len(RECORDED)
    try:
        with stand_in_gpu(is_users), any_autotune_name(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found = _module(where, Path(given.place.file).resolve().parent, name.partition(".")[0])
    except AnnotationError:
        raise
    except Lack as stuck:
        raise AnnotationError("function", f"{where} cannot be loaded: {stuck.cause}") from None
    except (Exception, SystemExit, Stuck) as error:
        why = f"{where} cannot be imported: {type(error).__name__}: {error}"
        fix = ". Install its package, or add its folder to PYTHONPATH"
        raise AnnotationError("function", why + fix * isinstance(error, ImportError)) from None
    finally:
        del RECORDED[recorded:]  # The library's own claims are not the user's.
    for part in name.split("."):
        if not hasattr(found, part):
            known = choices(part, [n for n in dir(found) if not n.startswith("__")], "It has")
            raise AnnotationError("function", f"{given.reference}: there is no '{part}'. {known}")
        found = getattr(found, part)
    return found
