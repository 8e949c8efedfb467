"""Where a layout is used: at a kernel's pointer, or at a function's argument."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from theformalera.claims.annotated.forms import Form
from theformalera.core.program.tensors import Formula, Tensor
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms.core import Term
from theformalera.errors import AnnotationError

if TYPE_CHECKING:
    from theformalera.claims.annotated.parameters import Parameters


@dataclass(frozen=True)
class Table:
    tensor: Tensor
    terms: tuple[Any, ...]
    """All that it depends on. Layouts that share it must agree on this."""
    owner: str
    """The first to use it."""


class Registry(Protocol):
    """What the layouts of one variant share, and add to."""

    tensors: dict[str, Tensor]
    tables: dict[str, Table]
    axioms: list[Axiom]
    weights: dict[str, Formula]
    """The value of each block-scaled input."""

    def require(self, goal: Term, error: AnnotationError) -> None: ...


class Site(Protocol):
    name: str
    form: Form
    scope: Mapping[str, Any]
    """The names in the layout's expressions."""

    @property
    def registry(self) -> Registry: ...

    def variable(self, name: str, lo: int, hi: int) -> Term: ...

    def assume(self, fact: Term) -> None: ...

    def table(self) -> tuple[str, str]:
        """The name and the type of the layout's table."""

    def lengths(self) -> tuple[Tensor, Term]:
        """The lengths of a ragged tensor's sequences, and the dim that they lie along."""

    def has_first_offsets(self) -> bool:
        """Whether this ragged layout's count may be called just `tokens`."""

    def strides_need_pool(self) -> bool:
        """Whether the number of pages or slots is a factor of some stride."""

    def quantised(self) -> str:
        """The type that a block-scaled tensor is stored as."""

    def pads(self, tensor: Tensor, is_padding: Callable[[Term], Term]) -> None:
        """Hear which rows of a tensor's batch only pad it."""


class PointerSite:
    def __init__(self, frame: Parameters, pointer: str) -> None:
        self.frame, self.name, self.form = frame, pointer, frame.step.forms[pointer]
        self.scope: Mapping[str, Any] = frame
        self.registry = self._instance = frame.instance

    def variable(self, name: str, lo: int, hi: int) -> Term:
        return self.frame.path.variable(name, lo, hi)

    def assume(self, fact: Term) -> None:
        self.frame.path.assume(fact)

    @property
    def _table_name(self) -> str:
        return self.frame.step.pointers[self.form.table or ""].names[0]

    def table(self) -> tuple[str, str]:
        return self._table_name, self._instance.storage(self._table_name)

    def lengths(self) -> tuple[Tensor, Term]:
        instance = self._instance
        type = instance.claim.tensors[self.frame.step.pointers[self.name].names[0]].type
        assert type is not None and type.shape is not None
        name = instance.claim.declaration.length_of(type.shape)
        return instance.tensor(name or ""), type.shape[1].integer(instance.numbers)

    def has_first_offsets(self) -> bool:
        first = next(
            PointerSite(other, p)._table_name
            for other in self._instance.frames
            for p in other.step.pointers
            if other.step.forms[p].kind == "ragged"
        )
        return self._table_name == first and "tokens" not in self._instance.numbers

    def strides_need_pool(self) -> bool:
        return any(
            other.inner.kind == "col_major" or other.inner.order[:1] not in ((), (0,))
            for step in self._instance.claim.steps
            for other in step.forms.values()
            if other.table is not None and step.pointers[other.table].names == [self._table_name]
        )

    def quantised(self) -> str:
        first = self.frame.step.aliases.get(self.name, self.name)
        return self.frame.dtype(first) if first in self.frame.step.dtypes else "fp8e4m3"

    def pads(self, tensor: Tensor, is_padding: Callable[[Term], Term]) -> None:
        type = self._instance.claim.tensors[tensor.name].type
        if type is not None and type.shape:
            self._instance.padded.append((type.shape[0], is_padding))
