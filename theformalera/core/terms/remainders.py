"""Identities between a quotient, a remainder and their dividend."""

from __future__ import annotations

import math
from functools import cache

from theformalera.core.terms import ints
from theformalera.core.terms.core import Term
from theformalera.core.terms.rewrite import rebuild


def recombined(term: Term) -> Term:
    """Turn each `d * (a // d) + a % d` in a polynomial back into `a`."""
    for atom in term.args if term.op == "poly" else ():
        if atom.op == "mod":
            a, d = atom.args
            quotient = a // d
            candidate = term + ints.split(term, atom)[0] * (a - d * quotient - atom)
            gone = {x for m in quotient.poly for x in m if x.op == "div"} - set(a.args)
            left = {x for m in candidate.poly for x in m}
            if not gone.isdisjoint(term.args) and gone.isdisjoint(left) and atom not in left:
                return recombined(candidate)
    return term


def as_quotient(term: Term) -> Term:
    """Write `k * (a // (k * d)) + a % (k * d) // d` as `a // d`, for constants `k` and `d`."""
    for atom in term.args if term.op == "poly" else ():
        if atom.op == "div" and atom.args[0].op == "mod":
            (a, whole), d = atom.args[0].args, atom.args[1]
            if whole.op == d.op == "const" and whole.data % d.data == 0:
                same = a // d - whole // d * (a // whole)
                other = term + ints.split(term, atom)[0] * (same - atom)
                if len(other.poly) < len(term.poly):
                    return other
    return term


def as_remainder(term: Term) -> Term:
    """Write `a - d * (a // d)` as `a % d`."""
    for atom in term.args if term.op == "poly" else ():
        if atom.op == "div":
            a, d = atom.args
            times = ints.exact_quotient(ints.split(term, atom)[0], d)
            other = term if times is None else term + times * (a - d * atom - a % d)
            if len(other.poly) < len(term.poly):
                return other
    return term


@cache
def without_division(term: Term) -> Term | None:
    """A term that is at least 0 only if this one is, with one division by a size less.

    It uses `a % d < d`, and that `a // d < n` just when `a < n * d`. Side condition: `d > 0`.
    """
    for atom in term.args if term.op == "poly" else ():
        if atom.op in ("div", "mod") and atom.args[1].op != "const" and atom.args[1].lo > 0:
            (a, d), (times, rest) = atom.args, ints.split(term, atom)
            if atom.op == "mod" and times.hi < 0:
                return rest + times * (d - 1)
            if atom.op == "div" and times is ints.const(-1):
                return (rest + 1) * d - 1 - a
    return None


def congruent(term: Term, d: Term) -> Term:
    """Drop each `% d` or `% (4 * d)` in a polynomial, which changes it by a multiple of `d`."""

    def bare(atom: Term) -> Term:
        is_multiple = atom.op == "mod" and (
            atom.args[1] is d
            or (d.op == atom.args[1].op == "const" and atom.args[1] % d is ints.ZERO)
        )
        return atom.args[0] if is_multiple else atom

    return rebuild(term, tuple(map(bare, term.args))) if term.op == "poly" else bare(term)


def digits(term: Term) -> list[Term]:
    """Parts of a polynomial that are each 0 if it is.

    Where it is `g * x + y` with `-g < y < g`, it is 0 only if `x` and `y` both are.
    """
    for g in sorted({abs(c) for monomial, c in term.poly.items() if monomial} - {1}):
        x, y = ints.split(term, ints.const(g))
        if y is not ints.ZERO and -g < y.lo and y.hi < g:
            return [y, *digits(x)]
    return [term]


def shared_factors(a: Term, d: Term) -> list[tuple[Term, Term]]:
    """Ways to write a positive divisor as `g * rest`, where a term of the dividend has `g` too."""
    if len(d.poly) != 1 or d.lo <= 0:
        return []
    ((atoms, scale),) = d.poly.items()
    found: dict[Term, None] = {}
    for monomial, c in a.poly.items():
        shared = [atom for atom in dict.fromkeys(atoms) if atom in monomial and atom.lo > 0]
        if shared or (monomial and not atoms):
            found[ints.product(shared) * math.gcd(scale, c)] = None
    proper = sorted((g for g in found if g is not ints.ONE and g is not d), key=lambda g: g.hi)
    return [(g, ints.split(d, g)[0]) for g in proper]
