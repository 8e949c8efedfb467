"""A function's `TensorDescriptor`s. Their alignment is a matter for the launch that takes them."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

from triton.tools.tensor_descriptor import TensorDescriptor

from theformalera.claims.functions.paths import Stuck
from theformalera.core.triton.descriptors import Descriptor


class FakeTensor:
    """Triton does not ask for the address of a tensor whose class has this name."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype


class Descriptors:
    def __init__(self) -> None:
        self._idle: list[Any] = []
        """The tensor of each descriptor that no launch has taken."""

    @contextmanager
    def watched(self) -> Iterator[None]:
        check = TensorDescriptor.__post_init__

        def anywhere(descriptor: Any) -> None:
            blank = copy.copy(descriptor)
            blank.base = FakeTensor(descriptor.base.dtype)
            check(blank)
            self._idle.append(descriptor.base)

        with mock.patch.object(TensorDescriptor, "__post_init__", anywhere):
            yield
        if self._idle:
            raise Stuck("a TensorDescriptor that no launch takes")

    @staticmethod
    def check_tuner(tuner: Any, arguments: Iterable[Any]) -> None:
        """Timing runs every config's hook, and a block that one has set stays for the next."""
        hooks = {config.pre_hook for config in tuner.configs}
        if len(hooks) > 1 and any(type(x) is TensorDescriptor for x in arguments):
            raise Stuck("a TensorDescriptor under configs with different hooks")

    def read(self, x: Any) -> Any:
        """An argument of a launch, as a `Descriptor` if it is one."""
        if type(x) is not TensorDescriptor:
            return x
        alike = len(x.shape) == len(x.strides) == len(x.block_shape)
        if not alike or getattr(x, "round_f32_to_tf32", False):
            raise Stuck("a TensorDescriptor that rounds to TF32, or whose ranks differ,")
        self._idle = [base for base in self._idle if base is not x.base]
        return Descriptor(x.base, [*x.shape], [*x.strides], [*map(int, x.block_shape)], x.padding)
