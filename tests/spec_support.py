"""Traces a node with its dims left free, and evaluates the result at concrete inputs."""

import numpy as np
import torch

from theformalera.claims.variant import Variant, trace
from theformalera.core.program.tensors import Role, Tensor
from theformalera.core.terms.core import Sort, var
from theformalera.core.terms.evaluate import evaluate_value
from theformalera.core.torch.calling import torch_dtype
from theformalera.nodes import running
from theformalera.nodes.expressions import parse
from theformalera.nodes.types import parse_type


def variant_of(node):
    dims = {n: var(n, *(d if isinstance(d, tuple) else (d, d))) for n, d in node.dims.items()}
    types = {name: parse_type(text, name) for name, text in {**node.inputs, **node.outputs}.items()}
    tensors, scalars = {}, {}
    for dim, name in node.lengths.items():
        shape = types[name].sizes(dims)
        tensors[name] = Tensor(name, Role.INPUT, "i32", shape, bounds=(1, dims[dim].hi))
    for name, kind in types.items():
        if kind.shape is None:
            scalars[name] = var(name, 1, 8) if kind.dtype == "i32" else var(name, sort=Sort.REAL)
        elif name not in tensors:
            lengths = node.lengths.get(kind.shape[1].text) if len(kind.shape) > 1 else None
            role = Role.INPUT if name in node.inputs else Role.OUTPUT
            tensors[name] = Tensor(name, role, kind.dtype, kind.sizes(dims), tensors.get(lengths))
    conditions = [parse(text, "requires") for text in node.requires]
    facts = tuple(c.condition(dims) for c in conditions if set(c.names) <= set(dims))
    return Variant(
        label={},
        node=node,
        dims=dims,
        scalars=scalars,
        constants=node.constants,
        tensors=tensors,
        steps=(),
        facts=facts,
    )


def shape_of(text, dims):
    shape = parse_type(text, "type").shape
    return None if shape is None else tuple(size.evaluate(dims) for size in shape)


def random_inputs(node, dims, seed=0, **given):
    """Normal floats, and integers from the whole of a narrow type or from -9 to 9."""
    generator = torch.Generator().manual_seed(seed)
    inputs = {}
    for name, text in node.inputs.items():
        shape, dtype = shape_of(text, dims), torch_dtype(parse_type(text, name).dtype)
        if name in given:
            inputs[name] = given[name]
        elif shape is None:
            inputs[name] = 0.37 if dtype.is_floating_point else 2
        elif dtype.is_floating_point:
            inputs[name] = torch.randn(shape, generator=generator, dtype=torch.float64)
        else:
            ends = {torch.bool: (0, 2), torch.uint8: (0, 256), torch.int8: (-128, 128)}
            lo, hi = ends.get(dtype, (-9, 10))
            inputs[name] = torch.randint(lo, hi, shape, generator=generator).to(dtype)
    return inputs


def _reader(array):
    """Outside the tensor it gives nonsense, which must never reach a result."""

    def read(*index):
        inside = True
        for i, size in zip(index, array.shape, strict=True):
            inside = inside & (i >= 0) & (i < size)
        clipped = tuple(np.clip(i, 0, n - 1) for i, n in zip(index, array.shape, strict=True))
        return np.where(inside, array[clipped], 77)

    return read


def evaluated(formula, index, inputs, dims):
    """A formula at an index, whose parts are arrays."""
    variables = tuple(var(f"index{n}") for n in range(len(index)))
    tensors = {name: x for name, x in inputs.items() if isinstance(x, torch.Tensor)}
    numbers = {**dims, **inputs, **{v.data: i for v, i in zip(variables, index, strict=True)}}
    readers = {name: _reader(x.numpy()) for name, x in tensors.items()}
    result = evaluate_value(formula(variables), numbers, readers)
    return np.broadcast_to(result, np.broadcast_shapes(*map(np.shape, index)))


def assert_trace_matches_torch(node, inputs, dims, samples=None):
    """Compare every entry of every output, or a few random ones."""
    traced = trace(variant_of(node))
    rng = np.random.default_rng(0)
    for name, expected in running.call(node, inputs, dims).items():
        assert tuple(expected.shape) == shape_of(node.outputs[name], dims)
        if samples is None:
            index = np.indices(expected.shape, sparse=True)
        else:
            index = tuple(rng.integers(size, size=samples) for size in expected.shape)
        actual = evaluated(traced.outputs[name], index, inputs, dims)
        np.testing.assert_allclose(actual, expected.numpy()[index], rtol=1e-9, atol=1e-11)
