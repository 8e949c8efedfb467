"""Tries a function at one set of sizes. What is learnt so only chooses which claim to prove."""

from __future__ import annotations

from enum import Enum, auto

from theformalera.claims.functions.calls import Raised
from theformalera.claims.functions.lowering import lower
from theformalera.claims.variant import trace
from theformalera.core.prove import prove
from theformalera.core.solver.context import Meter, TooHard, give_up
from theformalera.errors import AnnotationError, CompileError, Unsupported
from theformalera.guess import GUESSES
from theformalera.results import Reason, Settings
from theformalera.tools.audit.general import General
from theformalera.tools.calls.sketch import Depth, Sketch, Sketcher

_MOST_WORK = 4_000_000
"""Of one proof, in the solver's units: about a second."""


OF_VALUES = (Reason.UNDEFINED, Reason.UNWRITTEN)


class Found(Enum):
    SAFE = auto()
    """Under the first config, every access is in bounds, no integer wraps and nothing races."""
    REFUSED = auto()
    UNSAFE = auto()
    UNKNOWN = auto()


def fixed(_: str, value: int) -> tuple[int, int]:
    return value, value


class Probes:
    def __init__(self) -> None:
        self.is_strict = True
        """A result that may hold garbage counts as unsafe too."""
        self._found: dict[tuple[str, bool], Found] = {}

    def __call__(self, general: General) -> Found:
        if (key := (repr(general.options(fixed)), self.is_strict)) not in self._found:
            try:
                sketch = next(Sketcher(general, fixed, Depth.KERNELS).paths(), None)
                self._found[key] = self._probed(sketch)
            except (AnnotationError, Unsupported, CompileError, TooHard):
                self._found[key] = Found.UNKNOWN
        return self._found[key]

    def is_safe(self, general: General) -> bool:
        return self(general) is Found.SAFE

    def _probed(self, sketch: Sketch | None) -> Found:
        if sketch is None or isinstance(sketch.trace.ending, Raised):
            return Found.REFUSED
        if sketch.trace.ending is not None:
            return Found.UNKNOWN
        variant = lower(sketch.signature, sketch.route).variant
        meter = Meter([(_MOST_WORK, give_up)])
        gaps = prove(variant, trace(variant), Settings(), GUESSES, meter, self.is_strict).gaps
        suspicions = {gap.suspicion for gap in gaps} - set(() if self.is_strict else OF_VALUES)
        if Reason.UNSUPPORTED in suspicions:
            return Found.UNKNOWN
        return Found.UNSAFE if suspicions else Found.SAFE
