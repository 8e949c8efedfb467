"""A call with names for its sizes: the options of a function claim that the call is one case of."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from theformalera.annotation import Literal
from theformalera.claims.functions import signature
from theformalera.claims.functions.points import Point
from theformalera.errors import Place
from theformalera.function_claim import SAFE, FunctionClaim
from theformalera.tools.calls.noting import Call, TensorSeen

Span = Callable[[str, int], tuple[int, int]]
"""The range of a dim, from its name and the value that was seen."""


def size_name(argument: str, axis: int) -> str:
    return f"{argument}_dim{axis}"


@dataclass(frozen=True, eq=False)
class Proposal:
    """A *size* is an axis of a tensor, or an integer argument that was equal to one."""

    call: Call
    dims: Mapping[str, str | int]
    """For each size, its dim, or its value if it is fixed."""
    has_scalars: bool = True
    """Floats are free, and an integer that equalled a tensor's `numel()` stays so."""
    grad: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    """Over the sizes' own names."""
    more: Mapping[str, Any] = field(default_factory=dict)
    """Further options of the claim."""

    @classmethod
    def of(cls, call: Call, **more: Any) -> Proposal:
        """Every size has a dim of its own."""
        return cls(call, {name: name for name in _sizes(call)}, **more)

    @cached_property
    def sizes(self) -> dict[str, int]:
        return _sizes(self.call)

    @property
    def seen(self) -> dict[str, int]:
        """The value of each dim in the call."""
        return {dim: self.sizes[s] for s, dim in self.dims.items() if isinstance(dim, str)}

    def members(self, dims: Iterable[str]) -> list[str]:
        wanted = set(dims)
        return [size for size, dim in self.dims.items() if dim in wanted]

    def renamed(self, new: Mapping[str, str | int]) -> Proposal:
        """Give dims other names, which merges them, or values, which fixes them."""
        dims = {s: new.get(d, d) if isinstance(d, str) else d for s, d in self.dims.items()}
        return replace(self, dims=dims)

    def spelled(self, text: str) -> str:
        return re.sub(r"\w+", lambda word: str(self.dims.get(word[0], word[0])), text)

    def shape(self, tensor: str) -> list[str]:
        rank = len(self.call.tensors[tensor].sizes)
        return [str(self.dims[size_name(tensor, axis)]) for axis in range(rank)]

    def counted(self, value: Any) -> str | None:
        """The tensor whose `numel()` an argument is taken to be."""
        fits = (n for n, x in self.call.tensors.items() if math.prod(x.sizes) == value)
        is_size = type(value) is not int or value < 2 or value in self.sizes.values()
        return None if is_size or not self.has_scalars else next(fits, None)

    def entry(self, name: str, x: Any) -> str | Literal:
        if isinstance(x, TensorSeen):
            return f"{x.type_name}[{', '.join(self.shape(name))}]"
        if isinstance(dim := self.dims.get(f"{name}_value"), str):
            return dim
        if tensor := self.counted(x):
            return " * ".join(self.shape(tensor))
        return "fp32" if self.has_scalars and type(x) is float and math.isfinite(x) else Literal(x)

    def options(self, span: Span) -> dict[str, Any]:
        entries = {name: self.entry(name, x) for name, x in self.call.arguments}
        return {
            "inputs": {n: x for n, x in entries.items() if n not in self.call.keywords},
            "keywords": {n: x for n, x in entries.items() if n in self.call.keywords},
            "dims": {dim: span(dim, value) for dim, value in self.seen.items()},
            "requires": list(dict.fromkeys(map(self.spelled, self.requires))),
            "grad": list(self.grad),
            **self.more,
        }

    def signature(self, span: Span) -> signature.Signature:
        """Of the claim that the function is safe."""
        common = SAFE, (), None, None, None, Place(self.call.file, 1), dict[str, Any]()
        claim = FunctionClaim(
            *common, function=self.call.function, reference=None, options=self.options(span)
        )
        return signature.read(claim, None)

    @cached_property
    def point(self) -> Point:
        """The call itself."""
        values: dict[str, Any] = {n: x for n, x in self.call.arguments if type(x) is float}
        for name, x in self.call.tensors.items():
            unit = 1 + x.dtype.is_complex
            values |= {signature.stride_name(name, d): unit * s for d, s in enumerate(x.strides)}
        return Point(values | self.seen)


def _sizes(call: Call) -> dict[str, int]:
    found = {size_name(n, d): s for n, x in call.tensors.items() for d, s in enumerate(x.sizes)}
    integers = ((n, x) for n, x in call.arguments if type(x) is int and x > 1)
    return found | {f"{n}_value": x for n, x in integers if x in found.values()}
