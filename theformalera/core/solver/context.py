"""Hypotheses, and what follows from them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import cached_property

from theformalera.core.solver import attempts, backend, intervals, propagation, samples
from theformalera.core.solver.axioms import Axiom
from theformalera.core.solver.facts import is_count
from theformalera.core.solver.ground import Ground
from theformalera.core.solver.multiples import Multiples, multiples
from theformalera.core.terms import binders, ints
from theformalera.core.terms.core import BINDERS, Sort, Term, subterms
from theformalera.core.terms.logic import FALSE, TRUE, all_of, below, conjuncts, le, lt, not_, truth
from theformalera.core.terms.remainders import (
    as_quotient,
    as_remainder,
    congruent,
    recombined,
    shared_factors,
    without_division,
)
from theformalera.core.terms.rewrite import rebuild, substitution
from theformalera.core.terms.words import Words, has_hash, is_word

_MOST_DIGITS = 8
_PER_TERM = 200
"""What writing out a term costs, in Z3's units."""


class TooHard(Exception):
    """The work that a meter allows has been done."""


def give_up() -> None:
    """An alarm for a `Meter`."""
    raise TooHard


class Meter:
    """Adds up a proof's work in Z3's units, and calls back at set totals. It reads no clock."""

    def __init__(
        self,
        alarms: Iterable[tuple[int, Callable[[], None]]] = (),
        patience: float = math.inf,
        steps: int = 1500,
    ) -> None:
        self.steps = steps
        """How many cases one comparison of values may look at."""
        self._alarms, self._spent = list(alarms), 0
        self._first = next(iter(self._alarms), (0, give_up))
        self.patience = patience
        """How much more work may be spent in vain. After that the solver is not asked."""
        self.unrefuted: list[set[Term]] = []
        """The conjunctions on which work was spent in vain. Less of one is not worth trying."""

    def spend(self, work: int) -> None:
        self._spent += work
        self.expect(0)

    def expect(self, work: int) -> None:
        """Call back now for the totals that this much more would reach."""
        while self._alarms and self._alarms[0][0] <= self._spent + work:
            self._alarms.pop(0)[1]()

    def foresee(self) -> None:
        """Long work lies ahead that is not the solver's, so take the first pause now."""
        if self._first in self._alarms and self._first[1] is not give_up:
            self._alarms.pop(0)[1]()


def _has_witnesses(term: Term) -> bool:
    """Whether a hard query learns much by looking inside: a maximum, a rank, a claim or a count."""
    return term.op in ("top", "nth", "exists") or is_count(term)


