"""Calls a PyTorch function with the arguments that it names."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from theformalera import dtypes
from theformalera.errors import AnnotationError
from theformalera.phrases import choices
from theformalera.phrases import listed as names_of


def torch_dtype(name: str) -> Any:
    return getattr(torch, dtypes.TORCH_NAMES[name])


DTYPE_NAMES = {torch_dtype(name): name for name in dtypes.TORCH_NAMES}


def named(function: Any, known: Mapping[str, Any], field: str) -> dict[str, Any]:
    """The arguments that a function names. One that is not known needs a default."""
    if not callable(function):
        raise AnnotationError(field, f"expected a function, not a {type(function).__name__}")
    parameters = inspect.signature(function).parameters.values()
    for p in parameters:
        required = p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        if required and p.name not in known:
            hint = choices(p.name, known, "It may take")
            raise AnnotationError(field, f"the function's parameter '{p.name}' is unknown. {hint}")
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        return dict(known)
    return {p.name: known[p.name] for p in parameters if p.name in known}


def listed(returned: Any, names: Sequence[str], field: str) -> list[Any]:
    """What a function returned, as one value for each output."""
    results = list(returned) if isinstance(returned, tuple | list) else [returned]
    if len(results) != len(names):
        expected = f"its outputs are {names_of(names)}"
        raise AnnotationError(field, f"the function returns {len(results)} values, but {expected}")
    return results
