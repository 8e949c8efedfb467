"""Shows that two real terms are equal, by showing that their difference's normal form is 0."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction

from theformalera.prover.algebra import folds, maxima, sums
from theformalera.prover.algebra import polynomials as polys
from theformalera.prover.algebra.cases import data_choice, outside_binders, written_out
from theformalera.prover.algebra.normal import Normaliser, Split, is_running
from theformalera.prover.algebra.polynomials import Monomial, Poly, to_term
from theformalera.solver.context import Context
from theformalera.terms import reals, values
from theformalera.terms.core import Sort, Term, subterms
from theformalera.terms.logic import FALSE, TRUE, all_of, any_of, ite, not_, same
from theformalera.terms.rewrite import replacing
from theformalera.terms.values import Value

_MOST_STEPS = 1500
_MOST_LEADS = 6


class Comparison:
    """One attempt to prove values equal. Every method answers True only with a proof."""

    def __init__(self) -> None:
        self.approximations: dict[str, None] = {}
        self.leads: dict[Term, None] = {}
        """Conditions under which parts that look as if they should be equal may not be."""
        self._steps = 0
        self._guessing = False
        """Two atoms are being compared on the off chance, which is not worth the solver's time."""
        self._known: dict[tuple[Normaliser, Term, bool], bool] = {}

    def in_each_case(self, normaliser: Normaliser, attempt: Callable[[Normaliser], bool]) -> bool:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            return False
        try:
            return attempt(normaliser)
        except Split as split:
            return self.on_both_sides(normaliser, split.condition, attempt)
        except polys.TooLarge:
            return False

    def on_both_sides(
        self, normaliser: Normaliser, condition: Term, attempt: Callable[[Normaliser], bool]
    ) -> bool:
        sides = (normaliser.within(side) for side in (condition, not_(condition)))
        return all(
            side.context is not normaliser.context and self.in_each_case(side, attempt)
            for side in sides
        )

    def equal(self, normaliser: Normaliser, a: Term, b: Term) -> bool:
        difference = reals.sub(a, b)
        key = normaliser, difference, self._guessing
        if key not in self._known:
            self._known[key] = difference is reals.ZERO or self.in_each_case(
                normaliser, lambda inner: self._vanishes(inner, inner.normal(difference))
            )
        return self._known[key]

    @contextmanager
    def guessing(self, guessing: bool) -> Iterator[None]:
        saved, self._guessing = self._guessing, guessing
        try:
            yield
        finally:
            self._guessing = saved

    def suspect(self, normaliser: Normaliser, condition: Term) -> None:
        if len(self.leads) < _MOST_LEADS:
            self.leads[all_of(normaliser.context.formula, condition)] = None

    def _vanishes(self, normaliser: Normaliser, poly: Poly) -> bool:
        if not poly or not polys.cleared(poly):
            return True
        poly = self._merged(normaliser, poly)
        if not poly or self._sums_cancel(normaliser, poly):
            return True
        flat = polys.cleared(poly)
        if not flat or self._exponents_cancel(normaliser, flat):
            return True
        term = to_term(poly)
        if (regrouped := sums.regrouped(normaliser, poly)) is not poly:
            return self._vanishes(normaliser, regrouped)
        if parts := sums.as_difference(normaliser, outside_binders(term)):
            return self.equal(normaliser, replacing(parts)(term), reals.ZERO)
        if data_choice(term) is None and self._logarithms_cancel(normaliser, poly):
            return True
        unrolled = written_out(normaliser, term)
        if unrolled is not term:
            return self.equal(normaliser, unrolled, reals.ZERO)
        choice = data_choice(term)
        if choice is None and normaliser.knows_data:  # a branch on data may have ordered a maximum
            choice = data_choice(term, running=True)
        if choice is not None:
            condition, atom, a, b = choice
            condition = normaliser.condition(condition)
            sides = ((condition, a), (not_(condition), b))
            return all(
                self.equal(normaliser.within(c), replacing({atom: x})(term), reals.ZERO)
                for c, x in sides
            )
        if self._guessing and any(atom.op != "real" for atom in polys.atoms(flat)):
            return False
        kinds = {t.op for t in outside_binders(term)}
        simple = len(flat) <= 16 and ("sum" not in kinds or normaliser.knows_data)
        goal = reals.is_zero(to_term(flat)) if simple else FALSE
        if normaliser.context.proves(goal, hard=True):
            return True
        self.suspect(normaliser, not_(goal) if term.height == 0 else TRUE)
        return False

    def _merged(self, normaliser: Normaliser, poly: Poly) -> Poly:
        """Replace each atom by an earlier one that is provably equal to it, or to its negation."""
        kept: list[Term] = []
        for atom in polys.atoms(poly):
            whole = all(e.denominator == 1 for m in poly for a, e in m if a is atom)
            for other in kept:
                with self.guessing(
                    atom.op in ("exp", "log", "add", "larger") and not is_running(atom)
                ):
                    sign = self.same_atom(normaliser, atom, other, whole)
                if sign:
                    poly = polys.add(
                        polys.product(
                            c * Fraction(sign) ** int(dict(m).get(atom, 0)),
                            [(other if a is atom else a, e) for a, e in m],
                        )
                        for m, c in poly.items()
                    )
                    break
            else:
                kept.append(atom)
        return poly

    def same_atom(self, normaliser: Normaliser, a: Term, b: Term, may_negate: bool) -> int:
        """1 if the atoms are equal, -1 if they are opposite, and 0 if neither is shown."""
        if (
            is_running(a)
            and a.op in ("top", "larger")
            and b.op in ("top", "larger")
            or (a.op == "larger" and b.op == "top")
        ):
            return maxima.same_maximum(self, normaliser, a, b)
        if a.op != b.op:
            return 0
        if a.op in ("app", "real"):
            return a.data == b.data and self._same_integers(normaliser, a, b)
        if a.op == "fold":
            return folds.in_lock_step(self, normaliser, a, b)
        if a.op == "sum":
            return _tensors(a) == _tensors(b) and self._total_is_zero(
                normaliser, [(a, Fraction(1)), (b, Fraction(-1))]
            )
        if _tensors(a) != _tensors(b):
            return 0
        if a.op not in ("larger", "ite") and (data_choice(a) or data_choice(b)):
            return 0  # they are compared after the split
        if a.op in ("exp", "log", "fn"):
            return a.data == b.data and self.equal(normaliser, a.args[0], b.args[0])
        if a.op in ("add", "mul", "pow", "larger", "ite"):
            if a.op in ("larger", "ite") and self._same_branches(normaliser, a, b):
                return 1
            if a.op in ("add", "mul", "pow") and self.equal(normaliser, a, b):
                return 1
            return -(a.op == "add" and may_negate and self.equal(normaliser, a, reals.neg(b)))
        return 0

    def _same_branches(self, normaliser: Normaliser, a: Term, b: Term) -> bool:
        """Whether two maxima of a pair are of the same pair. Conditionals are left to a split."""
        orders = (b.args[1::2], b.args[:0:-2]) if a.op == "larger" and not is_running(b) else ()
        return any(
            all(self.equal(normaliser, x, y) for x, y in zip(a.args[1::2], o, strict=True))
            for o in orders
        )

    def _same_integers(self, normaliser: Normaliser, a: Term, b: Term) -> bool:
        x, y = a.args[0] if a.args else a, b.args[0] if b.args else b
        if a.op == "real" and x.op == y.op == "floor":
            return self.equal(normaliser, x.args[0], y.args[0])
        goal = same(a.args, b.args)
        if goal is FALSE or normaliser.context.plainly(not_(goal)):
            return False
        if normaliser.context.proves(goal, hard=not normaliser.context.proves(not_(goal))):
            return True
        self.suspect(normaliser, not_(goal))
        return False

    def _sums_cancel(self, normaliser: Normaliser, poly: Poly) -> bool:
        """Whether the polynomial is a combination of sums in which each cofactor's add up to 0."""
        shared = tuple(f for f in polys.common_factor(poly, lambda a: a.op == "sum") if f[1] > 0)
        for candidate in (poly, polys.divided(poly, shared)) if shared else (poly,):
            groups: dict[Monomial, list[tuple[Term, Fraction]]] = {}
            for monomial, c in candidate.items():
                linear = [a for a, e in monomial if a.op == "sum" and e == 1]
                if len(linear) != 1:
                    break
                groups.setdefault(tuple(f for f in monomial if f[0] is not linear[0]), []).append(
                    (linear[0], c)
                )
            else:
                return all(self._total_is_zero(normaliser, group) for group in groups.values())
        return False

    def _total_is_zero(self, normaliser: Normaliser, group: list[tuple[Term, Fraction]]) -> bool:
        """Sums over as many variables cancel if their terms do, point by point."""
        group = sorted(group, key=lambda pair: len(pair[0].data))
        for count, members in itertools.groupby(group, key=lambda pair: len(pair[0].data)):
            ranges = [(sums.open_range(normaliser, atom), c) for atom, c in members]
            parts = [ite(r.guard, reals.mul(reals.const(c), r.body), reals.ZERO) for r, c in ranges]
            inner = normaliser.within(any_of(*(r.guard for r, _ in ranges)), count)
            with self.guessing(False):
                if not self.equal(inner, reals.add(*parts), reals.ZERO):
                    return False
        return True

    def _logarithms_cancel(self, normaliser: Normaliser, poly: Poly) -> bool:
        """A combination of logarithms is 0 if its exponential is 1."""
        bare = polys.divided(
            poly, polys.common_factor(poly, lambda a: a.op not in ("log", "const"))
        )
        logs = [m for m in bare if any(a.op == "log" and a.args[0].op != "const" for a, _ in m)]
        if len(logs) < 2 or any(len(m) > 1 or m[0][1] != 1 for m in logs):
            return False
        scaled = polys.scale(bare, 1 / bare[logs[0]])
        return self.equal(normaliser, reals.exp(to_term(scaled)), reals.ONE)

    def _exponents_cancel(self, normaliser: Normaliser, poly: Poly) -> bool:
        """Compare whole exponents, for `exp(a) * exp(b)` against `exp(c)` where `a + b == c`."""
        groups: dict[Monomial, list[tuple[Term, Fraction]]] = {}
        for monomial, c in poly.items():
            exponent = polys.add(
                polys.scale(polys.poly_of(a.args[0]), e) for a, e in monomial if a.op == "exp"
            )
            groups.setdefault(tuple(f for f in monomial if f[0].op != "exp"), []).append(
                (to_term(exponent), c)
            )
        if any(sum(c for _, c in group) for group in groups.values()):
            return False
        for group in groups.values():
            while group:
                power, c = group.pop()
                match = next(
                    (p for p in group if p[1] == -c and self.equal(normaliser, p[0], power)),
                    None,
                )
                if match is None:
                    return False
                group.remove(match)
        return True


def _tensors(term: Term) -> frozenset[str]:
    """The real tensors that a term reads. Equal atoms mostly read the same ones."""
    return frozenset(t.data for t in subterms(term) if t.op == "app" and t.sort is Sort.REAL)


def equal(context: Context, a: Term, b: Term) -> bool:
    """Whether two real terms are equal wherever the hypotheses hold and both are defined."""
    comparison = Comparison()
    exact = comparison.equal(Normaliser(context, comparison.approximations), a, b)
    return exact and not comparison.approximations


def equal_values(context: Context, a: Value, b: Value) -> bool:
    """Whether two values are both finite, and the same."""
    usable = context.proves(not_(any_of(a.unusable, b.unusable)), hard=True)
    return usable and equal(context, values.to_real(a).term, values.to_real(b).term)
