"""Chooses what the tensors hold. These are guesses, which `admission` checks."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from theformalera import dtypes
from theformalera.claims.variant import Variant
from theformalera.core.program.tensors import Role, Tensor
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms.core import Sort, subterms
from theformalera.refute.scenarios import admission
from theformalera.refute.state import fills
from theformalera.refute.state.fills import Fill
from theformalera.refute.state.world import Point, Scenario, World
from theformalera.refute.tiles import Array

MOST_TABLE_ENTRIES = 2**16
_MOST_CHOICES = 32
_MOST_TRIES = 200


class Tables(Enum):
    """The kinds of lengths and tables that are tried."""

    FULL = "full lengths, scattered pages"
    RAGGED = "uneven lengths, scattered pages"
    SHORT = "the least lengths, pages from 0"
    REPEATED = "full lengths, one page for all"
    PADDED = "uneven lengths, some slots padded"
    FAR = "full lengths, the last pages of the largest pool"


@dataclass(frozen=True)
class Data:
    """A kind of input."""

    fill: Fill = Fill()
    menu: tuple[Fill, ...] = ()
    """If given, each tensor and scalar takes one of these at random."""
    whole: Fill | None = None
    """If given, the integer tensors take this."""
    peak: float = 0
    """If not 0, the last entry of each real tensor is this."""
    own: tuple[tuple[str, Fill], ...] = ()
    """The tensors and scalars that take a fill of their own, whatever the other fields say."""

    def of(self, name: str, seed: int, whole: bool = False) -> Fill:
        if chosen := dict(self.own).get(name) or whole and self.whole:
            return chosen
        return random.Random(f"{name} {seed}").choice(self.menu) if self.menu else self.fill


def is_table(variant: Variant, tensor: Tensor) -> bool:
    """Whether a tensor's entries depend on each other, so that it is given whole."""
    paired = any(len(a.patterns) > 1 and a.patterns[0].data == tensor.name for a in variant.axioms)
    return tensor.sort is Sort.INT and (
        paired
        or tensor.role is Role.TABLE
        and _places(variant, tensor)
        or is_length(variant, tensor)
    )


def is_length(variant: Variant, tensor: Tensor) -> bool:
    return any(other.length is tensor for other in variant.tensors.values())


def _places(variant: Variant, tensor: Tensor) -> bool:
    views = (view for buffer in variant.buffers for view in buffer.views)
    return any(tensor.name in term.names for view in views for term in view.cell)


def _about(variant: Variant, name: str) -> list[Axiom]:
    return [axiom for axiom in variant.axioms if name in axiom.body.names]


def _landmarks(world: World, tensor: Tensor) -> list[float]:
    """The numbers that conditions compare a tensor's entries with."""
    marks = {0.0, *(b for b in tensor.bounds if math.isfinite(b))}
    for axiom in _about(world.variant, tensor.name):
        for term in subterms(axiom.body):
            if term.op == "poly":
                rest = term - sum(term.poly.get((a,), 0) * a for a in term.args if a.names)
                closed = not rest.names and all(v.data in world.scenario.values for v in rest.free)
                marks.add(float(world.number(rest)) if closed else 0.0)
            elif term.op == "const" and term.sort is Sort.REAL:
                marks.add(float(term.data))
            elif term.op == "var" and term.data in world.scenario.values:
                marks.add(float(world.scenario.values[term.data]))
    return sorted(marks | {-mark for mark in marks})


def _allowed(world: World, tensor: Tensor, values: Array) -> Array:
    """Those of the values that the conditions on this tensor alone allow."""
    ok = np.ones(values.shape, np.bool_)
    if tensor.sort is Sort.INT:
        ok = (values >= tensor.bounds[0]) & (values <= tensor.bounds[1])
    for axiom in _about(world.variant, tensor.name):
        form = admission.pointwise(axiom)
        if not form or [entry.data for entry in form[0]] != [tensor.name] or form[2].op == "const":
            continue
        if all(v in form[1] or v.data in world.scenario.values for v in form[2].free):
            ok = ok & world.evaluate(form[2], form[1], (values,))
    return values[ok]


def _thinned(values: Array) -> Fill:
    picks = np.unique(np.linspace(0, values.size - 1, _MOST_CHOICES).round().astype(int))
    return Fill(among=tuple(values[picks].tolist()))


