"""Runs a launch in Triton's interpreter, in fp32 or its own types, and compares it with the spec.

It shares with the verifier only the reading of the annotation: no IR, tracer, solver or replay.
Call `install` first, in a process that will do nothing else.
"""

import builtins
import itertools
import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import oracle_types
import torch
import triton
import triton.language as tl
from oracle_inputs import Unsuitable
from oracle_order import NOBODY, Order
from triton.runtime import interpreter

from theformalera import dtypes
from theformalera.core.program.steps import Constexpr, Pointer
from theformalera.core.terms.core import Term
from theformalera.core.torch.calling import torch_dtype
from theformalera.nodes import running
from theformalera.tools.calls.interpreting import supply_libdevice

TOLERANCE = 2e-4
MOST_PROGRAMS, MOST_STEPS = 600, 6000
_BUILDER = interpreter.interpreter_builder
_SPACING = 56
_ATOMICS = {"ADD": np.add, "FADD": np.add, "MAX": np.maximum, "MIN": np.minimum}
_ATOMICS |= {"UMAX": np.maximum, "UMIN": np.minimum}


class Fault(Exception):
    """The run shows that the kernel is wrong."""


def _scalar(value, dtype):
    data = np.array([value], interpreter._get_np_dtype(dtype))
    return tl.tensor(interpreter.TensorHandle(data, dtype), dtype)


def _integer(value):
    return _scalar(value, tl.int32 if -(2**31) <= value < 2**31 else tl.int64)


def _range(*bounds, **_):
    """The spec may share a module, and so this name, with the kernel."""
    return _indices(bounds) if Run.current else builtins.range(*bounds)


def _indices(bounds):
    """A compiled loop's index is a run-time integer, where the interpreter's would be Python's."""
    wide = any(isinstance(bound, tl.tensor) and bound.dtype.is_int64() for bound in bounds)
    if len(bounds) == 3 and bounds[2].__index__() == 0:
        raise Fault("GRID: a loop's step is 0")
    for index in builtins.range(*(bound.__index__() for bound in bounds)):
        Run.current.step()
        yield _scalar(index, tl.int64) if wide else _integer(index)


def _call(kernel, *args, **kwargs):
    function = interpreter.InterpretedFunction.rewritten_fn.get(kernel.fn)
    if function is None:
        function = interpreter.InterpretedFunction(kernel.fn).rewrite()
        if not kernel.fn.__module__.startswith("triton."):
            function.__globals__["range"] = _range
    return function(*args, **kwargs)


def _holds(condition, *_):
    if not condition.data.all():
        raise Fault("ASSERTION: an assumption or assertion is false")


def _tree_scan(self, tiles):
    """Combine by doubling, as a GPU does. The interpreter's own order hides a combiner's faults."""
    data = [np.moveaxis(tile.handle.data.copy(), self.axis, 0) for tile in tiles]
    for reach in (2**n for n in range(len(data[0]).bit_length() - 1)):
        sides = [x[:-reach] for x in data] + [x[reach:] for x in data]
        # A tile's size must be a power of two, so both sides are padded back to it.
        padded = (np.concatenate([x, x[:reach]]) for x in sides)
        merged = self.combine_fn.fn(*map(self.to_tensor, padded, [t.dtype for t in tiles * 2]))
        for x, new in zip(data, merged if isinstance(merged, tuple) else [merged], strict=True):
            x[reach:] = np.broadcast_to(new.handle.data, x.shape)[:-reach]
    back = (np.ascontiguousarray(np.moveaxis(x, 0, self.axis)) for x in data)
    return [self.to_tensor(x, tile.dtype) for x, tile in zip(back, tiles, strict=True)]


def install(own_types=False):
    Run.own_types = own_types
    for function in (install, tl.standard.cdiv.fn):
        interpreter._patch_lang(function)
    if own_types:
        oracle_types.install()
    else:
        # To a kernel every narrow float is fp32. The interpreter itself keeps the real types.
        interpreter.tl = SimpleNamespace(**vars(tl))
        for name in ("float16", "bfloat16", "float8e4nv", "float8e5"):
            setattr(tl, name, tl.float32)
    supply_libdevice()
    interpreter.ScanOps.generic_scan = _tree_scan
    tl.range, triton.JITFunction.__call__ = _range, _call
    _BUILDER.create_masked_load = lambda p, mask, other, *_: Run.current.load(p, mask, other)
    _BUILDER.create_masked_store = lambda p, x, mask, *_: Run.current.store(p, x, mask)
    _BUILDER.create_atomic_rmw = lambda op, p, x, mask, sem, _: Run.current.atomic(
        op.name, p, x, mask, sem
    )
    _BUILDER.create_atomic_cas = lambda p, old, x, sem, _: Run.current.swap_if(p, old, x, sem)
    _BUILDER.create_assume = _BUILDER.create_assert = _holds
    _BUILDER.options = replace(_BUILDER.options, sanitize_overflow=False)
    np.seterr(all="ignore")


