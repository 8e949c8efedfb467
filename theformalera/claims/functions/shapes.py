"""Finds the shapes and types of an operation's results, by running it on placeholders."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import torch

from theformalera.claims.functions import graph
from theformalera.claims.functions.graph import Evaluator, Expr
from theformalera.claims.functions.paths import Path
from theformalera.core.terms.core import Index, Sort, app
from theformalera.core.terms.values import Value
from theformalera.core.torch import session
from theformalera.core.torch.array import array, cast
from theformalera.core.torch.numbers import number
from theformalera.core.torch.proxy import Tracing, contents, proxy
from theformalera.core.torch.session import Session, Undecided
from theformalera.errors import AnnotationError
from theformalera.spec import TRACING

_KNOWN: dict[Hashable, Any] = {}


def _placeholder(name: str, x: Expr) -> Any:
    """An integer is given no range but 0 to 1, since only shapes are wanted."""

    def read(index: Index) -> Value:
        real = x.dtype.is_floating_point
        return Value(app(name, index, Sort.REAL) if real else app(name, index, Sort.INT, 0, 1))

    return proxy(
        cast(array(x.sizes, torch.uint8 if x.dtype is torch.bool else x.dtype, read), x.dtype)
    )


def _once(path: Path, function: Callable[..., Any], args: Any, keywords: Any) -> Any:
    current = Session("function", facts=path.context.facts, splits=True)
    current.context = path.context
    operands = dict.fromkeys(x for x in graph.parts((args, keywords)) if isinstance(x, Expr))
    tokens = session.CURRENT.set(current), TRACING.set(True)

    def described(function: Callable[..., Any], result: Any) -> Any:
        if isinstance(result, tuple | list):
            found = [described(graph.nth(function, n), x) for n, x in enumerate(result)]
            return type(result)(*found) if hasattr(result, "_fields") else tuple(found)
        made = contents(result)
        return graph.expr(function, args, made.sizes, made.dtype, keywords)

    try:
        leaves = {x: _placeholder(f"operand.{n}", x) for n, x in enumerate(operands)}
        with torch._C._EnableTorchFunction(), Tracing():
            result = Evaluator(leaves, number).call(function, args, keywords)
        return described(function, result)
    except Undecided as undecided:
        return undecided
    finally:
        session.CURRENT.reset(tokens[0])
        TRACING.reset(tokens[1])


def applied(path: Path, function: Callable[..., Any], args: Any, keywords: Any) -> Any:
    """An expression for each result. Raises Unsupported, or RuntimeError where torch would."""
    while True:
        key = path.context, graph.key_of((function, args, keywords))
        if key not in _KNOWN:
            try:
                _KNOWN[key] = _once(path, function, args, keywords)
            except AnnotationError as error:
                raise RuntimeError(error.message.rpartition(" (")[0]) from None
        if not isinstance(found := _KNOWN[key], Undecided):
            return found
        before = path.context
        holds = path.decide(found.condition)
        if path.context is before:
            path.assume(found.condition if holds else found.negation)
