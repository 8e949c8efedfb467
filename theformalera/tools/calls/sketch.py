"""Runs a proposal on symbolic sizes, starting with the path that the call itself took."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

import torch
import triton.language as tl

from theformalera.claims.functions.graph import Expr
from theformalera.claims.functions.inputs import Layout, of_pairs
from theformalera.claims.functions.launches import Launcher, Timing
from theformalera.claims.functions.modes import Functions, Operations
from theformalera.claims.functions.numbers import Integer
from theformalera.claims.functions.paths import Abandoned, Answer, Path
from theformalera.claims.functions.points import Point
from theformalera.claims.functions.signature import Signature
from theformalera.claims.functions.state import Filled, State
from theformalera.claims.functions.symbolic import Approach, SymbolicRun
from theformalera.claims.functions.tensors import Symbolic, Window
from theformalera.claims.functions.traces import Route, Trace
from theformalera.claims.functions.watcher import machine
from theformalera.core.program.strides import dense_strides
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Index, Term, var
from theformalera.core.terms.rewrite import substitute
from theformalera.tools.calls.noting import TensorSeen
from theformalera.tools.calls.proposal import Proposal, Span

MACHINE = {"registers": 32, "shared_memory": 1024}
"""What a compiled kernel is said to use."""
_LARGEST_BLOCK = 2**30


class Depth(Enum):
    PYTHON = auto()
    """The inputs lie as they did in the call, and no kernel is compiled."""
    STRIDES = auto()
    """The same, but their strides are free."""
    KERNELS = auto()
    """They lie as they did, and the trace has its launches."""


def block(parameter: str) -> Term:
    """Stands for a constexpr in a grid."""
    return var(f"constexpr.{parameter}", 1, _LARGEST_BLOCK)


class Outline(NamedTuple):
    """A launch as the Python made it."""

    kernel: Any
    grid: Index
    """A grid function's results are given over `block`."""
    arguments: dict[str, Any]
    """Each is a `Window`, a term, or any other value as it was passed."""
    strides: dict[str, tuple[str, int]]
    """The parameters that are given a pointer's `stride()`, with that pointer and the axis."""
    contents: dict[str, Expr]
    """What each pointer held, if no earlier launch wrote it."""
    in_backward: bool

    def filled(self, term: Term) -> Term:
        """The term with this launch's constexprs in it."""
        given = {block(n): x for n, x in self.arguments.items() if isinstance(x, Term)}
        return substitute(term, {v: given[v] for v in term.free if v in given})


@dataclass(frozen=True)
class Sketch:
    signature: Signature
    path: Path
    trace: Trace
    launches: list[Outline]
    results: list[Window]
    configs: int
    """How many ways the tuners have to run its launches. It takes the first."""

    @property
    def splits(self) -> list[Answer]:
        return [answer for answer in self.path.log if answer.splits]

    @property
    def facts(self) -> tuple[Term, ...]:
        """What tells this path from the others."""
        asked = ((a.question, a.value) for a in self.splits if isinstance(a.question, Term))
        return logic.conjuncts(logic.all_of(*(q if yes else logic.not_(q) for q, yes in asked)))

    @property
    def route(self) -> Route:
        return Route(self.trace, logic.all_of(*self.facts))


class _Guided(Path):
    """Takes the answer that holds at `point` first."""

    point: Point

    def _answer(self, question: Hashable, options: Callable[[], Sequence[int]]) -> Answer:
        def ordered() -> Sequence[int]:
            there = self.point.of(question) if isinstance(question, Term) else None
            return sorted(options(), key=lambda option: option != there)

        return super()._answer(question, ordered)


class _Strides(Functions):
    """Keeps each number that `stride()` gave, since a dense tensor's stride equals a size."""

    given: dict[int, tuple[Integer, Window, int]]

    def call(self, function: Any, args: Any, keywords: dict[str, Any], to_gpu: bool | None) -> Any:
        result = super().call(function, args, keywords, to_gpu)
        if function is not torch.Tensor.stride or not isinstance(args[0], Symbolic):
            return result
        w, numbers = args[0].window, self.recorder.numbers

        def noted(value: Any, axis: int) -> Integer:
            number = Integer(numbers.integer(value), numbers)
            self.given[id(number)] = number, w, axis % w.rank
            return number

        if isinstance(result, tuple):
            return tuple(map(noted, result, range(w.rank)))
        return noted(result, args[1] if args[1:] else keywords["dim"])


class _Blocks(Launcher):
    """Shows a grid function a symbol for each constexpr, whose value is known all the same."""

    backend: _Run

    def run(self, kernel: Any, /, *args: Any, grid: Any, warmup: bool = False, **named: Any) -> Any:
        def over_symbols(meta: dict[str, Any]) -> Any:
            constexprs = (p.name for p in kernel.params if p.is_constexpr)
            blocks = (
                n for n in constexprs if type(meta[n]) is int and 0 < meta[n] < _LARGEST_BLOCK
            )
            return grid(meta | {name: self.backend.symbol(name, meta[name]) for name in blocks})

        given = over_symbols if callable(grid) else grid
        return super().run(kernel, *args, grid=given, warmup=warmup, **named)


