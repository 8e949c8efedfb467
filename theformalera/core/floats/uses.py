"""Which lanes of each value are used. What a discarded lane holds does not matter."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from theformalera.core.floats.graph import POINTWISE, Graph, Node
from theformalera.core.program.tensors import Role
from theformalera.core.terms.core import Term
from theformalera.core.terms.logic import TRUE, all_of, any_of, not_

_GIVEN = (Role.INPUT, Role.TABLE)
Test = tuple[Node, bool]
"""A comparison of floats, and its outcome."""


class Use(NamedTuple):
    """What is so in each lane that is used."""

    condition: Term = TRUE
    """Of integers that no float decides."""
    tests: frozenset[Test] = frozenset()


def tests_of(condition: Node, outcome: bool) -> Iterator[Test]:
    if condition.kind == "compare":
        yield condition, outcome
    elif condition.kind == "and" and outcome:
        for part in condition.operands:
            yield from tests_of(part, True)


def uses(graph: Graph) -> dict[Node, Use]:
    """A value that nothing uses is left out. All that a comparison rests on has no tests."""
    decided = graph.spread(n for n in graph.nodes if n.dtype or _may_be_computed(n))
    found: dict[Node, Use] = {}

    def note(node: Node, use: Use) -> None:
        old = found.get(node, use)
        found[node] = Use(any_of(old.condition, use.condition), old.tests & use.tests)

    def when(use: Use, condition: Node, outcome: bool) -> Use:
        term = condition.value.term if outcome else not_(condition.value.term)
        term = TRUE if condition in decided else term
        return Use(all_of(use.condition, term), use.tests.union(tests_of(condition, outcome)))

    for node, _ in graph.steering:
        note(node, Use())
    for store in graph.stores:
        note(store.node, Use(when(Use(), store.mask, True).condition) if store.mask else Use())
    for node in graph.nodes:
        if node.kind == "state":
            note(node.operands[1], Use())
    for node in reversed(graph.nodes):
        if (use := found.get(node)) is None:
            continue
        if node.kind == "select":
            condition, a, b = node.operands
            note(condition, Use())
            note(a, when(use, condition, True))
            note(b, when(use, condition, False))
        elif node.kind != "read":
            for operand in node.operands:
                note(operand, use if node.kind in POINTWISE else Use())
    return found


def _may_be_computed(node: Node) -> bool:
    """Whether a load of integers may see what a launch has stored."""
    if node.kind != "read":
        return False
    tensors = (t for b in node.data for view in b.views for t in (view.before, view.after) if t)
    return "real" in node.value.term.names or any(t.role not in _GIVEN for t in tensors)
