"""Words a reading of a launch as an annotation, and notes each thing that it had to guess."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import triton.language as tl

from theformalera.claims.annotated.regions import Region
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Term
from theformalera.core.torch.calling import DTYPE_NAMES
from theformalera.nodes.expressions import next_power_of_2, parse
from theformalera.tools.calls.sketch import block
from theformalera.tools.draft.launch import Reading, Seen, Terms
from theformalera.tools.draft.model import UNTRACED, Draft
from theformalera.tools.draft.spelling import Speller, product, tidy
from theformalera.tools.draft.writing import literal

_BY_VALUE = "it equals the value that was seen"


def quoted(text: str | int) -> str:
    """Python source for an expression."""
    return literal(tidy(text))


class Annotator:
    def __init__(self, draft: Draft, reading: Reading, seen: Seen) -> None:
        self.draft, self.reading, self.seen = draft, reading, seen
        self.declaration = reading.declaration
        self.held = {p: name for name, p in reading.holders.items() if p in seen.tensors}
        """For each pointer, a tensor of the node that it holds."""
        self.strides: dict[tuple[str, int], str] = {}
        """The parameter that passes each stride of a pointer."""
        self.speller = Speller({}, seen.terms.rounded if seen.terms else ())

    def fill(self) -> Draft:
        draft, node = self.draft, self.declaration.node
        draft.target, draft.dims = node.target, self.reading.free
        draft.is_traced = self.seen.terms is not None
        if self.seen.terms:
            self._name_sizes(self.seen.terms)
            self._restrict(self.seen.terms.condition)
        self._find_strides()
        self._pin_shared_strides()
        self._grid()
        for name, x in self.seen.arguments.items():
            if name in self.seen.tensors:
                self._pointer(name, x)
            elif name not in (*self.seen.tuned, *self.strides.values(), *draft.bind):
                draft.bind[name] = self._scalar(name, x)
        draft.bind = {name: draft.bind[name] for name in self.seen.arguments if name in draft.bind}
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

    def _runs(self, pointer: str) -> Iterator[tuple[slice, slice]]:
        """The runs of the tensor's axes and of the node's that hold the same entries."""
        real, meant = self.seen.tensors[pointer].shape, self.reading.shape(self.held[pointer])
        cuts = [(n, n) for n in range(len(real) + 1)]
        if not self._is_direct(pointer):
            starts = {math.prod(meant[:n]): n for n in range(1, len(meant))}
            inner = {starts.get(math.prod(real[:n])): n for n in range(1, len(real))}
            cuts = [(0, 0), *((a, b) for b, a in inner.items() if b), (len(real), len(meant))]
        return ((slice(a, c), slice(b, d)) for (a, b), (c, d) in itertools.pairwise(cuts))

    def _name_sizes(self, terms: Terms) -> None:
        """Where the function's sizes are less free than the node's, narrow the claim."""
        names, draft = self.speller.names, self.draft
        for pointer in self.held:
            for real, meant in self._runs(pointer):
                term = ints.product(terms.shapes[pointer][real])
                text = str(tidy(product(self._sizes(pointer)[meant])))
                if not term.free:
                    draft.domain |= {text: term.data} if text in self.reading.free else {}
                elif (other := names.setdefault(term, text)) != text:
                    is_new = {other, text} <= self.reading.free.keys()
                    draft.assume += {f"{other} == {text}"} - {*draft.assume} if is_new else []

    def _restrict(self, condition: Term) -> None:
        """Leave out the calls that the function turns away, or launches in another way."""
        draft, region = self.draft, Region().narrowed(condition) or Region()
        whole = [v for v in condition.free if self.speller.names.get(v) in self.reading.free]
        region = Region({v.data: region.bounds[v.data] for v in whole if v.data in region.bounds})
        for variable in (v for v in whole if v.data in region.bounds):
            dim = self.speller.names[variable]
            (lo, hi), (least, most) = region.bounds[variable.data], self.declaration.dims[dim]
            ends = [int(max(lo, least)), most if hi == variable.hi else int(min(hi, most))]
            draft.domain |= {dim: ends} if ends != [least, most] and ends[0] <= ends[1] else {}
        for fact in logic.conjuncts(condition):
            if region.within(fact) is logic.TRUE:
                continue
            if text := self.speller(fact):
                draft.assume.append(text)
            else:
                draft.notes.append("its launcher has a condition that the annotation leaves out")

    def _grid(self) -> None:
        grid, terms = list(self.seen.grid), self.seen.terms.grid if self.seen.terms else {}
        while len(grid) > 1 and grid[-1] == 1 and terms.get(len(grid) - 1, ints.ONE) is ints.ONE:
            grid.pop()
        self.speller.names |= {block(name): name for name in self.seen.constexprs}
        for axis, value in enumerate(grid):
            self.draft.grid.append(tidy(self._text(terms.get(axis), value, f"grid.{axis}")))

    def _find_strides(self) -> None:
        seen = self.seen
        taken = (*seen.constexprs, *seen.tuned, *seen.unused)
        free = [p for p, x in seen.arguments.items() if type(x) is int and p not in taken]
        if seen.terms:
            for parameter, (pointer, axis) in seen.terms.strides.items():
                if parameter in free and self._is_direct(pointer):
                    self.strides.setdefault((pointer, axis), parameter)
            return
        for parameter in (p for p in free if "stride" in p.lower()):
            for pointer in filter(self._is_direct, self.seen.tensors):
                steps = enumerate(self.seen.tensors[pointer].stride())
                axes = [n for n, step in steps if step == seen.arguments[parameter]]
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
                self.draft.bind[parameter] = quoted(product(self._sizes(pointer)[axis + 1 :]))
                why = f"{pointer} is dense, as {others[0]} may share this stride"
                self.draft.guesses[f"bind.{parameter}"] = why
                self.draft.guesses.pop(f"layout.{pointer}", None)

    def _pointer(self, name: str, x: Any) -> None:
        draft, dtype = self.draft, DTYPE_NAMES[x.dtype]
        if name not in self.held:
            if name in self.seen.writes:
                terms = self.seen.terms.shapes[name] if self.seen.terms else [None] * x.ndim
                pairs = zip(terms, x.shape, strict=True)
                sizes = [str(tidy(self._text(term, n, f"bind.{name}"))) for term, n in pairs]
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
            span, extent = product([sizes[axis], strides[axis]]), x.shape[axis] * x.stride(axis)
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
            return self._integer(name, x)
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

    def _integer(self, name: str, value: int) -> str:
        field, term = (
            f"bind.{name}",
            self.seen.terms.integers.get(name) if self.seen.terms else None,
        )
        if name not in self.seen.constexprs:
            is_namesake = term is None and self.reading.dims.get(name) == value
            return quoted(name if is_namesake else self._text(term, value, field))
        text = (term is not None and self.speller(term)) or self._constexpr(name, value)
        expression = parse(text, field)
        if not expression.names:
            self.draft.literals.append(name)
        elif "next_power_of_2" not in text:
            for dim in self.reading.free.keys() & expression.names:
                self.draft.domain[dim] = self.reading.dims[dim]
                self.draft.guesses[f"domain.{dim}"] = f"{name} is constexpr; widen it to 256 values"
        return quoted(text)

    def _constexpr(self, name: str, value: int) -> str:
        """With no trace: a block that the grid does not divide by must hold a whole dim."""
        is_block = "BLOCK" in name.upper()
        divides = any(name in parse(axis, "grid").names for axis in self.draft.grid)
        for dim, size in reversed(self.reading.free.items()):
            if is_block and not divides and next_power_of_2(size) == value:
                self.draft.guesses[f"bind.{name}"] = _BY_VALUE
                return f"next_power_of_2({dim})"
            if not is_block and size == value > 4:
                self.draft.guesses[f"bind.{name}"] = _BY_VALUE
                return dim
        return str(value)

    def _text(self, term: Term | None, value: int, field: str) -> str:
        """The term over the node's dims, or else something that has the same value."""
        if term is not None and (text := self.speller(term)):
            return text
        found = self._by_value(value, tiles=field.startswith("grid"))
        self.draft.guesses[field] = _BY_VALUE if found else UNTRACED
        return found or str(value)

    def _candidates(self, tiles: bool) -> Iterator[tuple[str, int]]:
        dims = list(self.reading.free.items())
        wholes = [(product(self._sizes(p)), self.seen.tensors[p].numel()) for p in self.held]
        yield from (*dims, *wholes)
        for pointer, name in self.held.items():
            sizes, shape = self._sizes(pointer), self.reading.shape(name)
            for first, stop in itertools.combinations(range(len(shape) + 1), 2):
                yield product(sizes[first:stop]), math.prod(shape[first:stop])
        dims += [(dim, n) for dim, n in self.reading.dims.items() if dim not in self.reading.free]
        blocks = [p for p in self.seen.constexprs if type(self.seen.arguments[p]) is int and tiles]
        counts = [
            (f"cdiv({text}, {name})", -(-n // self.seen.arguments[name]))
            for text, n in (*self.reading.free.items(), *wholes, *dims)
            for name in blocks
            if self.seen.arguments[name] > 0
        ]
        yield from counts
        for (a, m), (b, n) in itertools.combinations([*self.reading.free.items(), *counts], 2):
            yield product([a, b]), m * n

    def _by_value(self, value: int, tiles: bool = False) -> str | None:
        return next((text for text, n in self._candidates(tiles) if n == value), None)
