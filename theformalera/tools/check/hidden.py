"""The mistakes in an annotation that its reading did not get to, because of an earlier one."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from theformalera.annotation import Annotation, Stage
from theformalera.claims.annotated.assumptions import read_assumption
from theformalera.claims.annotated.kernels import open_kernel
from theformalera.claims.annotated.parsing import read_claim
from theformalera.errors import AnnotationError, Unsupported
from theformalera.nodes.declaration import declare
from theformalera.nodes.mistakes import Problems
from theformalera.nodes.types import parse_dtype
from theformalera.phrases import brief, choices
from theformalera.spec import Node


def add_hidden(annotation: Annotation, node: Node, problems: Problems) -> None:
    """Add those that stay mistakes however the known ones are mended."""
    if annotation.is_pipeline:
        return
    more, (stage,) = Problems(), annotation.stages
    add_storage_types(stage, more)
    with suppress(AnnotationError, Unsupported):
        _names(annotation, stage, node, more)
        _layouts(annotation, stage, node, problems, more)
    known = {error.field for error in problems.found}
    problems.found += [error for error in more.found if error.field not in known]


def add_storage_types(stage: Stage, problems: Problems) -> None:
    for key, value in problems.mapping(stage.dtypes, "dtypes", "{'X': 'fp16'}").items():
        with problems.caught():
            for item in value if isinstance(value, list | tuple) and value else [value]:
                parse_dtype(item, f"dtypes.{key}")


def _names(annotation: Annotation, stage: Stage, node: Node, more: Problems) -> None:
    declared = declare(node)
    tensors = [*open_kernel(stage.kernel).parameters, *declared.inputs, *declared.outputs]
    for given in (annotation.assume, stage.assume):
        for n, text in enumerate(more.sequence(given, "assume", "['T % 16 == 0']")):
            with more.caught():
                read = read_assumption(text, f"assume[{n}]")
                if read.expression and "tokens" not in read.expression.names:
                    read.expression.require([*declared.numbers, *tensors])
                if read.predicate and read.subject not in tensors:
                    hint = choices(read.subject, tensors, "Parameters and tensors")
                    more.add(
                        read.field, f"in {brief(text)}: '{read.subject}' is not a pointer. {hint}"
                    )


def _layouts(
    annotation: Annotation, stage: Stage, node: Node, problems: Problems, more: Problems
) -> None:
    """Read it again without its bad layouts, for the faults of the others."""
    kept = dict(stage.layout) if isinstance(stage.layout, Mapping) else {}
    faults = problems.found
    while bad := kept.keys() & {error.field.removeprefix("layout.") for error in faults}:
        kept = {name: layout for name, layout in kept.items() if name not in bad}
        again = Problems()
        read_claim(replace(annotation, stages=[replace(stage, layout=kept)]), node, again)
        faults = [e for e in again.found if e.field in {f"layout.{name}" for name in kept}]
        more.found += faults
