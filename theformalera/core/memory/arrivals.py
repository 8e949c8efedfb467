"""Shows that what a program does on being the last to reach an atomic counter follows all others.

    tl.store(Parts + split * N + cols, part)
    tl.debug_barrier()
    if tl.atomic_add(Count, 1) == SPLITS - 1:
        ...

Just one arrival finds the counter one step short of its total. What that one does is then read as
a second launch, which any of them might make.
"""

from __future__ import annotations

import itertools
from dataclasses import replace

from theformalera import dtypes
from theformalera.core.algebra.normal import tidy
from theformalera.core.memory import sharing
from theformalera.core.memory.access import Access, Kind, earlier, shared_loops
from theformalera.core.memory.sharing import ARRIVAL, Exclusion, Turn, apart, instance_of, twinned
from theformalera.core.memory.state import Memory, returned
from theformalera.core.memory.writers import reaching
from theformalera.core.terms import ints, reals
from theformalera.core.terms.core import Term, fresh
from theformalera.core.terms.logic import (
    FALSE,
    TRUE,
    all_of,
    any_of,
    below,
    eq,
    implies,
    ite,
    le,
    not_,
    same,
    within,
)
from theformalera.core.terms.rewrite import close, defining, replacing
from theformalera.errors import Unsupported
from theformalera.results import Reason

_REFUSAL = "a use of what an atomic returns, other than to find the last program to reach it,"


def settle(memory: Memory) -> None:
    """What a counter returns is garbage in every other use."""
    names = [a.sync.name for a in memory.accesses if a.sync and a.sync.name.startswith(ARRIVAL)]
    for name in names:
        for access in memory.accesses:
            if sharing.mentions(name, (access.guard,)) and access.last != name:
                raise Unsupported(_REFUSAL, access.place)
        if any(access.last == name for access in memory.accesses):
            _name_the_last(memory, name)
    spoil = defining({f"{name}.bad": lambda _: TRUE for name in names})
    memory.ledger.conditions[:] = [item.map(spoil) for item in memory.ledger.conditions]
    memory.accesses[:] = [access.map(spoil) for access in memory.accesses]
    for name in names:
        if following := [access for access in memory.accesses if access.last == name]:
            arrival = _counter(memory, name)
            memory.sharing.turns.append(Turn(following, len(arrival.counters)))
            _exclude(memory, arrival, following)


def _counter(memory: Memory, name: str) -> Access:
    arrival, *others = (a for a in memory.accesses if a.sync and a.sync.name == name)
    if others or arrival.last:
        raise Unsupported(_REFUSAL, arrival.place)
    return arrival


def _total(memory: Memory, arrival: Access, sign: int) -> Term:
    """How far all arrivals move this one's counter. Side condition: each amount has this sign."""
    context = memory.context.assume(arrival.guard)
    variables, each = reaching(memory.guesses.solve, memory.context, arrival, arrival.index)
    assert each.value is not None
    guard, amount = each.guard, sign * each.value.term
    if amount.op != "const":
        # Each unit is numbered by its place in the tile, where the amount is a part of one.
        unit, past = fresh("unit"), ints.total([t for t in amount.args if t.op == "size"])
        guard = all_of(guard, below(unit - past, amount))
        variables, amount = (*variables, unit), ints.ONE
    body = reals.of_int(amount)
    form = tidy(context, close("sum", variables, (guard, body))) if variables else body
    if form is None or (total := _whole(form)) is None or total.height:
        what = "a counter whose number of arrivals has no closed form"
        raise Unsupported(what, arrival.place)
    return context.simplify(total)


def _whole(term: Term) -> Term | None:
    if term.op != "ite":
        return reals.as_integer(term)
    a, b = map(_whole, term.args[1:])
    return None if a is None or b is None else ite(term.args[0], a, b)


