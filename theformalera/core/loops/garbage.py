"""Which lanes of a carried value may be bad after some iterations."""

from __future__ import annotations

from theformalera.core.loops.summary import Form, Prefix, State, Summary
from theformalera.core.terms import binders, ints, logic
from theformalera.core.terms.core import Term, fresh, subterms
from theformalera.core.terms.logic import FALSE, TRUE, all_of, any_of
from theformalera.core.terms.rewrite import defining

_Pattern = tuple[State, tuple[Term | None, ...]]
"""Lanes of a state: each axis at one of the asking state's own lanes, or at any (None)."""


def spread(summary: Summary) -> None:
    """A lane is bad only if a lane that can reach it started bad, or turned bad in some step."""
    flags = {state.current.value.bad.data: state for state in summary.states}
    sound = defining(dict.fromkeys(flags, lambda index: FALSE))
    turns, reads = {}, {}
    for state, new in summary.nexts.items():
        current = state.current.value
        untracked = (new[n] for n in (2, 3) if current[n] is FALSE)
        blurred = all_of(new.soft, new.infinite) if current.soft is FALSE else FALSE
        turns[state] = summary.resolve(sound(any_of(new.bad, blurred, *untracked)))
        reads[state] = [
            (flags[t.data], t.args) for t in subterms(new.bad) if t.op == "app" and t.data in flags
        ]

    def reach(state: State) -> list[_Pattern]:
        found: list[_Pattern] = [(state, state.lanes)]
        for source, index in found:
            where = dict(zip(source.lanes, index, strict=True))
            for other, args in reads[source]:
                pattern = other, tuple(a if a is ints.ZERO else where.get(a) for a in args)
                if pattern not in found:
                    found.append(pattern)
        return found

    def form(state: State) -> Form:
        def bad(prefix: Prefix) -> Term:
            cases = []
            for source, index in reach(state):
                event = (
                    TRUE
                    if source in summary.lost
                    else any_of(source.initial.bad, summary.ever(prefix, turns[source]))
                )
                at = tuple(fresh("lane") if i is None else i for i in index)
                anywhere = tuple(a for a, i in zip(at, index, strict=True) if i is None)
                within = logic.inside(at, tuple(map(ints.const, source.shape)))
                cases.append(binders.exists_all(anywhere, all_of(within, source.at(at)(event))))
            return any_of(*cases)

        return bad

    for name, state in flags.items():
        summary.define(state, name, form(state))
