"""Chooses the options that spare a proof a library's caches, where they change no launch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from theformalera.claims.functions.tensors import Window
from theformalera.tools.audit.probes import fixed
from theformalera.tools.calls.noting import Call
from theformalera.tools.calls.proposal import Proposal
from theformalera.tools.calls.sketch import Sketch, Sketcher


def _sketcher(call: Call, options: Mapping[str, Any]) -> Sketcher:
    return Sketcher(Proposal.of(call, has_scalars=False, more=options), fixed)


def _launches(sketch: Sketch) -> list[Any]:
    """A generated kernel is another object each time, so it is known by its source."""
    given = ((x.kernel.src, *x.grid, *x.arguments.values()) for x in sketch.launches)
    return [(x.sizes, x.offset) if isinstance(x, Window) else x for each in given for x in each]


def shortcuts(call: Call, wrappers: Sequence[str]) -> dict[str, Any]:
    """`transparent` and `warm`, as far as the call makes the launches of a plain first call."""
    found: dict[str, Any] = {"transparent": [*wrappers]} if wrappers else {}
    first = (cold := _sketcher(call, found)).own()
    if wrappers:
        plain = _sketcher(call, {}).own()
        if plain.trace.ending is None and _launches(plain) != _launches(first):
            return {}
    if first.trace.state:
        warm = _sketcher(call, found | {"warm": True}).own()
        if warm.trace.state != first.trace.state and _launches(warm) == _launches(first):
            return found | {"warm": True}
        cold.state.restore()
    return found
