"""Runs users' PyTorch code in float64: a pipeline's host stages, and specs."""

from __future__ import annotations

import contextlib
import inspect
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from theformalera.claims.functions.graph import JUNK
from theformalera.core.program.steps import TorchStep
from theformalera.core.program.tensors import Tensor
from theformalera.core.terms.core import Sort
from theformalera.refute.execute import floats, integers, rounding
from theformalera.refute.state.memory import Chunk, Memory, Site
from theformalera.refute.state.world import World, every_index
from theformalera.refute.tiles import UNSURE, Array, ConcreteTile, Inconclusive, worst
from theformalera.spec import Node

_MOST_ENTRIES = 2**21


def _arguments(world: World, names: Iterable[str], given: Mapping[str, Array]) -> dict[str, Any]:
    import torch

    variant = world.variant
    arguments = {n: world.number(term) for n, term in {**variant.dims, **variant.scalars}.items()}
    for tensor in (variant.tensors[name] for name in names if name in variant.tensors):
        data = np.array(given[tensor.name] if tensor.name in given else world.whole(tensor))
        arguments[tensor.name] = torch.from_numpy(
            data.astype(bool) if tensor.dtype == "bool" else data
        )
    return arguments


def _call(node: Node, arguments: dict[str, Any], precision: Any = None) -> dict[str, Array]:
    import torch

    from theformalera.nodes import running
    from theformalera.refute.stable import EarlierFirst

    try:
        inputs = {name: arguments.pop(name) for name in node.inputs}
        with EarlierFirst():
            outputs = running.call(node, inputs, arguments, precision or torch.float64)
        return {name: x.numpy() for name, x in outputs.items()}
    except Exception as error:
        raise Inconclusive(f"PyTorch raised {error!r}") from error


def _entries(world: World, names: Iterable[str]) -> int:
    tensors = world.variant.tensors
    return sum(math.prod(world.numbers(tensors[name].shape)) for name in names if name in tensors)


def spec_is_small(world: World, most: int = _MOST_ENTRIES, squared: int = 0) -> bool:
    """Whether the spec can be run whole. It may well make a square of any one free dim."""
    variant = world.variant
    longest = max((world.number(dim) for dim in variant.dims.values() if dim.free), default=1)
    entries = _entries(world, (*variant.node.inputs, *variant.node.outputs))
    return entries <= most and longest**2 <= (squared or most)


def run_spec(world: World, mode: Any = None, precision: Any = None) -> dict[str, Array]:
    """The outputs of the node's own function, under a `TorchFunctionMode` if one is given."""
    node = world.variant.node
    arguments = _arguments(world, node.inputs, {})
    with mode or contextlib.nullcontext():
        return _call(node, arguments, precision)


def _run_host(
    step: TorchStep,
    world: World,
    given: Mapping[str, Array],
    precision: Any = None,
    junk: float | None = None,
) -> dict[str, Array]:
    tensors = world.variant.tensors
    outputs = {name: "fp64" if tensors[name].sort is Sort.REAL else "i64" for name in step.outputs}
    node = replace(
        world.variant.node, function=step.function, inputs={}, outputs=outputs, lengths={}
    )
    arguments = _arguments(world, inspect.signature(step.function).parameters, given)
    for name, x in arguments.items():
        if precision and name in tensors and tensors[name].sort is Sort.REAL:
            arguments[name] = x.to(precision)
    before = JUNK.set(world.scenario.junk if junk is None else junk)
    try:
        return _call(node, arguments, precision)
    finally:
        JUNK.reset(before)


def _swayed(step: TorchStep, world: World, given: Mapping[str, Array]) -> dict[str, Array]:
    """Which entries of each result change with what the step's own new memory holds."""
    if not getattr(step.function, "has_garbage", False):
        return dict.fromkeys(step.outputs, np.False_)
    one, two = (_run_host(step, world, given, junk=junk) for junk in (math.nan, 7.0))
    return {name: ~np.isclose(one[name], two[name], equal_nan=True) for name in step.outputs}


def _current(
    tensor: Tensor, memory: Memory, hosted: Mapping[str, ConcreteTile]
) -> ConcreteTile | None:
    shape = memory.world.numbers(tensor.shape)
    found = memory.logical(tensor, every_index(shape))
    return (
        hosted.get(tensor.name) if found is None else found.values.map(lambda a: a.reshape(shape))
    )


