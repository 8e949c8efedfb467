"""Records a reference's call of `tfe.node` as one operation, as a claim about that node has it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any
from unittest import mock

from theformalera.claims.functions import graph
from theformalera.claims.functions.paths import Stuck
from theformalera.claims.functions.recorder import Recorder
from theformalera.core.torch.proxy import Proxy, backing, may_share
from theformalera.errors import Unsupported
from theformalera.nodes import running
from theformalera.spec import TRACING, Node

Invoke = Callable[[Node, Sequence[Any], Mapping[str, Any]], Any]
invoke: Invoke = running.invoke


@contextmanager
def calling(instead: Invoke) -> Iterator[None]:
    def outermost(node: Node, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        return (invoke if TRACING.get() else instead)(node, args, keywords)

    with mock.patch.object(running, "invoke", outermost):
        yield


@cache
def _function(node: Node) -> Callable[..., Any]:
    def function(*args: Any, **keywords: Any) -> Any:
        given = [x for x in (*args, *keywords.values()) if isinstance(x, Proxy)]
        before = [backing(x) for x in given]
        found = invoke(node, args, keywords)
        results = [x for x in graph.parts(found) if isinstance(x, Proxy)]
        is_kept = all(backing(x) is old for x, old in zip(given, before, strict=True))
        if not is_kept or any(
            may_share(x, y) for n, x in enumerate(results) for y in (*given, *results[:n])
        ):
            raise _Impure(f"{node.target}, which changes an input or returns a view,")
        return found

    return function


class _Impure(Unsupported):
    pass


def recorded(
    recorder: Recorder, node: Node, args: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    """New tensors with the results. None if the node does more than make those."""
    try:
        found = recorder.compute(_function(node), tuple(args), dict(keywords))
    except _Impure:
        return None
    except Unsupported as error:
        raise Stuck(error.construct, error.place) from None
    return recorder.tensors("", found, (args, *keywords.values()))
