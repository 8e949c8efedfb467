"""Runs one program of a kernel's IR on concrete values."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from theformalera.core.triton.ir import DESCENDING, Block, Module, Op, Region, Type
from theformalera.errors import Place, Unsupported
from theformalera.refute.execute import (
    access,
    casts,
    floats,
    hints,
    integers,
    operations,
    reductions,
    slices,
)
from theformalera.refute.execute.slices import Depth
from theformalera.refute.state.memory import Memory
from theformalera.refute.tiles import (
    SERIOUS,
    UNSURE,
    Array,
    Budget,
    ConcreteTile,
    Fault,
    Halt,
    Inconclusive,
    Kind,
    Origin,
    first,
    ranked,
    select,
)
from theformalera.results import Reason

SOFTPLUS_CUT_OFF = 20
_LONG_LOOP = 96
Values = Sequence[Any]
Scope = dict[str, Any]


@dataclass(frozen=True)
class Choices:
    """The choices that a kernel's text leaves open."""

    literal: Callable[[float], float] = float
    masked_load_zero: bool = False


@cache
def _in_triton(file: str) -> bool:
    import triton

    return file.startswith(os.path.dirname(triton.__file__) + os.sep)


class Machine:
    def __init__(
        self, module: Module, grid: tuple[int, ...], memory: Memory, reading: Choices, depth: Depth
    ) -> None:
        self.module, self.grid, self.memory, self.reading = module, grid, memory, reading
        self.depth, self.kept = depth, slices.kept(module, depth)
        self.constants: dict[Op, ConcreteTile] = {}
        self.program: tuple[int, ...] = (0, 0, 0)
        self.budget = Budget(0)
        self.round_arguments: frozenset[str] = frozenset()
        self.place: Place | None = None
        """The user's line that is running."""
        self.unsettled_reads: set[Op] = set()
        """The operations that have read memory which a program may write."""

    def run(self, program: tuple[int, ...], arguments: Values, budget: Budget) -> None:
        self.program, self.budget = program, budget
        given = zip(self.module.parameters, arguments, strict=True)
        self.round_arguments = frozenset(name for name, x in given if x.data % 16 == 0)
        with np.errstate(all="ignore"):
            self.call(self.module.entry, arguments)

    def call(self, name: str, arguments: Values) -> Values:
        return self.region(self.module.functions[name], arguments, {})

    def region(self, region: Region, arguments: Values, scope: Scope) -> Values:
        """Run a region, and return the operands of the operation that ends it."""
        if not region:
            return ()
        block = region[0]
        while True:
            scope.update(zip(block.arguments, arguments, strict=True))
            end = self._block(block, scope)
            if not end.name.startswith("cf."):
                return [scope.get(name) for name in end.operands]
            self._arrive(end)
            if self.kept is not None and end not in self.kept:
                return ()
            way = 0 if end.name == "cf.br" or self.decide(scope[end.operands[0]]) else 1
            arguments = [scope.get(name) for name in slices.branch_operands(end)[way]]
            block = next(b for b in region if b.label == end.successors[way])

    def _arrive(self, op: Op) -> None:
        if op.place is not None and not _in_triton(op.place.file):
            self.place = op.place

    def apply(self, op: Op, scope: Scope, operands: Values) -> Any:
        if op.name in _NESTED:
            return _NESTED[op.name](self, op, scope, *operands)
        if op.name in _ROWS:
            return _ROWS[op.name](self, op, *operands)
        inline = op.name == "tt.elementwise_inline_asm"
        raise Unsupported("inline assembly" if inline else op.name, self.place)

    def _block(self, block: Block, scope: Scope) -> Op:
        work = 1
        for op in block.ops[:-1]:
            if self.kept is not None and op not in self.kept:
                continue
            self._arrive(op)
            result = self.apply(op, scope, [scope.get(name) for name in op.operands])
            if type(result) is ConcreteTile:
                scope[op.results[0]] = result
                work += 1 + (result.data.size >> 11)
                if not hints.NAMES.isdisjoint(op.attributes):
                    hints.check(self, op, result)
            elif op.results:
                scope.update(zip(op.results, result, strict=True))
        self.budget.spend(work)
        return block.ops[-1]

    def literal(self, value: float) -> float:
        return self.reading.literal(float(value))

    def blame(self, text: str, mild: bool = False) -> int:
        return self.memory.origins.taint(Origin(Kind.OVERFLOW, text, self.place, mild=mild))

    def wraps_in(self, op: Op) -> integers.Blame:
        """Hashes and narrow integers wrap in specs too, so only what follows can be a fault."""
        surely, maybe = slices.hashes(self.module)
        if op in surely:
            return lambda text: 0
        return partial(self.blame, mild=op.result_types[0].bits < 32 or op in maybe)

    def garbage(self, kind: Type, text: str, advice: str = "") -> ConcreteTile:
        origin = Origin(Kind.GARBAGE, text, self.place, advice)
        tile = ConcreteTile(self.memory.junk(kind), np.int64(self.memory.origins.taint(origin)))
        return ranked(tile, kind)

    def explained(
        self, result: ConcreteTile, name: str, operands: Sequence[ConcreteTile] = ()
    ) -> ConcreteTile:
        """Record where a NaN arises."""

        def origin() -> int:
            odd = np.isnan(result.data) & (True if result.taint is None else result.taint == 0)
            given = [f"{x:g}" for x in first(odd, *(x.data for x in operands))]
            call = f"{name}({', '.join(given)})" if given else name
            text = f" {name} ".join(given) if len(name) == 1 else call
            origin = Origin(Kind.NAN, f"{text} gives NaN", self.place)
            return self.memory.origins.taint(origin)

        return floats.explained(result, origin)

    def added(self, op: Op, kind: Type, a: ConcreteTile, b: ConcreteTile) -> ConcreteTile:
        """A sum of floats of this type that an operation, such as an atomic, forms on its way."""
        return self.explained(floats.add(a, b), "+", (a, b))

    def note_cut_off(self, *operands: ConcreteTile) -> None:
        """Notice a value beyond a constant that could be softplus's cut-off."""
        for x, limit in (operands, operands[::-1]):
            if limit.data.size == 1 and SOFTPLUS_CUT_OFF <= abs(limit.data.item()) < np.inf:
                beyond = x.data / limit.data >= 1
                self.memory.past_cut_off |= bool(beyond.any())

    def fail(self, reason: Reason, text: str, place: Place | None = None) -> Halt:
        return Halt(Fault(reason, text, place or self.place, programs=(self.program,)))

    def rely_on(self, taint: Array, use: str) -> Origin | None:
        """Let lanes steer the program. Return the origin of any garbage among them."""
        if taint is None or not taint.size or taint.max() < SERIOUS:
            return None
        if taint.max() == UNSURE:
            raise Inconclusive(f"{use} is not known")
        origin = self.memory.origins.of(taint.max())
        assert origin is not None
        if origin.kind is Kind.OVERFLOW and not origin.mild:
            elsewhere = self.place is not None and self.place != origin.place
            at = f" at line {self.place.line}" if elsewhere and self.place else ""
            raise self.fail(Reason.OVERFLOW, f"{origin.text}, and reaches {use}{at}", origin.place)
        self.memory.swayed = self.memory.swayed or origin
        return origin

    def decide(self, condition: ConcreteTile) -> bool:
        self.rely_on(condition.taint, "a branch")
        if condition.data.size > 1:
            raise Unsupported("a return or a loop that differs from lane to lane", self.place)
        return bool(condition.data)

    def integer(self, value: ConcreteTile, use: str) -> int:
        self.rely_on(integers.used(value).taint, use)
        if value.data.size > 1:
            raise Unsupported("a loop that differs from lane to lane", self.place)
        return int(value.data.item())


