"""Reads a kernel that is passed `TensorDescriptor`s as one that makes them from plain arguments.

For `A` of rank 2 it has the pointer `A`, and `A_shape_0`, `A_stride_0`, `A_block_0` and so on. Its
first statements assert what the host does of those, and make the descriptor. Its lines are kept.
"""

from __future__ import annotations

import ast
import inspect
import types
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from theformalera.core.triton.compiler import Identity
from theformalera.errors import Unsupported

_LANGUAGE = "_language_of_descriptors"


class Descriptor(NamedTuple):
    """Its parts are arguments of any one kind: Python's values, or a `Launch`'s."""

    base: Any
    shape: Sequence[Any]
    strides: Sequence[Any]
    block: Sequence[Any]
    padding: str


Kinds = tuple[tuple[str, int, str], ...]
"""The parameter, the rank and the padding of each descriptor."""


def _names(name: str, rank: int) -> list[list[str]]:
    return [[f"{name}_{part}_{d}" for d in range(rank)] for part in ("shape", "stride", "block")]


def unpacked(kernel: Any, arguments: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The kernel to launch and its arguments, where some of these may be a `Descriptor`."""
    given = {name: x for name, x in arguments.items() if isinstance(x, Descriptor)}
    plain = {**arguments, **{name: x.base for name, x in given.items()}}
    for name, x in given.items():
        for names, values in zip(_names(name, len(x.shape)), x[1:4], strict=True):
            plain.update(zip(names, values, strict=True))
    kinds = tuple((name, len(x.shape), x.padding) for name, x in given.items())
    return (_adapted(Identity(kernel), kinds) if given else kernel), plain


def _preface(kinds: Kinds) -> str:
    lines = []
    for name, rank, padding in kinds:
        shape, strides, block = _names(name, rank)
        tests = [f"{strides[-1]} == 1", *(f"{size} > 0" for size in shape)]
        lines += [f"{_LANGUAGE}.device_assert({test}, {test!r})" for test in tests]
        parts = ", ".join(f"[{', '.join(x)}]" for x in (shape, [*strides[:-1], "1"], block))
        lines.append(f"{name} = {_LANGUAGE}.make_tensor_descriptor({name}, {parts}, {padding!r})")
    return "; ".join(lines)


@cache
def _adapted(held: Identity, kinds: Kinds) -> Any:
    import triton.language as tl
    from triton.runtime.jit import JITFunction

    kernel, own = held.value, held.value.fn
    added = {
        part: kind
        for name, rank, _ in kinds
        for parts, kind in zip(_names(name, rank), (tl.int32, tl.int64, tl.constexpr), strict=True)
        for part in parts
    }
    if kernel.is_gluon() or any(name in kernel.src for name in added):
        raise Unsupported(f"a TensorDescriptor passed to {own.__name__}")

    class Adapted(JITFunction):
        descriptors = kinds

        def get_capture_scope(self) -> dict[str, Any]:
            return {**kernel.get_capture_scope(), _LANGUAGE: tl}

        def parse(self) -> ast.Module:
            tree, preface = kernel.parse(), ast.parse(_preface(kinds)).body
            definition = tree.body[0]
            definition.args.args += [ast.copy_location(ast.arg(n), definition) for n in added]
            definition.args.defaults, definition.body = [], preface + definition.body
            return ast.fix_missing_locations(tree)

    numbers = (name for name, kind in added.items() if kind is not tl.constexpr)
    plain = inspect.Parameter.POSITIONAL_OR_KEYWORD
    hints = {name: p.annotation for name, p in kernel.signature.parameters.items()}
    hints |= {name: inspect.Parameter.empty for name, _, _ in kinds} | added
    function: Any = types.FunctionType(own.__code__, own.__globals__, None, None, own.__closure__)
    function.__signature__ = inspect.Signature(
        [inspect.Parameter(name, plain, annotation=hint) for name, hint in hints.items()]
    )
    return Adapted(
        function,
        do_not_specialize=[*kernel.do_not_specialize, *numbers],
        do_not_specialize_on_alignment=kernel.do_not_specialize_on_alignment,
    )


def packed(kernel: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """In Triton's interpreter: the arguments of `kernel.fn`, which is the kernel as written."""
    import triton.language as tl

    kinds: Kinds = getattr(kernel, "descriptors", ())
    scope = {**arguments, _LANGUAGE: tl}
    exec(_preface(kinds), {}, scope)
    added = {part for name, rank, _ in kinds for parts in _names(name, rank) for part in parts}
    return {name: scope[name] for name in arguments if name not in added}
