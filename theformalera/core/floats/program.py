"""Follows floats through the steps of a program, from its inputs to its outputs."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache, partial

from theformalera import dtypes
from theformalera.core.execute.effects import Execution
from theformalera.core.floats import inputs, ranges
from theformalera.core.floats.analysis import Analysis, blamed, literal
from theformalera.core.floats.graph import Graph, Node, Store
from theformalera.core.floats.ranges import EMPTY, Range, held, join, point
from theformalera.core.outcome import Hazard, HazardKind
from theformalera.core.program.steps import Scalar, TorchStep
from theformalera.core.program.tensors import Buffer, Formula, Role, Tensor
from theformalera.core.terms.core import Sort, Term, var
from theformalera.core.terms.logic import TRUE
from theformalera.core.torch.trace import trace_step
from theformalera.errors import Place

_GIVEN = (Role.INPUT, Role.TABLE, Role.DERIVED)


class Flow:
    """The analyses of all launches, for inputs of `ordinary` size or else for all finite ones."""

    def __init__(self, execution: Execution, graphs: list[Graph], ordinary: bool) -> None:
        self._execution, self._program, self._ordinary = execution, execution.program, ordinary
        self._written: dict[Tensor, Range] = {}
        self._input = cache(self._initial)
        self.analyses: list[Analysis] = []
        self.hazards: dict[Hazard, None] = {}
        self.steered: list[Place | None] = []
        """Where rounding may change an address, a mask or a branch."""
        for number, step in enumerate(self._program.steps):
            if isinstance(step, TorchStep):
                self._torch_step(step)
            else:
                self._launch([graph for graph in graphs if graph.effects.step == number])

    def _launch(self, graphs: list[Graph]) -> None:
        soft = self._execution.reading.soft_masks
        analyses = [Analysis(graph, partial(self._given, graph), soft) for graph in graphs]
        self.analyses += analyses
        for analysis in analyses:
            for node, scope in analysis.graph.steering:
                if not (found := analysis.of(node)).exact:
                    message = "rounding may change an address, a mask or a branch"
                    self.hazards[
                        found.blame or Hazard(HazardKind.UNBOUNDED, message, scope.place)
                    ] = None
                    self.steered.append(scope.place)
        stored = [(s, self._stored(a, s)) for a in analyses for s in a.graph.stores]
        for store, found in stored:
            for view in (view for buffer in store.buffers for view in buffer.views):
                for tensor in filter(None, (view.after, view.after and view.before)):
                    self._write(tensor, join(self._written.get(tensor, EMPTY), found), found)

    def _stored(self, analysis: Analysis, store: Store) -> Range:
        found, dtype = analysis.of(store.node), store.node.dtype
        if not dtype and any(buffer.dtype in dtypes.FLOATS for buffer in store.buffers):
            message = "a float is stored as its bits"
            return ranges.lost(Hazard(HazardKind.UNBOUNDED, message, store.scope.place))
        if not (store.adds and dtype) or found.lost:
            return found
        graph = analysis.graph
        rivals = [s for s in graph.stores if not set(s.buffers).isdisjoint(store.buffers)]
        terms = join(*(analysis.of(s.node) for s in rivals), *map(self._buffer, store.buffers))
        each = (
            math.prod([*s.node.type.shape, *(k.hi + 1 for k in s.scope.counters)]) for s in rivals
        )
        count = 1 + sum(each) * math.prod(min(size.hi, 2**31) for size in graph.effects.launch.axes)

        def summed() -> Range:
            # Each addition adds no more than twice its operand's size.
            most = ranges.cancelling(ranges.repeated(terms, 2 * min(count, 2**64)), dtype)
            return held(join(most, terms), dtype)

        return terms if terms.lost else blamed(summed, [terms], dtype, store.scope.place)

    def _write(self, tensor: Tensor, contents: Range, new: Range) -> None:
        """An output may overflow if its value is too large for its own type."""
        self._written[tensor] = contents
        if tensor.role is Role.OUTPUT and new.blame:
            form = dtypes.FORMATS.get(tensor.dtype)
            if new.lost or form is None or new.past < form.largest / 2:
                self.hazards[new.blame] = None

    def _torch_step(self, step: TorchStep) -> None:
        tensors = self._program.tensors
        # What a launch has written is known by its range, and may be -inf.
        opaque = dict(tensors) | {
            t.name: replace(t, formula=None, minus_inf=self._contents(t).minus_inf)
            for t in self._written
        }
        outputs = trace_step(self._program, step, opaque).outputs.items()
        found = {tensors[name]: self._formula(tensors[name], read) for name, read in outputs}
        for tensor, contents in found.items():
            self._write(tensor, contents, contents)

    def _formula(self, tensor: Tensor, read: Formula) -> Range:
        value = read(_any_entry(tensor))
        names = value.term.names
        sources = {t: found for t, found in self._written.items() if t.name in names}
        if spoilt := next((found for found in sources.values() if found.lost), None):
            return spoilt
        drifts = any(t.sort is Sort.INT and not found.exact for t, found in sources.items())
        if tensor.sort is not Sort.REAL:
            return Range(exact=not drifts and "real" not in names)
        if drifts or any(found.plus_inf for found in sources.values()):
            return ranges.lost(Hazard(HazardKind.UNBOUNDED, inputs.UNBOUNDED, None))
        if value.bad is TRUE:
            return EMPTY
        formulas = inputs.Formulas(self._unknown)
        return blamed(lambda: formulas.value(value, tensor.dtype), [], tensor.dtype, None)

    def _unknown(self, term: Term) -> Range:
        if term.op == "var":
            return inputs.of_input(self._execution.context, term, "fp32", self._ordinary)
        if term.data not in self._program.tensors:
            raise ranges.Trouble(HazardKind.UNBOUNDED, inputs.UNBOUNDED)
        return self._contents(self._program.tensors[term.data])

    def _contents(self, tensor: Tensor) -> Range:
        return join(self._input(tensor), self._written.get(tensor, EMPTY))

    def _initial(self, tensor: Tensor) -> Range:
        if tensor.role not in _GIVEN:
            return EMPTY
        if tensor.formula is not None:
            return self._formula(tensor, tensor.formula)
        if tensor.sort is not Sort.REAL:
            return EMPTY
        index = _any_entry(tensor)
        context = self._execution.context.assume(tensor.has(index))
        found = inputs.of_input(context, tensor.at(index), tensor.dtype, self._ordinary)
        return found._replace(minus_inf=tensor.minus_inf)

    def _buffer(self, buffer: Buffer) -> Range:
        tensors = (t for view in buffer.views for t in (view.before, view.after) if t)
        zeros = buffer.zeros and buffer.dtype in dtypes.FLOATS
        return join(point(0) if zeros else EMPTY, *map(self._contents, tensors))

    def _given(self, graph: Graph, node: Node) -> Range:
        if node.kind == "read":
            if node.dtype and any(buffer.dtype not in dtypes.FLOATS for buffer in node.data):
                message = "a float is loaded from integers"
                return ranges.lost(Hazard(HazardKind.UNBOUNDED, message, node.scope.place))
            return join(*map(self._buffer, node.data))
        argument = graph.effects.launch.arguments[node.data]
        if not node.dtype or not isinstance(argument, Scalar) or argument.value is None:
            return EMPTY

        def passed() -> Range:
            if isinstance(argument.value, float):
                return held(literal(node, argument.value), node.dtype)
            return inputs.Formulas(self._unknown).value(node.value, node.dtype)

        return blamed(passed, [], node.dtype, node.scope.place)


def _any_entry(tensor: Tensor) -> tuple[Term, ...]:
    return tuple(var(f"any.{d}", 0, max(size.hi - 1, 0)) for d, size in enumerate(tensor.shape))
