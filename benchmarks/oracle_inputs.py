"""Concrete shapes, strides and inputs that a resolved annotation admits."""

import inspect
import math
from functools import partial

import numpy as np
import torch
from oracle_types import rounded

from theformalera import dtypes
from theformalera.core.program.steps import Scalar
from theformalera.core.program.strides import nesting
from theformalera.core.program.tensors import Role
from theformalera.core.terms.core import Sort, Term, var
from theformalera.core.terms.evaluate import evaluate

MOST_ELEMENTS = 2**21
FILLS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(-2, 3, shape).astype(float),
    "negative": lambda rng, shape: -1 - rng.random(shape),
    "small": lambda rng, shape: 1e-3 * rng.normal(size=shape),
    "large": lambda rng, shape: 12 * rng.normal(size=shape),
    "rising": lambda rng, shape: np.linspace(0.5, 3, math.prod(shape)).reshape(shape),
    "falling": lambda rng, shape: np.linspace(3, 0.5, math.prod(shape)).reshape(shape),
    "peak last": lambda rng, shape: 3.0 * (np.indices(shape)[-1:] + 1 == shape[-1:]).any(0),
    "zeros": lambda rng, shape: np.zeros(shape),
    "tiny": lambda rng, shape: 1e-7 * rng.normal(size=shape),
    "huge": lambda rng, shape: -1e10 * (1 + rng.random(shape)),
    "hundreds": lambda rng, shape: 200 * rng.normal(size=shape),
    "far below 0": lambda rng, shape: rng.normal(size=shape) - 300,
    "far above 0": lambda rng, shape: rng.normal(size=shape) + 300,
    "even": lambda rng, shape: np.full(shape, 0.7),
}
STRAINING = ("hundreds", "far below 0", "far above 0", "even", "zeros", "normal")
"""The fills for a run in the kernel's own types."""


class Unsuitable(Exception):
    """This run cannot be made, so it shows nothing."""


def _entry(data, *index):
    inside = tuple(np.clip(i, 0, n - 1) for i, n in zip(index, data.shape, strict=True))
    return data[inside]


