"""Integer terms: polynomials over atoms, each with an interval that contains its value."""

from __future__ import annotations

import math
from functools import cache

from theformalera.core.terms.core import Bound, Sort, Term, by_id, make, new

Monomial = tuple[Term, ...]
Poly = dict[Monomial, int]
INF = math.inf


@cache
def const(value: int) -> Term:
    return make("const", Sort.INT, (), value, value, value)


ZERO, ONE = const(0), const(1)


def lift(value: Term | int) -> Term:
    return value if isinstance(value, Term) else const(int(value))


def value_of(term: Term) -> int | None:
    """Return a constant's value, or None for any other term."""
    return term.data if term.op == "const" else None


def times(a: tuple[Bound, Bound], b: tuple[Bound, Bound]) -> tuple[Bound, Bound]:
    """Multiply two intervals."""
    if a[0] > 0 and b[0] > 0:
        return a[0] * b[0], a[1] * b[1]
    corners = [x * y if x and y else 0 for x in a for y in b]
    return min(corners), max(corners)


@cache
def _rank(monomial: Monomial) -> tuple[int, ...]:
    return tuple(map(by_id, monomial))


@cache
def interval(monomial: Monomial) -> tuple[Bound, Bound]:
    """The interval of a product of atoms."""
    if len(monomial) < 2:
        return (monomial[0].lo, monomial[0].hi) if monomial else (1, 1)
    return times(interval(monomial[:-1]), (monomial[-1].lo, monomial[-1].hi))


def from_poly(poly: Poly) -> Term:
    """Return the term of a polynomial."""
    monomials = sorted(filter(poly.get, poly), key=_rank)
    if not monomials:
        return ZERO
    if len(monomials) == 1:
        monomial = monomials[0]
        if not monomial:
            return const(poly[monomial])
        if poly[monomial] == 1 and len(monomial) == 1:
            return monomial[0]
    return _polynomial(*[(monomial, poly[monomial]) for monomial in monomials])


@cache
def _polynomial(*items: tuple[Monomial, int]) -> Term:
    """This cache is what interns polynomials."""
    lo: Bound = 0
    hi: Bound = 0
    atoms: Monomial = ()
    for monomial, c in items:
        least, most = interval(monomial)
        lo, hi = (lo + c * least, hi + c * most) if c > 0 else (lo + c * most, hi + c * least)
        atoms += monomial
    term = new("poly", Sort.INT, tuple(dict.fromkeys(atoms)), items, lo, hi)
    term.poly = dict(items)
    return term


@cache
def add(a: Term | int, b: Term | int, scale: int = 1) -> Term:
    """Return `a + scale * b`."""
    if isinstance(a, Term) and (b is ZERO or b == 0):
        return a
    return from_poly(combined(a, b, scale))


def combined(a: Term | int, b: Term | int, scale: int) -> Poly:
    poly: Poly = a.poly.copy() if isinstance(a, Term) else {(): int(a)}
    for monomial, coefficient in b.poly.items() if isinstance(b, Term) else [((), int(b))]:
        poly[monomial] = poly.get(monomial, 0) + scale * coefficient
    return poly


@cache
def sub(a: Term | int, b: Term | int) -> Term:
    return add(a, b, -1)


def poly_product(a: Poly, b: Poly) -> Poly:
    poly: Poly = {}
    for left, x in a.items():
        for right, y in b.items():
            monomial = tuple(sorted(left + right, key=by_id)) if left and right else left or right
            poly[monomial] = poly.get(monomial, 0) + x * y
    return poly


@cache
def mul(a: Term | int, b: Term | int) -> Term:
    a, b = lift(a), lift(b)
    if a is ONE or b is ONE:
        return b if a is ONE else a
    return from_poly(poly_product(a.poly, b.poly))


def total(terms: list[Term] | tuple[Term, ...]) -> Term:
    poly: Poly = {}
    for term in terms:
        for monomial, coefficient in term.poly.items():
            poly[monomial] = poly.get(monomial, 0) + coefficient
    return from_poly(poly)


def product(terms: list[Term] | tuple[Term, ...]) -> Term:
    return math.prod(terms, start=ONE)


def without(monomial: Monomial, factor: Monomial) -> Monomial | None:
    """Divide one product of atoms by another, or return None if it does not divide."""
    rest = list(monomial)
    for atom in factor:
        if atom not in rest:
            return None
        rest.remove(atom)
    return tuple(rest)


