"""The command line. Each command has a file of its own, and imports its work only when it runs."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import click

from theformalera.cli import completion
from theformalera.cli.certify import certify
from theformalera.cli.check import check
from theformalera.cli.coverage import coverage
from theformalera.cli.draft import draft
from theformalera.cli.guards import guards
from theformalera.cli.init import init
from theformalera.cli.specs import specs
from theformalera.cli.streams import outliving_its_reader
from theformalera.cli.triage import triage
from theformalera.cli.verify import verify
from theformalera.project.problems import UsageError
from theformalera.run.requirements import require_supported_triton


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            print("interrupted", file=sys.stderr)
            sys.exit(128 + signal.SIGINT)


def _action(flag: str, act: Callable[[click.Context], None], what: str) -> Callable[[Any], Any]:
    """An option that does one thing, in place of any command."""

    def run(context: click.Context, option: click.Parameter, asked: bool) -> None:
        if asked and not context.resilient_parsing:
            act(context)
            context.exit()

    return click.option(flag, is_flag=True, expose_value=False, callback=run, help=what)


def _show_version(context: click.Context) -> None:
    from theformalera.run.versions import tool_versions

    versions = tool_versions()
    own = versions.pop("version")
    print(f"theformalera {own} ({', '.join(f'{k} {v}' for k, v in versions.items())})")


@click.group(
    "theformalera",
    cls=_Commands,
    commands=[verify, guards, certify, check, triage, specs, coverage, init, draft],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@_action("--version", _show_version, "Show the versions.")
@_action("--install-completion", completion.install, "Set up completion in your shell.")
@_action("--show-completion", completion.show, "Print the completion script for your shell.")
def app() -> None:
    """Prove Triton kernels equal to their PyTorch specs, for every shape."""
    require_supported_triton()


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
        app(prog_name="theformalera")
    except (UsageError, OSError) as error:
        from theformalera.cli.common import complain

        complain(str(error))
        if isinstance(error, OSError):
            # Python would try a full or closed output again as it exits, and change the status.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(2)
