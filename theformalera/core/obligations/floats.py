"""What must hold in floats beyond the proof over the reals: exact integers, and `range`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf

from theformalera import dtypes
from theformalera.core.execute.effects import Execution
from theformalera.core.floats import integers, ranges
from theformalera.core.floats.analysis import Analysis
from theformalera.core.floats.functions import ROUNDINGS
from theformalera.core.floats.graph import Graph, Node
from theformalera.core.floats.program import Flow
from theformalera.core.outcome import Gap, Hazard, HazardKind
from theformalera.core.program.tensors import Role
from theformalera.core.triton.ir import Op
from theformalera.results import Reason

Unsafe = Callable[[Execution], list[Gap]]
"""Runs a program, and gives the gaps of the obligations that need no spec."""
_UNROUNDED = ("to_int", "move", "neg", "abs", "max", "min", *ROUNDINGS)


def check(execution: Execution, unsafe: Unsafe) -> tuple[list[Gap], tuple[Hazard, ...]]:
    """The gaps, and why `range` is not proved. Side condition: the values are proved."""
    graphs = [Graph(effects) for effects in execution.effects]
    flow = Flow(execution, graphs, ordinary=True)
    outputs = (t for t in execution.program.tensors.values() if t.role is Role.OUTPUT)
    # With no value to match, a rounding matters only if it may steer the program.
    matters = flow.steered or not all(tensor.unspecified for tensor in outputs)
    gaps = [
        gap
        for analysis in flow.analyses
        if matters
        for gap in (*integers.gaps(analysis), *_vanished(analysis, flow))
    ]
    nodes = (node for graph in graphs for node in graph.nodes)
    if not gaps and any(node.kind == "to_int" or node.is_bits for node in nodes):
        gaps += _misplaced(execution, Flow(execution, graphs, ordinary=False), unsafe)
    return gaps, tuple(flow.hazards)


def _vanished(analysis: Analysis, flow: Flow) -> Iterator[Gap]:
    """A literal that becomes 0 or 1 in its type, where a divisor or a logarithm may then be 0."""
    graph, of = analysis.graph, analysis.of

    def held(node: Node) -> float:
        return dtypes.FORMATS[node.dtype].nearest(float(node.value.term.data))

    casts = (n for n in analysis.uses if n.kind == "convert" and n.value.term.op == "const")
    lost = (n for n in casts if abs(n.value.term.data) not in (0, 1) and abs(held(n)) in (0, 1))
    for node, literal in graph.spread(lost).items():
        hazard = of(node).blame if node in analysis.uses else None
        if hazard and hazard.kind is HazardKind.UNDERFLOW and hazard in flow.hazards:
            if any(of(x).lost for x in node.operands):
                continue
            becomes = f"{float(literal.value.term.data):g} becomes {held(literal):g}"
            message = f"{becomes} in {literal.dtype}, so {hazard.message}"
            yield Gap(Reason.PRECISION, message, literal.scope.place, step=graph.effects.step)


def _misplaced(execution: Execution, flow: Flow, unsafe: Unsafe) -> Iterator[Gap]:
    """Prove safety again, with any value of its range in place of each float that has rounded."""
    bounds: dict[Op, ranges.Range] = {}
    places = []
    for analysis in flow.analyses if flow.steered else ():
        casts = [n for n in analysis.uses if n.kind == "to_int" and not analysis.of(n).exact]
        rounded = {source for cast in casts for source in _last_rounded(analysis, cast)}
        bits = (n for n in analysis.uses if n.is_bits and not analysis.of(n).exact)
        places += [cast.scope.place for cast in (*casts, *bits)]
        for op, nodes in analysis.graph.made_by.items():
            if not rounded.isdisjoint(nodes):
                floats = (n.operands[0] if n.kind == "to_int" else n for n in nodes)
                found = map(analysis.of, floats)
                bounds[op] = ranges.join(bounds.get(op, ranges.EMPTY), *found)
    if places:
        blurred = {op: (x.lo, x.hi) if not x.empty else (-inf, inf) for op, x in bounds.items()}
        reading = replace(execution.reading, blurred=blurred, rounded=True)
        again = Execution(execution.program, reading, execution.guesses)
        for gap in unsafe(again)[:1]:
            message = f"once the float that is made an integer has rounded, {gap.message}"
            yield Gap(Reason.PRECISION, message, gap.place or places[0], step=gap.step)


def _last_rounded(analysis: Analysis, node: Node) -> Iterator[Node]:
    """The values from which this one follows alike in floats and over the reals."""
    if analysis.of(node).exact:
        return
    widens = node.kind == "convert" and not analysis.of(node).rounds
    if (node.kind in _UNROUNDED or widens) and all(
        x.op or analysis.of(x).exact for x in node.operands
    ):
        for operand in node.operands:
            yield from _last_rounded(analysis, operand)
    else:
        yield node
