"""Prepares one concrete launch of a claim for `peers.py`: 128 tokens, dense, in fp32."""

import sys

import numpy as np
import torch

from theformalera import dtypes
from theformalera.claims.annotated.resolve import resolve
from theformalera.core.program.steps import Constexpr, Pointer, TorchStep
from theformalera.core.program.tensors import Role
from theformalera.core.terms.core import Term
from theformalera.project import importer
from theformalera.refute import hosts
from theformalera.refute.scenarios import recipes
from theformalera.refute.state.memory import Memory
from theformalera.refute.state.world import every_index
from theformalera.refute.tiles import Budget

MOST_ELEMENTS = 2**24
_INTEGERS = {"i64": "int64", "i32": "int32", "i16": "int16", "i8": "int8", "u8": "uint8"}


def prepare(folder, subject, large=False):
    """Save the launch and return its path, or None if there is none small enough to interpret.

    With `large`, any size will do, but the large float buffers are zeros and no output is checked.
    """
    variants = resolve(subject.annotation, subject.node).variants
    # The last variants have the largest blocks, which the interpreter runs fastest.
    for variant in reversed(variants):
        names = [variable.data for variable in recipes.size_variables(variant)]
        sizes = dict.fromkeys(names, 128) | ({"B": 2, "S": 64, "Q": 64} if "S" in names else {})
        world = recipes.build(variant, recipes.Recipe(sizes), Budget(10**6))
        fixed = [name for name, term in variant.dims.items() if term.op != "const"]
        near = world and all(sizes[n] <= world.number(variant.dims[n]) <= 128 * 8 for n in fixed)
        if near or variant is variants[0]:
            break
    if world is None or any(isinstance(stage, TorchStep) for stage in variant.steps):
        return None
    memory = Memory(world)
    if not large and sum(storage.placement.last for storage in memory.storages) > MOST_ELEMENTS:
        return None
    tensors = [_contents(storage) for storage in memory.storages]

    def argument(given):
        if isinstance(given, Pointer):
            return tensors[memory.number(given.buffer)]
        if isinstance(given, Constexpr) and type(given.value).__name__ == "dtype":
            return {"dtype": given.value.name.replace("bf16", "fp32")}
        if isinstance(given.value, Term):
            return world.number(given.value)
        return 0 if given.value is None and not isinstance(given, Constexpr) else given.value

    stages = [
        (world.numbers(launch.grid), {name: argument(a) for name, a in launch.arguments.items()})
        for launch in variant.launches
    ]
    claim = subject.claim
    launch = {
        "file": str(claim.path),
        "annotation": importer.import_file(claim.path).annotations.index(subject.written),
        "search": [entry for entry in sys.path if "-packages" not in entry],
        "stages": stages,
        "checks": [] if large else list(_checks(world, memory, tensors)),
    }
    path = folder / f"{claim.path.parent.name}-{claim.path.stem}-{claim.index}.pt"
    torch.save(launch, path)
    return path


def _contents(storage):
    dtype, count = storage.buffer.dtype, max(storage.placement.last + 1, 1)
    if count > MOST_ELEMENTS and dtype in dtypes.FLOATS:
        return {"zeros": count}
    data = (
        np.zeros(count) if storage.placement.empty else storage.initial(np.arange(count), None).data
    )
    kind = "float32" if dtype in dtypes.FLOATS else _INTEGERS.get(dtype, dtype)
    return torch.from_numpy(np.broadcast_to(data, count).astype(kind))


def _checks(world, memory, tensors):
    """For each output: its buffer, the addresses that count, and the spec's values there."""
    outputs = hosts.run_spec(world)
    for storage, buffer in zip(memory.storages, tensors, strict=True):
        for view in storage.buffer.views:
            if view.after is not None and view.after.role is Role.OUTPUT:
                index = every_index(world.numbers(view.after.shape))
                addresses = np.ravel(world.address(storage.buffer, view, index))
                expected = np.ravel(outputs[view.after.name])
                counts = np.isfinite(expected) & world.at(view.after.has, index)
                if view.after.excused is not None:
                    counts &= ~world.at(view.after.excused, index)
                yield (
                    buffer,
                    torch.from_numpy(addresses[counts]),
                    torch.from_numpy(expected[counts]),
                )
