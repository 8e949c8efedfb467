"""Takes rising functions off both sides of a comparison: `exp(a) / s < exp(b) / s` is `a < b`."""

from __future__ import annotations

from functools import cache

from theformalera.core.algebra import polynomials as polys
from theformalera.core.algebra.normal import Normaliser, by_cases, on_data
from theformalera.core.algebra.polynomials import Poly, to_term
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, reals
from theformalera.core.terms.core import BINDERS, Term
from theformalera.core.terms.logic import FALSE, TRUE, all_of, any_of, ite, not_, truth
from theformalera.core.terms.rewrite import opened, rebuild

_MOST_LAYERS = 4
_MOST_SPLITS = 12


@cache
def undefined(term: Term) -> Term:
    """When the term reaches a division, a root or a logarithm outside its domain."""
    if "real" not in term.names or term.op == "opaque":
        return FALSE
    if term.op == "fold":
        return TRUE
    if term.op == "ite":
        condition, a, b = term.args
        return any_of(undefined(condition), ite(condition, undefined(a), undefined(b)))
    if term.op in BINDERS:
        variables, (guard, *body) = opened(term)
        plain = (c for c in (guard.args if guard.op == "and" else (guard,)) if not on_data(c))
        inside = any_of(undefined(guard), all_of(*plain, any_of(*map(undefined, body))))
        return binders.exists_all(variables, inside)
    if term.op == "and":
        plain = (c for c in term.args if "real" not in c.names)
        return all_of(*plain, any_of(*map(undefined, term.args)))
    own = FALSE
    if term.op == "log":
        own = not_(reals.positive(term.args[0]))
    elif term.op == "pow":
        zero, negative = reals.is_zero(term.args[0]), reals.lt(term.args[0], reals.ZERO)
        own = any_of(
            zero if term.data < 0 else FALSE, negative if term.data.denominator > 1 else FALSE
        )
    return any_of(own, *map(undefined, term.args))


def is_defined(context: Context, term: Term) -> bool:
    return context.proves(not_(undefined(term)), hard=True)


def _bare(context: Context, poly: Poly) -> Poly:
    """A polynomial of the same sign.

    Side condition: it is divided only by what is positive, and logarithms are taken only of that.
    """

    def is_positive(atom: Term) -> bool:
        return context.proves(reals.positive(atom), hard=atom.op in ("app", "sum"))

    for _ in range(_MOST_LAYERS):
        poly = polys.divided(
            poly, polys.common_factor(poly, lambda a: a.op != "const" and is_positive(a))
        )
        if len(poly) != 2 or sum(c > 0 for c in poly.values()) != 1:
            break
        high, low = sorted(({m: c} for m, c in poly.items()), key=lambda p: -sum(p.values()))
        low, atoms = polys.scale(low, -1), polys.atoms(poly)
        if any(atom.op == "exp" for atom in atoms) and all(map(is_positive, atoms)):
            poly = polys.sub(polys.log(high, is_positive), polys.log(low, is_positive))
        elif (operands := _under_one_function(high, low)) is not None:
            poly = polys.sub(*operands)
        else:
            break
    return poly


def _under_one_function(high: Poly, low: Poly) -> tuple[Poly, Poly] | None:
    """`a` and `b`, for `c * f(a)` and `c * f(b)` where `f` is a logarithm or a root."""
    ((m, c),), ((n, d),) = high.items(), low.items()
    if c != d or len(m) != 1 or len(n) != 1 or m[0][1] != n[0][1]:
        return None
    (a, exponent), (b, _) = m[0], n[0]
    if a.op == b.op == "log" and exponent == 1:
        return polys.poly_of(a.args[0]), polys.poly_of(b.args[0])
    if 0 < exponent < 1:
        return polys.product(c, [(a, 1)]), polys.product(c, [(b, 1)])
    return None


def _comparison(context: Context, atom: Term) -> Term:
    def stripped(normaliser: Normaliser) -> Term:
        poly = _bare(normaliser.context, normaliser.normal(atom.args[0]))
        test = (reals.positive if atom.op == "pos" else reals.is_zero)(to_term(poly))
        known = None if test.height else normaliser.context.decide(test)
        return test if known is None else truth(known)

    if not is_defined(context, atom):
        return atom
    notes: dict[str, None] = {}
    try:
        found = by_cases(Normaliser(context, notes), stripped, _MOST_SPLITS)
    except polys.TooLarge:
        return atom
    return atom if notes else found


def plainer(context: Context, term: Term) -> Term:
    """An equal term wherever the hypotheses hold, with its comparisons outside binders bare."""

    @cache
    def visit(context: Context, term: Term) -> Term:
        if "real" not in term.names or term.op in (*BINDERS, "opaque"):
            return term
        if term.op in ("and", "or"):
            # A comparison matters only where the integer conditions beside it leave it a say.
            plain = [c if term.op == "and" else not_(c) for c in term.args if not on_data(c)]
            inner = context.assume(*plain)
            return rebuild(term, tuple(visit(inner, c) if on_data(c) else c for c in term.args))
        new = rebuild(term, tuple(visit(context, arg) for arg in term.args))
        if term.op not in ("pos", "zero") or new.op != term.op:
            return new
        return _comparison(context, new)

    return visit(context, term)
