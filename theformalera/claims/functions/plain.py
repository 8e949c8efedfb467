"""Runs a claim on plain ints and real tensors, at one point, to see that its trace told the truth.

No kernel runs. The two runs must execute the same bytecode, make the same launches, and end alike.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import torch

from theformalera import dtypes
from theformalera.claims.functions import whole_nodes
from theformalera.claims.functions.calls import EARLIER, LaunchRefused, Raised, Run, Side
from theformalera.claims.functions.launches import Timing
from theformalera.claims.functions.modes import Below, Pretence
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.points import Point
from theformalera.claims.functions.signature import Entry, Signature, Weight
from theformalera.claims.functions.state import State
from theformalera.claims.functions.traces import Fault, Launched, Pointed, Skipped, Trace
from theformalera.claims.functions.watcher import machine, place_of
from theformalera.core.program.steps import Constexpr, Scalar
from theformalera.core.terms.core import Term
from theformalera.errors import Place
from theformalera.nodes.declaration import Declaration
from theformalera.nodes.expressions import Expression
from theformalera.nodes.running import scan as step_by_step
from theformalera.spec import Node

_MOST_ELEMENTS = 2**18
_Tensor = torch.Tensor
_TOLD = (_Tensor.item, _Tensor.data_ptr)
_CONVERSIONS = {_Tensor.__bool__: bool, _Tensor.__int__: int, _Tensor.__index__: int}
_CONVERSIONS[_Tensor.__float__] = float


class Lie(NamedTuple):
    what: str
    place: Place | None
    crash: Raised | None = None
    """How the real call ended, if that is a fault whatever the trace says."""


class _Real(Pretence):
    def __init__(self, told: Iterator[Any], home: Any) -> None:
        super().__init__()
        self._told, self.home, self.paused = told, home, False
        self.has_told = False

    def told(self, default: Any) -> Any:
        self.has_told = True
        return next(self._told, default)

    @property
    def is_paused(self) -> bool:
        return self.paused

    def call(self, function: Any, args: Any, keywords: dict[str, Any], to_gpu: bool | None) -> Any:
        if function in _TOLD or function in _CONVERSIONS:
            return _CONVERSIONS.get(function, lambda x: x)(self.told(0))
        if function in (torch.equal, _Tensor.equal):
            return args[0].shape == args[1].shape and bool(self.told(0))
        return function(*args, **keywords)


class _Operations(Below):
    """Values are no concern here, so none may be the cause of an error."""

    def call(self, operation: Any, args: Any, keywords: dict[str, Any]) -> Any:
        home = self.above.home
        with torch._C.DisableTorchFunction():
            if home.type == "meta":
                args = [x.to(home) if isinstance(x, _Tensor) and x.ndim else x for x in args]
            elif operation._schema.is_mutable and torch.Tag.inplace_view not in operation.tags:
                operation(*(x.clone() if isinstance(x, _Tensor) else x for x in args), **keywords)
                return keywords.get("out", args[0])
            result = operation(*args, **keywords)
            return result.zero_() if "empty" in operation._schema.name else result


class PlainRun(Run):
    def __init__(self, signature: Signature, state: State, trace: Trace, point: Point) -> None:
        super().__init__(signature, state, is_symbolic=False)
        self.trace, self.point = trace, point
        self._inputs = {x.name: x for x in trace.inputs}
        sizes = [x.shown for x in trace.inputs] + [sizes for _, _, sizes in trace.shapes]
        sizes += [x.logical[1] for x in trace.inputs if x.logical]
        largest = max((math.prod(point.of(n) or 0 for n in shape) for shape in sizes), default=0)
        spans = (self._span(x.sizes, x.strides, x.origin) for x in trace.inputs)
        home = torch.device("cpu" if max([largest, *spans]) <= _MOST_ELEMENTS else "meta")
        self._real = _Real((point.of(term) or 0 for term in trace.told), home)
        self.mode = _Operations(self._real)
        self.launches: list[tuple[Any, tuple[Any, ...], dict[str, Any]]] = []

    def pick(self, key: Hashable, count: int) -> int:
        return min(self.trace.picks.get(key, 0), count - 1)

    def unknown(self, stem: str, lo: int, hi: int) -> Any:
        return self._real.told(lo)

    @contextmanager
    def pausing(self) -> Iterator[None]:
        before, self._real.paused = self._real.paused, True
        try:
            yield
        finally:
            self._real.paused = before

    def launch(
        self,
        kernel: Any,
        grid: tuple[Any, ...],
        arguments: dict[str, Any],
        options: dict[str, Any],
        timing: Timing | None,
    ) -> None:
        if self.side is not Side.EARLIER or self.trace.layout is not None:
            self.launches.append((kernel, tuple(map(int, grid)), arguments))

    def _span(self, sizes: Any, strides: Any, origin: Term) -> int:
        steps = zip(self.point.each(sizes), self.point.each(strides), strict=True)
        return int(self.point.of(origin) or 0) + 1 + sum(max(n - 1, 0) * s for n, s in steps)

    def _tensor(self, name: str, as_it_is: bool = False) -> Any:
        """The reference is given its inputs dense, as when it was traced."""
        given, point = self._inputs[name], self.point
        sizes, options = point.each(given.sizes), {"dtype": given.dtype, "device": self._real.home}
        with self.pausing():
            if self.side is Side.REFERENCE and given.logical:
                dtype, shape = given.logical
                return torch.zeros(point.each(shape), **{**options, "dtype": dtype})
            if self.side is Side.REFERENCE and not as_it_is:
                return torch.zeros(sizes, **options).expand(point.each(given.shown)).detach()
            memory = torch.zeros(self._span(given.sizes, given.strides, given.origin), **options)
            whole = memory.as_strided(sizes, point.each(given.strides), point.of(given.origin) or 0)
            return whole.expand(point.each(given.shown)).detach()

    @property
    def _suffix(self) -> str:
        return EARLIER if self.side is Side.EARLIER else ""

    def argument(self, name: str, entry: Entry, declaration: Declaration) -> Any:
        values = self.point.values
        if isinstance(entry, Expression):
            dims = {
                n: values.get(n + self._suffix, lo) for n, (lo, _) in self.signature.domain.items()
            }
            return entry.evaluate({**dims, **declaration.constants})
        if dtype := declaration.scalars.get(name):
            kind = bool if dtype == "bool" else float if dtype in dtypes.FLOATS else int
            return kind(values[name + self._suffix])
        return self._tensor(name + self._suffix)

    def weight(self, weight: Weight) -> Any:
        made = self._tensor(weight.name, as_it_is=True)
        return made.reshape(weight.others.shape) if self.side is Side.REFERENCE else made

    def gradient(self, name: str, result: Any) -> Any:
        given = self._inputs.get(name + self._suffix)
        if given is None or self.point.each(given.shown) != tuple(result.shape):
            return torch.zeros_like(result)
        return self._tensor(given.name).to(result.dtype)

    def held(self, tensor: Any) -> Any:
        return tensor.dtype, tuple(tensor.shape)

    def node(self, node: Node, arguments: dict[str, Any]) -> Any:
        return None  # The tracer reads a node by itself.

    def is_crash(self, ending: Any) -> bool:
        """Whether the function raised, on real tensors and with no number that was made up."""
        is_real = self._real.home.type == "cpu" and not self._real.has_told
        is_own = isinstance(ending, Raised) and ending.side is Side.FUNCTION
        return is_real and is_own and ending.is_genuine and not ending.deliberate

    def _whole_node(self, *call: Any) -> Any:
        with self.watcher.away():
            return whole_nodes.invoke(*call)

    def whole_scan(self, key: Hashable, given: tuple[Any, ...]) -> Any:
        with self.watcher.away():
            return step_by_step(*given) if self.pick(key, 2) else None

    def ending(self) -> Any:
        with whole_nodes.calling(self._whole_node) if self.trace.whole_nodes else nullcontext():
            expected = self.call(Side.REFERENCE) if callable(self.signature.reference) else None
        if isinstance(expected, Raised):
            return expected
        if self.trace.has_earlier_call:
            self.call(Side.EARLIER)
        return self.call(Side.FUNCTION)


def _agrees(point: Point, term: Any, value: Any) -> bool:
    """A term that the point gives no value may be anything."""
    meant = point.of(term) if isinstance(term, Term) else term
    if isinstance(meant, float) and isinstance(value, float):
        return math.isclose(meant, value, rel_tol=1e-9) or repr(meant) == repr(value)
    return (meant is None and term is not None) or (type(meant), meant) == (type(value), value)


def _points_alike(point: Point, x: Pointed, tensor: Any) -> bool:
    if not isinstance(tensor, _Tensor) or (tensor.dtype, tensor.ndim) != (
        x.seen_as or x.memory.contents.dtype,
        len(x.sizes),
    ):
        return False
    rows = zip(x.sizes, x.strides, tensor.shape, tensor.stride(), strict=True)
    moves = tensor.numel() > 0
    placed = (
        x.may_share or not moves or _agrees(point, x.origin + x.offset, tensor.storage_offset())
    )
    return placed and all(
        _agrees(point, size, n) and (n == 1 or not moves or _agrees(point, stride, s))
        for size, stride, n, s in rows
    )


def _is_same_kernel(a: Any, b: Any) -> bool:
    """One that is defined inside a function is a new object at each call."""
    closed = a.fn.__code__ is b.fn.__code__ and not a.fn.__closure__ and not a.fn.__defaults__
    return a is b or (closed and a.fn.__globals__ is b.fn.__globals__)


def _launch_lie(point: Point, meant: Launched, real: Any, storages: dict[Any, Any]) -> str | None:
    kernel, grid, arguments = real
    if not _is_same_kernel(kernel, meant.kernel):
        return "launches another kernel"
    if len(grid) != len(meant.grid) or not all(map(_agrees, [point] * 3, meant.grid, grid)):
        return "launches another grid"
    for name, x in ((name, x) for name, x in meant.arguments if name in arguments):
        value = getattr(arguments[name], "value", arguments[name])
        if isinstance(x, Pointed):
            alike = _points_alike(point, x, value)
            if alike and not x.may_share and value.numel():
                mine, memory = x.memory.name, value.untyped_storage()._cdata
                alike = (storages.setdefault(mine, memory), storages.setdefault(memory, mine)) == (
                    memory,
                    mine,
                )
        elif isinstance(x, Constexpr) and isinstance(value, list | tuple):
            alike = x.value == tuple(value)
        else:
            alike = x == Scalar(None) or _agrees(point, x.value, value)
        if not alike:
            return f"passes another {name} to {kernel.fn.__name__}"
    return None


def _lie(
    signature: Signature, trace: Trace, point: Point, run: PlainRun, ending: Any
) -> Lie | None:
    is_refused = isinstance(trace.ending, Raised) and trace.ending.kind is LaunchRefused
    stopped = is_refused or isinstance(trace.ending, Fault | Skipped)
    if isinstance(ending, Raised) and not (ending.is_genuine or stopped):
        return Lie(f"cannot be made here ({ending.kind.__name__}: {ending.text})", ending.place)
    meant, real = trace.instructions, run.watcher.instructions
    if isinstance(signature.reference, Node):
        meant = meant[max(len(meant) - len(real), 0) :] if not stopped else ()
    for n, (a, b) in enumerate(
        itertools.zip_longest(meant, real[: len(meant)] if stopped else real)
    ):
        if a != b:
            return Lie("takes another branch", place_of(meant[n - 1] if n else a or b))
    if not stopped and (isinstance(trace.ending, Raised) or isinstance(ending, Raised)):
        if ending == trace.ending:
            return None
        if isinstance(ending, Raised):
            return Lie(f"raises {ending.kind.__name__}: {ending.text}", ending.place)
        return Lie("raises nothing", getattr(trace.ending, "place", None))
    storages: dict[Any, Any] = {}
    own = [launch for launch in trace.launches if not launch.is_rerun]
    claimed = {n: name for call in trace.calls for n, name in call.launches}
    others = [x for n, x in enumerate(run.launches) if claimed.get(n) != x[0].fn.__name__]
    if (len(own), len(claimed)) != (len(others), len(run.launches) - len(others)) and not stopped:
        return Lie("makes other launches", signature.place)
    for launch, made in zip(own, others, strict=False):
        if what := _launch_lie(point, launch, made, storages):
            return Lie(what, launch.place)
    for name, dtype, sizes in () if isinstance(ending, Raised) else trace.shapes:
        kind, shape = ending.results.get(name) or (None, ())
        if (
            kind is not dtype
            or len(shape) != len(sizes)
            or not all(map(_agrees, [point] * len(sizes), sizes, shape))
        ):
            return Lie("returns another shape or type", signature.place)
    return None


def lie(
    signature: Signature, state: State, traces: Mapping[Trace, Any] | list[Trace], point: Point
) -> Lie | None:
    """How a real call at the point differs from the first trace, unless it follows another."""
    first, *others = traces
    run = PlainRun(signature, state, first, point)
    try:
        with machine(), run.running():
            ending = run.ending()
    except Stuck as stuck:
        return Lie(f"meets {stuck.args[0]}", signature.place)
    finally:
        state.restore()
    found = _lie(signature, first, point, run, ending)
    alike = (t for t in others if found and len(t.instructions) == len(run.watcher.instructions))
    if found is None or any(not _lie(signature, t, point, run, ending) for t in alike):
        return None
    return found._replace(crash=ending) if run.is_crash(ending) else found
