"""The geometry of the HTML report's pictures. The template turns it into SVG."""

from __future__ import annotations

from dataclasses import dataclass

WIDTH = 960
WINDOW = 48
"""How many addresses around a fault are drawn one by one."""
_MARGIN = 8


@dataclass(frozen=True)
class Square:
    kind: str
    """`element`, `padding` or `outside`."""
    touched: bool
    faulty: bool


@dataclass(frozen=True)
class Footprint:
    """A faulty tile against its tensor. Addresses count elements from the pointer."""

    pointer: str
    shape: tuple[int, ...]
    extent: tuple[int, int]
    who: str
    """What touches the `runs`."""
    runs: tuple[tuple[int, int], ...]
    focus: int
    entry: str | None
    """The name of the element at `focus`, if there is one."""
    cells: tuple[Square, ...]

    def x(self, address: float) -> float:
        """Where an address lies on a bar that spans the tensor, the tile and the fault."""
        ends = [*self.extent, self.focus, *(end for run in self.runs for end in run)]
        share = (address - min(ends)) / (max(ends) + 1 - min(ends))
        return round(_MARGIN + share * (WIDTH - 2 * _MARGIN), 1)
