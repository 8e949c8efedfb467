"""Runs each step of a program once, on terms. Each obligation is a check of what this leaves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from theformalera import dtypes
from theformalera.core.algebra.tables.integers import has_table
from theformalera.core.algebra.tables.modes import Unnamed
from theformalera.core.algebra.tables.naming import Tables
from theformalera.core.chunks import names
from theformalera.core.execute import (
    ops,  # noqa: F401 (it registers the operations)
    typings,
)
from theformalera.core.execute.machine import Conventions, Machine
from theformalera.core.execute.ops import signals
from theformalera.core.execute.typings import Typing
from theformalera.core.execute.visits import Run
from theformalera.core.guesses import Guesses
from theformalera.core.loops.summary import is_settled
from theformalera.core.memory import packed
from theformalera.core.memory.state import Memory
from theformalera.core.outcome import Inferred, program_ids
from theformalera.core.program.model import Program, Version
from theformalera.core.program.steps import Launch, Pointer, Scalar, TorchStep
from theformalera.core.program.tensors import Buffer, Formula, Role, Tensor, View
from theformalera.core.solver.context import Context, Meter
from theformalera.core.terms import ints, logic, values
from theformalera.core.terms.core import Index, Sort, Term
from theformalera.core.terms.logic import FALSE, TRUE, all_of, eq, lt, not_
from theformalera.core.terms.rewrite import defining
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Tile, fits, sort_of
from theformalera.core.torch.trace import trace_step
from theformalera.core.triton.alignment import alignments, most_promised
from theformalera.core.triton.compiler import definition, integer_arguments, may_be_round
from theformalera.core.triton.ir import Module, Type
from theformalera.errors import Unsupported
from theformalera.results import Caution

_UNALIGNED = "a hint on a pointer from a table, unless the launcher asserts its alignment,"
MASKED_LOADS = Inferred('a masked load without `other` gives 0 (masked_load = "zero")', TRUE)


@dataclass(frozen=True, eq=False)
class Effects:
    """What the generic program of one launch does, under one typing of its arguments."""

    step: int
    launch: Launch
    module: Module
    condition: Term
    """When the arguments have this typing. The context assumes it."""
    context: Context
    memory: Memory
    """Its accesses, and in its `ledger` the conditions under which they are as recorded."""
    infer: Callable[[Sequence[Inferred]], None]
    """Adds to what the proof relies on."""
    run: Run


class Execution:
    """A step may be run only once those before it are shown to be safe."""

    def __init__(
        self, program: Program, reading: Conventions, guesses: Guesses, meter: Meter | None = None
    ) -> None:
        self.program, self.reading, self.guesses = program, reading, guesses
        facts = (f for f in program.facts if not (reading.names_tables and has_table(f)))
        self.context = Context(facts, (*program.axioms, *packed.axioms(program)), meter)
        self.tables = Unnamed(watches=reading.names_tables is None)
        if reading.names_tables:
            fixed = frozenset((*program.dims.values(), *program.scalars.values()))
            self.tables = Tables(self.context, fixed, is_settled)
            self.guesses = guesses._replace(solve=partial(guesses.solve, tables=self.tables))
            self.context = self.context.assume(*self.tables.restated(program))
        self.effects: list[Effects] = []
        self.contents: dict[Version, Formula] = {}
        self._numbers: dict[str, Callable[[Index], Term]] = {}
        self.inferred: dict[Inferred, None] = {}
        self.warnings: dict[Caution, None] = {}

    def infer(self, bounds: Sequence[Inferred]) -> None:
        self.inferred.update(dict.fromkeys(bounds))

    def _written(self, number: int) -> dict[Tensor, Formula]:
        return {v.tensor: self.contents[v] for v in self.program.versions_before(number)}

    def torch_step(self, number: int, step: TorchStep) -> None:
        written, tensors = self._written(number), dict(self.program.tensors)
        for name, tensor in tensors.items():
            if tensor in written:
                tensors[name] = replace(tensor, formula=written[tensor])
            elif tensor.role in (Role.OUTPUT, Role.BUFFER, Role.SCRATCH):
                tensors[name] = replace(tensor, formula=partial(_garbage, tensor.sort))
        for name, formula in trace_step(self.program, step, tensors).outputs.items():
            version = Version(self.program.tensors[name], number)
            self.contents[version] = (
                partial(_mapped, self._told, formula) if self._numbers else formula
            )
        if step.learns is not None:
            value = self.contents[version](())
            if not self.context.proves(not_(value.unusable), hard=True):
                raise Unsupported("item() of a value that may be garbage, NaN or infinite")
            self._numbers[name] = lambda _: value.term
            self.context = self.context.assume(*map(self._told, step.learns))

    def _told(self, term: Term) -> Term:
        """The term with the value of each number that the host has read from a tensor."""
        return defining(self._numbers)(term)

    def launch(self, number: int, launch: Launch) -> list[Effects]:
        """Run a launch under each typing of its arguments."""
        if self._numbers:
            given = launch.arguments.items()
            terms = {
                n: a.value for n, a in given if isinstance(a, Scalar) and isinstance(a.value, Term)
            }
            told = {name: Scalar(self._told(term)) for name, term in terms.items()}
            launch = replace(launch, arguments={**launch.arguments, **told})
        bounds = typings.stride_bounds(self.context, launch)
        self.infer(bounds)
        self.context = self.context.assume(*(bound.condition for bound in bounds))
        every: list[Typing] = []
        for typing in typings.widths(self.context, launch):
            ones = typings.Ones(self.context, launch, typing)
            every += ones.typings()
            self.warnings.update(dict.fromkeys(ones.cautions()))
        found = [self._run(number, launch, typing) for typing in every]
        self.effects += found
        aligned = alignments(launch).items()
        self.infer(
            [Inferred(f"{n} starts at a multiple of {size} bytes", TRUE) for n, size in aligned]
        )
        conditions = [typing.condition for typing in every]
        for buffer, view in launch.writable:
            final = _by_typing(conditions, [effects.memory for effects in found], buffer, view)
            final = names.named_entries(self.context, view.tensor.shape, final)
            for tensor in filter(None, (view.before, view.after)):
                self.contents[Version(tensor, number)] = final
        return found

    def _run(self, number: int, launch: Launch, typing: Typing) -> Effects:
        module, ids = typing.compile(launch), program_ids(launch.axes)
        context = self.context.assume(typing.condition)
        memory = Memory(context, launch.buffers, ids, self._written(number), self.guesses)
        memory.tables = self.tables
        machine = Machine(module, context, memory, launch.axes, self.reading)
        machine.place, machine.integers = definition(launch.kernel), integer_arguments(launch)
        machine.noted, machine.addresses = may_be_round(launch), dict(launch.reached)
        aligned = (eq(start % most_promised(module), 0) for start in launch.reached.values())
        if not context.proves(all_of(*aligned)):
            raise machine.unsupported(_UNALIGNED)
        typed = zip(module.parameters, module.functions[module.entry][0].types, strict=True)
        arguments = [_argument(machine, launch, typing, name, kind) for name, kind in typed]
        with machine.given(all_of(*map(lt, ids, launch.axes))):
            machine.call(module.entry, arguments)
        signals.settle(machine, launch)
        self.warnings.update(memory.ledger.warnings)
        self.infer([MASKED_LOADS] * memory.ledger.zeroed_loads)
        return Effects(
            number, launch, module, typing.condition, context, memory, self.infer, machine.runs[0]
        )


def _argument(machine: Machine, launch: Launch, typing: Typing, name: str, kind: Type) -> Tile:
    argument = launch.arguments[name]
    if isinstance(argument, Pointer):
        buffer = argument.buffer
        if buffer.views and kind.bytes != dtypes.BYTES[buffer.dtype]:
            raise machine.unsupported(
                f"a pointer to {kind.element} for the {buffer.dtype} of {name}"
            )
        return Tile(Value(argument.offset), base=ints.const(launch.buffers.index(buffer)))
    assert isinstance(argument, Scalar)
    given, sort = argument.value, sort_of(kind)
    if isinstance(given, Term) and given.sort is sort is Sort.INT:
        return Tile(Value(given), wide=not_(fits(given, 32)) if name in typing.either else FALSE)
    return Tile(_scalar(machine, name, given, sort))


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


def _mapped(change: Callable[[Term], Term], formula: Formula, index: Index) -> Value:
    return formula(index).map(change)


def _garbage(sort: Sort, index: Index) -> Value:
    return values.garbage(sort)


def _by_typing(
    conditions: list[Term], memories: list[Memory], buffer: Buffer, view: View
) -> Formula:
    """What a launch leaves. A later typing is a more special one, which Triton prefers."""
    finals = cache(lambda: [memory.final(buffer, view) for memory in memories])

    def read(index: Index) -> Value:
        value = finals()[0](index) if memories else values.garbage(view.tensor.sort)
        for condition, formula in zip(conditions[1:], finals()[1:], strict=True):
            value = values.select(Value(condition), formula(index), value)
        return value

    return read
