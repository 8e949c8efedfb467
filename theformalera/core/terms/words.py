"""Hashes: integers that wrap on purpose, and one form for each that both sides of a claim reach.

A kernel wraps after every operation, and a spec wherever it writes `& 0xFFFFFFFF`. The low bits of
a sum, a product, an `&` or a `^` depend only on the low bits of its operands, so the form keeps a
reduction just where a shift to the right, or the result, needs one.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

from theformalera.core.terms import ints
from theformalera.core.terms.core import Sort, Term
from theformalera.core.terms.logic import ite
from theformalera.core.terms.rewrite import rebuild

_BITWISE = {"bitand": ints.bitand, "bitxor": ints.bitxor}
_WIDE = 2**24
_MULTIPLIER, _SURE_MULTIPLIER, _FAR = 2**20, 2**28, 2**36


@cache
def is_hash(term: Term) -> bool:
    """Whether a wide integer comes from an xor, or from an odd factor too large for a stride.

    This only chooses between two sound readings: as the wrapped value, or as garbage.
    """
    if term.sort is not Sort.INT or term.hi - term.lo < _WIDE - 1:
        return False
    if term.op == "poly":
        least = _MULTIPLIER if term.hi - term.lo >= _FAR else _SURE_MULTIPLIER
        if any(monomial and c % 2 and abs(c) >= least for monomial, c in term.data):
            return True
    elif term.op not in ("ite", *_BITWISE) and _power(term) is None:
        return False
    return term.op == "bitxor" or any(map(is_hash, term.args))


@cache
def has_hash(term: Term) -> bool:
    return is_hash(term) or any(map(has_hash, term.args))


def is_word(term: Term) -> bool:
    """Whether it cuts or combines a hash or a key, about which a solver would learn nothing."""
    if term.op not in ("div", "mod", *_BITWISE):
        return term.op == "ite" and is_hash(term)
    key = term.args[0]
    is_key = _power(term) == 2**32 and key.poly.get((), 0) >= _WIDE and "real" not in key.names
    return is_key or any(map(is_hash, (term, *term.args)))


def is_sealed(term: Term) -> bool:
    """Whether a solver should take it for any number in its range, and not look inside."""
    return term.op == "bitxor" and any(map(has_hash, term.args))


def wrapped(term: Term, bits: int) -> Term:
    """The signed value of its low bits."""
    half = 2 ** (bits - 1)
    return (term + half) % (2 * half) - half


def _power(term: Term) -> int | None:
    """The power of two by which a quotient or a remainder divides."""
    n = ints.value_of(term.args[1]) if term.op in ("div", "mod") else None
    return n if n is not None and n > 0 and n & (n - 1) == 0 else None


class Words:
    """Each modulus is a power of two. `fits(x, m)` may show that `0 <= x < m`."""

    def __init__(self, fits: Callable[[Term, int], bool]) -> None:
        self._proves = fits
        self.form, self._word = cache(self._form), cache(self._reduced)

    def _fits(self, x: Term, m: int) -> bool:
        if x.lo >= 0 and x.hi < m:
            return True
        is_index = abs(x.poly.get((), 0)) < _WIDE and not has_hash(x)
        return m >= _WIDE and is_index and self._proves(x, m)

    def _form(self, term: Term) -> Term:
        """An equal term."""
        if term.op == "mod" and (m := _power(term)):
            return self._word(term.args[0], m)
        if term.op in ("ite", *_BITWISE) and term.lo < 0 and (term.op != "ite" or is_hash(term)):
            for bits in (32, 64):
                if all(self._fits(x, 2**bits) for x in term.args[-2:]):
                    return self._of_atom(term, 2**bits)
                if -(half := 2 ** (bits - 1)) <= term.lo and term.hi < half:
                    return self._modulo(term + half, 2 * half) - half
        is_arithmetic = term.op in ("poly", "div", "mod", *_BITWISE)
        return rebuild(term, tuple(map(self.form, term.args))) if is_arithmetic else term

    def _reduced(self, x: Term, m: int) -> Term:
        """`x % m`."""
        if self._fits(x, m):
            return self.form(x)
        atom = next((t for t in (x, *x.args) if t.op == "div" and (x - t).op == "const"), x)
        if atom.op == "div" and (d := _power(atom)):
            return self._word(atom.args[0] + d * (x - atom), d * m) // d
        return self._modulo(x, m)

    def _modulo(self, x: Term, m: int) -> Term:
        """Of a word and its complement, only one is ever written as a remainder."""
        rest = self._residue(x, m)
        is_negated = next((c < 0 for monomial, c in rest.poly.items() if monomial), False)
        return m - 1 - (-1 - rest) % m if is_negated else rest % m

    def _residue(self, x: Term, m: int) -> Term:
        """A term that differs from `x` by a multiple of `m`."""
        total = ints.total(
            [
                c * ints.product([self._of_atom(atom, m // math.gcd(c, m)) for atom in monomial])
                for monomial, c in x.poly.items()
                if c % m
            ]
        )
        half = m // 2
        return ints.from_poly({k: half - (half - c) % m for k, c in total.poly.items()})

    def _of_atom(self, atom: Term, m: int) -> Term:
        if atom.op == "mod" and (d := _power(atom)) and d % m == 0:
            return self._residue(atom.args[0], m)
        if atom.op in _BITWISE:
            return _BITWISE[atom.op](*(self._word(x, m) for x in atom.args))
        if atom.op == "ite":
            return ite(atom.args[0], *(self._word(x, m) for x in atom.args[1:]))
        is_cut = atom.op == "div" and _power(atom) and atom.hi - atom.lo >= m
        return self._word(atom, m) if is_cut else self.form(atom)
