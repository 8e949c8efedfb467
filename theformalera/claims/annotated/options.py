"""The options of a launch: from its tuner's configs, its annotation, or its module's launches."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from theformalera.claims.annotated import callsites
from theformalera.claims.annotated.kernels import is_heuristics
from theformalera.claims.annotated.regions import TooManyValues
from theformalera.claims.annotated.sources import OneOf
from theformalera.core.program.steps import Argument, Constexpr
from theformalera.core.terms.core import Sort, Term
from theformalera.errors import AnnotationError
from theformalera.phrases import brief

if TYPE_CHECKING:
    from theformalera.claims.annotated.parameters import Parameters


def every_options(frame: Parameters, arguments: Mapping[str, Argument]) -> list[dict[str, Any]]:
    """As `Launch.options`, for each launch and config that has these arguments."""
    step = frame.step
    constants = {n: a.value for n, a in arguments.items() if isinstance(a, Constexpr)}
    launched = [
        site.options
        for site in callsites.launches(step.kernel)
        if all(repr(constants.get(n)) == repr(x) for n, x in _plain(site.constexprs).items())
    ]
    bound = {name: _bound(frame, name) for name in step.options}
    tuned = step.wrappers.options(frame.config) if step.wrappers.tuner else [{}]
    computed = {name for w in step.kernel.wrappers if is_heuristics(w) for name in w.values}
    rows = ({**site, **bound, **config} for site in launched or [{}] for config in tuned)
    known = ({n: x for n, x in sorted(row.items()) if n not in computed} for row in rows)
    return [row for _, row in sorted({repr(row): row for row in known}.items())]


def _plain(constexprs: Mapping[str, Any]) -> dict[str, Any]:
    """Those that tell one launch from another beyond doubt."""
    return {name: x for name, x in constexprs.items() if type(x) in (int, bool)}


def _bound(frame: Parameters, name: str) -> int | None:
    source = frame.step.options[name]
    value = frame.value(name, source)
    if isinstance(value, Term) and value.sort is Sort.INT:
        try:
            value = frame.path.constant((frame.number, name), value)
        except TooManyValues:
            raise AnnotationError(f"bind.{name}", "it can have too many values") from None
    counts = type(value) is int and value > 0
    if value is not None and not (counts and (name == "num_stages" or value.bit_count() == 1)):
        wanted = "a positive integer" if name == "num_stages" else "a power of 2"
        raise AnnotationError(f"bind.{name}", f"expected {wanted} or None, not {brief(value)}")
    if isinstance(source, OneOf):
        frame.label(name, value)
    return value
