"""Terms that bind integer variables: existence, sums, maxima, ranks and recurrences."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, reduce

from theformalera.core.terms import ints, logic, reals
from theformalera.core.terms.core import Index, Sort, Term, app, fresh
from theformalera.core.terms.logic import FALSE, all_of, any_of
from theformalera.core.terms.rewrite import close, opened, substitute

_MOST_CASES = 16


def bounds_on(variable: Term, literal: Term) -> tuple[list[Term], list[Term]] | None:
    """Return lower and upper bounds on the variable that together say just what `literal` does."""
    if literal.op not in ("ge", "eq"):
        return None
    linear = ints.coefficient_of(literal.args[0], variable)
    if linear is None or linear[0].lo <= 0 <= linear[0].hi:
        return None
    c, rest = linear
    if literal.op == "eq":
        c, rest = (c, rest) if c.lo > 0 else (-c, -rest)
        return [-(rest // c)], [-rest // c]
    return ([-(rest // c)], []) if c.lo > 0 else ([], [rest // -c])


def exists(variable: Term, formula: Term) -> Term:
    """Return "some integer satisfies the formula", without a quantifier where that is easy.

    The variable must have no bounds of its own: its range belongs in the formula.
    """
    if variable not in formula.free:
        return formula
    return _eliminate(variable, formula, _MOST_CASES)


def _ways(literal: Term) -> Index:
    """The alternatives of a disjunction or a disequation."""
    if literal.op == "not" and literal.args[0].op == "eq":
        return logic.lt(literal.args[0].args[0], 0), logic.lt(0, literal.args[0].args[0])
    return literal.args if literal.op == "or" else ()


@cache
def _eliminate(variable: Term, formula: Term, cases: int) -> Term:
    if variable not in formula.free:
        return formula
    if formula.op == "or":
        return any_of(*(_eliminate(variable, part, cases) for part in formula.args))
    outside = [c for c in logic.conjuncts(formula) if variable not in c.free]
    within = [c for c in logic.conjuncts(formula) if variable in c.free]
    bounds = [bounds_on(variable, c) for c in within]
    lower = [t for pair in bounds if pair for t in pair[0]]
    upper = [t for pair in bounds if pair for t in pair[1]]
    hard = [c for c, pair in zip(within, bounds, strict=True) if pair is None]
    if not hard:
        return all_of(*outside, *(logic.le(lo, hi) for lo in lower for hi in upper))
    for c, pair in zip(within, bounds, strict=True):
        if pair and c.op == "eq":
            return substitute(formula, {variable: pair[0][0]})
    choice = min(hard, key=lambda c: len(_ways(c)) or cases + 1)
    if 0 < len(_ways(choice)) <= cases:
        rest = [c for c in within if c is not choice]
        budget = cases // len(_ways(choice))
        parts = [_eliminate(variable, all_of(part, *rest), budget) for part in _ways(choice)]
        if all(part.height <= formula.height for part in parts):
            return all_of(*outside, any_of(*parts))
    return all_of(*outside, close("exists", (variable,), (all_of(*within),)))


def some(size: Term, body: Callable[[Term], Term]) -> Term:
    """Return "`body(i)` holds for some `0 <= i < size`"."""
    i = fresh("i")
    return exists(i, all_of(logic.below(i, size), body(i)))


def some_term(total: Term, test: Callable[[Term], Term]) -> Term:
    """Return "one of the terms of this `sum` or `top` passes the test"."""
    variables, (guard, body) = opened(total)
    return exists_all(variables, all_of(guard, test(body)))


def exists_all(variables: Index, formula: Term) -> Term:
    def is_coarse(variable: Term) -> bool:
        """Eliminating it would leave a division, inside which the others would be stuck."""
        steps = (
            ints.coefficient_of(c.args[0], variable)
            for c in logic.conjuncts(formula)
            if c.op in ("ge", "eq")
        )
        return any(step is None or ints.value_of(step[0]) not in (-1, 0, 1) for step in steps)

    rest = list(reversed(variables))
    while rest:
        variable = min(rest, key=is_coarse) if len(rest) > 1 else rest[0]
        rest.remove(variable)
        formula = exists(variable, formula)
    return formula


def sum_over(variable: Term, guard: Term, body: Term) -> Term:
    """Sum over the finitely many values of an unbounded variable that satisfy the guard."""
    return reals.ZERO if guard is FALSE else close("sum", (variable,), (guard, body))


def top_over(variable: Term, guard: Term, body: Term) -> Term:
    """The maximum over the values of an unbounded variable that satisfy the guard, or 0."""
    return reals.ZERO if guard is FALSE else close("top", (variable,), (guard, body))


ANY_TIES = -1


def nth(variable: Term, guard: Term, key: Term, rank: Term, ties: int = 0) -> Term:
    """The value of an unbounded variable that has this rank among those that satisfy the guard.

    The largest key has rank 0. Use it only for a rank that there is: any other means the nearest.
    With `ties` 0, the lesser value comes first among equal keys. Any other number stands for an
    order of ties that is not known, but is the same wherever the keys and the number are. A
    result with `ANY_TIES` is used only to read its own key, so any order may stand for it.
    """
    return close("nth", (variable,), (guard, key, rank, ints.const(ties)))


def stretch(variable: Term, guard: Term) -> tuple[Term, Term, Term] | None:
    """`start`, `stop` and `rest`, if the guard says `start <= variable < stop` and `rest`."""
    pairs = {c: bounds_on(variable, c) for c in logic.conjuncts(guard)}
    lower, upper = ([t for pair in pairs.values() if pair for t in pair[side]] for side in range(2))
    if not lower or not upper:
        return None
    rest = all_of(*(c for c, pair in pairs.items() if pair is None))
    return reduce(ints.maximum, lower), reduce(ints.minimum, [t + 1 for t in upper]), rest


PREVIOUS = "%previous"


def previous(owner: Term, lanes: Index) -> Term:
    """Inside a fold's step: the state before that step. `owner` is the fold's `self` variable."""
    return app(PREVIOUS, (owner, *lanes), Sort.REAL)


def fold(
    owner: Term, step: Term, lanes: Index, sizes: Index, first: Term, after: Term, at: Index
) -> Term:
    """Return `x(*at)`, where `x(0, lanes) = first` and `x(step + 1, lanes) = after`.

    `after` reads `x(step, l)` as `previous(owner, l)`, at lanes `0 <= l < sizes` only. `owner`
    just tells nested folds apart. A negative count of steps means none. The result's operands
    are `(first, after, *sizes, *at)`, and it binds `(owner, step, *lanes)`.
    """
    return close("fold", (owner, step, *lanes), (first, after, *sizes, *at))
