"""The failure to evaluate part of a library."""

from __future__ import annotations

from collections.abc import Sequence

from theformalera.errors import Place


class Stuck(BaseException):
    """Not an `Exception`, so that a library's own fallback cannot mistake it for an answer."""

    def __init__(self, why: str, place: Place | None = None, names: tuple[str, ...] = ()) -> None:
        super().__init__(why)
        self.why = why
        self.place = place
        self.names = names
        """The globals that were being evaluated, innermost first."""

    def at(self, place: Place) -> Stuck:
        return Stuck(self.why, self.place or place, self.names)

    def needed_by(self, name: str) -> Stuck:
        return Stuck(self.why, self.place, tuple(dict.fromkeys((*self.names, name))))

    @property
    def cause(self) -> str:
        cause = self.why + (f" ({self.place})" if self.place else "")
        chain = ", which needs ".join(f"`{name}`" for name in reversed(self.names))
        return f"{chain}: {cause}" if chain else cause

    def __str__(self) -> str:
        return explained([self])


def explained(problems: Sequence[Stuck]) -> str:
    """Each but a lone one names a global."""
    if not problems[0].names:
        return problems[0].cause
    causes = "; nor ".join(problem.cause for problem in problems)
    entries = ", ".join(f'"{problem.names[-1]}": ...' for problem in problems)
    values = "values" if problems[1:] else "a value"
    return f"cannot evaluate {causes}. Supply {values} with tfe.kernel(..., globals={{{entries}}})"
