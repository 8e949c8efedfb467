"""Triton's IR as plain data."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from theformalera.errors import Place

DESCENDING = "sorts_descending"
"""Our own attribute of a call whose result is the first entries of its operand's rows, in order."""


@dataclass(frozen=True)
class Type:
    """A scalar (`shape == ()`) or a tile. `element` is MLIR's name: `i32`, `f16`, `bf16`..."""

    element: str
    shape: tuple[int, ...] = ()
    pointer: bool = False
    """Each lane points at an `element`."""
    block: tuple[int, ...] | None = None
    """A tensor descriptor or block pointer, with the shape of the tile that it moves."""
    encoding: str = ""
    """How a tile is spread over threads, once Triton's passes have chosen."""

    @property
    def is_float(self) -> bool:
        return not self.pointer and self.element[0] in "fb"

    @property
    def bits(self) -> int:
        """The width of an integer type."""
        return int(self.element.lstrip("sui"))

    @property
    def bytes(self) -> int:
        """The size of one element in memory."""
        return -(-int(re.findall(r"\d+", self.element)[0]) // 8)


@dataclass(slots=True, eq=False)
class Op:
    """One operation. Operands and results are SSA names, unique within their scope."""

    name: str
    operands: tuple[str, ...]
    results: tuple[str, ...]
    operand_types: tuple[Type, ...]
    result_types: tuple[Type, ...]
    attributes: Mapping[str, Any]
    """Numbers, bools, strings and lists of them. A splat constant is its one value."""
    regions: tuple[Region, ...]
    successors: tuple[str, ...]
    place: Place | None
    number: int = 0
    """The line of the module's text on which it ends, counted from 0."""


@dataclass(frozen=True, eq=False)
class Block:
    label: str
    arguments: tuple[str, ...]
    types: tuple[Type, ...]
    ops: tuple[Op, ...]


Region = tuple[Block, ...]
Trail = tuple[int, ...]
"""The numbers of the calls that lead to an operation, and then its own."""


@dataclass(frozen=True, eq=False)
class Module:
    """A compiled kernel. Each function is a region whose first block takes its arguments."""

    entry: str
    parameters: tuple[str, ...]
    """The kernel's run-time parameters, in the order of the entry block's arguments."""
    functions: Mapping[str, Region]
    printed: str
    reads_types: bool = False
    """Its Python may have looked at the type of an i32, and so may act on it."""

    @property
    def text(self) -> str:
        """The IR as printed, without locations."""
        return re.sub(r"(?m)^#loc.*\n| loc\((?:[^()]|\([^()]*\))*\)", "", self.printed)


def walk(region: Region) -> Iterator[Op]:
    """Yield every operation of a region, nested ones included."""
    for block in region:
        for op in block.ops:
            yield op
            for inner in op.regions:
                yield from walk(inner)


def orders(atomic: Op) -> tuple[bool, bool]:
    """Whether an atomic acquires, and whether it releases."""
    sem = atomic.attributes.get("sem")
    return sem in (2, 4), sem in (3, 4)


def reachable(region: Region) -> Region:
    """A region without the blocks that nothing leads to, which Triton leaves after a `return`."""
    blocks, labels = {block.label: block for block in region}, [region[0].label]
    for label in labels:
        labels += [name for name in blocks[label].ops[-1].successors if name not in labels]
    return tuple(block for block in region if block.label in labels)
