"""Says when an output of a replay in the kernel's own types is too far from the spec's value.

An entry is a witness if the spec in fp32 gets it right, the output's type has room for its terms,
and the kernel gives NaN or a value outside the spec's radius. A NaN does not count on inputs for
which the spec's own recurrence overflows.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from theformalera import dtypes
from theformalera.core.program.tensors import Formula, Role, Tensor
from theformalera.core.terms import reals
from theformalera.core.terms.binders import PREVIOUS
from theformalera.core.terms.core import Sort
from theformalera.core.terms.evaluate import evaluate_value
from theformalera.core.terms.values import Value
from theformalera.core.triton.ir import Op
from theformalera.refute import hosts, judge
from theformalera.refute.execute import rounding, typed
from theformalera.refute.precision.radius import FLOOR, Roundoff, estimate
from theformalera.refute.replay import Replay
from theformalera.refute.state.world import Point, World, coordinates
from theformalera.refute.tiles import GARBAGE, Array, ConcreteTile, Inconclusive

RELATIVE = 2.0**-6
_MOST_LANES = 2**11
_MOST_CLOSE_LOOKS = 48
_FEWEST, _FEW_LOST = 3, 6
_MOST_READ = 2**14
"""How many input entries may be read to compare an output, beyond its first few entries."""
_MOST_SQUARED = 2**26


def roundoff(tensors: Mapping[str, Tensor], operations: list[Op]) -> Roundoff:
    """That of the coarsest type among the inputs, the outputs and the operands of dots."""
    outer = (t for t in tensors.values() if t.role not in (Role.SCRATCH, Role.BUFFER))
    dots = [op for op in operations if op.name == "tt.dot" and op.result_types[0].is_float]
    names = {"fp32", *(t.dtype for t in outer if t.sort is Sort.REAL)}
    names |= {rounding.dtype_of(kind) for op in dots for kind in op.operand_types[:2]}
    forms = [dtypes.FORMATS[name] for name in names]
    # TF32 truncates, and so may lose a whole unit in its last place.
    shares = [2.0**-form.digits for form in forms] + [2.0**-10] * any(map(typed.is_tf32, dots))
    least = max(form.normal * 2.0**-form.digits for form in forms)
    return Roundoff(max(shares), max(least, dtypes.FORMATS["fp32"].normal))


@dataclass(frozen=True)
class Wrong:
    """An entry of an output that is outside the bound."""

    tensor: Tensor
    index: Point
    expected: float
    actual: float
    bound: float
    """How far from `expected` it may be."""

    @property
    def clarity(self) -> float:
        """Its error, as a share of the larger of the two values. A wrong integer has 1."""
        if not math.isfinite(self.actual) or self.tensor.sort is Sort.INT:
            return 1.0
        return abs(self.actual - self.expected) / max(
            abs(self.actual), abs(self.expected), RELATIVE
        )

    def shows_in(self, replay: Replay) -> bool:
        """Whether another replay of the same scenario has this entry wrong too."""
        found = held(replay, self.tensor, lone(self.index))
        return found is not None and not is_within(found.data.item(), self.expected, self.bound)


def is_within(actual: float, expected: float, bound: float) -> bool:
    return math.isfinite(actual) and abs(actual - expected) <= bound


def lone(index: Point) -> tuple[Array, ...]:
    return tuple(np.array([i]) for i in index)


def held(replay: Replay, tensor: Tensor, index: tuple[Array, ...]) -> ConcreteTile | None:
    """What a replay has left in these entries of an output."""
    if (found := replay.memory.logical(tensor, index)) is not None:
        return found.values
    hosted = replay.hosted.get(tensor.name)
    return hosted and hosted.map(itemgetter(index)).map(np.ravel)


def _near(expected: Array, tensor: Tensor) -> Array:
    """The part of the bound that needs no radius."""
    return 0.5 if tensor.sort is Sort.INT else RELATIVE * np.abs(expected) + FLOOR


class Reads:
    """Evaluates a spec's formula under a scenario, and keeps the entries that it reads."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.entries: dict[str, list[Array]] = defaultdict(list)

    def _read(self, name: str, *index: Array) -> Array:
        self.entries[name].append(self.world.functions[name](*index))
        return self.entries[name][-1]

    @property
    def count(self) -> int:
        return sum(np.size(x) for arrays in self.entries.values() for x in arrays)

    def at(self, how: Callable[..., Any], what: Any, index: tuple[Array, ...]) -> Any:
        at = {v.data: i for v, i in zip(coordinates(len(index)), index, strict=True)}
        functions = {name: partial(self._read, name) for name in self.world.functions}
        try:
            return how(what, {**self.world.scenario.values, **at}, functions)
        except (ValueError, KeyError) as error:
            raise Inconclusive("the spec's formula has a part with no fixed value") from error


