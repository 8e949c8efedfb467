"""Substitution and rewriting. Both rebuild terms through the canonical constructors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache

from theformalera.core.terms import ints, logic, reals
from theformalera.core.terms.core import BINDERS, Index, Sort, Term, fresh, make, var

_BUILDERS: dict[str, Callable[..., Term]] = {
    "div": ints.div,
    "mod": ints.mod,
    "min": ints.minimum,
    "max": ints.maximum,
    "bitand": ints.bitand,
    "bitxor": ints.bitxor,
    "ite": logic.ite,
    "ge": logic.nonnegative,
    "eq": lambda p: logic.eq(p, 0),
    "pos": reals.positive,
    "zero": reals.is_zero,
    "not": logic.not_,
    "and": logic.all_of,
    "or": logic.any_of,
    "add": reals.add,
    "mul": reals.mul,
    "exp": reals.exp,
    "log": reals.log,
    "real": reals.of_int,
    "larger": reals.larger,
}


def rebuild(term: Term, args: Index) -> Term:
    """Return the term with these operands in place of its own."""
    return term if args == term.args else _rebuilt(term, args)


@cache
def _rebuilt(term: Term, args: Index) -> Term:
    if term.op == "poly":
        new = dict(zip(term.args, args, strict=True))
        poly: ints.Poly = {}
        for monomial, coefficient in term.data:
            part: ints.Poly = new[monomial[0]].poly if monomial else {(): 1}
            for atom in monomial[1:]:
                part = ints.poly_product(part, new[atom].poly)
            for key, value in part.items():
                poly[key] = poly.get(key, 0) + coefficient * value
        return ints.from_poly(poly)
    if term.op in _BUILDERS:
        return _BUILDERS[term.op](*args)
    if term.op == "floor":
        return reals.floor(args[0], term.lo, term.hi)
    if term.op == "pow":
        return reals.power(args[0], term.data)
    if term.op in BINDERS:
        return _binder(term.op, term.data, args)
    return make(term.op, term.sort, args, term.data, term.lo, term.hi)


def _binder(op: str, variables: Index, args: Index) -> Term:
    if op == "exists":
        closed = args[0].free.isdisjoint(variables)
        return args[0] if closed else make(op, Sort.BOOL, args, variables)
    if op != "fold" and (args[0] is logic.FALSE or (op != "nth" and args[1] is reals.ZERO)):
        return reals.ZERO
    return make(op, Sort.REAL, args, variables)


def substitution(mapping: Mapping[Term, Term]) -> Callable[[Term], Term]:
    """Return a function that replaces free variables. Its calls share their work."""
    memo = {v: new for v, new in mapping.items() if v is not new and v.op == "var"}
    keys = frozenset(memo)

    def visit(term: Term) -> Term:
        if keys.isdisjoint(term.free):
            return term
        result = memo.get(term)
        if result is None:
            inner: Callable[[Term], Term] = visit
            if term.op in BINDERS and not keys.isdisjoint(term.data):
                inner = substitution({v: memo[v] for v in keys.difference(term.data)})
            result = memo[term] = rebuild(term, tuple(map(inner, term.args)))
        return result

    return visit


def substitute(term: Term, mapping: Mapping[Term, Term]) -> Term:
    return substitution(mapping)(term)


def assign(variables: Sequence[Term], values: Sequence[Term]) -> Callable[[Term], Term]:
    """Return the substitution of each value for its variable."""
    return _assignment(tuple(variables), tuple(values))


@lru_cache(maxsize=256)
def _assignment(variables: Index, values: Index) -> Callable[[Term], Term]:
    return substitution(dict(zip(variables, values, strict=True)))


def close(op: str, variables: Index, args: Index) -> Term:
    """Bind variables. They are renamed by depth, so that their names never matter.

    Names that start with `%` are never free outside their binder, which rules out capture.
    """
    height = max(arg.height for arg in args)
    bound = tuple(var(f"%{height + n}") for n in range(len(variables)))
    return _binder(op, bound, tuple(map(assign(variables, bound), args)))


def opened(term: Term, variables: Index | None = None) -> tuple[Index, Index]:
    """Return new variables for a binder (or these terms), and its operands in terms of them."""
    if variables is None:
        variables = tuple(fresh("j") for _ in term.data)
    return variables, tuple(map(assign(term.data, variables), term.args))


def rewriter(
    rule: Callable[[Term], Term], wanted: Callable[[Term], bool]
) -> Callable[[Term], Term]:
    """Return a function that applies `rule` bottom-up to the subterms that are `wanted`.

    `wanted` must hold for a term whenever it holds for one of its operands.
    """
    memo: dict[Term, Term] = {}

    def visit(term: Term) -> Term:
        if not wanted(term):
            return term
        result = memo.get(term)
        if result is None:
            if term.op in BINDERS:
                variables, args = opened(term)
                result = close(term.op, variables, tuple(map(visit, args)))
            else:
                result = rebuild(term, tuple(map(visit, term.args)))
            result = memo[term] = rule(result) if result.op == term.op else result
        return result

    return visit


def defining(functions: Mapping[str, Callable[[Index], Term]]) -> Callable[[Term], Term]:
    """Return a function that replaces uninterpreted functions by their definitions."""

    def rule(term: Term) -> Term:
        known = term.op == "app" and term.data in functions
        return functions[term.data](term.args) if known else term

    return rewriter(rule, lambda term: not term.names.isdisjoint(functions))


def replacing(mapping: Mapping[Term, Term]) -> Callable[[Term], Term]:
    """Return a function that replaces whole subterms, outermost first."""
    memo = dict(mapping)

    def visit(term: Term) -> Term:
        result = memo.get(term)
        if result is None:
            result = memo[term] = rebuild(term, tuple(map(visit, term.args)))
        return result

    return visit
