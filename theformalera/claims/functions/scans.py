"""Records a call of `tfe.scan` as one operation, so that its length may be free.

The step is run again whenever the operation is evaluated, so what it captures becomes operands.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from types import CellType, CodeType, FunctionType
from typing import Any

import torch

from theformalera.claims.functions import graph
from theformalera.claims.functions.recorder import Recorder
from theformalera.core.terms.core import Term
from theformalera.errors import Unsupported
from theformalera.nodes.scan import scan

_PLAIN = (int, float, str, type(None), torch.dtype)


class _Scope:
    """A module's globals, as a key."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names

    def __hash__(self) -> int:
        return id(self.names)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Scope) and other.names is self.names


@cache
def _function(code: CodeType, scope: _Scope) -> Callable[..., Any]:
    def function(captured: Any, defaults: Any, init: Any, xs: Any, dim: int, lengths: Any) -> Any:
        cells = tuple(map(CellType, captured))
        step = FunctionType(code, scope.names, None, defaults, cells)
        state, ys = scan(step, init, xs, dim, lengths)
        return (state,) if ys is None else (state, ys)

    return function


def recorded(recorder: Recorder, step: Any, init: Any, xs: Any, dim: int, lengths: Any) -> Any:
    """The results as new tensors, or None if the steps are to be followed one at a time.

    Side conditions: the step captures only tensors and numbers, and no gradient is wanted. The
    caller sees to it that the globals are as they will be when the step is run again.
    """
    if not isinstance(step, FunctionType) or step.__kwdefaults__:
        return None
    try:
        captured = tuple(cell.cell_contents for cell in step.__closure__ or ())
    except ValueError:
        return None
    operands = captured, step.__defaults__ or (), init, xs, dim, lengths
    tensors = [x for x in graph.parts(operands) if isinstance(x, torch.Tensor)]
    others = (x for x in graph.parts(operands) if not isinstance(x, torch.Tensor))
    if not all(isinstance(recorder.numbers.term(x), (*_PLAIN, Term)) for x in others):
        return None
    sequences = [recorder.window(x) for x in graph.parts(xs) if isinstance(x, torch.Tensor)]
    if any(x.requires_grad for x in tensors) or all(w.sizes[dim].op == "const" for w in sequences):
        return None
    try:
        found = recorder.compute(_function(step.__code__, _Scope(step.__globals__)), operands, {})
    except Unsupported:
        return None
    return (*recorder.tensors("", found, tensors), None)[:2]
