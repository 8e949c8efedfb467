"""Checks of a launch's scalars and constexprs."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from theformalera.annotation import Unused
from theformalera.claims.annotated import usage
from theformalera.claims.annotated.claim import Step
from theformalera.claims.annotated.sources import Fixed, Heuristic, OneOf, Range, Source, describe
from theformalera.claims.variant import Plan
from theformalera.core.program.steps import Scalar
from theformalera.core.terms.core import Sort, Term
from theformalera.nodes.expressions import Expression
from theformalera.tools.guards.generic import values_of
from theformalera.tools.guards.python import (
    Block,
    Writer,
    is_literal,
    joined,
    literal,
    negated,
    tuple_of,
)

_NOTHING = object()


class Arguments:
    def __init__(self, writer: Writer, plan: Plan, step: Step) -> None:
        self.writer, self.plan, self.step, self.frame = writer, plan, step, writer.frame
        scalars = {n: b for n, b in step.bindings.items() if n not in step.pointers}
        self.tuned = [n for n, b in scalars.items() if b.origin == "autotune"]
        self.computed = [n for n, b in scalars.items() if isinstance(b.source, Heuristic)]
        self.passed = {
            n: b.source for n, b in scalars.items() if n not in self.tuned + self.computed
        }

    def values(self, name: str) -> list[Any]:
        return values_of(self.plan, self.frame.number, name)

    def kind(self, name: str) -> type | None:
        """`int` or `float`, if the parameter is that in every variant."""
        kinds = {
            (int if v.sort is Sort.INT else float) if isinstance(v, Term) else type(v)
            for v in self.values(name)
        }
        return kinds.pop() if kinds in ({int}, {float}) else None

    def constant(self, source: Source) -> Any:
        """The value of a source that no argument affects, or `_NOTHING`."""
        if isinstance(source, OneOf) and len(source.options) == 1:
            return self.constant(source.options[0])
        if isinstance(source, Fixed):
            return source.value
        numbers = self.writer.instance.numbers
        if isinstance(source, Expression) and all(name in numbers for name in source.names):
            value = source.evaluate(numbers)
            return _NOTHING if isinstance(value, Term) else value
        return _NOTHING

    @property
    def constants(self) -> dict[str, Any]:
        found = {name: self.constant(source) for name, source in self.passed.items()}
        return {name: value for name, value in found.items() if value is not _NOTHING}

    def is_model_constant(self, name: str) -> bool:
        source, constants = self.passed.get(name), self.writer.instance.claim.declaration.constants
        mentioned = isinstance(source, Expression) and any(n in constants for n in source.names)
        return mentioned and name in self.constants

    def _equals(self, name: str, source: Source) -> str:
        value = self.constant(source)
        if value is _NOTHING and isinstance(source, OneOf):
            return joined("or", (self._equals(name, option) for option in source.options))
        if value is _NOTHING:
            assert isinstance(source, Expression)
            code = self.writer.expression(source)
            return f"_close({name}, {code})" if self.kind(name) is float else f"{name} == ({code})"
        return equals(name, value)

    def kinds(self) -> Iterator[Block]:
        """Triton types an argument by its value, so 1, 1.0 and True are three kernels."""
        writer, launch = self.writer, self.plan.variants[0].launches[self.frame.number]
        type_of, integers = writer.builtin("type"), []
        for name, source in self.passed.items():
            run_time = isinstance(launch.arguments[name], Scalar)
            if isinstance(source, Unused):
                if usage.mentions(self.step.kernel, name):
                    yield writer.require(f"{name} is not None", f"{name} is not None")
            elif self.kind(name) is int and name not in self.step.kernel.constexprs:
                integers.append(name)
            elif self.kind(name) is float and run_time:
                is_float = f"{writer.builtin('isinstance')}({name}, {writer.builtin('float')})"
                if name not in self.constants:
                    is_float += f" and -math.inf < {name} < math.inf"
                elif self.is_model_constant(name):
                    yield self.fixed(name)
                yield writer.require(is_float, f"{name} is a finite float", [name])
            elif self.kind(name) is int and name not in self.constants:
                whole = f"{writer.builtin('hasattr')}({name}, '__index__')"
                if not isinstance(source, OneOf):
                    yield writer.require(whole, f"{name} is an int", [name])
        if integers:
            chain = " is ".join(
                [*(f"{type_of}({name})" for name in integers), writer.builtin("int")]
            )
            named = ", ".join(f"{name}={name}" for name in integers)
            yield [f"if {negated(chain)}:", f"    _require_ints({named})"]

    def fixed(self, name: str) -> Block:
        value, source = self.constants[name], self.passed[name]
        why = "model constant" if self.is_model_constant(name) else None
        why = why or (
            source.text if isinstance(source, Expression) else self.step.bindings[name].origin
        )
        why = "dim of the node" if why == name else "as annotated" if why == str(value) else why
        return self.writer.require(
            equals(name, value), f"{name} == {literal(value)} ({why})", [name]
        )

    def listed(self) -> Iterator[Block]:
        """The parameters that take one of several values."""
        groups: dict[str, list[str]] = {}
        for name, source in self.passed.items():
            if isinstance(source, OneOf) and name not in self.constants:
                groups.setdefault(source.group, []).append(name)
        for names in groups.values():
            columns = [s.options for n in names if isinstance(s := self.passed[n], OneOf)]
            rows = list(zip(*columns, strict=True))
            left = names[0] if len(names) == 1 else tuple_of(names)
            shown = [[str(describe(option)) for option in row] for row in rows]
            right = tuple_of(row[0] if len(names) == 1 else tuple_of(row) for row in shown)
            if all(type(self.constant(option)) is int for row in rows for option in row):
                values = [[literal(self.constant(option)) for option in row] for row in rows]
                code = tuple_of(row[0] if len(names) == 1 else tuple_of(row) for row in values)
                code = f"{left} in {code}"
            else:
                code = joined("or", (joined("and", map(self._equals, names, row)) for row in rows))
            yield self.writer.require(code, f"{left} in {right} (the proved variants)", names)

    def dependent(self) -> Iterator[Block]:
        """The parameters that are expressions over dims and other parameters, or are free."""
        writer = self.writer
        for name, source in self.passed.items():
            if isinstance(source, Range):
                lo, hi = writer.expression(source.lo), writer.expression(source.hi)
                message = f"{source.lo.text} <= {name} <= {source.hi.text}"
                message = f"{lo} <= {name} < 2**60" if source.padding else message
                yield writer.require(f"({lo}) <= {name} <= ({hi})", message)
                value = self.frame.argument(name)
                assert isinstance(value, Scalar)
                if isinstance(value.value, Term) and writer.can_write(value.value):
                    same = writer.term(value.value)
                    if same != name:
                        yield writer.require(f"{name} == {same}", f"{name} == {same} (one tensor)")
            elif isinstance(source, Expression) and name not in self.constants:
                code = self._equals(name, source) if writer.expression(source) != name else "True"
                yield writer.require(code, f"{name} == {source.text}")

    def configs(self) -> list[list[Any]]:
        """The values of `tuned` under each autotune config."""
        sources = {name: self.step.bindings[name].source for name in self.tuned}
        sizes = {s.group: len(s.options) for s in sources.values() if isinstance(s, OneOf)}
        rows = []
        for picks in itertools.product(*map(range, sizes.values())):
            chosen = dict(zip(sizes, picks, strict=True))
            options = [s.options[chosen[s.group]] for s in sources.values() if isinstance(s, OneOf)]
            columns = [o.options if isinstance(o, OneOf) else (o,) for o in options]
            rows += [list(map(self.constant, row)) for row in itertools.product(*columns)]
        return rows


def equals(name: str, value: Any) -> str:
    """Code for "the parameter has this constant value"."""
    if value is None:
        return f"{name} is None"
    if isinstance(value, bool):
        return f"{name} == {int(value)}"
    if isinstance(value, float) and value - value == 0:
        return f"{name} == {value!r} or _close({name}, {value!r})"
    return f"{name if is_literal(value) else f'_plain({name})'} == {literal(value)}"
