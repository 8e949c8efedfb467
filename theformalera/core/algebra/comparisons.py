"""Takes rising functions off both sides of a comparison: `exp(a) / s < exp(b) / s` is `a < b`."""

from __future__ import annotations

from functools import cache, partial

from theformalera.core.algebra import polynomials as polys
from theformalera.core.algebra.cases import outside_binders
from theformalera.core.algebra.normal import Normaliser, by_cases, on_data
from theformalera.core.algebra.polynomials import Poly, to_term
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, reals
from theformalera.core.terms.core import BINDERS, Sort, Term, var
from theformalera.core.terms.logic import FALSE, TRUE, all_of, any_of, conjuncts, ite, not_, truth
from theformalera.core.terms.rewrite import close, opened, rebuild, substitute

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


def at_least(context: Context, a: Term, b: Term) -> bool:
    """Whether `a >= b`. It knows that a sum of what is never negative is at least each term."""
    goal = plainer(context, reals.le(b, a))
    totals = (t for t in outside_binders(goal) if t.op == "sum" and -1 not in reals.signs_of(t))
    beaten = (binders.some_term(t, partial(reals.lt, t)) for t in totals)
    known = (not_(plainer_throughout(context, claim)) for claim in beaten)
    return context.proves(goal) or context.assume(*known).proves(goal, hard=True)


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


def plainer_throughout(context: Context, term: Term) -> Term:
    """As `plainer`, but inside sums and maxima too, and with each mask settled where it can be."""

    @cache
    def visit(context: Context, term: Term, depth: int) -> Term:
        def inner(part: Term, *facts: Term) -> Term:
            return visit(context.assume(*map(_on_integers, facts)), part, depth)

        if "real" not in term.names:
            new = context.simplify(term)
            known = context.decide(new) if new.sort is Sort.BOOL else None
            return new if known is None else truth(known)
        if term.op in ("sum", "top", "exists"):
            variables = tuple(var(f"inner.{depth + n}") for n in range(len(term.data)))
            guard, *body = opened(term, variables)[1]
            ends = binders.stretch(variables[0], guard) if len(variables) == 1 else None
            if term.op == "sum" and ends and ends[1] is ends[0] + 1:
                return inner(substitute(ite(guard, *body, reals.ZERO), {variables[0]: ends[0]}))
            deeper = depth + len(variables)
            guard = all_of(*_needed(context, guard))
            there = context.assume(_on_integers(guard))
            tests = (visit(there, c, deeper) if on_data(c) else c for c in conjuncts(guard))
            return close(
                term.op, variables, (all_of(*tests), *(visit(there, x, deeper) for x in body))
            )
        if term.op in (*BINDERS, "opaque"):
            return term
        if term.op == "ite":
            c = inner(term.args[0])
            if c.op == "const":
                return inner(term.args[1 if c.data else 2])
            return ite(c, inner(term.args[1], c), inner(term.args[2], not_(c)))
        if term.op in ("and", "or"):
            plain = [c if term.op == "and" else not_(c) for c in term.args if not on_data(c)]
            parts = (inner(c, *plain) if on_data(c) else inner(c) for c in term.args)
            return rebuild(term, tuple(parts))
        new = rebuild(term, tuple(map(inner, term.args)))
        if new.op == "mul" and new.args[0].op == "const" and len(new.args) == 2:
            return _scaled(*new.args)
        return _comparison(context, new) if new.op == term.op in ("pos", "zero") else new

    return visit(context, term, 0)


def _scaled(factor: Term, term: Term) -> Term:
    """A minimum is a maximum of negatives, whose choices must show."""
    if term.op != "ite":
        return reals.mul(factor, term)
    return ite(term.args[0], *(_scaled(factor, side) for side in term.args[1:]))


def _on_integers(condition: Term) -> Term:
    return all_of(*(c for c in conjuncts(condition) if not on_data(c)))


def _needed(context: Context, guard: Term) -> list[Term]:
    """Its parts, less the bounds that the others imply, as the end of a padded tile is."""
    kept = list(conjuncts(guard))
    for part in (c for c in conjuncts(guard) if c.op == "ge" and len(c.free) == 1):
        others = [c for c in kept if c is not part]
        if context.assume(_on_integers(all_of(*others))).plainly(part):
            kept = others
    return kept
