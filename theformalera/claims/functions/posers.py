"""Triton takes any object with a `dtype` and a `data_ptr()` for a pointer."""

from __future__ import annotations

from typing import Any

import torch


def unmasked(x: Any) -> Any:
    """The tensor that an object holds, if it gives that one's type and address. Else the object."""
    if isinstance(x, torch.Tensor) or not (hasattr(x, "data_ptr") and hasattr(x, "dtype")):
        return x
    held = (t for t in getattr(x, "__dict__", {}).values() if isinstance(t, torch.Tensor))
    return next((t for t in held if t.dtype is x.dtype and t.data_ptr() == x.data_ptr()), x)
