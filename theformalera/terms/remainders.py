"""Identities between a quotient, a remainder and their dividend."""

from __future__ import annotations

import math

from theformalera.terms import ints
from theformalera.terms.core import Term
from theformalera.terms.rewrite import rebuild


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


def congruent(term: Term, d: Term) -> Term:
    """Drop each `% d` inside a polynomial, which changes it by a multiple of `d`."""

    def bare(atom: Term) -> Term:
        return atom.args[0] if atom.op == "mod" and atom.args[1] is d else atom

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


def shared_factors(a: Term, d: Term) -> list[int]:
    """The proper factors of a constant divisor that a coefficient of the dividend shares."""
    if d.op != "const":
        return []
    return sorted({math.gcd(d.data, c) for m, c in a.poly.items() if m} - {1, d.data})