class Rule:
    def __init__(self, formulas: Mapping[str, Formula], roundoff: Roundoff) -> None:
        self.formulas, self.roundoff = formulas, roundoff
        self._values: dict[Tensor, Value] = {}
        self._affordable: dict[tuple[Tensor, Point], int] = {}
        """How many entries of an output are compared, at each shape."""
        self.compared = 0
        """How many entries it has looked at."""
        self._torch: tuple[World, list[dict[str, Array]]] | None = None

    def _value(self, tensor: Tensor) -> Value:
        if tensor not in self._values:
            value = self.formulas[tensor.name](coordinates(len(tensor.shape)))
            self._values[tensor] = Value(*value[:4])
        return self._values[tensor]

    def read_for(self, world: World, wrong: Wrong) -> dict[str, Array]:
        """The distinct values of each input that an entry of the spec depends on."""
        reads = Reads(world)
        reads.at(evaluate_value, self._value(wrong.tensor), lone(wrong.index))
        return {n: np.unique(np.concatenate([*map(np.ravel, x)])) for n, x in reads.entries.items()}

    def wrong(self, replay: Replay) -> Wrong | None:
        """A witness among the entries that the replay has written."""
        world = replay.world
        outputs = (t for name, t in world.variant.tensors.items() if name in self.formulas)
        with np.errstate(all="ignore"), world.charging(replay.budget):
            for tensor in (t for t in outputs if 0 not in world.numbers(t.shape)):
                for suspect in self._suspects(replay, tensor):
                    if not math.isfinite(suspect.actual) and self._diverges(replay):
                        return None
                    if confirmed := self._confirmed(world, suspect):
                        return confirmed
        return None

    def _diverges(self, replay: Replay) -> bool:
        """Whether a scan of the spec leaves fp32's range, at an entry that the kernel has lost.

        A product with a chunk's triangular matrix takes that infinity to the earlier tokens too.
        """
        world = replay.world
        for tensor in (t for name, t in world.variant.tensors.items() if name in self.formulas):
            if PREVIOUS not in self._value(tensor).term.names or 0 in world.numbers(tensor.shape):
                continue
            index = judge.written(replay, tensor, _MOST_LANES)
            if (index and not index[0].size) or (found := held(replay, tensor, index)) is None:
                continue
            lost = np.flatnonzero(~np.isfinite(found.data) & judge.checked(world, tensor, index))
            if lost.size:
                some = lost[np.linspace(0, lost.size - 1, min(lost.size, _FEW_LOST), dtype=int)]
                narrow = partial(evaluate_value, dtype=np.float32)
                plain = Reads(world).at(narrow, self._value(tensor), tuple(i[some] for i in index))
                if not np.isfinite(plain).all():
                    return True
        return False

    def _suspects(self, replay: Replay, tensor: Tensor) -> Iterator[Wrong]:
        world, index = replay.world, judge.written(replay, tensor, _MOST_LANES)
        if (index and not index[0].size) or (found := held(replay, tensor, index)) is None:
            return
        known = judge.checked(world, tensor, index) & (found.taint is None or found.taint < GARBAGE)
        lanes = np.flatnonzero(np.broadcast_to(known, found.data.shape))
        rng = np.random.default_rng(world.scenario.seed)
        lanes = np.concatenate([lanes[:1], lanes[1:][-1:], rng.permutation(lanes[1:-1])])
        odd = ~np.isfinite(found.data[lanes])
        # The spec is often not finite either, so the ends of the finite entries come early too.
        lanes = np.concatenate([lanes[odd][:1], lanes[~odd][:2], lanes[odd][1:], lanes[~odd][2:]])
        key, start = (tensor, world.numbers((*world.variant.dims.values(),))), 0
        while (batch := lanes[start : self._affordable.get(key, _FEWEST)]).size:
            reads, at = Reads(world), tuple(i[batch] for i in index)
            exact = np.resize(reads.at(evaluate_value, self._value(tensor), at), batch.size)
            self._affordable.setdefault(
                key, max(_FEWEST, _MOST_READ * batch.size // (reads.count + 1))
            )
            world.budget.spend(30)
            yield from self._among(world, tensor, at, found.data[batch], exact)
            start, self.compared = start + batch.size, self.compared + batch.size

    def _among(
        self, world: World, tensor: Tensor, index: tuple[Array, ...], actual: Array, exact: Array
    ) -> Iterator[Wrong]:
        value, reads = self._value(tensor), Reads(world)
        room = dtypes.FORMATS[tensor.dtype].largest / 2 if tensor.sort is Sort.REAL else np.inf
        far = ~(np.abs(actual - exact) <= _near(exact, tensor)) & (np.abs(exact) <= room)
        if (open_ := ~np.isfinite(exact) & ~np.isfinite(actual)).any():
            # Where the formula's plain `exp` has left float64's range, PyTorch may still answer.
            flags = reads.at(evaluate_value, value._replace(term=reals.ZERO), index)
            far |= open_ & np.isfinite(flags)
        lanes = np.flatnonzero(far)[:_MOST_CLOSE_LOOKS]
        if not lanes.size:
            return
        index, actual, exact = tuple(i[lanes] for i in index), actual[lanes], exact[lanes]
        found = reads.at(partial(estimate, roundoff=self.roundoff), value.term, index)
        world.budget.spend(100 + (reads.count >> 7))
        bound = np.resize(found.radius, lanes.size) + _near(exact, tensor)
        outside = ~np.isfinite(actual) | (np.abs(actual - exact) > bound)
        # Where honest rounding may take a value out of the type's range, an infinity is no fault.
        outside &= ~np.isinf(actual) | (np.abs(exact) + bound <= 2 * room)
        fits = np.resize((found.size <= room) | ~np.isfinite(found.size), lanes.size)
        for n in sorted(np.flatnonzero(outside & fits), key=lambda n: not np.isfinite(exact[n]))[
            :4
        ]:
            at, limit = tuple(int(i[n]) for i in index), np.inf if np.isnan(bound[n]) else bound[n]
            yield Wrong(tensor, at, exact[n].item(), actual[n].item(), float(limit))

    def _by_torch(self, world: World, wrong: Wrong) -> list[float]:
        import torch

        if self._torch is None or self._torch[0] is not world:
            world.budget.spend(200)
            runs = [hosts.run_spec(world, precision=p) for p in (torch.float64, torch.float32)]
            self._torch = world, runs
        return [run[wrong.tensor.name][wrong.index].item() for run in self._torch[1]]

    def _in_both_widths(self, world: World, wrong: Wrong) -> list[float]:
        """The spec's entry in float64 and in float32."""
        if hosts.spec_is_small(world):
            return self._by_torch(world, wrong)
        value, narrow = self._value(wrong.tensor), partial(evaluate_value, dtype=np.float32)
        plain = np.ravel(Reads(world).at(narrow, value, lone(wrong.index)))[0].item()
        # A softmax over one long dim has no large intermediate, and needs PyTorch's shift.
        flat = value.term.height < 2 and hosts.spec_is_small(world, squared=_MOST_SQUARED)
        if flat and not is_within(plain, wrong.expected, _near(wrong.expected, wrong.tensor)):
            return self._by_torch(world, wrong)
        return [wrong.expected, plain]

    def _confirmed(self, world: World, wrong: Wrong) -> Wrong | None:
        """The witness with PyTorch's own value, unless the spec is itself lost in fp32."""
        (exact, plain), tensor = self._in_both_widths(world, wrong), wrong.tensor
        if tensor.sort is Sort.INT:
            agreed = exact == plain == wrong.expected
            return replace(wrong, expected=int(exact)) if agreed else None
        stored = rounding.nearest(np.float64(plain), tensor.dtype).item()
        if not abs(exact) <= dtypes.FORMATS[tensor.dtype].largest / 2:
            return None
        wrong = replace(wrong, expected=exact)
        sound = is_within(stored, exact, _near(exact, tensor))
        return wrong if sound and not is_within(wrong.actual, exact, wrong.bound) else None
