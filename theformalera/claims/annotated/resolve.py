"""From an annotation and its node to the launches that a proof must cover."""

from __future__ import annotations

import contextlib
import math
from typing import Any

from theformalera.annotation import Annotation
from theformalera.claims.annotated.claim import Claim, Step
from theformalera.claims.annotated.instance import Instance
from theformalera.claims.annotated.kernels import kernel_name
from theformalera.claims.annotated.parsing import read_claim
from theformalera.claims.annotated.regions import MOST_VARIANTS, explore, too_many_variants
from theformalera.claims.annotated.sources import OneOf, describe, plain_data
from theformalera.claims.tuner.calls import FirstCall
from theformalera.claims.tuner.pruning import prune
from theformalera.claims.variant import Plan, Variant
from theformalera.core.program.tensors import Role
from theformalera.core.terms.logic import FALSE
from theformalera.errors import AnnotationError, Unsupported
from theformalera.nodes.mistakes import NotModelled, Problems
from theformalera.spec import Node

__all__ = ["kernel_name", "problems", "resolve", "variants_of"]


def resolve(annotation: Annotation, node: Node) -> Plan:
    """Raises the annotation's first AnnotationError, or Unsupported."""
    found = Problems()
    claim = read_claim(annotation, node, found)
    for error in found.found:
        if not isinstance(error, NotModelled):
            raise error
    for error in found.found:
        construct = error.message.removesuffix(" is not supported")
        raise Unsupported(f"{construct} in {error.field}", annotation.place)
    variants = variants_of(claim, solving=True)
    declared = claim.declaration.dims
    return Plan(
        variants,
        tuple(assumption.text for assumption in claim.assumptions),
        {
            name: span
            for name, span in claim.domain.items()
            if declared[name][0] < declared[name][1]
        },
        tuple(name for name, span in claim.domain.items() if span != declared[name]),
        _by_parameter(claim, [_bindings(claim, step) for step in claim.steps]),
        _by_parameter(claim, [_layouts(step) for step in claim.steps]),
        claim=claim,
    )


def problems(annotation: Annotation, node: Node) -> list[AnnotationError]:
    """Every mistake that shows without a solver or a compiler."""
    found = Problems()
    claim = read_claim(annotation, node, found)
    if not found.found:
        with found.caught(), contextlib.suppress(Unsupported):
            variants_of(claim, solving=False)
    return found.found


def variants_of(claim: Claim, solving: bool, first: FirstCall | None = None) -> tuple[Variant, ...]:
    prune(claim, solving)
    groups = {
        (step, binding.source.group): len(binding.source.options)
        for step in claim.steps
        for binding in step.bindings.values()
        if isinstance(binding.source, OneOf)
    }
    if math.prod(groups.values()) > MOST_VARIANTS:
        raise too_many_variants()
    variants = explore(lambda path: Instance(claim, path, solving).variant(first))
    return tuple([v for v in variants if FALSE not in v.facts] or variants[:1])


def _by_parameter(claim: Claim, parts: list[dict[str, Any]]) -> dict[str, Any]:
    """Join the launches' entries. In a pipeline, each key starts with its kernel's name."""
    if len(parts) == 1:
        return parts[0]
    names = [step.kernel.name for step in claim.steps]
    names = [name if names.count(name) == 1 else f"{name}#{n + 1}" for n, name in enumerate(names)]
    return {
        f"{name}.{key}": v
        for name, part in zip(names, parts, strict=True)
        for key, v in part.items()
    }


def _bindings(claim: Claim, step: Step) -> dict[str, Any]:
    shown = {}
    for name, binding in step.bindings.items():
        value = describe(binding.source)
        known = claim.tensors.get(value) if name in step.pointers else None
        if known and known.type and known.role in (Role.SCRATCH, Role.DERIVED):
            sizes = ", ".join(size.text for size in known.type.shape or ())
            value = f"{known.role.value} {known.dtype}[{sizes}]"
        shown[name] = {"value": value, "origin": binding.origin, "guess": binding.guess}
    for flag, value in step.kernel.platform.items():
        key = f"{flag} (global)" if flag in shown else flag
        shown[key] = {"value": plain_data(value), "origin": "platform", "guess": False}
    return shown


def _layouts(step: Step) -> dict[str, str]:
    shown = {}
    for pointer in (name for name, held in step.pointers.items() if held.holdings):
        form = step.forms[pointer]
        strides = ", ".join(repr(s.name) if s.name else s.text for s in form.inner.strides)
        default = f"strided({strides})" if strides else "row_major()"
        shown[pointer] = default if form.record is None else repr(form.record)
    return shown | {routing.table: repr(routing.record) for routing in step.routings}
