"""Makes the recorded call, of the reference and of the function, on real tensors."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import torch
from triton.runtime.jit import JITFunction

from theformalera.claims.functions.calls import EARLIER, Raised, Returned, Run, Side
from theformalera.claims.functions.launches import Timing
from theformalera.claims.functions.signature import Entry, Signature, Weight
from theformalera.claims.functions.state import State
from theformalera.claims.functions.symbolic import node_function
from theformalera.nodes.declaration import Declaration
from theformalera.nodes.expressions import Expression
from theformalera.refute.reproduce.functions import engines
from theformalera.refute.reproduce.functions.arguments import Arguments
from theformalera.refute.reproduce.functions.launches import RealLaunch, digest
from theformalera.refute.reproduce.functions.memory import Store
from theformalera.refute.reproduce.functions.operations import Devices, Operations
from theformalera.refute.reproduce.record import Call, Record, Shown, Unable
from theformalera.spec import Node

_LAUNCH = JITFunction.run
_MOST_COMPUTED = 2**26
"""With more input entries than this, the CPU takes the reference's value from the record."""


class Held(NamedTuple):
    """A tensor, as far as the fault concerns it."""

    type: str
    entry: float | int | None
    tensor: Any


def _type(dtype: Any, shape: Iterable[int]) -> str:
    return f"{str(dtype).removeprefix('torch.')}{list(shape)}"


class _Unwatched:
    watching = staticmethod(nullcontext)