def _if(m: Machine, op: Op, scope: Scope, condition: ConcreteTile) -> Values:
    if condition.data.ndim == 0:
        return m.region(op.regions[not m.decide(condition)], (), scope)
    # A combiner is run on many lanes at once, and has no effects.
    a, b = (m.region(region, (), scope) for region in op.regions)
    return [select(condition, x, y) for x, y in zip(a, b, strict=True)]


def _for(m: Machine, op: Op, scope: Scope, *operands: Any) -> Values:
    start, stop, step = (m.integer(x, "the bounds of a loop") for x in operands[:3])
    carried: Values = operands[3:]
    if op.attributes.get("unsignedCmp") and min(start, stop, step) < 0:
        raise Inconclusive("a loop over large unsigned values")
    if start >= stop:
        return carried
    if step == 0:
        raise m.fail(Reason.GRID, f"the loop from {start} to {stop} has step 0, so it never ends")
    if step < 0:
        raise Inconclusive("a negative step that is not a constant")
    steps, bits = range(start, stop, step), op.operand_types[0].bits
    if steps[-1] + step >= 2 ** (bits - 1):
        text = f"the loop's counter wraps in i{bits} at {steps[-1]} + {step}, short of {stop}"
        raise m.fail(Reason.OVERFLOW, text)
    is_long = m.depth is Depth.ACCESSES and len(steps) > _LONG_LOOP
    moves = slices.strides_of(m.module, op) if is_long else None
    done = 0
    if moves is not None:
        m.memory.sampled.add(m.place)
    for n in range(len(steps)) if moves is None else sampled(len(steps)):
        if moves is not None and n > done:
            carried = _passed_over(m, moves, scope, carried, n - done)
        carried, done = (
            m.region(op.regions[0], (ConcreteTile(np.int64(steps[n])), *carried), scope),
            n + 1,
        )
    return carried


