"""The report as one self-contained web page."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2

from theformalera import catalog
from theformalera.emit import pictures, wording
from theformalera.emit.graph import Flow, graph
from theformalera.emit.pictures import Footprint
from theformalera.emit.report import Report
from theformalera.emit.terminal import STYLES
from theformalera.results import Result, Verdict
from theformalera.versions import tool_versions

_WORST_FIRST = (Verdict.FAILED, Verdict.ERROR, Verdict.UNKNOWN, Verdict.PROVED)
_CONTEXT_LINES = 4


@dataclass(frozen=True)
class Excerpt:
    file: str
    lines: list[tuple[int, str]]
    marked: int | None


@dataclass(frozen=True)
class _Source:
    lines: list[str]
    statements: list[tuple[int, int, str | None]]
    """The first and last line of each function and top-level statement, and any name it has."""


def _source(root: Path, file: str) -> _Source:
    lines = wording.source_lines(root, file)
    statements: list[tuple[int, int, str | None]] = []
    with suppress(SyntaxError, ValueError, RecursionError):
        tree = ast.parse("\n".join(lines))
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                first = min([node.lineno, *(part.lineno for part in node.decorator_list)])
                statements.append((first, node.end_lineno or first, node.name))
        statements += [
            (node.lineno, node.end_lineno or node.lineno, getattr(node, "name", None))
            for node in tree.body
            if not isinstance(node, ast.FunctionDef)
        ]
    return _Source(lines, statements)


def _definitions(
    name: str, result: Result, others: Sequence[str], read: Any
) -> list[tuple[str, int]]:
    """Where a kernel is defined: in the annotating file, or in just one of those that it read."""
    for files in ([result.file], others):
        found = [
            (f, last) for f in files for _, last, own in read(f, name).statements if own == name
        ]
        if len({file for file, _ in found}) == 1:
            return found
    return []


def _excerpts(result: Result, others: Sequence[str], read: Any) -> list[Excerpt]:
    """The annotation, its function and kernels, and the code around the fault."""
    fault = wording.fault_place(result) if result.reason else None
    wanted = [(result.file, result.line)]
    for name in (
        (*result.kernel.removesuffix(".apply").split("+"), *result.launches)
        if result.target
        else ()
    ):
        wanted += _definitions(name, result, others, read)
    excerpts: dict[tuple[str, int], Excerpt] = {}
    for file, line in (*wanted, *filter(None, [fault])):
        source = read(file)
        near = max(line - _CONTEXT_LINES, 1), line + _CONTEXT_LINES
        first, last = next(((a, b) for a, b, _ in source.statements if a <= line <= b), near)
        lines = list(enumerate(source.lines[first - 1 : last], first))
        excerpts[file, first] = Excerpt(
            file, lines, fault[1] if fault and fault[0] == file else None
        )
    return [excerpt for excerpt in excerpts.values() if excerpt.lines]


def _nodes(order: list[tuple[int, Result]]) -> dict[str, dict[str, tuple[int, Result]]]:
    """For each spec and node, its worst result."""
    nodes: dict[str, dict[str, tuple[int, Result]]] = defaultdict(dict)
    for position, result in order:
        spec, colon, node = result.target.partition(":")
        if colon:
            nodes[spec].setdefault(re.sub(r"^layers\[[*\d]+\]\.", "", node), (position, result))
    return dict(sorted(nodes.items()))


def render_page(
    report: Report,
    footprints: Mapping[int, Footprint],
    read_by: Mapping[int, Sequence[str]] | None = None,
    flows: Mapping[str, Flow] | None = None,
) -> str:
    """`footprints`, and the files that each proof read, are by the position of the result.

    `flows` are those of the project's own models, by the spec's name.
    """
    text, parsed = (
        cache(partial(wording.source_lines, report.root)),
        cache(partial(_source, report.root)),
    )

    def read(file: str, name: str = "") -> _Source:
        """A library's many other files are not worth parsing."""
        starts = f"def {name}(", f"class {name}("
        wanted = not name or any(line.lstrip().startswith(starts) for line in text(file))
        return parsed(file) if wanted else _Source([], [])

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("theformalera.emit", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    order = sorted(enumerate(report.results), key=lambda pair: _WORST_FIRST.index(pair[1].verdict))
    specs, flows = _nodes(order), {**catalog.flows_of(catalog.BUILT_IN), **(flows or {})}
    page = environment.get_template("page.html.j2").render(
        report=report,
        order=order,
        specs=specs,
        graphs={name: graph(flows[name]) for name in specs if name in flows},
        footprints=footprints,
        excerpts=partial(_excerpts, read=read),
        read_by=read_by or {},
        marks={verdict: mark for verdict, (mark, _) in STYLES.items()},
        wording=wording,
        width=pictures.WIDTH,
        versions=tool_versions(),
    )
    return wording.printable(page) + "\n"
