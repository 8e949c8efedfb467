"""Boolean terms, kept in negation normal form, and the conditional that they select."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from operator import attrgetter

from theformalera.core.terms import ints
from theformalera.core.terms.core import Bound, Index, Sort, Term, make, ordered

TRUE = make("const", Sort.BOOL, (), True)
FALSE = make("const", Sort.BOOL, (), False)
_OPENED = frozenset({"min", "max", "ite", "div"})
"""The atoms that `nonnegative` may rewrite away."""
_op = attrgetter("op")


def truth(value: bool) -> Term:
    return TRUE if value else FALSE


def _lone_atom(p: Term, ops: tuple[str, ...]) -> tuple[Term, int, Term] | None:
    """Write `p` as `c * atom + rest`, where `atom` is its only atom with one of these ops."""
    found = [atom for atom in _atoms(p) if atom.op in ops]
    if len(found) != 1 or any(found[0] in m and len(m) > 1 for m in p.poly):
        return None
    c = p.poly[(found[0],)]
    return found[0], c, ints.add(p, found[0], -c)


def _atoms(p: Term) -> Index:
    return p.args if p.op == "poly" else (p,)


def _content(p: Term) -> int:
    """The greatest common factor of all but the constant."""
    return math.gcd(*map(p.poly.__getitem__, filter(None, p.poly)))


@cache
def nonnegative(p: Term) -> Term:
    """Return the formula `p >= 0`."""
    if p.lo >= 0 or p.hi < 0:
        return truth(p.lo >= 0)
    content = _content(p)
    if content > 1:
        return nonnegative(ints.from_poly({m: c // content for m, c in p.poly.items()}))
    if _OPENED.isdisjoint(map(_op, _atoms(p))):
        return make("ge", Sort.BOOL, (p,))
    if lone := _lone_atom(p, ("min", "max")):
        atom, c, rest = lone
        join = all_of if (atom.op == "min") == (c > 0) else any_of
        return join(*(nonnegative(c * side + rest) for side in atom.args))
    if (cases := _by_cases(p, nonnegative)) is not None:
        return cases
    if (lone := _lone_atom(p, ("div",))) and lone[0].args[1].op == "const":
        (a, d), c, rest = lone[0].args, lone[1], lone[2]
        if abs(c) == 1:
            return nonnegative(a + d * rest if c > 0 else d * rest + d - 1 - a)
        scaled = c * (a - a % d) + d * rest  # this is d * p, and its interval may be tighter
        if scaled.lo >= 0 or scaled.hi < 0:
            return truth(scaled.lo >= 0)
    return make("ge", Sort.BOOL, (p,))


@cache
def _vanishes(p: Term) -> Term:
    if p.lo > 0 or p.hi < 0 or p is ints.ZERO:
        return truth(p is ints.ZERO)
    content = _content(p)
    if p.poly.get((), 0) % content:
        return FALSE
    if next(c for monomial, c in p.poly.items() if monomial) < 0:
        content = -content
    if content != 1:
        return _vanishes(ints.from_poly({m: c // content for m, c in p.poly.items()}))
    cases = _by_cases(p, _vanishes, against_constants=True)
    return make("eq", Sort.BOOL, (p,)) if cases is None else cases


def _by_cases(
    p: Term, test: Callable[[Term], Term], against_constants: bool = False
) -> Term | None:
    """A test of a conditional, made on each side if a constant one (a load's `other`) settles it.

    With `against_constants`, also whenever the conditional is compared with a constant.
    """
    if lone := _lone_atom(p, ("ite",)):
        (condition, a, b), c, rest = lone[0].args, lone[1], lone[2]
        settled = (side.op == "const" and test(c * side + rest).op == "const" for side in (a, b))
        if (against_constants and rest.op == "const") or any(settled):
            return ite(condition, test(c * a + rest), test(c * b + rest))
    return None


@cache
def le(a: Term | int, b: Term | int) -> Term:
    return nonnegative(ints.sub(b, a))


@cache
def lt(a: Term | int, b: Term | int) -> Term:
    gap = ints.combined(b, a, -1)
    return nonnegative(ints.from_poly({**gap, (): gap.get((), 0) - 1}))


@cache
def eq(a: Term | int, b: Term | int) -> Term:
    return TRUE if a is b else _vanishes(ints.sub(a, b))


def ne(a: Term | int, b: Term | int) -> Term:
    return not_(eq(a, b))


@cache
def below(index: Term, size: Term | int) -> Term:
    """Return `0 <= index < size`."""
    return all_of(nonnegative(index), lt(index, size))


def within(term: Term, lo: Bound, hi: Bound) -> Term:
    """Return `lo <= term <= hi`, for numbers that may be infinite."""
    above = TRUE if lo <= term.lo else le(int(lo), term)
    return all_of(above, TRUE if term.hi <= hi else le(term, int(hi)))


@cache
def inside(index: Index, shape: Index) -> Term:
    return all_of(*(below(i, size) for i, size in zip(index, shape, strict=True)))


def differ_in_a_constant(a: Index, b: Index) -> bool:
    """A quick test that two indices are not the same, for code that meets each pair of many."""
    return any(x is not y and x.op == y.op == "const" for x, y in zip(a, b, strict=True))


def same(a: Index, b: Index) -> Term:
    return all_of(*(eq(i, j) for i, j in zip(a, b, strict=True)))


@cache
def not_(a: Term) -> Term:
    if a.op == "const":
        return truth(not a.data)
    if a.op == "not":
        return a.args[0]
    if a.op == "ge":
        return nonnegative(-1 - a.args[0])
    if a.op in ("and", "or"):
        return (any_of if a.op == "and" else all_of)(*map(not_, a.args))
    return make("not", Sort.BOOL, (a,))


def _connect(op: str, unit: Term, absorbing: Term, parts: tuple[Term, ...]) -> Term:
    members: set[Term] = set()
    for part in parts:
        if part is absorbing:
            return absorbing
        if part.op == op:
            members.update(part.args)
        elif part is not unit:
            members.add(part)
    if len(members) < 2:
        return members.pop() if members else unit
    args = ordered(members)
    dual = "or" if op == "and" else "and"
    opposites = {not_(a) for a in args if a.op != dual}
    if not opposites.isdisjoint(members):
        return absorbing
    for a in args:
        if a.op == dual and not (members.isdisjoint(a.args) and opposites.isdisjoint(a.args)):
            kept = tuple(x for x in a.args if x not in opposites)
            shorter = _connect(dual, absorbing, unit, kept) if members.isdisjoint(kept) else unit
            return _connect(op, unit, absorbing, (*(x for x in args if x is not a), shorter))
    return make(op, Sort.BOOL, tuple(args))


@cache
def all_of(*parts: Term) -> Term:
    return _connect("and", TRUE, FALSE, parts)


@cache
def any_of(*parts: Term) -> Term:
    return _connect("or", FALSE, TRUE, parts)


def implies(a: Term, b: Term) -> Term:
    return TRUE if b is TRUE else any_of(not_(a), b)


def iff(a: Term, b: Term) -> Term:
    return TRUE if a is b else ite(a, b, not_(b))


def conjuncts(a: Term) -> tuple[Term, ...]:
    return a.args if a.op == "and" else () if a is TRUE else (a,)


def disjuncts(a: Term) -> tuple[Term, ...]:
    return a.args if a.op == "or" else () if a is FALSE else (a,)


def ite(condition: Term, a: Term, b: Term) -> Term:
    """Return `a if condition else b`, for two terms of any one sort."""
    if condition is TRUE or a is b:
        return a
    if condition is FALSE:
        return b
    if a.sort is Sort.BOOL:
        if a is TRUE or b is TRUE:
            return any_of(condition, b) if a is TRUE else any_of(not_(condition), a)
        return any_of(all_of(condition, a), all_of(not_(condition), b))
    if condition.op == "not":
        return ite(condition.args[0], b, a)
    if a.op == "ite" and a.args[0] is condition:
        return ite(condition, a.args[1], b)
    if b.op == "ite" and b.args[0] is condition:
        return ite(condition, a, b.args[2])
    if a.sort is Sort.INT:
        return make("ite", a.sort, (condition, a, b), None, min(a.lo, b.lo), max(a.hi, b.hi))
    return make("ite", a.sort, (condition, a, b))


def indicator(condition: Term) -> Term:
    """Return the integer 1 where the condition holds, and 0 elsewhere."""
    return ite(condition, ints.ONE, ints.ZERO)


def truncated_div(a: Term, b: Term) -> Term:
    """Divide, rounding towards zero."""
    agree = iff(nonnegative(a), nonnegative(b))
    return ite(agree, a // b, -(-a // b))


def truncated_mod(a: Term, b: Term) -> Term:
    """The remainder that has the sign of the dividend."""
    agree = iff(nonnegative(a), nonnegative(b))
    return ite(agree, a % b, -(-a % b))


def power_of_two(exponent: Term, limit: int = 63) -> Term:
    """Return `2 ** exponent`, for an exponent within `0..limit`."""
    first, last = int(min(max(exponent.lo, 0), limit)), int(max(min(exponent.hi, limit), 0))
    result = ints.const(2**last)
    for n in range(last - 1, first - 1, -1):
        result = ite(eq(exponent, n), ints.const(2**n), result)
    return result
