"""Completion for bash, zsh and fish, in the shell that `$SHELL` names."""

from __future__ import annotations

import os
from pathlib import Path

import click

from theformalera.project.problems import UsageError

_ZSH_SETUP = "source ~/.zfunc/_theformalera"


def _script(context: click.Context) -> tuple[str, str]:
    from click.shell_completion import get_completion_class

    shell = Path(os.environ.get("SHELL", "")).name
    kind = get_completion_class(shell) if shell in ("bash", "zsh", "fish") else None
    if kind is None:
        raise UsageError(f"SHELL: {shell!r} has no completion; set SHELL to bash, zsh or fish")
    return shell, kind(context.command, {}, "theformalera", "_THEFORMALERA_COMPLETE").source()


def show(context: click.Context) -> None:
    print(_script(context)[1])


def install(context: click.Context) -> None:
    """Put the script where bash or fish finds it. zsh is told of it in `.zshrc`."""
    from theformalera.emit.files import write_atomically
    from theformalera.emit.wording import printable

    (shell, script), home = _script(context), Path.home()
    data = Path(os.environ.get("XDG_DATA_HOME") or home / ".local" / "share")
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    path = {
        "bash": data / "bash-completion" / "completions" / "theformalera",
        "zsh": home / ".zfunc" / "_theformalera",
        "fish": config / "fish" / "completions" / "theformalera.fish",
    }[shell]
    write_atomically(path, script + "\n")
    if shell == "zsh":
        with open(Path(os.environ.get("ZDOTDIR") or home) / ".zshrc", "a+b") as settings:
            settings.seek(0)
            if _ZSH_SETUP.encode() not in settings.read():
                settings.write(f"\nautoload -Uz compinit && compinit && {_ZSH_SETUP}\n".encode())
    print(printable(f"wrote {path}; completion works in the next {shell} that you start"))
