"""Runs a function's calls of torch on the values in a store."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

from theformalera.claims.functions.modes import Below, Pretence, is_composite
from theformalera.claims.library.stand_in import DEFAULT_DEVICES
from theformalera.refute.reproduce.functions.memory import LARGE, Contents, Store

_Tensor = torch.Tensor
_DECOMPOSED = torch._C.DispatchKey.CompositeImplicitAutograd


def _tensors(*trees: Any) -> list[Any]:
    return [x for x in tree_leaves(trees) if isinstance(x, _Tensor)]


def garbage(junk: float, dtype: Any) -> Contents:
    """What memory of a type holds where nothing has written it."""
    if dtype.is_floating_point:
        return lambda _: np.array(junk, np.float64)
    whole = torch.tensor(int(junk) if abs(junk) < 2**62 else 0x7B7B7B7B7B7B7B7B).to(dtype)
    return lambda _: np.array(int(whole), np.int64)


class Devices(Pretence):
    """Keeps track of the tensors that the function has on the CPU."""

    def __init__(self, home: Any) -> None:
        super().__init__()
        self.home, self._paused = home, False
        self._on_cpu: dict[int, Any] = {}

    @property
    def is_paused(self) -> bool:
        return self._paused

    @contextmanager
    def pausing(self) -> Iterator[None]:
        before, self._paused = self._paused, True
        try:
            yield
        finally:
            self._paused = before

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if self.home.type != "cpu":
            return function(*args, **(kwargs or {}))
        return super().__torch_function__(function, _, args, kwargs)

    def is_on_gpu(self, tensor: Any) -> bool:
        return tensor.untyped_storage()._cdata not in self._on_cpu

    def call(self, function: Any, args: Any, keywords: dict[str, Any], to_gpu: bool | None) -> Any:
        given = _tensors(args, keywords)
        if function is _Tensor.to and to_gpu not in (None, self.is_on_gpu(args[0])):
            keywords["copy"] = True
        result = function(*args, **keywords)
        if to_gpu is None:
            default = "cuda" in str(DEFAULT_DEVICES[-1:])
            to_gpu = any(map(self.is_on_gpu, given)) if given else default
        for x in () if to_gpu else _tensors(result):
            self._on_cpu[x.untyped_storage()._cdata] = x.untyped_storage()
        return result


class Operations(Below):
    def __init__(self, above: Devices, store: Store, junk: float) -> None:
        super().__init__(above)
        self.store, self.junk = store, junk
        self.needs_values = True
        """If not, an operation on large tensors gives zeros."""

    def call(self, operation: Any, args: Any, keywords: dict[str, Any]) -> Any:
        with torch._C.DisableTorchFunction():
            if operation.namespace == "profiler":
                return operation(*args, **keywords)
            if not is_composite(operation):
                return self._run(operation, args, keywords)
        with self:
            return operation._op_dk(_DECOMPOSED, *args, **keywords)

    def _run(self, operation: Any, args: Any, keywords: dict[str, Any]) -> Any:
        name, given = operation.overloadpacket.__name__, _tensors(args, keywords)
        if operation.is_view or torch.Tag.inplace_view in operation.tags or name == "_unsafe_view":
            return operation(*args, **keywords)
        stem = name.removeprefix("new_").removesuffix("_like").removesuffix("_strided")
        counts = [x.numel() for x in given]
        if stem in ("empty", "zeros", "ones", "full"):
            counts += [math.prod(sizes) for sizes in args[:2] if isinstance(sizes, list)][:1]
        is_large = self.store.device.type == "cpu" and max(counts, default=0) > LARGE
        if operation._schema.is_mutable and is_large and not self.needs_values:
            return keywords.get("out", args[0])
        returns = (str(result.type) for result in operation._schema.returns)
        if operation._schema.is_mutable or not any("Tensor" in kind for kind in returns):
            return self._on_twins(operation, args, keywords)
        result = (
            self._laid_out(operation, args, keywords) if is_large else operation(*args, **keywords)
        )
        made = _tensors(result)
        for x in made:
            self.store.add(x, garbage(self.junk, x.dtype) if stem == "empty" else None)
        is_done = not self.needs_values or stem == "zeros" if is_large else not self.store.wide
        if stem != "empty" and not is_done:
            values = _tensors(self._on_twins(operation, args, keywords))
            for x, value in zip(made, values, strict=True):
                if x.shape == value.shape:  # What a norm saves for its backward pass may differ.
                    self.store.twin(x).copy_(value)
        return result

    def _laid_out(self, operation: Any, args: Any, keywords: dict[str, Any]) -> Any:
        """The results of an operation, with no values and no memory behind them."""

        def hollow(x: Any) -> Any:
            return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta")

        def reserved(x: Any) -> Any:
            return self.store.make(x.dtype, x.shape, x.stride(), 0, None)

        args, keywords = tree_map_only(_Tensor, hollow, (args, keywords))
        if any(parameter.name == "device" for parameter in operation._schema.arguments):
            keywords["device"] = torch.device("meta")
        return tree_map_only(_Tensor, reserved, operation(*args, **keywords))

    def _on_twins(self, operation: Any, args: Any, keywords: dict[str, Any]) -> Any:
        """A result that is the twin of an argument is returned as that argument."""
        store, fronts, default = self.store, dict[int, Any](), torch.get_default_dtype()

        def widened(x: Any) -> Any:
            if isinstance(x, _Tensor):
                fronts[id(twin := store.twin(x))] = x
                return twin
            return store.kept_as(x) if isinstance(x, torch.dtype) and x.itemsize > 1 else x

        args, keywords = tree_map(widened, (args, keywords))
        torch.set_default_dtype(store.kept_as(default))
        try:
            result = operation(*args, **keywords)
        finally:
            torch.set_default_dtype(default)
        return tree_map_only(_Tensor, lambda x: fronts.get(id(x), x), result)
