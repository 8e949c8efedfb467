"""Builds one variant of a claim: its variables, tensors, facts and axioms."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

from theformalera import dtypes
from theformalera.claims.annotated import entries
from theformalera.claims.annotated.claim import Claim, Known
from theformalera.claims.annotated.parameters import Parameters
from theformalera.claims.annotated.parsing import wanted_names
from theformalera.claims.annotated.regions import Path
from theformalera.claims.annotated.sites import Table
from theformalera.claims.tuner.calls import FirstCall, call
from theformalera.claims.tuner.timeline import Timeline
from theformalera.claims.variant import Variant
from theformalera.core.program.steps import TorchStep
from theformalera.core.program.tensors import Buffer, Formula, Role, Tensor
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms import logic
from theformalera.core.terms.core import Bound, Index, Sort, Term, var
from theformalera.core.terms.values import Value
from theformalera.errors import AnnotationError
from theformalera.nodes.declaration import same_size
from theformalera.nodes.expressions import Expression

_FP8 = ("fp8e4m3", "fp8e5m2")


class Instance:
    """Its parts refer to each other in no fixed order, so each is built when first asked for."""

    def __init__(self, claim: Claim, path: Path, solving: bool) -> None:
        self.claim, self.path, self._solving = claim, path, solving
        declaration = claim.declaration
        self.dims = {name: path.variable(name, *span) for name, span in claim.domain.items()}
        self.scalars = {
            name: var(name, sort=Sort.REAL)
            if dtype in dtypes.FLOATS
            else path.variable(name, *dtypes.INTEGERS[dtype])
            for name, dtype in declaration.scalars.items()
        }
        self.numbers: dict[str, Any] = {**self.dims, **declaration.constants, **self.scalars}
        self.tensors: dict[str, Tensor] = {}
        self.tables: dict[str, Table] = {}
        self.axioms: list[Axiom] = []
        self.homes: dict[str, Buffer] = {}
        """The first buffer built for each tensor."""
        self.padding: set[Term] = set()
        """The free stride variables."""
        self.weights: dict[str, Formula] = {}
        self.padded: list[tuple[Expression, Callable[[Term], Term]]] = []
        """A batch dim, and which of its rows are padding."""
        self.checks: list[tuple[Term, AnnotationError]] = []
        """Goals that the facts must imply, each with the mistake that it is if they do not."""
        self.label: dict[str, Any] = {}
        self._prefix = ""
        self.frames = [Parameters(self, n, step) for n, step in enumerate(claim.steps)]

    def proves(self, goal: Term) -> bool:
        """Whether the facts so far imply the goal. With no solver, only a false one fails."""
        facts = self.path.facts
        if goal is logic.TRUE or goal in facts or logic.FALSE in facts:
            return True
        if not self._solving:
            return goal is not logic.FALSE
        from theformalera.core.solver.context import Context

        return Context(facts).proves(goal, hard=True)

    def require(self, goal: Term, error: AnnotationError) -> None:
        if goal is not logic.TRUE:
            self.checks.append((goal, _within(self._prefix, error)))

    def tensor(self, name: str) -> Tensor:
        if name not in self.tensors:
            known = self.claim.tensors[name]
            if known.owner is not None and known.step is not None:
                self.frames[known.step].buffer(known.owner)
            else:
                self.tensors[name] = self._tensor(name, known)
        return self.tensors[name]

    def storage(self, name: str) -> str:
        """The type that a tensor is stored as."""
        known = self.claim.tensors[name]
        holders = [(f, f.step.pointer_to(name)) for f in self.frames]
        if self._is_weight(name):
            return known.dtype
        for frame, pointer in holders:
            if pointer in frame.step.dtypes:
                return frame.dtype(pointer)
        starred = known.role in (Role.INPUT, Role.OUTPUT) and known.dtype in dtypes.FLOATS
        for frame, pointer in holders:
            if pointer and "*" in frame.step.dtypes and starred and known.dtype not in _FP8:
                return frame.dtype("*")
        return known.dtype

    def _is_weight(self, name: str) -> bool:
        forms = [s.forms[pointer] for s in self.claim.steps if (pointer := s.pointer_to(name))]
        return any(form.kind == "blockwise_scaled" for form in forms)

    def _scope(self, known: Known, size: Expression) -> Any:
        if known.step is not None:
            return self.frames[known.step]
        scopes = [self.numbers, *self.frames]
        return next((s for s in scopes if all(n in s for n in size.names)), self.numbers)

    def _tensor(self, name: str, known: Known) -> Tensor:
        assert known.type is not None and known.type.shape is not None
        sizes = known.type.shape
        shape = tuple(size.integer(self._scope(known, size)) for size in sizes)
        for size, term in zip(sizes, shape, strict=True):
            self.require(logic.le(0, term), size.error("a size cannot be negative"))
        stored = self.storage(name)
        # The spec's own integer type keeps its meaning, however it is stored.
        declared = known.role in (Role.INPUT, Role.OUTPUT) and stored in dtypes.INTEGERS
        dtype = known.dtype if declared else stored
        if known.role is Role.DERIVED:
            return self._derived(name, known, dtype, shape)
        if known.role not in (Role.INPUT, Role.OUTPUT):
            return Tensor(name, known.role, dtype, shape)
        lengths = self.claim.declaration.length_of(sizes)
        length = None if lengths is None else self.tensor(lengths)
        if known.role is Role.OUTPUT:
            return Tensor(name, known.role, dtype, shape, length, excused=self._excused(sizes))
        bounds = (-math.inf, math.inf) if dtype in dtypes.FLOATS else self._bounds(name, stored)
        formula = (lambda index: self.weights[name](index)) if self._is_weight(name) else None
        masked = name in self.claim.minus_inf
        if masked and formula:
            raise AnnotationError("minus_inf", f"{name} is block-scaled, so it cannot hold -inf")
        return Tensor(name, known.role, dtype, shape, length, bounds, formula, minus_inf=masked)

    def _bounds(self, name: str, stored: str) -> tuple[Bound, Bound]:
        declaration = self.claim.declaration
        spans: list[tuple[Bound, Bound]] = [dtypes.INTEGERS[stored]]
        spans.append(dtypes.INTEGERS[declaration.inputs[name].dtype])
        spans += [
            (1, self.dims[dim].hi) for dim, held in declaration.lengths.items() if held == name
        ]
        conditions = [(condition, name) for condition in declaration.requires]
        for frame in self.frames:
            conditions += [
                (a.expression, word)
                for a in frame.step.assumptions
                if a.expression is not None and not a.predicate
                for word in a.names
                if frame.tensor_named(word) == name
            ]
        spans += [
            entries.bounds_from(c, word, self.numbers) for c, word in conditions if word in c.names
        ]
        lo, hi = max(span[0] for span in spans), min(span[1] for span in spans)
        if lo <= hi:
            return lo, hi
        # No value will do, so the tensor must be empty.
        shape = declaration.inputs[name].sizes(self.numbers)
        self.path.assume(logic.any_of(*(logic.eq(size, 0) for size in shape)))
        return spans[0]

    def _excused(self, sizes: tuple[Expression, ...]) -> Callable[[Index], Term] | None:
        pools = [
            self.claim.tensors[step.pointers[pointer].names[0]].type
            for step in self.claim.steps
            for pointer, form in step.forms.items()
            if form.pad is not None
        ]
        batches = [type.shape[0] for type in pools if type and type.shape]
        if not sizes or not any(same_size(sizes[0], batch) for batch in batches):
            return None
        return lambda index: logic.any_of(
            *(padding(index[0]) for batch, padding in self.padded if same_size(sizes[0], batch))
        )

    def _derived(self, name: str, known: Known, dtype: str, shape: Index) -> Tensor:
        assert known.step is not None
        frame, function = self.frames[known.step], known.function
        if routing := frame.step.routing_of(pointer := frame.step.pointer_to(name)):
            block, table = routing.block, Tensor(name, Role.DERIVED, dtype, shape)
            self.require(logic.le(1, block.integer(frame)), block.error("it must be at least 1"))
            given = table, self.tensor(routing.ids), frame, lambda: (self.path.facts, self.axioms)
            return replace(table, formula=routing.formula(pointer or "", *given))
        assert function is not None
        readable = (Role.INPUT, Role.TABLE)
        words = [*self.claim.declaration.inputs, *frame.step.pointers]
        held = {word: tensor for word in words if (tensor := frame.tensor_named(word))}
        held = {w: t for w, t in held.items() if self.claim.tensors[t].role in readable}
        numbers = [
            word for word in frame if word in self.numbers or word not in frame.step.pointers
        ]
        field = f"bind.{frame.step.pointer_to(name)}"
        arguments = {
            word: self.tensor(held[word]) if word in held else frame[word]
            for word in wanted_names(function, [*held, *numbers], field)
        }

        @cache
        def traced() -> Formula:
            from theformalera.core.torch.trace import trace_function

            result = Tensor(name, Role.DERIVED, dtype, shape)
            known = self.path.facts, self.axioms
            return trace_function(function, arguments, [result], *known).outputs[name]

        def formula(index: Index) -> Value:
            return traced()(index)

        return Tensor(name, Role.DERIVED, dtype, shape, formula=formula, source=function)

    def _guarantees(self) -> None:
        declaration = self.claim.declaration
        for dim, name in declaration.lengths.items():
            lengths, size = self.tensor(name), self.dims[dim]
            self.axioms.append(entries.for_each(lengths, partial(_at_most, size)))
            if lengths.shape[0].lo > 0:
                self.path.assume(logic.le(int(lengths.bounds[0]), size))
        for condition in declaration.requires:
            if named := {n: self.tensor(n) for n in condition.names if n not in self.numbers}:
                self.axioms += entries.condition_on(condition, named, self.numbers)

    @contextmanager
    def _located(self, prefix: str) -> Iterator[None]:
        """Put a stage's path before the field of each mistake in it."""
        self._prefix = prefix
        try:
            yield
        except AnnotationError as error:
            raise _within(prefix, error) from None

    def assume_early(self) -> None:
        """Conditions on the node's own names come first: they may rule out a constexpr's values."""
        for condition in self.claim.declaration.requires:
            if all(name in self.numbers for name in condition.names):
                self.path.assume(condition.condition(self.numbers))
        for frame in self.frames:
            with self._located(frame.step.prefix):
                frame.assume(early=True)

    def variant(self, first: FirstCall | None = None) -> Variant:
        """A call with the tuner's choice already made, or else the `first` call at some key."""
        self.assume_early()
        runs = {}
        for frame in self.frames:
            with self._located(frame.step.prefix):
                runs[frame.step] = call(frame, first)
                frame.assume(early=False)
                frame.assume_of_some_config()
        self._guarantees()
        named = {name: self.tensor(name) for name in self.claim.tensors}
        for goal, error in self.checks:
            if not self.proves(goal):
                raise error
        events = [
            event
            for stage in self.claim.stages
            for event in ([stage] if isinstance(stage, TorchStep) else runs[stage])
        ]
        timeline = Timeline(named | self.tensors, events)
        axioms = tuple(
            axiom for axiom in dict.fromkeys(self.axioms) if axiom.body is not logic.TRUE
        )
        return Variant(
            dims=self.dims,
            scalars=self.scalars,
            constants=self.claim.declaration.constants,
            tensors=timeline.tensors,
            steps=timeline.stages,
            facts=self.path.facts,
            axioms=axioms,
            label=self.label,
            node=self.claim.declaration.node,
            region=self.path.region,
            objection=timeline.objection,
        )


def _at_most(size: Term, entry: Term, index: Index) -> Term:
    return logic.le(entry, size)


def _within(prefix: str, error: AnnotationError) -> AnnotationError:
    whole = error.field.startswith(("stages[", "spec.", "buffers.", "assume["))
    return error if whole else AnnotationError(prefix + error.field, error.message)
