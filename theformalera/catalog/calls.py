"""`tfe.node`: a node as a function. Importing this does not import torch."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from theformalera.catalog import BUILT_IN, find
from theformalera.spec import DECLARED, Node


@dataclass(frozen=True)
class NodeFunction:
    """A node as a function of its inputs. The target is looked up when it is first needed."""

    target: str
    file: str
    """Where `tfe.node` was called. That file's own specs come first."""

    @property
    def node(self) -> Node:
        latest = list({(spec.place, str(spec.name)): spec for spec in DECLARED}.values())
        own = [spec for spec in latest if spec.place.file == self.file]
        built_in = [spec.name for spec in BUILT_IN]
        return find(self.target, own, [spec for spec in latest if spec.name not in built_in])

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        from theformalera.nodes import running

        return running.invoke(self.node, args, keywords)


def node(target: str) -> Callable[..., Any]:
    """Return a node as a function of its inputs."""
    return NodeFunction(target, sys._getframe(1).f_code.co_filename)
