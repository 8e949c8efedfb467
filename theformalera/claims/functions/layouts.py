"""Arguments and results that are paged, ragged, pooled or scaled, where the reference's are plain.

What each layout means is in `claims/annotated/arrangements.py`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from theformalera.claims.annotated import entries
from theformalera.claims.annotated.arrangements import ARRANGEMENTS
from theformalera.claims.annotated.forms import Form
from theformalera.claims.annotated.sites import Table
from theformalera.claims.functions.signature import Signature
from theformalera.core.program.tensors import Buffer, Formula, Role, Tensor, View
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms import logic
from theformalera.core.terms.core import Index, Term, var
from theformalera.core.terms.show import show
from theformalera.errors import AnnotationError
from theformalera.nodes.declaration import Declaration

_LEADING = {"paged_kv": (2, 2), "ragged": (2, 1), "recurrent_state": (1, 1)}
"""How many of the first dims a layout takes, and how many it makes of them."""


@dataclass(frozen=True)
class Placed:
    """How a logical tensor lies in the physical one that the function sees."""

    form: Form
    logical: Tensor
    view: View
    sizes: Index
    """The physical sizes, before `inner` permutes them."""

    @property
    def order(self) -> list[int]:
        return self.form.inner.slowest_first(len(self.sizes))

    @property
    def shape(self) -> Index:
        return tuple(self.sizes[d] for d in self.order)

    def laid_out(self, buffer: Buffer) -> Buffer:
        """A buffer with the strides of the function's tensor, in the terms of `view`."""
        back = [self.order.index(d) for d in range(len(self.sizes))]
        return replace(
            buffer,
            sizes=self.sizes,
            strides=tuple(buffer.strides[d] for d in back),
            free=tuple(sorted(self.order[d] for d in buffer.free)),
            layout=self.form.record,
        )


class Layouts:
    """Those of one call."""

    def __init__(
        self,
        signature: Signature,
        declaration: Declaration,
        numbers: Mapping[str, Any],
        own: dict[str, Tensor],
        known: Mapping[str, Term] | None = None,
    ) -> None:
        """`own` has the logical inputs by their arguments' names, and is given the tables.

        `known` has the variables of the layouts, if a route has already narrowed them.
        """
        self.forms, self.numbers, self.own = signature.layouts, numbers, own
        self.variables = dict(known or {})
        self.tensors: dict[str, Tensor] = {}
        self.tables: dict[str, Table] = {}
        self.axioms: list[Axiom] = []
        self.weights: dict[str, Formula] = {}
        self.facts: list[Term] = []
        self.goals: list[tuple[Term, AnnotationError]] = []
        self.padding: dict[str, Callable[[Term], Term]] = {}
        """For each pool that has a `pad`, which of its rows only pad the batch."""
        self.inputs: dict[str, Placed] = {}
        for name in (name for name in self.forms if name in own):
            sizes = declaration.inputs[name].sizes(numbers)
            self.inputs[name] = self._place(name, own[name], sizes[1:2])
            if own[name].name in self.weights:
                own[name] = replace(own[name], formula=self.weights[own[name].name])
        for table in dict.fromkeys(self.forms[name].table or "" for name in self.inputs):
            given, own[table] = own[table], self.tensors[own[table].name]
            shown = ", ".join(map(show, own[table].shape))
            alike = len(given.shape) == len(own[table].shape)
            self.require(
                logic.same(given.shape, own[table].shape) if alike else logic.FALSE,
                AnnotationError(f"inputs.{table}", f"its layout needs {given.dtype}[{shown}]"),
            )

    def require(self, goal: Term, error: AnnotationError) -> None:
        self.goals.append((goal, error))

    def _place(self, name: str, tensor: Tensor, along: Index) -> Placed:
        index = entries.indices("index", len(tensor.shape))
        whole = View(tensor, None, index, index, logic.inside(index, tensor.shape))
        site = _Site(self, name, tensor, along)
        arrangement = ARRANGEMENTS[site.form.kind](site, [whole])
        return Placed(site.form, tensor, arrangement.views[0], arrangement.sizes)

    def result(self, name: str, dtype: str, shape: Index) -> Placed | None:
        """What a physical tensor holds under this name's layout, or None if no shape would fit.

        Its first dims are those of the input that has the same table.
        """
        form = self.forms[name]
        like = self.own[self.tables[self.own[form.table or ""].name].owner]
        taken, made = _LEADING[form.kind]
        order = form.inner.slowest_first(len(shape))
        if len(shape) < made or sorted(order) != list(range(len(shape))):
            return None
        rest = (shape[order.index(d)] for d in range(made, len(shape)))
        length = like.length if taken == 2 else None
        tensor = Tensor(name, Role.OUTPUT, dtype, (*like.shape[:taken], *rest), length)
        return self._place(name, tensor, like.shape[1:2])


def declared(
    signature: Signature, declaration: Declaration, numbers: Mapping[str, Any], suffix: str
) -> Layouts:
    """The layouts of a call, as far as its sizes go. Each tensor's name ends in `suffix`."""
    own = {
        name: Tensor(name + suffix, Role.INPUT, type.dtype, type.sizes(numbers))
        for name, type in declaration.inputs.items()
    }
    for name, type in declaration.inputs.items():
        own[name] = replace(own[name], length=own.get(declaration.length_of(type.shape) or ""))
    return Layouts(signature, declaration, numbers, own)


class _Site:
    def __init__(self, layouts: Layouts, name: str, tensor: Tensor, along: Index) -> None:
        self.registry, self.name, self.form = layouts, name, layouts.forms[name]
        self.scope, self._tensor, self._along = layouts.numbers, tensor, along

    def variable(self, name: str, lo: int, hi: int) -> Term:
        return self.registry.variables.setdefault(name, var(name, lo, hi))

    def assume(self, fact: Term) -> None:
        self.registry.facts.append(fact)

    def table(self) -> tuple[str, str]:
        table = self.registry.own[self.form.table or ""]
        return table.name, table.dtype

    def lengths(self) -> tuple[Tensor, Term]:
        assert self._tensor.length is not None
        return self._tensor.length, self._along[0]

    def has_first_offsets(self) -> bool:
        first = next(f.table for f in self.registry.forms.values() if f.kind == "ragged")
        return self.table()[0] == first and "tokens" not in {*self.scope, *self.registry.own}

    def strides_need_pool(self) -> bool:
        return False  # They are the tensor's own.

    def quantised(self) -> str:
        return "fp8e4m3"

    def pads(self, tensor: Tensor, is_padding: Callable[[Term], Term]) -> None:
        if self.name in self.registry.own:
            self.registry.padding[self.name] = is_padding
