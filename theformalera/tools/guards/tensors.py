"""Checks of a launch's tensors: types, shapes, strides and overlap."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from theformalera import dtypes
from theformalera.claims.annotated import usage
from theformalera.claims.annotated.claim import Step
from theformalera.claims.annotated.descriptors import is_tuned
from theformalera.claims.variant import Plan
from theformalera.core.program.steps import Pointer
from theformalera.core.program.strides import dense, dense_strides
from theformalera.core.program.tensors import Buffer
from theformalera.core.terms import ints, logic
from theformalera.tools.guards.python import (
    Block,
    Writer,
    indented,
    joined,
    names_in,
    negated,
    tuple_of,
)


class Tensors:
    def __init__(self, writer: Writer, plan: Plan, step: Step) -> None:
        self.writer, self.plan, self.step, self.frame = writer, plan, step, writer.frame
        held = [name for name, source in step.pointers.items() if source.holdings]
        self.buffers = {name: self.frame.own_buffer(name) for name in held}
        self.shape = {name: writer.fresh(f"{name}_shape") for name in held if self.is_shaped(name)}
        """The local name that holds each argument's shape."""
        self.sliced = {
            name: writer.fresh(f"{name}_slice") for name in held if self._is_padded(name)
        }
        """The local name that holds the shape of a slice that was passed for a padded buffer."""

    def proved(self, pointer: str) -> list[Buffer]:
        """The pointer's buffer in each variant."""
        arguments = (v.launches[self.frame.number].arguments[pointer] for v in self.plan.variants)
        return [argument.buffer for argument in arguments if isinstance(argument, Pointer)]

    def is_shaped(self, pointer: str) -> bool:
        """Whether the argument is the physical tensor, and not just the memory that holds it."""
        return (
            self.step.forms[pointer].kind != "custom" and self.buffers[pointer].offset is ints.ZERO
        )

    def _is_padded(self, pointer: str) -> bool:
        form, buffer = self.step.forms[pointer], self.buffers[pointer]
        return form.kind == "plain" and buffer.sizes != buffer.views[0].tensor.shape

    def unpacked(self) -> Iterator[Block]:
        """The other checks are of a descriptor's tensor."""
        for name in self.step.descriptors:
            is_one = f"{self.writer.builtin('type')}({name}).__name__ == 'TensorDescriptor'"
            yield self.writer.require(is_one, f"{name} is a TensorDescriptor", [name])
            yield [f"{self._as_passed(name)} = {name}", f"{name} = {name}.base"]

    def described(self) -> Iterator[Block]:
        writer = self.writer
        for name, (block, padding) in self.step.descriptors.items():
            buffer, passed = self.buffers[name], writer.passed[name]
            wanted = {"shape": writer.terms(buffer.sizes), "strides": writer.terms(buffer.strides)}
            if not (is_tuned(self.frame, name) and len(self.step.wrappers.configs) > 1):
                wanted["block_shape"] = tuple_of(map(writer.expression, block))
            for part, value in wanted.items():
                yield writer.require(f"(*{passed}.{part},) == {value}", f"{name}.{part} == {value}")
            plain = f"not {writer.builtin('getattr')}({passed}, 'round_f32_to_tf32', False)"
            message = f"{name} pads with {padding}, and does not round"
            yield writer.require(f"{passed}.padding == {padding!r} and {plain}", message)

    def widened(self) -> Iterator[Block]:
        """A buffer with padding may be passed whole, or as the slice that is the logical tensor."""
        for name, local in self.sliced.items():
            order = tuple(self.step.forms[name].inner.slowest_first(len(self.buffers[name].sizes)))
            whole = self.writer.fresh(f"{name}_whole")
            yield [
                f"{self._as_passed(name)} = {name}",
                f"{whole} = {name} if {name}.is_contiguous() else _widened({name}, {order})",
                f"{local} = None if {whole}.shape == {name}.shape else {name}.shape",
                f"{name} = {whole}",
            ]

    def views(self) -> Iterator[Block]:
        for name, local in self.sliced.items():
            shape = self.writer.terms(self.buffers[name].views[0].tensor.shape)
            yield self.writer.require(
                f"{local} is None or {local} == {shape}", f"the slice {name} has the shape {shape}"
            )

    def _as_passed(self, name: str) -> str:
        """A descriptor has been kept already, so its tensor gets a name that nothing reads."""
        local = self.writer.fresh(f"{name}_passed")
        if self.writer.passed[name] == name:
            self.writer.passed[name] = local
        return local

    def types(self) -> Iterator[Block]:
        """Once a dtype has been seen, it is known by identity, which is quicker than by name."""
        writer = self.writer
        for name in self.step.pointers:
            if name not in self.buffers and usage.mentions(self.step.kernel, name):
                yield writer.require(f"{name} is not None", f"{name} is a tensor")
        stored = {name: [buffer.dtype for buffer in self.proved(name)] for name in self.buffers}
        rows = list(dict.fromkeys(zip(*stored.values(), strict=True)))
        slow = [
            f"_require_type({name!r}, {name}, {', '.join(map(repr, dict.fromkeys(types)))})"
            for name, types in stored.items()
        ]
        if sum(len(set(types)) > 1 for types in stored.values()) > 1:
            found = tuple_of(f"_dtype({name})" for name in stored)
            message = f"the types of {tuple_of(stored)} are one of {tuple(rows)}"
            slow += writer.require(f"{found} in {tuple(rows)}", message, stored)
        typed = writer.fresh("typed")
        quick = joined("or", (_has_types(dict(zip(stored, row, strict=True))) for row in rows))
        attempt = [
            "try:",
            f"    {typed} = {quick}",
            "except AttributeError:",
            f"    {typed} = False",
        ]
        yield [*attempt, f"if not {typed}:", *indented(slow)] if stored else []

    def one_device(self) -> Block:
        if len(self.buffers) < 2:
            return []
        devices = [f"{name}.device" for name in self.buffers]
        shown = ", ".join(f"{name}={name}.device" for name in self.buffers)
        refusal = f"    raise _violated('the tensors are on one device', {shown})"
        return [f"if {negated(' == '.join(devices))}:", refusal]

    def shapes_read(self) -> Block:
        return [f"{local} = {name}.shape" for name, local in self.shape.items()]

    def reordered(self) -> Iterator[Block]:
        """A permuted tensor may be passed as it lies in memory, or as a view in logical order."""
        for name, buffer in self.buffers.items():
            inner = self.step.forms[name].inner
            order = tuple(inner.slowest_first(len(buffer.sizes)))
            if order != tuple(sorted(order)):
                kept = [] if name in self.sliced else [f"{self._as_passed(name)} = {name}"]
                sizes = tuple(map(ints.value_of, buffer.sizes))
                view = f"_logical({name}, {order}, {sizes}, {inner.kind == 'permuted'})"
                yield [*kept, f"if {name}.is_contiguous():", f"    {name} = {view}"]

    def contiguous(self, pointer: str) -> str:
        buffer = self.buffers[pointer]
        if self.is_shaped(pointer):
            return f"{pointer}.is_contiguous()"
        return self.writer.term(dense(buffer.sizes, buffer.strides))

    def shapes(self) -> Iterator[Block]:
        writer, seen = self.writer, dict[str, str]()
        for name, buffer in self.buffers.items():
            sizes, strides = writer.terms(buffer.sizes), writer.terms(buffer.strides)
            if not self.is_shaped(name):
                last = writer.term(buffer.last)
                within = f"{name}.is_contiguous() and {name}.numel() > {last}"
                within = joined("and", [within, writer.term(logic.le(0, buffer.offset))])
                yield writer.require(within, f"{name} is dense and has an element {last}")
            else:
                # A shape that was just checked is quicker to compare with than a new tuple.
                wanted, seen[sizes] = seen.get(sizes, sizes), self.shape[name]
                shown = [self.shape[name], *names_in([sizes])]
                yield writer.require(
                    f"{self.shape[name]} == {wanted}", f"{name}.shape == {sizes}", shown
                )
                plain = buffer.strides == dense_strides(buffer.sizes)
                quick = f"not {name}.is_contiguous()" if plain else f"{name}.stride() != {strides}"
                if not (plain and self.step.assumed("contiguous", name)):
                    slow = f"_require_strides({name!r}, {name}, {strides}, {strides!r})"
                    yield [f"if {quick}:", f"    {slow}"]
            if free := tuple(sorted({d for proved in self.proved(name) for d in proved.free})):
                yield self._nesting(name, buffer, free)

    def _nesting(self, name: str, buffer: Buffer, free: tuple[int, ...]) -> Block:
        """Strides that fall in the order of the dims nest, so only others need the full test."""
        writer, sizes, strides = self.writer, buffer.sizes, buffer.strides
        steps = [
            logic.le(n * inner, outer)
            for outer, n, inner in zip(strides, sizes[1:], strides[1:], strict=False)
        ]
        ordered = writer.term(logic.all_of(logic.le(1, strides[-1]), *steps))
        slow = f"_require_nested({name!r}, {writer.terms(sizes)}, {writer.terms(strides)}, {free})"
        if ordered in ("True", "False"):
            return [slow] * (ordered == "False")
        return [f"if {negated(ordered)}:", f"    {slow}"]

    def overlap(self) -> Block:
        """What is written shares no element with anything else. Inputs may share memory."""
        writer, aliases = self.writer, self.step.aliases
        firsts = [name for name in self.buffers if name not in aliases]
        written = [n for n in firsts if any(view.after for view in self.buffers[n].views)]
        pairs = [pair for pair in itertools.combinations(firsts, 2) if set(pair) & set(written)]
        lines, ends = [], {}
        for name in (name for name in firsts if any(name in pair for pair in pairs)):
            start = writer.fresh(f"{name}_start")
            width = max(dtypes.BYTES[buffer.dtype] for buffer in self.proved(name))
            lines += [f"{start} = {name}.data_ptr()"]
            end = f"{start} + {writer.term((self.buffers[name].last + 1) * width)}"
            if sum(name in pair for pair in pairs) > 1:
                lines += [f"{(local := writer.fresh(f'{name}_end'))} = {end}"]
                end = local
            ends[name] = start, end
        # An input comes first, so that its end is worked out only where that decides.
        for a, b in (sorted(pair, key=written.__contains__) for pair in pairs):
            lines += [f"if {ends[a][0]} < {ends[b][1]} and {ends[b][0]} < {ends[a][1]}:"]
            lines += [f"    _require_apart('{a} and {b}', {self._place(a)}, {self._place(b)})"]
        for alias, first in aliases.items():
            same = f"{alias}.data_ptr() == {first}.data_ptr()"
            mine, theirs = self.buffers[alias], self.buffers[first]
            alike = logic.same((mine.offset, *mine.strides), (theirs.offset, *theirs.strides))
            same = (
                same
                if alike is logic.TRUE or self.is_shaped(alias)
                else f"{same} and ({writer.term(alike)})"
            )
            lines += writer.require(same, f"{alias} is the same memory as {first}", [alias, first])
        return ["if not _tracing():", *indented(lines)] if lines else []

    def _place(self, name: str) -> str:
        buffer, writer = self.buffers[name], self.writer
        parts = writer.term(buffer.offset), writer.terms(buffer.sizes), writer.terms(buffer.strides)
        return tuple_of([name, *parts])


def _has_types(types: dict[str, str]) -> str:
    chains = (
        " is ".join([*(f"{n}.dtype" for n in types if types[n] == dtype), f"_TYPES[{dtype!r}]"])
        for dtype in dict.fromkeys(types.values())
    )
    return joined("and", chains)
