"""A recorded call as one case of many: its sizes over a few dims, and what its tables meet."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import torch

from theformalera import layout
from theformalera.annotation import Literal
from theformalera.claims.functions.points import Point
from theformalera.nodes.expressions import parse
from theformalera.tools.calls.noting import TensorSeen
from theformalera.tools.calls.proposal import Proposal, Span, size_name


class Packing(NamedTuple):
    """Sequences that lie end to end along the first axis of some tensors."""

    offsets: str
    batch: str
    longest: str
    total: str
    """These three are dims. The last is no dim of the claim."""
    lengths: str
    """The argument that holds each sequence's length, or a name that none has."""
    results: tuple[str, ...]


def names_in(text: str) -> list[str]:
    return re.findall(r"[A-Za-z_]\w*", text)


@dataclass(frozen=True, eq=False)
class General(Proposal):
    """Floats keep their recorded values: few functions say which they accept."""

    values: Mapping[str, int] = field(default_factory=dict)
    """Of each dim that has no formula: as recorded, or in a call like that."""
    formulas: Mapping[str, str] = field(default_factory=dict)
    """The dims that follow from others."""
    entries: Mapping[str, str] = field(default_factory=dict)
    """For a table, the condition on its entries."""
    assume: tuple[str, ...] = ()
    packings: tuple[Packing, ...] = ()
    given: frozenset[str] = frozenset()
    """The tables that hold just what was recorded."""
    blocks: frozenset[int] = frozenset()
    """The powers of two that were constexprs, and so only happen to be a product of sizes."""

    @property
    def seen(self) -> dict[str, int]:
        totals = {packing.total for packing in self.packings}
        used = {*self.dims.values(), *(d for p in self.packings for d in (p.batch, p.longest))}
        kept = used - totals - self.formulas.keys()
        return {dim: value for dim, value in self.values.items() if dim in kept}

    def at(self, values: Mapping[str, int]) -> General:
        return replace(self, values={**self.values, **values})

    def doubled(self, *dims: str) -> General:
        return self.at({dim: 2 * self.values[dim] for dim in dims})

    def named(self, new: Mapping[str, str]) -> General:
        """With other names for its dims."""

        def text(old: str) -> str:
            return re.sub(r"\w+", lambda word: new.get(word[0], word[0]), old)

        return replace(
            self,
            dims={size: text(d) if isinstance(d, str) else d for size, d in self.dims.items()},
            values={text(dim): value for dim, value in self.values.items()},
            formulas={text(dim): text(formula) for dim, formula in self.formulas.items()},
            entries={name: text(condition) for name, condition in self.entries.items()},
            requires=tuple(map(text, self.requires)),
            packings=tuple(
                p._replace(batch=text(p.batch), longest=text(p.longest), total=text(p.total))
                for p in self.packings
            ),
        )

    def spelled(self, text: str) -> str:
        """Over the dims that have no formula."""
        if text in self.formulas:
            return self.spelled(self.formulas[text])

        def inner(word: re.Match[str]) -> str:
            return f"({self.spelled(word[0])})" if word[0] in self.formulas else word[0]

        return re.sub(r"\w+", inner, text)

    def value(self, text: str) -> int:
        return int(parse(self.spelled(text), "dims").evaluate(self.values))  # type: ignore[arg-type]

    def axes(self, tensor: str) -> list[str]:
        """The dim, or the fixed size, along each axis."""
        return super().shape(tensor)

    def _packing(self, tensor: str) -> Packing | None:
        return next((p for p in self.packings if self.axes(tensor)[:1] == [p.total]), None)

    def shape(self, tensor: str) -> list[str]:
        sizes, packing = [*map(self.spelled, self.axes(tensor))], self._packing(tensor)
        return [packing.batch, packing.longest, *sizes[1:]] if packing else sizes

    def entry(self, name: str, x: Any) -> str | Literal:
        if name in self.given:
            return Literal(torch.tensor(x.contents, dtype=x.dtype).reshape(x.sizes))
        if isinstance(x, TensorSeen):
            return f"{x.type_name}[{', '.join(self.shape(name))}]"
        if isinstance(dim := self.dims.get(f"{name}_value"), str):
            return self.spelled(dim)
        if factors := self._factors(x):
            return " * ".join(n if n.isalnum() else f"({n})" for n in map(self.spelled, factors))
        return Literal(x)

    def _factors(self, x: Any) -> list[str]:
        """The dims of some neighbouring axes whose sizes an integer was the product of."""
        is_free = type(x) is int and x not in (*self.sizes.values(), *self.blocks)
        tensors = self.call.tensors if is_free else {}
        for name, tensor in tensors.items():
            for start, stop in itertools.combinations(range(len(tensor.sizes) + 1), 2):
                is_plain = start or not self._packing(name)
                is_longest = tensor.sizes[stop : stop + 1] != (1,)
                if is_plain and is_longest and 1 < x == math.prod(tensor.sizes[start:stop]):
                    return self.axes(name)[start:stop]
        return []

    @property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(map(self.spelled, (*self.requires, *self.entries.values()))))

    def options(self, span: Span) -> dict[str, Any]:
        found = super().options(span) | {"requires": self.conditions, "assume": list(self.assume)}
        if not self.packings:
            return found
        packed = {name: p for name in self.call.tensors if (p := self._packing(name))}
        packed |= {name: p for p in self.packings for name in p.results}
        return found | {
            "lengths": {p.longest: p.lengths for p in self.packings},
            "layout": {name: layout.ragged(p.offsets) for name, p in packed.items()},
            "grad": [],
        }

    @cached_property
    def point(self) -> Point:
        tokens = {f"tokens.{p.offsets}": self.values[p.total] for p in self.packings}
        tokens["tokens"] = next(iter(tokens.values()), 0)
        return Point({**super().point.values, **tokens})

    def places(self, dim: str) -> list[tuple[str, int]]:
        return self.places_of(self.members([dim]))

    def places_of(self, sizes: Collection[str]) -> list[tuple[str, int]]:
        """Their tensors, each with the axis counted from the end."""
        return [
            (name, axis - len(x.sizes))
            for name, x in self.call.tensors.items()
            for axis in range(len(x.sizes))
            if size_name(name, axis) in sizes
        ]
