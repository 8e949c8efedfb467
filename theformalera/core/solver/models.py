"""Finds solutions of formulas. They are suggestions: `exp`, sums and the like are uninterpreted."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from theformalera.core.solver import backend, products, smtlib
from theformalera.core.solver.axioms import Axiom
from theformalera.core.solver.backend import Answer
from theformalera.core.solver.ground import Ground
from theformalera.core.terms.core import Sort, Term

__all__ = ["Answer", "Model", "solve"]

_EFFORT = 1_500_000
_STEP_EFFORT = 200_000
_MOST_UNKNOWNS = 12
Number = int | Fraction | bool


@dataclass(frozen=True)
class Model:
    terms: dict[Term, Number]

    def of(self, term: Term) -> Any:
        """The value of a variable, an entry, or a term that was minimised or watched."""
        return term.data if term.op == "const" else self.terms[term]

    @property
    def values(self) -> dict[str, Any]:
        return {term.data: value for term, value in self.terms.items() if term.op == "var"}

    @property
    def entries(self) -> dict[str, dict[tuple[int, ...], Any]]:
        found: dict[str, dict[tuple[int, ...], Any]] = {}
        for term, value in self.terms.items():
            if term.op == "app":
                found.setdefault(term.data, {})[tuple(map(self.of, term.args))] = value
        return found


class _Search:
    def __init__(self, ground: Ground, asked: Sequence[Term]) -> None:
        self.nonlinear = any(map(smtlib.is_nonlinear, ground.terms))
        self.exact = smtlib.query(ground, exact=True)
        self.ground = ground
        unknowns = [t for t in ground.terms if t.op in ("var", "app")]
        wanted = (*unknowns, *(i for t in unknowns for i in t.args), *asked)
        self.read = [t for t in dict.fromkeys(wanted) if t.op != "const"]

    @cached_property
    def relaxed(self) -> str:
        return smtlib.query(self.ground, exact=False) + products.lemmas(self.ground.terms)

    def run(self, extra: str, effort: int) -> Model | Answer:
        if self.nonlinear and backend.check(self.relaxed + extra, _STEP_EFFORT) is Answer.UNSAT:
            return Answer.UNSAT
        names = tuple(map(smtlib.name, self.read))
        with backend.watched(effort) if self.nonlinear else nullcontext():
            answer, text = backend.check_and_read(self.exact + extra, effort, False, names)
            if answer is Answer.UNKNOWN and not extra:
                answer, text = backend.check_and_read(self.exact + extra, effort, True, names)
        if answer is not Answer.SAT:
            return answer
        kinds: dict[Sort, Any] = {Sort.INT: int, Sort.BOOL: bool, Sort.REAL: Fraction}
        pairs = zip(self.read, smtlib.read_values(text), strict=True)
        return Model({term: kinds[term.sort](value) for term, value in pairs})


def solve(
    formulas: Iterable[Term],
    axioms: Iterable[Axiom] = (),
    minimise: Sequence[Term] = (),
    watch: Sequence[Term] = (),
) -> Model | Answer:
    """Return a solution, in which each integer term of `minimise` in turn is as small as found."""
    asked = (*minimise, *watch)
    search = _Search(Ground(formulas, tuple(axioms), False, asked), asked)
    best = search.run("", _EFFORT)
    pins, patience = "", _MOST_UNKNOWNS
    for term in minimise:
        if not isinstance(best, Model):
            break
        lo = int(term.lo) if term.lo > -(2**64) else min(0, best.of(term))
        first = lo
        while lo < best.of(term) and patience:
            # Gallop up from the least value, since answers are mostly tiny, then bisect.
            limit = min(first + (lo - first) * 8, (lo + best.of(term) - 1) // 2)
            found = search.run(pins + smtlib.within(smtlib.name(term), lo, limit), _STEP_EFFORT)
            if isinstance(found, Model):
                best = found
            else:
                lo, patience = limit + 1, patience - (found is Answer.UNKNOWN)
        pins += smtlib.within(smtlib.name(term), best.of(term), best.of(term))
    return best
