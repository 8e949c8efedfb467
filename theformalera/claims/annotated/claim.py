"""An annotation read against its node: everything that is the same in all its variants."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from theformalera.claims.annotated.assumptions import Assumption
from theformalera.claims.annotated.descriptors import Described
from theformalera.claims.annotated.forms import Form
from theformalera.claims.annotated.kernels import Kernel
from theformalera.claims.annotated.routing import Routing
from theformalera.claims.annotated.sources import Binding, Source, Tensors
from theformalera.claims.tuner.wrappers import Wrappers
from theformalera.core.program.steps import TorchStep
from theformalera.core.program.tensors import Role
from theformalera.nodes.declaration import Declaration, Span
from theformalera.nodes.expressions import Expression
from theformalera.nodes.types import Type


@dataclass(frozen=True, eq=False)
class Known:
    """A tensor that a pointer can hold."""

    role: Role
    rank: int
    dtype: str
    type: Type | None = None
    """None for a table, whose shape its layout gives."""
    step: int | None = None
    """The launch that brings it in, if the node does not."""
    owner: str | None = None
    """For a table, the first pointer whose layout names it."""
    function: Callable[..., Any] | None = None


@dataclass(eq=False)
class Step:
    """One launch."""

    prefix: str
    """What its fields' paths start with."""
    kernel: Kernel
    grid: tuple[Expression, ...]
    bindings: dict[str, Binding]
    """In signature order."""
    forms: dict[str, Form]
    """For each pointer."""
    names: list[str]
    """What its expressions may read."""
    wrappers: Wrappers
    options: dict[str, Source] = field(default_factory=dict)
    """Those of the launch that the annotation binds, such as `num_warps`."""
    routings: list[Routing] = field(default_factory=list)
    descriptors: dict[str, Described] = field(default_factory=dict)
    dtypes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)
    """For a pointer that shares its buffer, the first pointer to it."""
    assumptions: list[Assumption] = field(default_factory=list)
    """Each predicate's subject is a pointer of this launch."""

    @property
    def pointers(self) -> dict[str, Tensors]:
        return {n: b.source for n, b in self.bindings.items() if isinstance(b.source, Tensors)}

    def pointer_to(self, tensor: str) -> str | None:
        return next((name for name, held in self.pointers.items() if tensor in held.names), None)

    def routing_of(self, pointer: str | None) -> Routing | None:
        return next((routing for routing in self.routings if pointer in routing.names), None)

    def assumed(self, predicate: str, pointer: str) -> bool:
        """Whether the predicate is assumed of the pointer's buffer."""
        subjects = [a.subject for a in self.assumptions if a.predicate == predicate]
        return self.aliases.get(pointer, pointer) in [self.aliases.get(s, s) for s in subjects]


@dataclass(eq=False)
class Claim:
    declaration: Declaration
    domain: Mapping[str, Span]
    tensors: dict[str, Known]
    stages: list[Step | TorchStep] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    """All of them, as written."""
    minus_inf: frozenset[str] = frozenset()
    """The inputs whose entries may be -inf, by the node or by the annotation."""

    @property
    def steps(self) -> list[Step]:
        return [stage for stage in self.stages if isinstance(stage, Step)]

    def add_tensor(self, wanted: str, known: Known) -> str:
        """Record a tensor under this name, or one like it if that is taken."""
        name, copies = wanted, 1
        while name in self.tensors or name in self.declaration.numbers:
            copies += 1
            name = f"{wanted}.{copies}"
        self.tensors[name] = known
        return name
