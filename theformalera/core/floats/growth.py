"""Bounds a value that a loop keeps adding to, by how much one step can add."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

from theformalera import dtypes
from theformalera.core.floats.graph import Graph, Node
from theformalera.core.floats.ranges import Range

Line = tuple[float, float]
"""`(a, b)`: no lane is larger than `a` times the state's largest, plus `b`."""
_KEEPING = ("move", "shuffle", "neg", "abs", "join", "max", "min", "select")


def largest(graph: Graph, state: Node, of: Callable[[Node], Range]) -> float:
    """A bound on a state's size. Side condition: each other value is within its range."""
    return _after(graph, state, (0.0, of(state.operands[0]).size), of)[1]


def _after(graph: Graph, state: Node, first: Line, of: Callable[[Node], Range]) -> Line:
    a, b = _step(graph, state, of)
    trips = min(state.counter.hi + 1, 2**64)
    if not a:
        return first[0], max(first[1], b)
    exponent = trips * math.log(max(a, 1.0))
    if exponent > 100:
        return 0.0, math.inf
    factor = math.exp(exponent)
    return first[0] * factor, (first[1] + trips * b) * factor * (1 + 2.0**-40)


def _step(graph: Graph, state: Node, of: Callable[[Node], Range]) -> Line:
    """Rounding to nearest adds no more to a sum than its smaller operand's size."""
    counter = state.counter
    carrying = graph.spread([state], lambda _, user: counter in user.scope.counters)

    @cache
    def line(node: Node) -> Line:
        if node is state:
            return 1.0, 0.0
        own = 0.0, of(node).size
        if node not in carrying or not node.dtype:
            return own
        slack = 1 + 2.0 ** -dtypes.FORMATS[node.dtype].digits
        operands = node.operands[node.kind == "select" :]
        if node.kind == "result":
            inner = operands[0]
            return _after(graph, inner, line(inner.operands[0]), of)
        if node.kind in _KEEPING or (node.kind == "convert" and not of(node).rounds):
            lines = [line(operand) for operand in operands]
            return max(a for a, _ in lines), max(b for _, b in lines)
        if node.kind == "convert" and node.dtype not in dtypes.FP8:
            a, b = line(operands[0])
            return a * slack, b * slack + dtypes.FORMATS[node.dtype].least
        if node.kind in ("add", "sub"):
            return added(line(operands[0]), line(operands[1]), slack)
        if node.kind == "mul":
            return scaled(operands[0], operands[1], slack)
        if node.kind == "fma":
            a, b = added(scaled(operands[0], operands[1], slack), line(operands[2]), slack)
            return a * slack, b * slack
        if node.kind == "dot":
            terms = 2 * operands[0].type.shape[-1] * of(operands[0]).size * of(operands[1]).size
            return added(line(operands[2]), (0.0, terms), slack)
        return own

    def added(x: Line, y: Line, slack: float) -> Line:
        x, y = max(x, y), min(x, y)
        return ((x[0] + y[0]) * slack, (x[1] + y[1]) * slack) if y[0] else (x[0], x[1] + 2 * y[1])

    def scaled(x: Node, y: Node, slack: float) -> Line:
        x, y = (x, y) if line(x)[0] else (y, x)
        factor = 1.0 if of(y).size <= 1 else of(y).size * slack
        a, b = line(x)
        return (a * factor, b * factor) if factor < math.inf else (0.0, math.inf)

    return line(state.operands[1])
