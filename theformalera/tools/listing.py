"""Specs as plain data, for people to read: the built-in ones and those of a project."""

from __future__ import annotations

import ast
import inspect
import textwrap
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import FunctionType
from typing import Any

from theformalera import catalog
from theformalera.emit.report import plain
from theformalera.errors import AnnotationError
from theformalera.project import importer
from theformalera.project.files import Project
from theformalera.project.problems import UsageError
from theformalera.run import worker as inside
from theformalera.run.pool import Pool
from theformalera.run.process import Died, Raised
from theformalera.spec import Node, Spec
from theformalera.syntax import names_in

Entry = dict[str, Any]
_FIELDS = ("inputs", "outputs", "dims", "constants", "requires", "lengths", "minus_inf")


def entry_of(node: Node) -> Entry:
    """All that `theformalera specs` says of a node."""
    if isinstance(node.function, _Described):
        return node.function.entry
    meaning = inspect.getdoc(node.function) if isinstance(node.function, FunctionType) else None
    return {
        "name": str(node.name),
        "target": node.target,
        **{name: plain(getattr(node, name)) for name in _FIELDS},
        "layers": catalog.layers_of(node),
        "meaning": " ".join((meaning or "").partition("\n\n")[0].split()),
        "formula": "\n\n".join(filter(None, map(_source, _with_helpers(node.function)))),
    }


def _with_helpers(function: Any) -> list[FunctionType]:
    """A function, then those of its own module that it calls."""
    found: list[Any] = [function] if isinstance(function, FunctionType) else []
    for caller in found:
        for helper in map(caller.__globals__.get, names_in(caller.__code__)):
            new = isinstance(helper, FunctionType) and helper not in found
            found += [helper] if new and helper.__globals__ is caller.__globals__ else []
    return found


def _source(function: FunctionType) -> str:
    """Its code without decorators, annotations or docstring; empty if the source is lost."""
    with suppress(OSError, SyntaxError, StopIteration):
        lines, first = inspect.getsourcelines(function)
        text = textwrap.dedent("".join(lines))
        if function.__name__ == "<lambda>":
            text, first = "".join(inspect.findsource(function)[0]), function.__code__.co_firstlineno
            lambdas = (n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Lambda))
            return ast.unparse(next(n for n in lambdas if n.lineno == first))
        definitions = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.FunctionDef)]
        for definition in definitions:
            definition.decorator_list, definition.returns = [], None
            for argument in ast.walk(definition.args):
                if isinstance(argument, ast.arg):
                    argument.annotation = None
            if ast.get_docstring(definition) and len(definition.body) > 1:
                del definition.body[0]
        return ast.unparse(next(iter(definitions)))
    return ""


class _Described:
    """Stands for the function of a node that lives in another process."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry

    def __call__(self) -> None:
        raise TypeError("only the description of this node has been loaded")


def _declared_in(path: Path, project: Project, imported: Collection[str]) -> list[Spec]:
    """In a worker: the file's specs and some that it imports, with their functions described."""
    inside.load(path, project)
    copies, borrowed = [], [s for s in importer.imported_specs() if str(s.name) in imported]
    for spec in (*importer.import_file(path).specs, *borrowed):
        copy = Spec(str(spec.name))
        copy.place, copy.structure = spec.place, spec.structure
        for node in spec.nodes:
            entry = entry_of(node)
            fields = {name: entry[name] for name in ("name", *_FIELDS)}
            copy.nodes.append(replace(node, spec=copy, function=_Described(entry), **fields))
        copies.append(copy)
    return copies


def project_specs(pool: Pool) -> list[Spec]:
    """The specs of the files that a pool has discovered. Their nodes cannot be run."""
    specs, known = [], {name for listing in pool.listings.values() for name in listing.specs}
    for path, listing in pool.listings.items():
        imported = set(listing.imported_specs) - known
        known |= imported
        if not (listing.specs or imported):
            continue
        worker = pool.warm().fork()
        try:
            specs += worker.call(_declared_in, path, pool.project, imported, timeout=pool.timeout)
        except (Died, Raised, TimeoutError) as error:
            raise UsageError(
                f"{pool.project.show(path)}: its specs cannot be read: {error}"
            ) from None
        finally:
            worker.kill()
    return specs


def is_built_in(name: str) -> bool:
    return any(spec.name == name for spec in catalog.BUILT_IN)


def find_spec(name: str, others: list[Spec]) -> Spec:
    try:
        return catalog.find_spec(name, others=others)
    except AnnotationError as error:
        raise UsageError(error.message) from None
