"""Finds the nodes whose shapes fit a launch, and whose values equal what it stored."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from theformalera import dtypes
from theformalera.core.program.tensors import Role, Tensor
from theformalera.core.terms import ints
from theformalera.core.terms.core import var
from theformalera.core.terms.evaluate import evaluate_value
from theformalera.core.torch.trace import trace_function
from theformalera.errors import AnnotationError, Unsupported
from theformalera.nodes.declaration import Declaration, declare
from theformalera.spec import Node
from theformalera.tools.calls.interpreting import Run
from theformalera.tools.draft.launch import Reading, Seen

_MOST_READINGS = 48
"""Of one node."""
_SAMPLES = 48
_TOLERANCE = 0.02
_NOISE = 1e-5


def _shapes(x: torch.Tensor, sizes: Sequence[Any], known: Mapping[str, Any]) -> list[list[int]]:
    """The shapes of this rank that the tensor can be read as."""
    shape, rank = list(x.shape), len(sizes)
    found = [shape] if len(shape) == rank else []
    if x.is_contiguous() and rank:
        kept = shape[len(shape) - rank + 1 :]
        found += [[-1, *kept]] if len(shape) > rank else []
        if all(name in known for size in sizes[1:] for name in size.names):
            found.append([-1, *(size.evaluate(known) for size in sizes[1:])])
    return [
        [x.numel() // math.prod(s[1:]), *s[1:]] if s[:1] == [-1] else s
        for s in found
        if s[:1] != [-1] or (math.prod(s[1:]) and x.numel() % math.prod(s[1:]) == 0)
    ]


def _unified(
    sizes: Sequence[Any], shape: Sequence[int], known: Mapping[str, Any]
) -> dict[str, Any] | None:
    """Extend the dims with those that the shape gives outright."""
    result = dict(known)
    for size, n in zip(sizes, shape, strict=True):
        if size.name is not None and result.setdefault(size.name, n) != n:
            return None
    return result


def _completed(reading: Reading, seen: Seen) -> Reading | None:
    """Find the dims that appear only inside expressions, and check every tensor's size."""
    spans, tensors = reading.declaration.dims, seen.tensors
    missing = [name for name in spans if name not in reading.dims]
    ranges = [range(spans[name][0], spans[name][1] + 1)[:256] for name in missing]
    for values in itertools.islice(itertools.product(*ranges), 256):
        dims = {**reading.dims, **dict(zip(missing, values, strict=True))}
        whole = Reading(reading.declaration, reading.holders, {name: dims[name] for name in spans})
        pairs = [(whole.shape(t), tensors[p]) for t, p in whole.holders.items() if p in tensors]
        if all(
            shape == tuple(x.shape) or (x.is_contiguous() and math.prod(shape) == x.numel())
            for shape, x in pairs
        ):
            return whole
    return None


def _placed(
    declaration: Declaration, seen: Seen, holders: dict[str, str], known: Mapping[str, Any]
) -> Iterator[Reading]:
    types = {**declaration.inputs, **declaration.outputs}
    name = next((name for name in types if name not in holders), None)
    if name is None:
        yield from filter(None, [_completed(Reading(declaration, holders, known), seen)])
        return
    side = declaration.inputs if name in declaration.inputs else declaration.outputs
    taken, sizes = {holders.get(other) for other in side}, types[name].shape or ()
    for pointer in seen.reads if side is declaration.inputs else seen.writes:
        x = seen.tensors[pointer]
        if pointer not in taken and x.is_floating_point() == (types[name].dtype in dtypes.FLOATS):
            options = (_unified(sizes, shape, known) for shape in _shapes(x, sizes, known))
            if (more := next((o for o in options if o is not None), None)) is not None:
                yield from _placed(declaration, seen, {**holders, name: pointer}, more)


