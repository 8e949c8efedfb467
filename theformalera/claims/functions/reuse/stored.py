"""Follows the logical contents of tensors that have a layout, from one call to the next."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from theformalera.claims.annotated.forms import Form
from theformalera.claims.functions import graph, views
from theformalera.claims.functions.graph import Evaluator, Expr, Given
from theformalera.claims.functions.launching import dtype_name
from theformalera.claims.functions.layouts import Layouts, Placed
from theformalera.claims.functions.paths import Path
from theformalera.core.program.tensors import Role, Tensor
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Index, Sort, Term, app, fresh, var
from theformalera.core.terms.rewrite import defining, substitution
from theformalera.core.terms.values import Value
from theformalera.core.torch.calling import torch_dtype
from theformalera.core.torch.numbers import number
from theformalera.core.torch.trace import trace_function
from theformalera.errors import AnnotationError, Unsupported

_FLAGS = ("bad", "minus_inf", "plus_inf")


@dataclass(frozen=True)
class Placement:
    """Two tensors with equal placements have their logical entries in the same cells."""

    kind: str
    table: str
    """The caller's input, which also decides the lengths."""
    steps: Index
    order: tuple[int, ...]

    @staticmethod
    def of(form: Form, table: str, rank: int, numbers: Mapping[str, Any]) -> Placement:
        steps = tuple(step.integer(numbers) for step in form.steps)
        return Placement(form.kind, table, steps, tuple(form.inner.slowest_first(rank)))


def _stored(logical: Any, placement: Placement, like: Any, is_over: bool) -> Any:
    """A logical tensor in its layout. If `is_over`, the cells that are not its own are `like`'s."""
    raise Unsupported("a torch operation on a tensor that has a layout")


def is_filled(x: Expr) -> bool:
    """Whether it is what a call left under a ragged layout, which has an entry in every cell."""
    return x.function is _stored and x.args[1].kind == "ragged"


def home(x: Expr) -> str | None:
    """The input that this equals in every cell that no logical entry has."""
    return x.args[2].stored_input if x.function is _stored and x.args[3] else x.stored_input


def _physical(placed: Placed) -> Expr:
    dtype = torch_dtype(placed.view.tensor.dtype)
    return graph.expr(Given(placed.logical.name, True), (), placed.shape, dtype)


def whole(tensor: Tensor) -> Expr:
    """An input, as the reference has it."""
    return graph.expr(Given(tensor.name), (), tensor.shape, torch_dtype(tensor.dtype))


