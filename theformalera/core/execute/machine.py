"""Walks the IR: regions, branches and calls. `ops` gives each operation its meaning."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

from theformalera.core.execute.visits import Pass, Run, Scope, Visit
from theformalera.core.loops.summary import is_settled
from theformalera.core.memory.ledger import Ledger
from theformalera.core.outcome import Gap
from theformalera.core.program.sizes import Sizes
from theformalera.core.program.tensors import Buffer
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints, literals, reals, values
from theformalera.core.terms.core import Index, Sort, Term
from theformalera.core.terms.logic import FALSE, TRUE, all_of, any_of, conjuncts, eq, not_
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Operand, Tile, choose, flatten, lanes, sort_of, unflatten
from theformalera.core.triton.ir import Block, Module, Op, Region, Trail, walk
from theformalera.errors import Place, Unsupported
from theformalera.results import Caution, Reason, Settings

if TYPE_CHECKING:
    from theformalera.core.memory.state import Memory

Handler = Callable[..., Any]
HANDLERS: dict[str, Handler] = {}
"""For each IR operation: `handler(machine, op, *operands)`, which returns its results."""

HINTS = frozenset({"tt.divisibility", "tt.contiguity", "tt.constancy"})
_ENDS = {"tt.return", "scf.yield", "scf.condition", "tt.reduce.return", "tt.scan.return"}
_ENDS.add("tt.map_elementwise.return")
_TRITON = os.path.join("triton", "language", "")


def handles(*names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


@dataclass(frozen=True)
class Conventions:
    """How a kernel's literals and masked loads are read."""

    literals: literals.Literals
    settings: Settings
    soft_masks: bool = False
    blurred: Mapping[Op, tuple[float, float]] = field(default_factory=dict)
    """The operations whose results are taken to be anything within these bounds."""
    rounded: bool = False
    """A float may have rounded, so its exponent field says nothing of its value over the reals."""
    sizes: Sizes | None = None
    names_tables: bool | None = False
    """Whether sums and sorts of integers get names. With None, `NeedsNames` says if they should."""

    def factored(self, term: Term) -> Term:
        return term if self.sizes is None else self.sizes.factored(term)


