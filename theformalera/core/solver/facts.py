"""What each operator means, as formulas that the solver can use. Each is true outright."""

from __future__ import annotations

import itertools
from fractions import Fraction
from functools import cache

from theformalera.core.terms import binders, reals
from theformalera.core.terms.core import Sort, Term, make
from theformalera.core.terms.logic import all_of, any_of, eq, iff, implies, le, lt, not_
from theformalera.core.terms.rewrite import opened, substitute

_CONSTANTS = {reals.PI: ("3.14159", "3.1416"), reals.LN2: ("0.69314", "0.69315")}
_LOG2_E = reals.power(reals.LN2, -1)
_MOST_BINADES = 36


def _above(a: Term, b: Term = reals.ZERO) -> Term:
    """`a > b` as an atom, which `reals.positive` would fold into the very facts it must state."""
    return make("pos", Sort.BOOL, (reals.sub(a, b),))


def _equal(a: Term, b: Term) -> Term:
    return make("zero", Sort.BOOL, (reals.sub(a, b),))


@cache
def meaning(term: Term) -> tuple[Term, ...]:
    """Facts about a term that the encoding leaves uninterpreted."""
    if term.op in ("div", "mod"):
        a, d = term.args
        q, r = a // d, a % d
        if d.op == "const":
            # The remainder's own bounds say the rest.
            return (make("eq", Sort.BOOL, (a - q * d - r,)),)
        return (
            eq(a, q * d + r),
            implies(lt(0, d), all_of(le(0, r), lt(r, d))),
            implies(lt(d, 0), all_of(lt(d, r), le(r, 0))),
            implies(eq(d, 0), eq(q, 0)),
            implies(all_of(lt(0, d), le(0, a)), le(0, q)),
        )
    if term.sort is not Sort.REAL or term.op in ("const", "var", "app", "add", "ite", "real"):
        return ()
    signs = reals.signs_of(term)
    cases = {1: _above(term), 0: _equal(term, reals.ZERO), -1: _above(reals.ZERO, term)}
    facts = [not_(case) for sign, case in cases.items() if sign not in signs]
    if term in _CONSTANTS:
        lo, hi = (reals.const(Fraction(bound)) for bound in _CONSTANTS[term])
        facts += [_above(term, lo), _above(hi, term)]
    elif term.op == "exp":
        a = term.args[0]
        facts += [
            iff(_above(a), _above(term, reals.ONE)),
            iff(_above(reals.ZERO, a), _above(reals.ONE, term)),
        ]
    elif term.op == "log":
        a = term.args[0]
        facts += [
            iff(_above(a, reals.ONE), cases[1]),
            implies(_above(a), iff(_above(reals.ONE, a), cases[-1])),
        ]
    elif term.op == "pow":
        facts += _power(term)
    elif term.op == "fn" and term.data in ("erf", "sin", "cos"):
        facts += [not_(_above(term, reals.ONE)), not_(_above(reals.MINUS_ONE, term))]
    return tuple(facts)


def _power(term: Term) -> list[Term]:
    a, (p, q) = term.args[0], term.data.as_integer_ratio()
    defined = _above(a) if q > 1 else not_(_equal(a, reals.ZERO))
    facts = [iff(defined, not_(_equal(term, reals.ZERO)))]
    if q > 1 or p % 2:
        facts.append(iff(_above(a), _above(term)))
    if max(abs(p), q) <= 8:
        left = reals.mul(*[term] * q, *[a] * max(-p, 0))
        facts.append(implies(defined, _equal(left, reals.mul(*[a] * max(p, 0)))))
    return facts


def binades(terms: list[Term]) -> list[Term]:
    """Where each logarithm to base 2 passes the powers of two around the query's constants."""
    products = ([x for x in t.args if x.op != "const"] for t in terms if t.op == "mul")
    pairs = (pair for pair in products if len(pair) == 2 and _LOG2_E in pair)
    logarithms = {reals.mul(*pair): x.args[0] for pair in pairs for x in pair if x.op == "log"}
    sizes = (abs(t.data) for t in terms if logarithms and t.op == "const" and t.sort is Sort.REAL)
    near = (x.numerator.bit_length() - x.denominator.bit_length() for x in sizes if x)
    exponents = sorted({n + step for n in near for step in (-1, 0, 1)})[:_MOST_BINADES]
    found = []
    for (term, a), n in itertools.product(logarithms.items(), exponents):
        power, whole = reals.const(Fraction(2) ** n), reals.const(n)
        above, under = (
            iff(_above(a, power), _above(term, whole)),
            iff(_above(power, a), _above(whole, term)),
        )
        found.append(implies(_above(a), all_of(above, under)))
    return found


def is_count(term: Term) -> bool:
    return term.op == "sum" and term.args[1] is reals.ONE


@cache
def deeper_meaning(term: Term) -> tuple[Term, ...]:
    """Facts that look inside a sum or a maximum. They cost more, so only hard queries get them."""
    if term.op == "sum":
        up = binders.some_term(term, reals.positive)
        down = binders.some_term(term, lambda body: reals.lt(body, reals.ZERO))
        above, under = _above(term), _above(reals.ZERO, term)
        signs = (
            any_of(down, all_of(not_(under), iff(up, above))),
            any_of(up, all_of(not_(above), iff(down, under))),
        )
        return (*signs, implies(above, not_(_above(reals.ONE, term)))) if is_count(term) else signs
    if term.op == "top":
        empty = not_(binders.some_term(term, lambda _: all_of()))
        reached = binders.some_term(term, lambda body: _equal(body, term))
        beaten = binders.some_term(term, lambda body: _above(body, term))
        return not_(beaten), any_of(reached, all_of(empty, _equal(term, reals.ZERO)))
    if term.op == "nth":
        (i,), (guard, *_) = opened(term)
        return (implies(binders.exists(i, guard), substitute(guard, {i: reals.floor(term)})),)
    return ()
