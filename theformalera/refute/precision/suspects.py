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


def _cancels(module: Module, op: Op) -> bool:
    """Whether both sides are computed. Taking off a maximum is a shift, whose error cancels."""
    sides = [{other.name for other in behind(module, op, [name])} for name in op.operands]
    if any(name.startswith("arith.max") and name.endswith("f") for name in sides[1]):
        return False
    return all(not side.isdisjoint((*_PRODUCTS, *_TOTALS)) for side in sides)


def _widens_again(module: Module, op: Op) -> bool:
    earlier = behind(module, op, op.operands)
    casts = (other for other in earlier if other.name in _NARROWING and is_narrow(other))
    return not all(_is_literal(module, cast) for cast in casts)


def _is_literal(module: Module, op: Op) -> bool:
    names = {other.name for other in behind(module, op, op.operands)}
    return "arith.constant" in names and names.isdisjoint((*slices.LOADS, *_ARITHMETIC, *TO_FLOAT))


def _subtracts_square(module: Module, op: Op) -> bool:
    """Whether it takes off a square, or a product of two totals such as a mean and a sum."""

    def is_total(product: Op, name: str) -> bool:
        return any(other.name in _TOTALS for other in behind(module, product, [name]))

    body = module.functions[slices.dependencies(module).home[op]]
    makers, names = {name: o for o in walk(body) for name in o.results}, [op.operands[1]]
    for maker in (makers[name] for name in names if name in makers):
        if maker.name == "arith.mulf":
            a, b = maker.operands
            if a == b or is_total(maker, a) and is_total(maker, b):
                return True
        if maker.name in _SCALING:
            names += (name for name in maker.operands if name not in names)
    return False


def _returns_to_integer(module: Module, op: Op) -> bool:
    return any(other.name in TO_FLOAT for other in behind(module, op, op.operands))


@cache
def suspects(module: Module) -> frozenset[Suspect]:
    operations = list(slices.dependencies(module).home)
    names = {op.name for op in operations}
    readers = (op for op in operations if op.name in ("arith.extf", "tt.fp_to_fp", *TO_INTEGER))
    rounded = any(_widens_again(module, op) for op in readers)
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
        Suspect.TRUNCATION: any(_returns_to_integer(module, op) for op in floors),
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
