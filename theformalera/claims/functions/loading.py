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
from theformalera.claims.library import split_reference
from theformalera.claims.library.stand_in import stand_in_gpu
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


@cache
def load(given: LibraryFunction) -> Any:
    """Raises AnnotationError."""
    where, name = split_reference(given.reference, "function")
    recorded = len(RECORDED)
    try:
        with stand_in_gpu(is_users), any_autotune_name(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found = _despite_missing(where, Path(given.place.file).resolve().parent)
    except AnnotationError:
        raise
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
