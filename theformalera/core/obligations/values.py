"""Shows that every element of an output ends up holding the spec's value."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from theformalera import dtypes
from theformalera.core.algebra.equality import Comparison
from theformalera.core.algebra.finiteness import against_spec
from theformalera.core.chunks import names
from theformalera.core.chunks.proof import Prover
from theformalera.core.execute.effects import Effects, Execution
from theformalera.core.guesses import Solve
from theformalera.core.memory.access import Access, Kind, shared_loops
from theformalera.core.memory.scattered import by_some_entry
from theformalera.core.memory.state import Memory
from theformalera.core.memory.writers import is_reached, is_written, writing
from theformalera.core.obligations import blame
from theformalera.core.outcome import Gap, element
from theformalera.core.program.steps import Launch
from theformalera.core.program.tensors import Buffer, Formula, Role, Tensor, View
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints, values
from theformalera.core.terms.binders import PREVIOUS
from theformalera.core.terms.core import Index, Term, fresh, var
from theformalera.core.terms.intervals import pinned
from theformalera.core.terms.logic import (
    FALSE,
    TRUE,
    all_of,
    any_of,
    below,
    conjuncts,
    differ_in_a_constant,
    eq,
    not_,
    same,
)
from theformalera.core.terms.rewrite import replacing, substitution
from theformalera.core.terms.values import Value
from theformalera.core.triton.compiler import definition
from theformalera.errors import Place
from theformalera.results import Reason


def gaps(
    execution: Execution,
    expected: Mapping[str, Formula],
    approximations: dict[str, None],
    chunks: Prover | None = None,
) -> Iterator[Gap]:
    """Check the last version of each output. Side condition: every step is safe."""
    program, solve = execution.program, execution.guesses.solve
    for version in program.versions_before(len(program.steps)):
        tensor, step = version.tensor, program.steps[version.step]
        if tensor.role is not Role.OUTPUT:
            continue
        launches = [step] if isinstance(step, Launch) else program.launches
        place = definition(launches[-1].kernel) if launches else None
        wanted = partial(_factored, execution, expected[tensor.name], tensor)
        given = tensor, wanted, place, approximations, chunks
        if not isinstance(step, Launch):
            contents = partial(_factored, execution, execution.contents[version], tensor)
            found = list(Checker(solve, execution.context, *given).whole(contents))
        else:
            found = [
                gap
                for effects in execution.effects
                for buffer, view in step.writable
                if effects.step == version.step and view.after is tensor
                for gap in Checker(solve, effects.context, *given, effects).launch(
                    effects.memory, buffer, view
                )
            ]
        yield from (replace(gap, step=version.step) for gap in found)


def _factored(execution: Execution, formula: Formula, tensor: Tensor, index: Index) -> Value:
    value = execution.tables.formula(formula, tensor.shape)(index)
    execution.tables.note_value(value.term)
    return value.map(execution.reading.factored)


def _by_digits(guard: Term, index: Index, actual: Value) -> tuple[dict[Term, Term], Term, Value]:
    """A variable for each coordinate that is cut from a flat index, and the question over those.

    What holds for all their values holds for the true ones. It is asked in that way only if the
    value knows the flat index through them alone, so that nothing is lost.
    """
    cut = [i for i in index if i.op in ("div", "mod") and i.args[1].op != "const" and not i.names]
    flat = {v for i in cut for v in i.args[0].free if v.data.startswith(("program.", "lane."))}
    if len(cut) > 1:
        digits = {i: fresh("digit", i.lo, i.hi) for i in cut}
        change = replacing(digits)
        value = actual.map(replacing({**dict.fromkeys(conjuncts(guard), TRUE), **digits}))
        kept = [c for c in map(change, conjuncts(guard)) if flat.isdisjoint(c.free)]
        if flat and all(flat.isdisjoint(t.free) for t in (*value, *map(change, index))):
            return digits, all_of(*kept), value
    return {}, guard, actual


@dataclass
class Checker:
    """Compares one output with the spec."""

    solve: Solve
    context: Context
    tensor: Tensor
    expected: Formula
    place: Place | None
    approximations: dict[str, None] = field(default_factory=dict)
    chunks: Prover | None = None
    effects: Effects | None = None
    """Of the launch that wrote it, if one did."""

    @property
    def element(self) -> Index:
        """A generic index. The variables' own bounds only speed things up."""
        shape = self.tensor.shape
        return tuple(var(element(d).data, 0, max(size.hi - 1, 0)) for d, size in enumerate(shape))

    def checked(self, index: Index) -> Term:
        excused = FALSE if self.tensor.excused is None else self.tensor.excused(index)
        return all_of(self.tensor.has(index), not_(excused))

    def compare(
        self, guard: Term, index: Index, actual: Value, place: Place | None
    ) -> Iterator[Gap]:
        """Where the guard holds and the spec is not NaN, the value must be the spec's."""
        whole = all_of(guard, same(self.element, index))
        if known := pinned(guard):
            put, pins = substitution(known), [eq(*pair) for pair in known.items()]
            guard, index, actual = all_of(put(guard), *pins), (*map(put, index),), actual.map(put)
        digits, guard, actual = _by_digits(guard, index, actual)
        index = tuple(map(replacing(digits), index)) if digits else index
        # A mask that reads data takes the form that the same test in the spec will have.
        context = self.context.assume(*(c for c in conjuncts(guard) if not c.names))
        context = context.assume(*(context.simplify(c) for c in conjuncts(guard) if c.names))
        context = context.assume(
            *(c for c in conjuncts(self.checked(index)) if not context.plainly(c))
        )
        is_equal, obstacle = self._by_chunks(context, actual, index)
        if is_equal:
            return
        comparison, actual = Comparison(), actual if obstacle else actual.map(names.written_out)
        if obstacle:
            reason: Reason | None = Reason.MISMATCH
        elif self.tensor.unspecified:
            bad = actual.unusable if self.tensor.is_passed_on else actual.bad
            reason = None if context.proves(not_(bad), hard=True) else Reason.UNDEFINED
        else:
            reason = against_spec(comparison, context, actual, self.expected(index))
        self.approximations.update(comparison.approximations)
        if reason is not None:
            name = self.tensor.name
            message = {
                Reason.UNDEFINED: f"garbage, NaN or infinity may reach {name}",
                Reason.MISMATCH: f"{name} was not shown to equal the spec",
                Reason.INCOMPLETE: f"the spec may have no value for {name}",
            }[reason]
            where = all_of(context.formula, whole if digits else same(self.element, index))
            back = substitution({variable: digit for digit, variable in digits.items()})
            leads = tuple(back(all_of(where, lead)) for lead in (*comparison.leads, TRUE))
            recurs = PREVIOUS in actual.term.names
            usual = partial(self._advice, reason, context, actual, index, place)
            advice = (lambda: obstacle) if obstacle else usual
            yield Gap(reason, message, place, leads, output=name, advice=advice, recurs=recurs)

    def _by_chunks(self, context: Context, actual: Value, index: Index) -> tuple[bool, str]:
        """Whether the value is a chunked form of the spec's; if no other rule can help, why not."""
        if self.chunks is None or self.tensor.unspecified or not names.has_names(actual.term):
            return False, ""
        expected = self.expected(index)
        if not context.proves(not_(any_of(actual.unusable, expected.unusable)), hard=True):
            return False, ""
        terms = (values.to_real(x).term for x in (actual, expected))
        if (obstacle := self.chunks.obstacle(context, *terms)) is None:
            return True, ""
        return False, obstacle if self.chunks.is_chunked(actual.term) else ""

    def _advice(
        self, reason: Reason, context: Context, actual: Value, index: Index, place: Place | None
    ) -> str:
        if reason is Reason.INCOMPLETE:
            return "rule out with `requires` the inputs for which it has none"
        if reason is Reason.UNDEFINED:
            found = blame.source_of_garbage(self.effects, place) if self.effects else ""
            return found or blame.EARLIER
        loop = blame.open_loop(self.effects, actual.term) if self.effects else ""
        terms = (values.to_real(x).term for x in (actual, self.expected(index)))
        return loop or blame.difference(context, *terms)

    def whole(self, contents: Formula) -> Iterator[Gap]:
        return self.compare(TRUE, self.element, contents(self.element), self.place)

    def launch(self, memory: Memory, buffer: Buffer, view: View) -> Iterator[Gap]:
        """Each store that stands is right, and so is each element that none reaches."""
        writes = memory.writes(view)
        if any(access.kind is not Kind.STORE for access in writes):
            yield from self.whole(
                partial(self._unwrapped, buffer, memory.final(buffer, view, exact=False))
            )
            return
        places = [store.bare() for store in writes]
        for n, store in enumerate(writes):
            assert store.value is not None
            overwritten = self._overwritten(places[n], places[n + 1 :], places)
            stands = all_of(store.guard, not_(overwritten))
            yield from self.compare(stands, store.index, store.value, store.place)
        index = self.element
        missed = not_(self._covered(places, index))
        if missed is not FALSE:
            left = memory.initial(buffer, view, index)
            place = writes[-1].place if writes else self.place
            for gap in self.compare(missed, index, left, place):
                message = f"an element of {self.tensor.name} may never be written"
                ways = (all_of(store.guard, same(store.index, index)) for store in places)
                reach = any_of(not_(self.context.formula), *ways) if left.bad is TRUE else None
                leads = gap.leads[::-1]
                yield Gap(Reason.UNWRITTEN, message, place, leads, output=gap.output, reach=reach)

    def _unwrapped(self, buffer: Buffer, total: Formula, index: Index) -> Value:
        """A total that equals the spec has not wrapped if the spec's value fits the type."""
        if buffer.dtype in dtypes.FLOATS or self.tensor.unspecified:
            return total(index)
        lo, hi = dtypes.INTEGERS[buffer.dtype]
        return values.tainted(
            total(index), not_(below(self.expected(index).term - lo, hi - lo + 1))
        )

    def _covered(self, writes: list[Access], index: Index) -> Term:
        """A condition under which some store writes the element."""
        context, ways = self.context.assume(self.checked(index)), []
        for store in writes:
            for skip in range(2):
                way = context.simplify(
                    writing(self.solve, store, store.variables, index, context, skip).guard
                )
                if way not in ways:
                    if context.proves(way, hard=len(writes) == 1):
                        return TRUE
                    ways.append(way)
        if context.proves(any_of(*ways), hard=True):
            return TRUE
        # Where data picks the element there is no formula for its writer, only the question.
        picked = [store for store in writes if any(i.names for i in store.index)]
        return any_of(
            *ways,
            *(is_reached(self.solve, context, store, index) for store in writes if store.last),
            *(by_some_entry(self.solve, context, store, index) for store in picked),
            *(is_written(store, index) for store in picked),
        )

    def _overwritten(self, store: Access, following: list[Access], writes: list[Access]) -> Term:
        """A condition under which the same program later stores to the same element."""
        context, ways = self.context.assume(store.guard), []
        later: list[tuple[Access, int, dict[Term, Term]]]
        near = (other for other in following if not differ_in_a_constant(store.index, other.index))
        later = [(other, shared_loops(store, other), {}) for other in near]
        for other in writes:
            for depth, counter in enumerate(store.counters[: shared_loops(store, other)]):
                if other is not store or all(counter not in i.free for i in store.index):
                    later.append((other, depth + 1, {counter: counter + ints.ONE}))
        for other, depth, step in later:
            own = (*other.counters[depth:], *other.lanes)
            way = writing(self.solve, other.at(step), own, store.index, context).guard
            if not context.proves(not_(way)):
                ways.append(way)
        return any_of(*ways)
