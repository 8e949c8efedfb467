"""Triage's findings for a terminal, for a pull request and as JSON."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from theformalera.emit.report import SCHEMA_VERSION, plain, to_json
from theformalera.emit.wording import printable
from theformalera.tools.triage.compare import Triage
from theformalera.tools.triage.model import Bucket, Cell, Finding, plain_text

_GROUPED = (Bucket.IGNORE, Bucket.OUT_OF_SCOPE)
_COLOURS = {Bucket.LOOSE: "bold red", Bucket.TIGHT: "yellow", Bucket.COVERED: "green"}
_LOG_WIDTH = 400


@dataclass(frozen=True)
class Report:
    triage: Triage
    base: str
    behind: int
    prefixes: Mapping[Path, str]
    """What to write for each folder that a path may start with."""

    def short(self, text: object) -> str:
        said = str(text)
        for folder, prefix in self.prefixes.items():
            said = (
                said.replace(os.path.join(folder, ""), prefix) if folder != folder.parent else said
            )
        return said

    @property
    def notes(self) -> list[str]:
        count = f"{self.behind} commit{'s' * (self.behind != 1)}"
        behind = (
            f"this branch is {count} behind {self.base}, whose newer changes show here reversed; "
            "merge or rebase first"
        )
        return [behind] * bool(self.behind) + [self.short(note) for note in self.triage.notes]

    @property
    def summary(self) -> str:
        buckets = [found.bucket for found in self.triage.findings]
        counts = ", ".join(f"{buckets.count(b)} {b}" for b in Bucket if b in buckets)
        changed = any(found.change != "unchanged" for found in self.triage.findings)
        parts = ["" if changed else "no precondition changed", counts]
        return f"against {self.base}: {'; '.join(filter(None, parts))}"

    def json(self) -> str:
        def cell(own: Cell) -> dict[str, Any]:
            data: dict[str, Any] = {"state": own.state, "citation": self.short(own.citation)}
            data |= {"fallback": own.fallback} if own.state == "caught" else {}
            data |= {"witness": _witness(own)} if own.state == "unprotected" else {}
            return data | {"why": self.short(own.why)}

        findings = [
            {
                **{
                    key: plain(getattr(found, key))
                    for key in ("kernel", "change", "old", "new", "bucket", "tags")
                },
                "cells": {name: cell(own) for name, own in found.cells.items()},
                "kind": str(found.kind),
                "citation": self.short(found.place),
                "comment": found.comment,
                "reason": self.short(found.reason),
            }
            for found in self.triage.findings
        ]
        head = {"schema_version": SCHEMA_VERSION, "base": self.base, "behind": self.behind}
        return to_json({**head, "ok": self.triage.ok, "notes": self.notes, "findings": findings})

    def _rows(
        self, code: Callable[[str], str], text: Callable[[str], str]
    ) -> Iterator[list[list[str]]]:
        """Each cell of a row is a list of lines."""
        for found in (f for f in self.triage.findings if f.bucket not in _GROUPED):
            kernel = [code(found.kernel), text(self.short(found.place))]
            condition = [text(f"{found.change} {found.kind}"), _change(found, code)]
            condition += [text(f"# {found.comment}")] * bool(found.comment)
            condition += [text(self.short(found.reason))] * bool(found.reason)
            cells = [self._cell(found.cells.get(name)) for name in self.triage.profiles]
            bucket = [str(found.bucket), *map(text, found.tags)]
            yield [bucket, kernel, condition, *([*map(text, lines)] for lines in cells)]

    def _cell(self, cell: Cell | None) -> list[str]:
        if cell is None:
            return []
        shown = ", ".join(f"{name} = {value}" for name, value in _witness(cell).items())
        state = f"{cell.state} at {shown}" if shown else cell.state
        return [state, self.short(cell.citation), self.short(cell.why)]

    def _groups(self, code: Callable[[str], str], text: Callable[[str], str]) -> Iterator[str]:
        for bucket in _GROUPED:
            reasons: dict[str, list[str]] = defaultdict(list)
            for found in (f for f in self.triage.findings if f.bucket is bucket):
                comment = text(f" # {found.comment}") * bool(found.comment)
                said = f"{code(found.kernel)} {found.change} {_change(found, code)}{comment}"
                reasons[found.reason].append(said)
            if reasons:
                parts = (f"{', '.join(rows)} ({text(why)})" for why, rows in reasons.items())
                yield f"{bucket}: {'; '.join(parts)}"

    def markdown(self) -> str:
        heading = ["Bucket", "Kernel", "Condition", *map(_escaped, self.triage.profiles)]
        rows = [["<br>".join(cell) for cell in row] for row in self._rows(_code, _escaped)]
        table = (f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *rows))
        blocks = [f"### Preconditions {_escaped(self.summary)}"]
        blocks += [f"> {_escaped(note)}" for note in self.notes]
        blocks += ["\n".join(table)] * bool(rows)
        return "\n\n".join([*blocks, *self._groups(_code, _escaped)]) + "\n"

    def print(self, console: Any) -> None:
        from rich import box
        from rich.table import Table
        from rich.text import Text

        table = Table(box=box.SQUARE, show_lines=True)
        for name in ("bucket", "kernel", "condition", *self.triage.profiles):
            table.add_column(Text(_line(name)), overflow="fold")
        for first, *rest in self._rows(_line, _line):
            bucket = Text("\n".join(first), _COLOURS[Bucket(first[0])])
            table.add_row(bucket, *(Text("\n".join(lines)) for lines in rest))
        if not console.is_terminal:
            # A log has no width, and a condition that is not wrapped can be searched for.
            console.width = _LOG_WIDTH
        if table.row_count:
            console.print(table, soft_wrap=False)
        for line in (*self._groups(_line, _line), *(f"note: {_line(n)}" for n in self.notes)):
            console.print(line)
        mark, style = ("✓", "bold green") if self.triage.ok else ("✗", "bold red")
        console.print(f"{mark} {_line(self.summary)}", style=style)


def _witness(cell: Cell) -> dict[str, Any]:
    return {plain_text(name): plain(value) for name, value in (cell.witness or {}).items()}


def _change(found: Finding, code: Callable[[str], str]) -> str:
    return " → ".join(code(text) for text in dict.fromkeys((found.old, found.new)) if text)


def _line(text: str) -> str:
    return printable(re.sub(r"\s*\n\s*", " ", text))


def _escaped(text: str) -> str:
    """Text that Markdown, HTML and mentions leave as it is."""
    return re.sub(r"[\\`*\[\]<>|&~@$]|(?<!\w)_|_(?!\w)", lambda m: f"&#{ord(m[0])};", _line(text))


def _code(text: str) -> str:
    if "`" in text or "\\" in text:
        return f"<code>{_escaped(text)}</code>"
    return "`" + _line(text).replace("|", "\\|") + "`"
