"""Runs the user's command under the recorder, and reads what that noted."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from theformalera.emit.files import write_atomically
from theformalera.tools.audit.model import PULSE, RECORDS, Definition, Noted
from theformalera.tools.calls.command import start

LOG = "output.log"
_ENDING = "ending.json"
_POLL_SECONDS = 0.1
_SHORTEST_PATIENCE = 20.0
"""Importing torch may take a good part of this."""


class Launch(NamedTuple):
    kernel: Definition
    calls: tuple[Noted, ...]
    """Outermost first."""
    wrappers: tuple[str, ...]
    """The classes round the kernel that launch it in a way of their own."""
    in_backward: bool


@dataclass
class Recording:
    command: list[str] = field(default_factory=list)
    token: str = ""
    """No other recording has it."""
    status: int | None = None
    """None if the command was stopped."""
    patience: float | None = None
    """The seconds after which it was taken to hang, if it was."""
    launches: list[Launch] = field(default_factory=list)
    checkers: set[Definition] = field(default_factory=set)
    """The functions that compare tensors, as a test does."""
    defined: set[str] = field(default_factory=set)
    """The files that defined a jit function."""
    search: dict[str, None] = field(default_factory=dict)
    """The folders that the command imported from."""
    interrupted: list[str] = field(default_factory=list)
    """The tests that took too long."""

    @property
    def ending(self) -> str | None:
        """What went wrong with the command."""
        if self.patience is not None:
            return f"the command was stopped, after {self.patience:g} s with no new call or test"
        if self.status is None:
            return "the command was interrupted"
        return f"the command exited with status {self.status}" if self.status else None


def record(
    command: Sequence[str], folder: Path, seconds: float, timeout: float, step: Callable[[], None]
) -> None:
    """`seconds` is the interpreter's time for each kernel. `step` hears of any progress."""
    shutil.rmtree(folder, ignore_errors=True)
    patience, pulse = max(timeout, _SHORTEST_PATIENCE), folder / PULSE
    settings = {"command": [*command], "seconds": seconds, "test_seconds": timeout / 8}
    settings |= {"test_wait": 0.8 * patience, "token": os.urandom(8).hex()}
    write_atomically(folder / "settings.json", json.dumps(settings))
    pulse.touch()
    variables = {RECORDS: str(folder), "TORCHDYNAMO_DISABLE": "1", "PYTHONUNBUFFERED": "1"}
    with open(folder / LOG, "wb") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        recorder = "theformalera.tools.audit.recorder"
        process = start(command, recorder, folder, variables, start_new_session=True, **streams)
    try:
        beats, last = 0, time.monotonic()
        while process.poll() is None and time.monotonic() - last < patience:
            time.sleep(_POLL_SECONDS)
            if (now := pulse.stat().st_size) > beats:
                beats, last = now, time.monotonic()
                step()
        hangs = process.returncode is None
        ending = {"status": process.returncode, "patience": patience if hangs else None}
        write_atomically(folder / _ENDING, json.dumps(ending))
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def read(folder: Path) -> Recording | None:
    """What a command got to note, however it ended. None if there is no recording."""
    try:
        settings = json.loads((folder / "settings.json").read_text())
        found = Recording(settings["command"], settings["token"])
    except (OSError, ValueError, KeyError):
        return None
    with suppress(OSError, ValueError, KeyError):
        ending = json.loads((folder / _ENDING).read_text())
        found.status, found.patience = ending["status"], ending["patience"]
    calls: dict[str, Noted] = {}
    records = []
    for file in sorted(folder.glob("*.jsonl"), key=lambda file: int(file.stem)):
        for line in file.read_text().splitlines():
            with suppress(ValueError):  # The last line of a process that was killed.
                records.append(json.loads(line))
    for kind, key, data in records:
        if kind == "call":
            calls[key] = Noted.read(data)
        elif kind == "checks":
            found.checkers.add(Definition(*data))
        elif kind == "defined":
            found.defined.add(data)
        elif kind == "path":
            found.search |= dict.fromkeys(filter(os.path.isdir, data))
        elif kind == "interrupted":
            found.interrupted.append(data)
    for data in (data for kind, _, data in records if kind == "launch"):
        chain = tuple(calls[key] for key in data["calls"] if key in calls)
        kernel, wrappers = Definition(*data["kernel"]), tuple(data["wrappers"])
        found.launches.append(Launch(kernel, chain, wrappers, data["in_backward"]))
    return found
