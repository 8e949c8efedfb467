"""Words a reading of a launch as an annotation, and notes each thing that it had to guess."""

from __future__ import annotations

import ast
import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

import triton.language as tl

from theformalera.nodes.expressions import parse
from theformalera.tools.draft.launch import DTYPE_NAMES, Reading, Seen
from theformalera.tools.draft.model import UNTRACED, Draft
from theformalera.tools.draft.origins import FUNCTIONS, Origin
from theformalera.tools.draft.writing import literal

_TILE = re.compile(r"(?i)block|tile|group|chunk|stage|split|^b[a-z_]")
_BY_VALUE = "it equals the value that was seen"


def quoted(text: str | int) -> str:
    """Python source for an expression."""
    return literal(_plain(text))


def _plain(text: str | int) -> str | int:
    tidy = ast.unparse(ast.parse(str(text), mode="eval"))
    return int(tidy) if tidy.lstrip("-").isdigit() else tidy


def _product(factors: list[str]) -> str:
    return " * ".join(f"({factor})" for factor in factors if factor != "1") or "1"


def _is_written(origin: Origin) -> bool:
    return all(leaf.kind == "literal" for leaf in origin.leaves())


class Annotator:
    def __init__(self, draft: Draft, reading: Reading, seen: Seen) -> None:
        self.draft, self.reading, self.seen = draft, reading, seen
        self.declaration = reading.declaration
        self.held = {p: name for name, p in reading.holders.items() if p in seen.tensors}
        """For each pointer, a tensor of the node that it holds."""
        self.strides: dict[tuple[str, int], str] = {}
        """The parameter that passes each stride of a pointer."""
        self.expressions: dict[str, str] = {}

    def fill(self) -> Draft:
        draft, node = self.draft, self.declaration.node
        draft.target, draft.dims = node.target, self.reading.free
        self._find_strides()
        self._pin_shared_strides()
        for name, x in self.seen.arguments.items():
            if name in self.seen.tensors:
                self._pointer(name, x)
            elif name not in (*self.seen.tuned, *self.strides.values(), *draft.bind):
                draft.bind[name] = self._scalar(name, x)
        draft.bind = {name: draft.bind[name] for name in self.seen.arguments if name in draft.bind}
        for axis, origin in enumerate(self.seen.origins.grid):
            written = origin.kind == "literal" and origin.value > 1
            origin = Origin("seen", origin.value) if written else origin
            draft.grid.append(_plain(self._text(origin, f"grid.{axis}")))
        while len(draft.grid) > 1 and draft.grid[-1] == 1:
            draft.grid.pop()
        for dim, size in self.reading.free.items():
            lo, hi = self.declaration.dims[dim]
            if not lo <= size <= hi:
                draft.notes.append(f"{dim} was {size}, and the node covers only {lo} to {hi}")
        return draft

    def _sizes(self, pointer: str) -> list[str]:
        return [size.text for size in self.reading.sizes(self.held[pointer])]

    def _is_direct(self, pointer: str) -> bool:
        """Whether the node's tensor has the very shape that was passed."""
        shape = tuple(self.seen.tensors[pointer].shape)
        return pointer in self.held and self.reading.shape(self.held[pointer]) == shape

    def _find_strides(self) -> None:
        origins = self.seen.origins.arguments
        free = [
            p
            for p in origins
            if p not in (*self.seen.constexprs, *self.seen.tuned, *self.seen.unused)
        ]
        for parameter in free:
            origin = origins[parameter]
            if origin.kind == "stride" and self._is_direct(origin.name):
                self.strides.setdefault((origin.name, origin.axis), parameter)
        for parameter in (p for p in free if origins[p].kind == "seen" and "stride" in p.lower()):
            for pointer in filter(self._is_direct, self.seen.tensors):
                steps = enumerate(self.seen.tensors[pointer].stride())
                axes = [n for n, step in steps if step == origins[parameter].value]
                axes = [n for n in axes if (pointer, n) not in self.strides]
                if axes and self.seen.tensors[pointer].ndim > 1:
                    self.strides[pointer, axes[0]] = parameter
                    self.draft.guesses[f"layout.{pointer}"] = "its strides equal those seen"
                    break

    def _pin_shared_strides(self) -> None:
        """A tensor with no strides of its own may be reached through another's: make both dense."""
        tensors, owners = self.seen.tensors, {pointer for pointer, _ in self.strides}
        for (pointer, axis), parameter in list(self.strides.items()):
            x = tensors[pointer]
            others = [p for p in self.held if p not in owners and tensors[p].shape == x.shape]
            if others and x.is_contiguous():
                del self.strides[pointer, axis]
                self.draft.bind[parameter] = quoted(_product(self._sizes(pointer)[axis + 1 :]))
                why = f"{pointer} is dense, as {others[0]} may share this stride"
                self.draft.guesses[f"bind.{parameter}"] = why
                self.draft.guesses.pop(f"layout.{pointer}", None)

    def _pointer(self, name: str, x: Any) -> None:
        draft, dtype = self.draft, DTYPE_NAMES[x.dtype]
        if name not in self.held:
            if name in self.seen.writes:
                sizes = (str(_plain(self._by_value(n) or n)) for n in x.shape)
                draft.bind[name] = f'tfe.scratch("{dtype}[{", ".join(sizes)}]")'
                draft.guesses[f"bind.{name}"] = "it is written, but the node has no such output"
            else:
                draft.bind[name] = "tfe.unused"
                draft.guesses[f"bind.{name}"] = "the launch never touched it"
            return
        twins = [p for p in self.held if self.seen.tensors[p].is_set_to(x)]
        names = [t for t, p in self.reading.holders.items() if p in twins]
        in_place = len(names) == 2 and sum(t in self.declaration.outputs for t in names) == 1
        own = [t for t, p in self.reading.holders.items() if p == name]
        draft.bind[name] = literal(" -> ".join(names if in_place else own))
        types = {**self.declaration.inputs, **self.declaration.outputs}
        if any(types[t].dtype != dtype for t in own):
            draft.dtypes[name] = dtype
        if name in self.seen.accumulated and name not in self.seen.reads:
            draft.assume.append(f"zeros({name})")
            draft.guesses[f"assume.zeros({name})"] = "atomics add to it"
        self._layout(name, x)

    def _layout(self, name: str, x: Any) -> None:
        passed = {axis: p for (pointer, axis), p in self.strides.items() if pointer == name}
        if not passed and x.is_contiguous():
            return
        order = sorted(range(x.ndim), key=lambda axis: (x.stride(axis), -axis))
        if not passed and x.permute(order[::-1]).is_contiguous():
            self.draft.layout[name] = f"tfe.layout.permuted({', '.join(map(str, order[::-1]))})"
            return
        sizes, strides, span, extent = self._sizes(name), {}, "1", 1
        for axis in order:
            dense = x.stride(axis) == extent
            strides[axis] = passed.get(axis) or (span if dense else str(x.stride(axis)))
            if axis not in passed and not dense:
                self.draft.guesses[f"layout.{name}"] = "a stride is the one that was seen"
            span, extent = _product([sizes[axis], strides[axis]]), x.shape[axis] * x.stride(axis)
        listed = ", ".join(quoted(strides[axis]) for axis in range(x.ndim))
        self.draft.layout[name] = f"tfe.layout.strided({listed})"

    def _scalar(self, name: str, x: Any) -> str:
        field, is_constexpr = f"bind.{name}", name in self.seen.constexprs
        if name in self.seen.unused and not is_constexpr:
            return "tfe.unused"
        scalars = [s for s, p in self.reading.holders.items() if p == name]
        if type(x) is float:
            scalars += [c for c, v in self.declaration.constants.items() if math.isclose(v, x)]
        if scalars and not (is_constexpr and scalars[0] in self.declaration.scalars):
            return quoted(scalars[0])
        if type(x) is int:
            return self._integer(name, self.seen.origins.arguments[name])
        if is_constexpr:
            self.draft.literals.append(name)
        if type(x) is float:
            self.draft.guesses[field] = UNTRACED
            return repr(x) if math.isfinite(x) else f'float("{x}")'
        if isinstance(x, str):
            return f"tfe.literal({literal(x)})"
        if isinstance(x, tl.dtype):
            return repr(x).replace("triton.language", "tl")
        if x is not None and not isinstance(x, bool):
            self.draft.guesses[field] = f"give it a value: a {type(x).__name__} cannot be drafted"
            return "..."
        return repr(x)

    def _integer(self, name: str, origin: Origin) -> str:
        field = f"bind.{name}"
        if name not in self.seen.constexprs:
            namesake = origin.kind == "seen" and self.reading.dims.get(name) == origin.value
            self.expressions[name] = name if namesake else self._text(origin, field)
            return quoted(self.expressions[name])
        if origin.kind == "literal" and _TILE.search(name) and not self._has_written_rows():
            text = str(origin.value)
        elif origin.kind in ("seen", "literal"):
            text = self._constexpr(name, origin)
        else:
            text = self._text(origin, field, sizes=origin.kind == "next_power_of_2")
        self.expressions[name], expression = text, parse(text, field)
        if not expression.names:
            self.draft.literals.append(name)
        elif "next_power_of_2" not in text:
            for dim in self.reading.free.keys() & expression.names:
                self.draft.domain[dim] = self.reading.dims[dim]
                self.draft.guesses[f"domain.{dim}"] = f"{name} is constexpr; widen it to 256 values"
        return quoted(text)

    def _has_written_rows(self) -> bool:
        """Whether the grid is a dim written as a number: the block then suits just one shape."""
        first, *rest = self.seen.origins.grid
        others = len(self.reading.free) > 1 and all(axis.value == 1 for axis in rest)
        return others and first.kind == "literal" and first.value in self.reading.free.values()

    def _constexpr(self, name: str, origin: Origin) -> str:
        """A block that the grid does not divide by must hold a whole dim."""
        is_block = "BLOCK" in name.upper()
        divides = any(leaf.name == name for o in self.seen.origins.grid for leaf in o.leaves())
        for dim, size in reversed(self.reading.free.items()):
            if is_block and not divides and FUNCTIONS["next_power_of_2"](size) == origin.value:
                self.draft.guesses[f"bind.{name}"] = _BY_VALUE
                return f"next_power_of_2({dim})"
            if not is_block and size == origin.value > 4:
                self.draft.guesses[f"bind.{name}"] = _BY_VALUE
                return dim
        return str(origin.value)

    def _text(self, origin: Origin, field: str, sizes: bool = True) -> str:
        """An origin over the node's dims and the kernel's constexprs.

        A script often writes its sizes as numbers, so with `sizes` a number may stand for a dim.
        """
        if origin.kind in ("*", "+") and sizes and _is_written(origin):
            whole = self._text(Origin("literal", origin.value), field)
            if not whole.isdigit():
                return whole
        if origin.parts:
            # A divisor or a limit is a choice of the launcher's.
            each = [sizes and origin.kind not in ("min", "max"), sizes and origin.kind == "*"]
            parts = [self._text(p, field, each[min(n, 1)]) for n, p in enumerate(origin.parts)]
            if origin.kind in FUNCTIONS:
                return f"{origin.kind}({', '.join(parts)})"
            return f"({parts[0]}) {origin.kind} ({parts[1]})"
        if origin.kind == "literal":
            found = self._by_value(origin.value) if sizes and origin.value > 1 else None
            self.draft.guesses |= {field: _BY_VALUE} if found else {}
            return found or str(origin.value)
        if origin.kind == "parameter":
            is_block = origin.name in self.seen.constexprs and origin.name not in self.reading.scope
            return origin.name if is_block else self.expressions.get(origin.name, origin.name)
        if origin.kind == "stride" and origin.value == 1 and origin.name not in self.held:
            return "1"
        if origin.name in self.held and (text := self._fact(origin)):
            return text
        found = self._by_value(
            origin.value, tiles=field.startswith("grid") and origin.kind == "seen"
        )
        self.draft.guesses[field] = _BY_VALUE if found else UNTRACED
        return found or str(origin.value)

    def _fact(self, origin: Origin) -> str | None:
        sizes, x = self._sizes(origin.name), self.seen.tensors[origin.name]
        if origin.kind == "numel":
            return _product(sizes)
        shape, direct = self.reading.shape(self.held[origin.name]), self._is_direct(origin.name)

        def cut(axis: int) -> int | None:
            """Where the node's dims start that hold the tensor's dims from this axis on."""
            count = math.prod(x.shape[axis:])
            starts = (n for n in range(len(shape), -1, -1) if math.prod(shape[n:]) == count)
            return axis if direct or axis == 0 else next(starts, None)

        first, stop = cut(origin.axis), cut(origin.axis + 1)
        if origin.kind == "shape":
            return None if first is None or stop is None else _product(sizes[first:stop])
        dense = _product(sizes[stop:]) if x.is_contiguous() and stop is not None else None
        return self.strides.get((origin.name, origin.axis), dense)

    def _candidates(self, tiles: bool) -> Iterator[tuple[str, int]]:
        dims = list(self.reading.free.items())
        wholes = [(_product(self._sizes(p)), self.seen.tensors[p].numel()) for p in self.held]
        yield from (*dims, *wholes)
        for pointer, name in self.held.items():
            sizes, shape = self._sizes(pointer), self.reading.shape(name)
            for first, stop in itertools.combinations(range(len(shape) + 1), 2):
                yield _product(sizes[first:stop]), math.prod(shape[first:stop])
        dims += [(dim, n) for dim, n in self.reading.dims.items() if dim not in self.reading.free]
        blocks = [p for p in self.seen.constexprs if type(self.seen.arguments[p]) is int and tiles]
        counts = [
            (f"cdiv({text}, {block})", FUNCTIONS["cdiv"](n, self.seen.arguments[block]))
            for text, n in (*self.reading.free.items(), *wholes, *dims)
            for block in blocks
            if self.seen.arguments[block] > 0
        ]
        yield from counts
        for (a, m), (b, n) in itertools.combinations([*self.reading.free.items(), *counts], 2):
            yield _product([a, b]), m * n

    def _by_value(self, value: int, tiles: bool = False) -> str | None:
        return next((text for text, n in self._candidates(tiles) if n == value), None)
