"""Records a launch on symbolic arguments, and what it may do to their storages."""

from __future__ import annotations

import ast
from dataclasses import replace
from functools import cache
from typing import Any

import torch
import triton.language as tl
from triton.compiler.errors import CompileTimeAssertionFailure

from theformalera import dtypes
from theformalera.claims.annotated.regions import MOST_VALUES
from theformalera.claims.functions import graph
from theformalera.claims.functions.calls import Raised
from theformalera.claims.functions.graph import Written
from theformalera.claims.functions.launches import Timing
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.recorder import Recorder
from theformalera.claims.functions.tensors import Storage, Window
from theformalera.claims.functions.traces import Fault, Launched, Memory, Pointed, Skipped
from theformalera.claims.library import launchers
from theformalera.claims.tuner.accesses import Accesses, accesses
from theformalera.core.execute.typings import constexprs_are_plain
from theformalera.core.hardware import GRID_LIMITS, MOST_PROGRAMS, gpu
from theformalera.core.program.steps import Constexpr, Launch, Pointer, Scalar
from theformalera.core.program.tensors import Buffer
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Index, Sort, Term
from theformalera.core.torch.calling import DTYPE_NAMES
from theformalera.core.triton.compiler import compile_launch, free_constexprs, integer_arguments
from theformalera.errors import CompileError, Place, Unsupported
from theformalera.results import Reason

_I32 = dtypes.INTEGERS["i32"]

Passed = Constexpr | Scalar | Window


class Ended(BaseException):
    """The path stops here."""

    def __init__(self, ending: Fault | Skipped | Raised) -> None:
        self.ending = ending


def dtype_name(dtype: Any) -> str:
    if dtype not in DTYPE_NAMES:
        raise Stuck(f"the type {dtype}")
    return DTYPE_NAMES[dtype]


@cache
def unread(kernel: Any) -> list[str]:
    """The parameters that a kernel's body never names, such as keys for the tuner."""
    body = (node for statement in kernel.parse().body[0].body for node in ast.walk(statement))
    named = {node.id for node in body if isinstance(node, ast.Name)}
    return [p.name for p in kernel.params if p.name not in named and not p.is_constexpr]


