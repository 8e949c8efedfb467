"""Every launch that a claim's spec allows, as terms: the annotation's own limits are left out."""

from __future__ import annotations

import ast
from contextlib import suppress
from dataclasses import replace
from typing import Any

from theformalera import dtypes
from theformalera.annotation import Annotation, Stage
from theformalera.claims.annotated.parsing import read_claim
from theformalera.claims.annotated.sources import Fixed, Heuristic, OneOf, Source
from theformalera.claims.variant import Plan
from theformalera.core.program.steps import Pointer
from theformalera.core.program.strides import dense, dense_strides, nesting
from theformalera.core.program.tensors import Buffer
from theformalera.core.terms import logic
from theformalera.core.terms.core import Sort, Term, var
from theformalera.errors import AnnotationError
from theformalera.nodes.expressions import as_term, compare
from theformalera.nodes.mistakes import Problems
from theformalera.spec import Node
from theformalera.tools.guards.generic import generic_frames, values_of
from theformalera.tools.triage.jobs import is_model_constant


def flag(name: str) -> Term:
    """A condition that only its name describes."""
    return logic.eq(var(name, 0, 1), 1)


class World:
    def __init__(self, annotation: Annotation, node: Node, plan: Plan, stage: int) -> None:
        stages = [replace(s, assume=None) if isinstance(s, Stage) else s for s in annotation.stages]
        bare = replace(annotation, stages=stages, assume=None, domain=None)
        self.claim = claim = read_claim(bare, node, Problems())
        self.frame = frame = generic_frames(replace(plan, claim=claim))[stage]
        self.step, instance = frame.step, frame.instance
        self.dims: dict[str, Term] = instance.dims
        self.buffers = {name: frame.buffer(name) for name in self.step.pointers}
        self.facts = [*instance.path.facts]
        self.parameters: dict[str, Any] = {}
        """What each scalar parameter receives."""
        self.chosen: dict[str, Term] = {}
        """For a parameter that the launcher is free to set, the values that were proved."""
        for name in self.step.bindings:
            argument = frame.argument(name)
            if not isinstance(argument, Pointer):
                self._add(name, argument.value, values_of(plan, stage, name))
        self.entries = self._entries()
        """A variable for any one entry of each tensor, by the names that a condition may use."""
        self.names = {**self.entries, **self.parameters, **instance.numbers}
        """The names of an annotation."""
        self.names |= {
            n: self.parameters[n] for n in claim.declaration.constants if n in self.chosen
        }
        if "tokens" in frame:
            self.names["tokens"] = frame["tokens"]
        for condition in claim.declaration.requires:
            with suppress(AnnotationError):
                self.facts.append(condition.condition(self.names | instance.numbers))
        for dim, tensor in claim.declaration.lengths.items():
            self.facts += [logic.le(1, self.entries[tensor])]
            self.facts += [logic.le(self.entries[tensor], self.dims[dim])]

    def _add(self, name: str, value: Any, proved: list[Any]) -> None:
        source: Source = self.step.bindings[name].source
        free = isinstance(source, Fixed | OneOf | Heuristic)
        free |= is_model_constant(self.claim, source)
        self.parameters[name] = value
        if free and all(type(v) in (int, float, bool) for v in proved):
            if not (isinstance(value, Term) and value.op == "var"):
                sort = Sort.REAL if float in map(type, proved) else Sort.INT
                value = var(self.frame.variable_name(name) + ".given", sort=sort)
            with suppress(OverflowError):
                self.chosen[name] = logic.any_of(*(equal(value, v) for v in dict.fromkeys(proved)))
                self.parameters[name] = value

    def _entries(self) -> dict[str, Term]:
        found = {}
        for word in (*self.claim.declaration.inputs, *self.step.pointers):
            tensor = self.frame.tensor_named(word)
            if tensor := tensor or (word if word in self.claim.declaration.inputs else None):
                span = dtypes.INTEGERS.get(self.claim.tensors[tensor].dtype)
                name = f"{tensor}[...]"
                found[word] = var(name, *span) if span else var(name, sort=Sort.REAL)
        return found

    def buffer_of(self, word: str) -> Buffer | None:
        return self.buffers.get(word) or self.buffers.get(self.step.pointer_to(word) or "")

    def stride(self, buffer: Buffer, dim: int) -> Term:
        """The tensor's own stride, which is the layout's only if the caller keeps to that."""
        free = dim in buffer.free
        return buffer.strides[dim] if free else var(f"{buffer.name}.stride({dim})", 0, 2**60)

    def contiguous(self, buffer: Buffer) -> Term:
        return flag(f"contiguous({buffer.name})")

    def about(self, buffer: Buffer) -> list[Term]:
        """What ties a tensor's strides to each other."""
        strides = tuple(self.stride(buffer, dim) for dim in range(len(buffer.sizes)))
        exact = logic.all_of(*map(logic.eq, strides, dense_strides(buffer.sizes)))
        contiguous = self.contiguous(buffer)
        implied = logic.implies(dense(buffer.sizes, strides), contiguous)
        return [nesting(buffer), logic.implies(contiguous, exact), implied]

    def layouts(self) -> list[Term]:
        """What the proof takes each tensor's strides to be."""
        found = []
        for buffer in self.buffers.values():
            fixed = [dim for dim in range(len(buffer.sizes)) if dim not in buffer.free]
            found += [logic.eq(self.stride(buffer, dim), buffer.strides[dim]) for dim in fixed]
            if not buffer.free and buffer.strides == dense_strides(buffer.sizes):
                found.append(self.contiguous(buffer))
        return found


def equal(a: Any, b: Any) -> Term:
    return as_term(compare(ast.Eq, a, b))
