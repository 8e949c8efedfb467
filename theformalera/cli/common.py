"""What the commands share: options, consoles, progress and the writing of reports."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from theformalera.project.problems import UsageError

if TYPE_CHECKING:
    from rich.console import Console

PATH = click.Path(path_type=Path, readable=False)
PATHS_HELP = "A PATH is a file or a folder. The default is those that theformalera.toml names."
_QUIET_SECONDS = 10


def _seconds(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value < 10**6:
        raise click.BadParameter("expected seconds, above 0 and below 1000000")
    return value


def path_option(flag: str, metavar: str, what: str, **more: Any) -> Callable[[Any], Any]:
    return click.option(flag, type=PATH, metavar=metavar, help=what, **more)


def report_option(flag: str, what: str) -> Callable[[Any], Any]:
    def checked(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
        if path is not None and not context.resilient_parsing:
            require_report_file(flag, path)
        return path

    return path_option(flag, "FILE", what, callback=checked)


paths = click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
jobs = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=1),
    metavar="N",
    help="Workers. Default: one for each core.",
)
timeout = click.option(
    "--timeout", type=float, metavar="SECONDS", callback=_seconds, help="Limit for each result."
)
profile = click.option(
    "--profile", metavar="NAME", help="Narrow the domain to a profile of the config."
)
no_cache = click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
json_file = report_option("--json", "Write a JSON report; - is standard output.")


def is_stdout(path: Path | None) -> bool:
    return path is not None and str(path) == "-"


def require_report_file(flag: str, path: Path) -> None:
    """`--json kernel.py`, with its FILE forgotten, must not overwrite the kernel."""
    if path.is_dir():
        raise UsageError(f"{flag} {path}: this is a folder; name a file")
    if path.suffix == ".py" or path.name == "theformalera.toml":
        raise UsageError(f"{flag} {path}: this is a source file; name a file for the report, or -")


def console(stderr: bool = False) -> Console:
    """A console that takes text as it is: no markup, highlighting or wrapping."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def complain(message: str) -> None:
    from theformalera.emit.wording import printable

    for line in message.splitlines():
        print(f"error: {printable(line)}", file=sys.stderr)


def deliver(path: Path, text: str) -> None:
    """Write a report to a file, or to standard output if `path` is `-`."""
    from theformalera.emit.files import write_atomically

    if is_stdout(path):
        print(text, end="", flush=True)
    else:
        write_atomically(path, text)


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
    with Progress(*columns, console=console(True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=total)
        yield lambda *_: bar.advance(task)


@contextmanager
def _logged_progress(doing: str, total: int | None) -> Iterator[Callable[..., None]]:
    import threading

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
