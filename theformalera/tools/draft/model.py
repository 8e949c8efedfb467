"""What passes from the recorded process to the command. Plain data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

RECORDS = "THEFORMALERA_DRAFT_RECORDS"
"""The variable that names the folder for drafts. `settings.json` there holds the options."""
UNTRACED = "only this value was seen"
ANNOTATED = "it is annotated already"


@dataclass
class FunctionDraft:
    """One function claim. The values of `inputs` and `keywords` are Python source."""

    name: str
    file: str
    module: str
    target: str = ""
    reference: list[str] = field(default_factory=list)
    """The lines of a reference that calls the target. With none, the claim is `tfe.safe`."""
    inputs: dict[str, str] = field(default_factory=dict)
    keywords: dict[str, str] = field(default_factory=dict)
    dims: dict[str, list[int]] = field(default_factory=dict)
    requires: list[str] = field(default_factory=list)
    assume: list[str] = field(default_factory=list)
    grad: list[str] = field(default_factory=list)
    layout: dict[str, str] = field(default_factory=dict)
    more: dict[str, Any] = field(default_factory=dict)
    """Further options, as plain data."""
    guesses: dict[str, str] = field(default_factory=dict)
    """Why an entry is a guess, by its dotted path."""
    sizes: dict[str, int] = field(default_factory=dict)
    """The dims of the recorded call."""
    refusal: str = ""
    """Why there is no claim."""

    @property
    def arguments(self) -> dict[str, str]:
        return self.inputs | self.keywords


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
    domain: dict[str, Any] = field(default_factory=dict)
    """For a dim, its one value or the ends of its range."""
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
    is_traced: bool = False
    notes: list[str] = field(default_factory=list)
    """What went wrong while recording. With no target, there is no annotation."""

    @property
    def doubt(self) -> int:
        """How much was guessed. A number that nothing explains weighs most."""
        return sum(3 if why == UNTRACED else 1 for why in self.guesses.values())
