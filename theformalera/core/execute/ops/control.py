"""Calls, conditionals and loops. A loop's body is run for one generic iteration."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from theformalera.core.execute import precision
from theformalera.core.execute.machine import Machine, handles, merge
from theformalera.core.execute.ops.integers import checked
from theformalera.core.execute.ops.searching import search
from theformalera.core.loops.closing import summarise
from theformalera.core.loops.induction import Summed
from theformalera.core.loops.summary import PROBED, Prefix, State, is_settled
from theformalera.core.terms import binders, ints, values
from theformalera.core.terms.core import Index, Sort, Term, app, fresh, fresh_name
from theformalera.core.terms.logic import FALSE, all_of, any_of, conjuncts, eq, le, lt, not_, truth
from theformalera.core.terms.rewrite import assign, defining, substitute
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Operand, Tile, flatten, lanes, unflatten, wraps
from theformalera.core.triton.ir import Op
from theformalera.results import Reason

Body = Callable[[Term, list[Operand]], list[Operand]]
"""Runs one iteration, given its number and the carried values."""
Closed = Callable[[Term], Tile]
"""A carried value before an iteration of this number."""


@handles("tt.call")
def call(machine: Machine, op: Op, *arguments: Operand) -> list[Operand]:
    calls, machine.calls = machine.calls, machine.trail
    try:
        return machine.call(op.attributes["callee"], arguments)
    finally:
        machine.calls = calls


@handles("tt.map_elementwise")
def map_elementwise(machine: Machine, op: Op, *tiles: Tile) -> list[Tile]:
    if op.attributes["pack"] != 1:
        raise machine.unsupported("tl.map_elementwise with pack")
    before = len(machine.memory.accesses)
    results = machine.run(op.regions[0], [tile._replace(shape=()) for tile in tiles])
    if len(machine.memory.accesses) > before:
        raise machine.unsupported("an access inside tl.map_elementwise")
    return [flatten(result)[0]._replace(shape=tiles[0].shape) for result in results]


@handles("scf.if")
def conditional(machine: Machine, op: Op, condition: Tile) -> list[Operand]:
    taken, ways = machine.branch(condition), []
    for region, reached in zip(op.regions, (taken, not_(taken)), strict=True):
        if region and reached is not FALSE:
            with machine.given(reached):
                ways.append((reached, machine.run(region, ())))
    return merge(ways) if op.results else []


def _flat(operands: list[Operand]) -> list[Tile]:
    return [tile for operand in operands for tile in flatten(operand)]


def _unknown(name: str, tile: Tile) -> Value:
    """A carried value for the probe, which may be infinite if it starts so."""
    own = lanes(tile.shape)
    signs = (
        app(name, (ints.const(n), *own), Sort.BOOL) if tile.value[n] is not FALSE else FALSE
        for n in (2, 3)
    )
    return Value(app(name, own, tile.term.sort), FALSE, *signs)


def _inductions(machine: Machine, body: Body, initial: list[Operand]) -> dict[int, Closed]:
    """Find the integers and pointers to which every iteration adds the same amount."""
    tiles = _flat(initial)
    if not any(tile.term.sort is Sort.INT for tile in tiles):
        return {}
    names = [fresh_name("carried") for _ in tiles]
    unknown = [tile.holding(_unknown(name, tile)) for name, tile in zip(names, tiles, strict=True)]
    counter, probing = fresh("k", 0), machine.probing
    machine.probing = True
    try:
        after = _flat(body(counter, unflatten(initial, unknown)))
    finally:
        machine.probing = probing
    found = {}
    for n, (start, old, new) in enumerate(zip(tiles, unknown, after, strict=True)):
        if start.term.sort is Sort.INT and new.base is start.base:
            step, bad = new.term - old.term, new.value.bad
            steady = counter not in step.free and step.names.isdisjoint((*names, PROBED))
            if steady and bad.names.isdisjoint({*names, PROBED} - {names[n]}):
                found[n] = _advancing(start, step, names[n], counter, bad)
    return found


def _advancing(start: Tile, step: Term, name: str, counter: Term, bad: Term) -> Closed:
    def at(count: Term) -> Tile:
        def bad_in(k: Term) -> Term:
            def earlier(index: Index) -> Term:
                return assign(lanes(start.shape), index)(start.term + k * step)

            return defining({name: earlier})(substitute(bad, {counter: k}))

        flag = any_of(start.value.bad, binders.some(count, bad_in))
        return start.holding(Value(start.term + count * step, flag))

    return at


def _fetched_ahead(
    machine: Machine,
    counter: Term,
    starts: list[Tile],
    states: dict[int, State],
    after: list[Tile],
    first: int,
) -> dict[int, Closed]:
    """Integers that one iteration loads for the next, and whose values an address may need."""

    def delayed(start: Tile, new: Tile) -> Closed:
        def at(count: Term) -> Tile:
            before = new.value.map(assign((counter,), (count - 1,)))
            return start.holding(values.select(Value(lt(0, count)), before, start.value))

        return at

    needed = frozenset().union(*(o.goal.names for o in machine.ledger.conditions[first:]))
    return {
        n: delayed(starts[n], after[n])
        for n, state in states.items()
        if state.current.term.sort is Sort.INT
        and state.current.term.data in needed
        and after[n].base is starts[n].base
        and all(map(is_settled, after[n].value))
    }


def _uniform(machine: Machine, counter: Term, tile: Tile) -> Tile:
    """Use the later iterations' term for the first too, if it is shown to be right there."""
    later = machine.context.assume(lt(0, counter)).simplify(tile.term)
    alike = machine.context.proves(eq(later, tile.term))
    return tile.holding(tile.value._replace(term=later)) if alike else tile


