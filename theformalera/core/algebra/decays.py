"""A recurrence `x' = a * x + b` with a positive `a`, as a sum of what each step adds, decayed.

Any way of cutting it into chunks then gives the same sum, once each decay over a stretch of steps
is written as a difference of two running totals: see `prefixes`.
"""

from __future__ import annotations

from collections.abc import Callable

from theformalera.core.algebra.affine import affine
from theformalera.core.algebra.normal import is_total
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, ints, reals
from theformalera.core.terms.core import Sort, Term, app, fresh, fresh_name, subterms
from theformalera.core.terms.logic import all_of, below, ite, le, lt
from theformalera.core.terms.rewrite import assign, opened, rebuild, replacing, rewriter, substitute


class _Linear:
    """A fold, at the lane where it is read. Side condition: a step reads only its own lane."""

    def __init__(self, fold: Term) -> None:
        (owner, self.step, *lanes), (first, after, *rest) = opened(fold)
        self.count, at = rest[len(lanes)], rest[len(lanes) + 1 :]
        self.state = app(fresh_name("state"), (), Sort.REAL)
        after = replacing({binders.previous(owner, tuple(lanes)): self.state})(after)
        self.first, self.after = map(assign(lanes, at), (first, after))
        self.parts = None if owner in after.free else affine(self.after, self.state)

    @property
    def decays(self) -> bool:
        """Side condition of the logarithm: the factor is positive by its form."""
        a = self.parts[0] if self.parts else reals.ZERO
        return reals.signs_of(a) == {1} and is_total(a)

    def closed(self) -> Term:
        assert self.parts is not None
        (a, b), s = self.parts, fresh("s")

        def kept(since: Term) -> Term:
            t = fresh("t")
            rate = substitute(_logarithm(a), {self.step: t})
            return reals.exp(binders.sum_over(t, all_of(lt(since, t), lt(t, self.count)), rate))

        added = reals.mul(kept(s), substitute(b, {self.step: s}))
        start = reals.mul(kept(ints.const(-1)), self.first)
        return reals.add(start, binders.sum_over(s, below(s, self.count), added))


def _logarithm(a: Term) -> Term:
    if a.op == "mul" and all(reals.signs_of(factor) == {1} for factor in a.args):
        return reals.add(*map(_logarithm, a.args))
    if a.op == "ite":
        return ite(a.args[0], *map(_logarithm, a.args[1:]))
    return a.args[0] if a.op == "exp" else reals.log(a)


def _has_fold(term: Term) -> bool:
    return binders.PREVIOUS in term.names


def has_decay(term: Term) -> bool:
    folds = (t for t in subterms(term) if t.op == "fold") if _has_fold(term) else ()
    return any(_Linear(fold).decays for fold in folds)


def in_closed_form(context: Context) -> Callable[[Term], Term]:
    """A function that gives an equal term, with each such recurrence as a sum."""

    def rolled(term: Term) -> Term:
        """One more step, as a scan takes before it gives an output. The count is not negative."""
        near = (t for part in term.args for t in part.args) if term.op == "add" else ()
        for fold in (t for t in near if t.op == "fold"):
            linear = _Linear(fold)
            stepped = replacing({linear.state: fold})(
                substitute(linear.after, {linear.step: linear.count})
            )
            if linear.parts and stepped is term and context.proves(le(0, linear.count)):
                n = len(fold.data)
                return rebuild(fold, (*fold.args[:n], linear.count + 1, *fold.args[n + 1 :]))
        return term

    def closed(term: Term) -> Term:
        return linear.closed() if term.op == "fold" and (linear := _Linear(term)).decays else term

    roll, close = rewriter(rolled, _has_fold), rewriter(closed, _has_fold)
    return lambda term: close(roll(term))
