"""Tries the values of an UNKNOWN at one fixed shape. That is reported, and changes no verdict."""

from __future__ import annotations

from dataclasses import replace

from theformalera.annotation import Annotation
from theformalera.claims.annotated.resolve import resolve
from theformalera.claims.variant import Variant, trace
from theformalera.core import vacuity
from theformalera.core.outcome import Gap
from theformalera.core.prove import prove
from theformalera.core.solver.context import Meter
from theformalera.core.solver.models import Model, solve
from theformalera.core.terms.logic import le
from theformalera.errors import AnnotationError, CompileError, Unsupported
from theformalera.guess import GUESSES
from theformalera.results import Settings

_MOST_WORK, _MOST_STEPS = 2_000_000, 60
_LEAST = 3
"""Below this, too much is right by accident."""


def proved_shape(
    annotation: Annotation, variant: Variant, gap: Gap, settings: Settings
) -> dict[str, int] | None:
    """The least dims that the gap's first lead allows, if the variant is proved at just those."""
    dims = {name: dim for name, dim in variant.dims.items() if dim.op == "var"}
    if not dims or gap.output is None or gap.recurs or not gap.leads:
        return None
    roomy = (le(int(min(dim.hi, _LEAST)), dim) for dim in dims.values())
    model = solve((*variant.facts, *roomy, gap.leads[0]), variant.axioms, list(dims.values()))
    if not isinstance(model, Model):
        return None
    shape = {name: int(model.of(dim)) for name, dim in dims.items()}
    fixed = {**(annotation.domain or {}), **{name: (n, n) for name, n in shape.items()}}
    try:
        plan = resolve(replace(annotation, domain=fixed), variant.node)
        same = [v for v in plan.variants if v.label == variant.label and vacuity.is_inhabited(v)]
        outcomes = (
            prove(v, trace(v), settings, GUESSES, Meter((), _MOST_WORK, _MOST_STEPS)) for v in same
        )
        return shape if same and not any(outcome.gaps for outcome in outcomes) else None
    except (AnnotationError, CompileError, Unsupported):
        return None
