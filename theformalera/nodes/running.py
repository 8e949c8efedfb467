"""Run a node on real tensors. `tfe.node` runs the same way on symbolic ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from theformalera.core.torch.calling import listed, named, torch_dtype
from theformalera.errors import AnnotationError
from theformalera.nodes.types import Type, parse_type
from theformalera.phrases import listed as names_of
from theformalera.spec import TRACING, Node


def call(
    node: Node,
    inputs: Mapping[str, Any],
    dims: Mapping[str, int] | None = None,
    precision: Any = torch.float64,
) -> dict[str, torch.Tensor]:
    """Run a node as a proof reads it: with zeros past the lengths, and no rounding but to fp8.

    Every float is held in `precision`. Dims that are left out come from the inputs' shapes.
    """
    given = {
        name: x.to(precision if x.is_floating_point() else x.dtype, copy=True)
        if isinstance(x, torch.Tensor)
        else x
        for name, x in inputs.items()
    }
    with unrounded(precision):
        returned = apply(node, given, dims or {})
    outputs = {}
    for name, x in zip(
        node.outputs, listed(returned, list(node.outputs), node.target), strict=True
    ):
        dtype = torch_dtype(_type(node, "outputs", name).dtype)
        x = torch.as_tensor(x, dtype=precision if dtype.is_floating_point else dtype)
        if dtype.is_floating_point and dtype.itemsize == 1:  # whether or not the node casts it
            largest = torch.finfo(dtype).max
            x = torch.where(x.isinf(), x, x.clamp(-largest, largest).to(dtype).to(precision))
        outputs[name] = x
    return outputs


@contextmanager
def unrounded(precision: Any) -> Iterator[None]:
    """Hold every float of more than 8 bits in this type."""
    default = torch.get_default_dtype()
    torch.set_default_dtype(precision)
    try:
        with _Unrounded(precision):
            yield
    finally:
        torch.set_default_dtype(default)


class _Unrounded(torch.overrides.TorchFunctionMode):
    """Turns every request for a float type of more than 8 bits into one for the same wide type."""

    _CASTS = (torch.Tensor.float, torch.Tensor.half, torch.Tensor.bfloat16, torch.Tensor.double)

    def __init__(self, precision: Any) -> None:
        super().__init__()
        self.precision = precision

    def _widened(self, x: Any) -> Any:
        if isinstance(x, torch.Tensor) and x.is_floating_point():
            return x.to(self.precision)
        wide = isinstance(x, torch.dtype) and x.is_floating_point and x.itemsize > 1
        return self.precision if wide else x

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in self._CASTS:
            return args[0].to(self.precision)
        if function is torch.Tensor.view and not args[0].is_floating_point():
            return self._widened(function(*args, **kwargs or {}))  # It may name the type of bits.
        keywords = {name: self._widened(x) for name, x in (kwargs or {}).items()}
        result = function(*map(self._widened, args), **keywords)
        return self._widened(result) if isinstance(result, torch.Tensor) else result


def output_type(node: Node, name: str) -> Type:
    return _type(node, "outputs", name)


def _type(node: Node, side: str, name: str) -> Type:
    return parse_type(getattr(node, side)[name], f"{node.target}.{side}.{name}")


def apply(node: Node, inputs: Mapping[str, Any], dims: Mapping[str, Any]) -> Any:
    """Call a node's function on tensors of either kind, after checking their shapes."""
    if missing := [name for name in node.inputs if name not in inputs]:
        raise _misuse(node, f"{names_of(missing)} not given; it takes {names_of(node.inputs)}")
    types = {name: _type(node, "inputs", name) for name in node.inputs}
    shapes = {name: t.shape for name, t in types.items() if t.shape is not None}
    known = {name: size for name, size in node.dims.items() if isinstance(size, int)} | dict(dims)
    for name, shape in shapes.items():
        if not isinstance(inputs[name], torch.Tensor) or inputs[name].ndim != len(shape):
            raise _misuse(node, f"'{name}' must be a tensor of type {node.inputs[name]}")
        for size, actual in zip(shape, inputs[name].shape, strict=True):
            if size.name in node.dims:
                known.setdefault(size.name, actual)
    known |= node.constants
    arguments = known | {name: inputs[name] for name in node.inputs}
    for name, shape in shapes.items():
        if all(n in known for size in shape for n in size.names):
            _check_shape(node, name, inputs[name], shape, known)
    for dim, table in node.lengths.items():
        rows = [size.text for size in shapes[table][:1]]
        for name, shape in shapes.items():
            if [size.text for size in shape[:2]] == [*rows, dim]:
                x = inputs[name]
                exists = torch.arange(x.shape[1], device=x.device) < inputs[table][:, None]
                arguments[name] = torch.where(_spread(exists, x), x, x.new_zeros(()))
    function = node.function
    if TRACING.get():
        from theformalera.core.torch import overlay, session

        session.CURRENT.get().called.append(node)
        function = overlay.overlaid(function)
    return function(**named(node.function, arguments, node.target))


