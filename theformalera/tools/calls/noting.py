"""Notes the arguments of the functions that are running, so that a launch can name its callers."""

from __future__ import annotations

import inspect
import json
import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any, NamedTuple

import torch

from theformalera.claims.functions.bytecode import is_users
from theformalera.claims.functions.hollow import is_hollow
from theformalera.core.torch.calling import DTYPE_NAMES
from theformalera.dtypes import COMPLEX

_RESUMED = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_PLAIN = (bool, int, float, str, type(None), torch.dtype, torch.device)
SEQUENCES = (tuple, list, torch.Size)
_MOST_ENTRIES = 4096


class TensorSeen(NamedTuple):
    dtype: Any
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    is_contiguous: bool
    requires_grad: bool
    entries: tuple[int, int] | None
    """The least and the largest, if they are integers."""
    contents: tuple[int, ...] = ()
    """The first of those integers, unless they were never computed."""

    @property
    def numel(self) -> int:
        return math.prod(self.sizes)

    @property
    def type_name(self) -> str | None:
        """In a claim."""
        name = str(self.dtype).removeprefix("torch.")
        return name if name in COMPLEX else DTYPE_NAMES.get(self.dtype)


@dataclass(frozen=True)
class Call:
    function: Any
    name: str
    """Its dotted name in its module."""
    module: str
    file: str
    arguments: tuple[tuple[str, Any], ...]
    """Each is a `TensorSeen` or plain data. Defaults at the end are left out."""
    keywords: frozenset[str]
    line: int = 1

    def __hash__(self) -> int:
        """An argument may be a list."""
        return hash((self.name, *self.tensors.values()))

    @property
    def tensors(self) -> dict[str, TensorSeen]:
        return {name: x for name, x in self.arguments if isinstance(x, TensorSeen)}


def _seen(x: Any) -> Any:
    if not isinstance(x, torch.Tensor) or x.layout is not torch.strided or x.is_nested:
        return x
    is_whole = not (x.is_floating_point() or x.is_complex() or x.is_meta) and x.numel() > 0
    entries, contents = None, ()
    if is_whole and x.dtype in (torch.int16, torch.int32, torch.int64):
        entries = (0, 0) if is_hollow(x) else (int(x.min()), int(x.max()))
        contents = () if is_hollow(x) else tuple(x.reshape(-1)[:_MOST_ENTRIES].tolist())
    needs_grad = x.requires_grad and x.is_floating_point()
    laid = tuple(x.shape), x.stride(), x.is_contiguous()
    return TensorSeen(x.dtype, *laid, needs_grad, entries, contents)


def _is_plain(x: Any) -> bool:
    return all(map(_is_plain, x)) if type(x) in SEQUENCES else type(x) in _PLAIN


def source_of(x: Any) -> str:
    """Python for plain data, or for a small tensor of integers. It may name `torch`."""
    if isinstance(x, torch.Tensor):
        return f"torch.tensor({x.tolist()}, dtype={x.dtype})"
    if type(x) in SEQUENCES:
        parts = ", ".join(map(source_of, x))
        whole = f"[{parts}]" if type(x) is list else f"({parts}{',' * (len(x) == 1)})"
        return f"torch.Size({whole})" if type(x) is torch.Size else whole
    if isinstance(x, torch.device):
        return f'torch.device("{x}")'
    if isinstance(x, float) and not math.isfinite(x):
        return f'float("{x}")'
    return json.dumps(x, ensure_ascii=False) if isinstance(x, str) and x.isprintable() else ascii(x)


def _named(frame: FrameType) -> tuple[Any, Any]:
    """What the frame's function is known as in its module, and the class or module that has it."""
    first, *rest = frame.f_code.co_qualname.split(".")
    owner, found = None, frame.f_globals.get(first)
    for part in rest:
        owner, found = found, getattr(found, part, None)
    return found, owner


def _is_autograd(owner: Any) -> bool:
    return isinstance(owner, type) and issubclass(owner, torch.autograd.Function)


