"""Cuts a trace where its launches have computed a value that the reference computes too.

Each piece is a small claim of its own. Pieces recur from route to route, so the configs of
different launches add up instead of multiplying, and no formula is deeper than one piece.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import replace

from theformalera.claims.functions import graph, views
from theformalera.claims.functions.graph import Expr, Given, Written, nodes
from theformalera.claims.functions.result_strides import is_pointwise
from theformalera.claims.functions.traces import LEFT, Check, Gives, Launched, Pointed, Trace
from theformalera.core.terms import ints

_MOST_CANDIDATES = 5
_PLAIN = (views.reshaped, views.permuted, views.expanded, views.stripped, graph.converted)
_NAMES: dict[Expr, Expr] = {}


def _read(launches: Iterable[Launched]) -> list[Expr]:
    return [
        x.memory.contents for one in launches for _, x in one.arguments if isinstance(x, Pointed)
    ]


def roots(trace: Trace) -> list[Expr]:
    """What its launches are given, and both sides of its checks."""
    sides = (x for check in trace.checks for x in (check.actual, check.expected) if x)
    return [*_read(trace.launches), *sides]


def rewritten(trace: Trace, new: Mapping[Expr, Expr]) -> Trace:
    known = graph.rewritten(roots(trace), new)

    def launch(old: Launched) -> Launched:
        arguments = (
            (n, x._replace(memory=x.memory._replace(contents=known[x.memory.contents])))
            if isinstance(x, Pointed)
            else (n, x)
            for n, x in old.arguments
        )
        return replace(old, arguments=tuple(arguments))

    checks = (
        c._replace(actual=known[c.actual], expected=c.expected and known[c.expected])
        for c in trace.checks
    )
    kept = tuple(check for check in checks if check.actual is not check.expected)
    return replace(trace, launches=tuple(map(launch, trace.launches)), checks=kept)


def bare(trace: Trace) -> Trace:
    """Without what only tells one path from another."""
    return replace(trace, instructions=(), state=(), shapes=(), gives=Gives(), other_picks=None)


def trimmed(trace: Trace, weights: Container[str]) -> Trace:
    """Without the weights that it does not read, of which a deep network has hundreds."""
    used = {getattr(leaf.function, "name", None) for x in roots(trace) for leaf in x.leaves}
    kept = (x for x in trace.inputs if x.name in used or x.name not in weights)
    return replace(trace, inputs=tuple(kept))


def is_heavy(x: Expr) -> bool:
    name = getattr(x.function, "__name__", "").strip("_")
    return bool(x.operands) and x.function not in _PLAIN and not is_pointwise(name)


def carried(trace: Trace, count: int) -> list[Expr]:
    """What the first `count` launches leave that is used afterwards."""
    later = (*_read(trace.launches[count:]), *(check.actual for check in trace.checks))
    leaves = dict.fromkeys(leaf for x in later for leaf in x.leaves)
    return [x for x in leaves if isinstance(x.function, Written) and x.function.launch < count]


def candidates(trace: Trace, count: int) -> Iterator[tuple[Expr, Expr, Expr]]:
    """Guess what the first `count` launches compute: the leaf, and the reference's value for it.

    That value comes as it is, and then in the leaf's shape and type.
    """
    leaves = carried(trace, count)
    if len(leaves) != 1:
        return
    left, wanted = leaves[0], [check.expected for check in trace.checks if check.expected]
    if count == len(trace.launches) and not any(
        map(is_heavy, nodes(c.actual for c in trace.checks))
    ):
        return
    read = nodes(_read(trace.launches[:count]))
    given = {x for x in read if isinstance(x.function, Given)}
    every = nodes(wanted)
    alike = [
        x
        for x in every
        if ints.product(x.sizes) is ints.product(left.sizes) and x.dtype.is_floating_point
        if set(x.leaves) <= given and x.operands and x.function not in _PLAIN and x not in read
    ]
    most = max((len(x.leaves) for x in alike), default=0)
    # A fused kernel tends to stop just before the next reduction, or just after its own.
    feeding = {y for x in every if is_heavy(x) or x.function in _PLAIN for y in x.operands}
    alike.reverse()  # Of equals, the latest comes first.
    ranked = sorted(alike, key=lambda x: (len(x.leaves) < most, x not in feeding, not is_heavy(x)))
    for x in ranked[:_MOST_CANDIDATES] if left.dtype.is_floating_point else ():
        shaped = x if x.sizes == left.sizes else views.reshaping(left.sizes).of(x)
        yield left, x, graph.cast(shaped, left.dtype)


def head(trace: Trace, count: int, values: Mapping[Expr, Expr | None]) -> Trace:
    """The claim that the first `count` launches leave these values. None is any but garbage."""
    checks = (Check("result", LEFT, left, value) for left, value in values.items())
    return replace(trace, launches=trace.launches[:count], checks=tuple(checks))


def tail(trace: Trace, count: int, values: Mapping[Expr, Expr]) -> Trace:
    """What is left to show, given that claim."""
    rest = replace(trace, launches=trace.launches[count:])
    leaves = nodes([*_read(rest.launches), *(check.actual for check in rest.checks)])
    moved = {
        x: graph.expr(Written(x.function.launch - count, x.function.storage), (), x.sizes, x.dtype)
        for x in leaves
        if isinstance(x.function, Written)
    }
    return rewritten(rest, {**moved, **values})


def computed(left: Expr, before: int) -> Expr:
    """A free input for what a launch leaves. `before` launches have already been cut off."""
    assert isinstance(left.function, Written)
    name = f"{left.function.storage}_left_by_{before + left.function.launch + 1}"
    return graph.expr(Given(name, is_computed=True), (), left.sizes, left.dtype)


def named(x: Expr) -> Expr:
    """A free input to stand for it."""
    if x not in _NAMES:
        _NAMES[x] = graph.expr(Given(f"shared_{len(_NAMES) + 1}"), (), x.sizes, x.dtype)
    return _NAMES[x]


def generalised(trace: Trace, is_finite: Callable[[Expr], bool]) -> Trace:
    """Put a free input in place of each heavy value that both sides start from.

    Side condition: the value is always finite, as a free input is. What then holds, held before.
    """
    own = nodes([*_read(trace.launches), *(check.actual for check in trace.checks)])
    others = nodes(check.expected for check in trace.checks if check.expected)
    free: dict[Expr, Expr] = {}
    known: dict[Expr, Expr] = {}
    deep: set[Expr] = set()
    for x in own:
        if x not in others:
            continue
        known[x] = graph.changed(x, known.__getitem__) if free else x
        if is_heavy(x) or not deep.isdisjoint(x.operands):
            deep.add(x)
            is_fit = x.dtype.is_floating_point and x.function not in _PLAIN and not x.is_launched
            if is_fit and is_finite(known[x]):
                known[x] = free[x] = named(x)
    return rewritten(trace, free) if free else trace
