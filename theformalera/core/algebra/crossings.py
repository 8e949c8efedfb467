"""Drops a variable that says whose share of a range a point is in, however the range is dealt.

A condition that can only turn true as `p` rises does so at one `p` at most. It does so within
`lo..hi` just if it holds at `hi` and not at `lo - 1`.
"""

from __future__ import annotations

from functools import reduce

from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, ints
from theformalera.core.terms.core import Index, Term, subterms
from theformalera.core.terms.logic import all_of, conjuncts, implies, le, not_
from theformalera.core.terms.rewrite import replacing, substitute


def _offsets(p: Term, guard: Term) -> list[Term]:
    """Where a share starts within a tile, which is kept as one term until now."""
    return [t for t in subterms(guard) if t.op == "size" and p in t.free]


def is_dealt(p: Term, guard: Term) -> bool:
    """Whether the guard has a test of `p` that is no plain bound, and denies it of a neighbour."""
    parts = set(conjuncts(guard))
    tests = (c for c in parts if p in c.free and binders.bounds_on(p, c) is None)
    denials = (not_(substitute(c, {p: p + step})) for c in tests for step in (1, -1))
    return bool(_offsets(p, guard)) or any(
        parts.issuperset(conjuncts(denial)) for denial in denials
    )


def crossing(context: Context, p: Term, guard: Term, exactly: bool) -> Term | None:
    """A condition, free of `p`, under which some `p` satisfies the guard.

    If `exactly`, one does where it holds and none elsewhere. Side conditions: the parts of the
    guard that rise with `p` do so from `lo - 1` on, and the guard holds where they turn true.
    """
    guard = replacing({t: t.args[0] for t in _offsets(p, guard)})(guard)
    own = [c for c in conjuncts(guard) if p in c.free]
    rest = all_of(*(c for c in conjuncts(guard) if c not in own))
    pairs = [binders.bounds_on(p, c) for c in own if c.op == "ge" and _has_unit_step(p, c)]
    lower, upper = ([t for pair in pairs if pair for t in pair[side]] for side in range(2))
    if not lower or not upper:
        return None
    lo, hi = map(context.simplify, (reduce(ints.maximum, lower), reduce(ints.minimum, upper)))
    inside = context.assume(rest, le(lo, p), le(p, hi))

    def at(term: Term, value: Term) -> Term:
        return substitute(term, {p: value})

    own = [_multiplied_out(p, c) for c in own if not inside.proves(c)]
    own = [part for c in own for part in conjuncts(c)]
    rising = all_of(*(c for c in own if inside.proves(implies(at(c, p - 1), c))))
    turns = all_of(rising, not_(at(rising, p - 1)))
    if not all(inside.assume(turns).proves(c, hard=True) for c in own):
        return None
    if exactly and not inside.assume(*own).proves(turns, hard=True):
        return None
    ends = all_of(le(lo, hi), at(rising, hi), not_(at(rising, lo - 1)))
    return all_of(rest, *_unproved(context.assume(rest), conjuncts(ends)))


def _unproved(context: Context, goals: Index) -> list[Term]:
    """One in which the shares add up to the whole is the easiest, and the others follow from it."""
    simple, left = {goal: context.simplify(goal) for goal in goals}, []
    for goal in sorted(goals, key=lambda goal: simple[goal] is goal):
        if context.proves(simple[goal], hard=True):
            context = context.assume(goal)
        else:
            left.append(simple[goal])
    return left


def _has_unit_step(p: Term, literal: Term) -> bool:
    linear = ints.coefficient_of(literal.args[0], p)
    return linear is not None and ints.value_of(linear[0]) in (1, -1)


def _multiplied_out(p: Term, literal: Term) -> Term:
    """The same bound without a quotient in it. Side condition: the divisor is positive."""
    slack = literal.args[0] if literal.op == "ge" else ints.ZERO
    for atom in (t for t in slack.args if t.op == "div" and p in t.free and t.args[1].lo > 0):
        (a, d), (times, rest) = atom.args, ints.split(slack, atom)
        if d.op != "const" and ints.value_of(times) in (1, -1):
            return le(0, a + d * rest) if times is ints.ONE else le(a + 1, d * rest + d)
    return literal
