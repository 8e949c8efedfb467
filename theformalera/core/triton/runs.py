"""How long the runs of consecutive values are that Triton's compiler can see in a tile.

`tl.multiple_of` promises a multiple at the start of each such run, whatever runs really exist.
The compiler's analysis is bounded here from both sides: a proof may count on the `least` length,
and a counterexample on the `most`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from theformalera.core.triton.ir import Module, Op, Region, Type, reachable

_ANY = 2**30
_KEEPING = {"arith.extsi", "arith.extui", "arith.trunci", "arith.bitcast", "tt.bitcast"}
_CONTIGUITY, _DIVISIBILITY = "tt.contiguity", "tt.divisibility"


class Run(NamedTuple):
    """What is known along one axis."""

    least: int = 1
    most: int = _ANY
    flat: bool = False
    """All its values are equal."""
    factor: int = 1
    """A power of two that divides the first value of each run."""
    widest: int = _ANY
    """The compiler knows of no larger such factor."""


class _Known(NamedTuple):
    axes: tuple[Run, ...]
    """A scalar has one."""
    is_one: bool = False


@cache
def runs(module: Module, round_arguments: frozenset[str]) -> dict[Op, tuple[Run, ...]]:
    """For each operation with a `tl.multiple_of`. Triton notes which arguments 16 divides."""
    analysis = _Analysis(module)
    factors = (16 if name in round_arguments else 1 for name in module.parameters)
    arguments = [_Known((Run(1, 1, True, n, n),)) for n in factors]
    analysis.region(module.functions[module.entry], arguments, {})
    return analysis.found


def _power_in(number: int) -> int:
    return min(number & -number, _ANY) or _ANY


def _unknown(kind: Type, most: int = _ANY) -> _Known:
    return _Known(tuple(Run(1, most, size == 1) for size in kind.shape or (1,)))


def _met(a: Run, b: Run) -> Run:
    least = min(a.least, b.least)
    factor = min(x.factor if x.least == least else min(x.factor, least) for x in (a, b))
    return Run(least, max(a.most, b.most), a.flat and b.flat, factor, max(a.widest, b.widest))


def _combined(name: str, a: Run, b: Run, size: int) -> Run:
    flat, longer = a.flat and b.flat, max(a.most, b.most)
    if name == "arith.muli":
        factors = [x.factor if x.most == 1 else 1 for x in (a, b)]
        return Run(1, 1, flat, min(math.prod(factors), _ANY))
    if name in ("arith.remsi", "arith.remui"):
        whole = a.least == size and b.flat
        least = min(a.least, a.factor, b.factor) if whole else 1
        return Run(least, min(a.most, b.widest), flat, min(a.factor, b.factor) if whole else 1)
    if b.flat or (a.flat and name != "arith.subi"):
        moving = a if b.flat else b
        return Run(moving.least, moving.most, flat, min(a.factor, b.factor))
    return Run(1, longer)


class _Analysis:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.found: dict[Op, tuple[Run, ...]] = {}

    def region(
        self, region: Region, arguments: Sequence[_Known], scope: dict[str, _Known]
    ) -> list[_Known]:
        region = reachable(region)
        # A hint also holds of the value that it was given for, and so of that value's other hints.
        given = {
            op.operands[0]: op.attributes[_CONTIGUITY]
            for block in region
            for op in block.ops
            if _CONTIGUITY in op.attributes and op.operands
        }
        for n, block in enumerate(region):
            known = map(_unknown, block.types) if n else arguments
            scope.update(zip(block.arguments, known, strict=True))
            for op in block.ops[:-1]:
                results = self._step(op, [scope[name] for name in op.operands], scope)
                if results and _DIVISIBILITY in op.attributes or _CONTIGUITY in op.attributes:
                    inherited = given.get(op.operands[0]) if self._is_copy(op, scope) else None
                    results[0] = self._hinted(op, results[0], inherited)
                scope.update(zip(op.results, results, strict=True))
        end = region[-1].ops[-1]
        ends = [scope[name] for name in end.operands]
        return ends if len(region) == 1 else [_unknown(kind) for kind in end.operand_types]

    @staticmethod
    def _is_copy(op: Op, scope: dict[str, _Known]) -> bool:
        adds = op.name in ("arith.addi", "tt.addptr")
        return adds and all(x.flat and x.factor == _ANY for x in scope[op.operands[1]].axes)

    def _hinted(self, op: Op, value: _Known, inherited: object) -> _Known:
        def per_axis(given: Any) -> list[int]:
            return given if isinstance(given, list) else [given] * len(value.axes)

        axes = value.axes
        if (lengths := op.attributes.get(_CONTIGUITY, inherited)) is not None:
            axes = tuple(
                x._replace(least=n, most=n, factor=x.factor if n >= x.least else min(x.factor, n))
                for x, n in zip(axes, per_axis(lengths), strict=True)
            )
        if _DIVISIBILITY in op.attributes:
            self.found[op] = tuple(map(_met, axes, self.found.get(op, axes)))
            factors = map(_power_in, per_axis(op.attributes[_DIVISIBILITY]))
            axes = tuple(
                x._replace(factor=n, widest=_ANY) for x, n in zip(axes, factors, strict=True)
            )
        return value._replace(axes=axes)

    def _step(self, op: Op, operands: list[_Known], scope: dict[str, _Known]) -> list[_Known]:
        if op.name == "tt.call":
            callee = self.module.functions[op.attributes["callee"]]
            results = self.region(callee, operands, {})
            return results if len(reachable(callee)) == 1 else list(map(_unknown, op.result_types))
        if op.name == "scf.for":
            return self._loop(op, operands, scope)
        for region in filter(None, op.regions):
            self.region(region, list(map(_unknown, region[0].types)), dict(scope))
        if len(op.results) == 1 and (value := _computed(op, operands)):
            return [value]
        return list(map(_unknown, op.result_types))

    def _loop(self, op: Op, operands: list[_Known], scope: dict[str, _Known]) -> list[_Known]:
        factor = min(operands[0].axes[0].factor, operands[2].axes[0].factor)
        index, carried = _Known((Run(1, 1, True, factor),)), [_Known(x.axes) for x in operands[3:]]
        while True:
            after = self.region(op.regions[0], [index, *carried], dict(scope))
            pairs = zip(carried, after, strict=True)
            met = [_Known(tuple(map(_met, x.axes, y.axes))) for x, y in pairs]
            if met == carried:
                return carried
            carried = met


def _computed(op: Op, operands: list[_Known]) -> _Known | None:
    kind = op.result_types[0]
    shape = kind.shape or (1,)
    if op.name == "arith.constant" and isinstance(number := op.attributes["value"], int):
        run = Run(1, 1, True, _power_in(number), _power_in(number))
        return _Known((run,) * len(shape), number == 1)
    if op.name == "tt.make_range":
        return _Known((Run(shape[0], shape[0], False, _power_in(op.attributes["start"])),))
    if op.name == "tt.load":
        return _unknown(kind, 1)
    if op.name in _KEEPING:
        return operands[0]
    if op.name == "tt.splat":
        return _Known(
            (operands[0].axes[0]._replace(least=1, most=1),) * len(shape), operands[0].is_one
        )
    if op.name == "tt.expand_dims":
        axes, axis = operands[0].axes, op.attributes["axis"]
        factor = min(x.factor if x.most == 1 else 1 for x in axes)
        return _Known((*axes[:axis], Run(1, 1, True, factor), *axes[axis:]), operands[0].is_one)
    if op.name == "tt.broadcast":
        sizes = zip(operands[0].axes, op.operand_types[0].shape, strict=True)
        axes = tuple(x._replace(least=1, most=1, flat=True) if n == 1 else x for x, n in sizes)
        return _Known(axes, operands[0].is_one)
    if op.name == "arith.muli" and (operands[0].is_one or operands[1].is_one):
        return operands[operands[0].is_one]
    if op.name.removeprefix("arith.") in ("addi", "subi", "muli", "remsi", "remui", "tt.addptr"):
        parts = zip(operands[0].axes, operands[1].axes, shape, strict=True)
        return _Known(tuple(_combined(op.name, *part) for part in parts))
    if operands and all(len(x.axes) == len(shape) for x in operands) and op.name[:6] == "arith.":
        flat = (all(x.axes[d].flat for x in operands) for d in range(len(shape)))
        return _Known(tuple(Run(1, 1 if same else _ANY, same) for same in flat))
    return None
