"""Checks of what a call's tensors hold, which run only with `THEFORMALERA_GUARDS=full`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from theformalera.claims.annotated.assumptions import Assumption
from theformalera.claims.functions.layouts import Placed
from theformalera.nodes.expressions import Expression
from theformalera.tools.guards.python import Block, indented, one_line, tuple_of

if TYPE_CHECKING:
    from theformalera.tools.guards.calls import Call


class CallContents:
    def __init__(self, call: Call) -> None:
        self.call, self.names, self.declaration = call, call.names, call.declaration
        self.lines: Block = []
        self.checked: list[str] = []
        self.unchecked: list[str] = []

    def block(self) -> Block:
        call, names = self.call, self.names
        for dim, name in self.declaration.lengths.items():
            entry, most = names.fresh("length"), names.term(call.numbers[dim])
            self._each(f"1 <= {name} <= {dim}", {entry: name}, f"1 <= {entry} <= {most}")
        tables = {placed.form.table: placed for placed in call.layouts.inputs.values()}
        for table, placed in tables.items():
            self._table(table or "", placed)
        for routing in call.signature.routings:
            text = f"{call.local[routing.table]} is sorted by expert"
            sizes = routing.routes(self.declaration), routing.experts, routing.block
            given = tuple_of(call.local[name] for name in routing.names), call.local[routing.ids]
            self.checked.append(text)
            arguments = ", ".join((*given, *map(call.expression, sizes)))
            self.lines.append(f"_require_sorted({text!r}, {arguments})")
        for condition in self.declaration.requires:
            self._condition(condition, condition.text)
        for assumption in call.signature.assumptions:
            self._assumption(assumption)
        for name, x in call.inputs.items():
            if x.dtype.is_floating_point and self._is_whole(name):
                local, masked = call.local[name], name in self.declaration.minus_inf
                self.checked.append(f"{local} is finite" + " or -inf" * masked)
                self.lines.append(f"_require_finite({local!r}, {local}, {masked})")
        return ["if FULL and not _tracing():", *indented(self.lines)] if self.lines else []

    def _is_whole(self, name: str) -> bool:
        return self._entries(name) == f"_entries({self.call.local.get(name)})"

    def _entries(self, name: str) -> str | None:
        """Code for the entries of a tensor that exist, or None if they cannot be picked out."""
        call, placed = self.call, self.call.layouts.inputs
        if name in call.signature.implied:
            ragged = (x for x in placed.values() if x.form.kind == "ragged")
            table = next(
                x.form.table for x in ragged if getattr(x.logical.length, "name", "") == name
            )
            return f"_differences({call.local[table or '']})"
        local = call.local[name]
        if name in placed:
            return f"_entries({local})" if placed[name].form.kind == "ragged" else None
        paged = [n for n, x in placed.items() if (x.form.kind, x.form.table) == ("paged_kv", name)]
        lengths = self._lengths(paged[0] if paged else name)
        step = f", {call.expression(placed[paged[0]].form.steps[0])}" if paged else ""
        return f"_entries({local}, {lengths}{step})" if lengths else f"_entries({local})"

    def _table(self, name: str, placed: Placed) -> None:
        """What a layout takes for granted of its offsets, pages or slots."""
        form, local, names = placed.form, self.call.local[name], self.names
        size, entry = names.term(placed.sizes[0]), names.fresh(f"{name}_entry")
        if form.kind == "ragged":
            text = f"{local} runs from 0 to {size}"
            self.checked.append(text)
            self.lines += names.require(
                f"_entries({local})[:: len({local}) - 1] == [0, {size}]", text
            )
            if (lengths := placed.logical.length) and lengths.name in self.call.local:
                text = f"{local} is the running sum of {self.call.local[lengths.name]}"
                self.checked.append(text)
                self.lines += names.require(
                    f"_differences({local}) == {self._entries(lengths.name)}", text
                )
        elif form.kind != "blockwise_scaled":
            pad = self.call.expression(form.pad) if form.pad else None
            valid = "0 <= {0} < {1}" + " or {0} == {2}" * bool(pad)
            self._each(
                valid.format(local, size, pad), {entry: name}, valid.format(entry, size, pad)
            )
            if form.kind == "recurrent_state":
                self._distinct(f"distinct({local})", name, form.pad)

    def _lengths(self, name: str) -> str | None:
        lengths = self.declaration.length_of(self.declaration.inputs[name].shape)
        return lengths and self._entries(lengths)

    def _each(self, text: str, tensors: Mapping[str, str], condition: str) -> None:
        """Check a condition on each entry. `tensors` has the tensor of each loop variable."""
        columns = [code for name in tensors.values() if (code := self._entries(name))]
        if len(columns) < len(tensors):
            self.unchecked.append(one_line(text))
            return
        self.checked.append(one_line(text))
        paired = f"{self.names.builtin('zip')}({', '.join(columns)}, strict=False)"
        self.lines.append(f"for {', '.join(tensors)} in {paired if columns[1:] else columns[0]}:")
        self.lines += indented(self.names.require(condition, text) or ["pass"])

    def _condition(self, expression: Expression, text: str) -> None:
        tensors = [name for name in expression.names if name in self.declaration.inputs]
        if loop := {name: self.names.fresh(f"{name}_entry") for name in tensors}:
            # A condition speaks of the finite entries.
            masked = [f"{loop[n]} == -math.inf" for n in loop if n in self.declaration.minus_inf]
            code = " or ".join([*masked, f"({self.call.expression(expression, loop)})"])
            self._each(text, {entry: name for name, entry in loop.items()}, code)

    def _assumption(self, assumption: Assumption) -> None:
        name, text, value = assumption.subject, one_line(assumption.text), assumption.expression
        if assumption.predicate is None and value is not None:
            self._condition(value, text)
        elif name not in self.declaration.inputs or assumption.predicate == "contiguous":
            return
        elif assumption.predicate == "zeros":
            entry = self.names.fresh(f"{name}_entry")
            self._each(text, {entry: name}, f"{entry} == 0")
        else:
            self._distinct(text, name, value)

    def _distinct(self, text: str, name: str, ignore: Expression | None) -> None:
        if entries := self._entries(name):
            spared = f", {self.call.expression(ignore)}" if ignore else ""
            self.lines.append(f"_require_distinct({text!r}, {entries}{spared})")
        (self.checked if entries else self.unchecked).append(text)
