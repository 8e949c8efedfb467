"""The failure to evaluate part of a library."""

from __future__ import annotations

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

    def __str__(self) -> str:
        cause = self.why + (f" ({self.place})" if self.place else "")
        if not self.names:
            return cause
        chain = ", which needs ".join(f"`{name}`" for name in reversed(self.names))
        return (
            f"cannot evaluate {chain}: {cause}. "
            f'Supply a value with tfe.kernel(..., globals={{"{self.names[-1]}": ...}})'
        )
