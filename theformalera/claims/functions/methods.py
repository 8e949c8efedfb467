"""The methods that depend on a tensor's true strides, which autograd's view of it does not have."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from theformalera.claims.functions import views
from theformalera.claims.functions.aten import order_of
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.recorder import Recorder, strides_in
from theformalera.claims.functions.tensors import Window
from theformalera.core.terms import ints

_ALIGNMENT = 512
_Tensor = torch.Tensor


class Size(tuple[Any, ...]):
    """A `torch.Size` whose `numel` needs no plain ints."""

    def numel(self) -> Any:
        return math.prod(self)

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        return Size(found) if isinstance(key, slice) else found

    def __add__(self, other: Any) -> Size:
        return Size((*self, *other))

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return torch.Size


class Methods:
    """Each takes a symbolic tensor first. Calls of torch from here go through autograd."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.path, self.numbers = recorder, recorder.path, recorder.numbers
        own: tuple[str, ...] = (
            "size",
            "stride",
            "numel",
            "storage_offset",
            "data_ptr",
            "item",
            "tolist",
        )
        own += ("is_contiguous", "contiguous", "view", "as_strided", "equal")
        self.table: dict[Any, Callable[..., Any]] = {
            **{getattr(_Tensor, name): getattr(self, name) for name in own},
            _Tensor.shape.__get__: self.size,
            _Tensor.nbytes.__get__: lambda x: self.numel(x) * x.element_size(),
            _Tensor.view_as: lambda x, other: self.view(x, self.size(other)),
            _Tensor.__len__: lambda x: self.size(x, 0),
            _Tensor.__bool__: lambda x: bool(self.item(x)),
            _Tensor.__int__: lambda x: int(self.item(x)),
            _Tensor.__index__: lambda x: self.item(x).__index__(),
            _Tensor.__float__: lambda x: float(self.item(x)),
            _Tensor.__format__: lambda x, _: repr(x),
            _Tensor.data.__set__: self.replace_data,
            torch.numel: self.numel,
            torch.equal: self.equal,
            torch.ops.aten.is_non_overlapping_and_dense: self.is_dense,
            torch.as_strided: self.as_strided,
        }
        for method in (_Tensor.untyped_storage, _Tensor.numpy, _Tensor.set_):
            self.table[method] = _refusal(method)

    def size(self, x: Any, dim: Any = None) -> Any:
        sizes = Size(map(self.numbers.of, self.recorder.window(x).sizes))
        return sizes if dim is None else sizes[dim]

    def numel(self, x: Any) -> Any:
        return self.numbers.of(ints.product(self.recorder.window(x).sizes))

    def stride(self, x: Any, dim: Any = None) -> Any:
        w = self.recorder.window(x)
        if dim is None:
            return tuple(self.stride(x, d) for d in range(w.rank))
        return self.numbers.of(self.recorder.stride(w, range(w.rank)[dim]))

    def storage_offset(self, x: Any) -> Any:
        w = self.recorder.window(x)
        return self.numbers.of(w.storage.origin + w.offset)

    def is_dense(self, x: Any) -> bool:
        w = self.recorder.window(x)
        orders = itertools.permutations(range(w.rank))
        return any(self.numbers.decide(self.recorder.is_dense(w, order)) for order in orders)

    def data_ptr(self, x: Any) -> Any:
        """A tensor that torch has just allocated is aligned. An input may start anywhere."""
        w = self.recorder.window(x)
        storage, size, starts = w.storage, x.element_size(), self.recorder.addresses.starts
        if storage not in starts:
            unit = size if storage.is_input or storage.twins else _ALIGNMENT
            starts[storage] = unit * self.recorder.variable("address", 1, 2**48 // unit)
        return self.recorder.told(starts[storage] + w.offset * size)

    def item(self, x: Any) -> Any:
        if self.numel(x) != 1:
            raise RuntimeError("only a tensor with one element can be a Python number")
        return self.recorder.item(views.without(w := self.recorder.window(x), range(w.rank)).read())

    def replace_data(self, x: Any, new: Any) -> None:
        """`module.to(device)` does this, and changes nothing."""
        if self.recorder.window(x) is not self.recorder.window(new):
            raise Stuck("giving a tensor other data")

    def equal(self, x: Any, other: Any) -> bool:
        if self.size(x) != self.size(other):
            return False
        same = x.detach() == other.detach()
        return bool(self.item(same.all() if x.ndim else same))

    def tolist(self, x: Any) -> Any:
        raise Stuck("tolist() of a tensor")

    def is_contiguous(self, x: Any, memory_format: Any = None) -> bool:
        w = self.recorder.window(x)
        if memory_format not in (None, torch.contiguous_format) and w.rank not in (4, 5):
            return False
        order = order_of(memory_format, w.rank)
        if not self.path.decide(self.recorder.is_dense(w, order)):
            return False
        storage, dims = w.storage, views.permutation(w)
        if storage.free and dims is not None and not self.recorder.exact:
            storage.strides, storage.free = strides_in([dims[d] for d in order], storage.sizes), ()
            storage.loose, storage.expands = True, False
            x.window = views.permute(storage.whole, dims)
        return True

    def contiguous(self, x: Any, memory_format: Any = None) -> Any:
        """Where strides are free, one copy that may not be a copy stands for both ways."""
        w, recorder = self.recorder.window(x), self.recorder
        is_dense = recorder.is_dense(w, order_of(memory_format, w.rank))
        if self.path.decide(is_dense) if recorder.exact else self.path.proves(is_dense):
            return x
        copy = x.clone(memory_format=memory_format or torch.contiguous_format)
        if not recorder.exact:
            recorder.maybe_copy(w, copy.window).storage.loose = True
        return copy

    def view(self, x: Any, *given: Any, size: Any = None, dtype: Any = None) -> Any:
        first = dtype or (given[0] if given else size)
        if isinstance(first, torch.dtype):
            return x.view(first)
        w, wanted = self.recorder.window(x), first if isinstance(first, tuple | list) else given
        sizes = views.resolved(self.path, w, tuple(map(self.numbers.integer, wanted)))
        found = views.view(self.path, w, sizes, insist=True)
        if found is None:
            raise RuntimeError("view size is not compatible with the tensor's size and stride")
        return self._showing(x.view([self.numbers.of(size) for size in sizes]), found)

    def as_strided(self, x: Any, size: Any, stride: Any, storage_offset: Any = None) -> Any:
        w, integer = self.recorder.window(x), self.numbers.integer
        if w.storage.twins or (x.requires_grad and torch.is_grad_enabled()):
            raise Stuck("as_strided of a tensor that needs a gradient or may be a copy")
        offset = w.offset if storage_offset is None else integer(storage_offset) - w.storage.origin
        sizes, strides = tuple(map(integer, size)), tuple(map(integer, stride))
        return self.recorder.tensor(self.recorder.strided(w, sizes, strides, offset))

    @staticmethod
    def _showing(x: Any, window: Window) -> Any:
        x.window = replace(window)
        return x


def _refusal(method: Any) -> Callable[..., Any]:
    def refuse(*_: Any, **__: Any) -> Any:
        raise Stuck(str(torch.overrides.resolve_name(method)))

    return refuse
