"""The symbolic meaning of each IR operation. Importing this fills `machine.HANDLERS`."""

from theformalera.core.execute.ops import (
    accesses,
    bits,
    control,
    floats,
    hints,
    integers,
    reductions,
    shapes,
)

__all__ = ["accesses", "bits", "control", "floats", "hints", "integers", "reductions", "shapes"]
