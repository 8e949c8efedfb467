"""A tree of processes that run functions on request, and that can be forked and killed.

The root is a fresh interpreter, so nothing of the caller's state reaches it. Each process leads its
own process group and is killed by the kernel if its parent dies, so none outlives the run.
"""

from __future__ import annotations

import os
import pickle
import resource
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")
DEBUG = bool(os.environ.get("THEFORMALERA_DEBUG"))
"""Whether the processes' own output is shown, on standard error."""
_LENGTH = struct.Struct("<Q")
_SET_PDEATHSIG, _SET_CHILD_SUBREAPER = 1, 36
_PATIENCE = 60
"""Seconds that an idle process may take to fork or to collect a child."""
_ROOT = (
    "import sys; sys.path[:] = sys.argv[3:]; from theformalera.run.process import serve_root; "
    "serve_root(int(sys.argv[1]), int(sys.argv[2]))"
)


class Died(Exception):
    """A process ended before it answered. The message says how, as in `was killed by SIGSEGV`."""


class Raised(Exception):
    """The function that a process ran raised an exception."""


class Process:
    """The caller's handle on one process. Any thread may use it."""

    def __init__(self, pid: int, channel: socket.socket, log: int, parent: Process | None) -> None:
        self.pid, self._channel, self._log, self._parent = pid, channel, log, parent
        self._popen: subprocess.Popen[bytes] | None = None
        self._children: set[Process] = set()
        self._talking, self._ending = threading.Lock(), threading.RLock()
        self._end: str | None = None

    @staticmethod
    def start(environment: Mapping[str, str]) -> Process:
        ours, theirs = socket.socketpair()
        log = _new_log()
        with theirs:
            fd = theirs.fileno()
            popen = subprocess.Popen(
                [sys.executable, "-c", _ROOT, str(fd), str(os.getpid()), *sys.path],
                env=environment,
                pass_fds=[fd],
                stdin=subprocess.DEVNULL,
                stdout=2 if DEBUG else subprocess.DEVNULL,
                stderr=2 if DEBUG else log,
                start_new_session=True,
            )
        root = Process(popen.pid, ours, log, None)
        root._popen = popen
        return root

    @staticmethod
    def copy_of_this_one() -> Process:
        """A root that has the caller's objects, which no other process could import."""
        (ours, theirs), log = socket.socketpair(), _new_log()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # A hang ends as a timeout.
            return Process(_fork(ours, theirs.detach(), os.dup(log)), ours, log, None)

    @property
    def alive(self) -> bool:
        return self._end is None and _parent_of(self.pid) is not None

    def call(self, function: Callable[..., T], *arguments: Any, timeout: float | None = None) -> T:
        """Run a module-level function there. After Died or TimeoutError the process is gone."""
        try:
            return self._request((function, arguments), (), timeout)
        except TimeoutError:
            self.kill()
            raise
        except (OSError, EOFError):
            raise Died(self.kill()) from None

    def fork(self) -> Process:
        """A copy of the process as it is now."""
        ours, theirs = socket.socketpair()
        log = _new_log()
        try:
            with theirs:
                pid = self._request(None, (theirs.fileno(), log), _PATIENCE)
        except (OSError, EOFError, Raised) as error:
            ours.close()
            os.close(log)
            raise Died(str(error) if isinstance(error, Raised) else self.kill()) from None
        child = Process(pid, ours, log, self)
        self._children.add(child)
        return child

    def _request(self, request: Any, fds: Sequence[int], timeout: float | None) -> Any:
        message = pickle.dumps(request)
        with self._talking:
            try:
                self._channel.settimeout(_PATIENCE)
                _send(self._channel, message, fds)
                self._channel.settimeout(timeout)
                reply = _receive(self._channel)[0]
            except BaseException:
                # A late reply must never be taken for the answer to the next request.
                self._hang_up()
                raise
        returned, value = pickle.loads(reply)
        if not returned:
            raise Raised(value)
        return value

    def kill(self) -> str:
        """End the process and all that it started, wait for that, and say how it ended."""
        with self._ending:
            if self._end is None:
                for child in list(self._children):
                    child.kill()
                if self._parent is None:
                    _kill_adopted(self.pid)
                with suppress(OSError):
                    os.killpg(self.pid, signal.SIGKILL)
                self._end = _describe(self._collect()) + self._last_words()
                self._hang_up()
                with self._talking:
                    self._channel.close()
                os.close(self._log)
            return self._end

    def _hang_up(self) -> None:
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)

    def _collect(self) -> int | None:
        if self._popen is not None:
            return self._popen.wait()
        if self._parent is None:
            return _wait(self.pid)
        self._parent._children.discard(self)
        with suppress(OSError, EOFError, Raised):
            return self._parent._request((_wait, (self.pid,)), (), _PATIENCE)
        return None

    def _last_words(self) -> str:
        tail = os.pread(self._log, 300, max(0, os.fstat(self._log).st_size - 300))
        lines = tail.decode(errors="replace").strip().splitlines()
        return f" (its last output: {lines[-1].strip()})" if lines else ""


