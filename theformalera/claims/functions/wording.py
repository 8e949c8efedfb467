"""What reports say of a function claim."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from theformalera.annotation import Literal
from theformalera.claims.annotated.sources import plain_data
from theformalera.claims.functions.calls import LaunchRefused, Raised, Side
from theformalera.claims.functions.plain import Lie
from theformalera.claims.functions.points import Point, region_of
from theformalera.claims.functions.signature import Entry, Signature
from theformalera.claims.functions.traces import Check, Fault, Route, Trace
from theformalera.core.terms import logic
from theformalera.core.terms.show import show
from theformalera.errors import AnnotationError
from theformalera.nodes.declaration import declare, same_size
from theformalera.results import Reason, Result
from theformalera.spec import Node


def described(result: Result, signature: Signature) -> Result:
    declared = signature.declaration.dims
    pairs = {
        w.own or w.name: {
            "value": w.other,
            "origin": "name" if w.own == w.other else "position",
            "guess": w.own != w.other,
        }
        for w in signature.weights
        if w.own and w.other
    }
    return replace(
        result,
        assumptions=(
            *(a.text for a in signature.assumptions),
            *_beyond_target(signature),
            *limits(signature),
        ),
        domain={n: span for n, span in signature.domain.items() if declared[n][0] < declared[n][1]},
        narrowed=tuple(n for n, span in signature.domain.items() if span != declared[n]),
        minus_inf=tuple(sorted(signature.declaration.minus_inf)),
        bindings=pairs,
        layouts={name: repr(form.record) for name, form in signature.layouts.items()}
        | {routing.table: repr(routing.record) for routing in signature.routings},
    )


def limits(signature: Signature) -> list[str]:
    """What `transparent`, `warm`, `may_refuse` and `memory_gb` assume."""
    found = [f"{name} launches what Triton would" for name in sorted(signature.transparent)]
    found += ["a call that fills a cache launches what the next does"] * signature.warm
    found += ["no grid is too large to launch"] * (Reason.GRID in signature.may_refuse)
    return found + [f"the tensors fit in {gb:g} GB" for gb in filter(None, [signature.memory_gb])]


def _beyond_target(signature: Signature) -> list[str]:
    """What a claim requires that its target does not."""
    if not isinstance(signature.reference, Node):
        return []
    target = declare(signature.reference)
    found = [r.text for r in signature.declaration.requires[len(target.requires) :]]
    for name, wanted in target.inputs.items():
        given = [
            d.inputs[name].shape or () for d in signature.declarations.values() if name in d.inputs
        ]
        alike = (shape for shape in given if len(shape) == len(wanted.shape or ()))
        pairs = (pair for shape in alike for pair in zip(wanted.shape or (), shape, strict=True))
        found += [f"{a.text} == {b.text}" for a, b in pairs if not same_size(a, b)]
    return list(dict.fromkeys(found))


def entry_text(entry: Entry) -> str:
    if isinstance(entry, Literal):
        value = plain_data(entry.text)
        return f"literal({value!r})" if isinstance(entry.text, str) else str(value)
    return entry if isinstance(entry, str) else entry.text


def terms(signature: Signature) -> dict[str, Any]:
    """What a claim says, besides its domain and assumptions."""
    declaration = signature.declaration
    groups: dict[str, dict[str, str]] = {"inputs": {}, "keywords": {}}
    for name, options in signature.entries.items():
        group = groups["keywords" if name in signature.keywords else "inputs"]
        group[name] = " or ".join(map(entry_text, options))
    return {
        **groups,
        "fixed": {n: lo for n, (lo, hi) in declaration.dims.items() if lo == hi},
        "requires": [condition.text for condition in declaration.requires],
        "lengths": dict(declaration.lengths),
        "grad": list(signature.grad),
        "overwrites": sorted(signature.overwrites),
    }


def labels(routes: Sequence[Route]) -> tuple[Mapping[str, Any], ...]:
    return tuple({repr(route.trace.label): route.trace.label for route in routes}.values())


def ending(end: Raised | Fault) -> str:
    if isinstance(end, Fault):
        return end.message
    if end.kind is LaunchRefused:
        return end.text
    who = "the reference" if end.side is Side.REFERENCE else "the function"
    return f"{who} raises {end.kind.__name__}" + f": {end.text}" * bool(end.text)


def condition(route: Route) -> str:
    region = region_of(route)
    own = {v.data: v for v in route.trace.numbers}
    parts = []
    for name, (lo, hi) in region.bounds.items():
        if name in own and (lo, hi) != (own[name].lo, own[name].hi):
            parts.append(f"{name} = {lo}" if lo == hi else f"{name} from {lo} to {hi}")
    rest = logic.conjuncts(region.within(route.condition))
    return " and ".join([*parts, *map(show, rest)]) or "every call"


def rejections(routes: Sequence[Route]) -> tuple[str, ...]:
    """One line for each `assert` or `raise`."""
    found: dict[Raised, list[Route]] = {}
    for route in routes:
        assert isinstance(route.trace.ending, Raised)
        found.setdefault(route.trace.ending, []).append(route)
    lines = []
    for end, alike in found.items():
        conditions = list(dict.fromkeys(map(condition, alike)))
        where = ", or ".join(conditions[:3]) + (
            f", or in {len(conditions) - 3} more ways" if conditions[3:] else ""
        )
        lines.append(f"{where}: {ending(end)} ({end.place})")
    return tuple(lines)


def at(trace: Trace, point: Any) -> str:
    values = point.values if isinstance(point, Point) else {}
    given = ", ".join(f"{v.data} = {values[v.data]}" for v in trace.numbers if v.data in values)
    return f" at {given}" if given else ""


def useless_reference(route: Route, point: Any) -> AnnotationError:
    """The reference raises on every route, of which this is one."""
    end = route.trace.ending
    assert isinstance(end, Raised)
    how = f"{ending(end)} ({end.place}){at(route.trace, point)}"
    return AnnotationError("reference", f"{how}, and it accepts no other inputs")


def lie(found: Lie, trace: Trace, point: Point) -> str:
    symbolic = (
        f", where on symbolic sizes {ending(trace.ending)}"
        if isinstance(trace.ending, Raised)
        else ""
    )
    return (
        f"this Python cannot be followed on symbolic sizes: a real call{at(trace, point)} "
        f"{found.what} ({found.place}){symbolic}. Fix those dims, or do not test what kind of "
        "object a size or a tensor is"
    )


def in_users_terms(message: str, checks: Mapping[str, Check]) -> str:
    """Name each output as the promise that it stands for."""
    for name, check in checks.items():
        message = re.sub(rf"\b{name}\b", check.what.replace("\\", ""), message)
    return message
