"""The tensors that a function is given: strided views of storages, with no data."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import torch

from theformalera.claims.functions import graph
from theformalera.claims.functions.graph import Expr
from theformalera.claims.functions.numbers import Numbers
from theformalera.claims.functions.paths import Stuck
from theformalera.core.program.strides import dense_strides
from theformalera.core.terms import ints
from theformalera.core.terms.core import Index, Term


@dataclass(eq=False)
class Storage:
    """One allocation, with the shape and strides that it was made with."""

    name: str
    contents: Expr
    strides: Index
    free: tuple[int, ...] = ()
    """The dims whose strides are only known to nest."""
    loose: bool = False
    """A dim of size 1 may have another stride than the one given here."""
    expands: bool = False
    """A free stride may be 0."""
    origin: Term = ints.ZERO
    """Its own `storage_offset()`."""
    on_gpu: bool = True
    is_input: bool = False
    twins: list[Storage] = field(default_factory=list)
    """The copies that may not be copies, as after `contiguous()`. They all share this list."""
    kept: Hashable = None
    """If it outlives the call, and its contents are taken to be constant: what it is known by."""

    @property
    def sizes(self) -> Index:
        return self.contents.sizes

    @property
    def whole(self) -> Window:
        return Window(self, self.sizes, self.strides)


class Step(NamedTuple):
    """One view, as a function of its source's entries."""

    read: Callable[..., Any] | str
    """`read(source, *args)`, or what to call it if its entries cannot be told."""
    args: tuple[Any, ...]
    sizes: Index
    put: Callable[[Expr, Expr], Expr] | None
    """The source, after the view has been given new entries."""

    def of(self, source: Expr) -> Expr:
        if isinstance(self.read, str):
            raise Stuck(f"a torch operation on {self.read}")
        if source.function is graph.unset:
            return graph.garbage(self.sizes, source.dtype)
        return graph.expr(self.read, (source, *self.args), self.sizes, source.dtype)


@dataclass(frozen=True, eq=False)
class Window:
    """Where a tensor lies in its storage."""

    storage: Storage
    sizes: Index
    strides: Index
    offset: Term = ints.ZERO
    steps: tuple[Step, ...] = ()
    regrouped: bool = False
    """A reshape has given its dims of size 1 strides of torch's own choosing."""
    seen_as: Any = None
    """The type that its bits are viewed as, if that is not the storage's. It has the same size."""

    @property
    def dtype(self) -> Any:
        return self.seen_as or self.storage.contents.dtype

    @property
    def rank(self) -> int:
        return len(self.sizes)

    def then(self, step: Step, strides: Index, offset: Term | int = 0) -> Window:
        start, steps = self.offset + offset, (*self.steps, step)
        return replace(self, sizes=step.sizes, strides=strides, offset=start, steps=steps)

    @property
    def is_loose(self) -> bool:
        return self.regrouped or self.storage.loose

    def read(self) -> Expr:
        found = self.storage.contents
        for step in self.steps:
            found = step.of(found)
        if self.seen_as is None:
            return found
        if found.dtype.is_floating_point:
            raise Stuck("a torch operation on the bits of a float tensor")
        return graph.expr(graph.from_bits, (found, self.seen_as), self.sizes, self.seen_as)

    def after_writing(self, new: Expr) -> Expr:
        """What the storage would hold."""
        if self.seen_as:
            raise Stuck("a write by torch through a view of a tensor's bits as another type")
        sources = [self.storage.contents]
        for step in self.steps[:-1]:
            sources.append(step.of(sources[-1]))
        for step, source in reversed(list(zip(self.steps, sources, strict=False))):
            if step.put is None:
                raise Stuck("a write by torch through a view whose entries may overlap")
            new = step.put(source, new)
        return new


class Symbolic(torch.Tensor):
    """Autograd sees its sizes and type. All else is answered from `window`, by the modes."""

    window: Window
    numbers: Numbers
    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, *_: Any, **__: Any) -> Any:
        raise Stuck("a tensor that is used on another thread, or after its call")

    def __repr__(self) -> str:
        return f"<tensor {self.window.dtype} {list(self.window.sizes)}>"


class Complex(torch.Tensor):
    """Stands for `torch.view_as_complex(pairs)`."""

    pairs: Symbolic
    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, *_: Any, **__: Any) -> Any:
        raise Stuck("this use of a complex tensor")

    def __repr__(self) -> str:
        return f"<complex {self.pairs!r}>"


def symbolic(window: Window, numbers: Numbers) -> Symbolic:
    sizes, strides = ([*map(numbers.of, x)] for x in (window.sizes, dense_strides(window.sizes)))
    tensor = torch.Tensor._make_wrapper_subclass(Symbolic, sizes, strides, 0, dtype=window.dtype)
    tensor.window, tensor.numbers = window, numbers
    return tensor
