"""The report as a terminal shows it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from theformalera.emit import wording
from theformalera.emit.report import Report
from theformalera.emit.wording import printable
from theformalera.results import Result, Verdict

Line = list[tuple[str, str]]
"""Pieces of text, each with its rich style."""
STYLES = {
    Verdict.PROVED: ("✓", "green"),
    Verdict.FAILED: ("✗", "red"),
    Verdict.UNKNOWN: ("?", "yellow"),
    Verdict.ERROR: ("!", "magenta"),
}
_TOPIC_WIDTH = 11
_SCREENFUL = 12


class Terminal:
    """Prints each result as it arrives, and then what is known only at the end."""

    def __init__(
        self, root: Path, verbose: bool = False, stderr: bool = False, names_gpu: bool = False
    ) -> None:
        """If `names_gpu`, the default GPU is named as any other is."""
        self._root, self._verbose, self._stderr = root, verbose, stderr
        self._names_gpu = names_gpu or verbose
        forced = os.environ.get("FORCE_COLOR")
        self._coloured = not os.environ.get("NO_COLOR") and bool(forced or self._stream.isatty())
        self._last: Result | None = None

    @property
    def _stream(self) -> TextIO:
        """It is looked up anew each time, since a progress bar stands in for it."""
        return sys.stderr if self._stderr else sys.stdout

    def show(self, result: Result, more: Iterable[tuple[str, str]] = ()) -> None:
        apart = self._last is not None and (result.reason or self._last.reason)
        notes = (*wording.details(result, self._root, self._verbose), *more)
        self._print([*[[]] * bool(apart), *_headlines(result, self._names_gpu), *_notes(notes)])
        self._last = result

    def conclude(self, report: Report, seconds: float) -> None:
        self._print([*_reminders(report), *_summary(report, seconds)])

    def tell(self, lines: Iterable[str]) -> None:
        """Print a paragraph, if it has any lines."""
        if shown := [[(line, "")] for line in lines]:
            self._print([[], *shown])

    def total(self, report: Report, seconds: float) -> None:
        """As `conclude`, with no result shown again."""
        self._print(_summary(report, seconds))

    def _print(self, lines: Iterable[Line]) -> None:
        safe = [[(printable(text), style) for text, style in line] for line in lines]
        if self._coloured:
            from rich.console import Console  # It would be a third of a cached run.
            from rich.text import Text

            console = Console(file=self._stream, force_terminal=True, soft_wrap=True)
            for line in safe:
                console.print(Text.assemble(*line))
        else:
            self._stream.write("".join("".join(text for text, _ in line) + "\n" for line in safe))
        self._stream.flush()


def _reminders(report: Report) -> Iterator[Line]:
    """Each result that has a further note, and after a long run all that need attention."""
    lines = []
    for position, result in enumerate(report.results):
        notes = (
            [("reproducer", report.reproducers[position])] if position in report.reproducers else []
        )
        notes += [("baseline", "no worse than before")] * (position in report.tolerated)
        if notes or (result.reason and len(report.results) > _SCREENFUL):
            lines += [
                next(_headlines(result, len({r.gpu for r in report.results}) > 1)),
                *_notes(notes),
            ]
    return iter([[], *lines] if lines else [])


def _summary(report: Report, seconds: float) -> Iterator[Line]:
    if problems := report.further_problems:
        yield []
    for problem in problems:
        yield [(str(problem), "red" if problem.severity == "error" else "yellow")]
    cached = sum(result.cached for result in report.results)
    notes = [
        f"profile {report.profile}" if report.profile else "",
        f"{cached} from the cache" if cached else "",
        f"{len(report.tolerated)} no worse than the baseline" if report.tolerated else "",
    ]
    aside = f" ({'; '.join(filter(None, notes))})" if any(notes) else ""
    summary = f"{wording.tally(report.results)} in {seconds:.1f} s{aside}"
    yield []
    yield [(summary, "bold red" if report.exit_code else "bold green")]


def _headlines(result: Result, names_gpu: bool) -> Iterator[Line]:
    mark, colour = STYLES[result.verdict]
    cost = "cached" if result.cached else f"{result.seconds:.2f} s"
    count = f", {len(result.variants)} variants" if len(result.variants) > 1 else ""
    yield [
        (f"{mark} " if result.reason else f"{mark} PROVED ", f"bold {colour}"),
        (result.kernel, "bold"),
        (f"  {result.target}".rstrip() + wording.on_gpu(result.gpu, names_gpu), ""),
        (f"  ({result.file}:{result.line}{count}, {cost})", "dim"),
    ]
    if result.reason is not None:
        label = wording.label(result)
        yield [(label, f"bold {colour}"), (wording.headline(result).removeprefix(label), "")]


def _notes(notes: Iterable[tuple[str, str]]) -> Iterator[Line]:
    for topic, text in notes:
        head = f"    {topic:<{_TOPIC_WIDTH}}", "yellow" if topic == "warning" else "dim"
        yield [head, (text.replace("\n", "\n" + " " * len(head[0])), "")]
