"""Checks of what tensors hold, which run only with `THEFORMALERA_GUARDS=full`."""

from __future__ import annotations

from collections.abc import Collection

from theformalera.claims.annotated import tables
from theformalera.claims.annotated.assumptions import Assumption
from theformalera.claims.annotated.routing import Routing
from theformalera.claims.annotated.sites import PointerSite
from theformalera.core.program.tensors import Role
from theformalera.core.terms.core import Sort
from theformalera.nodes.expressions import Expression
from theformalera.tools.guards.python import Block, Writer, indented, one_line, tuple_of
from theformalera.tools.guards.tensors import Tensors


class Contents:
    """`within` has the pointers at hand, and `given` the code for numbers that are parameters."""

    def __init__(
        self,
        writer: Writer,
        tensors: Tensors,
        within: Collection[str],
        given: dict[str, str] | None = None,
    ) -> None:
        self.writer, self.tensors, self.step = writer, tensors, tensors.step
        self.within, self.given = within, given or {}
        self.frame, self.declaration = writer.frame, writer.instance.claim.declaration
        self.lines: Block = []
        self.checked: list[str] = []
        self.unchecked: list[str] = []

    @property
    def block(self) -> Block:
        return ["if FULL and not _tracing():", *indented(self.lines)] if self.lines else []

    def offsets_for(self, lengths: str) -> list[str]:
        """The pointers to offsets whose differences are these lengths."""
        ragged = [
            (p, f.table) for p, f in self.step.forms.items() if f.kind == "ragged" and f.table
        ]
        return list(
            dict.fromkeys(
                t for p, t in ragged if PointerSite(self.frame, p).lengths()[0].name == lengths
            )
        )

    def _lengths(self, name: str) -> list[str]:
        """Code for each reading of a lengths tensor that the arguments offer."""
        pointer = self.step.pointer_to(name)
        direct = [f"_entries({pointer})"] if pointer in self.within and self._is_plain(name) else []
        return direct + [f"_differences({p})" for p in self.offsets_for(name) if p in self.within]

    def _is_plain(self, name: str) -> bool:
        pointer = self.step.pointer_to(name)
        if pointer is None or self.step.forms[pointer].kind != "plain":
            return False
        shape = self.writer.instance.tensor(name).shape
        return self.tensors.is_shaped(pointer) and self.tensors.buffers[pointer].sizes == shape

    def _entries(self, name: str) -> str | None:
        """Code for the entries of a tensor that exist, or None if they cannot be picked out."""
        if name in self.declaration.lengths.values():
            return next(iter(self._lengths(name)), None)
        pointer, instance = self.step.pointer_to(name), self.writer.instance
        if pointer not in self.within or not self._is_plain(name):
            return None
        paged = [
            p for p, f in self.step.forms.items() if f.table == pointer and f.kind == "paged_kv"
        ]
        length = instance.tensor(self.step.pointers[paged[0]].names[0] if paged else name).length
        if length is None:
            return f"_entries({pointer})"
        lengths = self._lengths(length.name)
        if not lengths:
            # Every sequence has its first entry.
            return f"_entries({pointer}[:, :1])"
        step = f", {self.writer.expression(self.step.forms[paged[0]].steps[0])}" if paged else ""
        return f"_entries({pointer}, {lengths[0]}{step})"

    def _each(self, text: str, entries: dict[str, str | None], condition: str) -> None:
        """Check a condition on each entry. `entries` has the code for each loop variable."""
        columns = [code for code in entries.values() if code is not None]
        if len(columns) < len(entries):
            self.unchecked.append(one_line(text))
            return
        self._note(text, columns)
        paired = f"{self.writer.builtin('zip')}({', '.join(columns)}, strict=False)"
        self.lines.append(
            f"for {', '.join(entries)} in {paired if len(columns) > 1 else columns[0]}:"
        )
        self.lines += indented(self.writer.require(condition, text))

    def _note(self, text: str, codes: list[str]) -> None:
        partial = any("[:, :1]" in code for code in codes)
        self.checked.append(one_line(text) + ", in the first entry of each row only" * partial)

    def condition(self, expression: Expression, text: str) -> None:
        inputs = {n: n for n in expression.names if n in self.declaration.inputs}
        named = {
            n: t for n in expression.names if (t := self.frame.tensor_named(n) or inputs.get(n))
        }
        loop = {word: self.writer.fresh(f"{word}_entry") for word in named}
        code = self.writer.expression(expression, self.given | loop)
        masked = (w for w, name in named.items() if self.writer.instance.tensor(name).minus_inf)
        # A condition speaks of the finite entries.
        code = " or ".join([*(f"{loop[word]} == -math.inf" for word in masked), code])
        self._each(text, {loop[word]: self._entries(name) for word, name in named.items()}, code)

    def assumption(self, assumption: Assumption) -> None:
        pointer, text, condition = (
            assumption.subject,
            one_line(assumption.text),
            assumption.expression,
        )
        if assumption.predicate == "zeros":
            self.checked.append(text)
            self.lines += self.writer.require(f"not ({pointer} != 0).any()", text)
        elif assumption.predicate == "distinct":
            ignore = None if condition is None else self.writer.expression(condition, self.given)
            self._distinct(text, self.step.pointers[pointer].names[0], ignore)
        elif condition is not None:
            self.condition(condition, text)

    def _distinct(self, text: str, name: str, ignore: str | None) -> None:
        entries = self._entries(name)
        if entries is None:
            self.unchecked.append(text)
            return
        self._note(text, [entries])
        self.lines.append(f"_require_distinct({text!r}, {entries}{f', {ignore}' * bool(ignore)})")

    def guarantees(self) -> None:
        """What the spec and the layouts promise of entries."""
        writer, claim = self.writer, self.writer.instance.claim
        for dim, name in self.declaration.lengths.items():
            readings, entry = self._lengths(name), writer.fresh("length")
            if readings:
                size = writer.name(dim)
                self._each(f"1 <= {name} <= {dim}", {entry: readings[0]}, f"1 <= {entry} <= {size}")
            for other in readings[1:]:
                text = f"the offsets' differences are {name}"
                self.checked.append(text)
                self.lines += writer.require(f"{other} == {readings[0]}", text)
        for condition in self.declaration.requires:
            if any(self.step.pointer_to(name) for name in condition.names):
                self.condition(condition, f"{condition.text} (spec)")
        for name in self.declaration.inputs:
            self._finite(name)
        owners = {form.table: p for p, form in reversed(self.step.forms.items()) if form.table}
        for table in (name for name in self.step.pointers if name in owners):
            self._table(table, owners[table])
        for pointer, held in self.step.pointers.items():
            is_derived = any(claim.tensors[name].role is Role.DERIVED for name in held.names)
            if is_derived and not self.step.routing_of(pointer):
                self.unchecked.append(f"{pointer} holds what its tfe.derived function computes")
        for routing in self.step.routings:
            self._routing(routing)

    def _routing(self, routing: Routing) -> None:
        text, ids = f"{routing.table} is sorted by expert", self.step.pointer_to(routing.ids)
        if ids not in self.within or not self._is_plain(routing.ids):
            ids = None
            self.unchecked.append(f"{routing.table} was sorted by {routing.ids}")
        sizes = routing.routes(self.declaration), routing.experts, routing.block
        given = (tuple_of(routing.names), str(ids), *map(self.writer.expression, sizes))
        self.checked.append(text)
        self.lines.append(f"_require_sorted({text!r}, {', '.join(given)})")

    def _finite(self, name: str) -> None:
        """Masked logits are the usual way for an input to leave the proof."""
        pointer = self.step.pointer_to(name)
        if pointer in self.within and self._is_plain(name):
            tensor = self.writer.instance.tensor(name)
            if tensor.sort is Sort.REAL and not tensor.minus_inf and tensor.length is None:
                text = f"{pointer} holds no -inf"
                self.checked.append(text)
                code = f"not {pointer}.float().isneginf().any()"
                self.lines += self.writer.require(code, f"{text} (it is not in minus_inf)")

    def _table(self, table: str, owner: str) -> None:
        writer, form, name = self.writer, self.step.forms[owner], self.step.pointers[table].names[0]
        if form.kind == "blockwise_scaled":
            return
        if form.kind == "ragged":
            self._offsets(table, owner)
            return
        pool = writer.term(
            tables.pool_size(PointerSite(self.frame, owner), "pages" if form.steps else "slots")
        )
        entry, pad = (
            writer.fresh(f"{table}_entry"),
            writer.expression(form.pad) if form.pad else None,
        )
        valid = "0 <= {0} < {1}" + " or {0} == {2}" * bool(pad)
        text = valid.format(table, pool, pad)
        self._each(text, {entry: self._entries(name)}, valid.format(entry, pool, pad))
        if form.kind == "recurrent_state":
            self._distinct(f"distinct({table}{f', ignore={pad}' * bool(pad)})", name, pad)

    def _offsets(self, table: str, owner: str) -> None:
        """Rows past the last offset are harmless, unless the launch was given their number."""
        step, writer = self.step, self.writer
        read = [*step.grid, *(e for form in step.forms.values() for e in form.expressions())]
        read += [b.source for b in step.bindings.values() if isinstance(b.source, Expression)]
        read += [a.expression for a in step.assumptions if a.expression is not None]
        relation = "==" if any("tokens" in e.names for e in read) else "<="
        tokens = writer.term(tables.tokens(PointerSite(self.frame, owner)))
        text = f"{table}[0] == 0 and {table}[-1] {relation} {tokens}"
        first, last = writer.fresh(f"{table}_first"), writer.fresh(f"{table}_last")
        self.checked.append(text)
        self.lines.append(f"{first}, {last} = {tuple_of(f'{table}[{n}].item()' for n in (0, -1))}")
        self.lines += writer.require(f"{first} == 0 and {last} {relation} {tokens}", text)
