"""The scenarios that are worth trying when nothing suggests one."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from theformalera.claims.variant import Variant
from theformalera.core.program.steps import Scalar
from theformalera.core.terms.core import Sort, Term, subterms
from theformalera.core.triton.compiler import compile_launch
from theformalera.core.triton.ir import walk
from theformalera.refute.scenarios import admission
from theformalera.refute.scenarios.inputs import Data, Tables, choose_tables
from theformalera.refute.scenarios.recipes import (
    Recipe,
    Strides,
    size_variables,
    stride_variables,
    tables_of,
)
from theformalera.refute.state.fills import Fill, constant
from theformalera.refute.state.world import Scenario

_MOST_CONSTANTS = 12
_LONGEST = 2**17
_ROUNDINGS = ("round", "rint", "floor", "ceil", "fptosi", "fptoui")
_GENTLE = Data(Fill(-0.5, 0.5))
"""Under this, each of many keys has a share of a softmax."""


def _divisors(terms: Iterable[Term]) -> set[int]:
    """The constants that these terms divide by."""
    quotients = (t for term in terms for t in subterms(term) if t.op in ("div", "mod"))
    return {t.args[1].data for t in quotients if t.args[1].op == "const"}


def _counted(variant: Variant) -> set[Term]:
    """The sizes that a kernel is told of, as an argument or through a length."""
    given = (a for launch in variant.launches for a in launch.arguments.values())
    terms = [a.value for a in given if isinstance(a, Scalar) and isinstance(a.value, Term)]
    terms += [t.shape[1] for t in variant.tensors.values() if t.length is not None]
    return {v for term in terms for v in term.free}


def _nested_lengths(variant: Variant, names: list[str]) -> tuple[list[str], list[str]]:
    """The dims whose lengths cannot outgrow another's, and the other dims with lengths."""
    along = {t.shape[1].data: t.length.name for t in variant.tensors.values() if t.length}
    along = {name: length for name, length in along.items() if name in names}

    def is_held(name: str) -> bool:
        scenario = Scenario(dict.fromkeys(names, 1) | {name: 2})
        tables = choose_tables(variant, scenario, Tables.FULL, lengths=True)
        return tables is not None and max(tables[along[name]]) < 2

    inner = list(filter(is_held, along)) if len(along) > 1 else []
    return inner, [name for name in along if name not in inner]


@dataclass(frozen=True)
class Landmarks:
    """The numbers that a kernel and its spec are written with."""

    blocks: tuple[int, ...]
    integers: tuple[int, ...]
    floats: tuple[float, ...]
    spans: tuple[int, ...]
    """The spec's integers that may be a window's width: the kernel has them too, or nearly."""

    @staticmethod
    def of(variant: Variant, numbers: frozenset[float]) -> Landmarks:
        blocks, integers, floats = set[int](), set[float](), set(numbers)
        for launch in variant.launches:
            blocks.update(n for n in _divisors(launch.grid) if n < _LONGEST)
            given = (a.value for a in launch.arguments.values() if isinstance(a, Scalar))
            floats.update(value for value in given if isinstance(value, float))
            for op in (
                op for body in compile_launch(launch).functions.values() for op in walk(body)
            ):
                value = op.attributes.get("value") if op.name == "arith.constant" else None
                if op.name == "tt.make_range" or op.result_types and op.result_types[0].block:
                    blocks.update(op.result_types[0].block or op.result_types[0].shape)
                elif isinstance(value, int | float):
                    (floats if op.result_types[0].is_float else integers).add(abs(value))
        sizes = sorted(int(n) for n in integers - set(blocks) if 1 < n < _LONGEST)
        values = sorted({abs(float(x)) for x in floats if math.isfinite(x)} - {0.0, 1.0})
        fixed = {dim.data for dim in variant.dims.values() if dim.op == "const"}
        whole = {int(abs(x)) for x in numbers if 4 < abs(x) < _LONGEST and x == int(x)} - fixed
        spans = sorted(n for n in whole if integers & {n - 1, n, n + 1})
        sizes = sizes[:_MOST_CONSTANTS]
        return Landmarks(tuple(sorted(blocks - {1})), tuple(sizes), tuple(values), tuple(spans))

    def sizes(self) -> list[int]:
        """Sizes for a dim, the likeliest to show a fault first."""
        near = [b + step for step in (1, 0, -1) for b in self.blocks]
        near += [n + step for n in self.integers for step in (1, 0)]
        several = [k * b + step for k, step in ((2, 1), (3, -1), (5, 2)) for b in self.blocks]
        return list(dict.fromkeys([*near, *several, 4, 5, 7, 9, 17, 33]))

    def data(self) -> list[Data]:
        """Kinds of input besides the usual one."""
        plain = [
            Fill(-1e-4, 1e-4),
            Fill(-40, 40),
            constant(0),
            constant(1),
            Fill(-3, -0.25),
            Fill(-8, 8),
        ]
        plain += [Fill(among=(-2, -1, -0.5, 0, 0.5, 1, 2)), Fill(-1e3, 1e3), Fill(-0.03, 0.03)]
        for x in self.floats[-_MOST_CONSTANTS:]:
            around = (x, x * 1.03125, x * 0.96875, 2 * x + 1)
            plain += [Fill(among=(*around, *(-y for y in around)))] * (x < 1e30)
        plain += [Fill(among=(0, *self.integers, *(-n for n in self.integers)))]
        plain += [Fill(-1e6, 1e6), Fill(-1e-9, 1e-9), Fill(-4e9, -2e9)]
        menu = (
            Fill(),
            Fill(),
            constant(0),
            constant(1),
            constant(-4),
            constant(4),
            Fill(0.25, 3),
            *plain[:2],
            plain[4],
        )
        mixed = Data(menu=menu)
        return [*map(Data, plain[:5]), mixed, mixed, *map(Data, plain[5:]), mixed, mixed]


