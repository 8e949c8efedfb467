"""Runs chosen programs in Triton's interpreter, over memory that is checked and never allocated."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter

from theformalera import dtypes
from theformalera.core.hardware import gpu
from theformalera.core.obligations.launch import least_warps, refusal
from theformalera.core.program.steps import Argument, Constexpr, Launch, Pointer, TorchStep
from theformalera.core.terms.core import Term
from theformalera.core.triton.descriptors import packed
from theformalera.refute import hosts
from theformalera.refute.execute import hints
from theformalera.refute.replay import Schedule
from theformalera.refute.reproduce import language
from theformalera.refute.reproduce.record import Shown
from theformalera.refute.state.memory import Chunk, Memory
from theformalera.refute.state.storage import Allocation
from theformalera.refute.state.world import Point, World
from theformalera.refute.tiles import Array, ConcreteTile

_SPACING = 57
"""Buffer `n` is given the address `(n + 1) << _SPACING`."""
_ALIGNMENT = 16
_ATOMICS: dict[str, Any] = {
    "ADD": np.add,
    "FADD": np.add,
    "AND": np.bitwise_and,
    "OR": np.bitwise_or,
}
_ATOMICS |= {"XOR": np.bitwise_xor, "MAX": np.maximum, "UMAX": np.maximum}
_ATOMICS |= {"MIN": np.minimum, "UMIN": np.minimum}


@dataclass(frozen=True)
class Options:
    schedule: Schedule = Schedule.FORWARD
    ideal: bool = False
    """Signed integers do not wrap, and a division by zero gives another value."""
    masked_load_zero: bool = False
    most_steps: float = np.inf


def _line() -> str:
    """The kernel's line that is running."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("range") is not language.typed_range:
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else "the kernel"


def _numpy_type(storage: Allocation) -> Any:
    kind = "uint" if storage.unsigned else "int"
    return np.dtype("float32" if storage.type.is_float else f"{kind}{storage.type.bits}")


def check_grid(grid: Point, launch: Launch) -> None:
    if 0 not in grid and (why := refusal(launch) or gpu().grid_fault(grid, least_warps(launch))):
        raise Shown(f"the grid {grid} cannot be launched: {why}")


