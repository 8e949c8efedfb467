"""Finds the integers that pass through floats, and may not come back as over the reals."""

from __future__ import annotations

from collections.abc import Iterator

from theformalera import dtypes
from theformalera.core.floats.analysis import Analysis
from theformalera.core.floats.functions import EXPONENTIALS, ROUNDINGS
from theformalera.core.floats.graph import Node
from theformalera.core.floats.lanes import lane
from theformalera.core.floats.uses import Use
from theformalera.core.loops.summary import is_settled
from theformalera.core.outcome import Gap
from theformalera.core.terms import reals
from theformalera.core.terms.core import Sort
from theformalera.core.terms.logic import TRUE, all_of, conjuncts, eq, not_, within
from theformalera.core.terms.words import has_hash
from theformalera.results import Reason

_COPYING = {"move", "shuffle", "convert", "join", "select", "state", "result", "read"}
_COPYING |= {"max", "min", "reduce_max", "reduce_min"}
_WHOLE = ("to_float", "convert", "add", "sub", "mul", "reduce_sum", "scan_sum", "dot")
_MAGNIFYING = (*EXPONENTIALS, "sin", "cos")
"""These turn a small relative error of a large operand into a large one."""


def _as_float(operand: Node, user: Node) -> bool:
    return bool(user.dtype)


def _copies(operand: Node, user: Node) -> bool:
    return bool(user.dtype) and user.kind in _COPYING


def _is_data(node: Node) -> bool:
    """Whether it is a float that the launch is given, and no formula of integers alone."""
    if node.kind == "argument":
        return any(v.sort is Sort.REAL for v in node.value.term.free)
    return node.kind == "read" and node.value.term.op != "real"


def _rounds_integers(analysis: Analysis, node: Node) -> bool:
    """Whether its result over the reals is an integer, which its type may not hold."""
    whole = node.kind in _WHOLE and all(analysis.of(x).grain >= 1 for x in node.operands)
    return whole and analysis.of(node).rounds


def _rounds(analysis: Analysis, node: Node) -> bool:
    found = analysis.of(node)
    return found.rounds or (found.lost and not any(analysis.of(x).lost for x in node.operands))


def gaps(analysis: Analysis) -> Iterator[Gap]:
    """Rounding is harmless where only the relative error matters, as when a sum is divided by N."""
    graph = analysis.graph
    used = [node for node in graph.nodes if node in analysis.uses]
    floats = [node for node in used if node.dtype]
    data = graph.spread(filter(_is_data, floats), _as_float)
    sized = (n for n in floats if n.kind == "argument" and n.value.term.free and n not in data)
    counted = graph.spread([*(n for n in floats if n.kind == "to_float"), *sized], _as_float)
    integral = [n for n in floats if n in counted and _rounds_integers(analysis, n)]
    rounded = graph.spread(
        [*integral, *(n for n in floats if n not in data and _rounds(analysis, n))],
        lambda x, user: _copies(x, user) or (bool(user.dtype) and user not in data),
    )
    narrowed = [node for node in integral if dtypes.BYTES[node.dtype] <= 2]
    blurred = graph.spread(
        narrowed, lambda x, user: bool(user.dtype) and (user.kind != "div" or x is user.operands[0])
    )
    found: dict[Node, str] = {}
    for node in used:
        suspects = [x for x in node.operands if x in rounded and x in counted]
        if suspects and (use := _returning(analysis, node, data)):
            found.setdefault(rounded[suspects[0]], use)
        elif node.kind in _MAGNIFYING and node in blurred:
            found.setdefault(blurred[node], f"reaches {node.kind}")
    copied = graph.spread(narrowed, _copies)
    for node in (store.node for store in graph.stores):
        if node in copied and dtypes.BYTES[node.dtype] > 2:
            found.setdefault(copied[node], f"is stored as {node.dtype}")
    for node, use in found.items():
        yield _gap(analysis, node, use)


def _returning(analysis: Analysis, node: Node, data: dict[Node, Node]) -> str | None:
    """How an operation on rounded integers shows the rounding in full."""
    if node.kind == "to_int" or node.kind in ROUNDINGS or node.is_bits:
        return "is made an integer again"
    if any(operand in data for operand in node.operands):
        return None
    if node.kind == "compare" and not analysis.of(node).exact:
        # A hash is as unlikely as an input to lie within a rounding of the other side.
        return None if has_hash(node.value.term) else "is compared"
    if node.kind == "sub":
        # A sum of products is taken to be a measurement, which its spec rounds as well.
        sides = [x.node for x in lane(node).operands]
        terms = [x.value.term for x in sides]
        if all(t.op == "real" and "real" not in t.args[0].names for t in terms):
            return "is subtracted from another"
    return None


def _gap(analysis: Analysis, node: Node, use: str) -> Gap:
    term, limit = node.value.term, 2 ** dtypes.FORMATS[node.dtype].digits
    message, condition = f"a value computed from integers may round in {node.dtype}", TRUE
    if _rounds_integers(analysis, node):
        message = f"an integer may be past {limit}, where {node.dtype} rounds it"
        condition = reals.lt(reals.const(limit), reals.absolute(term))
        if term.op == "real":
            condition = all_of(not_(within(term.args[0], -limit, limit)), eq(term.args[0] % 2, 1))
    used = analysis.uses.get(node, Use()).condition
    parts = conjuncts(all_of(analysis.graph.effects.condition, node.scope.path, used, condition))
    lead = all_of(*filter(is_settled, parts))
    step = analysis.graph.effects.step
    return Gap(Reason.PRECISION, f"{message}, and then {use}", node.scope.place, (lead,), step)