def _new_log() -> int:
    """The descriptor of a file with no name."""
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def _parent_of(pid: int) -> int | None:
    """None if the process has ended."""
    with suppress(OSError, ValueError), open(f"/proc/{pid}/stat", "rb") as status:
        state, parent = status.read().rpartition(b")")[2].split()[:2]
        return None if state in (b"Z", b"X") else int(parent)
    return None


def _kill_adopted(root: int) -> None:
    """What users' code started in a session of its own outlives its group, and passes to `root`."""
    deadline = time.monotonic() + 1
    while time.monotonic() < deadline:
        pids = (int(name) for name in os.listdir("/proc") if name.isdigit())
        adopted = [pid for pid in pids if pid > 1 and _parent_of(pid) == root]
        if not adopted:
            return
        for pid in adopted:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)


def _describe(code: int | None) -> str:
    if code is None:
        return "was lost"
    if code >= 0:
        return f"exited with status {code}"
    names = {member.value: member.name for member in signal.Signals}
    hint = ", as happens when the machine runs out of memory" if code == -signal.SIGKILL else ""
    return f"was killed by {names.get(-code, f'signal {-code}')}{hint}"


def _send(channel: socket.socket, message: bytes, fds: Sequence[int] = ()) -> None:
    if fds:
        socket.send_fds(channel, [_LENGTH.pack(len(message))], fds)
        channel.sendall(message)
    else:
        channel.sendall(_LENGTH.pack(len(message)) + message)


def _receive(channel: socket.socket) -> tuple[bytes, list[int]]:
    header, fds, _, _ = socket.recv_fds(channel, _LENGTH.size, 2)
    header += _read(channel, _LENGTH.size - len(header))
    return _read(channel, _LENGTH.unpack(header)[0]), fds


def _read(channel: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        chunk = channel.recv(min(size - len(data), 2**20))
        if not chunk:
            raise EOFError
        data += chunk
    return bytes(data)


def _wait(pid: int) -> int:
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    # What the child started was killed with its group, and has passed to this process.
    deadline = time.monotonic() + 1
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            os.waitpid(-pid, os.WNOHANG)
    return code


def _tie_to(parent: int) -> None:
    import ctypes

    prctl = ctypes.CDLL(None).prctl
    prctl(_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if os.getppid() != parent:
        os._exit(1)


def serve_root(fd: int, parent: int) -> NoReturn:
    _tie_to(parent)
    sys.argv[:] = ["theformalera"]
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if not DEBUG:
        # The log is for a library's dying words, not for all that users' code prints.
        sys.stderr = sys.stdout
    _serve(fd)


def _serve(fd: int) -> NoReturn:
    try:
        os.set_inheritable(fd, False)
        channel, pid = socket.socket(fileno=fd), os.getpid()
        while True:
            request, fds = _receive(channel)
            try:
                if fds:
                    reply = pickle.dumps((True, _fork(channel, *fds)))
                else:
                    function, arguments = pickle.loads(request)
                    reply = pickle.dumps((True, function(*arguments)))
            except BaseException as error:
                reply = pickle.dumps((False, summarise(error)))
            # A copy that users' code forked must not answer too.
            if os.getpid() == pid:
                _send(channel, reply)
            else:
                break
    finally:
        os._exit(0)


def _fork(channel: socket.socket, fd: int, log: int) -> int:
    parent = os.getpid()
    try:
        pid = os.fork()
        if pid:
            with suppress(OSError):
                os.setpgid(pid, pid)
            return pid
        _tie_to(parent)
        channel.close()
        if not DEBUG:
            os.dup2(log, 2)
        _serve(fd)
    finally:
        os.close(fd)
        os.close(log)


def summarise(error: BaseException) -> str:
    """One line on an exception that nothing expected."""
    import traceback

    if isinstance(error, MemoryError):
        return "it ran out of memory; raise [verify] memory_gb if the machine has more"
    if DEBUG:
        traceback.print_exception(error)
    frames = traceback.extract_tb(error.__traceback__)
    place = f" ({os.path.basename(frames[-1].filename)}:{frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:500]}{place}"