def sampled(count: int) -> Sequence[int]:
    """The iterations that stand for all of a loop's, where only addresses are checked."""
    if count <= _LONG_LOOP:
        return range(count)
    return sorted({0, 1, *range(0, count, count // 4), count - 2, count - 1})


def _passed_over(m: Machine, moves: dict[int, Op], scope: Scope, carried: Values, n: int) -> Values:
    """The carried values that addresses need, after `n` iterations that are not run."""
    moved = list(carried)
    for k, op in moves.items():
        x, step = carried[k], scope[op.operands[1]]
        bits = 62 if op.name == "tt.addptr" else op.result_types[0].bits - 1
        plain = all(t.taint is None and t.laps is None for t in (x, step))
        if not plain or np.abs(x.data + float(n) * step.data).max() >= 2.0**bits:
            raise Inconclusive("a carried value that wraps in an iteration that is not run")
        moved[k] = ConcreteTile(x.data + n * step.data, base=x.base)
    return moved


def _state(value: Any) -> Any:
    if not isinstance(value, ConcreteTile):
        return object()
    known = value.slack is None and (value.taint is None or value.taint.max() < UNSURE)
    return (value.data.tobytes(), np.asarray(value.base).tolist()) if known else object()


def _while(m: Machine, op: Op, scope: Scope, *carried: Any) -> Values:
    deciding, reads = slices.loop_state(m.module, op)
    place, state, mark, turns = m.place, carried, None, 0
    while True:
        now = [_state(state[n]) for n in deciding]
        if now == mark and reads.isdisjoint(m.unsettled_reads):
            stuck = [int(state[n].data) for n in deciding if state[n].data.ndim == 0]
            held = f" ({', '.join(map(str, stuck))})" if stuck else ""
            text = (
                f"the loop never ends: the values that its condition reads{held} come round again"
            )
            raise m.fail(Reason.GRID, text, place)
        turns += 1
        # Brent's method: a cycle is met again within twice its length of the last mark.
        mark = now if turns & (turns - 1) == 0 else mark
        condition, *passed = m.region(op.regions[0], state, scope)
        if not m.decide(condition):
            return passed
        state = tuple(m.region(op.regions[1], passed, scope))


def _call(m: Machine, op: Op, scope: Scope, *operands: Any) -> Values:
    if DESCENDING in op.attributes and operands[0].slack is not None:
        # The network swaps lanes by their bits, which an inexact float does not have.
        rows, count = operands[0].full(op.operand_types[0].shape), op.result_types[0].shape[-1]
        return [floats.in_order(rows, op.attributes[DESCENDING], count)]
    place = m.place
    results = m.call(op.attributes["callee"], operands)
    m.place = place
    return results or [None] * len(op.results)


def _map(m: Machine, op: Op, scope: Scope, *operands: ConcreteTile) -> Values:
    if op.attributes.get("pack", 1) != 1:
        raise Unsupported("tl.map_elementwise with pack above 1", m.place)
    return [x.full(op.result_types[0].shape) for x in m.region(op.regions[0], operands, scope)]


def _hinted(row: Callable[..., Values]) -> Callable[..., Any]:
    """Hand a lone result back as itself, so that hints on it are checked."""

    def run(m: Machine, op: Op, *operands: Any) -> Any:
        results = row(m, op, *operands)
        return results[0] if len(results) == 1 and type(results[0]) is ConcreteTile else results

    return run


_NESTED: dict[str, Callable[..., Any]] = {
    "scf.if": _hinted(_if),
    "scf.for": _for,
    "scf.while": _while,
    "tt.call": _hinted(_call),
    "tt.reduce": reductions.reduce,
    "tt.scan": reductions.scan,
    "tt.map_elementwise": _map,
}
_ROWS = operations.ROWS | casts.ROWS | access.ROWS | hints.ROWS

OPERATIONS = frozenset(_NESTED) | frozenset(_ROWS)
"""The operations that a replay can run, besides those that end a block."""
