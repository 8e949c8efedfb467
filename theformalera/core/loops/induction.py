"""The induction checker: it accepts or refuses a proposal of what each step of a loop does.

A proposal names one of a few accumulations whose closed forms are known. It starts at the carried
value's own start, so it is right after any number of steps if it is right for one generic step.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from theformalera.core.algebra.equality import equal
from theformalera.core.algebra.normal import is_total, tidy
from theformalera.core.loops.linear import cancelled, linear_step
from theformalera.core.loops.summary import Form, Placeholder, Prefix, Summary
from theformalera.core.solver.context import Context
from theformalera.core.terms import binders, ints, reals, values
from theformalera.core.terms.core import Sort, Term, fresh, ordered
from theformalera.core.terms.logic import (
    FALSE,
    TRUE,
    all_of,
    any_of,
    eq,
    iff,
    implies,
    ite,
    le,
    lt,
    not_,
)
from theformalera.core.terms.rewrite import replacing, substitute


class Proposal:
    """Its terms speak of the generic iteration, and of placeholders that have closed forms."""

    def is_step(self, summary: Summary, carried: Placeholder) -> bool:
        """Whether one step of the loop does what is proposed."""
        raise NotImplementedError

    def closed(self, summary: Summary, carried: Placeholder) -> Form | None:
        """The accumulation's closed form, if its side conditions hold."""
        raise NotImplementedError


Proposer = Callable[[Summary, Placeholder], Iterable[Proposal]]


def accepted(summary: Summary, carried: Placeholder, proposal: Proposal) -> Form | None:
    terms = [term for term in vars(proposal).values() if isinstance(term, Term)]
    unsolved = summary.placeholders.keys() - summary.forms.keys()
    if all(term.names.isdisjoint(unsolved) for term in terms) and proposal.is_step(
        summary, carried
    ):
        return proposal.closed(summary, carried)
    return None


def _becomes(summary: Summary, carried: Placeholder, value: Term) -> bool:
    if value is carried.after:
        return True
    if value.sort is Sort.REAL:
        return is_total(value) and equal(summary.context, value, carried.after)
    return summary.context.proves((iff if value.sort is Sort.BOOL else eq)(value, carried.after))


def _later(summary: Summary, term: Term) -> tuple[Term, Term]:
    """That another iteration comes after the generic one, and the term there."""
    other = fresh("k", 0, summary.counter.hi)
    return lt(summary.counter, other), substitute(term, {summary.counter: other})


@dataclass(frozen=True)
class Latched(Proposal):
    """A flag that an event sets, or else clears, for good."""

    event: Term
    sets: bool

    def _given(self, before: Term, event: Term) -> Term:
        return any_of(before, event) if self.sets else all_of(before, not_(event))

    def is_step(self, summary: Summary, carried: Placeholder) -> bool:
        return _becomes(summary, carried, self._given(carried.symbol, self.event))

    def closed(self, summary: Summary, carried: Placeholder) -> Form:
        event = summary.resolve(self.event)
        return lambda prefix: self._given(carried.first, summary.ever(prefix, event))


@dataclass(frozen=True)
class Counted(Proposal):
    """An integer to which each step adds an amount."""

    amount: Term

    def is_step(self, summary: Summary, carried: Placeholder) -> bool:
        return _becomes(summary, carried, carried.symbol + self.amount)

    def closed(self, summary: Summary, carried: Placeholder) -> Form:
        increment = reals.of_int(summary.resolve(self.amount))
        span = ints.times((0, summary.counter.hi + 1), (self.amount.lo, self.amount.hi))
        return lambda p: carried.first + reals.floor(summary.total(p, increment), *span)


@dataclass(frozen=True)
class Tracking(Proposal):
    """An integer that is always one function of the others, as a persistent kernel's tile is.

    Side condition: it is so at the start, whether or not the loop runs.
    """

    value: Term

    def is_step(self, summary: Summary, carried: Placeholder) -> bool:
        holds = summary.context.assume(eq(carried.symbol, self.value))
        return holds.proves(eq(carried.after, summary.next(self.value)), hard=True)

    def closed(self, summary: Summary, carried: Placeholder) -> Form | None:
        facts = (f for f in summary.context.facts if summary.counter not in f.free)
        # A loop that plainly never runs has FALSE for its test.
        before = Context((f for f in facts if f is not FALSE), summary.context.axioms)
        if not before.proves(eq(carried.first, summary.initially(self.value)), hard=True):
            return None
        return lambda prefix: summary.finally_(self.value, prefix)


