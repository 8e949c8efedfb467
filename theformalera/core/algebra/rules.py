"""The rules that show a polynomial to be 0, in the order in which they are tried.

A rule gives True with a proof, False if no later rule is worth trying, None if it does not apply,
or an equal polynomial with which to go on. Side condition of all: see `polynomials`.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING

from theformalera.core.algebra import polynomials as polys
from theformalera.core.algebra import sums
from theformalera.core.algebra.atoms import same_atom, total_is_zero
from theformalera.core.algebra.cases import (
    data_choice,
    outside_binders,
    unrolled_alike,
    written_out,
)
from theformalera.core.algebra.folds import step_by_step
from theformalera.core.algebra.maxima import unscaled
from theformalera.core.algebra.normal import Normaliser, is_running
from theformalera.core.algebra.polynomials import Monomial, Poly, to_term
from theformalera.core.terms import reals
from theformalera.core.terms.core import Term
from theformalera.core.terms.logic import FALSE, TRUE, differ_in_a_constant, eq, not_
from theformalera.core.terms.rewrite import replacing

if TYPE_CHECKING:
    from theformalera.core.algebra.equality import Comparison

_MOST_SOLVED = _MOST_VALUES = 16
Finding = bool | Poly | None


def _cleared(comparison: Comparison, normaliser: Normaliser, poly: Poly) -> Finding:
    """It is 0 once it is multiplied by its denominators."""
    return not poly or not polys.cleared(poly) or None


def _merged(comparison: Comparison, normaliser: Normaliser, poly: Poly) -> Finding:
    """Replace each atom by an earlier one that is provably equal to it, or to its negation."""
    kept: list[Term] = []
    for atom in polys.atoms(poly):
        whole = all(e.denominator == 1 for m in poly for a, e in m if a is atom)
        for other in kept:
            if atom.op == other.op == "app" and (
                atom.data != other.data or differ_in_a_constant(atom.args, other.args)
            ):
                continue
            with comparison.guessing(
                atom.op in ("exp", "log", "add", "larger") and not is_running(atom)
            ):
                sign = same_atom(comparison, normaliser, atom, other, whole)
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


def _sums_cancel(comparison: Comparison, normaliser: Normaliser, poly: Poly) -> Finding:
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
            return (
                all(total_is_zero(comparison, normaliser, group) for group in groups.values())
                or None
            )
    return None


def _exponents_cancel(comparison: Comparison, normaliser: Normaliser, poly: Poly) -> Finding:
    """Compare whole exponents, for `exp(a) * exp(b)` against `exp(c)` where `a + b == c`."""
    groups: dict[Monomial, list[tuple[Term, Fraction]]] = {}
    for monomial, c in polys.cleared(poly).items():
        exponent = polys.add(
            polys.scale(polys.poly_of(a.args[0]), e) for a, e in monomial if a.op == "exp"
        )
        groups.setdefault(tuple(f for f in monomial if f[0].op != "exp"), []).append(
            (to_term(exponent), c)
        )
    if any(sum(c for _, c in group) for group in groups.values()):
        return None
    for group in groups.values():
        while group:
            power, c = group.pop()
            match = next(
                (p for p in group if p[1] == -c and comparison.equal(normaliser, p[0], power)),
                None,
            )
            if match is None:
                return None
            group.remove(match)
    return True


def _regrouped(comparison: Comparison, normaliser: Normaliser, poly: Poly) -> Finding:
    """Sums of one body leave only the points where their ranges differ."""
    regrouped = sums.regrouped(normaliser, poly)
    return None if regrouped is poly else vanishes(comparison, normaliser, regrouped)


def _by_difference(comparison: Comparison, normaliser: Normaliser, poly: Poly) -> Finding:
    """One sum is written by others, whose ranges add up to its own."""
    term = to_term(poly)
    parts = sums.as_difference(normaliser, outside_binders(term))
    return comparison.equal(normaliser, replacing(parts)(term), reals.ZERO) if parts else None


def _logarithms_cancel(comparison: Comparison, normaliser: Normaliser, poly: Poly) -> Finding:
    """A combination of logarithms is 0 if its exponential is 1."""
    if data_choice(to_term(poly)) is not None:
        return None
    bare = polys.divided(poly, polys.common_factor(poly, lambda a: a.op not in ("log", "const")))
    logs = [m for m in bare if any(a.op == "log" and a.args[0].op != "const" for a, _ in m)]
    if len(logs) < 2 or any(len(m) > 1 or m[0][1] != 1 for m in logs):
        return None
    scaled = polys.scale(bare, 1 / bare[logs[0]])
    return comparison.equal(normaliser, reals.exp(to_term(scaled)), reals.ONE) or None


def _factors_outside(comparison: Comparison, normaliser: Normaliser, poly: Poly) -> Finding:
    """A kernel may scale each item of a maximum, where the spec scales the maximum."""
    term = to_term(poly)
    maxima = [t for t in outside_binders(term) if t.op in ("top", "larger") and is_running(t)]
    other = replacing({t: unscaled(t) for t in maxima})(term) if len(maxima) > 1 else term
    return None if other is term else comparison.equal(normaliser, other, reals.ZERO) or None


def _written_out(comparison: Comparison, normaliser: Normaliser, poly: Poly) -> Finding:
    """A recurrence of a few steps is those steps, and a sum or a maximum likewise its points."""
    term = to_term(poly)
    unrolled = step_by_step(normaliser.context, term)
    unrolled = written_out(normaliser, term, len(poly)) if unrolled is term else unrolled
    return None if unrolled is term else comparison.equal(normaliser, unrolled, reals.ZERO)


def _unrolled_alike(comparison: Comparison, normaliser: Normaliser, poly: Poly) -> Finding:
    """A sum is the sum, over the values of its short variables, of sums over the rest."""
    term = to_term(poly)
    unrolled = unrolled_alike(normaliser, term)
    return (unrolled is not term and comparison.equal(normaliser, unrolled, reals.ZERO)) or None


def _by_cases(comparison: Comparison, normaliser: Normaliser, poly: Poly) -> Finding:
    """It is 0 on both sides of a conditional, or of a maximum of two."""
    term = to_term(poly)
    choice = data_choice(term)
    if choice is None and normaliser.knows_data:  # a branch on data may have ordered a maximum
        choice = data_choice(term, running=True)
    if choice is None:
        return None
    condition, atom, a, b = choice
    condition = normaliser.condition(condition)
    return all(
        comparison.equal(normaliser.within(c), replacing({atom: x})(term), reals.ZERO)
        for c, x in ((condition, a), (not_(condition), b))
    )


def _by_values(comparison: Comparison, normaliser: Normaliser, poly: Poly) -> Finding:
    """It is 0 at each value of a small integer in an exponent, such as a field of a float."""
    exponents = (t for atom in polys.atoms(poly) if atom.op == "exp" for t in outside_binders(atom))
    small = (t for t in exponents if t.op == "real" and t.args[0].hi - t.args[0].lo < _MOST_VALUES)
    if comparison.is_guessing or (atom := next(small, None)) is None:
        return None
    whole, term = atom.args[0], to_term(poly)
    return (
        all(
            comparison.equal(
                normaliser.within(eq(whole, n)), replacing({atom: reals.const(n)})(term), reals.ZERO
            )
            for n in range(int(whole.lo), int(whole.hi) + 1)
        )
        or None
    )


def _by_solver(comparison: Comparison, normaliser: Normaliser, poly: Poly) -> Finding:
    """The hypotheses imply it, or contradict each other."""
    term, flat = to_term(poly), polys.cleared(poly)
    if comparison.is_guessing and any(atom.op != "real" for atom in polys.atoms(flat)):
        return False
    kinds = {t.op for t in outside_binders(term)}
    simple = len(flat) <= _MOST_SOLVED and ("sum" not in kinds or normaliser.knows_data)
    goal = reals.is_zero(to_term(flat)) if simple else FALSE
    if normaliser.context.proves(goal, hard=True):
        return True
    comparison.suspect(normaliser, not_(goal) if term.height == 0 else TRUE)
    return False


RULES: tuple[Callable[[Comparison, Normaliser, Poly], Finding], ...] = (
    _cleared,
    _unrolled_alike,
    _merged,
    _cleared,
    _sums_cancel,
    _exponents_cancel,
    _regrouped,
    _by_difference,
    _logarithms_cancel,
    _factors_outside,
    _written_out,
    _by_cases,
    _by_values,
    _by_solver,
)


def vanishes(comparison: Comparison, normaliser: Normaliser, poly: Poly) -> bool:
    for rule in RULES:
        found = rule(comparison, normaliser, poly)
        if isinstance(found, bool):
            return found
        poly = poly if found is None else found
    return False
