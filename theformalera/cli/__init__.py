"""The command line. Each command has a file of its own name, which is imported only to run it."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from theformalera.cli.options import BareJson
from theformalera.cli.output import complain
from theformalera.cli.streams import outliving_its_reader
from theformalera.project.problems import UsageError
from theformalera.run.requirements import require_supported_triton
from theformalera.versions import tool_versions

COMMANDS = (
    "audit",
    "verify",
    "compare",
    "guards",
    "certify",
    "check",
    "triage",
    "specs",
    "coverage",
    "init",
    "draft",
)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            print("interrupted", file=sys.stderr)
            sys.exit(128 + signal.SIGINT)


def _show_version(asked: bool) -> None:
    if asked:
        versions = tool_versions()
        own = versions.pop("version")
        print(f"theformalera {own} ({', '.join(f'{k} {v}' for k, v in versions.items())})")
        raise typer.Exit


def _start(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the versions."),
    ] = False,
) -> None:
    """Prove Triton kernels equal to their PyTorch specs, for every shape."""
    require_supported_triton()


def application(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        cls=_Commands,
        callback=_start,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in names:
        command = getattr(import_module(f"{__name__}.{name}"), name)
        app.command(name, cls=BareJson if name in ("specs", "coverage") else None)(command)
    return app


def _stop(number: int, frame: object) -> NoReturn:
    # Unwinding, rather than dying at once, ends the workers and removes any draft file.
    raise SystemExit(128 + number)


def main() -> None:
    """Run a command. A UsageError from any of them is printed, and exits 2."""
    gc.set_threshold(50_000)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _stop)
    if sys.stdout is sys.__stdout__:
        sys.stdout = outliving_its_reader(sys.__stdout__)
    if sys.stderr is sys.__stderr__:
        sys.stderr = outliving_its_reader(sys.__stderr__)
    try:
        application([name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS)(
            prog_name="theformalera"
        )
    except (UsageError, OSError) as error:
        complain(str(error))
        if isinstance(error, OSError):
            # Python would try a full or closed output again as it exits, and change the status.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(2)
