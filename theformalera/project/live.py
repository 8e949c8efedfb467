"""The annotations and specs behind objects that a Python caller hands over."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from types import MethodType, ModuleType
from typing import Any

from theformalera.annotation import RECORDED, Annotation, Stage
from theformalera.claims.annotated.kernels import layers
from theformalera.function_claim import FunctionClaim
from theformalera.spec import DECLARED, Spec


def flattened(items: Sequence[Any]) -> Iterator[Any]:
    for item in items:
        yield from flattened(item) if isinstance(item, list | tuple) else [item]


def annotations_of(item: Any) -> list[Annotation]:
    if isinstance(item, Annotation):
        return [item]
    if isinstance(item, ModuleType):
        return [made for made in RECORDED if made.scope is vars(item)]
    return [made for made in RECORDED if _is_about(made, item)] or [
        made
        for made in RECORDED
        for stage in (made.stages if isinstance(made.stages, list | tuple) else ())
        if isinstance(stage, Stage) and any(layer is stage.kernel for layer in layers(item))
    ]


def _is_about(made: Annotation, item: Any) -> bool:
    """Each `Function.apply` or `module.forward` is a new object. Its owner stands for it too."""
    if not isinstance(made, FunctionClaim):
        return False
    if isinstance(made.function, MethodType):
        return made.function.__self__ is item or (
            type(item) is MethodType and made.function == item
        )
    return made.function is item


def specs_beside(made: Annotation, given: Sequence[Spec]) -> tuple[list[Spec], list[Spec]]:
    """The specs that an annotation looks in first, and the latest one of each other name."""
    beside = [value for value in made.scope.values() if isinstance(value, Spec)]
    own = [*given, *(s for s in beside if all(s.name != other.name for other in given))]
    return own, list({str(spec.name): spec for spec in DECLARED}.values())
