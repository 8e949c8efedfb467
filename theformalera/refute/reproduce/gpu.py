"""Runs a scenario's launches on a GPU, with a guard band on each side of every buffer."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from theformalera.core import hardware
from theformalera.core.program.steps import Launch, Pointer, Scalar, TorchStep
from theformalera.core.terms.core import Term
from theformalera.core.torch.calling import torch_dtype
from theformalera.refute import hosts
from theformalera.refute.reproduce.record import Shown
from theformalera.refute.state.memory import Chunk, Memory, Site
from theformalera.refute.state.storage import Allocation
from theformalera.refute.state.world import World
from theformalera.refute.tiles import ConcreteTile

_GUARD = 2**16
_MOST_ELEMENTS = 2**27
_PIECE = 2**22


def is_here() -> bool:
    """Whether there is a GPU to show the fault on. One of the default's may show on any."""
    wanted = hardware.gpu()
    if not torch.cuda.is_available():
        return False
    found = torch.version.hip is not None, torch.cuda.get_device_capability()
    return wanted.name == hardware.DEFAULT or found == (wanted.is_amd, wanted.capability)


def fits(world: World) -> bool:
    return all(
        s.placement.last - min(s.placement.first, 0) < _MOST_ELEMENTS
        for s in Memory(world).storages
    )


def _upload(memory: Memory, storage: Allocation, own_types: bool) -> tuple[Any, int]:
    """The buffer and its guard bands, and where its pointer points in them."""
    place = storage.placement
    zero = _GUARD + -(min(place.first, 0) // 64) * 64
    widened = storage.type.is_float and not own_types
    dtype = torch.float32 if widened else torch_dtype(storage.buffer.dtype)
    junk = torch.as_tensor(memory.junk(storage.type)).to(dtype)
    whole = junk.cuda().expand(zero + max(place.last, 0) + 1 + _GUARD).contiguous()
    for start in () if place.empty else range(place.first, place.last + 1, _PIECE):
        addresses = np.arange(start, min(start + _PIECE, place.last + 1))
        data = storage.logical(memory.look(storage, addresses).values.data)
        whole[zero + start : zero + start + addresses.size] = torch.from_numpy(data).to(dtype)
    return whole, zero


def _launch(memory: Memory, stage: int, launch: Launch, own_types: bool, options: Any) -> None:
    world, arguments = memory.world, {}
    numbers = dict.fromkeys(memory.number(buffer) for buffer in launch.buffers)
    held = {number: _upload(memory, memory.storages[number], own_types) for number in numbers}
    before = {number: whole.clone() for number, (whole, _) in held.items()}
    for name, argument in launch.arguments.items():
        if isinstance(argument, Pointer):
            whole, zero = held[memory.number(argument.buffer)]
            arguments[name] = whole[zero:]
        elif isinstance(argument.value, Term):
            arguments[name] = world.number(argument.value)
        else:
            unused = argument.value is None and isinstance(argument, Scalar)
            arguments[name] = 0 if unused else argument.value
    try:
        launch.kernel[world.numbers(launch.grid)](**{"num_stages": 1, **options, **arguments})
        torch.cuda.synchronize()
    except RuntimeError as error:
        if "CUDA" in str(error):
            raise Shown(f"the launch fails: {str(error).splitlines()[0]}") from None
        raise
    for number, (whole, zero) in held.items():
        storage, old = memory.storages[number], before[number]
        bits = torch_dtype(f"i{8 * whole.itemsize}")
        changed = torch.nonzero(whole.view(bits) != old.view(bits)).ravel()
        addresses = changed.cpu().numpy() - zero
        if not addresses.size:
            continue
        if trespass := storage.trespass(addresses, writing=True):
            raise Shown(f"the kernel {trespass}")
        written = whole.view(bits)[changed].cpu().view(whole.dtype)
        data = (written.double() if storage.type.is_float else written.long()).numpy()
        memory.shared[storage].chunks.append(
            Chunk(addresses, ConcreteTile(data), np.full(addresses.shape, len(memory.sites)))
        )
        memory.sites.append(Site(stage, (), None))


def run(
    world: World, own_types: bool = False, **options: Any
) -> tuple[Memory, dict[str, ConcreteTile]]:
    """Return the final memory, and the results of host stages. The options are Triton's."""
    memory, hosted = Memory(world), dict[str, ConcreteTile]()
    for stage, step in enumerate(world.variant.steps):
        if isinstance(step, TorchStep):
            (hosts.run_typed if own_types else hosts.run)(step, stage, memory, hosted)
        else:
            _launch(memory, stage, step, own_types, options)
    return memory, hosted
