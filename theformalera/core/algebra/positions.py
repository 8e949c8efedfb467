"""Names each maximum by the first position that attains it.

A maximum over a range that is not empty is its item at some first position `p`. So `p` can be a new
variable, of which it is known that no item beats it and that it beats every earlier one. Two
positions are equal if those facts, each taken at the other, say so. That matches an argmax taken
after a softmax with one taken before, and round after round of striking the winner out.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

from theformalera.core.algebra import maxima
from theformalera.core.algebra.comparisons import is_defined, plainer
from theformalera.core.algebra.indices import Range
from theformalera.core.algebra.normal import Normaliser, Split, on_data, tidy
from theformalera.core.algebra.polynomials import TooLarge
from theformalera.core.algebra.tables.functions import A, B
from theformalera.core.algebra.throughout import at_least, on_integers, throughout
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, reals
from theformalera.core.terms.core import Term, fresh, subterms, var
from theformalera.core.terms.logic import all_of, any_of, conjuncts, eq, implies, ite, lt, not_
from theformalera.core.terms.rewrite import assign, opened, rebuild, substitute

_I, _J = var("ranked.0"), var("ranked.1")
_MOST_MAXIMA = 64


@dataclass(frozen=True)
class _Position:
    at: Term
    guard: Term
    """Over `_I`: which items there are."""
    beats: Term
    """Over `_I` and `_J`, where both are items: the first is the larger."""

    def has(self, i: Term) -> Term:
        return substitute(self.guard, {_I: i})

    def against(self, i: Term) -> Term:
        """What is known of it and another position."""
        loses, wins = (
            substitute(self.beats, {_I: a, _J: b}) for a, b in ((i, self.at), (self.at, i))
        )
        return implies(self.has(i), all_of(not_(loses), implies(lt(i, self.at), wins)))


def _is_closed(term: Term) -> bool:
    return not any(v.data.startswith(("%", "ranked.")) for v in term.free)


def has_rounds(*terms: Term) -> bool:
    """Whether a maximum leaves out the position of another."""
    guards = (t.args[0] for t in subterms(*terms) if t.op == "top")
    bodies = (t.args[1] for t in subterms(*terms) if t.op == "top")
    tests = (t for t in subterms(*guards, *bodies) if t.op == "eq" and not _is_closed(t))
    return any(x.op == "floor" and x.height for test in tests for x in test.args[0].args)


class Positions:
    def __init__(self, context: Context, known: Iterable[tuple[Term, Term, Term]] = ()) -> None:
        """`known` has positions that are the first of their maxima, as `Orders.leaders` gives."""
        self.context = context
        """The given hypotheses, and that each position is one of its range's."""
        rename = assign((A, B), (_I, _J))
        self._found = [_Position(at, rename(guard), rename(beats)) for at, guard, beats in known]
        self._named: dict[Term, Term] = {}
        self._count = 0

    def named(self, term: Term) -> Term:
        """An equal term wherever `context` then holds."""
        if not term.height:
            return term
        if term not in self._named:
            new = term if term.op == "opaque" else rebuild(term, tuple(map(self.named, term.args)))
            if new.op == "top" and _is_closed(new) and self._count < _MOST_MAXIMA:
                self._count += 1
                found = self._maximum(new)
                new = new if found is None else found
            elif new.op == "exists" and _is_closed(new) and self._has_witness(new):
                new = all_of()
            self._named[term] = new
        return self._named[term]

    def _has_witness(self, claim: Term) -> bool:
        body = substitute(claim.args[0], {claim.data[0]: _I})
        return len(claim.data) == 1 and self._is_occupied(body)

    def _maximum(self, top: Term) -> Term | None:
        variables, (guard, body) = opened(top)
        try:
            items = maxima.flattened(Normaliser(self.context, {}), Range(variables, guard, body))
        except (Split, TooLarge):
            return None
        items = [item for item in items if not self.context.proves(not_(item.guard))]
        fillers = [item.body for item in items if item.body.op == "const"]
        items = [item for item in items if item.body.op != "const"]
        if any(len(item.variables) != 1 for item in items):
            return None
        items = [self._tidied(item.put({item.variables[0]: _I}, (_I,))) for item in items]
        item = self._main(items, fillers)
        if item is None:
            return None
        other = item.put({_I: _J}, (_J,))
        both = self.context.assume(on_integers(item.guard), on_integers(other.guard))
        new = _Position(
            fresh("position"), item.guard, plainer(both, reals.lt(other.body, item.body))
        )
        before, known = self.context, list(self._found)
        self.context = tried = before.assume(on_integers(new.has(new.at)))
        at = next((old.at for old in known[::-1] if self._is_same(new, old)), new.at)
        if at is new.at:
            self._found.append(new)
        elif self.context is tried:
            self.context = before
        return self.named(substitute(item.body, {_I: at}))

    def _tidied(self, item: Range) -> Range:
        inner = self.context.assume(on_integers(item.guard))
        body = tidy(inner, item.body) if is_defined(inner, item.body) else None
        guard = plainer(self.context, item.guard)
        return Range(item.variables, guard, item.body if body is None else body)

    def _main(self, items: list[Range], fillers: list[Term]) -> Range | None:
        """One range with the same maximum, which is shown to have an item.

        Side conditions: no two ranges share a position, and no item is below a constant filler.
        """
        fillers = fillers + [item.body for item in items if item.body.op == "const"]
        moving = [item for item in items if item.body.op != "const"]
        shared = (all_of(a.guard, b.guard) for a, b in itertools.combinations(moving, 2))
        if not moving or not self.context.proves(not_(any_of(*shared))):
            return None
        guard, body = any_of(*(item.guard for item in moving)), moving[0].body
        for item in moving[1:]:
            body = ite(item.guard, item.body, body)
        inner = self.context.assume(on_integers(guard))
        if all(at_least(inner, body, c) for c in fillers):
            return Range((_I,), guard, body) if self._is_occupied(guard) else None
        return None

    def _is_occupied(self, guard: Term) -> bool:
        """It is tried at the known positions, and at more of its first few than they can be."""
        bounds = filter(None, (binders.bounds_on(_I, c) for c in conjuncts(guard)))
        starts = [start for lower, _ in bounds for start in lower][:1]
        near = [start + n for start in starts for n in range(len(self._found) + 1)]
        known = [old.at for old in self._found[::-1]]
        if not on_data(guard):
            ways = (substitute(guard, {_I: i}) for i in (*near, *known))
            return self.context.proves(any_of(*ways), hard=True)
        ways = (self.named(substitute(guard, {_I: i})) for i in (*known, *starts))
        return any(self._shows(way) for way in ways)

    def _shows(self, goal: Term) -> bool:
        return self.context.proves(throughout(self.context, goal))

    def _is_same(self, new: _Position, old: _Position) -> bool:
        facts = all_of(new.has(new.at), old.has(old.at), new.against(old.at), old.against(new.at))
        if (named := self.named(facts)) is not facts:  # of blocks, each with a maximum of its own
            facts = plainer(self.context, named)
        return self.context.assume(facts).proves(eq(new.at, old.at))
