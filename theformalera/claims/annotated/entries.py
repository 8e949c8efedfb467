"""Conditions on the entries of tensors, as axioms."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

from theformalera.claims.annotated.regions import interval
from theformalera.core.program.tensors import Role, Tensor
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms import logic
from theformalera.core.terms.core import Bound, Index, Term, var
from theformalera.errors import Unsupported
from theformalera.nodes.expressions import Expression
from theformalera.phrases import listed


def indices(stem: str, rank: int) -> Index:
    return tuple(var(f"{stem}.{d}") for d in range(rank))


def for_each(tensor: Tensor, holds: Callable[[Term, Index], Term]) -> Axiom:
    """`holds(entry, index)` wherever the entry exists."""
    index = indices("entry", len(tensor.shape))
    entry = tensor.at(index)
    return Axiom((entry,), logic.implies(tensor.has(index), holds(entry, index)))


def distinct(tensor: Tensor, ignore: Term | None = None) -> Axiom:
    i, j = indices("entry", len(tensor.shape)), indices("other", len(tensor.shape))
    a, b = tensor.at(i), tensor.at(j)
    alike = logic.all_of(tensor.has(i), tensor.has(j), logic.eq(a, b))
    spared = logic.FALSE if ignore is None else logic.eq(a, ignore)
    return Axiom((a, b), logic.implies(alike, logic.any_of(logic.same(i, j), spared)))


def condition_on(
    expression: Expression, tensors: Mapping[str, Tensor], numbers: Mapping[str, Any]
) -> list[Axiom]:
    """A condition that names tensors holds at each index where all of them have an entry."""
    for name, tensor in tensors.items():
        if tensor.role not in (Role.INPUT, Role.TABLE):
            raise expression.error(f"{name} is not an input or a table")
        if tensor.formula is not None:
            raise Unsupported(f"the condition {expression.text!r} on a block-scaled weight")
    shapes = {tensor.shape for tensor in tensors.values()}
    if len(shapes) > 1:
        raise expression.error(
            f"{listed(tensors)} differ in shape, so their entries do not pair up"
        )
    index = indices("entry", len(shapes.pop()))
    entries = {name: tensor.at(index) for name, tensor in tensors.items()}
    present = logic.all_of(*(tensor.has(index) for tensor in tensors.values()))
    body = logic.implies(present, expression.condition({**numbers, **entries}))
    return [Axiom((entry,), body) for entry in dict.fromkeys(entries.values())]


def bounds_from(
    expression: Expression, name: str, numbers: Mapping[str, Any]
) -> tuple[Bound, Bound]:
    """Constant bounds that a condition on one integer tensor puts on its entries."""
    if not set(expression.names) <= {name, *numbers}:
        return -math.inf, math.inf
    entry = var("entry")
    return interval(expression.condition({**numbers, name: entry}), entry)
