"""The arguments and flags that several commands share."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from theformalera.project.config import FILE_NAMES, LONGEST_TIMEOUT
from theformalera.project.problems import UsageError


def _seconds(value: float | None) -> float | None:
    if value is not None and not 0 < value < LONGEST_TIMEOUT:
        raise typer.BadParameter(f"expected seconds, above 0 and below {LONGEST_TIMEOUT}")
    return value


def _report_file(
    context: typer.Context, option: typer.CallbackParam, path: Path | None
) -> Path | None:
    """`--json kernel.py`, with its FILE forgotten, must not overwrite the kernel."""
    if path is not None and not context.resilient_parsing:
        given = f"{option.opts[0]} {path}"
        if path.is_dir():
            raise UsageError(f"{given}: this is a folder; name a file")
        if path.suffix == ".py" or path.name in FILE_NAMES:
            raise UsageError(f"{given}: this is a source file; name a file for the report, or -")
    return path


def path(flag: str, metavar: str, what: str, **more: Any) -> Any:
    return typer.Option(flag, metavar=metavar, help=what, readable=False, **more)


def report(flag: str, what: str) -> Any:
    return path(flag, "FILE", what, callback=_report_file)


def switch(flag: str, what: str) -> Any:
    return typer.Option(flag, help=what)


Paths = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[PATH]...",
        help="Files or folders. The default is those that the config names.",
        readable=False,
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="Workers. Default: one for each core."),
]
Timeout = Annotated[
    float | None,
    typer.Option("--timeout", metavar="SECONDS", callback=_seconds, help="Limit for each result."),
]
Profile = Annotated[
    str | None,
    typer.Option("--profile", metavar="NAME", help="Narrow the domain to a profile of the config."),
]
Gpu = Annotated[
    list[str] | None,
    typer.Option(
        "--gpu",
        metavar="NAME",
        help="Prove for sm80, sm90, sm100 or gfx942; repeat it for several. Default: the config's.",
    ),
]
NoCache = Annotated[bool, switch("--no-cache", "Neither read nor write the cache.")]
Json = Annotated[Path | None, report("--json", "Write a JSON report; - is standard output.")]


class BareJson(TyperCommand):
    """A command whose `--json` means standard output if it is last, or a spec's name follows."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = []
        for word, following in zip(args, [*args[1:], "--"], strict=False):
            bare = following.startswith("--") or re.fullmatch(r"[^.@][^@]*@[\d.]+(:.*)?", following)
            words += [word, "-"] if word == "--json" and bare else [word]
        return super().parse_args(ctx, words)


Select = Annotated[
    str | None,
    typer.Option("-k", metavar="TEXT", help="Only results whose kernel, file or target has TEXT."),
]
Junit = Annotated[Path | None, report("--junit", "Write a JUnit XML report.")]
Sarif = Annotated[Path | None, report("--sarif", "Write a SARIF log.")]
Html = Annotated[Path | None, report("--html", "Write a self-contained web page.")]
Reproducers = Annotated[
    Path | None, path("--reproducers", "DIR", "Write a script that shows each fault.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Prove on this Dask cluster.")
]
Baseline = Annotated[
    Path | None, path("--baseline", "FILE", "Fail only on results worse than in this JSON report.")
]
Watch = Annotated[bool, switch("--watch", "Run again whenever a file is saved.")]
Verbose = Annotated[
    bool,
    typer.Option("--verbose", "-v", help="Show every binding of a failure, not only the guesses."),
]
