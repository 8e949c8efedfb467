"""The Python files of a tree, read as text, and what their top-level names stand for."""

from __future__ import annotations

import ast
import io
import os
import re
import tokenize
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from theformalera.project.files import REPRODUCER_PREFIX
from theformalera.tools.guards.module import FIRST_LINE

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
_FOREIGN = ("__pycache__", "node_modules", "site-packages")


@dataclass(eq=False)
class Source:
    path: Path

    @cached_property
    def text(self) -> str:
        with suppress(OSError, SyntaxError, ValueError), tokenize.open(self.path) as file:
            return file.read()
        return ""

    @property
    def is_guard_module(self) -> bool:
        return self.text.startswith(FIRST_LINE)

    @property
    def is_test(self) -> bool:
        return bool(re.fullmatch(r"test_.*|.*_test|conftest", self.path.stem))

    @cached_property
    def tree(self) -> ast.Module:
        with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(self.text)
        return ast.Module([], [])

    @cached_property
    def functions(self) -> list[Function]:
        return [node for node in self._owners if isinstance(node, Function)]

    @cached_property
    def _owners(self) -> dict[ast.AST, tuple[Definition, ...]]:
        found: dict[ast.AST, tuple[Definition, ...]] = {self.tree: ()}
        for owner in (waiting := list[ast.AST]([self.tree])):
            outer = (*found[owner], owner) if isinstance(owner, Definition) else ()
            for node in _top_level(owner):
                if isinstance(node, Definition):
                    found[node] = outer
                    waiting.append(node)
        return found

    def around(self, node: Definition) -> tuple[Definition, ...]:
        """The functions and classes that hold a definition, outermost first."""
        return self._owners[node]

    @cached_property
    def words(self) -> dict[Function | ast.Module, set[str]]:
        """The names and attributes in each function. The module has the words of the whole file."""
        fields = ("id", "attr", "name")
        found: dict[Function | ast.Module, set[str]] = {
            self.tree: set(re.findall(r"\w+", self.text))
        }
        for function in self.functions:
            nodes = [node for step in function.body for node in ast.walk(step)]
            found[function] = {getattr(node, field, "") for node in nodes for field in fields}
            strings = (n.value for n in nodes if isinstance(n, ast.Constant))
            found[function] |= {s.rpartition(":")[2] for s in strings if isinstance(s, str)}
        return found

    @cached_property
    def bindings(self) -> dict[str, list[ast.AST]]:
        """The statements that bind each top-level name. A `global` statement counts as one."""
        found: dict[str, list[ast.AST]] = defaultdict(list)
        for node in _top_level(self.tree):
            for name in bound_by(node):
                found[name].append(node)
        for node in ast.walk(self.tree) if "global " in self.text else ():
            for name in node.names if isinstance(node, ast.Global) else ():
                found[name].append(node)
        return dict(found)

    @cached_property
    def _comments(self) -> dict[int, tuple[str, bool]]:
        """For each line, its comment and whether that is all there is."""
        found = {}
        with suppress(tokenize.TokenError, SyntaxError):
            for token in tokenize.generate_tokens(io.StringIO(self.text).readline):
                if token.type == tokenize.COMMENT:
                    alone = not token.line[: token.start[1]].strip()
                    found[token.start[0]] = token.string.lstrip("# ").strip(), alone
        return found

    def comment(self, first: int, last: int | None = None) -> str:
        """The comments on these lines, or else on the lines just above them."""
        lines = [n for n in range(first, (last or first) + 1) if n in self._comments]
        if not lines:
            while self._comments.get(first - 1, ("", False))[1]:
                lines.insert(0, first := first - 1)
        return " ".join(self._comments[line][0] for line in lines)

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    def lines_of(self, node: ast.AST) -> str:
        first = getattr(node, "lineno", 0)
        return "\n".join(self._lines[max(first - 1, 0) : getattr(node, "end_lineno", 0)])

    def written(self, node: ast.AST) -> str:
        if not isinstance(node, ast.expr) or node.lineno != node.end_lineno:
            return ast.unparse(node)
        return self.lines_of(node).encode()[node.col_offset : node.end_col_offset].decode()


def _top_level(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, Function | ast.ClassDef | ast.expr):
            yield from _top_level(child)


def bound_by(node: ast.AST) -> list[str]:
    if isinstance(node, Function | ast.ClassDef):
        return [node.name]
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.For | ast.withitem):
        return stored(node)
    return []


def stored(node: ast.AST) -> list[str]:
    """The names that are assigned anywhere under a node."""
    names = (n for n in ast.walk(node) if isinstance(n, ast.Name))
    return [name.id for name in names if not isinstance(name.ctx, ast.Load)]


def python_files(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        here = Path(parent)
        folders[:] = sorted(
            name
            for name in folders
            if not (name[0] == "." or name in _FOREIGN or (here / name / "pyvenv.cfg").exists())
            and not (name == "build" and (here / name / "lib").is_dir())
        )
        names = (
            n for n in sorted(files) if n[-3:] == ".py" and not n.startswith(REPRODUCER_PREFIX)
        )
        yield from (here / name for name in names if (here / name).is_file())


class Index:
    def __init__(self, folders: Iterable[Path], hidden: Sequence[Path] = ()) -> None:
        self.sources: dict[Path, Source] = {}
        self._by_stem: dict[str, list[Source]] = defaultdict(list)
        for folder in folders:
            for path in python_files(folder):
                if not any(map(path.is_relative_to, hidden)):
                    self.source(path)

    def source(self, file: Path | str) -> Source:
        path = Path(os.path.realpath(file))
        if path not in self.sources:
            self.sources[path] = Source(path)
            self._by_stem[_stem(path).name].append(self.sources[path])
        return self.sources[path]

    def module(self, name: str, importer: Source, level: int = 0) -> Source | None:
        """The file that an import means. Of several, it is the nearest to the importer."""
        parts = tuple(filter(None, name.split(".")))
        if level:
            wanted = importer.path.parents[min(level, len(importer.path.parents)) - 1]
            parts = wanted.joinpath(*parts).parts
        found = self._by_stem.get(parts[-1], []) if parts else []
        found = [s for s in found if _stem(s.path).parts[-len(parts) :] == parts]
        return max(
            found, key=lambda s: len(os.path.commonpath([s.path, importer.path])), default=None
        )

    def mentioning(self, name: str) -> list[Source]:
        """The files that have the name. Guard modules are left out."""
        word = re.compile(rf"\b{re.escape(name)}\b")
        sources = (source for source in self.sources.values() if name in source.text)
        return [s for s in sources if word.search(s.text) and not s.is_guard_module]


def _stem(path: Path) -> Path:
    return path.parent if path.name == "__init__.py" else path.with_suffix("")