class Machine:
    """The state of one generic program."""

    def __init__(
        self, module: Module, context: Context, memory: Memory, grid: Index, reading: Conventions
    ) -> None:
        self.module, self.memory, self.grid, self.reading = module, memory, grid, reading
        self.ledger: Ledger = memory.ledger
        self.context = context
        """The variant's facts and `path`."""
        self.path = TRUE
        """When the current operation is reached."""
        self.counters: Index = ()
        """The iteration numbers of the enclosing loops, outermost first."""
        self.place: Place | None = None
        self.calls: Trail = ()
        self.trail: Trail = ()
        """Of the operation that was started last."""
        self.integers: dict[str, Term] = {}
        """The integer arguments."""
        self.noted: frozenset[str] = frozenset()
        """Those of which Triton notes whether 16 divides them."""
        self.addresses: dict[Buffer, Term] = {}
        """Where each buffer starts, if the kernel has asked."""
        self.probing = False
        """A loop body is being run only to see how its integers advance."""
        self.spinning: Term | None = None
        """In a loop that waits for a lock: what its atomic finds there."""
        self.runs: list[Run] = []
        """The regions that the current operation has run; at the end, the kernel's own."""
        self.visit: Visit | None = None
        self._names: dict[str, Operand] = {}
        self._function: Region = ()

    @cached_property
    def round_arguments(self) -> frozenset[str]:
        """The integer arguments that Triton always finds to be multiples of 16."""
        proves = self.memory.context.proves
        return frozenset(n for n in self.noted if proves(eq(self.integers[n] % 16, 0)))

    @property
    def scope(self) -> Scope:
        return Scope(self.context, self.path, self.counters, self.place)

    @contextmanager
    def given(self, condition: Term, *counters: Term) -> Iterator[None]:
        saved = self.context, self.path, self.counters
        self.context, self.path = self.context.assume(condition), all_of(self.path, condition)
        self.counters += counters
        try:
            yield
        finally:
            self.context, self.path, self.counters = saved

    def require(self, goal: Term, why: Reason, message: str, given: Term = TRUE) -> None:
        if not self.probing:
            self.ledger.require(all_of(self.path, given), goal, why, message, self.place)

    def sound(self, value: Value, what: str, given: Term = TRUE) -> Term:
        """Require a value to be free of wraps and garbage, and return its term."""
        message = f"{what} may come from a wrapped integer or from garbage"
        self.require(not_(value.bad), Reason.OVERFLOW, message, given)
        return value.term

    def warn(self, code: str, message: str) -> None:
        if not self.probing:
            self.ledger.warnings[
                Caution(code, message, self.place.line if self.place else None)
            ] = None

    def suspect(self, message: str, when: Term = TRUE, surely: bool = False) -> None:
        """Note a way in which floats differ from reals. It is a gap if `surely`, or with others."""
        if not self.probing:
            lead = all_of(self.path, *filter(is_settled, conjuncts(when)))
            leads = (lead,) if is_settled(lead) else ()
            self.ledger.suspects[Gap(Reason.PRECISION, message, self.place, leads)] = surely

    def give_up(self, construct: str) -> None:
        """Note that a value is about to be treated as garbage because it is not understood."""
        if not self.probing:
            self.ledger.doubts.append((construct, self.place))

    def unsupported(self, construct: str) -> Unsupported:
        return Unsupported(construct, self.place)

    def literal(self, number: float) -> Value:
        if not abs(number) < float("inf"):
            return literals.number_value(number)
        if number <= literals.MASKING:
            self.ledger.masks.add(number)
            if self.reading.soft_masks:
                return Value(reals.ZERO, minus_inf=TRUE, soft=TRUE)
        return Value(self.reading.literals.term(number))

    def only_reduced(self, op: Op) -> bool:
        """Whether the order of a result's lanes cannot matter: it is only reduced, alone."""
        return self._only_reduced(self._function, op.results[0])

    def _only_reduced(self, function: Region, name: str) -> bool:
        def harmless(user: Op) -> bool:
            if user.name == "tt.call":
                callee = self.module.functions[user.attributes["callee"]]
                passed = zip(user.operands, callee[0].arguments, strict=True)
                return all(
                    self._only_reduced(callee, own) for given, own in passed if given == name
                )
            if user.name in ("arith.extf", "arith.extsi", "tt.reshape"):
                return self._only_reduced(function, user.results[0])
            return (
                user.name == "tt.reduce"
                and len(user.operands) == 1
                and not user.result_types[0].shape
            )

        return all(harmless(user) for user in walk(function) if name in user.operands)

    def call(self, function: str, arguments: Sequence[Operand]) -> list[Operand]:
        saved = self._names, self._function
        self._names, self._function = {}, self.module.functions[function]
        try:
            return self.run(self._function, arguments)
        finally:
            self._names, self._function = saved

    def run(self, region: Region, arguments: Sequence[Operand]) -> list[Operand]:
        """Run a region, each block once under the condition that reaches it."""
        place, record = self.place, Run(region)
        if not self.probing:
            self.runs.append(record)
        arrivals: dict[str, list[tuple[Term, list[Operand]]]] = {}
        arrivals[region[0].label] = [(TRUE, list(arguments))]
        exits: list[tuple[Term, list[Operand]]] = []
        for block in self._in_order(region):
            ways = [way for way in arrivals.get(block.label, ()) if way[0] is not FALSE]
            if not ways:
                continue
            reached = any_of(*(condition for condition, _ in ways))
            passed = merge(ways)
            self._names.update(zip(block.arguments, passed, strict=True))
            with self.given(reached):
                scope = self.scope
                visits = [self._step(op, place) for op in block.ops[:-1]]
                record.passes.append(Pass(block, scope, passed, visits))
                for label, condition, passed in self._leave(block.ops[-1], place):
                    ahead = exits if label is None else arrivals.setdefault(label, [])
                    ahead.append((all_of(reached, condition), passed))
        self.place, record.results = place, merge(exits)
        return record.results

    def _locate(self, op: Op, caller: Place | None) -> None:
        """A fault inside Triton's own library is reported at the line that calls it."""
        self.place = caller if op.place is None or _TRITON in op.place.file else op.place

    def _step(self, op: Op, caller: Place | None) -> Visit:
        self._locate(op, caller)
        self.trail = (*self.calls, op.number)
        handler = HANDLERS.get(op.name)
        if handler is None:
            raise self.unsupported(f"the operation {op.name}")
        visit = Visit(op, self.scope, [self._names[name] for name in op.operands])
        outer, (self.visit, self.runs) = (self.visit, self.runs), (visit, visit.runs)
        results = handler(self, op, *visit.operands)
        self.visit, self.runs = outer
        if not isinstance(results, list):
            results = [] if results is None else [results]
        for name, kind, result in zip(op.results, op.result_types, results, strict=True):
            if isinstance(result, Value):
                result = Tile(result, kind.shape, ints.ZERO if kind.pointer else None)
            if op in self.reading.blurred and (kind.is_float or len(op.results) == 1):
                result = _blurred(result, *self.reading.blurred[op])
            if isinstance(result, Tile) and self.reading.names_tables:
                result = result.map(self.memory.tables.named)
            self._names[name] = result
            visit.results.append(result)
        if not HINTS.isdisjoint(op.attributes) and op.name != "ub.poison":
            HANDLERS["hints"](self, op, self._names[op.results[0]])
        return visit

    def _leave(self, op: Op, caller: Place | None) -> list[tuple[str | None, Term, list[Operand]]]:
        self._locate(op, caller)
        operands = [self._names[name] for name in op.operands]
        if op.name in _ENDS:
            return [(None, TRUE, operands)]
        if op.name == "cf.br":
            return [(op.successors[0], TRUE, operands)]
        if op.name != "cf.cond_br":
            raise self.unsupported(f"the operation {op.name}")
        taken = self.branch(flatten(operands[0])[0])
        split = 1 + op.attributes["operandSegmentSizes"][1]
        yes, no = op.successors
        return [(yes, taken, operands[1:split]), (no, not_(taken), operands[split:])]

    def branch(self, condition: Tile) -> Term:
        term = self.sound(condition.value, "the condition of a branch")
        return term if "real" in term.names else self.context.simplify(term)

    def _in_order(self, region: Region) -> list[Block]:
        """The blocks that can be reached, each after all that lead to it."""
        blocks = {block.label: block for block in region}
        done: dict[str, Block] = {}

        def visit(label: str, trail: tuple[str, ...]) -> None:
            if label in trail:
                raise self.unsupported("a backward branch")
            if label not in done:
                for successor in reversed(blocks[label].ops[-1].successors):
                    visit(successor, (*trail, label))
                done[label] = blocks[label]

        visit(region[0].label, ())
        return list(reversed(done.values()))


