"""A parameter that receives a `TensorDescriptor` of the whole of its pointer's physical tensor."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from theformalera import annotation
from theformalera.core.program.steps import Constexpr, Pointer, Scalar
from theformalera.core.terms import ints
from theformalera.core.triton.descriptors import Descriptor
from theformalera.errors import AnnotationError
from theformalera.nodes.expressions import Expression, parse
from theformalera.phrases import brief

if TYPE_CHECKING:
    from theformalera.claims.annotated.parameters import Parameters


class Described(NamedTuple):
    block: tuple[Expression, ...]
    padding: str


def read(given: annotation.Descriptor, field: str) -> Described:
    block = given.block_shape
    if not isinstance(block, list | tuple) or not block:
        raise AnnotationError(
            field, f"block_shape must be a list such as ['BM', 64], not {brief(block)}"
        )
    if given.padding not in ("zero", "nan"):
        raise AnnotationError(field, f"padding must be 'zero' or 'nan', not {brief(given.padding)}")
    return Described(tuple(parse(size, field) for size in block), given.padding)


def block_shape(frame: Parameters, name: str) -> list[int]:
    sizes = [ints.value_of(size.integer(frame)) for size in frame.step.descriptors[name].block]
    if None in sizes:
        raise AnnotationError(f"bind.{name}", "block_shape varies: write it in the constexprs")
    return [size for size in sizes if size is not None]


def is_tuned(frame: Parameters, name: str) -> bool:
    """Whether its block depends on the config, whose hook must then set it."""
    read = (word for size in frame.step.descriptors[name].block for word in size.names)
    return not frame.step.wrappers.tuned.isdisjoint(read)


def argument(frame: Parameters, name: str) -> Descriptor:
    buffer, block = frame.buffer(name), block_shape(frame, name)
    if len(block) != len(buffer.sizes) or buffer.offset is not ints.ZERO:
        rank = len(buffer.sizes)
        raise AnnotationError(
            f"bind.{name}", f"block_shape needs {rank} sizes, and the layout no offset"
        )
    return Descriptor(
        Pointer(buffer),
        [*map(Scalar, buffer.sizes)],
        [*map(Scalar, buffer.strides)],
        [*map(Constexpr, block)],
        frame.step.descriptors[name].padding,
    )
