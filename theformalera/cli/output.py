"""What the commands print: messages, progress and reports."""

from __future__ import annotations

import json
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from theformalera.emit.files import write_atomically
from theformalera.emit.wording import printable

if TYPE_CHECKING:
    from rich.console import Console

_QUIET_SECONDS = 10


def is_stdout(path: Path | None) -> bool:
    return path is not None and str(path) == "-"


def say(line: str) -> None:
    print(printable(line).replace("\n", "\\n"), flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def console(stderr: bool = False) -> Console:
    """A console that takes text as it is: no markup, highlighting or wrapping."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def complain(message: str) -> None:
    for line in message.splitlines():
        print(f"error: {printable(line)}", file=sys.stderr)


def deliver(path: Path, text: str) -> None:
    """Write a report to a file, or to standard output if `path` is `-`."""
    if is_stdout(path):
        print(text, end="", flush=True)
    else:
        write_atomically(path, text)


def deliver_listing(path: Path | None, document: dict[str, Any], lines: Iterable[str]) -> None:
    """Write the JSON document if it is asked for, and the text unless that took its place."""
    if path is not None:
        deliver(path, json.dumps({"schema_version": 1, **document}, indent=2) + "\n")
    if not is_stdout(path):
        print("\n".join(printable(line).rstrip() for line in lines))


@contextmanager
def progress(doing: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Show progress on standard error, and yield the function to call after each step.

    A terminal gets a bar that is erased at the end. A log gets a line every ten seconds.
    """
    if not sys.stderr.isatty():
        with _logged_progress(doing, total) as step:
            yield step
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    counts = [BarColumn(), MofNCompleteColumn()] if total else []
    columns: tuple[Any, ...] = "{task.description}", *counts, TimeElapsedColumn()
    # What is printed meanwhile goes above the bar, if it is for the terminal too.
    shared = sys.stdout.isatty()
    with Progress(*columns, console=console(True), transient=True, redirect_stdout=shared) as bar:
        task = bar.add_task(doing, total=total)
        yield lambda *_: bar.advance(task)


@contextmanager
def _logged_progress(doing: str, total: int | None) -> Iterator[Callable[..., None]]:
    began, finished, steps = time.monotonic(), threading.Event(), list[None]()

    def report() -> None:
        while not finished.wait(_QUIET_SECONDS):
            count = f"{len(steps)} of {total}, " if total else ""
            print(f"{doing}: {count}{time.monotonic() - began:.0f} s", file=sys.stderr, flush=True)

    threading.Thread(target=report, daemon=True).start()
    try:
        yield lambda *_: steps.append(None)
    finally:
        finished.set()