def readings(node: Node, seen: Seen) -> Iterator[Reading]:
    """Each way to give the node's inputs and outputs to the launch's parameters."""
    declaration = declare(node)
    if declaration.problems or len(declaration.inputs) != len(seen.reads):
        return
    fixed = {name: lo for name, (lo, hi) in declaration.dims.items() if lo == hi}
    choices = [
        [
            parameter
            for parameter, x in seen.arguments.items()
            if type(x) is (float if dtype in dtypes.FLOATS else int)
        ]
        for dtype in declaration.scalars.values()
    ]
    for reading in _placed(declaration, seen, {}, {**declaration.constants, **fixed}):
        for chosen in itertools.product(*choices):
            if len(set(chosen)) == len(chosen):
                scalars = dict(zip(declaration.scalars, chosen, strict=True))
                yield Reading(declaration, {**reading.holders, **scalars}, reading.dims)


def _entries(x: torch.Tensor, *index: Any) -> np.ndarray:
    inside = (np.clip(i, 0, size - 1) for i, size in zip(index, x.shape, strict=True))
    picked = x[tuple(torch.from_numpy(np.array(i)) for i in inside)]
    return (picked.double() if x.is_floating_point() else picked.long()).numpy()


class Comparison:
    """Compares nodes with a few of the entries that a run stored."""

    def __init__(self, seen: Seen, run: Run) -> None:
        self.seen, self.copies = seen, run.copies
        self.samples: dict[str, np.ndarray] = {}
        for pointer in seen.writes:
            copy = run.copies[pointer]
            stored = np.flatnonzero(copy.shaped(torch.from_numpy(copy.written)).numpy())
            self.samples[pointer] = np.random.default_rng(0).permutation(stored)[:_SAMPLES]

    def _held(self, reading: Reading, name: str) -> torch.Tensor:
        copy = self.copies[reading.holders[name]]
        flat = copy.before if name in reading.declaration.inputs else copy.after
        return copy.shaped(flat).reshape(reading.shape(name))

    def error(self, reading: Reading) -> float:
        """The worst difference, relative to the size of the values."""
        declaration = reading.declaration
        tensors = {
            name: Tensor(name, Role.INPUT, t.dtype, tuple(map(ints.const, reading.shape(name))))
            for name, t in {**declaration.inputs, **declaration.outputs}.items()
        }
        given = {**reading.scope, **{name: tensors[name] for name in declaration.inputs}}
        given |= {name: self.seen.arguments[reading.holders[name]] for name in declaration.scalars}
        try:
            results = [tensors[name] for name in declaration.outputs]
            formulas = trace_function(declaration.node.function, given, results).outputs
        except (AnnotationError, Unsupported):
            return math.inf
        functions = {n: partial(_entries, self._held(reading, n)) for n in declaration.inputs}
        worst = 0.0
        for name, formula in formulas.items():
            stored, samples = self._held(reading, name), self.samples[reading.holders[name]]
            index = np.unravel_index(samples, stored.shape) if stored.ndim else ()
            variables = {f"sample.{axis}": i for axis, i in enumerate(index)}
            expected = evaluate_value(formula(tuple(map(var, variables))), variables, functions)
            worst = max(worst, _difference(_entries(stored, *index), expected))
        return worst


def _difference(actual: np.ndarray, expected: np.ndarray) -> float:
    actual, expected = np.broadcast_arrays(actual, expected)
    finite = np.isfinite(expected)
    if not finite.any() or not np.isfinite(actual[finite]).all():
        return math.inf
    size = np.abs(expected[finite])
    return float((np.abs(actual[finite] - expected[finite]) / (size + size.mean() + 1e-30)).max())


def matches(nodes: Sequence[Node], seen: Seen, run: Run) -> list[Reading]:
    """The readings that agree with the run about as well as the best does, in the nodes' order."""
    comparison = Comparison(seen, run)
    candidates = (r for n in nodes for r in itertools.islice(readings(n, seen), _MOST_READINGS))
    errors = [(comparison.error(reading), reading) for reading in candidates]
    least = min((error for error, _ in errors), default=0.0)
    return [reading for error, reading in errors if error <= min(2 * least + _NOISE, _TOLERANCE)]