def _inside(function: Any, code: CodeType) -> Any:
    """The function with this code, under its decorators. A `triton_op` keeps it in a closure."""
    outer = inspect.unwrap(getattr(function, "_init_fn", function))
    cells = (getattr(outer, "__closure__", None) or ()) if hasattr(function, "_init_fn") else ()
    every = (outer, *(inspect.unwrap(cell.cell_contents) for cell in cells))
    return next((f for f in every if getattr(f, "__code__", None) is code), None)


def _given(frame: FrameType) -> tuple[dict[str, Any], set[str]]:
    """A new frame's arguments in order, with `*args` spread out, and those that need their name."""
    names, rest, named, values = inspect.getargvalues(frame)
    count = frame.f_code.co_argcount
    given = {name: values.get(name) for name in names[:count]}
    given |= {f"{rest}_{n}": x for n, x in enumerate(values.get(rest or "", ()))}
    keywords = {name: values.get(name) for name in names[count:]} | values.get(named or "", {})
    return given | keywords, set(keywords)


def _call(frame: FrameType, given: Mapping[str, Any], keywords: set[str]) -> Call | None:
    """None unless a claim could name the function and give its arguments."""
    code, (function, owner) = frame.f_code, _named(frame)
    name, arguments = code.co_qualname, dict(given)
    inner = _inside(function, code)
    if inner is None or code.co_name.startswith("test"):
        return None
    parameters = inspect.signature(inner).parameters
    if _is_autograd(owner):
        if code.co_name != "forward":
            return None
        function, name = owner.apply, name.removesuffix("forward") + "apply"
        if owner.setup_context is torch.autograd.Function.setup_context:
            del arguments[next(iter(arguments))]
    is_last = True
    for n, x in reversed(list(arguments.items())):
        if n in parameters and x is parameters[n].default and (is_last or n in keywords):
            del arguments[n]
        elif n not in keywords:
            is_last = False
    if not all(isinstance(x, TensorSeen) or _is_plain(x) for x in arguments.values()):
        return None
    module = frame.f_globals.get("__name__", "")
    passed = (*arguments.items(),), frozenset(keywords)
    return Call(function, name, module, code.co_filename, *passed, code.co_firstlineno)


def _may_be_claimed(code: CodeType) -> bool:
    """It is asked at every call, so it only rules out what is plain from the code."""
    is_method = code.co_varnames[:1] == ("self",) and "." in code.co_qualname
    is_hidden = is_method or "<" in code.co_qualname or code.co_flags & _RESUMED
    return not is_hidden and is_users(code.co_filename)


class Callers:
    """A function may rebind its parameters before it launches, so each is noted as it starts."""

    def __init__(self) -> None:
        self._running: dict[FrameType, tuple[dict[str, Any], set[str]]] = {}

    def start(self) -> None:
        sys.setprofile(self._heard)

    @contextmanager
    def aside(self) -> Iterator[None]:
        before = sys.getprofile()
        sys.setprofile(None)
        try:
            yield
        finally:
            sys.setprofile(before)

    def _heard(self, frame: FrameType, event: str, _: Any) -> None:
        if event == "return":
            self._running.pop(frame, None)
        elif event == "call" and _may_be_claimed(frame.f_code):
            self._note(frame)

    def _note(self, frame: FrameType) -> None:
        given, keywords = _given(frame)
        if any(type(x) in (torch.Tensor, torch.nn.Parameter) for x in given.values()):
            with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
                self._running[frame] = {name: _seen(x) for name, x in given.items()}, keywords

    def of(self, frame: FrameType) -> list[Call]:
        """The calls, with a tensor among their arguments, that a frame is in: outermost first."""
        calls = (_call(f, *self._running[f]) for f in _stack(frame) if f in self._running)
        return [call for call in calls if call is not None and call.tensors][::-1]


def _stack(start: FrameType) -> Iterator[FrameType]:
    frame: FrameType | None = start
    while frame is not None:
        yield frame
        frame = frame.f_back


def is_in_backward() -> bool:
    return bool(torch._C._current_graph_task_id() != -1)
