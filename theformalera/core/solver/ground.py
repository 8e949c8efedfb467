"""Removes quantifiers from a query by adding finitely many of their instances.

Every added formula is true, for some choice of the new variables, so an unsatisfiable result
means an unsatisfiable query. Which instances to add is a guess that can only cost a proof.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from functools import cache

from theformalera.core.solver import facts
from theformalera.core.solver.axioms import Axiom
from theformalera.core.terms import binders, ints
from theformalera.core.terms.core import BINDERS, Index, Term, subterms
from theformalera.core.terms.logic import TRUE, disjuncts
from theformalera.core.terms.rewrite import assign, opened
from theformalera.core.terms.words import is_sealed

_ROUNDS, _DEEP_ROUNDS = 4, 10
"""A deep axiom defines a function by others, each of which takes a further round."""
_MOST_POINTS = 12
_MOST_TERMS = 4000
_POSITIVE, _NEGATIVE, _BOTH = 1, 2, 3


class Ground:
    """A query's formulas with their instances, and all their subterms, operands first."""

    def __init__(
        self, formulas: Iterable[Term], axioms: Sequence[Axiom], deep: bool, mentioned: Index = ()
    ) -> None:
        self.formulas: dict[Term, None] = {}
        self.links: dict[tuple[Term, Term], None] = {}
        """Implications between a quantified claim and one of its instances."""
        self.terms: list[Term] = []
        self._polarity: dict[Term, int] = {}
        self._entries: dict[str, list[Term]] = {}
        self._denied: list[Term] = []
        self._witnesses: list[Term] = []
        self._pending = list(formulas)
        given = tuple(self._pending)
        self._deep = deep
        for term in mentioned:
            self._visit(term, _BOTH)
        self._drain()
        self._layered = {p.data for axiom in axioms if axiom.deep for p in axiom.patterns}
        axioms = [axiom for axiom in axioms if deep or not axiom.deep]
        self._given = given, axioms
        for number in range(_DEEP_ROUNDS):
            if number >= _ROUNDS and not (deep and self.has_tables):
                break
            size = len(self.terms)
            self.instances = self._axiom_instances(axioms)
            self._pending += self.instances
            for claim in list(self._denied):
                if len(self.terms) < 2 * _MOST_TERMS:
                    self._deny(claim)
            self._drain()
            if not size < len(self.terms) < _MOST_TERMS:
                break
        self._pending += facts.binades(self.terms)
        self._drain()

    def without_rare(self) -> Ground | None:
        """The same query with fewer instances, if it has any of a rare axiom."""
        formulas, axioms = self._given
        if not any(axiom.rare and axiom.patterns[0].data in self._entries for axiom in axioms):
            return None
        return Ground(formulas, [axiom for axiom in axioms if not axiom.rare], self._deep)

    @property
    def has_tables(self) -> bool:
        """Whether it has a function with deep axioms, whose proofs turn on equal indices."""
        return not self._layered.isdisjoint(self._entries)

    def _drain(self) -> None:
        while self._pending:
            formula = self._pending.pop()
            if formula is not TRUE and formula not in self.formulas:
                self.formulas[formula] = None
                self._visit(formula, _POSITIVE)

    def _visit(self, term: Term, polarity: int) -> None:
        op = term.op
        if op not in ("and", "or", "not", "exists"):
            polarity = _BOTH
        before = self._polarity.get(term, 0)
        new = polarity & ~before
        if not new:
            return
        self._polarity[term] = before | new
        if op not in BINDERS and not is_sealed(term):
            inner = _BOTH ^ new if op == "not" and new != _BOTH else new
            for arg in term.args:
                self._visit(arg, inner)
        if op == "exists":
            if new & _POSITIVE:
                variables, body = _witness(term)
                self._witnesses += variables
                self._visit(body, _POSITIVE)
                self.links[term, body] = None
            if new & _NEGATIVE:
                self._denied.append(term)
        if not before:
            self.terms.append(term)
            if op == "app":
                self._entries.setdefault(term.data, []).append(term)
            else:
                self._pending += facts.meaning(term)
                if self._deep and op in BINDERS and len(self.terms) < _MOST_TERMS // 8:
                    self._pending += facts.deeper_meaning(term)

    def _axiom_instances(self, axioms: Sequence[Axiom]) -> list[Term]:
        return [
            _instance(axiom, entries)
            for axiom in axioms
            for entries in itertools.product(
                *(self._entries.get(p.data, ()) for p in axiom.patterns)
            )
        ]

    def _deny(self, claim: Term) -> None:
        """Add instances of "if the body holds at a point, so does the claim"."""
        points, reads = _triggers(claim)
        matched = [
            (entry.args[position] - rest) // step
            for name, position, step, rest in reads
            for entry in self._entries.get(name, ())
        ]
        for point in list(dict.fromkeys([*points, *matched, *self._witnesses]))[:_MOST_POINTS]:
            body = _body_at(claim, point)
            self._visit(body, _NEGATIVE)
            self.links[body, claim] = None


@cache
def _witness(claim: Term) -> tuple[Index, Term]:
    variables, (body,) = opened(claim)
    return variables, body


@cache
def _body_at(claim: Term, point: Term) -> Term:
    return opened(claim, (point,))[1][0]


@cache
def _triggers(claim: Term) -> tuple[list[Term], list[tuple[str, int, int, Term]]]:
    """The lower ends of the body's ranges, and the reads whose index gives the variable away."""
    (variable,), body = _witness(claim)
    outer = claim.free | {variable}
    points, reads = [], []
    for term in subterms(body):
        if variable not in term.free:
            continue
        if term.free <= outer and (bounds := binders.bounds_on(variable, term)):
            points += bounds[0]
        for position, index in enumerate(term.args if term.op == "app" else ()):
            # A block's number is read off an index by leaving out the lane inside it.
            steady = {m: c for m, c in index.poly.items() if all(a.free <= outer for a in m)}
            linear = ints.coefficient_of(ints.from_poly(steady), variable)
            if linear and ints.value_of(linear[0]):
                reads.append((term.data, position, linear[0].data, linear[1]))
    return points, reads


@cache
def _instance(axiom: Axiom, entries: Index) -> Term:
    variables = [v for pattern in axiom.patterns for v in pattern.args]
    change = assign(variables, [i for entry in entries for i in entry.args])
    premises = (part for part in disjuncts(axiom.body) if not part.names)
    return TRUE if any(change(part) is TRUE for part in premises) else change(axiom.body)
