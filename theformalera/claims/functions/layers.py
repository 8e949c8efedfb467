"""Gives calls that mean the same one form, so that both sides of a claim can share their value."""

from __future__ import annotations

import inspect
from typing import Any

import torch

from theformalera.claims.functions import views
from theformalera.claims.functions.recorder import Recorder
from theformalera.core.terms import ints
from theformalera.core.torch.array import OPS


def computed(recorder: Recorder, function: Any, args: Any, keywords: dict[str, Any]) -> Any:
    """A convolution's options are spelled out, and its bias is added by itself."""
    name = getattr(function, "__name__", "")
    if not (name.startswith("conv") and f"F.{name}" in OPS):
        return recorder.compute(function, args, keywords)
    bound = inspect.signature(OPS[f"F.{name}"].function).bind(*args, **keywords)
    bound.apply_defaults()
    x, weight, bias, *options = bound.args
    rank, names = weight.ndim - 2, list(bound.arguments)[3:]
    options = [
        (option,) * rank if isinstance(option, int) and name != "groups" else option
        for name, option in zip(names, options, strict=True)
    ]
    found = recorder.compute(function, (x, weight, None, *options), {})
    if any(t is not None and t.dtype is not x.dtype for t in (weight, bias)):
        raise RuntimeError("the input, the weight and the bias must have one type")
    if bias is None:
        return found
    column = views.reshaping((*recorder.window(bias).sizes, *[ints.ONE] * rank))
    return recorder.compute(torch.Tensor.add, (found, column.of(recorder.frozen(bias))), {})
