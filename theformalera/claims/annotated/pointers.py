"""Settles what each pointer of a launch holds, which share a buffer, and their default layouts."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from theformalera import annotation, dtypes
from theformalera.claims.annotated import binding as rules
from theformalera.claims.annotated.claim import Claim, Known, Step
from theformalera.claims.annotated.forms import PLAIN, Form, Plain, check_rank
from theformalera.claims.annotated.sources import Holding, Own, Tensors, describe, holding_of
from theformalera.claims.annotated.usage import looks_like_pointer
from theformalera.core.program.steps import TorchStep
from theformalera.core.program.tensors import Role
from theformalera.errors import AnnotationError
from theformalera.nodes.expressions import parse
from theformalera.nodes.mistakes import Problems
from theformalera.nodes.types import parse_dtype
from theformalera.phrases import choices, listed


def arrange(claim: Claim, step: Step, given_dtypes: Any, problems: Problems) -> None:
    before = len(problems.found)
    _name_own_tensors(claim, step, problems)
    with problems.caught():
        _share_buffers(claim, step)
    tables = [name for name, binding in step.bindings.items() if binding.origin == rules.TABLE]
    for pointer in sorted(step.forms, key=lambda name: name in tables):
        if pointer not in tables or len(problems.found) == before:
            with problems.caught():
                _check_form(claim, step, pointer)
                _name_table(claim, step, pointer)
    if len(problems.found) > before:
        return
    with problems.caught():
        _deal_strides(claim, step)
    for pointer, held in step.pointers.items():
        if pointer not in step.forms and len(held.holdings) > 1:
            problems.add(
                f"layout.{pointer}",
                f"{pointer} holds several tensors, so it needs tfe.layout.interleaved or concat",
            )
        step.forms.setdefault(pointer, Form())
    _read_dtypes(claim, step, given_dtypes, problems)


def _hold(step: Step, pointer: str, *holdings: Holding) -> None:
    step.bindings[pointer] = replace(step.bindings[pointer], source=Tensors(holdings))


def _name_own_tensors(claim: Claim, step: Step, problems: Problems) -> None:
    for name, binding in step.bindings.items():
        source, constexpr = binding.source, name in step.kernel.constexprs
        if constexpr and isinstance(source, Own | Tensors):
            problems.add(f"bind.{name}", f"{name} is a constexpr, so it cannot point to a tensor")
        elif isinstance(source, Own):
            type, launch = source.type, len(claim.steps)
            for size in type.shape or ():
                with problems.caught():
                    size.require(step.names)
            known = Known(source.role, len(type.shape or ()), type.dtype, type, launch)
            tensor = claim.add_tensor(name, replace(known, function=source.function))
            _hold(step, name, holding_of(tensor, source.role))
        elif (
            source is annotation.unused and not constexpr and looks_like_pointer(step.kernel, name)
        ):
            _hold(step, name)


def _share_buffers(claim: Claim, step: Step) -> None:
    """Pointers that name one tensor share a buffer, and an overwritten input stays overwritten."""
    pairs: dict[str, Holding] = {}
    for launch in (*claim.steps, step):
        for pointer, held in launch.pointers.items():
            for holding in (h for h in held.holdings if len(h.names) == 2):
                for name in holding.names:
                    if pairs.setdefault(name, holding) != holding:
                        clash = f"'{holding}' and '{pairs[name]}' cannot both hold"
                        raise AnnotationError(f"bind.{pointer}", clash)
    written = {name for s in claim.stages if isinstance(s, TorchStep) for name in s.outputs}
    earlier = [h for launch in claim.steps for p in launch.pointers.values() for h in p.holdings]
    for name in sorted(written | {holding.after or "" for holding in earlier}):
        if name in pairs and pairs[name] not in earlier:
            raise AnnotationError(
                f"bind.{step.pointer_to(name)}",
                f"an earlier stage writes {name} to memory of its own, so it cannot share "
                f"{pairs[name].before}'s here: bind '{pairs[name]}' in that stage too",
            )
    first: dict[str, str] = {}
    for pointer, held in step.pointers.items():
        _hold(step, pointer, *(pairs.get(h.names[0], h) for h in held.holdings))
        for name in step.pointers[pointer].names:
            other = first.setdefault(name, pointer)
            if step.pointers[other] != step.pointers[pointer]:
                raise AnnotationError(
                    f"bind.{pointer}",
                    f"{other} holds {name} too, so the two share a buffer: bind both to "
                    f"'{describe(step.pointers[other])}'",
                )
            if other != pointer:
                step.aliases[pointer] = other
    for alias, other in step.aliases.items():
        if alias in step.forms:
            step.forms.setdefault(other, step.forms[alias])
    for alias, other in step.aliases.items():
        if other in step.forms:
            step.forms.setdefault(alias, step.forms[other])


def _check_form(claim: Claim, step: Step, pointer: str) -> None:
    form, field = step.forms[pointer], f"layout.{pointer}"
    held = step.pointers.get(pointer)
    if held is None or not held.holdings:
        value = describe(step.bindings[pointer].source)
        raise AnnotationError(field, f"{pointer} holds no tensor: it is bound to {value!r}")
    if step.bindings[pointer].origin == rules.TABLE and form.kind != "plain":
        raise AnnotationError(field, f"a table's layout must be one of {listed(PLAIN)}")
    count = len(held.holdings)
    if count > 1 and form.kind not in ("interleaved", "concat"):
        raise AnnotationError(field, f"{pointer} holds {count} tensors: use interleaved or concat")
    if form.kind == "interleaved" and count != (form.parts if form.part is None else 1):
        fix = f"bind {form.parts}, or one and give part=" if form.part is None else "drop part="
        raise AnnotationError(field, f"{pointer} holds {count} of {form.parts} parts: {fix}")
    for name in held.names:
        known = claim.tensors[name]
        check_rank(form, field, name, known.rank)
        if known.rank != claim.tensors[held.names[0]].rank:
            raise AnnotationError(f"bind.{pointer}", f"{listed(held.names)} differ in rank")
        weight = known.role is Role.INPUT and known.dtype in dtypes.FLOATS
        if form.kind == "blockwise_scaled" and not weight:
            raise AnnotationError(field, f"blockwise_scaled is for float inputs, unlike {name}")
        if form.kind == "ragged" and _lengths(claim, name) is None:
            raise AnnotationError(
                field,
                f"ragged needs sequence lengths, and the node declares none for {name}'s first "
                "two dims: see lengths={'S': 'seq_lens'}",
            )


def _lengths(claim: Claim, tensor: str) -> str | None:
    type = claim.tensors[tensor].type
    return claim.declaration.length_of(type.shape if type else None)


def _name_table(claim: Claim, step: Step, pointer: str) -> None:
    """Find the tensor behind a layout's table. Layouts that must agree on it share one."""
    form, tensor = step.forms[pointer], step.pointers[pointer].names[0]
    if form.table is None or step.pointers[form.table].holdings:
        return
    users = [p for p, f in step.forms.items() if f.table == form.table and p in step.pointers]
    served = {name for user in users for name in step.pointers[user].names}
    for launch in (*claim.steps, step):
        for other, held in launch.pointers.items():
            theirs = launch.forms.get(other)
            if not (held.names and theirs and theirs.table and theirs.kind == form.kind):
                continue
            offsets = form.kind == "ragged" and (
                _lengths(claim, tensor) == _lengths(claim, held.names[0])
            )
            table = launch.pointers[theirs.table].holdings
            if table and (offsets or not served.isdisjoint(held.names)):
                _hold(step, form.table, *table)
                return
    scaled = form.kind == "blockwise_scaled"
    rank = claim.tensors[tensor].rank if scaled else 2 if form.kind == "paged_kv" else 1
    known = Known(Role.TABLE, rank, "fp32" if scaled else "i32", None, len(claim.steps), pointer)
    _hold(step, form.table, Holding(claim.add_tensor(form.table, known), None))


