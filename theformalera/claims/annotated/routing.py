"""The layout `sorted_by_expert`: three tables that follow from which expert each route goes to."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from theformalera import dtypes, layout
from theformalera.claims.annotated.forms import arguments_of
from theformalera.core.program.tensors import Formula, Tensor
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms.core import Term
from theformalera.errors import AnnotationError, Unsupported
from theformalera.nodes.declaration import Declaration
from theformalera.nodes.expressions import Expression, parse
from theformalera.phrases import brief, choices

KIND = "sorted_by_expert"


@dataclass(frozen=True, eq=False)
class Routing:
    record: layout.Layout
    table: str
    owners: str
    used: str
    """The parameters, or a function's arguments, that hold the three tables."""
    ids: str
    experts: Expression
    block: Expression
    slots: Expression | None

    @property
    def field(self) -> str:
        return f"layout.{self.table}"

    @property
    def names(self) -> tuple[str, str, str]:
        return self.table, self.owners, self.used

    def check(self, declaration: Declaration) -> None:
        """Raise unless `ids` is an input that can name experts."""
        whole = [n for n, t in declaration.inputs.items() if t.dtype in dtypes.INTEGERS]
        whole = [name for name in whole if name not in self.names]
        if self.ids not in whole or declaration.length_of(declaration.inputs[self.ids].shape):
            known = choices(self.ids, whole, "Integer inputs")
            wanted = "expected an integer input that has no lengths"
            raise AnnotationError(f"{self.field}.ids", f"{wanted}, not {brief(self.ids)}. {known}")

    def routes(self, declaration: Declaration) -> Expression:
        """How many entries `ids` has."""
        sizes = (f"({size.text})" for size in declaration.inputs[self.ids].shape or ())
        return parse(" * ".join(sizes) or "1", f"{self.field}.ids")

    def sizes(self, declaration: Declaration) -> dict[str, str]:
        """The length of each table, as text."""
        most = (
            f"{self.routes(declaration).text} + ({self.experts.text}) * (({self.block.text}) - 1)"
        )
        slots = self.slots.text if self.slots else most
        return dict(zip(self.names, (slots, f"cdiv({slots}, {self.block.text})", "1"), strict=True))

    def formula(
        self,
        name: str,
        result: Tensor,
        ids: Tensor,
        scope: Mapping[str, Any],
        known: Callable[[], tuple[Iterable[Term], Iterable[Axiom]]],
    ) -> Formula:
        """The entries of one table. `known` gives the facts and axioms, once they are all in."""
        given: dict[str, Any] = {"ids": ids, "size": result.shape[0]}
        given |= {"experts": self.experts.integer(scope), "block": self.block.integer(scope)}
        given["salt"] = zlib.crc32(self.table.encode())
        function = (_table, _owners, _used)[self.names.index(name)]

        @cache
        def traced() -> Formula:
            from theformalera.core.torch.trace import trace_function

            try:
                found = trace_function(function, given, [result], *known(), self.field)
            except Unsupported:
                wanted = f"0 <= {self.ids} < {self.experts.text}"
                raise AnnotationError(self.field, f"it needs {wanted!r} in requires") from None
            return found.outputs[result.name]

        return lambda index: traced()(index)


def is_routing(record: Any) -> bool:
    return isinstance(record, layout.Layout) and record.kind == KIND


def read_routing(table: str, record: layout.Layout) -> Routing:
    field = f"layout.{table}"
    given = arguments_of(record, field)
    for key in ("ids", "owners", "used"):
        if not isinstance(given[key], str):
            raise AnnotationError(f"{field}.{key}", f"expected a name, not {brief(given[key])}")
    if len({table, given["owners"], given["used"]}) < 3:
        raise AnnotationError(field, "the table, owners and used must be three different tensors")
    experts, block = (parse(given[key], f"{field}.{key}") for key in ("experts", "block"))
    if isinstance(given["block"], int) and given["block"] < 1:
        raise block.error("it must be at least 1")
    slots = None if given["slots"] is None else parse(given["slots"], f"{field}.slots")
    names = table, given["owners"], given["used"], given["ids"]
    return Routing(record, *names, experts, block, slots)


def _spare(ids: Any, experts: Any, block: Any) -> tuple[Any, Any]:
    """How many slots pad each expert's routes, and where its last block ends."""
    counts = ids.flatten().long().bincount(minlength=experts)
    spare = -counts % block
    return spare, (counts + spare).cumsum(0)


def _used(ids: Any, experts: Any, block: Any) -> Any:
    return _spare(ids, experts, block)[1][-1:]


def _owners(ids: Any, experts: Any, block: Any, size: Any) -> Any:
    import torch

    starts, ends = torch.arange(size) * block, _spare(ids, experts, block)[1]
    owners = (ends <= starts[:, None]).sum(1)
    return owners.where(starts < ends[-1], torch.empty_like(owners))


def _table(ids: Any, experts: Any, block: Any, size: Any, salt: int) -> Any:
    """The `salt` keeps this order of ties apart from that of any other sort of `ids`."""
    import torch

    flat, (spare, ends) = ids.flatten().long(), _spare(ids, experts, block)
    order = (flat + salt).argsort()
    places = torch.arange(flat.shape[0]) + (spare.cumsum(0) - spare)[flat[order]]
    table = torch.full((size,), flat.shape[0]).scatter(0, places, order)
    return table.where(torch.arange(size) < ends[-1], torch.empty_like(table))
