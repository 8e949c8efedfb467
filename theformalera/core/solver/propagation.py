"""Draws the easy consequences of a query without a solver, by unit propagation.

A disjunction with one possible part left is that part. Comparisons of one polynomial with
constants narrow its range. Nothing is guessed, so a conflict means that there is no solution.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from theformalera.core.terms.core import Bound, Term
from theformalera.core.terms.ints import Monomial
from theformalera.core.terms.logic import FALSE, TRUE

_Form = tuple[tuple[Monomial, int], ...]
"""A polynomial with no constant, whose first coefficient is positive."""
_Range = tuple[Bound, Bound]
_FEW_CLAUSES = 4


@cache
def _comparison(atom: Term) -> tuple[_Form, _Range, _Range]:
    """The form that a `ge` or an `eq` is about, its whole range, and the part where that holds."""
    p = atom.args[0]
    constant, items = p.poly.get((), 0), [item for item in p.poly.items() if item[0]]
    top = math.inf if atom.op == "ge" else 0
    whole, holds = (p.lo - constant, p.hi - constant), (-constant, top - constant)
    if items[0][1] > 0:
        return tuple(items), whole, holds
    return tuple((m, -c) for m, c in items), (-whole[1], -whole[0]), (-holds[1], -holds[0])


class _Conflict(Exception):
    pass


@dataclass
class _Known:
    truths: dict[Term, bool]
    ranges: dict[_Form, _Range]
    holes: set[tuple[_Form, Bound]]
    """The values that a form is known not to have."""
    clauses: list[Term]

    def value(self, term: Term) -> bool | None:
        known, op = self.truths.get(term), term.op
        if known is not None:
            return known
        if op == "not":
            inner = self.value(term.args[0])
            return None if inner is None else not inner
        if op in ("and", "or"):
            parts, decisive = set(map(self.value, term.args)), op == "or"
            return decisive if decisive in parts else None if None in parts else not decisive
        if op in ("ge", "eq"):
            form, whole, (least, most) = _comparison(term)
            lo, hi = self.ranges.get(form, whole)
            return False if hi < least or most < lo else (least <= lo and hi <= most) or None
        return None

    def assume(self, term: Term) -> None:
        if term.op == "and":
            for part in term.args:
                self.assume(part)
        elif term.op == "or":
            self.clauses.append(term)
        else:
            atom, truth = (term.args[0], False) if term.op == "not" else (term, True)
            if self.truths.setdefault(atom, truth) != truth:
                raise _Conflict
            if atom.op == "eq" or (atom.op == "ge" and truth):
                self._narrow(atom, truth)

    def _narrow(self, atom: Term, truth: bool) -> None:
        form, whole, (least, most) = _comparison(atom)
        lo, hi = self.ranges.get(form, whole)
        if truth:
            lo, hi = max(lo, least), min(hi, most)
        else:
            self.holes.add((form, least))
        while (form, lo) in self.holes:
            lo += 1
        while (form, hi) in self.holes:
            hi -= 1
        if lo > hi:
            raise _Conflict
        self.ranges[form] = lo, hi

    def propagate(self) -> bool:
        """Go through the clauses once, and say whether one of them gave something new."""
        clauses, self.clauses, progress = self.clauses, [], False
        for clause in clauses:
            values = list(map(self.value, clause.args))
            if True in values:
                continue
            if None not in values:
                raise _Conflict
            if values.count(None) == 1:
                self.assume(clause.args[values.index(None)])
                progress = True
            else:
                self.clauses.append(clause)
        return progress

    def refutes(self, formulas: Iterable[Term]) -> bool:
        try:
            for formula in formulas:
                self.assume(formula)
            while self.propagate():
                pass
        except _Conflict:
            return True
        return False

    def copy(self) -> _Known:
        return _Known(dict(self.truths), dict(self.ranges), set(self.holes), list(self.clauses))


def consequences(formulas: Iterable[Term]) -> list[Term]:
    """Integer comparisons that follow from the formulas, or FALSE if they cannot all hold.

    If few clauses are left, one is split into cases.
    """
    known = _Known({TRUE: True, FALSE: False}, {}, set(), [])
    if known.refutes(formulas):
        return [FALSE]
    few = known.clauses[:1] if len(known.clauses) <= _FEW_CLAUSES else []
    if any(all(known.copy().refutes([case]) for case in clause.args) for clause in few):
        return [FALSE]
    return [atom for atom, truth in known.truths.items() if truth and atom.op in ("ge", "eq")]
