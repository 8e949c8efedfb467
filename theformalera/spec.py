"""Specs as users declare them. Values are recorded as given and checked when verified."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from theformalera.errors import Place

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True, eq=False)
class Node:
    """One function of a spec, with the types and dims that it is defined for."""

    spec: Spec
    name: str
    function: Callable[..., Any]
    inputs: Any
    outputs: Any
    dims: Any
    constants: Any
    requires: Any
    lengths: Any
    place: Place
    minus_inf: Any = ()

    @property
    def target(self) -> str:
        return f"{self.spec.name}:{self.name}"


@dataclass(frozen=True)
class Structure:
    """How the nodes of a model fit together."""

    depth: int
    layers: Mapping[str, tuple[int, ...]]
    """Which of the `depth` layers have each node, by its whole name."""
    flow: Mapping[str, tuple[str, ...]]
    """Each node's main inputs, by names without `layers[*].`. The residual stream is left out."""


class Spec:
    """A named, versioned set of nodes, such as `Spec("acme/ops@1.0")`."""

    def __init__(self, name: str) -> None:
        frame = sys._getframe(1)
        self.name = name
        self.place = Place(frame.f_code.co_filename, frame.f_lineno)
        self.nodes: list[Node] = []
        self.structure: Structure | None = None
        DECLARED.append(self)

    def node(
        self,
        name: str,
        *,
        inputs: Any = None,
        outputs: Any = None,
        dims: Any = None,
        constants: Any = None,
        requires: Any = None,
        lengths: Any = None,
        minus_inf: Any = None,
    ) -> Callable[[F], F]:
        """Declare the decorated PyTorch function as a node, and return it unchanged."""
        frame = sys._getframe(1)
        place = Place(frame.f_code.co_filename, frame.f_lineno)

        def record(function: F) -> F:
            given = (inputs or {}, outputs or {}, dims or {}, constants or {}, requires or ())
            node = Node(self, name, function, *given, lengths or {}, place, minus_inf or ())
            self.nodes.append(node)
            return function

        return record


DECLARED: list[Spec] = []
"""Every spec that has been created in this process, in order."""


TRACING: ContextVar[bool] = ContextVar("tracing", default=False)
"""Whether the running spec has been given symbolic tensors."""