def _laid_out(seen: TensorSeen, sizes: Index) -> Index:
    """Strides in the order, and with the gaps, that were seen."""
    if seen.is_contiguous:
        return dense_strides(sizes)
    strides, span, extent = [ints.ZERO] * len(sizes), ints.ONE, 1
    for axis in sorted(range(len(sizes)), key=lambda axis: (seen.strides[axis], -axis)):
        if stride := seen.strides[axis]:
            strides[axis] = span + max(stride - extent, 0)
            span, extent = strides[axis] * sizes[axis], stride * seen.sizes[axis]
    return tuple(strides)


class _Run(SymbolicRun):
    def __init__(self, sketcher: Sketcher, path: Path) -> None:
        layout = None if sketcher.depth is Depth.STRIDES else Layout.DENSE
        super().__init__(sketcher.signature, sketcher.state, path, Approach(layout))
        self._tensors, self._depth = sketcher.proposal.call.tensors, sketcher.depth
        self.outlines: list[Outline] = []
        self.windows: list[Window] = []
        self.choices: dict[Hashable, int] = {}
        self._strides, self._blocks = _Strides(self.recorder), dict[Term, Term]()
        self._strides.given, self._in_backward = {}, False
        if self._depth is Depth.PYTHON:
            self.mode, self._launcher = Operations(self._strides), _Blocks(self, may_crash=True)

    def pick(self, key: Hashable, count: int) -> int:
        self.choices[key] = count
        return 0

    def unknown(self, stem: str, lo: int, hi: int) -> Any:
        return MACHINE.get(stem, lo)

    def symbol(self, parameter: str, value: int) -> Any:
        symbol = var(f"{parameter}={value}", 1, _LARGEST_BLOCK)
        if symbol not in self._blocks:
            self._blocks[symbol] = block(parameter)
            self.path.assume(logic.within(symbol, value, value))
        return self.recorder.numbers.of(symbol)

    def _input(self, name: str, source: str | None, dtype: Any, sizes: Index, numbers: Any) -> Any:
        self._in_backward |= source is None
        if source not in self._tensors or self._depth is Depth.STRIDES:
            return super()._input(name, source, dtype, sizes, numbers)
        seen = self._tensors[source or ""]
        strides = _laid_out(seen, sizes[: len(seen.sizes)])
        strides = of_pairs(strides) if seen.dtype.is_complex else strides
        window = self.inputs.fixed(name, dtype, sizes, strides)
        self.inputs.made[name] = self.inputs.made[name]._replace(source=source)
        return self.recorder.tensor(window)

    def held(self, tensor: Any) -> Any:
        self.windows.append(self.recorder.window(tensor))
        return super().held(tensor)

    def _passed(self, x: Any) -> Any:
        x = x.value if isinstance(x, tl.constexpr) else x
        if isinstance(x, torch.Tensor):
            return self.recorder.window(x)
        return ints.const(x) if type(x) is int else self.recorder.numbers.term(x)

    def launch(
        self,
        kernel: Any,
        grid: tuple[Any, ...],
        arguments: dict[str, Any],
        options: dict[str, Any],
        timing: Timing | None,
    ) -> None:
        passed = {name: self._passed(x) for name, x in arguments.items()}
        windows = {name: x for name, x in passed.items() if isinstance(x, Window)}
        strides = {}
        for name in (name for name, x in arguments.items() if id(x) in self._strides.given):
            _, w, axis = self._strides.given[id(arguments[name])]
            alike = (p for p, x in windows.items() if (x.sizes, x.strides) == (w.sizes, w.strides))
            if pointer := min(alike, key=lambda p: windows[p].storage is not w.storage, default=""):
                strides[name] = pointer, axis
        axes = tuple(substitute(self.recorder.numbers.integer(n), self._blocks) for n in grid)
        readable = (n for n, w in windows.items() if all(callable(s.read) for s in w.steps))
        contents = {name: windows[name].read() for name in readable}
        self.outlines.append(Outline(kernel, axes, passed, strides, contents, self._in_backward))
        if self._depth is Depth.KERNELS:
            super().launch(kernel, grid, arguments, options, None)


class Sketcher:
    def __init__(self, proposal: Proposal, span: Span, depth: Depth = Depth.PYTHON) -> None:
        self.proposal, self.depth, self.state = proposal, depth, State()
        self.signature = proposal.signature(span)
        self.state.watch(self.signature.function)
        self.is_complete = False
        """The last `paths` left none out."""

    def paths(self, most: float = math.inf, *facts: Term) -> Iterator[Sketch]:
        """Some of the paths on which the facts hold."""
        root, count = Context().assume(*facts), 0
        pending: list[Sequence[Answer]] = [()]
        while pending and count < most:
            path, count = _Guided(root, pending.pop(), pending, {}), count + 1
            path.point = self.proposal.point
            run = _Run(self, path)
            try:
                with machine():
                    trace = run.trace()
            except Abandoned:
                continue
            except Filled:
                pending, count = [()], 0
                continue
            results, configs = run.windows[: len(trace.shapes)], math.prod(run.choices.values())
            yield Sketch(self.signature, path, trace, run.outlines, results, configs)
        self.is_complete = not pending

    def own(self) -> Sketch:
        """The path of the call itself."""
        return next(self.paths())