@dataclass(frozen=True)
class Replaced(Proposal):
    """A value whose last replacement stands.

    Side condition, for a real that only some steps replace: no two steps do.
    """

    happens: Term
    new: Term

    def is_step(self, summary: Summary, carried: Placeholder) -> bool:
        return _becomes(summary, carried, ite(self.happens, self.new, carried.symbol))

    def closed(self, summary: Summary, carried: Placeholder) -> Form | None:
        happens, new = summary.resolve(self.happens), summary.resolve(self.new)

        def at(step: Term) -> Term:
            return substitute(new, {summary.counter: step})

        def latest(prefix: Prefix) -> Term:
            k, within, updates = summary.over(prefix, happens)
            top = binders.top_over(k, all_of(within, updates), reals.of_int(k))
            return reals.floor(top, 0, summary.counter.hi)

        if self.happens is FALSE:
            return lambda p: carried.first
        if self.happens is TRUE:
            return lambda p: ite(p.holds(ints.ZERO), at(p.count - 1), carried.first)
        if new.sort is not Sort.REAL:
            return lambda p: ite(summary.ever(p, happens), at(latest(p)), carried.first)
        again = all_of(happens, *_later(summary, happens))
        if "real" in happens.names or not summary.context.proves(not_(again)):
            return None
        item = ite(happens, new, reals.ZERO)
        return lambda p: ite(summary.ever(p, happens), summary.total(p, item), carried.first)


@dataclass(frozen=True)
class Extreme(Proposal):
    """A running maximum of `sign * x`, whose flag of infinity the first finite item clears."""

    sign: int
    has_item: Term
    item: Term
    item_first: bool
    """Which way round the step has the operands of its maximum."""

    @property
    def flag(self) -> int:
        """The field of a value that says that no item has come yet."""
        return 2 if self.sign > 0 else 3

    def beats(self, carried: Placeholder) -> Term:
        """Whether the generic step sets a record."""
        own = reals.mul(reals.const(self.sign), carried.symbol)
        empty = carried.state.current.value[self.flag]
        return all_of(self.has_item, any_of(empty, reals.lt(own, self.item)))

    def is_step(self, summary: Summary, carried: Placeholder) -> bool:
        sign, empty = reals.const(self.sign), carried.state.current.value[self.flag]
        own, item = (not_(empty), reals.mul(sign, carried.symbol)), (self.has_item, self.item)
        larger = reals.larger(*(item + own if self.item_first else own + item))
        still, flag = all_of(empty, not_(self.has_item)), summary.nexts[carried.state][self.flag]
        if abs(self.sign) != 1 or not summary.context.proves(iff(flag, still)):
            return False
        value = reals.mul(sign, larger)
        if flag is still and _becomes(summary, carried, value):
            return True
        # While there is no item the value is infinite, so its term says nothing.
        return is_total(value) and equal(summary.context.assume(not_(still)), value, carried.after)

    def closed(self, summary: Summary, carried: Placeholder) -> Form:
        sign, has_first = reals.const(self.sign), not_(carried.state.initial[self.flag])
        has_item, item = summary.resolve(self.has_item), summary.resolve(self.item)
        summary.accepted[carried] = self

        def form(prefix: Prefix) -> Term:
            k, within, present, body = summary.over(prefix, has_item, item)
            top = binders.top_over(k, all_of(within, present), body)
            first, ever = reals.mul(sign, carried.first), summary.ever(prefix, has_item)
            # Before the first finite item this is 0 and the placeholder `first`: both unusable.
            return reals.mul(sign, reals.larger(has_first, first, ever, top))

        return form


@dataclass(frozen=True)
class Recorded(Replaced):
    """A position that is replaced just when an item beats a running maximum: an argmax.

    The last record is the first item to equal the final maximum. Side condition: positions never
    fall from one step to a later one, so that the first is the least.
    """

    best: Placeholder

    def closed(self, summary: Summary, carried: Placeholder) -> Form | None:
        best, new, extreme = self.best, self.new, summary.accepted.get(self.best)
        if not isinstance(extreme, Extreme) or best.state.lanes != carried.state.lanes:
            return None
        is_later, later = _later(summary, new)
        goal = all_of(iff(self.happens, extreme.beats(best)), implies(is_later, le(new, later)))
        if not new.names.isdisjoint(summary.placeholders) or not summary.context.proves(goal):
            return None
        finite, item = summary.resolve(extreme.has_item), summary.resolve(extreme.item)
        # With nothing to beat at the start, any item sets a record.
        unbeaten = best.state.initial[extreme.flag] is TRUE
        record = finite if unbeaten else summary.resolve(self.happens)

        def form(prefix: Prefix) -> Term:
            k, within, present, value, position = summary.over(prefix, finite, item, new)
            final = reals.mul(reals.const(extreme.sign), summary.forms[best.symbol.data](prefix))
            attains = all_of(within, present, reals.eq(value, final))
            least = reals.neg(binders.top_over(k, attains, reals.neg(reals.of_int(position))))
            return ite(
                summary.ever(prefix, record), reals.floor(least, new.lo, new.hi), carried.first
            )

        return form


