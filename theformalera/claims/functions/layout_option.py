"""The `layout` of a function claim, checked and parsed."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import Any

from theformalera import dtypes
from theformalera.claims.annotated.forms import Form, check_rank, read_layout
from theformalera.claims.annotated.routing import KIND, Routing, is_routing, read_routing
from theformalera.errors import AnnotationError
from theformalera.nodes.declaration import Declaration
from theformalera.nodes.mistakes import Problems
from theformalera.nodes.types import parse_type
from theformalera.phrases import brief, choices, listed
from theformalera.spec import Node

_KINDS = ("paged_kv", "ragged", "recurrent_state", "blockwise_scaled")
_RESULT = re.compile(r"result(_\w+)?")


def read_forms(
    given: Any, scope: Mapping[str, Any], problems: Problems
) -> tuple[dict[str, Form], tuple[Routing, ...]]:
    forms, routings = {}, []
    for name, record in problems.mapping(given, "layout", "{'x': tfe.layout.ragged('cu')}").items():
        field = f"layout.{name}"
        if is_routing(record):
            routings.append(read_routing(name, record))
            continue
        forms[name] = form = read_layout(record, field, scope)
        if form.kind not in _KINDS:
            raise AnnotationError(
                field,
                f"a function's layout is one of {listed((*_KINDS, KIND))}. Its tensors carry "
                "their own strides, and its reference can slice or permute them",
            )
        if form.inner.kind not in ("row_major", "permuted") or form.inner.dims:
            raise AnnotationError(
                f"{field}.inner",
                "only permuted can be here. The tensor carries its own strides: restrict them in "
                f"assume, as in 'stride({name}, -1) == 1'",
            )
    return forms, tuple(routings)


def check_routing(routing: Routing, declaration: Declaration, forms: Collection[str]) -> None:
    routing.check(declaration)
    if routing.slots is not None:
        raise AnnotationError(f"{routing.field}.slots", "leave it out: the table's type gives it")
    for expression in (routing.experts, routing.block):
        expression.require(declaration.numbers)
    for name in (*routing.names, routing.ids):
        type = declaration.inputs.get(name)
        is_flat = name == routing.ids or (type is not None and len(type.shape or ()) == 1)
        if type is None or name in forms or type.dtype not in ("i32", "i64") or not is_flat:
            wanted = "an i32 or i64 tensor in inputs, with no other layout"
            raise AnnotationError(
                routing.field, f"{brief(name)} must be {wanted}. A table has one dim"
            )


def implied_lengths(
    forms: Mapping[str, Form], node: Node, entries: Mapping[str, tuple[Any, ...]]
) -> dict[str, str]:
    """The types of the lengths that are no argument, since a ragged layout's offsets give them."""
    found = {}
    for name in (n for n, form in forms.items() if form.kind == "ragged" and n in entries):
        text = entries[name][0]
        shape = parse_type(text, f"inputs.{name}").shape if isinstance(text, str) else None
        known = isinstance(node.lengths, Mapping) and shape is not None and len(shape) > 1
        lengths = node.lengths.get(shape[1].name or "") if known and shape else None
        if shape and isinstance(lengths, str) and lengths not in entries:
            found[lengths] = node.inputs.get(lengths, f"i32[{shape[0].text}]")
    return found


def check_forms(
    forms: Mapping[str, Form], declaration: Declaration, others: Collection[str]
) -> None:
    """`others` are the arguments that are no tensors."""
    inputs = declaration.inputs
    for name, form in forms.items():
        field, table = f"layout.{name}", inputs.get(form.table or "")
        if name not in inputs and (name in others or not _RESULT.fullmatch(str(name))):
            known = choices(str(name), [*inputs, "result"], "Tensors")
            raise AnnotationError(field, f"{brief(name)} is no input tensor or result. {known}")
        if table is None or form.table in (*forms, *declaration.lengths.values()):
            raise AnnotationError(
                field, f"its table {brief(form.table)} must be a further tensor in inputs"
            )
        scaled = form.kind == "blockwise_scaled"
        if (table.dtype in dtypes.FLOATS) != scaled or table.dtype == "bool":
            kind = "a float" if scaled else "an integer"
            raise AnnotationError(f"inputs.{form.table}", f"expected {kind} type for this table")
        for expression in form.expressions():
            expression.require(declaration.numbers)
        if scaled and (name not in inputs or inputs[name].dtype not in dtypes.FLOATS):
            raise AnnotationError(field, f"blockwise_scaled is for float inputs, unlike {name}")
        if name in inputs:
            _check_input(name, form, declaration)
        elif not any(n in inputs and f.table == form.table for n, f in forms.items()):
            raise AnnotationError(field, f"some input's layout must use {form.table} too")


def _check_input(name: str, form: Form, declaration: Declaration) -> None:
    field, shape = f"layout.{name}", declaration.inputs[name].shape or ()
    check_rank(form, field, name, len(shape))
    if form.kind == "ragged" and declaration.length_of(shape) is None:
        raise AnnotationError(
            field,
            f"ragged needs sequence lengths, and the claim declares none for {name}'s first two "
            "dims: see lengths={'S': 'seq_lens'}",
        )
    if form.kind == "blockwise_scaled" and name in declaration.minus_inf:
        raise AnnotationError("minus_inf", f"{name} is block-scaled, so it cannot hold -inf")
