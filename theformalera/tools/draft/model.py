"""What passes from the recorded process to the command. Plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

RECORDS = "THEFORMALERA_DRAFT_RECORDS"
"""The variable that names the folder for drafts. `settings.json` there holds the options."""
UNTRACED = "only this value was seen"


@dataclass
class Draft:
    """One annotation. The values of `bind` and `layout` are Python source."""

    kernel: str
    file: str
    module: str
    target: str = ""
    grid: list[Any] = field(default_factory=list)
    bind: dict[str, str] = field(default_factory=dict)
    layout: dict[str, str] = field(default_factory=dict)
    dtypes: dict[str, str] = field(default_factory=dict)
    domain: dict[str, int] = field(default_factory=dict)
    assume: list[str] = field(default_factory=list)
    literals: list[str] = field(default_factory=list)
    """The constexprs that are bound to the value that was seen."""
    guesses: dict[str, str] = field(default_factory=dict)
    """Why an entry is a guess, by its dotted path."""
    also: list[str] = field(default_factory=list)
    """Other nodes that fit."""
    dims: dict[str, int] = field(default_factory=dict)
    """The free dims of the recorded launch."""
    skeleton: dict[str, Any] | None = None
    """If no node fits: the arguments of a node for the user to finish."""
    notes: list[str] = field(default_factory=list)
    """What went wrong while recording. With no target, there is no annotation."""

    @property
    def doubt(self) -> int:
        """How much was guessed. A number that nothing explains weighs most."""
        return sum(3 if why == UNTRACED else 1 for why in self.guesses.values())