class Launches:
    def __init__(self, recorder: Recorder, may_refuse_grids: bool) -> None:
        self.recorder, self.path = recorder, recorder.path
        self._may_refuse_grids = may_refuse_grids
        self.made: list[Launched] = []
        self.doubt: str | None = None
        self.in_reference = True
        self.mixes_configs = False
        """A tensor may hold what another config left than the one that the tuner says it chose."""

    def _passed(self, value: Any, constexpr: bool) -> Passed:
        value = value.value if isinstance(value, tl.constexpr) else value
        if isinstance(value, torch.Tensor):
            return self.recorder.window(value)
        term = self.recorder.numbers.term(value)
        if isinstance(term, Term) and term.sort is Sort.REAL and constexpr:
            return Constexpr(float(value))
        if isinstance(term, Term):
            near = self.path.region.within(term)
            fits = _I32[0] <= near.lo < near.hi <= _I32[1] and not term.names
            return Scalar(term) if fits or not constexpr else Constexpr(self.path.constant(term))
        if isinstance(value, tuple | list):
            if not constexpr or any(isinstance(x, torch.Tensor) for x in graph.parts(value)):
                raise Stuck("a tuple as a kernel's argument")
            return Constexpr(tuple(int(x) if isinstance(x, torch.SymInt) else x for x in value))
        if constexpr or not isinstance(value, int | float):
            if hasattr(value, "data_ptr") or hasattr(value, "block_shape"):
                raise Stuck(f"a {type(value).__name__} as a kernel's argument")
            return Constexpr(value)
        return Scalar(value if isinstance(value, bool | float) else ints.const(value))

    def _sketch(self, kernel: Any, passed: dict[str, Passed]) -> Launch:
        """Enough of the launch to compile it."""
        arguments: dict[str, Any] = dict(passed)
        for name, x in passed.items():
            if isinstance(x, Window):
                arguments[name] = Pointer(Buffer(x.storage.name, dtype_name(x.dtype), (), (), ()))
            elif isinstance(x, Scalar) and isinstance(x.value, Term):
                arguments[name] = Scalar(self.path.region.within(x.value))
        return Launch(kernel, (), arguments)

    def _settle(self, kernel: Any, passed: dict[str, Passed]) -> Launch:
        """Give each value its own path, for the constexprs that do not act as plain arguments."""
        while free := free_constexprs(sketch := self._sketch(kernel, passed)):
            try:
                if constexprs_are_plain(sketch):
                    break
            except (Unsupported, CompileError):
                pass
            terms = integer_arguments(sketch)
            name = min(sorted(free), key=lambda n: terms[n].hi - terms[n].lo)
            if terms[name].hi - terms[name].lo >= MOST_VALUES and terms[name].op != "ite":
                raise Stuck(
                    f"the constexpr {name} with more than {MOST_VALUES} values (narrow dims)"
                )
            given = passed[name]
            assert isinstance(given, Scalar) and isinstance(given.value, Term)
            passed[name] = Constexpr(self.path.constant(given.value))
        return sketch

    def _compiled(
        self, sketch: Launch, timing: Timing | None, holding: dict[str, set[str]]
    ) -> Accesses:
        try:
            compile_launch(sketch)
        except CompileError as error:
            fault = Fault(
                Reason.COMPILE, error.place, f"Triton rejects the kernel: {error.message}"
            )
            skips = timing and isinstance(error.__cause__, CompileTimeAssertionFailure)
            if skips and timing and not timing.keyed:
                raise Stuck(
                    "a config that fails tl.static_assert on a constexpr outside the key"
                ) from None
            raise Ended(Skipped(fault) if skips else fault) from None
        return accesses(sketch, holding)

    def add(
        self,
        kernel: Any,
        grid: Index,
        arguments: dict[str, Any],
        options: dict[str, Any],
        timing: Timing | None,
        place: Place | None,
    ) -> None:
        launchers.prepare_kernel(kernel)
        constexprs = {p.name for p in kernel.params if p.is_constexpr}
        passed = {name: self._passed(x, name in constexprs) for name, x in arguments.items()}
        for name in unread(kernel):
            if isinstance(passed[name], Scalar):
                passed[name] = Scalar(None)  # So that paths which differ only in it are one.
        options = {n: int(x) if isinstance(x, torch.SymInt) else x for n, x in options.items()}
        self.doubt = self.doubt or (timing.doubt if timing else None)
        holding = self.recorder.addresses.within(passed)
        names = {name: {s.name for s in storages} for name, storages in holding.items()}
        found = self._compiled(self._settle(kernel, passed), timing, names)
        for name, storages in holding.items():
            for n, storage in enumerate(storages):
                if storage.name in found.read | found.written:
                    self.recorder.addresses.require_alive(storage)
                    passed[f"{name}[{n}]"] = storage.whole
        windows = {name: x for name, x in passed.items() if isinstance(x, Window)}
        for name, w in windows.items():
            if not w.storage.on_gpu and self.path.decide(logic.lt(0, ints.product(w.sizes))):
                message = f"{name} is a tensor on the CPU, which Triton refuses: give it a device"
                raise Ended(Fault(Reason.CRASH, place, message))
        warps = options.get("num_warps")
        if why := gpu().refusal(warps, options.get("num_ctas")):
            fault = Fault(Reason.COMPILE, place, why)
            # The tuner passes over a config that only has too many threads for this GPU.
            is_large = warps == 2 * gpu().most_warps and (options.get("num_ctas") or 1) == 1
            raise Ended(Skipped(fault) if is_large and timing and gpu().is_amd else fault)
        written = list({w.storage: 0 for w in windows.values() if w.storage.name in found.written})
        for storage in written:
            self.recorder.will_write(storage)
        launch = Launched(kernel, None, grid, (), tuple(options.items()), place, self.in_reference)
        if self._may_refuse_grids:
            limits = (*zip(grid, GRID_LIMITS, strict=False), (ints.product(grid), MOST_PROGRAMS))
            launch = replace(launch, fits=logic.all_of(*(logic.le(*pair) for pair in limits)))
        if timing:
            launch = replace(launch, other_options=timing.others, choice=timing.choice)
            restored = {windows[name].storage for name in timing.restored if name in windows}
            self._timed(
                launch, passed, written, [s for s in written if s not in restored], found, timing
            )
        self._record(launch, passed, written)

    def _timed(
        self,
        launch: Launched,
        passed: dict[str, Passed],
        written: list[Storage],
        exposed: list[Storage],
        found: Accesses,
        timing: Timing,
    ) -> None:
        """What the timing runs leave in the `exposed` storages.

        A proof takes it to be garbage, unless each run only overwrites the same elements. Or else
        all that the kernel does is raise a tensor to a maximum: a second run changes nothing, and
        after several configs a lone entry holds what one of them would have left by itself.
        """
        is_extreme = len(written) == 1 and written[0].name in found.extremes
        if is_extreme and (not timing.choice or ints.product(written[0].sizes) is ints.ONE):
            self.mixes_configs |= bool(timing.choice)
            return
        rereads = any(storage.name in found.read for storage in exposed)
        if not self.recorder.exact:
            for storage in exposed if rereads or timing.choice else ():
                self.recorder.forget(storage)
        elif rereads and self.path.pick(("tunes", len(self.made)), 2):
            kept = {storage: storage.contents for storage in written if storage not in exposed}
            self._record(replace(launch, is_rerun=True), passed, written)
            for storage, contents in kept.items():
                storage.contents = contents

    def _record(self, launch: Launched, passed: dict[str, Passed], written: list[Storage]) -> None:
        def frozen(name: str, x: Passed) -> Constexpr | Scalar | Pointed:
            if not isinstance(x, Window):
                return x
            s = x.storage
            memory = Memory(s.name, s.contents, s.strides, s.free, s.expands, s in written)
            start = None if name in launch.kernel.arg_names else self.recorder.addresses.starts[s]
            place = x.offset, x.sizes, x.strides, s.origin
            return Pointed(memory, *place, bool(s.twins), x.seen_as, start)

        constants = [
            (type(x.value), repr(x.value)) for x in passed.values() if not isinstance(x, Window)
        ]
        arguments = tuple((name, frozen(name, x)) for name, x in passed.items())
        identity = id(launch.kernel), *constants
        for storage in written:
            left = Written(len(self.made), storage.name)
            storage.contents = graph.expr(left, (), storage.sizes, storage.contents.dtype)
        self.made.append(replace(launch, identity=identity, arguments=arguments))