def _operands(
    step: TorchStep, memory: Memory, hosted: Mapping[str, ConcreteTile]
) -> tuple[dict[str, ConcreteTile], Array]:
    """What earlier stages have left in the tensors that a host stage takes, and its worst taint."""
    world = memory.world
    if _entries(world, inspect.signature(step.function).parameters) > _MOST_ENTRIES:
        raise Inconclusive("a host stage on large tensors")
    named = (world.variant.tensors.get(n) for n in inspect.signature(step.function).parameters)
    given = {t.name: tile for t in named if t and (tile := _current(t, memory, hosted))}
    return given, worst(*(x.taint.max(initial=0) for x in given.values() if x.taint is not None))


def run_typed(step: TorchStep, stage: int, memory: Memory, hosted: dict[str, ConcreteTile]) -> None:
    """Run a host stage in fp32, or fp64 if a tensor is so, and round each result to its type."""
    import torch

    world, (given, taint) = memory.world, _operands(step, memory, hosted)
    wide = any(tensor.dtype == "fp64" for tensor in world.variant.tensors.values())
    precision = torch.float64 if wide else torch.float32
    results = _run_host(step, world, {n: x.data for n, x in given.items()}, precision)
    for name in step.outputs:
        tensor, data = world.variant.tensors[name], results[name]
        with np.errstate(all="ignore"):
            real = tensor.sort is Sort.REAL
            data = rounding.nearest(data.astype(float), tensor.dtype) if real else data.astype(int)
        doubt = np.where(np.isnan(data) | (taint == UNSURE), taint or 0, 0)
        hosted[name] = ConcreteTile(data, doubt).full(world.numbers(tensor.shape))
        _deposit(tensor, hosted[name], stage, memory)


def run(step: TorchStep, stage: int, memory: Memory, hosted: dict[str, ConcreteTile]) -> None:
    """Run a host stage. Its error is judged by moving each operand by its own, in two ways."""
    world, (given, taint) = memory.world, _operands(step, memory, hosted)

    def shaken(tile: ConcreteTile, seed: int) -> Array:
        if tile.data.dtype != np.float64:
            return tile.data
        reach = 64 * floats.EPSILON * np.abs(tile.data) + (0 if tile.slack is None else tile.slack)
        return tile.data + np.nan_to_num(reach) * np.random.default_rng(seed).normal(
            size=reach.shape
        )

    operands = {name: x.data for name, x in given.items()}
    runs = [_run_host(step, world, operands)]
    runs += [_run_host(step, world, {n: shaken(x, s) for n, x in given.items()}) for s in (1, 2)]
    swayed = _swayed(step, world, operands)
    for name in step.outputs:
        data, *others = (results[name] for results in runs)
        tensor = world.variant.tensors[name]
        noise = np.nan_to_num(sum(np.abs(x.astype(np.float64) - data) for x in others))
        real = tensor.sort is Sort.REAL
        lanes = np.isnan(data.astype(np.float64)) | (taint == UNSURE)
        doubt = np.where(lanes, taint or UNSURE, np.where((noise > 0) & (not real), UNSURE, 0))
        if swayed[name].any() and taint != UNSURE:
            doubt = np.where(swayed[name], memory.garbage("memory that nothing has written"), doubt)
        tile = ConcreteTile(
            data.astype(np.float64 if real else np.int64), doubt, 1e3 * noise if real else None
        )
        hosted[name] = tile.full(world.numbers(tensor.shape))
        _deposit(tensor, hosted[name], stage, memory)


def tell(step: TorchStep, world: World, hosted: Mapping[str, ConcreteTile]) -> None:
    """Hand the host the number that a step gives it. The program may then go another way."""
    if step.learns is not None:
        tile = hosted[step.outputs[0]]
        world.tell(step.outputs[0], tile.data)
        if (tile.taint is not None and tile.taint.any()) or not all(map(world.number, step.learns)):
            raise Inconclusive("the host takes another path")


def _deposit(tensor: Tensor, tile: ConcreteTile, stage: int, memory: Memory) -> None:
    index = every_index(tile.data.shape)
    for storage in memory.storages if tile.data.size else ():
        for view in storage.buffer.views:
            if tensor in (view.before, view.after):
                addresses = np.ravel(memory.world.address(storage.buffer, view, index))
                flat = tile.map(np.ravel)
                if not storage.type.is_float:
                    flat.data = integers.wrap(flat.data, storage.type.bits)
                chunk = Chunk(addresses, flat, np.full(addresses.shape, len(memory.sites)))
                memory.sites.append(Site(stage, (), None))
                memory.shared[storage].chunks.append(chunk.take(np.argsort(addresses)))
