"""The normal form of a real term under hypotheses.

It equals the term wherever the hypotheses hold and every division, root and logarithm that the
term reaches is defined, which `terms.values` guarantees of a usable value.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from theformalera.core.algebra import polynomials as polys
from theformalera.core.algebra import softplus
from theformalera.core.algebra.polynomials import Poly, to_term
from theformalera.core.solver.context import Context
from theformalera.core.terms import reals
from theformalera.core.terms.core import BINDERS, Index, Sort, Term, subterms, var
from theformalera.core.terms.logic import ite, not_
from theformalera.core.terms.rewrite import rebuild

_MANY_FORMS = 1000
_ODD, _EVEN = ("erf", "sin", "atan", "asin"), ("cos",)


class Split(Exception):
    """A term has no normal form until this condition is decided."""

    def __init__(self, condition: Term) -> None:
        super().__init__(condition)
        self.condition = condition


class Normaliser:
    def __init__(
        self,
        context: Context,
        notes: dict[str, None],
        depth: int = 0,
        summed: frozenset[Term] = frozenset(),
        by_prefixes: bool = False,
    ) -> None:
        self.context, self.notes = context, notes
        self.by_prefixes = by_prefixes
        """Sums in exponents are written as differences of running totals."""
        self.depth = depth
        """How many bound variables have been opened. Naming them by it lets queries repeat."""
        self.summed = summed
        """The variables of the enclosing sums that are being normalised."""
        self._forms: dict[Term, Poly] = {}
        self._children: dict[tuple[Context, int, bool], Normaliser] = {}

    def variables(self, count: int, start: int = 0) -> Index:
        return tuple(var(f"summed.{self.depth + start + n}") for n in range(count))

    def within(self, fact: Term, count: int = 0, summing: bool = False) -> Normaliser:
        """Assume a fact about the next `count` variables."""
        key = self.context.assume(fact), count, summing
        if key not in self._children:
            summed = self.summed | set(self.variables(count if summing else 0))
            self._children[key] = Normaliser(
                key[0], self.notes, self.depth + count, summed, self.by_prefixes
            )
        return self._children[key]

    @cached_property
    def knows_data(self) -> bool:
        return any(fact.op != "exists" and on_data(fact) for fact in self.context.facts)

    def condition(self, term: Term) -> Term:
        """Put the reals and integers inside a boolean or integer term in normal form."""
        return self.context.simplify(self._inside(term))

    def _inside(self, term: Term) -> Term:
        if "real" not in term.names or term.op in BINDERS:
            return term
        if term.op == "pos":
            return self._by_squares(_is_positive(self.normal(term.args[0])))
        args = (self.term(a) if a.sort is Sort.REAL else self._inside(a) for a in term.args)
        return self._by_squares(rebuild(term, tuple(args)))

    def _by_squares(self, condition: Term) -> Term:
        from theformalera.core.algebra import variance  # which normalises through this class

        return variance.settled(self, condition)

    def decide(self, condition: Term) -> bool | None:
        """Decide a normal condition. One on integers that stays open must be split on."""
        condition = self._by_squares(condition)
        if on_data(condition) and not self.knows_data and condition.op in ("pos", "zero", "not"):
            return None
        choice = self.context.decide(condition)
        if choice is None and (open_part := self._open_part(condition)) is not None:
            raise Split(open_part)
        return choice

    def _open_part(self, condition: Term) -> Term | None:
        if not on_data(condition):
            return condition
        for part in condition.args if condition.op in ("and", "or") else ():
            if not on_data(part) and self.context.decide(part) is None:
                return part
        return None

    def term(self, term: Term) -> Term:
        return to_term(self.normal(term))

    def normal(self, term: Term) -> Poly:
        form = self._forms.get(term)
        if form is None:
            form = self._forms[term] = self._normal(term)
            if len(self._forms) == _MANY_FORMS:
                self.context.foresee()
        return form

    def is_positive(self, atom: Term) -> bool:
        if reals.signs_of(atom) == {1}:
            return True
        return atom.op == "real" and self.context.proves(reals.positive(atom))

    def _normal(self, term: Term) -> Poly:
        # A running maximum mostly cancels, so it and the rest are looked into only if they stay.
        opaque = term.op not in _FORMS or (term.op == "larger" and is_running(term))
        return polys.atom(term) if opaque else _FORMS[term.op](self, term)

    def _added(self, term: Term) -> Poly:
        from theformalera.core.algebra import sums  # which normalises bodies through this class

        if term.op == "sum":
            return sums.normal_sum(self, term)
        return sums.joined(self, polys.add(map(self.normal, term.args)))

    def _exponential(self, term: Term) -> Poly:
        exponent = self.normal(term.args[0])
        if self.by_prefixes:
            from theformalera.core.algebra import prefixes  # which normalises through this class

            exponent = prefixes.as_differences(self, exponent)
        return polys.exp(exponent, self.is_positive)

    def _product(self, factors: Index) -> Poly:
        result = polys.ONE
        # A factor that is 0 spares the others, and any case split that they would need.
        for factor in sorted(factors, key=lambda f: (f.op != "ite", f.height)):
            result = polys.mul(result, self.normal(factor))
            if not result:
                break
        return result

    def _function(self, name: str, operand: Poly) -> Poly:
        # The sign is read from a feature that does not depend on which of two equal atoms is used.
        lead = min(operand, key=lambda m: (len(m), sorted(str(a.data) for a, _ in m)), default=None)
        flip = lead is not None and operand[lead] < 0 and name in _ODD + _EVEN
        if not operand and name in _ODD + _EVEN:
            return polys.constant(name in _EVEN)
        atom = polys.atom(reals.function(name, to_term(polys.scale(operand, -1 if flip else 1))))
        return polys.scale(atom, -1 if flip and name in _ODD else 1)

    def _integer(self, term: Term) -> Poly:
        def of_atom(atom: Term) -> Poly:
            if atom.op == "ite":
                return self._choice(atom.args[0], *map(reals.of_int, atom.args[1:]))
            if atom.op == "floor" and is_whole(atom.args[0]):
                return self.normal(atom.args[0])
            return polys.atom(reals.of_int(atom))

        parts = []
        for monomial, c in term.poly.items():
            part = polys.constant(c)
            for atom in monomial:
                part = polys.mul(part, of_atom(atom))
            parts.append(part)
        return polys.add(parts)

    def _choice(self, raw: Term, a: Term, b: Term) -> Poly:
        condition = self.condition(raw)
        choice = self.decide(condition)
        if choice is not None:
            return self.normal(a if choice else b)
        yes, no = self.normal(a), self.normal(b)
        if yes == no:
            return yes
        smooth = softplus.without_cutoff(self, condition, yes, no)
        return (
            smooth if smooth is not None else polys.atom(ite(condition, to_term(yes), to_term(no)))
        )

    def _larger(self, has_a: Term, a: Term, has_b: Term, b: Term) -> Poly:
        present = [self.decide(self.condition(flag)) for flag in (has_a, has_b)]
        if None in present:
            return self.normal(
                ite(has_a, ite(has_b, reals.maximum(a, b), a), ite(has_b, b, reals.ZERO))
            )
        if not all(present):
            return self.normal(a if present[0] else b if present[1] else reals.ZERO)
        x, y = sorted((self.term(a), self.term(b)), key=lambda t: t.id)
        order = self.decide(wins(x, y)) if x is not y else True
        if order is None and self.decide(wins(y, x)) is False:
            order = True  # on a tie either will do
        if order is None:
            atom = reals.maximum(x, y)
            return polys.atom(atom) if atom.op == "larger" else self.normal(atom)
        return polys.poly_of(x if order else y)


_FORMS: dict[str, Callable[[Normaliser, Term], Poly]] = {
    "const": lambda n, t: polys.constant(t.data),
    "add": Normaliser._added,
    "sum": Normaliser._added,
    "mul": lambda n, t: n._product(t.args),
    "pow": lambda n, t: polys.power(n.normal(t.args[0]), t.data, n.is_positive),
    "exp": Normaliser._exponential,
    "log": lambda n, t: polys.log(n.normal(t.args[0]), n.is_positive),
    "fn": lambda n, t: n._function(t.data, polys.reduced(n.normal(t.args[0]))),
    "app": lambda n, t: polys.atom(rebuild(t, tuple(map(n.condition, t.args)))),
    "real": lambda n, t: n._integer(n.condition(t.args[0])),
    "ite": lambda n, t: n._choice(*t.args),
    "larger": lambda n, t: n._larger(*t.args),
}
"""The normal form of each kind of term."""


def wins(x: Term, y: Term) -> Term:
    """The normal condition `x > y`, for two terms in normal form."""
    return _is_positive(polys.sub(polys.poly_of(x), polys.poly_of(y)))


def _is_positive(poly: Poly) -> Term:
    """`poly > 0`, multiplied by the sums under it. Side condition: each is positive by its form."""
    under = polys.common_factor(poly, lambda a: a.op == "add" and reals.signs_of(a) == {1})
    whole = tuple((a, e) for a, e in under if e < 0 and e.denominator == 1)
    return reals.positive(to_term(polys.divided(poly, whole)))


def on_data(condition: Term) -> bool:
    """Whether a condition compares reals, rather than integers, however those were computed."""
    if condition.op in ("and", "or", "not"):
        return any(map(on_data, condition.args))
    return "real" in condition.names and condition.op not in ("eq", "ge")


def is_running(term: Term) -> bool:
    """Whether a maximum is over a range, rather than over a few values."""
    if term.op in ("larger", "ite", "mul"):
        return any(is_running(arg) for arg in term.args if arg.sort is Sort.REAL)
    return term.op in ("top", "fold", "opaque") or (
        term.op == "app" and term.data.startswith("state#")
    )


def is_total(term: Term) -> bool:
    """Whether each division, root and logarithm in a term is defined by the form of its operand."""

    def is_defined(part: Term) -> bool:
        signs = reals.signs_of(part.args[0])
        if part.op == "log":
            return signs == {1}
        return (part.data > 0 or 0 not in signs) and (part.data.denominator == 1 or -1 not in signs)

    return all(is_defined(part) for part in subterms(term) if part.op in ("pow", "log"))


def is_whole(term: Term) -> bool:
    """Whether a real term is an integer by its form."""
    if term.op == "const":
        return term.data.denominator == 1
    parts = [arg for arg in term.args if arg.sort is Sort.REAL]
    return term.op in ("real", "add", "mul", "ite", "sum", "top", "larger") and all(
        map(is_whole, parts)
    )


def by_cases(normaliser: Normaliser, action: Callable[[Normaliser], Term], budget: int = 6) -> Term:
    """Run an action that builds a term, on each side of every condition that it needs decided."""
    try:
        return action(normaliser)
    except Split as split:
        if not budget:
            raise polys.TooLarge from split
        c = split.condition
        return ite(
            c, *(by_cases(normaliser.within(side), action, budget - 1) for side in (c, not_(c)))
        )


def tidy(context: Context, term: Term) -> Term | None:
    """The exact normal form as a term, with a conditional for each case. None if it is too big."""
    notes: dict[str, None] = {}
    try:
        form = by_cases(
            Normaliser(context, notes), lambda n: to_term(polys.reduced(n.normal(term)))
        )
    except polys.TooLarge:
        return None
    return None if notes else form
