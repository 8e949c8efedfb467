"""Says where to look when an output was not shown to be right. No verdict rests on any of it."""

from __future__ import annotations

import re

from theformalera.core.algebra.indices import Range, canonical
from theformalera.core.algebra.normal import tidy
from theformalera.core.execute.effects import Effects
from theformalera.core.floats.graph import Graph, Node
from theformalera.core.floats.uses import Use, uses
from theformalera.core.program.sizes import unwrapped
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, reals
from theformalera.core.terms.core import Sort, Term, subterms
from theformalera.core.terms.logic import FALSE, not_
from theformalera.core.terms.rewrite import close, defining, opened, rewriter
from theformalera.core.terms.show import show
from theformalera.errors import Place

_WIDTH, _DEPTH = 100, 8
_PARTS = ("app", "exp", "log", "fn", "sum", "top", "larger")
_MOST_NODES = 200
_SOURCES = {
    **dict.fromkeys(("div", "rcp"), "the division{}, whose divisor may be 0"),
    **dict.fromkeys(("sqrt", "rsqrt"), "the root{}, whose operand may be out of its domain"),
    **dict.fromkeys(("log", "log2", "log10", "log1p"), "the logarithm{}, of what may be below 0"),
    **dict.fromkeys(("add", "sub"), "the sum or difference{}, where two infinities may meet"),
    **dict.fromkeys(("mul", "dot", "fma"), "the product{}, of what may be infinite"),
    "read": "the load{}, which may read a lane with no `other`, padding or an unwritten entry",
    "to_float": "the integer that is cast{}, which may have wrapped",
    "state": "what the loop{} carries: it may have no summary, as a sum or a maximum would",
    "to_int": "the cast{}, of a float that may not fit",
}


EARLIER = (
    "it is made from what an earlier launch left, so look first for an entry that no store there "
    "was shown to write, or claim that launch by itself"
)


def _line(place: Place | None) -> str:
    return f" at line {place.line}" if place else ""


def source_of_garbage(effects: Effects, store: Place | None) -> str:
    """The first operation behind a store that is not shown to keep usable operands usable."""
    graph = Graph(effects)
    used = uses(graph)

    def may_be_bad(node: Node) -> bool:
        # What a loop carries is judged by where it comes from.
        carried = {name: lambda _: FALSE for name in node.value.bad.names if name.endswith(".bad")}
        flag = defining(carried)(node.value.bad)
        context = node.scope.context.assume(used.get(node, Use()).condition)
        return not context.proves(not_(flag))

    behind = [item.node for item in graph.stores if item.scope.place == store]
    for node in behind:
        behind += [x for x in node.operands if x.value.bad is not FALSE and x not in behind]
    for node in sorted(behind, key=lambda node: node.number)[:_MOST_NODES]:
        if may_be_bad(node):
            plain = f"the {node.op.name if node.op else 'value'}{{}}, whose result may be undefined"
            what = _SOURCES.get(node.kind, plain).format(_line(node.scope.place))
            return f"look first at {what}"
    return ""


def open_loop(effects: Effects, stored: Term) -> str:
    """The loop whose recurrence stands in a stored value as it was written."""
    loops = effects.memory.ledger.open_loops
    if not loops or binders.PREVIOUS not in stored.names:
        return ""
    return f"the loop{_line(loops[-1])} got no closed form, so the spec must take the same steps"


def difference(context: Context, actual: Term, expected: Term) -> str:
    """The smallest parts in which two reals differ, once what they share is taken off."""

    def by_indices(term: Term) -> Term:
        if term.op != "top":
            return term
        variables, (guard, body) = opened(term)
        item = canonical(context, Range(variables, guard, body))
        return close("top", item.variables, (item.guard, item.body)) if item.variables else term

    terms = map(rewriter(by_indices, lambda term: bool(term.height)), (actual, expected))
    a, b = (x if (plain := tidy(context, x)) is None else plain for x in terms)
    mine, theirs = _unshared(a, b), _unshared(b, a)
    if mine is not None and theirs is not None:
        a, b = mine, theirs
    while (inner := _differing_operands(a, b)) is not None:
        a, b = inner
    return "" if a is b else f"the kernel has `{_text(a)}` where the spec has `{_text(b)}`"


def _unshared(term: Term, other: Term) -> Term | None:
    """The simplest entry, function or reduction that only the first has."""

    def parts(root: Term) -> dict[str, Term]:
        found = (t for t in subterms(root) if t.sort is Sort.REAL and t.op in _PARTS and t.free)
        return {re.sub(r"%\d+", "%", show(t, _DEPTH)): t for t in found}

    mine, theirs = parts(term), parts(other)
    own = min((text for text in mine if text not in theirs), key=len, default=None)
    return None if own is None else mine[own]


def _differing_operands(a: Term, b: Term) -> tuple[Term, Term] | None:
    for op, join in (("add", reals.add), ("mul", reals.mul)):
        xs, ys = (t.args if t.op == op else (t,) for t in (a, b))
        if op in (a.op, b.op) and a is not b and not set(xs).isdisjoint(ys):
            rest = join(*(x for x in xs if x not in ys)), join(*(y for y in ys if y not in xs))
            return None if rest == (a, b) else rest
    if a.op != b.op or a.op in ("add", "mul", "app", "exp") or a.data != b.data:
        return None
    pairs = [(x, y) for x, y in zip(a.args, b.args, strict=True) if x is not y]
    return pairs[0] if len(pairs) == 1 and pairs[0][0].sort is Sort.REAL else None


def _text(term: Term) -> str:
    shown = (show(unwrapped(term), depth) for depth in range(_DEPTH, 0, -1))
    text = next((text for text in shown if len(text) <= 2 * _WIDTH), "...")
    for pattern, plain in (
        (r"%(\d+)", r"j\1"),
        (r"program\.(\d)", r"pid\1"),
        (r"(lane|element)\.(\d)", r"\1\2"),
        (r"#\d+", ""),
    ):
        text = re.sub(pattern, plain, text)
    return text if len(text) <= _WIDTH else f"{text[: _WIDTH - 3]}..."
