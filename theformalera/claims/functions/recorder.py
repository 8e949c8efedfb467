"""The state of one symbolic run: its storages, and what has been done to them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

from theformalera.claims.functions import graph, result_strides, shapes, views
from theformalera.claims.functions.addresses import Addresses
from theformalera.claims.functions.graph import Expr, Given, Slice
from theformalera.claims.functions.hollow import is_hollow
from theformalera.claims.functions.numbers import Numbers
from theformalera.claims.functions.paths import Path, Stuck
from theformalera.claims.functions.tensors import Complex, Step, Storage, Symbolic, Window, symbolic
from theformalera.core.program.strides import dense, dense_strides
from theformalera.core.program.tensors import LARGEST_SPAN
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Index, Sort, Term, app, var
from theformalera.core.torch.factories import LARGEST_TABLE


class Volatile(BaseException):
    """A tensor that outlives the call is written, so a call may find anything in it."""


def strides_in(order: Sequence[int], sizes: Index) -> Index:
    """The strides of a dense tensor whose dims run in this order, from the outermost in."""
    steps = dict(zip(order, dense_strides(tuple(sizes[d] for d in order)), strict=True))
    return tuple(steps[d] for d in range(len(sizes)))


class Recorder:
    def __init__(self, path: Path, exact: bool, volatile: frozenset[Hashable]) -> None:
        """If `exact`, the run stands for real calls alone, so that a fault in it is a real one.

        Otherwise it also stands for others, wherever that saves splitting the path.
        """
        self.path, self.numbers, self.exact, self.volatile = path, Numbers(path), exact, volatile
        self.approximate = False
        """It stands for some call that cannot happen."""
        self.has_opaque = False
        """Some tensor has been given free values in place of its own."""
        self.opaque: dict[Hashable, str] = {}
        self.paused = False
        """The modes are to let everything through."""
        self.usual: dict[Term, Term] = {}
        """The strides that are free along a dim of size 1, and their values otherwise."""
        self.items: dict[str, Expr] = {}
        self.tellings: list[Term] = []
        """Each number that the machine or a tensor's contents gave the function, in order."""
        self.addresses = Addresses()
        self._captured: dict[int, tuple[Any, Window]] = {}
        self._idle: dict[tuple[Window, int], Term] = {}
        self._serials = itertools.count(1)

    @contextmanager
    def pausing(self) -> Iterator[None]:
        before, self.paused = self.paused, True
        try:
            yield
        finally:
            self.paused = before

    def name(self, stem: str) -> str:
        return f"{stem}_{next(self._serials)}"

    def variable(self, stem: str, lo: int, hi: int) -> Term:
        return var(self.name(stem), lo, hi)

    def told(self, term: Term) -> Any:
        """Hand the function a number that a plain run must be given too."""
        self.tellings.append(term)
        return self.numbers.of(term)

    def item(self, x: Expr) -> Any:
        """The one entry of a tensor, as a number that the function may test."""
        name = next((n for n, known in self.items.items() if known is x), None) or self.name("item")
        self.items[name] = x
        if x.dtype.is_floating_point:
            return self.told(app(name, (), Sort.REAL))
        ends = (
            (0, 1)
            if x.dtype is torch.bool
            else (torch.iinfo(x.dtype).min, torch.iinfo(x.dtype).max)
        )
        value = self.told(app(name, (), Sort.INT, *ends))
        return value != 0 if x.dtype is torch.bool else value

    def tensor(self, window: Window) -> Symbolic:
        with self.pausing():
            made = symbolic(window, self.numbers)
        self.addresses.note(made)
        return made

    def window(self, tensor: Any) -> Window:
        if isinstance(tensor, Symbolic):
            assert tensor.numbers.path is self.path
            return tensor.window
        if isinstance(tensor, Complex):
            raise Stuck("this use of a complex tensor")
        with self.pausing():
            return self._capture(tensor)

    def _capture(self, tensor: Any) -> Window:
        """A real tensor, such as a table in a global."""
        base = tensor if tensor._base is None else tensor._base
        if id(base) not in self._captured:
            sizes, strides = (tuple(map(ints.const, x)) for x in (base.shape, base.stride()))
            name = self.name("constant")
            contents = graph.expr(Given(name), (), sizes, base.dtype)
            if base.is_meta or is_hollow(base):
                raise Stuck("a tensor with no data")
            if base.numel() and bool((base == base.flatten()[0]).all()):
                fill = (sizes, base.flatten()[0].item(), base.dtype)
                contents = graph.expr(graph.filled, fill, sizes, base.dtype)
            elif base.numel() <= LARGEST_TABLE:
                contents = graph.expr(_Table.of(base), (), sizes, base.dtype)
            else:
                self.approximate = self.has_opaque = True
            storage = Storage(name, contents, strides)
            self._captured[id(base)] = base, storage.whole
            self.keep(storage, id(base))
        whole = self._captured[id(base)][1]
        if base is tensor:
            return whole
        sizes, strides = (tuple(map(ints.const, x)) for x in (tensor.shape, tensor.stride()))
        offset = ints.const(tensor.storage_offset() - base.storage_offset())
        return views.as_strided(self.path, whole, sizes, strides, offset)

    def keep(self, storage: Storage, key: Hashable) -> None:
        """Note that a storage may have been there before the call."""
        if self.exact:
            return
        if key in self.volatile or storage.contents.is_launched:
            self.forget(storage)
        else:
            storage.kept = key

    def forget(self, storage: Storage) -> None:
        blank = graph.garbage(storage.sizes, storage.contents.dtype)
        self.approximate |= storage.contents is not blank
        storage.contents = blank

    def will_write(self, storage: Storage) -> None:
        if storage.kept is not None:
            raise Volatile(storage.kept)
        if storage.expands:
            raise Stuck("a write to an incoming gradient that may be expanded (call contiguous())")
        for twin in storage.twins:
            if twin is not storage:
                if twin.kept is not None:
                    raise Volatile(twin.kept)
                self.forget(twin)

    def write(self, window: Window, new: Expr) -> None:
        """Give a tensor new entries, which are broadcast and converted as by `copy_`."""
        source = views.expand(
            self.path, Storage("", new, dense_strides(new.sizes)).whole, window.sizes
        )
        contents = window.after_writing(graph.cast(source.read(), window.dtype))
        self.will_write(window.storage)
        window.storage.contents = contents

    def allocate(self, contents: Expr, strides: Index, **traits: Any) -> Window:
        return Storage(self.name("buffer"), contents, strides, **traits).whole

    def nested(self, contents: Expr, last_is_1: bool = False, **traits: Any) -> Window:
        """A tensor whose strides are only known to nest."""
        name, free = self.name("buffer"), tuple(range(len(contents.sizes) - last_is_1))
        least = 0 if traits.get("expands") else 1
        strides = [var(f"{name}_stride_{d}", least, LARGEST_SPAN - 1) for d in free]
        self.approximate = True
        return Storage(name, contents, (*strides, *[ints.ONE] * last_is_1), free, **traits).whole

    def result(self, name: str, contents: Expr, operands: Sequence[Window]) -> Window:
        """A new tensor, laid out as the operation of this name lays its result out."""
        order, sure = result_strides.result_order(self.path, name, operands, len(contents.sizes))
        devices = {w.storage.on_gpu for w in operands if w.rank}
        if len(devices) > 1 and "index" not in name:
            raise Stuck(f"{name} of a tensor on the GPU and one on the CPU")
        on_gpu = any(w.storage.on_gpu for w in operands)
        loose = not self.exact and any(w.is_loose for w in operands)
        if sure or self.exact:
            return self.allocate(
                contents, strides_in(order, contents.sizes), on_gpu=on_gpu, loose=loose
            )
        last_is_1 = result_strides.keeps_last_dim(name, operands)
        return self.nested(contents, last_is_1, on_gpu=on_gpu, loose=True)

    def frozen(self, x: Any) -> Any:
        """An argument as a part of an expression."""
        if isinstance(x, torch.Tensor):
            return self.window(x).read()
        if isinstance(x, tuple | list):
            return tuple(map(self.frozen, x))
        if isinstance(x, slice):
            return Slice(*self.frozen((x.start, x.stop, x.step)))
        term = self.numbers.term(x)
        is_plain = isinstance(term, Term) and term.op == "const"
        return (term.data if isinstance(term.data, int) else float(term.data)) if is_plain else term

    def compute(self, function: Callable[..., Any], args: Any, keywords: dict[str, Any]) -> Any:
        """An expression for each result of a call. Raises Unsupported if it is not understood."""
        given = self.frozen(args), self.frozen(sorted(keywords.items()))
        with self.pausing():
            return shapes.applied(self.path, function, *given)

    def tensors(self, name: str, found: Any, args: Any) -> Any:
        """New tensors that hold what `compute` found."""
        if isinstance(found, Expr):
            operands = [self.window(x) for x in graph.parts(args) if isinstance(x, torch.Tensor)]
            return self.tensor(self.result(name, found, operands))
        made = [self.tensors(name, part, args) for part in found]
        return type(found)(*made) if hasattr(found, "_fields") else tuple(made)

    def maybe_copy(self, source: Window, copy: Window) -> Window:
        """Note that torch may have returned a view. A write to one leaves the other unreadable."""
        twins = source.storage.twins
        twins += [copy.storage] if twins else [source.storage, copy.storage]
        copy.storage.twins, copy.storage.on_gpu = twins, source.storage.on_gpu
        return copy

    def reshape(self, w: Window, wanted: Index) -> Window:
        sizes = views.resolved(self.path, w, wanted)
        if found := views.view(self.path, w, sizes, insist=self.exact):
            return found
        contents = views.reshaping(sizes).of(w.read())
        if self.exact:
            return self.allocate(contents, dense_strides(sizes), on_gpu=w.storage.on_gpu)
        if views.dense_order(self.path, w.sizes, w.strides) is not None:
            found = views.view(self.path, w, sizes, insist=True)
            traits = {"on_gpu": w.storage.on_gpu, "loose": True}
            return found or self.allocate(contents, dense_strides(sizes), **traits)
        same_last = (w.strides[-1:], w.sizes[-1:]) == ((ints.ONE,), sizes[-1:])
        expands = w.storage.expands or ints.ZERO in w.strides
        return self.maybe_copy(w, self.nested(contents, same_last, loose=True, expands=expands))

    def strided(self, w: Window, sizes: Index, strides: Index, offset: Term) -> Window:
        """`as_strided`. What lies outside the storage as it is known here is not ours to read."""
        found, whole = views.as_strided(self.path, w, sizes, strides, offset), w.storage.whole
        if not isinstance(found.steps[-1].read if found.steps else None, str):
            last = offset + ints.total([(n - 1) * s for n, s in zip(sizes, strides, strict=True)])
            inside = logic.all_of(logic.le(0, offset), logic.lt(last, ints.product(whole.sizes)))
            if not self.path.proves(logic.any_of(inside, logic.eq(ints.product(sizes), 0))):
                beyond = Step("a view by as_strided that may leave its tensor", (), sizes, None)
                return whole.then(beyond, strides, offset)
        return found

    def is_dense(self, w: Window, order: Sequence[int]) -> Term:
        sizes, strides = (tuple(part[d] for d in order) for part in (w.sizes, w.strides))
        return logic.any_of(dense(sizes, strides), logic.eq(ints.product(sizes), 0))

    def stride(self, w: Window, d: int) -> Term:
        """The stride that the function sees. Where no address depends on it, torch gives any."""
        stride, storage = w.strides[d], w.storage
        idle = logic.eq(ints.product(w.sizes), 0)
        if w.is_loose:
            idle = logic.any_of(idle, logic.eq(w.sizes[d], 1))
        is_free = not w.regrouped and stride in [storage.strides[n] for n in storage.free]
        if self.exact or is_free or self.path.proves(logic.not_(idle)):
            return stride
        if (w, d) not in self._idle:
            free = self._idle[w, d] = var(self.name("stride"), 0, max(stride.hi, 2**31 - 1))
            self.usual[free], self.approximate = stride, True
            self.path.assume(logic.any_of(idle, logic.eq(free, stride)))
        return self._idle[w, d]


class _Table:
    """A small real tensor, as a function with no arguments."""

    _known: dict[Hashable, _Table] = {}

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor

    @classmethod
    def of(cls, tensor: Any) -> _Table:
        key = tensor.dtype, tuple(tensor.shape), repr(tensor.tolist())
        return cls._known.setdefault(key, cls(tensor.detach().clone()))

    def __call__(self) -> Any:
        return self._tensor.clone()
