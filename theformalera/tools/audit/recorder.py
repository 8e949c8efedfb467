"""Runs inside the user's command: notes each launch, with the calls that it is made in."""

from __future__ import annotations

import hashlib
import json
import os
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
import triton

from theformalera.claims.functions import hollow
from theformalera.claims.functions.bytecode import is_users
from theformalera.core.triton.patches import any_autotune_name
from theformalera.project import reads
from theformalera.tools.audit import unchecked
from theformalera.tools.audit.model import PULSE, RECORDS, Definition, Noted
from theformalera.tools.calls import gpu
from theformalera.tools.calls.catching import Caught, catch
from theformalera.tools.calls.interpreting import interpret
from theformalera.tools.calls.noting import Call, Callers, TensorSeen, is_in_backward, source_of

_MOST_ALIKE = 8
"""Of the launches of one kernel in one kind of call."""
_TIMERS = (
    (signal.SIGPROF, signal.ITIMER_PROF, "test_seconds"),
    (signal.SIGALRM, signal.ITIMER_REAL, "test_wait"),
)
"""A test may compute for so long, and wait for so long."""
_FOR_GOOD = ExitStack()
_TRITONS_OWN = "triton."


class TookTooLong(BaseException):
    """Ends one test, so that the next can start."""


def install() -> None:
    """Called as the interpreter starts."""
    recorder = Recorder(Path(os.environ[RECORDS]))
    catch(recorder.launch)
    _FOR_GOOD.enter_context(any_autotune_name())
    _notice_definitions(lambda file: recorder.note("defined", file))
    sys.addaudithook(recorder.notice_progress)
    recorder.callers.start()


def _notice_definitions(heard: Callable[[str], object]) -> None:
    define = triton.JITFunction.__init__

    def noticing(self: Any, fn: Any, *args: Any, **keywords: Any) -> None:
        if is_users(fn.__code__.co_filename):
            heard(os.path.abspath(fn.__code__.co_filename))
        define(self, fn, *args, **keywords)

    triton.JITFunction.__init__ = noticing


def _definition(call: Call) -> Definition:
    return Definition(os.path.abspath(call.file), call.line, call.name)


def _noted(call: Call) -> Noted:
    def plain(x: Any) -> Any:
        return x._asdict() | {"dtype": str(x.dtype)} if isinstance(x, TensorSeen) else source_of(x)

    arguments = {name: plain(x) for name, x in call.arguments}
    return Noted(_definition(call), call.module, arguments, tuple(sorted(call.keywords)))


class Recorder:
    def __init__(self, folder: Path) -> None:
        self.folder, self.settings = folder, json.loads((folder / "settings.json").read_text())
        self.callers, self.pretence = Callers(), gpu.pretend()
        unchecked.install(self.pretence, self._checked)
        self._usual = {*sys.path} - {*os.environ.get("PYTHONPATH", "").split(os.pathsep)}
        self._usual.add(os.path.dirname(sys.executable))
        """The folders that any Python here imports from."""
        self._imported: set[str] = set()
        self._written: set[bytes] = set()
        self._shapes: dict[Any, set[Any]] = defaultdict(set)
        self._spent: dict[Any, float] = defaultdict(float)

    def _append(self, name: str, text: str) -> None:
        with open(self.folder / name, "a") as file:
            file.write(text)

    def note(self, kind: str, data: Any) -> str:
        """Write a record, unless it has been written. Return its key."""
        text = json.dumps(data)
        digest = hashlib.sha256((kind + text).encode()).digest()[:12]
        if digest not in self._written:
            self._written.add(digest)
            self._append(f"{os.getpid()}.jsonl", f'["{kind}", "{digest.hex()}", {text}]\n')
            self._append(PULSE, ".")
        return digest.hex()

    def notice_progress(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Pytest names each test in the environment, as it sets up, runs and tears down."""
        file = getattr(arguments[0], "co_filename", "") if event == "exec" else None
        if file and file not in self._imported:
            self._imported.add(file)
            self._append(PULSE, ".")
        if event == "os.putenv" and arguments[0] == b"PYTEST_CURRENT_TEST":
            self._append(PULSE, ".")
            self.callers.start()  # Python drops a profile function in which a test was ended.
            for number, timer, setting in _TIMERS:
                if signal.getsignal(number) in (signal.SIG_DFL, self._interrupt):
                    signal.signal(number, self._interrupt)
                    is_running = arguments[1].endswith(b"(call)")
                    signal.setitimer(timer, self.settings[setting] * is_running)

    def _interrupt(self, *_: Any) -> None:
        self.note("interrupted", os.environ.get("PYTEST_CURRENT_TEST", "").removesuffix(" (call)"))
        raise TookTooLong("the audit ends a test that runs this long; --timeout sets the limit")

    def _checked(self) -> None:
        with self.callers.aside():
            for call in self.callers.of(sys._getframe()):
                self.note("checks", _definition(call))

    def launch(self, caught: Caught) -> None:
        self.pretence.paused = True
        try:
            with self.callers.aside(), torch.no_grad():
                self._record(caught)
                self._run(caught)
        finally:
            self.pretence.paused = False

    def _record(self, caught: Caught) -> None:
        code = caught.chain[-1].__code__
        kernel = Definition(os.path.abspath(code.co_filename), code.co_firstlineno, code.co_name)
        calls = [_noted(call) for call in self.callers.of(caught.frame)]
        shapes = self._shapes[kernel, *((call.function, call.kind, call.types) for call in calls)]
        sizes = tuple(size for call in calls for size in call.sizes)
        if sizes in shapes or len(shapes) == _MOST_ALIKE:
            return
        shapes.add(sizes)
        folders = (os.path.abspath(p) for p in sys.path if p not in self._usual)
        self.note("path", [folder for folder in folders if not reads.is_installed(folder + os.sep)])
        kinds = (kind for layer in caught.chain[:-2] for kind in type(layer).__mro__)
        own = (k for k in kinds if "run" in vars(k) and not k.__module__.startswith(_TRITONS_OWN))
        launch = {
            "kernel": kernel,
            "calls": [self.note("call", asdict(call)) for call in calls],
            "wrappers": sorted({kind.__name__ for kind in own}),
            "in_backward": is_in_backward(),
        }
        self.note("launch", launch)

    def _run(self, caught: Caught) -> None:
        """A small launch is interpreted, so that the tables which it makes are true."""
        function, began = caught.chain[-1], time.monotonic()
        tensors = [x for x in caught.arguments.values() if isinstance(x, torch.Tensor)]
        left = self.settings["seconds"] - self._spent[function]
        if left > 0 and all(map(unchecked.is_real, tensors)):
            run = interpret(caught.chain[-2], caught.grid, caught.arguments, left, is_strict=True)
            self._spent[function] += time.monotonic() - began
            if not (run.error or run.is_cut_short):
                for copy in (copy for copy in run.copies.values() if copy.written.any()):
                    copy.give_back()
                    unchecked.filled(copy.tensor)
                return
        for x in filter(unchecked.may_be_an_output, tensors):
            hollow.mark(x)