def _confirm(machine: Machine, actual: Tile, guessed: Tile) -> None:
    """The probe only guesses. By induction, its guess is right if each real step agrees with it."""
    alike = all_of(
        eq(actual.term, guessed.term), not_(actual.value.bad), truth(actual.base is guessed.base)
    )
    message = "a loop-carried integer that does not advance evenly is not supported"
    machine.require(any_of(guessed.value.bad, alike), Reason.UNSUPPORTED, message)


def _iterate(
    machine: Machine,
    op: Op,
    body: Body,
    initial: list[Operand],
    known: dict[int, Closed],
    room: Term,
    step: Term,
) -> tuple[Term, list[Operand]]:
    """Run the iterations `k` for which `k * step < room`. Return their count and the results."""
    machine.ledger.has_loops = True
    count = ints.maximum(0, ints.cdiv(room, step))
    counter = fresh("k", 0, max(min(count.hi, room.hi) - 1, 1))
    if not machine.probing:
        machine.memory.loops[counter] = (*machine.calls, op.number), machine.context, lt(0, room)
    tiles = _flat(initial)
    states = {
        n: State(tile, machine.reading.soft_masks) for n, tile in enumerate(tiles) if n not in known
    }
    current = [known[n](counter) if n in known else states[n].current for n in range(len(tiles))]
    first = len(machine.ledger.conditions), len(machine.memory.accesses)
    with machine.given(lt(counter * step, room), counter):
        after = _flat(body(counter, unflatten(initial, current)))
        if ahead := _fetched_ahead(machine, counter, tiles, states, after, first[0]):
            del machine.ledger.conditions[first[0] :], machine.memory.accesses[first[1] :]
            machine.memory.kept.pop(counter, None)
            known = known | ahead
            states = {n: state for n, state in states.items() if n not in ahead}
            for n, closed in ahead.items():
                current[n] = _uniform(machine, counter, closed(counter))
            after = _flat(body(counter, unflatten(initial, current)))
        for n, closed in known.items():
            _confirm(machine, after[n], closed(counter + 1))
        nexts = [
            after[n].value if after[n].base is tiles[n].base else values.garbage(Sort.INT)
            for n in states
        ]
        kept = machine.memory.at_end(counter, machine.context)
        summary = summarise(
            machine.context,
            machine.counters,
            [*states.values(), *kept],
            [*nexts, *kept.values()],
            machine.memory.guesses.recurrences,
            cheaply=machine.probing,
        )
    sums = [cell.state for cell, rule in summary.accepted.items() if isinstance(rule, Summed)]
    for n, state in states.items():
        if state in summary.lost:
            machine.give_up("a loop-carried value that changes in this way")
        elif state in sums and len(tiles) == len(initial):
            precision.check_accumulator(machine, op.result_types[n])
    conditions, accesses = machine.ledger.conditions, machine.memory.accesses
    conditions[first[0] :] = [item.map(summary.resolve) for item in conditions[first[0] :]]
    accesses[first[1] :] = [item.map(summary.resolve) for item in accesses[first[1] :]]
    whole = Prefix(count, lambda k: all_of(le(0, k), lt(k * step, room)))
    finals = dict(zip(states, summary.at(whole), strict=False))
    results = [
        known[n](count) if n in known else states[n].current.holding(finals[n])
        for n in range(len(tiles))
    ]
    return count, unflatten(initial, results)