class Arranged:
    """The caller's inputs that have layouts. One with padded rows is left out."""

    def __init__(self, layouts: Layouts, path: Path) -> None:
        self._layouts, self._path = layouts, path
        self._inputs = {n: x for n, x in layouts.inputs.items() if x.form.pad is None}
        self._rows: dict[tuple[Expr, str], Expr | None] = {}

    def placement(self, placed: Placed) -> Placement:
        form = placed.form
        return Placement.of(form, form.table or "", len(placed.sizes), self._layouts.numbers)

    def owner(self, table: str) -> Placed | None:
        """The first input whose layout uses this table."""
        return next((x for x in self._inputs.values() if x.form.table == table), None)

    def stored(self, logical: Expr, placement: Placement, over: Expr, sizes: Index) -> Expr:
        """What holds `over` once a call has left a logical tensor in it."""
        under, owner = self._inputs.get(home(over) or ""), self.owner(placement.table)
        assert owner is not None
        is_over = under is not None and self.placement(under) == placement
        like = _physical(under if under and is_over else owner)
        return graph.expr(_stored, (logical, placement, like, is_over), sizes, logical.dtype)

    def _held(self, x: Expr) -> tuple[Expr, Placement] | None:
        if x.function is _stored:
            return x.args[0], x.args[1]
        placed = self._inputs.get(x.stored_input or "")
        return (whole(placed.logical), self.placement(placed)) if placed else None

    def logical(self, x: Expr, placement: Placement) -> Expr | None:
        """What a physical tensor holds under a placement. Past a length, that is anything."""
        if held := self._held(x):
            return held[0] if held[1] == placement else None
        owner = self.owner(placement.table)
        if owner is None or not _is_packed(placement) or owner.sizes[0].op != "var":
            return None
        rows = self._padded(x, owner)
        return rows and views.reshape(rows, (*owner.logical.shape[:2], *x.sizes[1:]))

    def _padded(self, x: Expr, owner: Placed) -> Expr | None:
        """For `[tokens, ...]`, the `[B * S, ...]` that has the same rows among its own.

        Side condition: each operation makes every row from the same row of its operands.
        """
        key = x, owner.form.table or ""
        if key not in self._rows:
            self._rows[key] = self._padded_afresh(x, owner)
        return self._rows[key]

    def _padded_afresh(self, x: Expr, owner: Placed) -> Expr | None:
        tokens, count = owner.sizes[0], ints.product(owner.logical.shape[:2])
        if x.sizes[:1] != (tokens,) or any(tokens in size.free for size in x.sizes[1:]):
            return None
        if held := self._held(x):
            is_alike = _is_packed(held[1]) and held[1].table == owner.form.table
            return views.reshape(held[0], (count, *x.sizes[1:])) if is_alike else None
        if not callable(x.function) or x.told:
            return None
        rows = {o: self._padded(o, owner) for o in x.operands if tokens in o.variables}
        found = {operand: padded for operand, padded in rows.items() if padded}
        if len(found) < len(rows) or not self._is_by_rows(x, set(rows), tokens, count):
            return None
        return graph.changed(x, lambda o: found.get(o, o), substitution({tokens: count}))

    def _is_by_rows(self, x: Expr, rows: set[Expr], tokens: Term, most: Term) -> bool:
        """Whether an entry's formula is the same in every row, and for any number of rows."""
        count, row = var("rows", min(tokens.lo, 1), most.hi), fresh("row", 0, most.hi)
        counted = substitution({tokens: count})
        names = {operand: f"operand_{n}" for n, operand in enumerate(dict.fromkeys(x.operands))}

        def tensor(name: str, of: Expr) -> Tensor:
            return Tensor(name, Role.INPUT, dtype_name(of.dtype), tuple(map(counted, of.sizes)))

        def function(**given: Any) -> Any:
            leaves = {operand: given[name] for operand, name in names.items()}
            assert callable(x.function)
            evaluator = Evaluator(leaves, lambda term: number(counted(term)))
            return evaluator.call(x.function, x.args, x.keywords)

        operands = {name: _anything(tensor(name, o)) for o, name in names.items()}
        result, facts = tensor("result", x), self._path.context.facts
        facts = {fact: None for fact in facts if tokens not in fact.free}
        try:
            with torch._C._EnableTorchFunction():
                formula = trace_function(function, operands, [result], facts).outputs["result"]
        except (Unsupported, AnnotationError):
            return False
        index = (row, *(fresh("i", 0, max(size.hi - 1, 0)) for size in result.shape[1:]))
        context = Context(facts).assume(logic.inside(index, result.shape))
        functions: dict[str, Callable[[Index], Term]] = {}
        for name in (names[operand] for operand in rows):
            functions[name] = partial(_in_row, name, operands[name].sort, row)
            functions |= {f"{name}.{f}": partial(_in_row, name, Sort.BOOL, row) for f in _FLAGS}
        value = formula(index).map(context.simplify).map(defining(functions))
        return all(part.free.isdisjoint((row, count)) for part in value)


def _is_packed(placement: Placement) -> bool:
    return placement.kind == "ragged" and list(placement.order) == sorted(placement.order)


def _anything(tensor: Tensor) -> Tensor:
    """One whose entries may be garbage or infinite too, since those must keep to their row."""

    def formula(index: Index) -> Value:
        flags = _FLAGS if tensor.sort is Sort.REAL else _FLAGS[:1]
        return Value(
            tensor.at(index), *(app(f"{tensor.name}.{f}", index, Sort.BOOL) for f in flags)
        )

    return Tensor(tensor.name, tensor.role, tensor.dtype, tensor.shape, formula=formula)


def _in_row(name: str, sort: Sort, row: Term, index: Index) -> Term:
    """An entry of the row itself no longer mentions the row. Any other does."""
    return app(f"{name} {sort.name}", index[1:] if index[0] is row else (row, *index), sort)
