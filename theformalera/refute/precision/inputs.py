"""The inputs that break floats: one stream of recipes for each way of losing a value.

Float inputs are 0, or between `LEAST` and `MOST` in size. In each stream the mildest come first.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from theformalera import dtypes
from theformalera.claims.variant import Variant
from theformalera.core.program.tensors import Role
from theformalera.core.terms.core import Sort
from theformalera.core.triton.ir import Op
from theformalera.refute.execute import rounding
from theformalera.refute.scenarios import admission
from theformalera.refute.scenarios.inputs import Data
from theformalera.refute.scenarios.recipes import Recipe
from theformalera.refute.scenarios.sweep import Landmarks, Sweep
from theformalera.refute.state.fills import Fill, constant
from theformalera.refute.state.world import coordinates

if TYPE_CHECKING:
    from theformalera.core.torch.trace import Traced

LEAST, MOST = 2.0**-30, 2.0**14
SCALES = (0.375, 2.0**-17, 2.0**-27)
"""For a scalar input: a scale, a common eps and a small one."""
_LONG_SUM = 160
"""Steps enough for an fp16 total to lose a share that shows."""
_LONGEST = 2**17 + 1


def _ladder(least: float, most: float, count: int, marks: Iterable[float] = ()) -> Fill:
    """Sizes spread evenly over the exponents, with both signs and 0."""
    sizes = {*np.geomspace(least, most, count).astype(np.float32).tolist()}
    sizes |= {x for x in marks if least <= x <= most}
    return Fill(among=tuple(sorted({0.0, *sizes, *(-x for x in sizes)})))


def _around(centre: float, spread: float) -> Fill:
    return Fill(centre - abs(centre) * spread, centre + abs(centre) * spread)


class Inputs:
    def __init__(self, variant: Variant, traced: Traced, operations: Iterable[Op]) -> None:
        self.variant = variant
        self.landmarks = landmarks = Landmarks.of(variant, traced.numbers)
        self.sweep = Sweep(variant, landmarks)
        drawn = admission.drawn_tensors(variant)
        self.reals = [t.name for t in drawn if t.sort is Sort.REAL and t.role is Role.INPUT]
        forms = (dtypes.FORMATS[variant.tensors[name].dtype] for name in self.reals)
        self.digits = min((form.digits for form in forms), default=24)
        rank = max((len(t.shape) for t in drawn if t.name in self.reals), default=0)
        self.leading = [name for name in self.reals if len(variant.tensors[name].shape) == rank]
        """The inputs that are not a row of weights or a bias."""
        self.scalars = [v.data for v in admission.variables(variant) if v.sort is Sort.REAL]
        others = [name for name in self.sweep.names if name not in self.sweep.counted]
        self.dims = [*self.sweep.counted[::-1], *others[::-1]] or [""]
        """Those that a loop is likeliest to run along come first."""
        ranks = {name: len(variant.tensors[name].shape) for name in traced.outputs}
        reduces = any(f(coordinates(ranks[n])).term.height for n, f in traced.outputs.items())
        shapes = (variant.tensors[name].shape for name in traced.outputs)
        fixed = max((math.prod(int(max(n.lo, 1)) for n in shape) for shape in shapes), default=1)
        self.width = 37 if reduces or len(self.sweep.tables) > 1 else max(1000 // fixed, 5)
        """The size of the one long dim. A pointwise kernel gets many lanes, and so many values."""
        kinds = (kind for op in operations for kind in op.result_types if kind.is_float)
        narrow = {rounding.dtype_of(kind) for kind in kinds if kind.bytes < 4}
        self.narrow = sorted(dtypes.FORMATS[name].digits for name in narrow)[::-1]
        """The digits of each narrow type that the kernels use."""
        edges = (1 - 2.0**-n for n in (8, 11, 13, 24))
        marks = (x * step for x in landmarks.floats for step in (1, 1 - 2**-13))
        self.everything = _ladder(LEAST, MOST, 100, (1, *edges, *marks))

    def _recipe(
        self,
        turn: int,
        fills: Fill | Mapping[str, Fill],
        scalar: float = SCALES[0],
        size: int = 0,
        dim: str | None = None,
    ) -> Recipe:
        """One dim is long. Tensors that `fills` leaves out, and those of integers, are as usual."""
        given = dict.fromkeys(self.reals, fills) if isinstance(fills, Fill) else fills
        own = (*given.items(), *((name, constant(scalar)) for name in self.scalars))
        long = self.dims[turn % min(len(self.dims), 2)] if dim is None else dim
        sized = self.sweep.even(2 if dim is None else 1, **{long: size or self.width})
        return replace(sized, data=Data(own=own), seed=2 * turn)

    def _placed(self, fill: Fill) -> list[Fill | Mapping[str, Fill]]:
        """The fill for every tensor at once, and then for one at a time."""
        return [fill, *({name: fill} for name in self.reals if len(self.reals) > 1)]

    def _numbered(
        self, kinds: Iterable[tuple[Fill | Mapping[str, Fill], float]]
    ) -> Iterator[Recipe]:
        return (self._recipe(turn, *kind) for turn, kind in enumerate(kinds))

    def glance(self) -> Iterator[Recipe]:
        """A few that between them show most faults."""
        zeros = replace(constant(0), negative_zero=True)
        kinds = [(self.everything, SCALES[0]), (Fill(-130, 130), SCALES[1]), (zeros, SCALES[2])]
        kinds += [(_around(-1000, 2**-10), SCALES[1]), (Fill(), SCALES[0])]
        return self._numbered(kinds)

    def large(self) -> Iterator[Recipe]:
        """For an overflow, or an `exp` that underflows."""

        def kinds() -> Iterator[tuple[Fill | Mapping[str, Fill], float]]:
            for size in (100, 300, 12, MOST, 4, 2000):
                for fill in (constant(size), constant(-size), Fill(-size, size)):
                    yield from ((each, SCALES[0]) for each in self._placed(fill))
                # Products of opposite signs.
                for name in self.reals[:2] if len(self.reals) > 1 else ():
                    yield dict.fromkeys(self.reals, constant(size)) | {name: constant(-size)}, 1

        everywhere = ((constant(x), SCALES[0]) for x in (100, -200, MOST, 300))
        return self._numbered(itertools.chain(everywhere, kinds()))

    def small(self) -> Iterator[Recipe]:
        """For an underflow, a lost eps, or a branch that only zeros and empty masks reach."""
        yield replace(first := self._recipe(0, Fill()), data=replace(first.data, whole=constant(0)))
        fills = [constant(0), Fill(-1e-4, 1e-4), constant(2**-13), constant(LEAST), constant(1)]
        kinds = ((each, SCALES[2]) for fill in fills for each in self._placed(fill))
        yield from self._numbered(kinds)

    def masked(self) -> Iterator[Recipe]:
        return self.sweep.masked()

    def close(self) -> Iterator[Recipe]:
        """For cancellation: a large mean with a small spread, or with none."""
        for turn in itertools.count():
            rng = random.Random(turn)
            centre = rng.choice((1, -1)) * 2 ** rng.uniform(6, 13.9)
            unit = 2.0 ** max(1 - self.digits, -13)
            fill = (
                _around(centre, unit * (1, 8)[turn % 2]),
                constant(centre),
                Fill(among=(centre,), head=(1, centre * (1 + unit))),
            )[turn % 3]
            # The fewer digits the inputs have, the more of them a sum needs before it rounds.
            sizes = {8: (999, 3001, 100), 11: (100, 999)}.get(self.digits, (7, 100))
            # A small weight leaves the output's type room for the terms that cancel.
            others = fill if turn % 4 == 3 else Fill(-(2**-7), 2**-7)
            fills = {name: fill if name in self.leading else others for name in self.reals}
            yield self._recipe(turn // 12, fills, SCALES[1], sizes[turn // 3 % len(sizes)])

    def offsets(self) -> Iterator[Recipe]:
        """For a narrow cast whose error a later difference or `exp` magnifies."""
        fills = (_around(500, 2**-8), _around(-40, 2**-5), _around(1000, 2**-10))
        return self._numbered((fill, SCALES[1]) for fill in fills)

    def sums(self) -> Iterator[Recipe]:
        """For a narrow accumulator: a first block, and then many that are too small to count."""
        ones, blocks = dict.fromkeys(self.reals, constant(1)), [*self.landmarks.blocks[::-1], 1]
        for dim, block, digits in itertools.product(self.dims[:2], blocks, self.narrow):
            size = block * (_LONG_SUM if digits > 8 else _LONG_SUM // 3)
            for name, step in self._along(dim)[:2]:
                tail = Fill(among=(0.9 * 2.0**-digits,), head=(block * step, 1))
                yield replace(self._recipe(0, ones | {name: tail}, size=size, dim=dim), seed=1)
        for dim, value in itertools.product(self.dims[:2], (0.7, 0.0437)):
            yield self._recipe(0, constant(value), size=4 * _LONG_SUM * blocks[0], dim=dim)

    def _along(self, dim: str) -> list[tuple[str, int]]:
        """The inputs that may run along a dim, last first, with the least step that it takes."""
        found = []
        for name in self.reals[::-1]:
            shape = self.variant.tensors[name].shape
            axes = [d for d, size in enumerate(shape) if any(v.data == dim for v in size.free)]
            if axes or not dim:
                inner = shape[axes[0] + 1 :] if axes else ()
                found.append((name, math.prod(int(max(size.lo, 1)) for size in inner)))
        return found

    def whole(self) -> Iterator[Recipe]:
        """For integers that a float cannot hold: large entries, and positions far along a dim."""
        if self.sweep.indexed:
            for base in (2**30, 2**24, 2**17, 2**11, 2**8, 2**53):
                recipe = self._recipe(0, Fill())
                nearly = Fill(among=tuple(base + n for n in (1, 3, 41, -1, -3)))
                yield replace(recipe, data=replace(recipe.data, whole=nearly))
        for size, dim in itertools.product((2052, 260, 2**24 + 4, _LONGEST), self.dims):
            recipe = self._recipe(0, Fill(), size=size, dim=dim)
            yield replace(recipe, data=replace(recipe.data, peak=3), seed=1)
            yield self._recipe(0, constant(1), size=size - 1, dim=dim)

    def quotients(self) -> Iterator[Recipe]:
        """For a quotient of integers, taken in floats: sizes whose reciprocals round down."""
        for size in (41, 47, 55, 61, 82, 83, 97, 107, 3, 7):
            yield replace(self.sweep.even(size), data=self._recipe(0, Fill()).data)

    def anything(self) -> Iterator[Recipe]:
        """Random mixtures, for ever."""
        ladders = [self.everything, _ladder(2**-4, 2**8, 40), _ladder(2**4, MOST, 40)]
        for turn in itertools.count():
            rng = random.Random(turn)

            def draw(rng: random.Random = rng) -> Fill:
                size = rng.choice((1, -1)) * 2 ** rng.uniform(rng.choice((-2, -2, -29)), 13.5)
                spread = _around(size, 2 ** rng.uniform(-14, -2))
                spike = Fill(head=(1, size))
                scaled = Fill(-abs(size), abs(size)) if abs(size) > 2**-17 else constant(0)
                return rng.choice((*ladders, Fill(), constant(size), spread, scaled, scaled, spike))

            fills = ladders[turn // 3 % 3] if turn % 3 == 0 else {n: draw() for n in self.reals}
            sizes = (self.width, self.width, 3, *(b + 1 for b in self.landmarks.blocks[-2:]))
            recipe = self._recipe(turn, fills, rng.choice(SCALES), rng.choice(sizes))
            yield replace(recipe, seed=turn)