@handles("scf.for")
def for_loop(
    machine: Machine, op: Op, lower: Tile, upper: Tile, stride: Tile, *carried: Operand
) -> list[Operand]:
    bits = op.operand_types[0].bits
    start, stop, step = (
        machine.context.simplify(machine.sound(checked(machine, tile, bits), "a bound of the loop"))
        for tile in (lower, upper, stride)
    )
    wide = any_of(lower.wide, upper.wide, stride.wide)
    machine.require(
        lt(0, step), Reason.GRID, "the loop's step may not be positive", lt(start, stop)
    )

    def body(counter: Term, operands: list[Operand]) -> list[Operand]:
        index = Tile(Value(start + counter * step), wide=wide)
        following = index.holding(Value(index.term + step))
        machine.require(not_(wraps(following, bits)), Reason.OVERFLOW, "the loop's index may wrap")
        return machine.run(op.regions[0], [index, *operands])

    known = _inductions(machine, body, list(carried))
    # The step is positive if the loop runs at all, and its value is moot otherwise.
    pace = step if step.lo > 0 else machine.context.simplify(ints.maximum(step, 1))
    if pace is step and step.lo <= 0:
        machine.require(lt(0, step), Reason.GRID, "the loop's step may not be positive")
    return _iterate(machine, op, body, list(carried), known, stop - start, pace)[1]


@handles("scf.while")
def while_loop(machine: Machine, op: Op, *carried: Operand) -> list[Operand]:
    """Side condition: the test is `k * step < room` in iteration `k`, for a positive `step`."""
    initial = list(carried)

    def test(operands: list[Operand]) -> tuple[Value, list[Operand]]:
        before = len(machine.memory.accesses)
        condition, *passed = machine.run(op.regions[0], operands)
        if len(machine.memory.accesses) > before:
            raise machine.unsupported("a while loop whose test reads memory")
        return flatten(condition)[0].value, passed

    def body(counter: Term, operands: list[Operand]) -> list[Operand]:
        return machine.run(op.regions[1], test(operands)[1])

    known = _inductions(machine, body, initial)
    k, tiles = fresh("k"), _flat(initial)
    unknown = [tile.holding(values.garbage(tile.term.sort)) for tile in tiles]
    first = len(machine.ledger.conditions)
    with machine.given(le(0, k)):
        condition = test(
            unflatten(initial, [known[n](k) if n in known else t for n, t in enumerate(unknown)])
        )[0]
    limits = [
        ints.coefficient_of(c.args[0], k) if c.op == "ge" else None
        for c in conjuncts(condition.term)
    ]
    steps = {-limit[0] for limit in limits if limit}
    if None in limits or len(steps) != 1 or len(machine.ledger.conditions) > first:
        del machine.ledger.conditions[first:]
        return search(machine, op, initial, test, partial(body, k))
    step = steps.pop()
    room = reduce(ints.minimum, [limit[1] + 1 for limit in limits if limit])
    machine.require(lt(0, step), Reason.GRID, "the while loop may never end")
    count, results = _iterate(machine, op, body, initial, known, room, step)
    machine.sound(condition, "the test of the while loop", all_of(le(0, k), le(k, count)))
    return test(results)[1]
