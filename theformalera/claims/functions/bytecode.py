"""What the user's Python is doing at the moment when it calls in here."""

from __future__ import annotations

import ast
import dis
import linecache
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FrameType, TracebackType
from typing import Any

import torch
import triton

from theformalera import syntax
from theformalera.claims.library.module import module_of
from theformalera.errors import Place

_PACKAGE = Path(__file__).parents[2]
_OURS = tuple(f"{p}{os.sep}" for p in (_PACKAGE, *torch.__path__, *triton.__path__))
_CALLERS = tuple(
    f"{os.sep}{name}.py"
    for name in ("calls", "launches", "posers", "modes", "plain", "overlays", "running")
)
"""Our files that call the user's code."""
_CUDA = Path(torch.cuda.__file__).parent
_STANDARD = sysconfig.get_path("stdlib") + os.sep
_ASSERTING = ("_check", "_check_value", "_assert", "assert_size_stride")
_OUTPUT = {"print", "warn", "warning", "warning_once", "info", "debug", "error"}


@cache
def is_users(file: str) -> bool:
    """Whether code belongs to the user or a library, and not to Python, torch, Triton or us."""
    standard = file.startswith(_STANDARD) and "-packages" not in file
    return not (standard or file.startswith((*_OURS, "<frozen", "<string>")))


def is_users_module(module: Any) -> bool:
    return module is not None and is_users(vars(module).get("__file__") or "<string>")


def is_called_by_the_engine(start: FrameType) -> bool:
    """Whether this is a library that we use ourselves, such as numpy or Z3."""
    frame = start.f_back
    while frame is not None and not frame.f_code.co_filename.startswith(_OURS[0]):
        frame = frame.f_back
    return frame is None or not frame.f_code.co_filename.endswith(_CALLERS)


def users_frame(frame: FrameType | None = None) -> FrameType | None:
    frame = frame or sys._getframe()
    while frame is not None and not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def place() -> Place | None:
    frame = users_frame()
    return frame and Place(frame.f_code.co_filename, frame.f_lineno)


def _steps(error: BaseException) -> Iterator[TracebackType]:
    step = error.__traceback__
    while step is not None:
        yield step
        step = step.tb_next


def place_of(error: BaseException) -> Place | None:
    """The user's last line before an error."""
    places = (Place(s.tb_frame.f_code.co_filename, s.tb_lineno) for s in _steps(error))
    return next((p for p in reversed(list(places)) if is_users(p.file)), None)


def is_deliberate(error: BaseException) -> bool:
    """Whether it comes from an `assert` or a `raise` of the user's, or from a check of torch's."""
    steps = list(_steps(error))
    own = [n for n, step in enumerate(steps) if is_users(step.tb_frame.f_code.co_filename)]
    if not own:
        return False
    last, *inner = steps[own[-1] :]
    if inner:
        return inner[0].tb_frame.f_code.co_name in _ASSERTING
    return dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]] == "RAISE_VARARGS"


def is_genuine(error: BaseException) -> bool:
    """Of an error in a plain run: whether a real launch on a GPU machine would raise it too."""
    files = [Path(step.tb_frame.f_code.co_filename) for step in _steps(error)]
    users = [n for n, file in enumerate(files) if is_users(str(file))]
    ours = [
        file.name for file in files[users[-1] if users else 0 :] if file.is_relative_to(_PACKAGE)
    ]
    if ours[-1:] == ["launches.py"]:
        return isinstance(error, TypeError | KeyError | RuntimeError)
    of_this_machine = isinstance(error, ImportError | OSError | MemoryError | NotImplementedError)
    of_this_machine |= bool(re.search(r"(?i)cuda|cpu|meta|driver|allocate|dummy", str(error)))
    of_this_machine |= any(file.is_relative_to(_CUDA) for file in files)
    # What a part of a library lacks, such as an entry of a registry, the rest may supply.
    of_this_machine |= any(module_of(step.tb_frame.f_globals) for step in _steps(error))
    passed_on = ours[-1:] in ([], ["plain.py"], ["calls.py"], ["modes.py"], ["descriptors.py"])
    return is_deliberate(error) or (passed_on and not of_this_machine)


@cache
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return list(dis.get_instructions(code))


def searched(frame: FrameType) -> list[int] | None:
    """The integers of the set or dict on the right of an `in` that is running, if it is plain."""
    run = [i for i in _instructions(frame.f_code) if i.offset <= frame.f_lasti]
    if len(run) < 2 or run[-1].opname != "CONTAINS_OP" or run[-1].is_jump_target:
        return None
    load = run[-2]
    members: Any = load.argval if load.opname == "LOAD_CONST" else None
    if load.opname == "LOAD_GLOBAL":
        members = frame.f_globals.get(load.argval)
    is_plain = type(members) in (set, frozenset, dict) and {type(m) for m in members} <= {int}
    return sorted(members) if is_plain else None


@cache
def _messages(file: str, line: int) -> list[ast.expr | ast.stmt]:
    """The parts of a file, around a line, whose text is only raised or shown."""
    found: list[Any] = []
    for node in syntax.around("".join(linecache.getlines(file)), line):
        body = getattr(node, "body", None)
        for first, second in zip(body, body[1:], strict=False) if isinstance(body, list) else ():
            found += [first] * (isinstance(first, ast.Assign) and isinstance(second, ast.Raise))
        match node:
            case ast.Raise():
                found.append(node)
            case ast.Assert(msg=ast.expr() as message):
                found.append(message)
            case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))) if name in _OUTPUT:
                found.append(node)
    return found


def is_message(start: FrameType) -> bool:
    frame = users_frame(start)
    if frame is None:
        return True
    at = [i for i in _instructions(frame.f_code) if i.offset <= frame.f_lasti][-1].positions
    if at is None or at.lineno is None or at.col_offset is None:
        return False
    return any(
        (n.lineno, n.col_offset) <= (at.lineno, at.col_offset) < (n.end_lineno, n.end_col_offset)
        for n in _messages(frame.f_code.co_filename, at.lineno)
    )
