"""The placeholders on which a loop's body is run, and the closed forms found for them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, ints, logic
from theformalera.core.terms.core import Index, Sort, Term, app, fresh, fresh_name
from theformalera.core.terms.logic import FALSE, all_of
from theformalera.core.terms.rewrite import assign, defining, substitute
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Tile, lanes

PROBED = "probed"
"""What a load gives while a loop is probed."""


def is_settled(term: Term) -> bool:
    """Whether a term is free of the placeholders of enclosing loops, which are replaced later."""
    return not any(name.startswith(("state#", "carried#", PROBED)) for name in term.names)


@dataclass(frozen=True)
class Prefix:
    """The first `count` iterations. `holds(k)` says `0 <= k < count` in its simplest way."""

    count: Term
    holds: Callable[[Term], Term]

    @staticmethod
    def of(count: Term) -> Prefix:
        return Prefix(count, lambda k: logic.below(k, count))


Form = Callable[[Prefix], Term]
"""A placeholder's value after a prefix, over its own lanes."""


class State:
    """A carried tile, and the placeholders that stand for it in a generic iteration."""

    def __init__(self, initial: Tile, soft: bool = False) -> None:
        self.initial = initial.value
        self.shape, self.lanes = initial.shape, lanes(initial.shape)
        name, start = fresh_name("state"), initial.value

        def flag(field: str, needed: bool) -> Term:
            return app(f"{name}.{field}", self.lanes, Sort.BOOL) if needed else FALSE

        # A value that starts finite is taken to stay so; a step that is not finite counts as bad.
        value = Value(
            app(name, self.lanes, start.term.sort),
            flag("bad", True),
            flag("minus_inf", start.minus_inf is not FALSE),
            flag("plus_inf", start.plus_inf is not FALSE),
            flag("soft", soft and start.infinite is not FALSE),
        )
        self.current = initial.holding(value)

    def at(self, index: Index) -> Callable[[Term], Term]:
        return assign(self.lanes, index)


@dataclass(frozen=True)
class Placeholder:
    """One placeholder: a state's term or one of its flags."""

    state: State
    symbol: Term
    first: Term
    after: Term


class Summary:
    def __init__(
        self, context: Context, counters: Index, states: list[State], nexts: list[Value]
    ) -> None:
        self.context, self.states = context, states
        *self.outer, self.counter = counters
        self.nexts = dict(zip(states, nexts, strict=True))
        self.lost: list[State] = []
        self.has_folds = False
        """Whether a value was left as its recurrence."""
        self.accepted: dict[Placeholder, object] = {}
        """The proposal that each running sum or extreme was shown to follow."""
        self.placeholders = {
            state.current.value[n].data: Placeholder(
                state, state.current.value[n], state.initial[n], new[n]
            )
            for state, new in self.nexts.items()
            for n in (2, 3, 4, 0)
            if state.current.value[n] is not FALSE
        }
        self.forms: dict[str, Form] = {}
        self._now: dict[str, Callable[[Index], Term]] = {}
        self.resolve = defining(self._now)
        """Replaces the placeholders by their values before the generic iteration."""

    def define(self, state: State, name: str, form: Form) -> None:
        self.forms[name] = form
        known: list[Term] = []

        def now(index: Index) -> Term:
            if not known:
                known.append(form(Prefix.of(self.counter)))
            return state.at(index)(known[0])

        self._now[name] = now
        self.resolve = defining(dict(self._now))

    def at(self, prefix: Prefix) -> list[Value]:
        """Each state's value after these iterations."""
        return [
            state.current.value.map(lambda t: t if t is FALSE else self.forms[t.data](prefix))
            for state in self.states
        ]

    def over(self, prefix: Prefix, *terms: Term) -> tuple[Term, ...]:
        """A new variable for the iteration, its range, and these terms in that iteration."""
        k = fresh("k")
        return k, prefix.holds(k), *map(assign((self.counter,), (k,)), terms)

    def ever(self, prefix: Prefix, event: Term) -> Term:
        k, within, happens = self.over(prefix, event)
        return binders.exists(k, all_of(within, happens))

    def total(self, prefix: Prefix, increment: Term) -> Term:
        return binders.sum_over(*self.over(prefix, increment))

    def _with(self, term: Term, step: Term, choose: Callable[[Placeholder], Term]) -> Term:
        def definition(carried: Placeholder) -> Callable[[Index], Term]:
            return lambda index: carried.state.at(index)(choose(carried))

        moved = substitute(term, {self.counter: step})
        return defining({name: definition(carried) for name, carried in self.placeholders.items()})(
            moved
        )

    def initially(self, term: Term) -> Term:
        """A function of the states and the iteration, before the first step."""
        return self._with(term, ints.ZERO, lambda carried: carried.first)

    def next(self, term: Term) -> Term:
        """The same after the generic step."""
        return self._with(term, self.counter + 1, lambda carried: carried.after)

    def finally_(self, term: Term, prefix: Prefix) -> Term:
        """The same after these steps. Its states must have their closed forms."""
        return self._with(
            term, prefix.count, lambda carried: self.forms[carried.symbol.data](prefix)
        )
