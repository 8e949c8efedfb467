"""Layouts, checked and parsed."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from theformalera import layout
from theformalera.claims.annotated.custom import find_function
from theformalera.errors import AnnotationError
from theformalera.nodes.expressions import Expression, parse
from theformalera.nodes.mistakes import is_int
from theformalera.phrases import brief, choices, listed

PLAIN = ("strided", "row_major", "col_major", "permuted")
"""The kinds that only give strides to a physical tensor."""


@dataclass(frozen=True, eq=False)
class Plain:
    """The strides of a physical tensor."""

    kind: str = "row_major"
    strides: tuple[Expression, ...] = ()
    offset: Expression | None = None
    dims: tuple[Expression, ...] = ()
    order: tuple[int, ...] = ()

    def slowest_first(self, rank: int) -> list[int]:
        """The order of the dims in a dense layout."""
        if self.kind == "permuted":
            return [d % rank for d in self.order]
        return list(range(rank))[:: -1 if self.kind == "col_major" else 1]


@dataclass(frozen=True, eq=False)
class Form:
    """How logical indices map to those of a physical tensor, whose strides `inner` gives."""

    kind: str = "plain"
    inner: Plain = Plain()
    record: layout.Layout | None = None
    table: str | None = None
    """The parameter that points to the block table, offsets, slots or scales."""
    pool: Expression | None = None
    """`pages`, `slots` or `total`."""
    steps: tuple[Expression, ...] = ()
    """The page, the chunk, or the two sides of a block."""
    pad: Expression | None = None
    dim: int = 0
    parts: int = 1
    part: int | None = None
    function: Callable[..., Any] | None = None

    def expressions(self) -> Iterator[Expression]:
        inner = self.inner
        every = (*inner.strides, inner.offset, *inner.dims, self.pool, *self.steps, self.pad)
        return (expression for expression in every if expression is not None)


def read_layout(record: Any, field: str, scope: Mapping[str, Any]) -> Form:
    """Check what can be checked without the tensor. `scope` is the annotating module's."""
    given = arguments_of(record, field)
    if record.kind in PLAIN:
        return Form(inner=_plain(record, field), record=record)
    form = Form(record.kind, record=record)
    if given.get("inner") is not None:
        form = replace(form, inner=_plain(given["inner"], f"{field}.inner"))

    def optional(key: str) -> Expression | None:
        return None if given.get(key) is None else parse(given[key], f"{field}.{key}")

    def whole(key: str) -> int:
        if not is_int(given[key]):
            raise AnnotationError(f"{field}.{key}", f"expected an int, not {brief(given[key])}")
        return int(given[key])

    def table(key: str) -> str:
        if not isinstance(given[key], str):
            expected = "expected the name of a kernel parameter"
            raise AnnotationError(f"{field}.{key}", f"{expected}, not {brief(given[key])}")
        return str(given[key])

    match record.kind:
        case "interleaved":
            part = None if given["part"] is None else whole("part")
            if whole("parts") < 1:
                raise AnnotationError(f"{field}.parts", "there must be at least one part")
            if part is not None and not 0 <= part < whole("parts"):
                raise AnnotationError(f"{field}.part", f"expected 0 to {whole('parts') - 1}")
            steps = (parse(given["chunk"], f"{field}.chunk"),)
            return replace(form, dim=whole("dim"), parts=whole("parts"), part=part, steps=steps)
        case "concat":
            return replace(form, dim=whole("dim"))
        case "paged_kv":
            steps = (parse(given["page"], f"{field}.page"),)
            return replace(form, table=table("block_table"), pool=optional("pages"), steps=steps)
        case "ragged":
            return replace(form, table=table("cu_seqlens"), pool=optional("total"))
        case "recurrent_state":
            return replace(form, table=table("slot"), pool=optional("slots"), pad=optional("pad"))
        case "blockwise_scaled":
            block = given["block"]
            pair = block if isinstance(block, tuple | list) else (block, block)
            if len(pair) != 2:
                raise AnnotationError(
                    f"{field}.block", f"expected an int or a pair, not {brief(block)}"
                )
            sides = tuple(parse(side, f"{field}.block") for side in pair)
            return replace(form, table=table("scale"), steps=sides)
    return replace(form, function=find_function(given["function"], field, scope))