class Context:
    """A set of hypotheses. Every answer is sound: "no" and None only mean "not shown"."""

    def __init__(
        self, facts: Iterable[Term] = (), axioms: Iterable[Axiom] = (), meter: Meter | None = None
    ) -> None:
        self._meter = meter or Meter()
        self.facts = dict.fromkeys(c for fact in facts for c in conjuncts(fact))
        self.axioms = list(axioms)
        self._bounds = [f.args[0] for f in self.facts if f.op == "ge"]
        self._bounds += [p for f in self.facts if f.op == "eq" for p in (f.args[0], -f.args[0])]
        self._parent: Context | None = None
        self._newest = TRUE
        self._children: dict[Term, Context] = {}
        self._answers: dict[Term, bool] = {}
        self._hard_failures: set[Term] = set()
        self._simplified: dict[Term, Term] = {}

    def assume(self, *facts: Term) -> Context:
        new = all_of(*(c for fact in facts for c in conjuncts(fact) if c not in self.facts))
        if new is TRUE:
            return self
        if new not in self._children:
            child = self._children[new] = Context((*self.facts, new), (), self._meter)
            child._parent, child._newest, child.axioms = self, new, self.axioms
        return self._children[new]

    def apart(self) -> Context:
        """The same hypotheses, to which `define` adds without adding to these."""
        return Context(self.facts, self.axioms, self._meter)

    def define(self, axioms: Iterable[Axiom]) -> None:
        """Add facts about new functions, for every context that shares this one's root."""
        self.axioms.extend(axioms)

    @property
    def most_steps(self) -> int:
        return self._meter.steps

    def foresee(self) -> None:
        self._meter.foresee()

    @property
    def formula(self) -> Term:
        return all_of(*self.facts)

    def plainly(self, goal: Term) -> bool:
        """Whether the goal follows without a solver."""
        if goal is TRUE or goal in self.facts or FALSE in self.facts:
            return True
        context: Context | None = self
        while context is not None:
            if context._answers.get(goal):
                return True
            context = context._parent
        if goal.op in ("and", "or"):
            return (all if goal.op == "and" else any)(map(self.plainly, goal.args))
        if goal.op == "ge":
            if intervals.follows(goal.args[0].poly, self._bounds):
                return True
            stronger = without_division(goal.args[0])
            return stronger is not None and self.plainly(le(0, stronger))
        if goal.op == "eq":
            return all(
                intervals.follows(p.poly, self._bounds) for p in (goal.args[0], -goal.args[0])
            )
        if goal.op == "not" and goal.args[0].op == "eq":
            p = goal.args[0].args[0]
            return any(intervals.follows(q.poly, self._bounds) for q in (p - 1, -p - 1))
        return False

    def proves(self, goal: Term, hard: bool = False) -> bool:
        """Whether the goal follows. `hard` spends more, on a goal that a proof cannot lack."""
        known = self._answers.get(goal)
        if known is None:
            if goal.op == "and":
                rest = all_of(*(part for part in goal.args if not self.plainly(part)))
                if rest is not goal:
                    return self.proves(rest, hard)
            known = self._answers[goal] = self.plainly(goal) or self._follows(goal, False)
        if hard and not known and goal not in self._hard_failures:
            known = self._answers[goal] = self._follows(goal, True)
            self._hard_failures.add(goal)
        return known

    @cached_property
    def _multiples(self) -> Multiples:
        return multiples(tuple(f for f in self.facts if f.op == "eq"))

    @cached_property
    def _spelled(self) -> Context:
        """The same hypotheses, with each multiple written as a product."""
        context = Context(map(self._multiples.spelled, self.facts), (), self._meter)
        context.axioms = self.axioms
        return context

    def _at_its_worst(self, goal: Term) -> bool:
        """Whether a bound on a flat index is plain once each digit is as large as it can be.

        Side condition for raising a digit: its weight in the goal is never positive.
        """
        slack = goal.args[0] if goal.op == "ge" else ints.ZERO
        if all(len(monomial) < 2 for monomial in slack.poly):
            return False
        for _ in range(_MOST_DIGITS):
            if (lower := self._with_a_digit_raised(slack)) is None:
                break
            if self.plainly(le(0, slack := lower)):
                return True
        return False

    def _with_a_digit_raised(self, slack: Term) -> Term | None:
        for atom in sorted(slack.args if slack.op == "poly" else (), key=lambda t: -t.id):
            weight, rest = ints.split(slack, atom)
            if weight.hi > 0 or atom.lo != 0 or atom in weight.args or atom is weight:
                continue
            if atom.op in ("div", "mod") and (d := atom.args[1]).lo > 0:
                if atom.op == "mod":
                    return rest + weight * (d - 1)
                if (times := ints.exact_quotient(weight, d)) is not None:
                    return rest + times * atom.args[0]
            if atom.op == "var":
                pairs = filter(
                    None, (binders.bounds_on(atom, f) for f in self.facts if atom in f.free)
                )
                if ends := [end for _, upper in pairs for end in upper if end.free <= slack.free]:
                    return rest + weight * min(ends, key=lambda end: len(end.free))
        return None

    def _follows(self, goal: Term, hard: bool) -> bool:
        if not hard and all(map(self._at_its_worst, conjuncts(goal))):
            return True
        if self._multiples.bear_on(goal) and self._spelled.proves(
            self._multiples.spelled(goal), hard
        ):
            return True
        return self._refutes(not_(goal), hard)

    @cached_property
    def _samples(self) -> samples.Column | None:
        # A quantified fact about reals cannot be sampled, and seldom bears on an easy goal.
        usable = [f for f in self.facts if "real" not in f.names or samples.column(f) is not None]
        return samples.satisfying(usable, samples.EVERY)

    def _may_sample(self, formula: Term, hard: bool) -> bool:
        """Whether samples see all that the solver would. It looks into sums only when `hard`."""
        deep = [f for f in (*self.facts, formula) if f.height and "real" in f.names]
        if not deep or not (hard or formula is TRUE):
            return True
        known_signs = any(axiom.patterns[0].sort is Sort.REAL for axiom in self.axioms)
        return not known_signs and not any(map(_has_witnesses, subterms(*deep)))

    def _refutes(self, formula: Term, hard: bool) -> bool:
        asked = {*self.facts, *conjuncts(formula)}
        if self._meter.patience < 0:
            return False
        if not hard and any(map(asked.issubset, self._meter.unrefuted)):
            return False
        sampled = (
            samples.satisfying([formula], self._samples)
            if self._may_sample(formula, hard)
            else None
        )
        if sampled is not None and not self.axioms:
            return False
        ground = Ground((*self.facts, formula), self.axioms, hard)
        if samples.satisfying(ground.instances, sampled) is not None:
            return False
        # What follows from the formula itself may be used against it.
        if Context(propagation.consequences(ground.formulas)).plainly(not_(formula)):
            return True
        before = backend.spent()
        refuted = attempts.refute(ground, hard, self._meter.expect)
        work = _PER_TERM * len(ground.terms) + backend.spent() - before
        self._meter.spend(work)
        if not refuted:
            self._meter.patience -= work
            self._meter.unrefuted.append(asked)
        return refuted

    def decide(self, condition: Term) -> bool | None:
        if self.plainly(condition):
            return True
        if self.plainly(not_(condition)):
            return False
        return True if self.proves(condition) else False if self.proves(not_(condition)) else None

    def simplify(self, term: Term) -> Term:
        """Return an integer or boolean term that is equal wherever the hypotheses hold."""
        if not term.args or term.sort is Sort.REAL or term.op in (*BINDERS, "size"):
            return term
        result = self._simplified.get(term)
        if result is None:
            result = self._simplified[term] = self._simplify(term)
            self._simplified[result] = result
        return result

    def _simplify(self, term: Term) -> Term:
        if self._parent and term.sort is Sort.BOOL:
            # After a split on a condition, it need not be worked out again.
            earlier = self._parent._simplified.get(term, term)
            if earlier in self.facts or not_(earlier) in self.facts:
                return truth(earlier in self.facts)
        if self._parent and term.op in ("div", "mod", "bitxor"):
            # Facts about other variables, or about the value of a hash, will hardly help.
            bearing = (f for f in conjuncts(self._newest) if not f.free.isdisjoint(term.free))
            if all(f.op != "or" and has_hash(f) for f in bearing):
                return self._parent.simplify(term)
        if term.op == "ite" and (choice := self.decide(self.simplify(term.args[0]))) is not None:
            return self.simplify(term.args[1 if choice else 2])
        new = rebuild(term, tuple(map(self.simplify, term.args)))
        if new.op != term.op and new is not term:
            return self.simplify(new)
        if is_word(new):
            known = self._with_constants(new)
            return self._words.form(new) if known is new else self.simplify(known)
        if new.op == "poly":
            return recombined(as_quotient(new))
        if new.op in ("min", "max"):
            a, b = new.args
            rounded = any(atom.op == "floor" for monomial in (a - b).poly for atom in monomial)
            for small, large in ((a, b), (b, a)):
                if self.proves(not_(lt(large, small)), hard=rounded):
                    return small if new.op == "min" else large
        if new.op in ("div", "mod"):
            return self._division(new)
        if new.sort is Sort.BOOL and new.op not in ("and", "or"):
            return TRUE if self.plainly(new) else FALSE if self.plainly(not_(new)) else new
        return new

    @cached_property
    def _with_constants(self) -> Callable[[Term], Term]:
        """Puts in each variable that has one value. No solver sees that through a hash."""
        zeros = (f.args[0] for f in self.facts if f.op == "eq" and len(f.free) == 1)
        pairs = ((v, v - zero) for zero in zeros for v in zero.free if v.sort is Sort.INT)
        return substitution({v: value for v, value in pairs if value.op == "const"})

    @cached_property
    def _words(self) -> Words:
        return Words(lambda term, size: self.proves(below(term, size)))

    def _division(self, term: Term) -> Term:
        """Simplify a quotient or a remainder whose operands are simple already."""
        a, d = term.args
        if (shorter := as_remainder(a)) is not a and congruent(shorter, d) is shorter:
            return self.simplify(rebuild(term, (shorter, d)))
        q, r = ints.split(a, d)
        if term.op == "mod" and (simpler := congruent(r, d)) is not r:
            return self.simplify(simpler % d)
        for shift in (0, 1) if r.lo < 0 else (0,):
            # Only a hard query knows the range of a position that data chose.
            if self.proves(below(r + shift * d, d), hard=bool(r.height)):
                return q - shift if term.op == "div" else r + shift * d
        if (
            term.op == "div"
            and min(term.lo, d.lo) > 0
            and self.plainly(lt(a - d, d * int(term.lo)))
        ):
            return ints.const(int(term.lo))
        for g, rest in shared_factors(a, d):
            x, y = ints.split(a, g)
            if (self.plainly if g.op == "const" else self.proves)(below(y, g)):
                return self.simplify(x // rest if term.op == "div" else x % rest * g + y)
        if (whole := self._multiples.spelled(d)) is not d:
            other = self.simplify(rebuild(term, (self._multiples.spelled(a), whole)))
            if not any(t.op in ("div", "mod") and t.args[1] is whole for t in subterms(other)):
                return other
        return term
