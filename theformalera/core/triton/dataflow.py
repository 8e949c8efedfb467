"""What a kernel's IR does, in a form that is the same however its arguments are typed.

Calls are inlined, and a value is known by how it is computed. Promotions from i32 to i64 are left
out, and arithmetic on constants is folded where Python and Triton agree on it. Two IRs with equal
`effects` differ only in those.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from theformalera.core.triton.ir import Module, Op, Region, Type, reachable

_WHOLE = ("i32", "i64")
_COPIES = {"tt.splat", "tt.broadcast", "tt.expand_dims"}
_CONVERSIONS = {"arith.extf", "arith.truncf", "arith.sitofp", "arith.uitofp", "arith.extui"}
_PURE = ("arith.", "math.", "ub.", "tt.addptr", "tt.make_range", "tt.get_", *_COPIES)
_HINTS = {"tt.divisibility", "tt.contiguity", "tt.constancy"}
_SIGNED = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
_INTEGER: dict[str, Callable[..., Any]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.minsi": min,
    "arith.maxsi": max,
    "arith.andi": operator.and_,
    "arith.ori": operator.or_,
    "arith.xori": operator.xor,
    "arith.divsi": lambda a, b: a // b if a >= 0 < b else None,
    "arith.remsi": lambda a, b: a % b if a >= 0 < b else None,
    "arith.shli": lambda a, b: a << b if 0 <= b < 31 else None,
    "arith.shrsi": lambda a, b: a >> b if 0 <= b < 32 else None,
}
_REAL: dict[str, Callable[..., Any]] = {
    "arith.addf": operator.add,
    "arith.subf": operator.sub,
    "arith.mulf": operator.mul,
    "arith.negf": operator.neg,
    "arith.divf": lambda a, b: a / b if b else None,
}
_NUMBERS: dict[Any, int] = {}
"""Each way of computing a value, numbered so that comparing two is quick."""


class _Value(NamedTuple):
    number: int
    constant: int | float | None = None
    sources: frozenset[str] | None = None
    """If Python computes it wherever these arguments are constexprs: those."""
    widened_by: frozenset[str] = frozenset()
    """The arguments of which any, by being an i64, makes it one."""


@dataclass
class Dataflow:
    effects: list[int] = field(default_factory=list)
    """Every operation but pure arithmetic, in order."""
    delicate: set[str] = field(default_factory=set)
    """Arguments on which Python may compute otherwise than Triton does, or decide a branch."""
    uneven: bool = False
    """A branch or a loop joins values that different arguments widen."""


def dataflow(module: Module, constexprs: Mapping[str, int | None] | None = None) -> Dataflow:
    """Read a module as if some arguments were constexprs: of these values, or of any for None."""
    given = constexprs or {}
    arguments = []
    for name in module.parameters:
        value = given.get(name)
        known = _Value(_number("argument", name)) if value is None else _constant(value)
        sources = frozenset({name}) if name in given else None
        arguments.append(known._replace(sources=sources, widened_by=frozenset({name})))
    reader = _Reader(module)
    reader.region(module.functions[module.entry], arguments, {})
    return reader.flow


def _number(*key: Any) -> int:
    return _NUMBERS.setdefault(key, len(_NUMBERS))


def _constant(value: int | float) -> _Value:
    return _Value(_number("constant", value if value == value else "nan"), value, frozenset())


def _erased(types: Sequence[Type]) -> tuple[Any, ...]:
    return tuple(("whole", t.shape) if t.element in _WHOLE and not t.pointer else t for t in types)


def _folded(op: Op, operands: list[Any]) -> int | float | None:
    """An operation on constants, where Python gives just what Triton does."""
    element = op.result_types[0].element
    if op.name in _REAL:
        return _REAL[op.name](*operands)
    if op.name == "arith.cmpi" and op.operand_types[0].element in _WHOLE:
        predicate = op.attributes["predicate"]
        return _SIGNED[predicate](*operands) if predicate < len(_SIGNED) else None
    if element == "i1":  # Python's `~` and `+` on booleans give integers
        return _INTEGER[op.name](*operands) if op.name in ("arith.andi", "arith.ori") else None
    if op.name in _INTEGER and element in _WHOLE:
        result = _INTEGER[op.name](*operands)
        return result if result is not None and abs(result) < 2**31 else None
    return None


class _Reader:
    def __init__(self, module: Module) -> None:
        self.module, self.flow = module, Dataflow()

    def region(
        self, region: Region, arguments: Sequence[_Value], scope: dict[str, _Value]
    ) -> list[_Value]:
        """Read a region. Return what its last block hands back."""
        ends: list[list[_Value]] = []
        region = reachable(region)
        labels = [block.label for block in region]
        for n, block in enumerate(region):
            given = self._unknown(len(block.arguments)) if n else arguments
            scope.update(zip(block.arguments, given, strict=True))
            for op in block.ops[:-1]:
                scope.update(zip(op.results, self._step(op, scope), strict=True))
            end = block.ops[-1]
            operands = [scope[name] for name in end.operands]
            if end.name == "cf.cond_br":
                self._decides(operands[0])
            if len(region) > 1 or end.name != "tt.return":
                self._note(end, operands, tuple(map(labels.index, end.successors)))
            self.flow.uneven |= bool(end.successors) and any(
                self._widens(x, t) for x, t in zip(operands, end.operand_types, strict=True)
            )
            if not end.successors:
                ends.append(operands)
        return ends[-1] if len(region) == 1 else self._joined(ends)

    @staticmethod
    def _widens(value: _Value, kind: Type) -> bool:
        return bool(value.widened_by) and kind.element == "i32" and not kind.pointer

    def _unknown(self, count: int) -> list[_Value]:
        return [_Value(_number("result", len(self.flow.effects), n)) for n in range(count)]

    def _joined(self, ways: list[list[_Value]]) -> list[_Value]:
        columns = [{x.widened_by for x in column} for column in zip(*ways, strict=True)]
        self.flow.uneven |= any(len(column) > 1 for column in columns)
        return [
            value._replace(widened_by=frozenset().union(*column))
            for value, column in zip(self._unknown(len(columns)), columns, strict=True)
        ]

    def _decides(self, condition: _Value) -> None:
        self.flow.delicate |= condition.sources or set()

    def _key(self, op: Op, operands: list[_Value], *more: Any) -> int:
        types = _erased((*op.operand_types, *op.result_types))
        attributes = repr(sorted((k, v) for k, v in op.attributes.items() if k != "callee"))
        return _number(op.name, attributes, types, *(x.number for x in operands), *more)

    def _note(self, op: Op, operands: list[_Value], *more: Any) -> None:
        self.flow.effects.append(self._key(op, operands, *more))

    def _step(self, op: Op, scope: dict[str, _Value]) -> list[_Value]:
        operands = [scope[name] for name in op.operands]
        hinted = not _HINTS.isdisjoint(op.attributes)
        if op.name == "tt.call":
            results = self.region(self.module.functions[op.attributes["callee"]], operands, {})
        elif op.name.startswith(_PURE):
            results = [self._pure(op, operands)]
        else:
            results = self._effect(op, operands, scope)
        if hinted:
            hints = sorted((k, repr(v)) for k, v in op.attributes.items() if k in _HINTS)
            self.flow.effects.append(_number("hint", *hints, *(x.number for x in results)))
        return [
            value if self._widens(value, kind) else value._replace(widened_by=frozenset())
            for value, kind in zip(results, op.result_types, strict=True)
        ]

    def _effect(self, op: Op, operands: list[_Value], scope: dict[str, _Value]) -> list[_Value]:
        self._note(op, operands)
        if op.name == "scf.if":
            self._decides(operands[0])
        carried = {"scf.for": operands[3:], "scf.while": operands}.get(op.name, [])
        ways = [carried] if carried else []
        for region in filter(None, op.regions):
            given = self._unknown(len(region[0].arguments))
            if op.name == "scf.for":
                bounds = frozenset().union(*(x.widened_by for x in operands[:3]))
                each = [bounds, *(x.widened_by for x in carried)]
                given = [x._replace(widened_by=w) for x, w in zip(given, each, strict=True)]
            elif len(carried) == len(given):
                given = [
                    x._replace(widened_by=y.widened_by) for x, y in zip(given, carried, strict=True)
                ]
            ends = self.region(region, given, dict(scope))
            ways.append(ends[len(ends) - len(op.results) :])
        if op.name.startswith("scf.") and op.results:
            return self._joined([way for way in ways if len(way) == len(op.results)])
        keeps = op.name in ("tt.reduce", "tt.scan", "tt.trans", "tt.reshape", "tt.join", "tt.split")
        widths = frozenset().union(*(x.widened_by for x in operands if keeps))
        return [x._replace(widened_by=widths) for x in self._unknown(len(op.results))]

    def _pure(self, op: Op, operands: list[_Value]) -> _Value:
        if op.name == "arith.constant" and isinstance(op.attributes["value"], int | float):
            return _constant(op.attributes["value"])
        types = [t.element for t in (*op.operand_types, *op.result_types)]
        first = operands[0] if operands else _Value(-1)
        promotes = op.name == "arith.extsi" and types[0] == "i32"
        if promotes or (op.name.endswith(".bitcast") and types[0] == types[1]):
            return first
        if first.constant is not None:
            keeps = first.constant >= 0 or op.name not in ("arith.uitofp", "arith.extui")
            extends = op.name == "arith.extsi" and types[0] != "i1"
            if op.name in _COPIES:
                return first._replace(sources=None)
            if extends or (op.name in _CONVERSIONS and keeps):
                return first
        widths = frozenset().union(*(x.widened_by for x in operands if op.name != "arith.trunci"))
        sources = [x.sources for x in operands if x.sources is not None]
        scalar = bool(operands) and len(sources) == len(operands) and op.name.startswith("arith.")
        if not scalar or op.result_types[0].shape:
            return _Value(self._key(op, operands), widened_by=widths)
        every = frozenset().union(*sources)
        constants = [x.constant for x in operands]
        result = None if None in constants else _folded(op, constants)
        if result is not None:
            return _constant(result)._replace(sources=every, widened_by=widths)
        if op.name not in _CONVERSIONS and op.name != "arith.extsi":
            self.flow.delicate |= every
        return _Value(self._key(op, operands), None, every, widths)
