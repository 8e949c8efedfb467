"""Polynomials over real atoms, with rational coefficients and rational exponents.

Side condition on every polynomial, wherever it is used: an atom with a negative exponent is not
0, one with a fractional exponent is not negative, and the operand of a logarithm is positive.
The rules here keep that true, and cancel only by it.

A compound atom, a *base*, is a sum or product under a root or a reciprocal, or a prime under a
root. Its exponent is always below 1.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from fractions import Fraction

from theformalera.core.terms import reals
from theformalera.core.terms.core import Term

Exponent = int | Fraction
Monomial = tuple[tuple[Term, Exponent], ...]
Poly = dict[Monomial, Fraction]
Positive = Callable[[Term], bool]
"""Says of an atom whether it is surely positive."""

ONE: Poly = {(): Fraction(1)}
_BASES = ("add", "mul", "pow", "const")
_MOST_TERMS = 4000
_HIGHEST_POWER = 256
_POLYS: dict[Term, Poly] = {}


class TooLarge(Exception):
    """Multiplying out would take too long."""


def constant(value: Fraction | int) -> Poly:
    return {(): Fraction(value)} if value else {}


def atom(term: Term) -> Poly:
    return {((term, 1),): Fraction(1)}


def _key(monomial: Monomial) -> list[tuple[int, Exponent]]:
    return [(a.id, e) for a, e in monomial]


def to_term(poly: Poly) -> Term:
    parts = (
        reals.mul(reals.const(poly[m]), *(reals.power(a, e) for a, e in m))
        for m in sorted(poly, key=_key)
    )
    term = reals.add(*parts)
    _POLYS.setdefault(term, poly)
    return term


def poly_of(term: Term) -> Poly:
    """The polynomial that `to_term` was given."""
    return constant(term.data) if term.op == "const" else _POLYS[term]


def add(polys: Iterable[Poly]) -> Poly:
    total: Poly = {}
    for poly in polys:
        for monomial, c in poly.items():
            if monomial not in total:
                total[monomial] = c
            elif value := total[monomial] + c:
                total[monomial] = value
            else:
                del total[monomial]
    return total


def scale(poly: Poly, factor: Fraction | int) -> Poly:
    return {m: c * factor for m, c in poly.items()} if factor else {}


def sub(a: Poly, b: Poly) -> Poly:
    return add((a, scale(b, -1)))


def product(c: Fraction, factors: Iterable[tuple[Term, Exponent]]) -> Poly:
    """Multiply powers of atoms, and multiply out each base whose exponent reaches 1."""
    powers: dict[Term, Exponent] = {}
    for a, e in factors:
        powers[a] = powers.get(a, 0) + e
    kept, expanded = [], []
    for a, e in powers.items():
        if a.op in _BASES and (e >= 1 or a.op == "const"):
            whole = math.floor(e)
            e -= whole
            if abs(whole) > _HIGHEST_POWER:
                raise TooLarge
            if a.op == "const":
                c *= a.data**whole
            else:
                expanded += [poly_of(a)] * whole
        if e:
            kept.append((a, int(e) if e.denominator == 1 else e))
    kept.sort(key=lambda item: item[0].id)
    result = {tuple(kept): c}
    for poly in expanded:
        result = mul(result, poly)
    return result


def mul(a: Poly, b: Poly) -> Poly:
    if len(a) * len(b) > _MOST_TERMS:
        raise TooLarge
    return add(
        product(x * y, m + n) if m and n else {m or n: x * y}
        for m, x in a.items()
        for n, y in b.items()
    )


def _primes(value: Fraction) -> list[tuple[Term, int]]:
    """Factor a positive rational, leaving any large cofactor whole."""
    found = []
    for n, sign in ((value.numerator, 1), (value.denominator, -1)):
        for p in (2, 3, 5, 7):
            while n % p == 0:
                n //= p
                found.append((reals.const(p), sign))
        factors = {n: 1} if n > 1 else {}
        if n >= 11**2:
            from sympy import factorint  # slow to import, and seldom needed

            factors = factorint(n, limit=1000)
        found += [(reals.const(int(p)), sign * int(e)) for p, e in factors.items()]
    return found


def common_factor(poly: Poly, allowed: Positive) -> Monomial:
    """The least power of each allowed atom over all the monomials."""
    tables = [dict(monomial) for monomial in poly]
    atoms = dict.fromkeys(a for table in tables for a in table)
    least = ((a, min(table.get(a, 0) for table in tables)) for a in atoms if allowed(a))
    return tuple((a, e) for a, e in least if e)


def divided(poly: Poly, factor: Monomial) -> Poly:
    inverse = tuple((a, -e) for a, e in factor)
    return add(product(c, monomial + inverse) for monomial, c in poly.items()) if factor else poly


def _primitive(poly: Poly, allowed: Positive) -> tuple[Fraction, Monomial, Poly]:
    """Write a polynomial as a positive number, times powers of allowed atoms, times the rest."""
    factor: Monomial = ()
    for _ in range(4):
        common = common_factor(poly, lambda a: a.op != "const" and allowed(a))
        if not common:
            break
        factor, poly = factor + common, divided(poly, common)
    if len(poly) == 1:
        roots = common_factor(poly, lambda a: a.op == "const")
        factor, poly = factor + roots, divided(poly, roots)
    top = math.gcd(*(c.numerator for c in poly.values())) or 1
    content = Fraction(top, math.lcm(*(c.denominator for c in poly.values())))
    return content, factor, scale(poly, 1 / content)


def power(poly: Poly, exponent: Fraction, positive: Positive) -> Poly:
    """Side condition: the power is defined. A root splits only over positive factors."""
    whole = exponent.denominator == 1
    if abs(exponent) > _HIGHEST_POWER:
        raise TooLarge
    if whole and exponent >= 0:
        result = ONE
        for _ in range(exponent.numerator):
            result = mul(result, poly)
        return result
    content, factor, rest = _primitive(poly, (lambda a: True) if whole else positive)
    if not rest:
        return {}
    factors = [(a, e * exponent) for a, e in factor]
    if whole:
        sign = 1 if rest[min(rest, key=_key)] > 0 else -1
        c, rest = (sign * content) ** exponent.numerator, scale(rest, sign)
    else:
        c = Fraction(1)
        factors += [(p, e * exponent) for p, e in _primes(content)]
    base = to_term(rest)
    if base.op == "const" and base is not reals.ONE:
        return {}  # the root of a negative number, which no usable value reaches
    return product(c, factors if base is reals.ONE else [*factors, (base, exponent)])


def exp(poly: Poly, positive: Positive) -> Poly:
    result = ONE
    for monomial, c in reduced(poly).items():
        if len(monomial) == 1 and monomial[0][0].op == "log" and monomial[0][1] == 1:
            result = mul(result, power(poly_of(monomial[0][0].args[0]), c, positive))
        else:
            result = mul(
                result, product(Fraction(1), [(reals.exp(to_term({monomial: Fraction(1)})), c)])
            )
    return result


def log(poly: Poly, positive: Positive) -> Poly:
    """Side condition: the operand is positive. A logarithm splits only over positive factors."""
    content, factor, rest = _primitive(poly, positive)
    parts = []
    for a, e in (*_primes(content), *factor, (to_term(rest), 1)):
        if a.op == "exp":
            parts.append(scale(poly_of(a.args[0]), e))
        elif reals.log(a) is not reals.ZERO:
            _POLYS.setdefault(a, atom(a))
            parts.append(scale(atom(reals.log(a)), e))
    return add(parts)


def reduced(poly: Poly, wanted: Positive = lambda base: True) -> Poly:
    """Divide numerators by the sums under them, so that `x / (1 + x)` is `1 - 1 / (1 + x)`."""
    for _ in range(200):
        step = next((s for m in poly if (s := _division(m, poly[m], wanted)) is not None), None)
        if step is None:
            break
        poly = add((poly, step))
    return poly


def _prominence(monomial: Monomial) -> tuple[object, ...]:
    """The highest degree leads, and then data rather than counts, so that division removes data."""
    has_data = any(a.op != "real" for a, _ in monomial)
    return sum(e for _, e in monomial), has_data, _key(monomial)[::-1]


def _division(monomial: Monomial, c: Fraction, wanted: Positive) -> Poly | None:
    """A polynomial equal to 0 that cancels this monomial, if a sum under it divides it."""
    powers = dict(monomial)
    for base, e in monomial:
        if base.op == "add" and e < 0 and wanted(base):
            divisor = poly_of(base)
            lead = max(divisor, key=_prominence)
            if lead and all(0 < x <= powers.get(a, 0) for a, x in lead):
                rest = divided({monomial: c / divisor[lead]}, lead)
                return sub(divided(rest, ((base, -1),)), mul(rest, divisor))
    return None


def cleared(poly: Poly) -> Poly:
    """Multiply by the denominators. The result is 0 wherever the polynomial is, and only there."""
    for _ in range(8):
        under = tuple((a, e) for a, e in common_factor(poly, lambda a: a.op != "const") if e < 0)
        if not under:
            break
        poly = divided(poly, under)
    return poly


def atoms(poly: Poly) -> list[Term]:
    return list(dict.fromkeys(a for monomial in poly for a, _ in monomial))