def _blurred(tile: Tile, lo: float, hi: float) -> Tile:
    value = Value(values.arbitrary(*tile.value[:4], *lanes(tile.shape)), tile.value.unusable)
    if lo > -math.inf:
        value = values.maximum(value, values.real(Fraction(lo)))
    if hi < math.inf:
        value = values.minimum(value, values.real(Fraction(hi)))
    return tile.holding(value if tile.term.sort is Sort.REAL else values.to_int(value))


def merge(ways: list[tuple[Term, list[Operand]]]) -> list[Operand]:
    """Join the values that arrive under conditions of which exactly one holds."""
    models = ways[-1][1]
    tiles = [tile for operand in models for tile in flatten(operand)]
    for condition, operands in reversed(ways[:-1]):
        others = [tile for operand in operands for tile in flatten(operand)]
        tiles = [choose(Value(condition), a, b) for a, b in zip(others, tiles, strict=True)]
    return unflatten(models, tiles)


def not_understood(machine: Machine, op: Op, construct: str, *operands: Tile) -> list[Value]:
    """The results of a pure operation, each lane of which depends on its own operands alone.

    Where only garbage matters, a float is some real, which is garbage only if an operand is.
    """
    if not (values.ONLY_GARBAGE.get() and all(kind.is_float for kind in op.result_types)):
        machine.give_up(construct)
        return garbage(op)
    parts = [part for tile in operands for part in tile.value]
    bad = any_of(*(tile.value.bad for tile in operands))
    return [Value(values.arbitrary(*parts), bad) for _ in op.result_types]


def garbage(op: Op) -> list[Value]:
    """Results that may hold anything."""
    return [values.garbage(sort_of(kind)) for kind in op.result_types]