def _misuse(node: Node, message: str) -> Exception:
    if TRACING.get():
        from theformalera.core.torch import session

        return session.invalid(f"in a call of {node.target}: {message}")
    return AnnotationError(node.target, message)


def _check_shape(node: Node, name: str, x: Any, shape: Any, known: Mapping[str, Any]) -> None:
    if not TRACING.get():
        wanted = [size.evaluate(known) for size in shape]
        if list(x.shape) != wanted:
            raise _misuse(node, f"'{name}' has shape {list(x.shape)}, not {wanted}")
        return
    from theformalera.core.torch import array, proxy, session

    scope = {n: array.size_of(proxy.unwrapped(known[n])) for size in shape for n in size.names}
    sizes = tuple(size.integer(scope) for size in shape)
    session.require_shape(proxy.unwrapped(x).sizes, sizes, f"'{name}' of {node.target}")


def invoke(node: Node, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """Call a node with its inputs, in order or by name, and any dims that shapes do not give."""
    inputs = dict(zip(node.inputs, args, strict=False))
    for name in keywords:
        free = not isinstance(node.dims.get(name, 0), int)
        if name in inputs or not (name in node.inputs or free):
            raise _misuse(node, f"unexpected argument '{name}'; it takes {names_of(node.inputs)}")
    if len(args) > len(inputs):
        raise _misuse(node, f"{len(args)} arguments given; it takes {names_of(node.inputs)}")
    dims = {name: x for name, x in keywords.items() if name not in node.inputs}
    return apply(node, inputs | dict(keywords), dims)


def _spread(mask: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
    """A mask over the first dims of `x`, made to broadcast over the rest."""
    return mask[(..., *[None] * (x.ndim - mask.ndim))]


def _each(function: Callable[..., Any], first: Any, *others: Any) -> Any:
    """Apply a function to a tensor, or to each of a tuple's."""
    if isinstance(first, tuple | list):
        return tuple(function(*parts) for parts in zip(first, *others, strict=True))
    return None if first is None else function(first, *others)


def scan(step: Callable[..., Any], init: Any, xs: Any, dim: int, lengths: Any) -> tuple[Any, Any]:
    """`tfe.scan` on real tensors. The step may change its state in place."""
    sequences = xs if isinstance(xs, tuple | list) else (xs,)
    state, ys = _each(torch.as_tensor, init), []
    for t, slices in enumerate(zip(*(x.unbind(dim) for x in sequences), strict=True)):
        after, y = step(_each(torch.clone, state), *slices)
        if lengths is not None:
            running = t < lengths
            after = _each(lambda a, b, r=running: torch.where(_spread(r, a), a, b), after, state)
        state = after
        ys.append(y)
    if not ys:
        raise ValueError("a scan over no steps has no y to stack")
    return state, _each(lambda *parts: torch.stack(parts, dim), *ys)
