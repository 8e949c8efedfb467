"""Equality of recurrences: equal starts and equal steps give equal states, by induction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from theformalera.core.algebra.normal import Normaliser
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, ints
from theformalera.core.terms.core import Index, Sort, Term, app, fresh_name, subterms
from theformalera.core.terms.logic import all_of, any_of, below, eq, inside, ite, same
from theformalera.core.terms.rewrite import assign, opened, rewriter

if TYPE_CHECKING:
    from theformalera.core.algebra.equality import Comparison

_FEW_STEPS = 2


@dataclass(frozen=True)
class _Fold:
    """A fold with only the lanes that its step mixes. The others are fixed where it is read."""

    owner: Term
    step: Term
    lanes: Index
    axes: tuple[int, ...]
    first: Term
    after: Term
    sizes: Index
    count: Term
    at: Index


def _open(term: Term) -> _Fold:
    (owner, step, *lanes), (first, after, *rest) = opened(term)
    sizes, count, at = rest[: len(lanes)], rest[len(lanes)], rest[len(lanes) + 1 :]
    reads = [t.args[1:] for t in subterms(after) if _reads(t, owner)]
    axes = tuple(n for n, lane in enumerate(lanes) if any(index[n] is not lane for index in reads))
    fixed = [n for n in range(len(lanes)) if n not in axes]
    fix = assign([lanes[n] for n in fixed], [at[n] for n in fixed])

    def mixed(items: list[Term]) -> Index:
        return tuple(items[n] for n in axes)

    return _Fold(
        owner, step, mixed(lanes), axes, fix(first), fix(after), mixed(sizes), count, mixed(at)
    )


def _reads(term: Term, owner: Term) -> bool:
    return term.op == "app" and term.data == binders.PREVIOUS and term.args[0] is owner


def step_by_step(context: Context, term: Term) -> Term:
    """Write each recurrence out. Side condition: it is shown to take just that many steps."""

    def rule(fold: Term) -> Term:
        if fold.op != "fold":
            return fold
        (owner, step, *lanes), (first, after, *rest) = opened(fold)
        count, *at = rest[len(lanes) :]

        def state(n: int, index: Sequence[Term]) -> Term:
            if n == 0:
                return assign(lanes, index)(first)
            now = assign((step, *lanes), (ints.const(n - 1), *index))(after)
            return rewriter(
                lambda t: state(n - 1, t.args[1:]) if _reads(t, owner) else t,
                lambda t: owner in t.free,
            )(now)

        taken = (n for n in range(_FEW_STEPS + 1) if context.proves(eq(count, n)))
        return next((state(n, at) for n in taken), fold)

    return rewriter(rule, lambda t: binders.PREVIOUS in t.names)(term)


def in_lock_step(comparison: Comparison, normaliser: Normaliser, x: Term, y: Term) -> bool:
    """Side conditions: read at the same lane, which both states have; extra steps change nothing.

    Lanes that only one state has, as when a tile is padded, may hold anything.
    """
    a, b = _open(x), _open(y)
    if len(a.lanes) != len(b.lanes):
        return False
    sizes = tuple(map(ints.minimum, a.sizes, b.sizes))
    aligned = all_of(same(a.at, b.at), inside(a.at, sizes))
    if not normaliser.context.proves(aligned, hard=True):
        return False
    step, *rest = normaliser.variables(1 + len(sizes))
    lanes, shared = tuple(rest), fresh_name("previous")

    def parts(fold: _Fold) -> tuple[Term, Term]:
        own = fresh_name("previous")

        def rule(term: Term) -> Term:
            if not _reads(term, fold.owner):
                return term
            index = tuple(term.args[1 + n] for n in fold.axes)
            return ite(
                inside(index, sizes), app(shared, index, Sort.REAL), app(own, index, Sort.REAL)
            )

        rename = assign((fold.step, *fold.lanes), (step, *lanes))
        return rename(fold.first), rename(
            rewriter(rule, lambda t: fold.owner in t.free)(fold.after)
        )

    (first_a, after_a), (first_b, after_b) = parts(a), parts(b)
    inner = normaliser.within(inside(lanes, sizes), 1 + len(sizes))
    if not comparison.equal(inner, first_a, first_b):
        return False
    if normaliser.context.proves(eq(a.count, b.count), hard=True):
        return comparison.equal(inner.within(below(step, a.count)), after_a, after_b)
    # Past its last step, a state stays as it is.
    taken, kept = (below(step, a.count), below(step, b.count)), app(shared, lanes, Sort.REAL)
    steps = ite(taken[0], after_a, kept), ite(taken[1], after_b, kept)
    return comparison.equal(inner.within(any_of(*taken)), *steps)