class Inputs:
    """`wishes` gives some variables their values. The others are small, or nest with `padding`."""

    def __init__(self, variant, wishes, seed, fill="normal", padding=0, own_types=False):
        """`fill` is one of `FILLS`, or the entries of each tensor by its name."""
        if len(variant.steps) > 1:
            raise Unsuitable("a pipeline")
        self.variant, self.launch = variant, variant.steps[0]
        self.rng, self.fill = np.random.default_rng(seed), fill
        self.own_types = own_types
        self.values, self.data = {}, {}
        self._choose(wishes, padding)
        spans = [self.of(buffer.last) + 1 for buffer in self.launch.buffers]
        counts = [math.prod(self.shape(tensor)) for tensor in variant.tensors.values()]
        self.is_huge = max(*spans, *counts) > MOST_ELEMENTS
        for tensor in variant.tensors.values():
            if tensor.role in (Role.INPUT, Role.TABLE):
                self._make(tensor)
        if not self.is_huge and isinstance(fill, str):
            self._tables(wishes)
            self._admit()
        for tensor in variant.tensors.values():
            if tensor.role is Role.DERIVED:
                self.data[tensor.name] = self._derived(tensor)
        if not all(self.of(c) for c in (*variant.facts, *map(nesting, self.launch.buffers))):
            raise Unsuitable("outside the assumptions")

    def array(self, term, **more):
        functions = {name: partial(_entry, data) for name, data in self.data.items()}
        return evaluate(term, self.values | more, functions)

    def of(self, term):
        return np.asarray(self.array(term)).item()

    def shape(self, tensor):
        return tuple(map(self.of, tensor.shape))

    def everywhere(self, term, variables, shape):
        grid = dict(zip((v.data for v in variables), np.indices(shape, sparse=True), strict=True))
        return np.broadcast_to(self.array(term, **grid), shape)

    def _choose(self, wishes, padding):
        variant, buffers = self.variant, self.launch.buffers
        given = (a.value for a in self.launch.arguments.values() if isinstance(a, Scalar))
        terms = [*variant.dims.values(), *variant.scalars.values(), *variant.facts, *given]
        terms += [t for b in buffers for t in (*b.sizes, *b.strides)] + list(self.launch.grid)
        variables = {v for term in terms if isinstance(term, Term) for v in term.free}
        for v in sorted(variables, key=lambda v: v.data):
            if v.sort is Sort.REAL:
                self.values[v.data] = float(wishes.get(v.data, 0.3 + self.rng.random()))
            else:
                usual = 64 if v.data.startswith(("pages.", "slots.")) else self.rng.integers(2, 6)
                self.values[v.data] = int(min(max(wishes.get(v.data, int(usual)), v.lo), v.hi))
        for name, dim in variant.dims.items():
            if self.of(dim) != wishes.get(name, self.of(dim)):
                raise Unsuitable("outside the domain")
        for buffer in buffers:
            span = 1
            for d, stride in reversed(list(enumerate(buffer.strides))):
                if d in buffer.free and stride.op == "var" and stride.data not in wishes:
                    self.values[stride.data] = span + padding
                span += (self.of(buffer.sizes[d]) - 1) * self.of(stride)

    def _draw(self, tensor, shape, fill):
        if tensor.sort is Sort.REAL:
            held = tensor.dtype if self.own_types else "fp32"
            return rounded(FILLS[fill](self.rng, shape), held).astype(float)
        least, most = dtypes.INTEGERS[tensor.dtype]
        dims = max(map(self.of, self.variant.dims.values()), default=1)
        reach = (
            most if fill == "huge" else max(dims >> self.rng.integers(2), 2) + 127 * (most < 256)
        )
        along = [t.shape[1] for t in self.variant.tensors.values() if t.length is tensor]
        reach = self.of(along[0]) if along else reach
        lo, hi = max(least, tensor.bounds[0], -reach), min(most, tensor.bounds[1], reach)
        drawn = self.rng.integers(min(lo, hi), hi, shape, endpoint=True)
        # The least value is often a marker, such as a label to ignore.
        marker = tensor.bounds[0] if tensor.bounds[0] > least else lo
        # The greatest is often a full length.
        ends = self.rng.random(shape)
        return np.where(ends < 0.2, marker, np.where(ends > 0.8, hi, drawn))

    def _make(self, tensor):
        if tensor.formula is not None:
            raise Unsuitable("a block-scaled tensor")
        if not isinstance(self.fill, str):
            self.data[tensor.name] = self.fill[tensor.name]
        elif not self.is_huge:
            self.data[tensor.name] = self._draw(tensor, self.shape(tensor), self.fill)
        elif tensor.sort is Sort.INT:
            raise Unsuitable("integer inputs at a shape too large to allocate")

    def _derived(self, tensor):
        """By the user's own function in torch. A layout's table has only its formula."""
        if self.is_huge:
            raise Unsuitable("a derived tensor at a shape too large to allocate")
        if tensor.source is None:
            index = tuple(var(f"derived.{d}") for d in range(len(tensor.shape)))
            value = tensor.formula(index)
            term, bad = (self.everywhere(t, index, self.shape(tensor)) for t in value[:2])
            return np.where(bad, 2**30, term)
        known = {name: self.of(dim) for name, dim in self.variant.dims.items()}
        known |= {name: torch.from_numpy(np.array(data)) for name, data in self.data.items()}
        wanted = inspect.signature(tensor.source).parameters
        if not known.keys() >= wanted.keys():
            raise Unsuitable("a derived tensor that takes a kernel's parameter")
        return tensor.source(**{name: known[name] for name in wanted}).numpy()

    def _tables(self, wishes):
        for buffer in self.launch.buffers:
            kind = buffer.layout and buffer.layout.kind
            if kind == "ragged":
                raise Unsuitable("a ragged batch")
            if kind in ("paged_kv", "recurrent_state"):
                (name,) = buffer.views[0].cell[0].names
                table, pool = self.data[name], self.of(buffer.sizes[0])
                if table.size > pool:
                    raise Unsuitable("shared pages, which need inputs that agree")
                self.data[name] = np.resize(self.rng.permutation(pool), table.shape)
                if (pad := self.variant.tensors[name].bounds[0]) < 0 and kind != "paged_kv":
                    self.data[name][self.rng.random(table.shape) < 0.2] = pad

    def _admit(self):
        """Draw again each entry that breaks a condition."""
        for attempt in range(300):
            broken = False
            for axiom in self.variant.axioms:
                variables = [v for pattern in axiom.patterns for v in pattern.args]
                shape = sum((self.data[pattern.data].shape for pattern in axiom.patterns), ())
                if math.prod(shape) > MOST_ELEMENTS:
                    raise Unsuitable("a condition on too many entries")
                wrong = ~self.everywhere(axiom.body, variables, shape)
                name = axiom.patterns[0].data
                wrong = wrong.reshape(*self.data[name].shape, -1).any(-1)
                if wrong.any():
                    broken, tensor = True, self.variant.tensors[name]
                    again = self._draw(tensor, wrong.shape, self.fill if attempt < 5 else "normal")
                    if tensor.sort is Sort.INT:
                        again = np.clip(again >> attempt % 16, *tensor.bounds).astype(int)
                    self.data[name] = np.where(wrong, again, self.data[name])
            if not broken:
                return
        raise Unsuitable("no inputs were found that meet the conditions")