def _name_the_last(memory: Memory, name: str) -> None:
    """Side conditions: each arrival moves the counter the same way, and it does not wrap."""
    arrival, ledger = _counter(memory, name), memory.ledger
    assert arrival.view is not None and arrival.value is not None
    start = memory.at_launch(arrival.buffer, arrival.view, arrival.index)
    old, amount = returned(arrival), arrival.value
    sign = -1 if amount.term.hi < 0 else 1
    end = start.term + sign * _total(memory, arrival, sign)
    counts = all_of(
        not_(any_of(start.bad, amount.bad)),
        le(1, sign * amount.term),
        within(end, *dtypes.INTEGERS[arrival.buffer.dtype]),
    )
    message = f"a counter in {arrival.buffer.name} may start as garbage, stand still or wrap"
    ledger.require(arrival.guard, counts, Reason.RACE, message, arrival.place)
    last = end - amount.term
    between = all_of(le(sign * start.term, sign * old.term), le(sign * old.term, sign * last))
    known, sound = implies(arrival.guard, between), replacing({old.bad: FALSE})
    for n, item in enumerate(ledger.conditions):
        if sharing.mentions(name, (item.guard, item.goal)):
            ledger.conditions[n] = replace(item, guard=all_of(item.guard, known)).map(sound)
    as_last = replacing({old.term: last, old.bad: FALSE})
    for n, access in enumerate(memory.accesses):
        if access.last == name:
            is_last = all_of(arrival.guard, eq(old.term, last))
            inside = access.counters[: len(arrival.counters)] == arrival.counters
            if not (inside and memory.context.assume(access.guard, known).proves(is_last)):
                raise Unsupported(_REFUSAL, access.place)
            memory.accesses[n] = access = access.map(as_last)
            if access.kind not in (Kind.LOAD, Kind.STORE) or sharing.mentions(
                name, (access.guard,)
            ):
                raise Unsupported("an atomic that only the last program makes", access.place)


def _exclude(memory: Memory, arrival: Access, following: list[Access]) -> None:
    add, depth = memory.sharing.exclusions.append, len(arrival.counters)
    for other in (access for access in memory.accesses if access not in following):
        if other is not arrival and not other.last and sharing.may_meet(arrival, other):
            message = f"this may reach a counter in {other.buffer.name} while programs arrive at it"
            add(Exclusion(arrival, other.bare(), TRUE, message))
        for access in (access for access in following if sharing.may_meet(access, other)):
            advice = _disorder(memory, other, arrival)
            unordered = TRUE if advice else apart(other, arrival, arrival)
            line = f" at line {other.place.line}" if other.place else ""
            message = f"this may come before another program's access of {other.buffer.name}{line}"
            message += f": {advice or 'that program arrives at another counter'}"
            if other.view is None:
                add(Exclusion(access, other, TRUE, message))
            else:
                add(Exclusion(other, access.bare(), unordered, message))
    for a, b in itertools.combinations_with_replacement(following, 2):
        if not sharing.may_meet(a, b):
            continue
        write, other = (b, a) if a.kind is Kind.LOAD else (a, b)
        turn, loops = instance_of(arrival), shared_loops(a, b)
        one = same(twinned(write, turn), turn)
        if other.view is None or (a is not b and (a.sync or b.sync)):
            unordered = TRUE
        elif other.kind is Kind.LOAD:
            inner = write.counters[depth:loops]
            stale = all_of(one, earlier(twinned(write, inner), inner))
            unordered = any_of(apart(write, arrival, arrival), stale)
        elif a is b:
            lanes = not_(same(twinned(a, a.lanes), a.lanes))
            unordered = any_of(not_(one), all_of(same(twinned(a, a.counters), a.counters), lanes))
        else:
            unordered = not_(one)
        message = f"what the last program leaves in {a.buffer.name} may depend on which one it is"
        add(Exclusion(write, other, unordered, message))
    for store in (access for access in following if access.kind is Kind.STORE):
        message = f"where {store.buffer.name} is written may depend on which program is last"
        goal = sharing.is_alike(store, arrival)
        memory.ledger.require(store.guard, goal, Reason.RACE, message, store.place)


def _disorder(memory: Memory, access: Access, arrival: Access) -> str:
    """Why the last arrival may not follow this access of each one. Nothing if it does."""
    assert arrival.sync is not None
    if access is arrival:
        return ""
    context, order = memory.context, memory.sharing
    arrives = (
        not access.last
        and access.counters[: len(arrival.counters)] == arrival.counters
        and order.precedes(access.trail, arrival.trail)
        and context.assume(access.guard).proves(arrival.guard)
    )
    if not arrives:
        return "no arrival surely follows that"
    if not (arrival.sync.acquires and arrival.sync.releases):
        return 'give the counter sem="acq_rel" and the default scope'
    by_one_thread = access.kind is not Kind.LOAD and not (access.lanes or arrival.counters)
    if not by_one_thread and not order.is_barred(context, access, arrival):
        return "put tl.debug_barrier() before the counter's atomic"
    return ""