@dataclass(frozen=True)
class Summed(Proposal):
    """`weight * x + offset` only has something free of `x` added to it.

    For the step `x' = a * x + b`, that is `weight' * a == weight`. Side conditions: the weight and
    the offset are defined everywhere, and the result is unknown where the final weight is 0.
    """

    weight: Term = reals.ONE
    offset: Term = reals.ZERO

    def is_step(self, summary: Summary, carried: Placeholder) -> bool:
        parts = linear_step(summary.context, carried)
        if parts is None or not (is_total(self.weight) and is_total(self.offset)):
            return False
        kept = reals.mul(summary.next(self.weight), parts[0])
        return kept is self.weight or equal(summary.context, kept, self.weight)

    def closed(self, summary: Summary, carried: Placeholder) -> Form | None:
        g, h, parts = self.weight, self.offset, linear_step(summary.context, carried)
        assert parts is not None
        added: Term | None = cancelled(summary.context, summary.next(g), parts[1])
        if added is not None and h is not reals.ZERO:
            added = tidy(summary.context, reals.add(added, summary.next(h), reals.neg(h)))
        if added is None:
            return None
        summary.accepted[carried], increment = self, summary.resolve(added)
        start = reals.add(reals.mul(summary.initially(g), carried.first), summary.initially(h))
        inputs = summary.resolve(carried.after).free | carried.first.free
        free = ordered(inputs - {summary.counter})
        rests = g is not reals.ONE and self._rests(summary, carried)

        def form(prefix: Prefix) -> Term:
            rest = reals.neg(summary.finally_(h, prefix))
            total = reals.add(start, summary.total(prefix, increment), rest)
            if g is reals.ONE:
                return total
            final = summary.finally_(g, prefix)
            unknown = values.arbitrary(prefix.count, *summary.outer, *carried.state.lanes, *free)
            lost = carried.first if rests else ite(prefix.holds(ints.ZERO), unknown, carried.first)
            return ite(reals.is_zero(final), lost, reals.div(total, final))

        return form

    def _rests(self, summary: Summary, carried: Placeholder) -> bool:
        """Whether `x` is 0 for as long as the weight is, as a sum is before its first finite item.

        Side conditions: it starts at 0, and a step that leaves the weight 0 found it so and
        takes 0 to 0.
        """
        context = summary.context.assume(reals.is_zero(summary.next(self.weight)))
        after = replacing({carried.symbol: reals.ZERO})(carried.after)
        return (
            carried.first is reals.ZERO
            and carried.symbol.data not in after.names
            and is_total(after)
            and context.plainly(reals.is_zero(self.weight))
            and equal(context, after, reals.ZERO)
        )


@dataclass(frozen=True)
class LogSummed(Proposal):
    """`exp(rate * x)`, or 0 while `x` is -inf, only has something free of `x` added to it.

    Side condition: the rate is a positive constant.
    """

    rate: Term

    def _power(self, carried: Placeholder) -> Term:
        empty = carried.state.current.value.minus_inf
        return ite(empty, reals.ZERO, reals.exp(reals.mul(self.rate, carried.symbol)))

    def _added(self, summary: Summary, carried: Placeholder) -> Term | None:
        return tidy(
            summary.context, reals.sub(summary.next(self._power(carried)), self._power(carried))
        )

    def is_step(self, summary: Summary, carried: Placeholder) -> bool:
        constant = not self.rate.free and self.rate.names <= {"real"}
        if not constant or reals.signs_of(self.rate) != {1}:
            return False
        added = self._added(summary, carried)
        return added is not None and carried.symbol.data not in added.names

    def closed(self, summary: Summary, carried: Placeholder) -> Form:
        start, added = summary.initially(self._power(carried)), self._added(summary, carried)
        assert added is not None
        item = summary.resolve(added)
        return lambda p: reals.div(reals.log(reals.add(start, summary.total(p, item))), self.rate)