def require_legal(grid):
    if 0 not in grid and (min(grid) < 0 or grid[0] >= 2**31 or max(grid[1:]) > 65535):
        raise Fault(f"GRID: {grid} is not a legal grid")


def number(value):
    """A Python number as a kernel sees it."""
    if isinstance(value, bool | float):
        return _scalar(value, tl.int1 if isinstance(value, bool) else tl.float32)
    return _integer(value)


def pointer(position, storage, offset=0):
    address = ((position + 1) << _SPACING) + offset * storage.bytes
    return _scalar(address, tl.pointer_type(storage.type))


class Storage:
    """One buffer. Whatever is not an input's entry holds `junk`."""

    def __init__(self, inputs, buffer, junk):
        self.buffer, self.first, self.last = buffer, *map(inputs.of, (buffer.offset, buffer.last))
        floats = buffer.dtype in dtypes.FLOATS
        name = {"i": "int", "u": "uint"}.get(buffer.dtype[0], "") + buffer.dtype[1:]
        self.type = (
            tl.float32 if floats else tl.int1 if buffer.dtype == "bool" else getattr(tl, name)
        )
        self.dtype = np.dtype(np.float32 if floats else "int8" if self.type is tl.int1 else name)
        self.bytes = self.dtype.itemsize
        if Run.own_types and buffer.dtype in oracle_types.TYPES:
            self.type, self.bytes = oracle_types.TYPES[buffer.dtype], dtypes.BYTES[buffer.dtype]
        self.data, self.cells = None, {}
        if inputs.is_huge:
            return
        size = max(self.last + 1, 0)
        self.data = np.full(size, junk if floats else 123, self.dtype)
        self.writable, self.atomic = np.zeros(size, bool), np.zeros(size, bool)
        self.reader, self.writer = np.full(size, NOBODY), np.full(size, NOBODY)
        for view in buffer.views:
            tensor = view.tensor
            terms = buffer.address(view.cell), view.owned, tensor.filled(view.index)
            at, owned, filled = (
                inputs.everywhere(t, view.index, inputs.shape(tensor)) for t in terms
            )
            if view.before is not None:
                self.data[at[owned & filled]] = inputs.data[view.before.name][owned & filled]
            elif buffer.zeros:
                self.data[at[owned]] = 0
            if view.after is not None:
                self.writable[at[owned]] = True
                if view.after.excused is not None:
                    excused = view.after.excused(view.index)
                    filled = filled & ~inputs.everywhere(excused, view.index, at.shape)
                self.cells[view.after.name] = at, owned & filled