def arguments_of(record: Any, field: str) -> dict[str, Any]:
    if not isinstance(record, layout.Layout):
        name = getattr(record, "__name__", None)
        if name in layout.SIGNATURES:
            raise AnnotationError(field, f"call the constructor: tfe.layout.{name}(...)")
        known = choices(record, layout.SIGNATURES, "Constructors")
        raise AnnotationError(
            field, f"expected tfe.layout.<kind>(...), not {brief(record)}. {known}"
        )
    signature = inspect.signature(layout.SIGNATURES[record.kind])
    named = [n for n, p in signature.parameters.items() if p.kind is not p.VAR_POSITIONAL]
    for key in record.keywords:
        if key not in named:
            known = choices(key, named, "Keywords")
            raise AnnotationError(f"{field}.{key}", f"{record.kind} has no such keyword. {known}")
    try:
        bound = signature.bind(*record.args, **record.keywords)
    except TypeError as error:
        takes = listed(signature.parameters)
        raise AnnotationError(field, f"{record.kind}: {error}. It takes: {takes}") from None
    bound.apply_defaults()
    return dict(bound.arguments)


def _plain(record: Any, field: str) -> Plain:
    given = arguments_of(record, field)
    if record.kind not in PLAIN:
        raise AnnotationError(field, f"expected one of {listed(PLAIN)}, not {record.kind}")
    items = record.args
    if len(items) == 1 and isinstance(items[0], tuple | list):
        items = tuple(items[0])
    if record.kind == "permuted":
        if not all(map(is_int, items)):
            raise AnnotationError(field, f"permuted takes the numbers of dims, not {brief(items)}")
        return Plain("permuted", order=items)
    parsed = tuple(parse(item, field) for item in items)
    if record.kind == "strided":
        return Plain("strided", parsed, parse(given["offset"], f"{field}.offset"))
    return Plain(record.kind, dims=parsed)


def check_rank(form: Form, field: str, name: str, rank: int) -> None:
    """Raise unless the layout fits a tensor of this rank."""
    least = {"paged_kv": 2, "ragged": 2, "blockwise_scaled": 2, "recurrent_state": 1}
    if rank < least.get(form.kind, 0):
        needs = f"{form.kind} needs rank {least[form.kind]} or more"
        raise AnnotationError(field, f"{needs}, and {name} has rank {rank}")
    if form.kind in ("interleaved", "concat") and not -rank <= form.dim < rank:
        raise AnnotationError(
            f"{field}.dim", f"{name} has rank {rank}, so it has no dim {form.dim}"
        )
    inner = form.inner
    if form.kind != "plain":
        field, name = f"{field}.inner", f"the physical tensor of {name}"
        rank -= form.kind == "ragged"
    if inner.kind == "permuted":
        within = all(-rank <= d < rank for d in inner.order)
        if not within or sorted(inner.slowest_first(rank)) != list(range(rank)):
            expected = f"permuted must name each of {listed(range(rank))} once"
            raise AnnotationError(field, f"{name} has rank {rank}, so {expected}")
    elif inner.kind == "strided" and len(inner.strides) != rank:
        given = f"strided needs {rank} strides, not {len(inner.strides)}"
        raise AnnotationError(field, f"{name} has rank {rank}, so {given}")
    elif inner.dims and len(inner.dims) != rank:
        given = f"{inner.kind} needs {rank} sizes or none, not {len(inner.dims)}"
        raise AnnotationError(field, f"{name} has rank {rank}, so {given}")