@cache
def split(a: Term, b: Term) -> tuple[Term, Term]:
    """Return `q, r` with `a == q * b + r`, where `q` takes the terms that `b` plainly divides."""
    if b is ZERO or b is ONE:
        return (a, ZERO) if b is ONE else (ZERO, a)
    lead = max(b.poly, key=lambda monomial: (len(monomial), _rank(monomial)[::-1]))
    scale = b.poly[lead]
    quotient: Poly = {}
    for monomial, coefficient in a.poly.items():
        rest = without(monomial, lead)
        if rest is not None and coefficient % scale == 0:
            quotient[rest] = coefficient // scale
    if not quotient:
        return ZERO, a
    q = from_poly(quotient)
    return q, a - q * b


def long_division(a: Term, b: Term) -> tuple[Term, Term]:
    """As `split`. By a sum it may take several rounds."""
    q, r = split(a, b)
    for _ in a.poly if len(b.poly) > 1 else ():
        more, r = split(r, b)
        q += more
    return q, r


def exact_quotient(a: Term, b: Term) -> Term | None:
    q, r = long_division(a, b)
    return q if r is ZERO else None


@cache
def factors(a: Term) -> tuple[Term, ...]:
    """Terms whose product is `a`. A product of sums is found where an atom is in only one."""
    for atom in a.args if a.op == "poly" and len(a.poly) > 1 else ():
        cofactor = split(a, atom)[0]
        if len(cofactor.poly) > 1:
            content = math.gcd(*cofactor.poly.values())
            part = from_poly({m: c // content for m, c in cofactor.poly.items()})
            if (rest := exact_quotient(a, part)) is not None and rest.op != "const":
                return (*factors(part), *factors(rest))
    return (a,)


def floor_bound(a: Bound, b: Bound) -> Bound:
    """Return `a // b` for a positive `b`, where either may be infinite."""
    if a in (INF, -INF):
        return a
    return (-1 if a < 0 else 0) if b == INF else a // b


def _reduce(a: Term, b: Term) -> tuple[Term, Term]:
    """Split `a` by a positive `b`, moving whole multiples out of the constant term too."""
    q, r = split(a, b)
    if b.op == "const":
        whole = r.poly.get((), 0) // b.data
        return q + whole, r - whole * b.data
    return (q, r) if len(b.poly) == 1 or len(r.poly) < len(a.poly) else (ZERO, a)


def _common_factor(r: Term, b: Term) -> tuple[int, Term, Term] | None:
    """Find `g, x, y` with `r == g * x + y`, `0 <= y < g` and `g` a factor of `b`."""
    content = math.gcd(*b.poly.values())
    factors = {math.gcd(content, c) for monomial, c in r.poly.items() if monomial}
    for g in sorted(factors - {1}, reverse=True):
        x, y = _reduce(r, const(g))
        if y.lo >= 0 and y.hi < g:
            return g, x, y
    return None


def div(a: Term | int, b: Term | int) -> Term:
    """Floor division."""
    return _div(lift(a), lift(b))


@cache
def _div(a: Term, b: Term) -> Term:
    if b is ZERO or a is ZERO:
        return ZERO
    if b.hi < 0:
        return _div(-a, -b)
    if b.lo <= 0:
        size = max(abs(a.lo), abs(a.hi))
        return make("div", Sort.INT, (a, b), None, 0 if min(a.lo, b.lo) >= 0 else -size, size)
    q, r = _reduce(a, b)
    lo = min(floor_bound(r.lo, b.lo), floor_bound(r.lo, b.hi))
    hi = max(floor_bound(r.hi, b.lo), floor_bound(r.hi, b.hi))
    if lo == hi:
        return q + int(lo)
    if common := _common_factor(r, b):
        return q + _div(common[1], _div(b, const(common[0])))
    if r.op == "div" and r.args[1].lo > 0:
        return q + _div(r.args[0], r.args[1] * b)
    return q + make("div", Sort.INT, (r, b), None, lo, hi)


def mod(a: Term | int, b: Term | int) -> Term:
    """The remainder of floor division."""
    return _mod(lift(a), lift(b))


@cache
def _mod(a: Term, b: Term) -> Term:
    if b is ZERO or a is ZERO:
        return a
    if b.hi < 0:
        return -_mod(-a, -b)
    if b.lo <= 0:
        hi = max(a.hi, 0) if min(a.lo, b.lo) >= 0 else max(a.hi, b.hi)
        return make("mod", Sort.INT, (a, b), None, min(a.lo, b.lo), hi)
    r = _reduce(a, b)[1]
    quotient = _div(r, b)
    if quotient.op == "const":
        return r - quotient * b
    if r.op == "mod" and b.op == r.args[1].op == "const" and r.args[1].data % b.data == 0:
        return _mod(r.args[0], b)
    if common := _common_factor(r, b):
        g, x, y = common
        return g * _mod(x, _div(b, const(g))) + y
    return make("mod", Sort.INT, (r, b), None, 0, min(b.hi - 1, r.hi if r.lo >= 0 else INF))


def cdiv(a: Term | int, b: Term | int) -> Term:
    """Division rounded up, for a positive `b`."""
    return div(lift(a) + b - 1, b)


def minimum(a: Term | int, b: Term | int) -> Term:
    a, b = sorted((lift(a), lift(b)), key=by_id)
    gap = a - b
    if gap.hi <= 0 or gap.lo >= 0:
        return a if gap.hi <= 0 else b
    return make("min", Sort.INT, (a, b), None, min(a.lo, b.lo), min(a.hi, b.hi))


def maximum(a: Term | int, b: Term | int) -> Term:
    a, b = sorted((lift(a), lift(b)), key=by_id)
    gap = a - b
    if gap.hi <= 0 or gap.lo >= 0:
        return b if gap.hi <= 0 else a
    return make("max", Sort.INT, (a, b), None, max(a.lo, b.lo), max(a.hi, b.hi))


def bitand(a: Term | int, b: Term | int) -> Term:
    """Bitwise and, in two's complement of unlimited width."""
    a, b = sorted((lift(a), lift(b)), key=lambda t: (t.op == "const", t.id))
    if a is b:
        return a
    if b.op == "const":
        return _masked(a, b.data)
    for high, low in ((a, b), (b, a)):
        step = math.gcd(*high.poly.values())
        if low.lo >= 0 and low.hi < step & -step:
            return ZERO
    if a.lo < 0 and b.lo < 0:
        size = max(-a.lo, -b.lo)
        return make("bitand", Sort.INT, (a, b), None, -4 * size, max(a.hi, b.hi))
    return make("bitand", Sort.INT, (a, b), None, 0, min(t.hi for t in (a, b) if t.lo >= 0))


def _masked(a: Term, mask: int) -> Term:
    if mask < 0:
        return a - _masked(a, ~mask)
    result = ZERO
    while mask:
        low = mask & -mask
        high = (mask + low) & -(mask + low)
        result += a // low % (high // low) * low
        mask -= high - low
    return result


def bitor(a: Term | int, b: Term | int) -> Term:
    return add(a, b) - bitand(a, b)


@cache
def _is_mixed(term: Term) -> bool:
    return term.op == "bitxor" or any(_is_mixed(x) for x in term.args if x.sort is Sort.INT)


def bitxor(a: Term | int, b: Term | int) -> Term:
    """It is written by `bitand` where that is plain arithmetic, as a mask on an index is."""
    a, b = sorted((lift(a), lift(b)), key=lambda t: (t.op == "const", t.id))
    size = max(a.hi, b.hi, -1 - a.lo, -1 - b.lo)
    if b.op == "const":
        edges = ((b.data ^ b.data >> 1) % 2**31).bit_count()
        is_plain = (
            a.op == "const" or not edges or (not _is_mixed(a) and (edges < 3 or size < 2**16))
        )
    else:
        is_plain = a is b or bitand(a, b) is ZERO
    if is_plain:
        return a + b - 2 * bitand(a, b)
    top = INF if size == INF else 2 ** int(size).bit_length()
    return make("bitxor", Sort.INT, (a, b), None, 0 if min(a.lo, b.lo) >= 0 else -top, top - 1)


def coefficient_of(term: Term, variable: Term) -> tuple[Term, Term] | None:
    """Return `c, r` with `term == c * variable + r`, if neither then mentions the variable."""
    c, r = split(term, variable)
    return None if variable in c.free or variable in r.free else (c, r)