class Run:
    """Raises Fault or Unsuitable. A shape too large to allocate has only its bounds checked."""

    current = None
    own_types = False

    def __init__(self, inputs, junk=np.nan, program=None, slack=None):
        """`slack` takes a whole expected output, and says how far off each entry may be."""
        self.slack = slack
        self.inputs, self.junk, self.steps, launch = inputs, junk, 0, inputs.launch
        grid = (*map(inputs.of, launch.grid), 1, 1)[:3]
        require_legal(grid)
        is_whole = not inputs.is_huge and math.prod(grid) <= MOST_PROGRAMS
        if not is_whole and program is None:
            raise Unsuitable("too large to run whole")
        self.storages = [Storage(inputs, buffer, junk) for buffer in launch.buffers]
        programs = itertools.product(*map(range, grid)) if is_whole else [(*program, 0, 0)[:3]]
        arguments = {n: self._argument(n, a) for n, a in launch.arguments.items()}
        self.execute(launch.kernel, arguments, grid, programs)
        if not is_whole:
            raise Unsuitable("too large to run whole")
        self._compare()

    def execute(self, kernel, arguments, grid, programs):
        Run.current, self.order = self, Order()
        _BUILDER.set_grid_dim(*grid)
        try:
            for ids in programs:
                self.order.begin()
                _BUILDER.set_grid_idx(*ids)
                kernel(**arguments)
        except (Fault, Unsuitable):
            raise
        except Exception as error:
            raise Unsuitable(f"the interpreter raised {error!r}"[:100]) from error
        finally:
            Run.current = None

    def _argument(self, name, argument):
        if isinstance(argument, Pointer):
            position = self.inputs.launch.buffers.index(argument.buffer)
            return pointer(position, self.storages[position])
        value = argument.value
        if isinstance(argument, Constexpr):
            widened = isinstance(value, tl.dtype) and value.is_floating() and not self.own_types
            return tl.float32 if widened else value
        value = (
            self.inputs.of(value) if isinstance(value, Term) else 123 if value is None else value
        )
        return number(value)

    def step(self):
        self.steps += 1
        if self.steps > MOST_STEPS:
            raise Unsuitable("too many steps")

    def _locate(self, pointers, mask, what):
        self.step()
        active = np.broadcast_to(mask.data, pointers.data.shape).astype(bool)
        addresses = pointers.data[active].astype(np.int64)
        if not addresses.size:
            return None, active, addresses
        number = (int(addresses[0]) + (1 << _SPACING - 1) >> _SPACING) - 1
        if not 0 <= number < len(self.storages):
            raise Fault(f"OUT_OF_BOUNDS: a {what} is near no tensor")
        storage = self.storages[number]
        at = (addresses - (number + 1 << _SPACING)) // storage.bytes
        if at.min() < storage.first or at.max() > storage.last:
            raise Fault(f"OUT_OF_BOUNDS: a {what} leaves {storage.buffer.name}")
        if storage.data is None:
            return None, active, at
        if what == "store" and not storage.writable[at].all():
            raise Fault(f"OUT_OF_BOUNDS: a store to {storage.buffer.name} is to no output")
        return storage, active, at

    def _others(self, owners, at):
        return self.order.others(owners[at])

    def _claim(self, owners, at):
        owners[at] = self.order.claimed(owners[at])

    def load(self, pointers, mask, other):
        element = pointers.get_element_ty()
        dtype = interpreter._get_np_dtype(element)
        fallback = (self.junk if element.is_floating() else 123) if other is None else other.data
        result = np.array(np.broadcast_to(fallback, pointers.data.shape), dtype)
        storage, active, at = self._locate(pointers, mask, "load")
        if storage is not None:
            if self._others(storage.writer, at).any():
                raise Fault(f"RACE: a program reads what another wrote to {storage.buffer.name}")
            self._claim(storage.reader, at)
        result[active] = 1 if storage is None else storage.data.view(dtype)[at]
        return interpreter.TensorHandle(result, element)

    def _write(self, pointers, values, mask, atomic):
        storage, active, at = self._locate(pointers, mask, "store")
        if storage is None:
            return None, None, None, None
        rivals = self._others(storage.writer, at)
        if self._others(storage.reader, at).any() or (storage.atomic[at][rivals] != atomic).any():
            raise Fault(f"RACE: a program writes what another used in {storage.buffer.name}")
        self._claim(storage.writer, at)
        storage.atomic[at] = atomic
        new = np.broadcast_to(values.data, active.shape)[active]
        return storage.data.view(new.dtype), at, new, rivals

    def store(self, pointers, values, mask):
        data, at, new, rivals = self._write(pointers, values, mask, False)
        if data is not None:
            old, data[at] = data[at], new
            pairs = (old[rivals], new[rivals]), (data[at], new)
            if not all(np.allclose(a, b, TOLERANCE, 1e-9, equal_nan=True) for a, b in pairs):
                raise Fault("RACE: different values are stored to one element")

    def atomic(self, name, pointers, values, mask, sem, wanted=None):
        """Only an atomic on one integer, such as a lock, orders accesses and returns a value."""
        is_signal = pointers.data.size == 1 and mask.data.all() and values.dtype.scalar.is_int()
        if is_signal and "ACQ" in sem.name:
            self.order.acquire(pointers.data.item())
        data, at, new, _ = self._write(pointers, values, mask, True)
        old = np.full_like(values.data, 123)
        if data is not None:
            old = data[at].reshape(old.shape) if is_signal else old
            if name == "XCHG":
                data[at] = new if wanted is None else np.where(data[at] == wanted, new, data[at])
            else:
                _ATOMICS[name].at(data, at, new)
            data[at] = interpreter.TensorHandle(data[at], values.dtype.scalar).data
        if is_signal and "RELEASE" in sem.name:
            self.order.release(pointers.data.item())
        return interpreter.TensorHandle(old, values.dtype.scalar)

    def swap_if(self, pointers, wanted, values, sem):
        every = interpreter.TensorHandle(np.ones(pointers.data.shape, bool), tl.int1)
        return self.atomic("XCHG", pointers, values, every, sem, wanted.data.ravel())

    def _compare(self):
        inputs, variant = self.inputs, self.inputs.variant
        given = {name: inputs.of(term) for name, term in variant.scalars.items()}
        for name in variant.node.inputs.keys() - given.keys():
            x, dtype = torch.tensor(inputs.data[name]), variant.tensors[name].dtype
            given[name] = x if x.is_floating_point() else x.to(torch_dtype(dtype))
        dims = {name: inputs.of(term) for name, term in variant.dims.items()}
        wanted = running.call(variant.node, given, dims)
        for storage in self.storages:
            for name in storage.cells.keys() & wanted.keys():
                (at, checked), expected = storage.cells[name], wanted[name].double().numpy()
                form = dtypes.FORMATS.get(variant.tensors[name].dtype) if self.own_types else None
                checked = checked & (np.abs(expected) < (form.largest / 2 if form else np.inf))
                actual, expected = storage.data[at[checked]], expected[checked]
                # Results that are all 0 give no scale, though the kernel's still carry rounding.
                room = TOLERANCE * (np.abs(expected) + 0.1 * (np.abs(expected).max(initial=0) or 1))
                room = self.slack(expected) if self.slack else room * (storage.dtype.kind == "f")
                wrong = ~(np.abs(actual - expected) <= room)
                if wrong.any():
                    raise Fault(
                        f"MISMATCH: {name} has {actual[wrong][0]}, not {expected[wrong][0]}"
                    )
