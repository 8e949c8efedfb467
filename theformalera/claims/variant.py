"""A resolved annotation: every program that its proof must cover."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from theformalera.core.program.model import Program
from theformalera.errors import Unsupported
from theformalera.spec import Node

if TYPE_CHECKING:
    from theformalera.claims.annotated.claim import Claim
    from theformalera.claims.annotated.regions import Region
    from theformalera.core.torch.trace import Traced


@dataclass(frozen=True, eq=False, kw_only=True)
class Variant(Program):
    """The program for one choice of constexprs, config and dtypes, and where it came from."""

    label: Mapping[str, Any]
    node: Node
    region: Region | None = None
    """The bounds and facts that tell it from the other variants."""
    objection: Unsupported | None = None
    """Why it must not be proved, though a replay may show a fault."""

    @property
    def doubt(self) -> str | None:
        """Why it may never run. A fault in it is then no proof of a fault."""
        tunings = (launch.tuning for launch in self.launches if launch.tuning)
        return next((tuning.doubt for tuning in tunings if tuning.doubt), None)


@dataclass(frozen=True, eq=False)
class Plan:
    """All the variants of one (annotation, target) pair, and what the report says of them."""

    variants: tuple[Variant, ...]
    """A variant that no shape selects may be among them."""
    assumptions: tuple[str, ...] = ()
    domain: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    narrowed: tuple[str, ...] = ()
    bindings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """For each parameter: its `value`, its `origin`, and whether it is a `guess`."""
    layouts: Mapping[str, str] = field(default_factory=dict)
    claim: Claim | None = None
    """The annotation as it was read, before it was split into variants."""

    @property
    def minus_inf(self) -> tuple[str, ...]:
        tensors = (tensor for variant in self.variants for tensor in variant.tensors.values())
        return tuple(sorted({tensor.name for tensor in tensors if tensor.minus_inf}))


@cache
def trace(variant: Variant) -> Traced:
    """The formulas of the variant's node."""
    from theformalera.core.torch.trace import trace_reference  # It imports torch.

    node = variant.node
    return trace_reference(variant, node.target, node.function, node.inputs, node.outputs)
