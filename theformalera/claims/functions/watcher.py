"""Follows the user's Python one instruction at a time, in a world with a GPU."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from types import CodeType, FrameType
from typing import Any, Protocol
from unittest import mock

import torch

from theformalera.claims.functions.bytecode import is_called_by_the_engine, is_users
from theformalera.claims.functions.overlays import Overlays
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.state import State
from theformalera.claims.library import launchers
from theformalera.claims.library.stand_in import stand_in_gpu
from theformalera.errors import Place

MOST_INSTRUCTIONS = 1_000_000
_DEEPEST = 1000
_WAKING = ("_lazy_init", "_create_driver")
Instruction = tuple[CodeType, int]


def place_of(instruction: Instruction) -> Place:
    code, offset = instruction
    lines = (line for start, end, line in code.co_lines() if line and start <= offset < end)
    return Place(code.co_filename, next(lines, code.co_firstlineno))


class Follower(Protocol):
    def entered(self, frame: FrameType) -> bool: ...

    def returned(self, frame: FrameType, value: Any) -> None: ...


class Watcher:
    def __init__(self, state: State, overlays: Overlays, pausing: Callable[[], Any]) -> None:
        """`pausing` is a context in which torch is left alone."""
        self.instructions: list[Instruction] = []
        self._state, self._overlays, self._pausing = state, overlays, pausing
        self._entered: set[CodeType] = set()
        self._import: ExitStack | None = None
        self.follower: Follower | None = None
        """It hears of each call of the user's, and of the end of those that it asks for."""

    def _called(self, frame: FrameType, event: str, _: Any) -> Any:
        code = frame.f_code
        if self._import is not None:
            return None
        if code.co_name == "_find_and_load":
            # A module's body runs only once, and is no part of the call.
            self._import = ExitStack()
            self._import.enter_context(self._overlays.lifted())
            self._import.enter_context(self._pausing())
            return self._importing
        if not is_users(code.co_filename):
            if code.co_name in _WAKING:
                # The error that this would raise could be caught, and hide the path of a real call.
                raise Stuck("a call that needs a real GPU")
            return None
        if is_called_by_the_engine(frame):
            return None
        with suppress(ValueError):  # The stack has room for long kernels, which is slow to fill.
            sys._getframe(_DEEPEST)
            raise Stuck("Python that recurses this deeply")
        if code not in self._entered:
            self._entered.add(code)
            with self._overlays.lifted(), self._pausing():
                scopes = [frame.f_globals, *launchers.prepare_code(frame.f_globals, code)]
                for scope in scopes:
                    self._state.watch_globals(scope, code.co_names)
            for scope in scopes:
                self._overlays.cover(scope, code.co_names)
        frame.f_trace_opcodes, frame.f_trace_lines = True, False
        if self.follower is not None:
            with self._overlays.lifted(), self._pausing():
                if self.follower.entered(frame):
                    return self._followed
        return self._stepped

    def _followed(self, frame: FrameType, event: str, value: Any) -> Any:
        self._stepped(frame, event, value)
        if event == "return" and self.follower is not None:
            with self._overlays.lifted(), self._pausing():
                self.follower.returned(frame, value)
        return self._followed

    def _importing(self, frame: FrameType, event: str, _: Any) -> Any:
        if event == "return" and self._import is not None:
            self._import.close()
            self._import = None
        return self._importing

    def _stepped(self, frame: FrameType, event: str, _: Any) -> Any:
        if event == "opcode":
            self.instructions.append((frame.f_code, frame.f_lasti))
            if len(self.instructions) > MOST_INSTRUCTIONS:
                raise Stuck(f"Python that runs on for more than {MOST_INSTRUCTIONS:,} instructions")
        return self._stepped

    @contextmanager
    def watching(self) -> Iterator[None]:
        before = sys.gettrace()
        sys._getframe().f_trace_opcodes = True  # Python 3.12 sends them only once some frame asks.
        self._overlays.put_back()
        sys.settrace(self._called)
        try:
            yield
        finally:
            sys.settrace(before)
            self._overlays.remove()

    @contextmanager
    def away(self) -> Iterator[None]:
        """For code whose instructions are no part of the run."""
        before = sys.gettrace()
        sys.settrace(None)
        try:
            yield
        finally:
            sys.settrace(before)

    @contextmanager
    def aside(self) -> Iterator[None]:
        """For our own work in the middle of a call."""
        with self.away(), self._overlays.lifted(), self._pausing():
            yield


def _refusal(what: str) -> Callable[..., Any]:
    def refuse(*_: Any, **__: Any) -> Any:
        raise Stuck(what)

    return refuse


class _Device(nullcontext[None]):
    def __init__(self, device: Any = None) -> None:
        super().__init__()


@contextmanager
def machine() -> Iterator[None]:
    """One GPU, with one stream and no autocast."""
    made = torch.autocast.__init__

    def autocast(
        self: Any, device_type: str, dtype: Any = None, enabled: bool = True, *a: Any, **k: Any
    ) -> None:
        made(self, "cpu", enabled=False)
        self.is_off = not enabled

    def enter(self: Any) -> Any:
        return self if vars(self).get("is_off") else _refusal("autocast")()

    patches = (
        mock.patch.multiple(
            torch.autocast, __init__=autocast, __enter__=enter, __exit__=lambda *_: False
        ),
        mock.patch.multiple(torch.cuda, device=_Device, device_of=_Device, _DeviceGuard=_Device),
        mock.patch.multiple(
            torch.cuda, Stream=_refusal("a second stream"), stream=_refusal("a second stream")
        ),
        mock.patch("threading.Thread.start", _refusal("a thread")),
    )
    with ExitStack() as undo:
        for patch in patches:
            undo.enter_context(patch)
        undo.enter_context(stand_in_gpu(is_users, moves_tensors=False))
        undo.enter_context(torch.enable_grad())
        undo.enter_context(warnings.catch_warnings(action="ignore"))
        undo.enter_context(torch.autograd._force_original_view_tracking(True))
        undo.enter_context(torch.autograd.set_multithreading_enabled(False))
        if "torch._dynamo" in sys.modules:
            undo.enter_context(torch.compiler.set_stance("force_eager"))
        yield