class RealRun(Run):
    mode: Operations

    def __init__(self, signature: Signature, record: Record, call: Call, device: str) -> None:
        super().__init__(signature, State(), is_symbolic=False)
        self.watcher = _Unwatched()  # type: ignore[assignment]
        self.record, self.recorded, self.device = record, call, torch.device(device)
        self._devices, self._machine = Devices(self.device), iter(call.machine)
        self.is_large = sum(math.prod(x.shape) for x in call.inputs.values()) > _MOST_COMPUTED
        wide = None if device != "cpu" else torch.float32 if self.is_large else torch.float64
        self.mode = Operations(self._devices, Store(self.device, wide), record.scenario.junk)
        declaration = signature.chosen(self.pick)[1]
        self._arguments = {
            suffix: Arguments(signature, declaration, record.scenario, call, suffix)
            for suffix in ("", EARLIER)[: 1 + call.has_earlier_call]
        }
        self.launches = self.digest = self.programs = self.programs_run = 0

    @property
    def is_claimed(self) -> bool:
        return all(a.are_admitted(self.recorded.runs_kernels) for a in self._arguments.values())

    @property
    def _given(self) -> Arguments:
        return self._arguments[EARLIER if self.side is Side.EARLIER else ""]

    def pick(self, key: Hashable, count: int) -> int:
        return min(self.recorded.picks.get(key, 0), count - 1)

    def unknown(self, stem: str, lo: int, hi: int) -> Any:
        return next(self._machine, lo)

    def pausing(self) -> Any:
        return self._devices.pausing()

    def argument(self, name: str, entry: Entry, declaration: Declaration) -> Any:
        numbers = self._given.numbers
        if isinstance(entry, Expression):
            return entry.evaluate(numbers)
        if name in declaration.scalars:
            return bool(numbers[name]) if declaration.scalars[name] == "bool" else numbers[name]
        with self.pausing():
            return self._given.tensor(self.mode.store, name, self.side is Side.REFERENCE)

    def weight(self, weight: Weight) -> Any:
        with self.pausing():
            made = self._given.like(self.mode.store, weight.name, weight.tensor, False)
        return made.reshape(weight.others.shape).detach() if self.side is Side.REFERENCE else made

    def _in_own_shapes(self, expected: Returned) -> None:
        """The reference's module may give a tensor other dims of size 1."""
        for weight in self.signature.weights:
            for table in (expected.inputs, expected.gradients):
                if (found := table.get(weight.name)) is not None:
                    table[weight.name] = self.held(found.tensor.reshape(weight.tensor.shape))

    def _through_layouts(self, actual: Returned) -> None:
        for table in (actual.results, actual.inputs):
            for name in table.keys() & self.signature.layouts.keys():
                tensor = table[name].tensor
                with self.pausing():
                    if found := self._given.as_logical(name, tensor, self.record.index):
                        entry = self.mode.store.entry(tensor, found.cell) if found.cell else None
                        table[name] = Held(_type(found.dtype, found.shape), entry, tensor)

    def gradient(self, name: str, result: Any) -> Any:
        given, plain = self._given, self.side is Side.REFERENCE
        with self.pausing():
            return given.like(self.mode.store, name + given.suffix, result, plain)

    def held(self, tensor: Any) -> Held:
        index, shape = self.record.index, tensor.shape
        type = _type(tensor.dtype, shape)
        if index is None or len(index) != len(shape) or any(map(int.__ge__, index, shape)):
            return Held(type, None, tensor)
        with self.pausing():
            return Held(type, self.mode.store.entry(tensor, index), tensor)

    def node(self, node: Node, arguments: dict[str, Any]) -> Any:
        dims = {name: self._given.numbers[name] for name in node.dims}
        with self.device if self.device.type != "cpu" else nullcontext():
            return node_function(node)(*(arguments[name] for name in node.inputs), **dims)

    @contextmanager
    def _restoring(self, arguments: dict[str, Any], names: frozenset[str]) -> Iterator[None]:
        tensors = [x for n, x in arguments.items() if n in names and isinstance(x, torch.Tensor)]
        saved = [(twin := self.mode.store.twin(x.detach()), twin.clone()) for x in tensors]
        yield
        for twin, copy in saved:
            twin.data.copy_(copy)

    def launch(
        self,
        kernel: Any,
        grid: tuple[Any, ...],
        arguments: dict[str, Any],
        options: dict[str, Any],
        timing: Timing | None,
    ) -> None:
        grid = tuple(map(int, grid))
        with self.pausing(), torch.no_grad():
            for name, x in arguments.items():
                if isinstance(x, torch.Tensor) and x.numel() and not self._is_on_gpu(x):
                    raise Shown(f"{name} is a tensor on the CPU, which Triton refuses")
            if timing and self.pick(("tunes", self.launches), 2):
                with self._restoring(arguments, timing.restored):
                    self._once(kernel, grid, arguments, options)
            self._once(kernel, grid, arguments, options)

    def _is_on_gpu(self, tensor: Any) -> bool:
        return self._devices.is_on_gpu(tensor) and tensor.device.type == self.device.type

    def _once(self, kernel: Any, grid: Any, arguments: dict[str, Any], options: Any) -> None:
        record, number, self.launches = self.record, self.launches, self.launches + 1
        if self.device.type != "cpu":
            given = {name: x for name, x in options.items() if x is not None}
            _LAUNCH(kernel, grid=grid, warmup=False, **arguments, **given)
            torch.cuda.synchronize()
            return
        try:
            store, junk = self.mode.store, self.mode.junk
            real = RealLaunch(self.signature, store, junk, kernel, grid, arguments, options)
            self.digest = digest(real.launch, real, self.digest)
            if self.side is not Side.REFERENCE or self.mode.needs_values:
                ran = engines.run(real, record, self.recorded, number, not store.wide)
                self.programs += math.prod(grid)
                self.programs_run += ran
        except Exception as error:
            # It must not pass for a crash of the function.
            raise Unable(f"{kernel.fn.__name__}: {type(error).__name__}: {error}") from error

    def both_sides(self) -> tuple[Returned | Raised | None, Returned | Raised | None]:
        """What the reference gives, and then the function."""
        record, mode, expected = self.record, self.mode, None
        is_known = self.is_large and record.expected is not None and self.device.type == "cpu"
        with self.running():
            mode.needs_values = record.output is not None and not is_known
            if self.signature.reference is not None:
                expected = self.call(Side.REFERENCE)
            if isinstance(expected, Raised):
                return expected, None
            if expected is not None:
                self._in_own_shapes(expected)
            mode.needs_values = self.recorded.runs_kernels and (
                record.output is not None or not self.is_large
            )
            if record.reason == "PRECISION":
                mode.store = Store(self.device, None)
            if self.recorded.has_earlier_call:
                self.call(Side.EARLIER)
            if isinstance(actual := self.call(Side.FUNCTION), Returned):
                self._through_layouts(actual)
            return expected, actual
