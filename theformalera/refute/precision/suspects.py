"""Reads a kernel's IR for the ways in which it could lose a value. They only steer the search."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from functools import cache

from theformalera.core.triton.ir import Module, Op, walk
from theformalera.refute.execute import slices

_ADDS = ("arith.addf", "arith.subf", "tt.dot", "tt.atomic_rmw")
_ARITHMETIC = (*_ADDS, "arith.mulf", "arith.divf", "math.fma")
_NARROWING = ("arith.truncf", "tt.fp_to_fp")
_PRODUCTS = ("arith.mulf", "tt.dot", "math.fma")
_TOTALS = ("tt.reduce", "tt.scan", "scf.for")
_SCALING = ("arith.mulf", "arith.divf", "tt.splat", "tt.broadcast", "tt.expand_dims")
TO_FLOAT = ("arith.sitofp", "arith.uitofp")
TO_INTEGER = ("arith.fptosi", "arith.fptoui", "math.floor", "math.ceil")


class Suspect(Enum):
    NARROW = "arithmetic in a type narrower than fp32, or a value that passes through one"
    ACCUMULATOR = "a narrow value that a loop or an atomic may add to"
    CANCELLATION = "a difference of computed values"
    SQUARES = "a difference of squares"
    CONVERSION = "an integer that becomes a float"
    TRUNCATION = "an integer that becomes a float, and then an integer again"


def is_narrow(op: Op) -> bool:
    return any(kind.is_float and kind.bytes < 4 for kind in op.result_types)


def behind(module: Module, op: Op, operands: Iterable[str]) -> set[Op]:
    """The operations that these operands of one depend on."""
    graph = slices.dependencies(module)
    nodes = graph.behind((graph.home[op], name) for name in operands)
    return {node for node in nodes if isinstance(node, Op)}


@cache
def _after(module: Module, names: tuple[str, ...]) -> set[slices.Node]:
    graph = slices.dependencies(module)
    return graph.after(op for op in graph.home if op.name in names)


def _follows(module: Module, op: Op, operand: str, *names: str) -> bool:
    """Whether an operand depends on an operation with one of these names."""
    return (slices.dependencies(module).home[op], operand) in _after(module, names)


def _cancels(module: Module, op: Op) -> bool:
    """Whether both sides are computed. Taking off a maximum is a shift, whose error cancels."""
    if _follows(module, op, op.operands[1], "arith.maxnumf", "arith.maximumf"):
        return False
    return all(_follows(module, op, name, *_PRODUCTS, *_TOTALS) for name in op.operands)


def _widens_again(module: Module, readers: Iterable[Op]) -> bool:
    graph = slices.dependencies(module)
    casts = (op for op in graph.home if op.name in _NARROWING and is_narrow(op))
    rounded = graph.after(cast for cast in casts if not _is_literal(module, cast))
    return any((graph.home[op], op.operands[0]) in rounded for op in readers)


def _is_literal(module: Module, cast: Op) -> bool:
    computed = _follows(module, cast, cast.operands[0], *slices.LOADS, *_ARITHMETIC, *TO_FLOAT)
    return not computed and _follows(module, cast, cast.operands[0], "arith.constant")


@cache
def _makers(module: Module, function: str) -> dict[str, Op]:
    return {name: op for op in walk(module.functions[function]) for name in op.results}


def _subtracts_square(module: Module, op: Op) -> bool:
    """Whether it takes off a square, or a product of two totals such as a mean and a sum."""
    makers, names = _makers(module, slices.dependencies(module).home[op]), [op.operands[1]]
    for maker in (makers[name] for name in names if name in makers):
        if maker.name == "arith.mulf":
            a, b = maker.operands
            if a == b or all(_follows(module, maker, name, *_TOTALS) for name in (a, b)):
                return True
        if maker.name in _SCALING:
            names += (name for name in maker.operands if name not in names)
    return False


@cache
def suspects(module: Module) -> frozenset[Suspect]:
    operations = list(slices.dependencies(module).home)
    names = {op.name for op in operations}
    readers = (op for op in operations if op.name in ("arith.extf", "tt.fp_to_fp", *TO_INTEGER))
    rounded = _widens_again(module, readers)
    narrow = {op.name for op in operations if is_narrow(op)}
    repeats = not names.isdisjoint(("scf.for", "scf.while", "tt.atomic_rmw", "tt.scan"))
    differences = [op for op in operations if op.name == "arith.subf" and _cancels(module, op)]
    floors = (op for op in operations if op.name in TO_INTEGER)
    found = {
        Suspect.NARROW: rounded or not narrow.isdisjoint((*_ARITHMETIC, *TO_FLOAT)),
        Suspect.ACCUMULATOR: repeats and (rounded or not narrow.isdisjoint(_ADDS)),
        Suspect.CANCELLATION: bool(differences),
        Suspect.SQUARES: any(_subtracts_square(module, op) for op in differences),
        Suspect.CONVERSION: not names.isdisjoint(TO_FLOAT),
        Suspect.TRUNCATION: any(_follows(module, op, op.operands[0], *TO_FLOAT) for op in floors),
    }
    return frozenset(suspect for suspect, present in found.items() if present)


@cache
def arithmetic(module: Module) -> frozenset[tuple[str, ...]]:
    """What a kernel does with floats, whatever its tiles' sizes."""
    steps = set()
    for op in slices.dependencies(module).home:
        floats = [kind.element for kind in (*op.operand_types, *op.result_types) if kind.is_float]
        if floats and op.name != "arith.constant":
            steps.add((op.name, *floats))
    return frozenset(steps)
