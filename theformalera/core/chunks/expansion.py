"""Multiplies a term out into a sum of products. That equals the term wherever it is usable."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import reduce

from theformalera.core.algebra import polynomials as polys
from theformalera.core.algebra.normal import tidy
from theformalera.core.chunks import factors, products
from theformalera.core.chunks.factors import Axis
from theformalera.core.chunks.products import ONE, Product, Refused, Sum
from theformalera.core.chunks.tidying import Fold, Tidier
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, reals
from theformalera.core.terms.core import Index, Sort, Term, fresh
from theformalera.core.terms.logic import conjuncts, not_
from theformalera.core.terms.rewrite import opened, rebuild

State = Callable[[Index], Sum]
"""What a recurrence is taken to hold, at a lane."""
_HIGHEST_POWER = 4


class Expansion:
    def __init__(
        self,
        context: Context,
        times: frozenset[Axis],
        states: Mapping[str, State],
        fold: Fold | None = None,
    ) -> None:
        self.context, self.times, self.states = context, times, states
        self.tidy = Tidier(context, fold)
        self._known: dict[Term, Sum] = {}

    def __call__(self, term: Term) -> Sum:
        if term not in self._known:
            self._known[term] = self._expanded(term)
        return self._known[term]

    def _expanded(self, term: Term) -> Sum:
        match term.op:
            case "const":
                return products.scaled(ONE, term.data)
            case "add":
                return tuple(p for part in term.args for p in self(part))
            case "mul":
                return reduce(products.times, map(self, term.args))
            case "ite" if is_plain(term.args[0]):
                return self._either(term, self)
            case "sum" if is_plain(term.args[0]):
                return self._summed(term)
            case "app" if all(map(is_plain, term.args)):
                return self._entry(rebuild(term, tuple(map(self.context.simplify, term.args))))
            case "fold":
                return self._recurrence(term)
            case "exp" if (found := self._decays(term.args[0])) is not None:
                return found
        if binders.PREVIOUS in term.names or not term.names.isdisjoint(self.states):
            raise Refused  # as a function of its indices alone, it would hide the state
        normal = tidy(self.context, term)
        return products.of(factors.opaque(term)) if normal is None else self._atoms(normal)

    def _entry(self, term: Term) -> Sum:
        return self.states[term.data](term.args) if term.data in self.states else products.of(term)

    def _recurrence(self, term: Term) -> Sum:
        raise Refused

    def _either(self, term: Term, expand: Callable[[Term], Sum]) -> Sum:
        condition = self.context.simplify(term.args[0])
        sides = zip((condition, not_(condition)), term.args[1:], strict=True)
        taken = ((c, side) for c, side in sides if not self.context.plainly(not_(c)))
        return tuple(p for c, side in taken for p in products.given(expand(side), c))

    def _summed(self, term: Term) -> Sum:
        """A variable takes the bounds that its guard gives it, by which indices simplify."""
        variables = tuple(fresh("j", *_span(v, term.args[0])) for v in term.data)
        guard, body = opened(term, variables)[1]
        items = products.given(self(body), self.context.simplify(guard))
        for v in (v for v in variables if v.op == "var"):
            items = products.summed(items, v)
        return self.tidy(items)

    def _decays(self, exponent: Term) -> Sum | None:
        pairs = [factors.decays(p, self.times) for p in self(exponent)]
        found = [end for pair in pairs if pair for end in pair]
        if None in pairs:
            return None
        plain = (rebuild(f, tuple(map(self.context.simplify, f.args))) for f in found)
        return products.of(*products.cancelled(plain))

    def _atoms(self, normal: Term) -> Sum:
        if normal.op == "ite" and is_plain(normal.args[0]):
            return self._either(normal, self._atoms)
        return tuple(
            p
            for monomial, c in polys.poly_of(normal).items()
            for p in reduce(
                products.times, (self._power(*f) for f in monomial), self(reals.const(c))
            )
        )

    def _power(self, atom: Term, exponent: polys.Exponent) -> Sum:
        if atom.names <= {"real"} and all(v.sort is Sort.REAL for v in atom.free):
            return (Product(constants=((atom, exponent),)),)
        if atom.op in ("app", "sum") and exponent in range(1, _HIGHEST_POWER + 1):
            parts = atom.args if atom.op == "app" else atom.args[:1]
            if all(map(is_plain, parts)):
                return reduce(products.times, [self(atom)] * int(exponent))
        if atom.op == "exp":
            found = self._decays(reals.mul(reals.const(Fraction(exponent)), atom.args[0]))
            if found is not None:
                return found
        return products.of(factors.opaque(reals.power(atom, exponent)))


def is_plain(term: Term) -> bool:
    """Whether an integer or a condition is one of integers alone, with no quantifier."""
    return "real" not in term.names and not term.height


def _span(variable: Term, guard: Term) -> tuple[float, float]:
    bounds = [pair for c in conjuncts(guard) if (pair := binders.bounds_on(variable, c))]
    lo = max((end.lo for pair in bounds for end in pair[0]), default=variable.lo)
    hi = min((end.hi for pair in bounds for end in pair[1]), default=variable.hi)
    return lo, max(lo, hi)