class Run:
    """It stands in for the interpreter's own memory, and for parts of its builder."""

    def __init__(
        self,
        world: World,
        programs: dict[int, list[Point]],
        options: Options,
        memory: Memory | None = None,
    ) -> None:
        self.world, self.options, self.memory = world, options, memory or Memory(world)
        self.hosted: dict[str, ConcreteTile] = {}
        self.accesses: list[tuple[str, str, Array]] = []
        """The line, the buffer and the active addresses of each access, in order."""
        self.signalled = False
        """Whether an atomic has met one integer, as on a lock, a flag or a counter."""
        self._steps, self._atomic = 0, set[Allocation]()
        self._builder = language.start()
        self._instrument()
        with np.errstate(all="ignore"):
            for stage, step in enumerate(world.variant.steps):
                if isinstance(step, TorchStep):
                    hosts.run(step, stage, self.memory, self.hosted)
                else:
                    self._launch(stage, step, programs[stage])

    def _instrument(self) -> None:
        builder, plain = self._builder, type(self._builder)
        interpreter._interpreter = self
        interpreter._validate_np_data_size = lambda *_: True
        interpreter.TensorDescHandle.validate = lambda descriptor: self._descriptor(descriptor)
        builder.create_masked_load = partial(self._masked_load, plain.create_masked_load)
        builder.binary_op = partial(self._binary, plain.binary_op)
        builder.create_idiv = partial(self._divide, plain.create_idiv)
        builder.create_int_cast = partial(self._cast, plain.create_int_cast)
        builder.create_assume = partial(self._holds, message="tl.assume")
        builder.create_assert = self._holds
        for name, function in hints.FUNCTIONS.items():
            setattr(tl, function.removeprefix("tl."), partial(self._hint, name))

    def _argument(self, launch: Launch, name: str, argument: Argument) -> Any:
        if isinstance(argument, Constexpr):
            return argument.value
        if isinstance(argument, Pointer):
            number = self.memory.number(argument.buffer)
            element = getattr(tl, _numpy_type(self.memory.storages[number]).name)
            element = tl.int1 if argument.buffer.dtype == "bool" else element
            size = _numpy_type(self.memory.storages[number]).itemsize
            start = ((number + 1) << _SPACING) + size * self.world.number(argument.offset)
            return language.scalar(start, tl.pointer_type(element))
        value = (
            self.world.number(argument.value)
            if isinstance(argument.value, Term)
            else argument.value or 0
        )
        declared = launch.kernel.params[launch.kernel.arg_names.index(name)].annotation_type
        if isinstance(argument.value, bool | float) or isinstance(value, float) or "f" in declared:
            return language.scalar(
                value, tl.int1 if isinstance(argument.value, bool) else tl.float32
            )
        wide = declared == "i64" or not -(2**31) <= value < 2**31
        return language.scalar(value, tl.int64 if wide else tl.int32)

    def _launch(self, stage: int, launch: Launch, programs: list[Point]) -> None:
        grid = self.world.numbers(launch.axes)
        check_grid(grid, launch)
        arguments = {n: self._argument(launch, n, a) for n, a in launch.arguments.items()}
        self._builder.set_grid_dim(*grid)
        held: list[tuple[Allocation, Chunk]] = []
        for program in programs[:: -1 if self.options.schedule is Schedule.BACKWARD else 1]:
            self._builder.set_grid_idx(*program)
            self.memory.begin(stage, program)
            self._steps = 0
            language.runnable(launch.kernel.fn)(**packed(launch.kernel, arguments))
            for storage, own in self.memory.own.items():
                if self.options.schedule is not Schedule.AT_ONCE or storage in self._atomic:
                    self.memory.shared[storage].chunks += own.chunks
                else:
                    held += [(storage, chunk) for chunk in own.chunks]
        for storage, chunk in held:
            self.memory.shared[storage].chunks.append(chunk)

    def _locate(self, pointers: Array) -> tuple[Array, Array]:
        """The number of each pointer's buffer, and its offset from it in bytes."""
        numbers = (pointers + np.uint64(1 << (_SPACING - 1))) >> np.uint64(_SPACING)
        return numbers.astype(np.int64) - 1, (pointers - (numbers << np.uint64(_SPACING))).astype(
            np.int64
        )

    def _targets(
        self, pointers: Array, mask: Array, writing: bool
    ) -> list[tuple[Allocation, Array, Array]]:
        numbers, offsets = self._locate(pointers)
        mask, targets = np.broadcast_to(mask, pointers.shape).astype(bool), []
        for number in np.unique(numbers[mask]):
            if not 0 <= number < len(self.memory.storages):
                raise Shown(f"{_line()} uses an address that is near no tensor")
            storage, lanes = self.memory.storages[number], mask & (numbers == number)
            addresses = offsets[lanes] // _numpy_type(storage).itemsize
            self.accesses.append((_line(), storage.buffer.name, addresses))
            if trespass := storage.trespass(addresses, writing):
                raise Shown(f"{_line()} {trespass}")
            targets.append((storage, lanes, addresses))
        return targets

    def _read(self, storage: Allocation, addresses: Array, dtype: Any) -> Array:
        data = self.memory.load(storage, addresses, None).data
        punned = storage.type.is_float != (np.dtype(dtype).kind == "f")
        return data.astype(_numpy_type(storage)).view(dtype) if punned else data.astype(dtype)

    def _write(self, storage: Allocation, addresses: Array, values: Array) -> None:
        kind = _numpy_type(storage)
        punned = storage.type.is_float and values.dtype.kind != "f"
        whole = storage.type.is_float or self.options.ideal
        data = values.view(kind) if punned else values if whole else values.astype(kind)
        # Of two lanes with one address, the schedule decides which wins.
        way = 1 if self.options.schedule is Schedule.BACKWARD else -1
        addresses, winners = np.unique(addresses[::way], return_index=True)
        data = data[::way][winners].astype(np.float64 if storage.type.is_float else np.int64)
        self.memory.store(storage, addresses, ConcreteTile(data), None)

    def load(self, pointers: Array, mask: Array, other: Array, dtype: Any) -> Array:
        result = np.array(np.broadcast_to(other, pointers.shape), dtype)
        for storage, lanes, addresses in self._targets(pointers, mask, False):
            result[lanes] = self._read(storage, addresses, dtype)
        return result

    def store(self, pointers: Array, values: Array, mask: Array) -> None:
        for storage, lanes, addresses in self._targets(pointers, mask, True):
            self._write(storage, addresses, np.broadcast_to(values, pointers.shape)[lanes])

    def _update(self, pointers: Array, values: Array, mask: Array, sem: Any, change: Any) -> Array:
        result = np.zeros(pointers.shape, values.dtype)
        for storage, lanes, addresses in self._targets(pointers, mask, True):
            self._atomic.add(storage)
            self.signalled |= addresses.size == 1 and not storage.type.is_float
            cells, at = np.unique(addresses, return_inverse=True)
            given = np.broadcast_to(values, pointers.shape)[lanes]
            with self.memory.atomically(storage, cells, "ACQ" in sem.name, "RELEASE" in sem.name):
                data, olds = self._read(storage, cells, values.dtype), []
                for cell, value in zip(at, given, strict=True):
                    olds.append(data[cell])
                    data[cell] = change(data[cell], value)
                result[lanes] = olds
                self._write(storage, cells, data)
        return result

    def atomic_rmw(self, kind: Any, pointers: Array, values: Array, mask: Array, sem: Any) -> Array:
        change = _ATOMICS.get(kind.name, lambda old, new: new)
        return self._update(pointers, values, mask, sem, change)

    def atomic_cas(self, pointers: Array, wanted: Array, values: Array, sem: Any) -> Array:
        wants = iter(np.broadcast_to(wanted, pointers.shape).ravel())
        return self._update(
            pointers, values, True, sem, lambda old, new: new if old == next(wants) else old
        )

    def __getattr__(self, name: str) -> Any:
        from triton._C.libtriton import interpreter as native

        return getattr(native, name)

    def _masked_load(
        self, plain: Any, pointers: Any, mask: Any, other: Any, *rest: Any, **more: Any
    ) -> Any:
        if other is None and not self.options.masked_load_zero:
            element = pointers.get_element_ty()
            junk = self.world.scenario.junk
            junk = junk if element.is_floating() or abs(junk) < 2**31 else 0x7B7B7B7B7B7B7B7B
            data = np.array(junk).astype(interpreter._get_np_dtype(element))
            other = interpreter.TensorHandle(np.broadcast_to(data, pointers.data.shape), element)
        return plain(self._builder, pointers, mask, other, *rest, **more)

    def _widened(self, handle: Any) -> Any:
        if self.options.ideal and handle.dtype.scalar.is_int_signed():
            return interpreter.TensorHandle(handle.data.astype(np.int64), handle.dtype)
        return handle

    def _binary(self, plain: Any, a: Any, b: Any, function: Any) -> Any:
        self._steps += 1
        if self._steps > self.options.most_steps:
            raise Shown(f"{_line()} is still running after {self._steps - 1} operations")
        result = plain(self._builder, self._widened(a), self._widened(b), function)
        return self._undefined(result, b) if function is np.fmod else result

    def _undefined(self, result: Any, divisor: Any) -> Any:
        if divisor.data.dtype.kind != "f" and not self.options.ideal:
            result.data = np.where(divisor.data == 0, ~np.zeros_like(result.data), result.data)
        return result

    def _divide(self, plain: Any, a: Any, b: Any) -> Any:
        return self._undefined(plain(self._builder, a, b), b)

    def _cast(self, plain: Any, source: Any, target: Any, *rest: Any) -> Any:
        if (
            self.options.ideal
            and source.dtype.scalar.is_int_signed()
            and target.scalar.is_int_signed()
        ):
            return interpreter.TensorHandle(source.data.astype(np.int64), target.scalar)
        return plain(self._builder, source, target, *rest)

    def _holds(self, condition: Any, message: str) -> None:
        if not condition.data.all():
            raise Shown(f"{_line()} asserts what is false: {message}")

    def _elements(self, pointers: Array) -> tuple[Array, int]:
        """Pointers as offsets in elements, and the size that an element really has."""
        numbers, offsets = self._locate(pointers)
        storage = self.memory.storages[numbers.flat[0]]
        return offsets // _numpy_type(storage).itemsize, dtypes.BYTES[storage.buffer.dtype]

    def _hint(self, name: str, x: Any, values: Any) -> Any:
        if isinstance(x, tl.tensor):
            data, unit = self._elements(x.handle.data) if x.dtype.is_ptr() else (x.handle.data, 1)
            sizes = [
                language.number(n)
                for n in (values if isinstance(values, list | tuple | tl.tuple) else [values])
            ]
            if how := hints.broken(name, data.astype(np.int64), np.True_, sizes, unit):
                raise Shown(f"{_line()}: {how}")
        return x

    def _descriptor(self, descriptor: Any) -> None:
        offset, size = self._elements(descriptor.base.data)
        *outer, last = (stride.data.item() for stride in descriptor.strides)
        if last != 1 or any(n * size % _ALIGNMENT for n in (offset.item(), *outer)):
            raise Shown(f"{_line()} makes a descriptor that is not aligned to {_ALIGNMENT} bytes")