class Sweep:
    def __init__(self, variant: Variant, landmarks: Landmarks) -> None:
        self.landmarks = landmarks
        self.free = size_variables(variant)
        self.names = [v.data for v in self.free]
        self.counted = [v.data for v in self.free if v in _counted(variant)]
        drawn, tables = admission.drawn_tensors(variant), tables_of(variant)
        self.indexed = any(t.sort is Sort.INT and t not in tables for t in drawn)
        self.maskable = [t.name for t in drawn if t.minus_inf]
        self.tables = list(Tables) if tables else [Tables.FULL]
        self.strides = list(Strides) if stride_variables(variant) else [Strides.DENSE]
        bodies = (
            b for launch in variant.launches for b in compile_launch(launch).functions.values()
        )
        used = {op.attributes.get("symbol", op.name) for body in bodies for op in walk(body)}
        self.rounds = any(word in name for name in used for word in _ROUNDINGS)
        self.deals = "tt.get_num_programs" in used
        self._inner, self._outer = _nested_lengths(variant, self.names)

    def _sized(self, sizes: dict[str, int]) -> Recipe:
        """A length that must stay within another gets room to grow."""
        inner = max((sizes[name] for name in self._inner), default=0)
        return Recipe(sizes | {n: inner + 2 for n in self._outer if sizes[n] < inner})

    def even(self, size: int, **others: int) -> Recipe:
        return self._sized(dict.fromkeys(self.names, size) | others)

    def _stepped(self, turn: int = 0) -> Recipe:
        """Small sizes that differ from each other."""
        return self._sized({name: (2, 3, 5)[(n + turn) % 3] for n, name in enumerate(self.names)})

    def _arranged(self, recipe: Recipe) -> Iterator[Recipe]:
        yield from (replace(recipe, strides=kind) for kind in self.strides[1:])
        yield from (replace(recipe, tables=kind) for kind in self.tables[1:-1])

    def smallest(self) -> Iterator[Recipe]:
        """The least shape, with every input the same simple number."""
        return (replace(self.even(1), data=Data(constant(value))) for value in (0, -1, 1, 2))

    def small(self) -> Iterator[Recipe]:
        yield from (self.even(1), self._stepped(), *self._arranged(self.even(2)))
        for v in (v for v in self.free if v.lo < 1):
            yield from (self.even(2, **{v.data: n}) for n in (0, -1, -3) if n >= v.lo)
        yield from (self._stepped(1), *self._arranged(replace(self._stepped(), seed=1)))

    def blocks(self) -> Iterator[Recipe]:
        # Loops mostly run along the later dims. One that only sizes the grid can wait.
        for names in (self.counted, [name for name in self.names if name not in self.counted]):
            for size, name in itertools.product(self.landmarks.sizes(), reversed(names)):
                yield replace(self.even(1 + size % 2 * (size < 8), **{name: size}), seed=size)

    def indices(self) -> Iterator[Recipe]:
        """Integer inputs at the ends of their range, and on each side of a block's edge."""
        if not self.indexed:
            return
        for value in (0, 2**62, -1, 1):
            yield replace(self.even(1), data=Data(whole=constant(value)))
        for block, name in itertools.product(self.landmarks.blocks[::-1], self.counted[::-1]):
            for value in (block, block - 1):
                yield replace(self.even(1, **{name: block + 2}), data=Data(whole=constant(value)))

    def masked(self) -> Iterator[Recipe]:
        """Inputs that may be -inf: here and there, in a whole first block, and everywhere."""
        some = Fill(among=(-math.inf, -math.inf, -1, 0.5, 2))
        kinds = [(3, some), (2, Fill(head=(1, -math.inf))), (2, constant(-math.inf))]
        kinds += [(b + 1, Fill(head=(b, -math.inf))) for b in self.landmarks.blocks[::-1]]
        kinds += [(2 * b + 1, Fill(among=(-math.inf,), head=(1, 1))) for b in self.landmarks.blocks]
        groups = [self.maskable, *([name] for name in self.maskable if len(self.maskable) > 1)]
        for (size, fill), group in itertools.product(kinds, filter(None, groups)):
            data = Data(own=tuple((name, fill) for name in group))
            for name in self.counted[::-1] or self.names[-1:] or [""]:
                yield replace(self.even(1, **{name: size}), data=data)

    def windows(self) -> Iterator[Recipe]:
        """Sizes at which a window that ends with the dim starts at its edge, or at a block's."""
        edges = [(0, 1), *((b, step) for b in self.landmarks.blocks[::-1] for step in (0, -1, 1))]
        for (block, step), span in itertools.product(edges, self.landmarks.spans):
            for name in self.counted[::-1]:
                yield replace(self.even(1, **{name: span + block + step}), data=_GENTLE)

    def crossings(self) -> Iterator[Recipe]:
        """Just past the largest block: with tied inputs, other strides, and no dim of 1."""
        for block, name in itertools.product(self.landmarks.blocks[-1:], self.counted[::-1]):
            yield replace(self.even(1, **{name: block + 1}), data=Data(constant(1)))
            yield replace(self.even(1, **{name: block + 1}), data=Data(peak=3))
            for kind in self.strides[::-1] if len(self.counted) > 1 else ():
                yield replace(self.even(2, **{name: 2 * block + 1}), strides=kind)

    def peaks(self) -> Iterator[Recipe]:
        """An extreme in the last entry, where chance would seldom put it."""
        sizes = [block + 1 for block in self.landmarks.blocks[::-1]]
        for size in (*sizes[:1], _LONGEST // 2 + 1, *sizes[1:]):
            for name, peak in itertools.product(self.counted[::-1], (3, -3)):
                yield replace(self.even(1, **{name: size}), data=Data(peak=peak))

    def wide(self) -> Iterator[Recipe]:
        """Several blocks along every dim at once."""
        for size in self.landmarks.sizes()[: len(self.landmarks.blocks)]:
            yield from (replace(self.even(size), strides=kind) for kind in self.strides)

    def values(self) -> Iterator[Recipe]:
        for seed, data in enumerate(self.landmarks.data()):
            yield replace(self._stepped(), data=data, seed=seed)

    def ties(self) -> Iterator[Recipe]:
        """For a kernel that rounds: halves, beside a constant of its own that makes a scale 1."""
        halves = (0.5, 1.5, 2.5, -0.5, -2.5)
        scales = [x for x in self.landmarks.floats if 2.5 < x < 2**16][::-1][:3]
        for among in (halves, *((x, *halves) for x in scales)) if self.rounds else ():
            yield replace(self.even(1), data=Data(Fill(among=among)))

    def shares(self) -> Iterator[Recipe]:
        """For a kernel that deals its work to the programs: enough for several pieces each."""
        for times, block in itertools.product(
            (2, 3), self.landmarks.blocks[:2] if self.deals else ()
        ):
            yield self.even(times * block + 1)

    def long(self) -> Iterator[Recipe]:
        for name in sorted(self.names, key=lambda name: name not in self.counted):
            yield self.even(1, **{name: _LONGEST // 2 + 1})

    def _tops(self) -> dict[str, int]:
        return {v.data: int(min(v.hi, 2**40)) for v in self.free}

    def largest(self) -> Iterator[Recipe]:
        """Every dim at its greatest, or all but the first where that makes a table too large."""
        tops = self._tops()
        fewer = itertools.product((64, 16, 3) * (len(self.tables) > 1), self.names[:1])
        groups = [tops, *(tops | {name: size} for size, name in fewer)]
        for group, kind in itertools.product(groups, self.strides):
            if kind is not Strides.PADDED:
                yield Recipe(group, kind, seed=1)

    def corners(self) -> Iterator[Recipe]:
        """The domain's far corners, with unpadded strides."""
        tops = self._tops()
        groups = [{name: tops[name]} for name in self.names] + [tops]
        groups += [{n: tops[n] for n in tops if n != name} for name in self.names if len(tops) > 2]
        groups += [{v.data: int(max(v.lo, -(2**40)))} for v in self.free if v.lo < -3]
        groups += [tops | {name: 3} for name in self.names if len(self.tables) > 1]
        if len(self.tables) > 1:
            yield replace(self.even(1), tables=Tables.FAR)
        for group in groups:
            for kind in (kind for kind in self.strides if kind is not Strides.PADDED):
                yield replace(self.even(1, **group), strides=kind, seed=1)

    def mixed(self) -> Iterator[Recipe]:
        """Random combinations, for ever."""
        sizes, data = self.landmarks.sizes(), self.landmarks.data()
        for seed in itertools.count():
            rng = random.Random(seed)
            wide = rng.sample(self.names, min(len(self.names), rng.choice((1, 1, 2))))
            chosen = {
                name: rng.choice(sizes if name in wide else (1, 2, 3, 4)) for name in self.names
            }
            kinds = rng.choice(self.strides), rng.choice(self.tables)
            sized = self._sized(chosen).sizes
            yield Recipe(sized, *kinds, rng.choice(data) if seed % 2 else Data(), seed)
