"""How an attempt at a proof treats tables: it leaves them as they are, or it names them."""

from __future__ import annotations

from functools import cache

from theformalera.core.algebra.tables.functions import Total
from theformalera.core.algebra.tables.integers import has_table
from theformalera.core.program.steps import Launch
from theformalera.core.program.tensors import Formula
from theformalera.core.terms import ints
from theformalera.core.terms.core import Index, Term


class NeedsNames(Exception):
    """A table decides where something is read or written, which only its name will show."""


class Unnamed:
    """Leaves every term as it is. If it `watches`, it raises `NeedsNames` instead of going on."""

    def __init__(self, watches: bool = False) -> None:
        self._watches = watches

    def named(self, term: Term) -> Term:
        return term

    def formula(self, formula: Formula, shape: Index) -> Formula:
        return formula

    def launch(self, launch: Launch) -> Launch:
        """The host may have read its grid or an argument from a table."""
        self.note_address(ints.total(launch.grid))
        return launch

    def inverse(self, entry: Term, value: Term) -> Term | None:
        """What the first operand of a named function may be, where it has this value."""
        return None

    def total(self, entry: Term) -> Total | None:
        """The running total of which this is an entry, if any."""
        return None

    def note_address(self, address: Term) -> None:
        if self._watches and has_table(address, floats=True):
            raise NeedsNames

    def note_value(self, term: Term) -> None:
        if self._watches and _reads_by_table(term):
            raise NeedsNames


@cache
def _reads_by_table(term: Term) -> bool:
    return has_table(term) and (term.op == "app" or any(map(_reads_by_table, term.args)))
