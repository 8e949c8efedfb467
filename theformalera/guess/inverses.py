"""Guesses values of variables that solve equations, as in "which lane writes this"."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from theformalera.core.algebra.tables.modes import Unnamed
from theformalera.core.algebra.tables.shapes import parts
from theformalera.core.loops.searches import FOUND
from theformalera.core.terms import binders, ints
from theformalera.core.terms.core import Bound, Index, Term, fresh, subterms
from theformalera.core.terms.intervals import pinned
from theformalera.core.terms.logic import TRUE, conjuncts
from theformalera.core.terms.remainders import recombined
from theformalera.core.terms.rewrite import assign, rebuild, replacing, substitute

Equation = tuple[Term, Term]
"""The left side mentions the unknowns, and the right side does not."""

_MOST_STEPS = 60


def solve_for(
    unknowns: Sequence[Term],
    equations: list[Equation],
    guard: Term = TRUE,
    skip: int = 0,
    tables: Unnamed | None = None,
) -> dict[Term, Term]:
    """Return a value for each unknown. `guard` suggests values for those that nothing fixes.

    Where an equation has a minimum, a maximum or a conditional, `skip` picks which side to try.
    """
    known = {v: value for v, value in pinned(guard).items() if v in unknowns}
    equations = [(substitute(left, known), right) for left, right in equations]
    guard = substitute(guard, known)
    variables = [v for v in unknowns if v.op == "var" and v not in known]
    # The right sides may use the same variables, so the unknowns get names of their own.
    own = [fresh("unknown", *_span(v, guard)) for v in variables]
    rename = assign(variables, own)
    solver = _Solver(own, rename(guard), skip, tables or Unnamed())
    solver.run([(rename(left), right) for left, right in equations])
    return known | {v: recombined(solver.found[u]) for v, u in zip(variables, own, strict=True)}


def _span(variable: Term, guard: Term) -> tuple[Bound, Bound]:
    """Its own bounds, or else constant ones from the guard. A falling digit needs its greatest."""
    if variable.hi < ints.INF:
        return variable.lo, variable.hi
    pairs = filter(None, (binders.bounds_on(variable, c) for c in conjuncts(guard)))
    hi = min((t.data for _, upper in pairs for t in upper if t.op == "const"), default=ints.INF)
    return variable.lo, hi if hi > variable.lo else variable.hi


class _Solver:
    def __init__(self, unknowns: list[Term], guard: Term, skip: int, tables: Unnamed) -> None:
        self.open, self.guard, self.skip, self.tables = list(unknowns), guard, skip, tables
        self.found: dict[Term, Term] = {}

    def unknown(self, term: Term) -> bool:
        return not term.free.isdisjoint(self.open)

    def run(self, equations: list[Equation]) -> None:
        given = equations + [(c.args[0], ints.ZERO) for c in conjuncts(self.guard) if c.op == "eq"]
        given = self.with_searches_known([*given, *self.pinned()])
        while self.open:
            # Fix one unknown at a time, since a guess about the others may have been rough.
            plain = [e for e in given if not self.looks_up(e[0])]
            choice = self.derive(plain, loosely=False) if len(plain) < len(given) else {}
            choice = choice or self.derive(given) or self.default()
            self.found.update(choice)
            self.open = [v for v in self.open if v not in choice]
            given = [(substitute(left, choice), right) for left, right in given]
            self.guard = substitute(self.guard, choice)

    def pinned(self) -> Iterator[Equation]:
        """The unknowns that the guard leaves one value, as it does the group of a pointer."""
        for variable in self.open:
            own = (c for c in conjuncts(self.guard) if c.free == {variable} and not c.names)
            pairs = [pair for c in own if (pair := binders.bounds_on(variable, c))]
            lo = max([variable.lo, *(t.lo for lower, _ in pairs for t in lower)])
            if lo == min([variable.hi, *(t.hi for _, upper in pairs for t in upper)]):
                yield variable, ints.const(int(lo))

    def with_searches_known(self, equations: list[Equation]) -> list[Equation]:
        """Where one equation gives a search's result, put that in the others."""
        for left, right in equations:
            atoms = [m for m in left.poly if m]
            if (
                len(atoms) == 1
                and atoms[0][0].op == "app"
                and atoms[0][0].data.startswith(f"{FOUND}#")
            ):
                known = replacing(dict(self.peel(left, right)))
                return [(known(a), b) for a, b in equations if a is not left]
        return equations

    def looks_up(self, term: Term) -> bool:
        """Whether it reads a table at an unknown place, which other equations may fix first."""
        return any(t.op == "app" and self.unknown(t) for t in subterms(term))

    def default(self) -> dict[Term, Term]:
        variable = self.open[0]
        bounds = (binders.bounds_on(variable, c) for c in conjuncts(self.guard))
        lower = [t for pair in bounds if pair for t in pair[0] if not self.unknown(t)]
        return {variable: lower[0] if lower else ints.const(int(max(variable.lo, 0)))}

    def derive(self, equations: list[Equation], loosely: bool = True) -> dict[Term, Term]:
        """Work inwards from the equations until some give variables their values."""
        work = [e for e in equations if self.unknown(e[0])]
        known: dict[Term, Term] = {}
        rough = False
        for _ in range(_MOST_STEPS):
            for left, right in work:
                known.update({a: v for a, v in self.peel(left, right) if a not in known})
            work = self.unpack(known)
            if work:
                continue
            solved = {a: v for a, v in known.items() if a.op == "var"}
            guessable = [a for a in known if a.op in ("min", "max", "ite")]
            if solved and (rough or not guessable):
                return dict([next(reversed(solved.items()))]) if rough else solved
            atom = next(iter(guessable or known), None)
            if atom is None or not loosely:
                break
            work, rough = self.loosen(atom, known, equations), rough or bool(guessable)
        return {}

    def peel(self, left: Term, right: Term) -> list[Equation]:
        """Read `sum(c * atom) == right` as a number in mixed radix, one digit to an atom."""
        if left.names and (picked := self.by_segment(left, right)) is not None:
            return picked
        digits: dict[Term, Term] = {}
        for monomial, times in left.poly.items():
            mine = [atom for atom in monomial if self.unknown(atom)]
            factor = times * ints.product([atom for atom in monomial if not self.unknown(atom)])
            if len(mine) > 1:
                return []
            if mine:
                digits[mine[0]] = digits.get(mine[0], ints.ZERO) + factor
            else:
                right -= factor
        for atom, c in list(digits.items()):
            # An entry of a table is matched with the entry that stands on the other side.
            twins = [
                m[0]
                for m in right.poly
                if len(m) == 1 and m[0].op == "app" and m[0].data == atom.data
            ]
            if atom.op == "app" and len(digits) > 1 and twins:
                return [
                    (atom, twins[0]),
                    *self.peel(
                        ints.total([k * a for a, k in digits.items() if a is not atom]),
                        right - c * twins[0],
                    ),
                ]
        signs = {atom: -1 if c.hi <= 0 else 1 for atom, c in digits.items()}
        places = sorted(((c * signs[a], a) for a, c in digits.items()), key=_size)
        lows = {a: max(a.lo, 0) if a.op in ("div", "mod") else a.lo for a in digits}
        least = {a: lows[a] if signs[a] > 0 else -a.hi for a in digits}
        starts = {a: int(lo) if abs(lo) < ints.INF else 0 for a, lo in least.items()}
        right -= ints.total([c * starts[a] for c, a in places[:-1]])
        found = _digits([c for c, _ in places], _rounded(right))
        return [
            (a, signs[a] * (digit + (starts[a] if n < len(places) - 1 else 0)))
            for n, ((_, a), digit) in enumerate(zip(places, found, strict=True))
        ]

    def by_segment(self, left: Term, right: Term) -> list[Equation] | None:
        """Where an offset is a running total, pick the item during which it passes the value."""
        if not any(map(self.tables.total, subterms(left))):
            return None
        left = min((self.exclusive(left, every) for every in (False, True)), key=_length)
        for (atom, *others), c in ((m, c) for m, c in left.poly.items() if m and c > 0):
            total = self.tables.total(atom)
            if not total or others or any(map(self.unknown, atom.args[1:])):
                continue
            item = total.segment((right - parts(left, self.unknown)[1]) // c, atom.args[1:])
            if found := self.peel(atom.args[0], item):
                rest = replacing(dict(found))(left) if len(found) == 1 else ints.ZERO
                return found + self.peel(rest, right)
        return None

    def exclusive(self, term: Term, every: bool) -> Term:
        """An index without its clamps. A count up to an item, or `every` total, stops before it."""
        if not self.unknown(term):
            return term
        if term.op in ("min", "max", "ite"):
            sides = filter(self.unknown, term.args[term.op == "ite" :])
            return next((self.exclusive(side, every) for side in sides), term)
        if total := self.tables.total(term):
            end, given = self.exclusive(term.args[0], every), term.args[1:]
            counts = total.counts
            if end.poly.get(()) != 1 or not (every or counts) or not self.unknown(end):
                return total.at(end, given)
            return total.at(end - 1, given) + (1 if counts else total.item(end - 1, given))
        if term.op == "poly":
            return rebuild(term, tuple(self.exclusive(atom, every) for atom in term.args))
        return term

    def unpack(self, known: dict[Term, Term]) -> list[Equation]:
        """Turn what is known of compound atoms into equations on their operands."""
        for atom, value in list(known.items()):
            if atom.op == "app" and (first := self.tables.inverse(atom, value)) is not None:
                del known[atom]
                return [] if self.unknown(first) else [(atom.args[0], first)]
            if atom.op == "app" and (twin := _entry_in(value, atom.data)) is not None:
                del known[atom]
                return list(zip(atom.args, twin.args, strict=True))
            if atom.op != "mod":
                continue
            a, d = atom.args
            given = replacing({k: v for k, v in known.items() if k is not atom})
            divisor = given(d)
            for quotient in [k for k in known if k.op == "div" and k.args[1] is d or k is a // d]:
                # The remainder may be of another number, a known distance from the dividend.
                b = a if quotient is a // d else quotient.args[0]
                whole = (
                    b.args[0] - b.args[1] * (b.args[0] // b.args[1])
                    if b.op == "mod" and b is not a
                    else b
                )
                distance = given(a - whole)
                if ints.exact_quotient(distance, d) is not None:
                    distance = ints.ZERO
                if not self.unknown(divisor) and not self.unknown(distance):
                    del known[atom]
                    rest = value if b is a else (value - distance) % divisor
                    return [(b, divisor * known.pop(quotient) + rest)]
        return []

    def loosen(
        self, atom: Term, known: dict[Term, Term], equations: list[Equation]
    ) -> list[Equation]:
        """Guess how an atom comes to have its value."""
        value = known.pop(atom)
        if atom.op in ("min", "max", "ite"):
            sides = [side for side in atom.args[atom.op == "ite" :] if self.unknown(side)] or [
                atom.args[-1]
            ]
            swap = replacing({atom: sides[min(self.skip, len(sides) - 1)]})
            if any(swap(left) is not left for left, _ in equations):
                known.clear()
                equations = equations[:]
                return [(swap(left), right) for left, right in equations]
            return [(sides[0], value)]
        if atom.op == "div" and not self.unknown(atom.args[1]):
            return [(atom.args[0], value * atom.args[1])]
        if atom.op != "mod":
            return []
        moving, steady = parts(atom.args[0], self.unknown)
        if steady.free and not self.unknown(atom.args[1]):  # that must not push it out of range
            return [(moving, (value - steady) % atom.args[1])]
        return [(atom.args[0], value)]


def _rounded(term: Term) -> Term:
    """Write `a - a % d` as `d * (a // d)`, which the other digits are found from."""
    for atom in (t for t in (term.args if term.op == "poly" else ()) if t.op == "mod"):
        a, d = atom.args
        other = term + ints.split(term, atom)[0] * (a - d * (a // d) - atom)
        term = min(term, other, key=_length)
    return term


def _length(term: Term) -> int:
    return len(term.poly)


def _size(place: tuple[Term, Term]) -> tuple[int, int, float]:
    c, atom = place
    return max(map(len, c.poly)), max(map(abs, c.poly.values())), atom.hi - atom.lo


def _digits(weights: list[Term], total: Term) -> Index:
    """Split `total` among ascending weights."""
    if len(weights) < 2:
        return tuple(total // weight for weight in weights)
    ratios = [ints.exact_quotient(weight, weights[0]) for weight in weights[1:]]
    rest = [ratio for ratio in ratios if ratio is not None]
    if len(rest) == len(ratios) and all(ints.exact_quotient(r, rest[0]) is not None for r in rest):
        total //= weights[0]
        return (
            total % rest[0],
            *_digits([ints.split(r, rest[0])[0] for r in rest], total // rest[0]),
        )
    return (*_digits(weights[:-1], total % weights[-1]), total // weights[-1])


def _entry_in(term: Term, table: str) -> Term | None:
    return next((t for t in subterms(term) if t.op == "app" and t.data == table), None)
