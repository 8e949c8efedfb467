"""Code that tells which variant a launch is, for what differs between variants."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TypeVar

from theformalera.claims.annotated.sources import OneOf
from theformalera.core.terms.core import Term
from theformalera.tools.guards.arguments import Arguments, equals
from theformalera.tools.guards.python import joined
from theformalera.tools.guards.tensors import Tensors

T = TypeVar("T", bound=Hashable)
_REGION = "<region>"


class Selectors:
    def __init__(self, arguments: Arguments, tensors: Tensors) -> None:
        writer, plan = arguments.writer, arguments.plan
        self._rows: list[dict[str, str]] = [{} for _ in plan.variants]
        for name, binding in arguments.step.bindings.items():
            codes = []
            if name in tensors.buffers:
                codes = [f"_dtype({name}) == {buffer.dtype!r}" for buffer in tensors.proved(name)]
            elif isinstance(binding.source, OneOf):
                codes = [
                    f"{name} == {writer.term(v)}" if isinstance(v, Term) else equals(name, v)
                    for v in arguments.values(name)
                ]
            if len(set(codes)) > 1:
                for row, code in zip(self._rows, codes, strict=True):
                    row[name] = code
        regions = []
        for variant in plan.variants:
            assert variant.region is not None
            bounds = [(writer.locals.get(n), *span) for n, span in variant.region.bounds.items()]
            facts = [writer.term(fact) for fact in variant.region.facts if writer.can_write(fact)]
            regions.append([f"{lo} <= {name} <= {hi}" for name, lo, hi in bounds if name] + facts)
        shared = set(regions[0]).intersection(*regions)
        for row, parts in zip(self._rows, regions, strict=True):
            row[_REGION] = joined("and", (part for part in parts if part not in shared))

    def split(self, values: Sequence[T]) -> dict[T, str]:
        """Given a value for each variant, the condition under which each value applies."""
        if len(set(values)) == 1:
            return {values[0]: "True"}
        table = {
            (tuple(row.items()), value): None for row, value in zip(self._rows, values, strict=True)
        }
        for key in self._rows[0]:
            rest = {(tuple(p for p in row if p[0] != key), value): None for row, value in table}
            if key == _REGION:
                irrelevant = len({row for row, _ in rest}) == len(rest)
            else:
                irrelevant = len(rest) * len({dict(row)[key] for row, _ in table}) == len(table)
            table = rest if irrelevant else table
        found: dict[T, list[str]] = {}
        for row, value in table:
            found.setdefault(value, []).append(joined("and", (c for _, c in row if c != "True")))
        return {value: joined("or", conditions) for value, conditions in found.items()}
