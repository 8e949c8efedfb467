"""Proves one variant: runs each stage's generic program, then discharges what it must show."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from theformalera import dtypes, hardware
from theformalera.errors import Unsupported
from theformalera.frontend.compiler import definition, integer_arguments, may_be_round, may_widen
from theformalera.launch.model import (
    Buffer,
    Formula,
    HostStep,
    Launch,
    Pointer,
    Role,
    Scalar,
    Tensor,
    Variant,
    View,
)
from theformalera.launch.strides import nesting
from theformalera.prover import padding, typings
from theformalera.prover.execute import ops  # noqa: F401 (it registers the operations)
from theformalera.prover.execute.machine import Machine, Reading
from theformalera.prover.execute.tiles import Tile, fits, sort_of
from theformalera.prover.memory import packed, races
from theformalera.prover.memory.state import Memory
from theformalera.prover.obligations import Obligation
from theformalera.prover.outcome import Gap, Inferred, Outcome, program
from theformalera.prover.outputs import Checker
from theformalera.prover.typings import Typing
from theformalera.results import Caution, Reason, Settings
from theformalera.solver.context import Context, Meter
from theformalera.spec.trace import Traced, trace_function
from theformalera.terms import ints, logic, values
from theformalera.terms.core import Index, Sort, Term
from theformalera.terms.literals import Literals
from theformalera.terms.logic import FALSE, TRUE, all_of, conjuncts, le, lt, not_, within
from theformalera.terms.values import Value

MASKED_LOADS = Inferred('a masked load without `other` gives 0 (masked_load = "zero")', TRUE)


def prove(
    variant: Variant, traced: Traced, settings: Settings, meter: Meter | None = None
) -> Outcome:
    """Prove the variant exactly, or failing that with its masking literals read as -inf."""
    exact = _Attempt(variant, traced, settings, soft_masks=False, meter=meter)
    outcome = exact.run()
    about_values = all(gap.output is not None for gap in outcome.gaps)
    if outcome.gaps and about_values and exact.masks:
        soft = _Attempt(variant, traced, settings, soft_masks=True, meter=meter).run()
        if not soft.gaps:
            mask = max(exact.masks)
            note = f"the mask {mask:g} is read as -inf: every real score must lie well above it"
            return replace(
                soft, approximations=(*soft.approximations, note), warnings=outcome.warnings
            )
    return outcome


class _Attempt:
    def __init__(
        self,
        variant: Variant,
        traced: Traced,
        settings: Settings,
        soft_masks: bool,
        meter: Meter | None = None,
    ) -> None:
        self.variant, self.traced = variant, traced
        self.context = Context(variant.facts, (*variant.axioms, *packed.axioms(variant)), meter)
        fixed = (dim.data for dim in variant.dims.values() if dim.op == "const")
        self.reading = Reading(Literals(traced.numbers, fixed), settings, soft_masks)
        self.written: dict[str, Formula] = {}
        self.masks: set[float] = set()
        self.inferred: dict[Inferred, None] = {}
        self.approximations: dict[str, None] = {}
        self.warnings: dict[Caution, None] = {}

    def run(self) -> Outcome:
        gaps: list[Gap] = []
        for number, stage in enumerate(self.variant.stages):
            try:
                found = (
                    self._host(number, stage)
                    if isinstance(stage, HostStep)
                    else self._launch(number, stage)
                )
                gaps += [replace(gap, stage=number) for gap in found]
            except Unsupported as error:
                gaps.append(
                    Gap(
                        Reason.UNSUPPORTED,
                        f"{error.construct} is not supported",
                        error.place,
                        stage=number,
                    )
                )
            if gaps:
                break
        notes = (*self.reading.literals.readings.values(), *self.approximations)
        return Outcome(tuple(gaps), tuple(self.inferred), notes, tuple(self.warnings))

    def _is_last_word(self, number: int, tensor: Tensor) -> bool:
        """Whether this is an output that no later stage may write."""
        for stage in self.variant.stages[number + 1 :]:
            if isinstance(stage, HostStep):
                if tensor.name in stage.outputs:
                    return False
            elif any(view.after is tensor for buffer in stage.buffers for view in buffer.views):
                return False
        return tensor.role is Role.OUTPUT

    def _checker(self, context: Context, tensor: Tensor, launch: Launch) -> Checker:
        expected, place = self.traced.outputs[tensor.name], definition(launch.kernel)
        return Checker(context, tensor, expected, place, self.approximations)

    def _host(self, number: int, step: HostStep) -> Iterator[Gap]:
        variant = self.variant
        known: dict[str, Tensor | Term | float] = {
            **variant.node.constants,
            **variant.dims,
            **variant.scalars,
        }
        for name, tensor in variant.tensors.items():
            if name in self.written:
                tensor = replace(tensor, formula=self.written[name])
            elif tensor.role in (Role.OUTPUT, Role.BUFFER, Role.SCRATCH):
                tensor = replace(tensor, formula=partial(_garbage, tensor.sort))
            known[name] = tensor
        wanted = {
            name: known[name]
            for name in inspect.signature(step.function).parameters
            if name in known
        }
        results = [variant.tensors[name] for name in step.outputs]
        self.written = {
            **self.written,
            **trace_function(
                step.function, wanted, results, variant.facts, axioms=variant.axioms
            ).outputs,
        }
        for tensor in results:
            if self._is_last_word(number, tensor):
                yield from self._checker(self.context, tensor, variant.launches[-1]).whole(
                    self.written[tensor.name]
                )

    def _launch(self, number: int, launch: Launch) -> Iterator[Gap]:
        grid = (*launch.grid, ints.ONE, ints.ONE)[:3]
        limits = {
            f"grid axis {axis} may be negative or above {limit}": within(size, 0, limit)
            for axis, (size, limit) in enumerate(zip(grid, hardware.GRID_LIMITS, strict=True))
        }
        limits["the grid may have 2**31 programs or more"] = le(
            ints.product(grid), hardware.MOST_PROGRAMS
        )
        for message, legal in limits.items():
            if not self.context.proves(legal, hard=True):
                yield Gap(Reason.GRID, message, definition(launch.kernel), (not_(legal),))
                return
        if not typings.only_promotes(launch, may_widen(launch)):
            bounds = padding.narrow_strides(self.context, launch.buffers)
            self._infer(bounds)
            self.context = self.context.assume(*(bound.condition for bound in bounds))
        queue = []
        for typing in typings.widths(self.context, launch):
            ones = typings.Ones(self.context, launch, typing)
            queue += ones.typings()
            self.warnings.update(dict.fromkeys(ones.cautions()))
        after: dict[str, list[tuple[Term, Formula]]] = {}
        for typing in queue:
            memory = self._execute(launch, grid, typing)
            gaps = list(self._discharge(number, launch, typing, memory))
            if gaps:
                doubts = memory.ledger.doubts[:1]
                yield from (
                    Gap(Reason.UNSUPPORTED, f"{what} is not supported", place)
                    for what, place in doubts
                )
                yield from gaps
                return
            for buffer, view in _writable(launch) if number + 1 < len(self.variant.stages) else ():
                for tensor in filter(None, (view.before, view.after)):
                    after.setdefault(tensor.name, []).append(
                        (typing.condition, memory.final(buffer, view))
                    )
        self.written = {
            **self.written,
            **{name: _by_typing(cases) for name, cases in after.items()},
        }

    def _infer(self, bounds: list[Inferred]) -> None:
        self.inferred.update(dict.fromkeys(bounds))

    def _execute(self, launch: Launch, grid: Index, typing: Typing) -> Memory:
        module, ids = typing.compile(launch), program(grid)
        context = self.context.assume(typing.condition)
        memory = Memory(context, launch.buffers, ids, self.written)
        machine = Machine(module, context, memory, grid, self.reading)
        machine.place, machine.integers = definition(launch.kernel), integer_arguments(launch)
        machine.noted = may_be_round(launch)
        arguments = []
        for name, kind in zip(
            module.parameters, module.functions[module.entry][0].types, strict=True
        ):
            argument = launch.arguments[name]
            if isinstance(argument, Pointer):
                if kind.bytes != dtypes.BYTES[argument.buffer.dtype] and argument.buffer.views:
                    held = argument.buffer.dtype
                    raise machine.unsupported(
                        f"{name}, a pointer to {kind.element} that holds {held},"
                    )
                arguments.append(
                    Tile(Value(ints.ZERO), base=ints.const(launch.buffers.index(argument.buffer)))
                )
                continue
            assert isinstance(argument, Scalar)
            given, sort = argument.value, sort_of(kind)
            if isinstance(given, Term) and given.sort is sort is Sort.INT:
                wide = not_(fits(given, 32)) if name in typing.either else FALSE
                arguments.append(Tile(Value(given), wide=wide))
            else:
                arguments.append(Tile(_scalar(machine, name, given, sort)))
        with machine.given(all_of(*map(lt, ids, grid))):
            machine.call(module.entry, arguments)
        self.masks |= memory.ledger.masks
        self.warnings.update(memory.ledger.warnings)
        for name, size in memory.ledger.aligned.items():
            text = f"{name} is aligned to {size} bytes (for its descriptor or its hint)"
            self.inferred[Inferred(text, TRUE)] = None
        if memory.ledger.zeroed_loads:
            self.inferred[MASKED_LOADS] = None
        return memory

    def _discharge(
        self, number: int, launch: Launch, typing: Typing, memory: Memory
    ) -> Iterator[Gap]:
        obligations = memory.ledger.obligations
        failed = [o for o in dict.fromkeys(obligations) if not self._holds(launch, typing, o)]
        for item in failed:
            yield Gap(
                item.suspicion,
                item.message,
                item.place,
                (all_of(typing.condition, item.guard, not_(item.goal)),),
            )
        if failed:
            return
        context = self.context.assume(typing.condition)
        if raced := list(races.gaps(memory, context)):
            yield from raced
            return
        for buffer, view in _writable(launch):
            if view.after is not None and self._is_last_word(number, view.after):
                yield from self._checker(context, view.after, launch).launch(memory, buffer, view)

    def _holds(self, launch: Launch, typing: Typing, item: Obligation) -> bool:
        context = self.context.assume(typing.condition)
        reached, buffers = context.assume(item.guard), launch.buffers
        strides = frozenset().union(*map(padding.strides_of, buffers))
        may_infer = item.suspicion is Reason.OVERFLOW and not strides.isdisjoint(item.goal.free)
        goal = item.goal
        if may_infer and strides.isdisjoint(reached.formula.free):
            # Nothing bounds the strides, so only a new bound can keep their products small.
            found = {c: padding.by_span(context, buffers, item.guard, c) for c in conjuncts(goal)}
            self._infer([bound for bounds in found.values() for bound in bounds or ()])
            goal = all_of(*(clause for clause, bounds in found.items() if bounds is None))
        if reached.proves(goal):
            return True
        free = goal.free | item.guard.free
        nested = reached.assume(
            *(nesting(b) for b in buffers if not padding.strides_of(b).isdisjoint(free))
        )
        if may_infer and not nested.proves(goal):
            bounds = padding.infer(context, buffers, item.guard, goal)
            if bounds is not None:
                self._infer(bounds)
                return True
        return nested.proves(goal, hard=True)


def _scalar(machine: Machine, name: str, given: Term | float | bool | None, sort: Sort) -> Value:
    """A scalar argument as the type that the kernel receives it in."""
    if given is None:
        return values.garbage(sort)
    if isinstance(given, bool):
        value = Value(logic.truth(given))
    else:
        value = Value(given) if isinstance(given, Term) else machine.literal(given)
    if value.term.sort is sort or sort is Sort.REAL:
        return values.to_real(value) if sort is Sort.REAL else value
    if value.term.sort is Sort.REAL:
        raise machine.unsupported(f"a float passed to the integer parameter {name}")
    return values.to_int(value) if sort is Sort.INT else Value(logic.ne(value.term, 0))


def _garbage(sort: Sort, index: Index) -> Value:
    return values.garbage(sort)


def _writable(launch: Launch) -> list[tuple[Buffer, View]]:
    return [(b, view) for b in launch.buffers for view in b.views if view.after is not None]


def _by_typing(cases: list[tuple[Term, Formula]]) -> Formula:
    """What a stage leaves. A later case is a more special one, which Triton prefers."""

    def read(index: Index) -> Value:
        value = cases[0][1](index)
        for condition, formula in cases[1:]:
            value = values.select(Value(condition), formula(index), value)
        return value

    return read
