"""Refuses a global that another module of the library changes as it is imported.

The order of imports is not modelled, so the value that the kernel would see is not known.
"""

from __future__ import annotations

import ast
import importlib.util
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from functools import lru_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from theformalera.claims.library.definitions import jit_of
from theformalera.claims.library.effects import root
from theformalera.claims.library.module import REAL_PACKAGES, LazyModule, is_constant
from theformalera.claims.library.statements import Outline, Statement
from theformalera.claims.library.stuck import Stuck
from theformalera.errors import Place

if TYPE_CHECKING:
    from theformalera.claims.library.importer import Importer


def refuse_patches(importer: Importer) -> None:
    read = [module for module in importer.modules.values() if module.was_read]
    assert importer.home is not None
    top = importer.home.name.partition(".")[0]
    own = [m for m in read if m.name.partition(".")[0] == top or _is_beside(importer, m.name)]
    nearby = [m for m in _nearby(importer, own) if m.file.endswith(".py")]
    words = {module: _words(module.file, Path(module.file).stat().st_mtime_ns) for module in nearby}
    for owner in read:
        for name, value in owner.definitions().items():
            if name.startswith("__") or isinstance(value, ModuleType):
                continue
            if importer.override_key(owner, name) or _is_registry(value):
                continue
            is_data = not (is_constant(value) or callable(value)) or jit_of(value) is not None
            # A table that holds a plain function does not change it as it is filled.
            is_mutable = not (is_constant(value) or isinstance(value, FunctionType))
            changers = owner.outline.functions_that_change(name, is_data) if owner in own else set()
            signs = (name if is_mutable else f"{name}=", *changers)
            for module in nearby:
                if module is owner or words[module].isdisjoint(signs):
                    continue
                for statement in _patches(module, name, changers, is_mutable):
                    if module.may_run(statement) and not (
                        importer.is_for_calls and _changes_nothing(module, statement, owner)
                    ):
                        place = Place(module.file, statement.node.lineno)
                        raise Stuck(f"{module.name} changes it in {owner.name}", place, (name,))


def _changes_nothing(module: LazyModule, statement: Statement, owner: LazyModule) -> bool:
    """Run a statement that may change `owner`, to see that all that was read there is as it was."""

    def state() -> list[object]:
        values, seen = owner.definitions() | owner.namespace, set[int]()
        return [_state(values.get(name), seen) for name in names]

    names = list(owner.definitions())
    before = state()
    return module.runs(statement) and state() == before


def _state(value: Any, seen: set[int]) -> object:
    """Equal at two times only if the same objects are in the same places."""
    if is_constant(value):
        return type(value), repr(value)
    if id(value) in seen or isinstance(value, ModuleType | FunctionType):
        return id(value)
    if hasattr(value, "dtype") and hasattr(value, "shape"):
        return object()  # Its entries are not compared.
    seen.add(id(value))
    parts = list(value.items()) if isinstance(value, dict) else []
    parts += list(enumerate(value)) if isinstance(value, Sequence | Set) else []
    parts += getattr(value, "__dict__", {}).items()
    return id(value), [(repr(key), _state(part, seen)) for key, part in parts]


def _is_registry(value: object) -> bool:
    """Whether it only takes custom ops. Torch refuses a second kernel for one."""
    return (type(value).__module__, type(value).__name__) == ("torch.library", "Library")


@lru_cache(maxsize=1024)
def _words(file: str, version: int) -> frozenset[str]:
    """A file's words. Those that may name an attribute are there with `=` after them too."""
    text = Path(file).read_text("utf-8", "replace")
    attributes = re.findall(r"""[."']\s*(\w+)\b(?!\s*[(.])""", text)
    return frozenset((*re.findall(r"\w+", text), *(f"{word}=" for word in attributes)))


def _nearby(importer: Importer, read: list[LazyModule]) -> list[LazyModule]:
    """The modules that were read, the packages around them, and what those import from these."""
    parts = (module.name.split(".") for module in read)
    packages = {".".join(part[:n]) for part in parts for n in range(1, len(part))}
    first = [*read, *filter(None, map(importer.find, sorted(packages)))]
    tops = {module.name.partition(".")[0] for module in read} - REAL_PACKAGES
    names = dict.fromkeys(name for module in first for name in _imported(module))
    own = [n for n in names if n.partition(".")[0] in tops or _is_beside(importer, n)]
    return list(dict.fromkeys([*first, *filter(None, map(importer.find, own))]))


def _is_beside(importer: Importer, name: str) -> bool:
    places = (Path(folder, name.partition(".")[0]) for folder in importer.folders)
    return any(place.is_dir() or place.with_suffix(".py").is_file() for place in places)


def _imported(module: LazyModule) -> Iterator[str]:
    for node in module.outline.nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            path = "." * node.level + (node.module or "")
            if module.namespace["__package__"] or not node.level:
                base = importlib.util.resolve_name(path, module.namespace["__package__"])
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


class _Borrowings:
    """What a module's statements do with the globals of other modules."""

    def __init__(self, outline: Outline) -> None:
        aliases = [node for node in outline.nodes if isinstance(node, ast.alias)]
        self._outline = outline
        self._imported = {a.asname or a.name.partition(".")[0]: a.name for a in aliases}
        self.paths: dict[Statement, set[tuple[str, str]]] = defaultdict(set)
        """The first and the last name of each `module.name` that it reads."""
        self.sets: dict[str, list[Statement]] = defaultdict(list)
        """By attribute, the statements that assign it on something imported."""
        for statement in outline.statements:
            for node in outline.with_callees(statement):
                self._note(statement, node)

    def _note(self, statement: Statement, node: ast.AST) -> None:
        if isinstance(node, ast.Attribute) and (first := root(node) or "") in self._imported:
            self.paths[statement].add((first, node.attr))
            if not isinstance(node.ctx, ast.Load):
                self.sets[node.attr].append(statement)
        elif isinstance(node, ast.Call) and root(node.func) == "setattr" and len(node.args) > 1:
            owner, name = node.args[:2]
            if root(owner) in self._imported and isinstance(name, ast.Constant):
                self.sets[str(name.value)].append(statement)

    def reaching(self, wanted: set[str], statement: Statement) -> set[str]:
        """The names through which a statement reads one of these globals."""
        reads = statement.effects.reads
        found = {name for name in reads if self._imported.get(name) in wanted}
        found |= {n for n in reads & wanted if "*" in self._imported and not self._outline.binds(n)}
        return found | {first for first, last in self.paths[statement] if last in wanted}


_borrowings = lru_cache(maxsize=256)(_Borrowings)


def _patches(
    module: LazyModule, name: str, changers: set[str], mutable: bool
) -> Iterator[Statement]:
    """The statements that set `other.name`, change that object, or call one of its `changers`."""
    outline, borrowings = module.outline, _borrowings(module.outline)
    yield from borrowings.sets.get(name, ())
    holders = set[str]()
    for statement in outline.statements:
        effects, reached = statement.effects, borrowings.reaching({name}, statement)
        if reached and mutable:
            holders |= outline.links.holders(effects.binds & outline.links.holders(reached))
        changes = mutable and (reached | holders) & effects.changes
        calls = borrowings.reaching(changers, statement) & (effects.calls | effects.invokes)
        if (changes or calls) and not module.has_run(statement):
            yield statement