def _options(world: World, tensor: Tensor, wanted: Fill) -> Iterator[Fill]:
    """Fills whose every value is allowed, the nearest to what is wanted first."""
    if tensor.sort is Sort.INT and not wanted.among:
        # Integers are often indices or packed bits, so their whole range matters.
        lo, hi = dtypes.INTEGERS[tensor.dtype]
        wanted = (
            Fill(max(wanted.lo * 64, lo), min(wanted.hi * 64, hi))
            if wanted.hi - wanted.lo > 1
            else wanted
        )
    size = max(abs(wanted.lo), abs(wanted.hi))
    for fill in (wanted, Fill(size / 64, size), Fill(-size, -size / 64))[
        : 1 if wanted.among or tensor.sort is Sort.INT else 3
    ]:
        levels = fills.levels(fill, tensor.dtype)
        if _allowed(world, tensor, levels).size == levels.size:
            yield fill
    marks = _landmarks(world, tensor)
    steps = (
        (0, 1, -1, 2, -2) if tensor.sort is Sort.INT else (0, 2**-10, -(2**-10), 0.5, -0.5, 3, -3)
    )
    near = [mark + step for mark in marks for step in steps]
    between = [x for a, b in itertools.pairwise(marks) for x in np.linspace(a, b, 9).tolist()]
    asked = _allowed(world, tensor, np.unique(fills.levels(wanted, tensor.dtype)))
    edges = _allowed(
        world, tensor, np.unique(fills.representable(np.array(near + between), tensor.dtype))
    )
    if wanted.among and asked.size:
        yield _thinned(asked)
    pool = np.union1d(_thinned(asked).among if asked.size else edges, edges)
    if not pool.size:
        return
    if wanted.among:
        yield Fill(among=(pool[np.argmin(np.abs(pool - wanted.among[0]))].item(),))
    yield _thinned(pool)
    yield from (_thinned(half) for half in np.array_split(pool, 2) if half.size)
    yield from (Fill(among=(value,)) for value in _thinned(pool).among)


def choose_fills(world: World, data: Data) -> dict[str, Fill] | None:
    """A fill for each tensor that is not a table."""
    variant, scenario = world.variant, world.scenario
    tensors = [t for t in admission.drawn_tensors(variant) if t.name not in scenario.tables]
    wanted = {t: data.of(t.name, scenario.seed, t.sort is Sort.INT) for t in tensors}
    options = {t.name: _options(world, t, wanted[t]) for t in tensors}
    chosen = {name: fill for name, choices in options.items() if (fill := next(choices, None))}
    if len(chosen) < len(options):
        return None
    joint = [a for a in variant.axioms if (form := admission.pointwise(a)) and len(form[0]) > 1]
    names = sorted({name for axiom in joint for name in axiom.body.names if name in chosen})
    if not names:
        return chosen
    menus = [
        [_thinned(np.unique(fills.levels(chosen[n], variant.tensors[n].dtype))), *options[n]]
        for n in names
    ]
    ranks = itertools.product(*(range(min(len(menu), 12)) for menu in menus[:4]))
    for picks in sorted(ranks, key=sum)[:_MOST_TRIES]:
        trial = chosen | {n: menu[k] for n, menu, k in zip(names, menus, picks, strict=False)}
        attempt = World(variant, replace(scenario, fills=trial), placed=False)
        if all(admission.holds(attempt, axiom) for axiom in joint):
            return trial
    return None


def peaks(world: World, data: Data) -> dict[str, dict[Point, int | float]]:
    """The entries that stand out from their fills."""
    drawn = admission.drawn_tensors(world.variant) if data.peak else ()
    reals = (t for t in drawn if t.sort is Sort.REAL and t.shape)
    return {t.name: {tuple(n - 1 for n in world.numbers(t.shape)): data.peak} for t in reals}


