"""A launch as it was seen, and a way to read it as a node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from theformalera.core.terms.core import Index, Term
from theformalera.nodes.declaration import Declaration


@dataclass(frozen=True)
class Terms:
    """A launch's numbers, over the dims of the function that made it."""

    grid: Mapping[int, Term]
    integers: Mapping[str, Term]
    shapes: Mapping[str, Index]
    strides: Mapping[str, tuple[str, int]]
    """The parameters that are given a pointer's stride, with that pointer and the axis."""
    rounded: Sequence[Term]
    """Those of which a term may be the next power of 2."""
    condition: Term
    """Where the function accepts the call, and makes the launch so."""


@dataclass(frozen=True)
class Seen:
    arguments: Mapping[str, Any]
    """In the signature's order."""
    constexprs: tuple[str, ...]
    tuned: frozenset[str]
    """The parameters that autotune or heuristics set."""
    unused: frozenset[str]
    """The parameters that the kernel never mentions."""
    grid: tuple[int, ...]
    terms: Terms | None
    """None if no function that can be traced made the launch."""
    reads: tuple[str, ...]
    """The pointers whose contents at the launch were loaded."""
    writes: tuple[str, ...]
    accumulated: tuple[str, ...]

    @property
    def tensors(self) -> dict[str, torch.Tensor]:
        return {name: x for name, x in self.arguments.items() if isinstance(x, torch.Tensor)}


@dataclass(frozen=True)
class Reading:
    declaration: Declaration
    holders: Mapping[str, str]
    """The parameter that holds each input and output."""
    dims: Mapping[str, int]

    def shape(self, tensor: str) -> tuple[int, ...]:
        return tuple(int(size.evaluate(self.scope)) for size in self.sizes(tensor))

    def sizes(self, tensor: str) -> tuple[Any, ...]:
        return {**self.declaration.inputs, **self.declaration.outputs}[tensor].shape or ()

    @property
    def scope(self) -> dict[str, Any]:
        return {**self.declaration.constants, **self.dims}

    @property
    def free(self) -> dict[str, int]:
        spans = self.declaration.dims
        return {name: n for name, n in self.dims.items() if spans[name][0] < spans[name][1]}
