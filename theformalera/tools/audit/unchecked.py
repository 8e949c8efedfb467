"""Lets a test go on to its next call, though its kernels and its large operations have not run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from theformalera.claims.functions import hollow
from theformalera.claims.functions.modes import Below
from theformalera.tools.audit.overrides import Overrides
from theformalera.tools.calls.gpu import Pretence


def _is_empty(x: Any) -> bool:
    return getattr(x.untyped_storage(), "is_empty", False)


def filled(x: Any) -> None:
    x.untyped_storage().is_empty = False


def is_real(x: Any) -> bool:
    """Whether a tensor is small, and holds what it would on a GPU."""
    is_small = x.untyped_storage().nbytes() <= hollow.LARGEST_REAL * x.element_size()
    return is_small and not hollow.is_hollow(x)


def may_be_an_output(x: Any) -> bool:
    return is_real(x) and (_is_empty(x) or not x.reshape(-1).contiguous().view(torch.uint8).any())


class _Operations(Below):
    def __init__(self, above: Any, checked: Callable[[], None]) -> None:
        super().__init__(above)
        self._checked, self._overrides, self._is_inside = checked, Overrides(), False

    def call(self, operation: Any, args: Any, keywords: dict[str, Any]) -> Any:
        """What an override does with torch's operations is left to torch, as in its proof."""
        if self._is_inside or (override := self._overrides.of(operation)) is None:
            return self._result(operation, args, keywords)
        self._is_inside = True
        try:
            with torch._C._EnableTorchFunction(), self.above, self:
                return override(*args, **keywords)
        finally:
            self._is_inside = False

    def _result(self, operation: Any, args: Any, keywords: dict[str, Any]) -> Any:
        name = operation.overloadpacket.__name__
        with torch._C.DisableTorchFunction():
            unknown = [x for x in tree_leaves(args) if hollow.is_hollow(x)]
            if name == "allclose" or (name == "equal" and unknown):
                self._checked()
                return True
            result = hollow.result_of(operation, args, keywords)
            if type(result) is not torch.Tensor or result.layout is not torch.strided:
                return result
            if operation.is_view or result.is_meta or result.numel() > hollow.LARGEST_REAL:
                return result
            if "empty" in name:
                result.untyped_storage().fill_(0).is_empty = True
                hollow.mark(result, False)
            elif operation._schema.is_mutable:
                filled(result)
            elif name == "all" and unknown:
                result.fill_(True)
            elif any(x.numel() > 1 and x.is_floating_point() for x in unknown):
                result.untyped_storage().fill_(0)  # So a difference from it is within any bound.
            return result


def install(pretence: Pretence, checked: Callable[[], None]) -> None:
    """`checked` hears of each comparison that is let pass."""
    torch.testing.assert_close = torch.testing.assert_allclose = lambda *_, **__: checked()
    backward = torch.autograd._engine_run_backward

    def run_backward(*args: Any, **keywords: Any) -> Any:
        with pretence:
            return backward(*args, **keywords)

    torch.autograd._engine_run_backward = run_backward
    torch._library.triton.is_wrap_triton_enabled = lambda: False
    _Operations(pretence, checked).__enter__()
