"""What real tensors hold while a function runs.

The function sees tensors of its own types. Their floats may be kept in a wider twin, so that
rounding hides no fault, and a large one takes memory only where it is touched.
"""

from __future__ import annotations

import math
import mmap
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from theformalera.refute.tiles import Array

LARGE = 2**22
"""Above this many elements, a tensor is not filled until torch reads it."""
_NO_RESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)
Contents = Callable[[Array], Array]
"""The values at some addresses."""


def span(sizes: Any, strides: Any, offset: int) -> int:
    reach = sum((size - 1) * stride for size, stride in zip(sizes, strides, strict=True))
    return offset + (reach + 1 if math.prod(sizes) else 0)


def reserve(count: int, dtype: Any, device: Any) -> Any:
    """Zeros."""
    if count <= LARGE or device.type != "cpu":
        return torch.zeros(count, dtype=dtype, device=device)
    pages = mmap.mmap(-1, count * dtype.itemsize, mmap.MAP_PRIVATE | _NO_RESERVE)
    return torch.frombuffer(pages, dtype=dtype)


def _flat(tensor: Any) -> Any:
    """A complex storage is kept as its parts."""
    return tensor.new_empty(0, dtype=tensor.dtype.to_real()).set_(tensor.untyped_storage())


@dataclass(eq=False)
class Block:
    """One storage."""

    own: Any
    """Keeps it alive, so that no other takes its identity."""
    values: Any
    shape: tuple[tuple[int, ...], tuple[int, ...], int]
    """The sizes, strides and offset of the tensor that it was made for."""
    pending: Contents | None = None
    """What it holds wherever `written` is not set."""
    written: Any = None

    def _put(self, addresses: Array, data: Array) -> None:
        given = torch.from_numpy(np.array(np.broadcast_to(data, addresses.shape)))
        given, bits = given.to(self.values), getattr(torch, f"int{8 * self.values.itemsize}")
        self.values.view(bits)[torch.from_numpy(addresses).to(given.device)] = given.view(bits)

    def read(self, addresses: Array) -> Array:
        inside = np.clip(np.ravel(addresses), 0, len(self.values) - 1)
        found = self.values[torch.from_numpy(inside)].cpu()
        data = (found.double() if found.is_floating_point() else found.long()).numpy()
        if self.pending is not None:
            data = np.where(self.written[inside], data, self.pending(inside))
        return data.reshape(np.shape(addresses))

    def write(self, addresses: Array, data: Array) -> None:
        self._put(addresses, data)
        if self.pending is not None:
            self.written[addresses] = True

    def settle(self) -> None:
        """Make `values` whole."""
        if self.pending is None:
            return
        count = len(self.values)
        if self.values.is_cpu and 8 * self.values.nbytes > _physical_memory():
            raise MemoryError(f"PyTorch would have to read a tensor of {count:,} elements")
        for start in range(0, count, LARGE):
            addresses = start + np.flatnonzero(~self.written[start : start + LARGE])
            self._put(addresses, self.pending(addresses))
        self.pending = self.written = None


def _physical_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


class Store:
    def __init__(self, device: Any, wide: Any) -> None:
        """`wide` is the type that holds every float, or None if each keeps its own."""
        self.device, self.wide = device, wide
        self._blocks: dict[int, Block] = {}

    def kept_as(self, dtype: Any) -> Any:
        return self.wide if self.wide and dtype.is_floating_point else dtype

    def knows(self, tensor: Any) -> bool:
        block = self._blocks.get(tensor.untyped_storage()._cdata)
        return block is not None and block.own.nbytes == tensor.untyped_storage().nbytes()

    def has_address(self, given: Any) -> bool:
        """Whether a number, or a table's first entry, is an address in one of its tensors."""
        if isinstance(given, torch.Tensor) and given.dtype is torch.int64 and given.numel():
            given = self.entry(given, (0,) * given.ndim)
        owns = (block.own for block in self._blocks.values())
        return type(given) is int and any(0 <= given - x.data_ptr() < x.nbytes for x in owns)

    def add(self, tensor: Any, contents: Contents | None = None) -> Block:
        """Take in a new tensor. With no `contents`, a twin holds zeros."""
        tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
        own, dtype = _flat(tensor), self.kept_as(tensor.dtype)
        values = own if dtype is own.dtype else reserve(len(own), dtype, own.device)
        block = Block(own, values, (tuple(tensor.shape), tensor.stride(), tensor.storage_offset()))
        self._blocks[tensor.untyped_storage()._cdata] = block
        if contents is not None:
            block.pending = contents
            block.written = reserve(len(own), torch.bool, torch.device("cpu")).numpy()
            if len(own) <= LARGE or not own.is_cpu:
                block.settle()
        return block

    def make(
        self, dtype: Any, sizes: Any, strides: Any, offset: int, contents: Contents | None
    ) -> Any:
        memory = reserve(span(sizes, strides, offset), dtype, self.device)
        tensor = memory.new_empty(0).set_(memory.untyped_storage(), offset, sizes, strides)
        self.add(tensor, contents)
        return tensor

    def block(self, tensor: Any) -> Block:
        """A tensor that was made before the call holds what it says."""
        if not self.knows(tensor):
            block = self.add(_flat(tensor))
            if block.values is not block.own:
                block.values.copy_(block.own)
        return self._blocks[tensor.untyped_storage()._cdata]

    def twin(self, tensor: Any) -> Any:
        """The tensor that really holds its values."""
        if tensor.is_complex():
            return torch.view_as_complex(self.twin(torch.view_as_real(tensor)))
        block = self.block(tensor)
        block.settle()
        if block.values is block.own:
            return tensor
        if tensor.dtype is not block.own.dtype:
            raise NotImplementedError(f"a view of a {block.own.dtype} tensor as {tensor.dtype}")
        return block.values.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())

    def entry(self, tensor: Any, index: tuple[int, ...]) -> float | int:
        steps = (i * stride for i, stride in zip(index, tensor.stride(), strict=True))
        found: float | int = (
            self.block(tensor).read(np.array(tensor.storage_offset() + sum(steps))).item()
        )
        return found
