"""Takes this machine's absolute paths out of what is written for others to read."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from theformalera.emit.report import Report, plain, restore
from theformalera.project.problems import Problem

_FIRST_FOLDER = re.compile(r"""(?<![^\s('"`=\[])/[^/\n]+/""")


def relative_text(text: str, root: Path) -> str:
    """The text, with each absolute path in it made to start from `root`."""
    pieces, done = [], 0
    for match in _FIRST_FOLDER.finditer(text):
        if match.start() >= done and os.path.isdir(match[0]):
            folders = enumerate(os.path.join(folder, "") for folder in (root, *root.parents))
            ups, shared = next(f for f in folders if text.startswith(f[1], match.start()))
            pieces += [text[done : match.start()], "../" * ups]
            done = match.start() + len(shared)
    return "".join([*pieces, text[done:]])


def relative_report(report: Report) -> Report:
    """The report, with every path relative to its root."""
    root = report.root.resolve()

    def relative(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: relative(item) for key, item in value.items()}
        if isinstance(value, list):
            return [relative(item) for item in value]
        return relative_text(value, root) if isinstance(value, str) else value

    def problem(given: Problem) -> Problem:
        return Problem(**relative(plain(given)))

    return replace(
        report,
        results=[restore(relative(plain(result))) for result in report.results],
        field_problems=[*map(problem, report.field_problems)],
        rule_problems=[*map(problem, report.rule_problems)],
        known_problems=frozenset(map(problem, report.known_problems)),
        reproducers={n: relative(path) for n, path in report.reproducers.items()},
    )