def _deal_strides(claim: Claim, step: Step) -> None:
    strides = [name for name, binding in step.bindings.items() if binding.origin == rules.STRIDE]
    if not strides:
        return
    ranks = {
        pointer: known.rank
        for pointer, held in step.pointers.items()
        if pointer not in step.forms and held.holdings
        if (known := claim.tensors[held.names[0]]).rank > 1 and known.role is not Role.TABLE
    }
    buffers = {pointer: rank for pointer, rank in ranks.items() if pointer not in step.aliases}
    fitting = [
        (takers, spared)
        for takers in (ranks, buffers)
        for spared in (1, 0)
        if sum(rank - spared for rank in takers.values()) == len(strides)
    ]
    if not fitting:
        raise AnnotationError("layout", _undealt(strides, ranks))
    takers, spared = fitting[0]
    for pointer, rank in takers.items():
        dealt, strides = strides[: rank - spared], strides[rank - spared :]
        parsed = tuple(parse(stride, f"layout.{pointer}") for stride in [*dealt, *[1] * spared])
        step.forms[pointer] = Form(inner=Plain("strided", parsed))
    for alias, first in step.aliases.items():
        if first in step.forms:
            step.forms.setdefault(alias, step.forms[first])


def _undealt(strides: list[str], ranks: dict[str, int]) -> str:
    start = f"the stride parameters ({listed(strides)}) cannot be dealt"
    if not ranks:
        return (
            f"{start}: no tensor of rank 2 or more has the default layout. Name them in "
            "tfe.layout.strided(...), or give them values in bind"
        )
    total, first = sum(ranks.values()), next(iter(ranks))
    example = ", ".join([*(repr(s) for s in (strides * ranks[first])[: ranks[first] - 1]), "1"])
    return (
        f"{start} to {listed(ranks)}, which take {total - len(ranks)} or {total}, not "
        f"{len(strides)}. Say which is whose, as in layout={{'{first}': "
        f"tfe.layout.strided({example})}}"
    )


def _read_dtypes(claim: Claim, step: Step, given: Any, problems: Problems) -> None:
    for key, value in problems.mapping(given, "dtypes", "{'X': 'fp16'}").items():
        field = f"dtypes.{key}"
        pointer = key if key in ("*", *step.pointers) else step.pointer_to(key)
        with problems.caught():
            if pointer is None:
                known = choices(key, [*step.pointers, "*"], "Pointers")
                raise AnnotationError(field, f"'{key}' is not a pointer. {known}")
            values = value if isinstance(value, list | tuple) and value else [value]
            options = tuple(dict.fromkeys(parse_dtype(item, field) for item in values))
            held = [] if pointer == "*" else step.pointers[pointer].names
            kinds = {claim.tensors[name].dtype in dtypes.FLOATS for name in held}
            kinds |= {True} if pointer == "*" else set()
            if held and step.forms[pointer].kind == "blockwise_scaled":
                kinds = set()
            for option in options:
                if kinds and kinds != {option in dtypes.FLOATS}:
                    kind = "a float" if True in kinds else "an integer"
                    raise AnnotationError(field, f"expected {kind} type, not {option}")
            first = step.aliases.get(pointer, pointer)
            if step.dtypes.setdefault(first, options) != options:
                raise AnnotationError(field, f"{first}'s buffer is given two different types")