def _length_options(
    world: World, tensor: Tensor, kind: Tables, rng: random.Random
) -> Iterator[Sequence[int]]:
    along = next(t for t in world.variant.tensors.values() if t.length is tensor)
    count, size = math.prod(world.numbers(tensor.shape)), world.number(along.shape[1])
    # A length that is compared with another may have to stay within the other's dim.
    named = {name for axiom in _about(world.variant, tensor.name) for name in axiom.body.names}
    tied = (t for t in world.variant.tensors.values() if t.length and t.length.name in named)
    least = min([size, *(world.number(t.shape[1]) for t in tied)])
    values = np.unique(np.r_[least, 1 : min(size, 2048) + 1, max(size - 2048, 1) : size + 1])
    allowed = _allowed(world, tensor, values).tolist()
    if not allowed:
        return
    if kind in (Tables.RAGGED, Tables.PADDED):
        ends = [allowed[-1], allowed[len(allowed) // 2 - 1], allowed[0]]
        turn = rng.randrange(3) if count > 1 else 1
        yield [
            (ends[turn:] + ends[:turn])[n] if n < 3 else rng.choice(allowed) for n in range(count)
        ]
    for value in (allowed[0], allowed[-1])[:: 1 if kind is Tables.SHORT else -1]:
        yield [value] * count
        if least < size and least in allowed:
            yield [least] * count


def _table_options(
    world: World, tensor: Tensor, kind: Tables, rng: random.Random
) -> Iterator[Sequence[int]]:
    count = math.prod(world.numbers(tensor.shape))
    for lengths in (t for t in world.variant.tensors.values() if is_length(world.variant, t)):
        about = any(
            lengths.name in a.body.names and len(a.patterns) > 1
            for a in _about(world.variant, tensor.name)
        )
        if (
            about
            and len(tensor.shape) == 1
            and len(world.scenario.tables[lengths.name]) == count - 1
        ):
            yield [0, *itertools.accumulate(world.scenario.tables[lengths.name])]
    marks = np.array([round(m) for m in _landmarks(world, tensor)])
    near = np.unique(np.concatenate([marks + step for step in (-1, 0)] + [np.arange(count + 2)]))
    allowed = _allowed(world, tensor, near)
    if not allowed.size:
        return
    if kind is Tables.FAR:
        allowed = _allowed(world, tensor, np.arange(-count, 1) + allowed[-1])
    plain, special = allowed[allowed >= 0].tolist() or allowed.tolist(), int(allowed[0])
    if kind is Tables.REPEATED:
        yield [plain[0]] * count
    if len(plain) >= count:
        spread = plain[:count] if kind is Tables.SHORT else rng.sample(plain[: count + 2], count)
        if kind is Tables.PADDED:
            pads = [special, *(int(m) for m in allowed[::-1] if m in marks)]
            yield from ([pad if n % 2 == 0 else x for n, x in enumerate(spread)] for pad in pads)
        yield spread
    yield [rng.choice(plain) for _ in range(count)]


def _with_table(
    variant: Variant, scenario: Scenario, tensor: Tensor, kind: Tables, rng: random.Random
) -> Iterator[Scenario]:
    """The ways to add one table that the conditions on the tables so far allow."""
    world, lengths = World(variant, scenario, placed=False), is_length(variant, tensor)
    shape, known = world.numbers(tensor.shape), {*scenario.tables, tensor.name, "real"}
    if math.prod(shape) > MOST_TABLE_ENTRIES:
        return
    axioms = [a for a in _about(variant, tensor.name) if a.body.names <= known]
    for option in (_length_options if lengths else _table_options)(world, tensor, kind, rng):
        table = np.array(option, np.int64).reshape(shape)
        for index, value in scenario.pins.get(tensor.name, {}).items():
            if all(0 <= i < n for i, n in zip(index, shape, strict=True)):
                table[table == value], table[index] = value if lengths else table[index], value
        trial = replace(scenario, tables={**scenario.tables, tensor.name: table.tolist()})
        if all(admission.holds(World(variant, trial, placed=False), axiom) for axiom in axioms):
            yield trial


def choose_tables(
    variant: Variant, scenario: Scenario, kind: Tables, lengths: bool
) -> Mapping[str, list[int]] | None:
    """Add the lengths, or else the other tables, keeping any entries that are pinned."""
    rng = random.Random(scenario.seed)
    tables = (t for t in admission.drawn_tensors(variant) if is_table(variant, t))
    wanted = [t for t in tables if is_length(variant, t) == lengths]

    def completed(partial: Scenario) -> Iterator[Scenario]:
        tensor = next((t for t in wanted if t.name not in partial.tables), None)
        if tensor is None:
            yield partial
            return
        options = _with_table(variant, partial, tensor, kind, rng)
        for option in itertools.islice(options, None if lengths else 1):
            yield from completed(option)

    return next((found.tables for found in completed(scenario)), None)
