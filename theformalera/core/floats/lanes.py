"""Single lanes of values, and when two of them hold the very same float."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from theformalera import dtypes
from theformalera.core.floats.graph import POINTWISE, Node
from theformalera.core.floats.ranges import Range
from theformalera.core.loops.summary import is_settled
from theformalera.core.solver.context import Context
from theformalera.core.terms import reals
from theformalera.core.terms.core import Index, Term
from theformalera.core.terms.logic import TRUE, all_of, any_of, conjuncts, iff, not_, within
from theformalera.core.terms.rewrite import assign
from theformalera.core.terms.values import Value
from theformalera.core.tiles import lanes

Steps = tuple[tuple[Term, Term], ...]


class Lane(NamedTuple):
    node: Node
    at: Index
    steps: Steps = ()
    """The iterations that it is in, for loops other than the generic program's own."""

    @property
    def kind(self) -> str:
        return self.node.kind

    @property
    def operands(self) -> list[Lane]:
        """Of a pointwise operation."""
        return [self.of(operand) for operand in self.node.operands]

    def of(self, node: Node, at: Index | None = None) -> Lane:
        own = self.at if node.type.shape else ()
        return lane(node, own if at is None else at, self.steps)

    def item(self, position: Term) -> Lane:
        """Of a reduction."""
        axis = self.node.data
        return self.of(self.node.operands[0], (*self.at[:axis], position, *self.at[axis:]))

    @property
    def items(self) -> int:
        return self.node.operands[0].type.shape[self.node.data]

    def step(self, number: Term) -> tuple[Lane, Lane, Term | None]:
        """Of a loop's result: the state and its next value in an iteration, and when that runs."""
        state = self.node.operands[0]
        counter = state.counter
        inner = Lane(state, self.at, (*self.steps, (counter, number)))
        runs = inner.term(state.data.path)
        if runs is not None:
            runs = all_of(runs, within(number, counter.lo, counter.hi))
        return inner, inner.of(state.operands[1]), runs

    def term(self, term: Term) -> Term | None:
        """A term of the node's, here. A loop's placeholders mean nothing in another iteration."""
        if self.steps and not is_settled(term):
            return None
        variables = (*lanes(self.node.type.shape), *(counter for counter, _ in self.steps))
        return assign(variables, (*self.at, *(number for _, number in self.steps)))(term)

    @property
    def value(self) -> Value | None:
        parts = [self.term(part) for part in self.node.value[:4]]
        known = [part for part in parts if part is not None]
        return Value(*known) if len(known) == len(parts) else None


def _widens(node: Node) -> bool:
    if node.kind != "convert" or not node.operands[0].dtype or node.dtype not in ("fp32", "fp64"):
        return False
    return dtypes.BYTES[node.operands[0].dtype] <= dtypes.BYTES[node.dtype]


def lane(node: Node, at: Index | None = None, steps: Steps = ()) -> Lane:
    """The lane, or the generic one, behind all that only moves or widens it."""
    at = lanes(node.type.shape) if at is None else at
    while node.kind == "move" or _widens(node):
        node, at = node.operands[0], node.source(at) if node.kind == "move" else at
    return Lane(node, at, tuple(step for step in steps if step[0] in node.scope.counters))


@dataclass(frozen=True)
class Case:
    """Hypotheses about one run, under which no lane in question is garbage or has overflowed."""

    context: Context
    of: Callable[[Node], Range]
    chosen: Mapping[Lane, Lane] = field(default_factory=dict)
    """The operand that each of some maxima equals."""
    taken: Mapping[tuple[int, Steps], int] = field(default_factory=dict)
    """The way that each of some branches went."""

    def assume(self, condition: Term | None) -> Case:
        """What compares reals is left out: it is costly, and seldom needed."""
        parts = conjuncts(TRUE if condition is None else condition)
        easy = (part for part in parts if "real" not in part.names)
        return replace(self, context=self.context.assume(*easy))

    def branches(self, x: Lane) -> Iterator[tuple[Case, Lane]]:
        """The ways that a selection may go."""
        test, *sides = x.operands
        term = test.term(test.node.value.term) if self.of(test.node).exact else None
        for side, condition in zip(
            sides, (term, None if term is None else not_(term)), strict=True
        ):
            if condition is None or not self.refutes(condition):
                yield self.assume(condition), side

    def refutes(self, condition: Term) -> bool:
        easy = "real" not in condition.names
        return (self.context.proves if easy else self.context.plainly)(not_(condition))

    def resolved(self, x: Lane) -> Lane:
        """The operand that a choice is known to take."""
        while True:
            if x in self.chosen:
                x = self.chosen[x]
            elif x.kind == "join" and (x.node.data, x.steps) in self.taken:
                x = x.operands[self.taken[x.node.data, x.steps]]
            elif x.kind == "select" and len(ways := list(self.branches(x))) == 1:
                x = ways[0][1]
            else:
                return x

    def fusing_error(self, x: Lane) -> float:
        """How far a sum may move, if the compiler does not round the products that it adds."""
        error = 0.0
        for part in x.operands if x.kind in ("add", "sub") else ():
            while part.kind == "select" and part.node.operands[0].value.term.op == "const":
                part = part.operands[1 if part.node.operands[0].value.term is TRUE else 2]
            if part.kind == "mul" and (found := self.of(part.node)).rounds:
                error += dtypes.FORMATS[part.node.dtype].step(found.size) / 2
        return error

    def same(self, a: Lane, b: Lane) -> bool:
        """Side condition: an operation rounds alike wherever it stands, unless it is fused."""
        if a == b or (a := self.resolved(a)) == (b := self.resolved(b)):
            return True
        x, y = a.node, b.node
        if x.kind == y.kind == "const":
            return x.data == y.data
        if (x.kind, x.dtype, x.data) == (y.kind, y.dtype, y.data) and x.kind in POINTWISE:
            pairs = zip(a.operands, b.operands, strict=True)
            steady = x.kind not in ("select", "to_float") and (x is y or not self.fusing_error(a))
            if steady and all(self.same(*pair) for pair in pairs):
                return True
        return self.of(x).exact and self.of(y).exact and self._equal(a.value, b.value)

    def _equal(self, a: Value | None, b: Value | None) -> bool:
        if a is None or b is None or a.term.names != b.term.names or a.term.height or b.term.height:
            return False
        flags = all_of(iff(a.minus_inf, b.minus_inf), iff(a.plus_inf, b.plus_inf))
        alike = all_of(flags, any_of(a.infinite, reals.eq(a.term, b.term)))
        return self.context.proves(any_of(a.bad, b.bad, alike))
