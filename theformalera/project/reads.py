"""Notes what a process reads, so that a later run can tell that nothing has changed.

An observation maps a key, such as `file:/a/b.py` or `env:BLOCK`, to a digest of what was seen.
"""

from __future__ import annotations

import hashlib
import itertools
import os
import stat
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from types import FrameType
from typing import Any

from theformalera.project.private import is_secret_file, is_secret_variable

VOLATILE = "volatile:"
"""The key that marks input which cannot be looked at again, such as a subprocess's output."""
_VERSIONED = ("theformalera", "torch", "torchgen", "triton", "z3", "sympy", "mpmath", "numpy")
_VOLATILE_EVENTS = {"subprocess.Popen", "os.system", "os.posix_spawn", "socket.connect"}
_UNSEEN_EVENTS = {"os.fork", "ctypes.dlopen", "sqlite3.connect", "socket.sendto"}
"""After one of these, the user's code can read without Python's knowing."""
_LARGEST_FILE = 2**26
_stat, _readlink = os.stat, os.readlink
_seen: dict[str, str] = {}
_watching = _forgiving = False


def observe(key: str) -> str:
    """A digest of the present state of what `key` names. No secret's value goes into it."""
    kind, _, name = key.partition(":")
    try:
        if kind == "env":
            value = os.environb.get(os.fsencode(name))
            return "absent" if value is None else _digest(value)
        if kind == "folder":
            return _digest(repr(sorted(set(os.listdir(name)) - {"__pycache__"})).encode())
        if kind == "link":
            return _readlink(name)
        if kind in ("file", "exists"):
            status = _stat(name)
            if not stat.S_ISREG(status.st_mode):
                return str(stat.S_IFMT(status.st_mode))
            if kind == "exists" and name.endswith(".py"):
                return "module"
            # A library may ask Python whether a file exists, and then read it in C.
            if kind == "exists" or status.st_size > _LARGEST_FILE or is_secret_file(name):
                return f"{status.st_size}:{status.st_ino}:{status.st_ctime_ns}"
            with open(name, "rb") as file:
                return _digest(file.read())
    except (OSError, ValueError):
        return "absent"
    return os.urandom(8).hex()


def can_repeat(observations: Iterable[str]) -> bool:
    """Whether these are all that a process read, so that observing them again means something."""
    return VOLATILE not in observations


def triton_variables() -> list[str]:
    """The names of Triton's own settings in the environment."""
    settings = (item for item in os.environ.items() if item[0].startswith("TRITON_"))
    return [name for name, value in settings if not is_secret_variable(name, value)]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def named(kind: str, observations: Iterable[str]) -> list[str]:
    """The names of the observations of one kind: `file`, `exists`, `link`, `folder` or `env`."""
    return [key.partition(":")[2] for key in observations if key.startswith(f"{kind}:")]


def observed() -> Mapping[str, str]:
    """All that has been read since `start`."""
    return dict(_seen)


@cache
def _versioned_folders() -> tuple[str, ...]:
    files = (getattr(sys.modules.get(name), "__file__", None) for name in _VERSIONED)
    return tuple(os.path.dirname(file) + os.sep for file in files if file)


@cache
def _standard_library() -> str:
    return sysconfig.get_path("stdlib") + os.sep


def is_standard(path: str) -> bool:
    """Whether a file belongs to Python itself."""
    return path.startswith(_standard_library()) and "-packages" not in path


def is_versioned(path: str) -> bool:
    """Whether code is known by its version, and so need not be read."""
    return is_standard(path) or path.startswith(_versioned_folders())


def is_installed(path: str) -> bool:
    """Whether a file belongs to Python or to an installed package, not to the user's project."""
    return is_versioned(path) or "/site-packages/" in path or "/dist-packages/" in path


@contextmanager
def _unwatched() -> Iterator[None]:
    global _watching
    _watching = False
    try:
        yield
    finally:
        _watching = True


@contextmanager
def importing_a_library() -> Iterator[None]:
    """Meanwhile, what one installed package does as another imports it is not volatile.

    A library's dependencies load dozens of extensions and copy the environment, for their own ends.
    """
    global _forgiving
    _forgiving = True
    try:
        yield
    finally:
        _forgiving = False


def _is_incidental() -> bool:
    """Whether two installed packages are being imported above the user's innermost code."""
    codes = (frame.f_code for frame in _frames() if "<frozen" not in frame.f_code.co_filename)
    above = itertools.takewhile(lambda code: is_installed(code.co_filename), codes)
    paths = (code.co_filename for code in above if code.co_name == "<module>")
    return len({path.partition("-packages/")[2].split("/")[0] for path in paths} - {""}) > 1


def _note(key: str) -> None:
    if _watching and key not in _seen and not (key == VOLATILE and _forgiving and _is_incidental()):
        with _unwatched():
            _seen[key] = observe(key)


