"""Infers what a function needs of its integer tensors: the least that the recorded call met."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import torch

from theformalera.core.terms.core import Term
from theformalera.tools.audit.general import General, Packing
from theformalera.tools.audit.probes import Probes
from theformalera.tools.calls.noting import TensorSeen
from theformalera.tools.calls.sketch import Sketch


class _Limit(NamedTuple):
    largest: int
    """The entry, at the recorded sizes."""
    bounds: tuple[str, ...]
    """Each way to say so, such as `< V`."""


def tables_of(general: General) -> dict[str, TensorSeen]:
    taken = {name for p in general.packings for name in (p.offsets, p.lengths)}
    return {n: x for n, x in general.call.tensors.items() if x.entries and n not in taken}


def _steps(x: TensorSeen) -> list[int]:
    """The lengths of the sequences, if a table may hold their offsets."""
    steps = [b - a for a, b in itertools.pairwise(x.contents)]
    is_whole = (len(x.contents),) == x.sizes and x.contents[:1] == (0,)
    return steps if is_whole and steps and min(steps) >= 0 else []


def packed(general: General, own: Sketch) -> Iterator[General]:
    """With one more of its tables read as `cu_seqlens`, for each that looks so, in turn."""
    tensors = general.call.tensors
    for name, x in tables_of(general).items():
        steps, seen = _steps(x), general.seen
        leading = (
            d for d in seen if {a + len(tensors[n].sizes) for n, a in general.places(d)} == {0}
        )
        total = next((d for d in leading if steps and seen[d] == sum(steps)), None)
        count = general.axes(name)[0] if steps else ""
        if total is None or count == total or count not in seen:
            continue
        if any(size.endswith("_value") for size in general.members([total])):
            continue
        others = (d for d in seen if d not in (total, count) and seen[d] == len(steps))
        batch, longest = next(others, f"{name}_batch"), f"{name}_longest"
        given = (n for n, y in tensors.items() if y.contents == tuple(steps))
        sizes: dict[str, Term] = {n: shape[0] for n, _, shape in own.trace.shapes if shape}
        results = (n for n, size in sizes.items() if general.dims.get(str(size.data)) == total)
        lengths = next(given, f"{name}_lengths")
        longests = (n for n, y in general.call.arguments if type(y) is int and y == max(steps))
        general = replace(
            general,
            dims={**general.dims, **{f"{n}_value": longest for n in longests}},
            values={**general.values, batch: len(steps), longest: max(steps)},
            formulas={**general.formulas, count: f"{batch} + 1"},
            packings=(
                *general.packings,
                Packing(name, batch, longest, total, lengths, (*results,)),
            ),
        )
        yield general


def _limits(general: General, x: TensorSeen) -> list[_Limit]:
    """What the entries may have to stay within, the tightest first. Dims come before numbers."""
    assert x.entries is not None
    most, seen = x.entries[1], general.seen
    pairs = [p for n in general.call.tensors for p in itertools.pairwise(general.axes(n))]
    widths = [general.axes(n)[-1] for n, y in tables_of(general).items() if len(y.sizes) > 1]
    pairs += itertools.product(widths, seen)
    products = [f"{a} * {b}" for a, b in pairs if a != b and {a, b} <= seen.keys()]
    numbers = [str(n) for _, n in general.call.arguments if type(n) is int and n > 0]
    found: dict[int, tuple[str, ...]] = {}
    for texts in ([*seen], products, numbers, [str(most + 1)]):
        own: dict[int, list[str]] = {}
        for text, (sign, less) in itertools.product(dict.fromkeys(texts), (("<", 1), ("<=", 0))):
            own.setdefault(general.value(text) - less, []).append(f"{sign} {text}")
        found = {largest: tuple(bounds) for largest, bounds in own.items()} | found
    fits = range(most, torch.iinfo(x.dtype).max)
    return sorted(_Limit(largest, bounds) for largest, bounds in found.items() if largest in fits)


def _condition(name: str, x: TensorSeen, least: int, bounds: tuple[str, ...]) -> str:
    """A negative entry that is the only one is a mark, such as -100 for padding."""
    first, *others = bounds or ("",)
    text = " and ".join([f"{least} <= {name} {first}".strip(), *(f"{name} {b}" for b in others)])
    return text if (mark := _mark(x)) is None else f"{name} == {mark} or {text}"


def _mark(x: TensorSeen) -> int | None:
    assert x.entries is not None
    negative = {n for n in (*x.contents, x.entries[0]) if n < 0}
    return x.entries[0] if len(negative) == 1 else None


def _distinct(name: str, x: TensorSeen) -> list[str]:
    mark = _mark(x)
    plain = [n for n in x.contents if n != mark]
    ignore = "" if mark is None else f", ignore={mark}"
    return [f"distinct({name}{ignore})"] * (len({*plain}) == len(plain))


def _least(x: TensorSeen) -> int:
    assert x.entries is not None
    return min(x.entries[0], 1) if _mark(x) is None else 0


def _with(general: General, name: str, condition: str | None) -> General:
    entries = {**general.entries, name: condition}
    return replace(general, entries={n: text for n, text in entries.items() if text})


def _loosened(general: General, name: str, x: TensorSeen, probes: Probes) -> General:
    """`general` is safe, under the tightest condition on this table."""
    unrepeated = _distinct(name, x)
    repeated = replace(general, assume=tuple(a for a in general.assume if a not in unrepeated))
    general = repeated if probes.is_safe(repeated) else general
    if probes.is_safe(free := _with(general, name, None)):
        return free
    limits, least = _limits(general, x), _least(x)

    def within(bounds: tuple[str, ...]) -> General:
        return _with(general, name, _condition(name, x, least, bounds))

    def is_unsafe(limit: _Limit) -> bool:
        return not probes.is_safe(within(limit.bounds))

    limit = limits[bisect.bisect_left(limits, True, 1, key=is_unsafe) - 1]
    bounds = limit.bounds
    if probes.is_safe(within(())):
        bounds = ()
    elif probes.is_safe(within((f"<= {limit.largest + 1}",))):
        bounds += (f"<= {limit.largest}",)  # The true limit is none of the sizes.
    if least == 1:
        least = 0
        least = 0 if probes.is_safe(within(bounds)) else 1
    return within(tuple(dict.fromkeys(bounds)))


def with_conditions(general: General, probes: Probes) -> General | None:
    """None if no condition that the call met makes it safe."""
    tables = tables_of(general)
    for name, x in tables.items():
        tightest = _limits(general, x)[:1]
        bounds = tightest[0].bounds if tightest else ()
        general = _with(general, name, _condition(name, x, _least(x), bounds))
        general = replace(general, assume=(*general.assume, *_distinct(name, x)))
    if not probes.is_safe(general):
        return None
    for name, x in tables.items():
        general = _loosened(general, name, x, probes) if _limits(general, x) else general
    return general
