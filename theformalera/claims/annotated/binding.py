"""Gives each kernel parameter its binding: from `bind`, or by the first rule that fits."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from theformalera.annotation import Descriptor, Stage
from theformalera.claims.annotated import callsites, descriptors
from theformalera.claims.annotated.forms import Form
from theformalera.claims.annotated.kernels import Kernel
from theformalera.claims.annotated.routing import Routing
from theformalera.claims.annotated.sources import (
    Binding,
    Fixed,
    OneOf,
    Own,
    Range,
    Source,
    Tensors,
    fixed,
    holding_of,
    read_value,
    tensor_type,
)
from theformalera.claims.tuner.wrappers import Wrappers
from theformalera.core.program.steps import OPTIONS
from theformalera.core.program.tensors import LARGEST_SPAN, Role
from theformalera.errors import AnnotationError
from theformalera.nodes.declaration import Declaration
from theformalera.nodes.expressions import Expression, parse
from theformalera.nodes.mistakes import Problems
from theformalera.phrases import brief, choices, listed

LARGEST_POOL = 2**31 - 1
BLOCK_GUESSES = tuple(2**n for n in range(4, 11))
TABLE = "layout table"
STRIDE = "default layout"


def _range(lo: int, hi: int, padding: bool = False) -> Range:
    return Range(parse(lo, "layout"), parse(hi, "layout"), padding)


_FREE_STRIDE = _range(1, LARGEST_SPAN - 1, padding=True)


class Binder:
    """Fills `bindings` for one launch. A table's binding is a placeholder that holds nothing."""

    def __init__(
        self,
        kernel: Kernel,
        declaration: Declaration,
        roles: Mapping[str, Role],
        forms: Mapping[str, Form],
        problems: Problems,
    ) -> None:
        self.kernel, self.declaration, self.roles = kernel, declaration, roles
        self.forms, self.problems = forms, problems
        self.bindings: dict[str, Binding] = {}
        self.options: dict[str, Source] = {}
        self.descriptors: dict[str, descriptors.Described] = {}
        self.wrappers = Wrappers(kernel, {})
        self._ragged = any(form.kind == "ragged" for form in forms.values())
        self.names = [*declaration.numbers, *kernel.parameters, *["tokens"] * self._ragged]
        """What an expression may read."""

    def _left(self) -> list[str]:
        return [name for name in self.kernel.parameters if name not in self.bindings]

    def _set(self, name: str, source: Source, origin: str, guess: bool = False) -> None:
        if name in self.kernel.parameters:
            self.bindings.setdefault(name, Binding(source, origin, guess))
        elif isinstance(source, Fixed | Expression | OneOf):
            self.options[name] = source
        else:
            self.problems.add(f"bind.{name}", "expected a value, a list of values or an expression")

    def is_parameter(self, name: str, field: str) -> bool:
        if name not in self.kernel.parameters:
            known = choices(name, self.kernel.parameters, "Its parameters")
            self.problems.add(field, f"{self.kernel.name} has no parameter '{name}'. {known}")
        return name in self.kernel.parameters

    def explicit(self, stage: Stage) -> None:
        for name, value in self.problems.mapping(stage.bind, "bind", "{'X': 'x'}").items():
            if name in OPTIONS or self.is_parameter(name, f"bind.{name}"):
                with self.problems.caught():
                    self._bind(name, value)
        example = "{'BM': 64, 'BK': 128}"
        given = self.problems.sequence(stage.variants, "variants", f"[{example}]")
        rows = [self.problems.mapping(r, f"variants[{n}]", example) for n, r in enumerate(given)]
        for name in dict.fromkeys(name for row in rows for name in row):
            with self.problems.caught():
                self._column(name, rows)

    def routed(self, routing: Routing) -> None:
        routing.check(self.declaration)
        for expression in filter(None, (routing.experts, routing.block, routing.slots)):
            expression.require(self.names)
        for name, size in routing.sizes(self.declaration).items():
            if name in self.bindings:
                clash = f"{name} is a table of {routing.table}'s layout: leave it out of bind"
                self.problems.add(f"bind.{name}", clash)
            elif self.is_parameter(name, routing.field):
                self._set(
                    name, Own(Role.DERIVED, tensor_type(f"i32[{size}]", routing.field)), "layout"
                )

    def _bind(self, name: str, value: Any) -> None:
        field = f"bind.{name}"
        if isinstance(value, Descriptor):
            self.descriptors[name], value = descriptors.read(value, field), value.tensor
        source = read_value(value, field, self.roles, self.names)
        if name in self.descriptors and not isinstance(source, Tensors | Own):
            raise AnnotationError(field, f"tfe.descriptor takes a tensor, not {brief(value)}")
        self._set(name, source, "bind")

    def _column(self, name: str, rows: list[dict[str, Any]]) -> None:
        options: list[Source] = []
        for n, row in enumerate(rows):
            field = f"variants[{n}].{name}"
            if name not in row and name in OPTIONS and name not in self.kernel.parameters:
                options.append(Fixed(None))
            elif name not in row and name not in self.kernel.defaults:
                self.problems.add(field, "it is missing: every variant sets the same parameters")
            elif name not in row:
                options.append(fixed(self.kernel.defaults[name]))
            elif name in OPTIONS or self.is_parameter(name, field):
                options.append(read_value(row[name], field, self.roles, self.names))
                if not isinstance(options[-1], Fixed | Expression | OneOf):
                    self.problems.add(field, "expected a value or an expression")
                if name in self.bindings or name in self.options:
                    self.problems.add(field, f"{name} is in bind too: keep one of the two")
        if len(options) == len(rows):
            self._set(name, OneOf("variants", tuple(options)), "variants")

    def implied(self) -> None:
        """Apply the rules to the parameters that are left, in order."""
        self._from_wrappers()
        self._from_layouts()
        for name in self._left():
            self._by_name(name)
        for name in self._left():
            if name not in self.kernel.constexprs and "stride" in name.lower():
                self._set(name, _FREE_STRIDE, STRIDE)
        self._from_launches([name for name in self._left() if name in self.kernel.constexprs])
        for name in self._left():
            if name in self.kernel.defaults:
                self._set(name, fixed(self.kernel.defaults[name]), "default")
            elif name in self.kernel.constexprs and "BLOCK" in name:
                self._set(name, OneOf(name, tuple(map(Fixed, BLOCK_GUESSES))), "guess", True)
        self._by_position()
        for name in self._left():
            self.problems.add(f"bind.{name}", self._advice(name))

    def _from_layouts(self) -> None:
        named: dict[str | None, Range] = {}
        for pointer, form in self.forms.items():
            if form.table is not None and self.is_parameter(form.table, f"layout.{pointer}"):
                if (known := self.bindings.get(form.table)) and known.origin != TABLE:
                    clash = f"{form.table} is the table of {pointer}'s layout: leave it out of bind"
                    self.problems.add(f"bind.{form.table}", clash)
                self._set(form.table, Tensors(()), TABLE)
            inner = form.inner
            if inner.offset is not None:
                named |= dict.fromkeys(self._variables(inner.offset), _range(0, LARGEST_SPAN - 1))
            if form.pool is not None and form.pool.name not in self.kernel.constexprs:
                named[form.pool.name] = _range(1, LARGEST_POOL)
            sizes = [size.name for size in inner.dims if size.name not in self.kernel.constexprs]
            named = dict.fromkeys(sizes, _FREE_STRIDE) | named
            for stride in inner.strides:
                named |= dict.fromkeys([stride.name, *self._variables(stride)], _FREE_STRIDE)
        for name in self._left():
            taken = name in self.declaration.numbers or (name == "tokens" and self._ragged)
            if name in named and not taken:
                self._set(name, named[name], "layout")

    def _variables(self, expression: Expression) -> list[str]:
        return [name for name in expression.names if name not in self.kernel.constexprs]

    def _from_wrappers(self) -> None:
        """A wrapper has the last word, whatever the annotation says that the launch passes."""
        given = {name: binding.source for name, binding in self.bindings.items()}
        self.wrappers = Wrappers(self.kernel, given)
        self.bindings |= self.wrappers.bindings()

    def _from_launches(self, names: list[str]) -> None:
        if names:
            found = [site.constexprs for site in callsites.launches(self.kernel)]
            self._together([{n: fixed(row[n]) for n in names if n in row} for row in found])

    def _together(self, rows: list[dict[str, Fixed]]) -> None:
        """Bind parameters whose values go together. A row that lacks one tries the others'."""
        rows = list({repr(sorted(row.items())): row for row in rows if row}.values())
        for name in dict.fromkeys(name for row in rows for name in row):
            values = {repr(row[name]): row[name] for row in rows if name in row}
            default = fixed(self.kernel.defaults[name]) if name in self.kernel.defaults else None
            absent: Source = OneOf(f"launch {name}", tuple(values.values()))
            origin = "default" if list(values) == [repr(default)] else "launch"
            self._set(name, OneOf("launch", tuple(row.get(name, absent) for row in rows)), origin)

    def _by_name(self, name: str) -> None:
        if name in self.declaration.numbers or (name == "tokens" and self._ragged):
            self._set(name, parse(name, f"bind.{name}"), "name")
        elif name in ("PAGE", "PAGE_SIZE"):
            pages = [form.steps[0] for form in self.forms.values() if form.kind == "paged_kv"]
            if len({page.text for page in pages}) == 1 and name not in pages[0].names:
                self._set(name, pages[0], "layout")
        if name in self.kernel.constexprs:
            return
        stem = name[:-4] if name.lower().endswith("_ptr") else name
        exact = [tensor for tensor in (name, stem) if tensor in self.roles][:1]
        alike = exact or [t for t in self.roles if t.lower() in (name.lower(), stem.lower())]
        if len(alike) == 1:
            self._set(name, Tensors((holding_of(alike[0], self.roles[alike[0]]),)), "name")

    def _unbound_tensors(self) -> list[str]:
        pointers = [b.source for b in self.bindings.values() if isinstance(b.source, Tensors)]
        bound = {name for pointer in pointers for name in pointer.names}
        return [name for name in self.roles if name not in bound]

    def _by_position(self) -> None:
        names = [name for name in self._left() if name not in self.kernel.constexprs]
        tensors = [t for t in self._unbound_tensors() if self.roles[t] is not Role.BUFFER]
        if self._ragged and len(names) < len(tensors):
            tensors = [t for t in tensors if t not in self.declaration.lengths.values()]
        for name, tensor in zip(names, tensors, strict=False):
            self._set(name, Tensors((holding_of(tensor, self.roles[tensor]),)), "position", True)

    def _advice(self, name: str) -> str:
        numbers = choices(name, self.declaration.numbers, "The node's dims, constants and scalars")
        if name in self.kernel.constexprs:
            return (
                f"nothing gives the constexpr {name} a value. Bind it to a value, a list of values "
                f"or an expression. {numbers}"
            )
        placed = [
            f"{n} to {'/'.join(b.source.names)}"
            for n, b in self.bindings.items()
            if b.origin == "position" and isinstance(b.source, Tensors)
        ]
        return (
            f"nothing gives {name} a value. Bind it to a tensor ({listed(self.roles)}), a value, "
            f"an expression, None, tfe.scratch(...) or tfe.unused. {numbers}"
            + (f". Bound by position: {listed(placed)}" if placed else "")
        )