def _note_path(kind: str, path: Any) -> None:
    if _watching and isinstance(path, str | bytes | os.PathLike):
        name = _full_path(os.fsdecode(path))
        if not (name.startswith("/proc/") or "/__pycache__/" in name or is_versioned(name)):
            _note(f"{kind}:{name}")
            if kind == "file" and _is_stream(name) and not is_versioned(_asker()):
                _note(VOLATILE)


def _full_path(path: str) -> str:
    """`link/..` is not the folder that holds the link, so there the `..` stays."""
    short = os.path.abspath(path)
    if os.pardir in path:
        with _unwatched():
            if os.path.realpath(short) != os.path.realpath(path):
                return os.path.join(os.getcwd(), path)
    return short


def _is_stream(path: str) -> bool:
    """Whether it is a pipe or a device, which may give something else each time."""
    streams = (str(stat.S_IFIFO), str(stat.S_IFCHR))
    return path != os.devnull and _seen.get(f"file:{path}") in streams


def note_file(path: str) -> None:
    _note_path("file", path)


def note_import(name: str, folders: Iterable[str] | None) -> None:
    """Note the places where a module could appear, and so hide the one that is found today."""
    if _watching and name.partition(".")[0] not in _VERSIONED:
        for folder in list(sys.path if folders is None else folders):
            if not is_installed(os.path.join(folder, "")):
                stem = os.path.join(folder, name.rpartition(".")[2])
                for candidate in (stem, stem + ".py", os.path.join(stem, "__init__.py")):
                    _note_path("exists", candidate)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        if arguments[2] & os.O_ACCMODE != os.O_WRONLY and not arguments[2] & os.O_EXCL:
            _note_path("file", arguments[0])
    elif event in ("os.listdir", "os.scandir"):
        if "importlib" not in sys._getframe(1).f_code.co_filename and not is_versioned(_asker()):
            _note_path("folder", arguments[0] or ".")
    elif (
        event in _VOLATILE_EVENTS
        or (event in _UNSEEN_EVENTS and not is_versioned(_asker()))
        or (event == "import" and _is_users_extension(arguments[1]))
    ):
        _note(VOLATILE)


def _is_users_extension(file: str | None) -> bool:
    """Whether a C extension, which can open files unseen, is loaded for the user's code.

    The event names a file only for an extension. One that we or torch import does not count.
    """
    if not file or is_versioned(file):
        return False
    machinery = (os.path.dirname(__file__), "<frozen")
    for name in (frame.f_code.co_filename for frame in _frames()):
        if name.startswith(machinery) or is_standard(name):
            continue
        if is_versioned(name) or not is_installed(name):
            return not is_versioned(name)
    return False


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _asker() -> str:
    """The file of the innermost running code that is neither this module nor Python's own."""
    files = (frame.f_code.co_filename for frame in _frames())
    own = (__file__, "<frozen")
    return next(
        (file for file in files if not (file.startswith(own) or is_standard(file))), __file__
    )


def _watch_environment() -> None:
    """A variable is noted when it is asked for by name. A copy of them all notes none."""
    inherited = dict(os.environb)
    listed: set[str] = set()

    class Environment(type(os.environ)):  # type: ignore[misc]
        def __iter__(self) -> Iterator[Any]:
            if _watching and not is_versioned(_asker()):
                _note(VOLATILE)
                listed.update(map(os.fsdecode, super().__iter__()))
            return super().__iter__()

        def __getitem__(self, key: Any) -> Any:
            if _watching and isinstance(key, str | bytes):
                name, raw = os.fsdecode(key), os.fsencode(key)
                value = self._data.get(raw)
                if name in listed:
                    listed.remove(name)
                # A value that the process set for itself says nothing of the next run's.
                elif inherited.get(raw) == value and not is_versioned(_asker()):
                    is_secret = value is not None and is_secret_variable(name, os.fsdecode(value))
                    _note(VOLATILE if is_secret else f"env:{name}")
            return super().__getitem__(key)

    os.environ.__class__ = os.environb.__class__ = Environment


def _noting(kind: str, look: Callable[..., Any]) -> Callable[..., Any]:
    """`look` is a function of `os` that takes a path, and for which Python has no audit event."""

    def noting(path: Any, *arguments: Any, **options: Any) -> Any:
        if options.get("dir_fd") is None:
            _note_path(kind, path)
        return look(path, *arguments, **options)

    for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        if look in able:
            able.add(noting)
    return noting


def start() -> None:
    """Note every file, folder and environment variable that this process reads from now on."""
    global _watching
    _versioned_folders(), _standard_library()
    _watch_environment()
    for name in ("stat", "lstat", "access", "readlink"):
        setattr(os, name, _noting("link" if name == "readlink" else "exists", getattr(os, name)))
    sys.addaudithook(_audit)
    _watching = True
