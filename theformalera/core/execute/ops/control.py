"""Calls, conditionals and loops. A loop's body is run for one generic iteration."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from theformalera.core.execute import groups, precision
from theformalera.core.execute.machine import Machine, handles, merge
from theformalera.core.execute.ops import segments, signals
from theformalera.core.execute.ops.integers import checked
from theformalera.core.execute.ops.reductions import in_order
from theformalera.core.execute.ops.searching import Test, search
from theformalera.core.loops.closing import summarise
from theformalera.core.loops.induction import Summed
from theformalera.core.loops.summary import PROBED, Prefix, State, is_settled
from theformalera.core.terms import binders, ints, values
from theformalera.core.terms.core import Index, Sort, Term, app, fresh, fresh_name, subterms
from theformalera.core.terms.logic import (
    FALSE,
    TRUE,
    all_of,
    any_of,
    conjuncts,
    eq,
    iff,
    ite,
    le,
    lt,
    not_,
    truth,
)
from theformalera.core.terms.ranks import FEW
from theformalera.core.terms.rewrite import assign, defining, replacing, substitute
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Operand, Tile, flatten, lanes, unflatten, wraps
from theformalera.core.triton.ir import DESCENDING, Module, Op, walk
from theformalera.results import Reason

Body = Callable[[Term, list[Operand]], list[Operand]]
"""Runs one iteration, given its number and the carried values."""
Closed = Callable[[Term], Tile]
"""A carried value before an iteration of this number."""


@handles("tt.call")
def call(machine: Machine, op: Op, *arguments: Operand) -> list[Operand]:
    if DESCENDING in op.attributes:
        return [in_order(op, *_flat(list(arguments)))]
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
    if summary.has_folds and not machine.probing:
        machine.ledger.open_loops.append(machine.place)
    sums = [cell.state for cell, rule in summary.accepted.items() if isinstance(rule, Summed)]
    for n, state in states.items():
        if state in summary.lost:
            machine.give_up("a loop-carried value that changes in this way")
        elif state in sums and len(tiles) == len(initial):
            precision.check_accumulator(machine, op.result_types[n])
    conditions, accesses = machine.ledger.conditions, machine.memory.accesses
    tables = machine.memory.tables

    def resolve(term: Term) -> Term:
        return tables.named(summary.resolve(term))

    conditions[first[0] :] = [item.map(resolve) for item in conditions[first[0] :]]
    accesses[first[1] :] = [item.map(resolve) for item in accesses[first[1] :]]
    if machine.addresses:
        conditions[first[0] :] = map(groups.settled, conditions[first[0] :])
        accesses[first[1] :] = map(groups.settled, accesses[first[1] :])
    for item in (c for c in conditions[first[0] :] if c.suspicion is Reason.OUT_OF_BOUNDS):
        tables.note_address(item.goal)
    for access in accesses[first[1] :]:
        tables.note_address(ints.total(access.index))
    whole = Prefix(count, lambda k: all_of(le(0, k), lt(k * step, room)))
    finals = dict(zip(states, summary.at(whole), strict=False))
    results = [
        known[n](count) if n in known else states[n].current.holding(finals[n])
        for n in range(len(tiles))
    ]
    return count, unflatten(initial, results)


def _chooses_by_state(module: Module, op: Op) -> bool:
    """Whether a loop takes an extreme of a tile that it carries, and changes that tile by it.

    No closed form covers that: it is how a kernel finds the largest few.
    """
    (block,) = op.regions[0]

    def has_extreme(inner: Op) -> bool:
        body = module.functions[inner.attributes["callee"]] if inner.name == "tt.call" else ()
        by_position = inner.name == "tt.reduce" and {t.is_float for t in inner.operand_types} == {
            True,
            False,
        }
        return by_position or any(map(has_extreme, walk(body)))

    for state, following in zip(block.arguments[1:], block.ops[-1].operands, strict=True):
        reached, chosen = {state}, set[str]()
        for inner in block.ops:
            if not reached.isdisjoint(inner.operands):
                reached.update(inner.results)
                if has_extreme(inner) or not chosen.isdisjoint(inner.operands):
                    chosen.update(inner.results)
        if following in chosen:
            return True
    return False


def _unrolled(machine: Machine, body: Body, carried: list[Operand], count: int) -> list[Operand]:
    assert machine.visit is not None
    machine.visit.unrolled, first = count, len(machine.memory.accesses)
    for number in range(count):
        carried = body(ints.const(number), carried)
    machine.memory.unrolled.update(access.trail for access in machine.memory.accesses[first:])
    return carried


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

    count = ints.value_of(ints.cdiv(stop - start, step)) if step.lo > 0 else None
    if count is not None and 0 < count <= FEW and _chooses_by_state(machine.module, op):
        return _unrolled(machine, body, list(carried), count)
    known = _inductions(machine, body, list(carried))
    # The step is positive if the loop runs at all, and its value is moot otherwise.
    pace = step if step.lo > 0 else machine.context.simplify(ints.maximum(step, 1))
    if pace is step and step.lo <= 0:
        machine.require(lt(0, step), Reason.GRID, "the loop's step may not be positive")
    return _iterate(machine, op, body, list(carried), known, stop - start, pace)[1]


def _read_ahead(
    machine: Machine, body: Body, initial: list[Operand], known: dict[int, Closed]
) -> dict[int, Closed]:
    """Guess the integers that an iteration loads for the next one's test. A trial run is undone.

    Side conditions: a guess is right at the start, and `_confirm` shows that each step keeps it so.
    """
    tiles, counter, ledger = _flat(initial), fresh("k", 0), machine.ledger
    states = {n: State(tile) for n, tile in enumerate(tiles) if n not in known}
    current = [known[n](counter) if n in known else states[n].current for n in range(len(tiles))]
    marks = len(ledger.conditions), len(machine.memory.accesses), len(ledger.doubts)
    with machine.given(TRUE, counter):
        after = _flat(body(counter, unflatten(initial, current)))
    del (
        ledger.conditions[marks[0] :],
        machine.memory.accesses[marks[1] :],
        ledger.doubts[marks[2] :],
    )
    machine.memory.kept.pop(counter, None)

    cursors = [after[n].term for n in known if after[n].term.sort is Sort.INT]

    def loaded(new: Tile) -> Closed:
        """An index takes the form of the cursor that it is, which its mask may have changed."""
        masks = (t.args[0] for t in subterms(new.term) if t.op == "ite")
        context = machine.context.assume(*masks)
        indices = (i for t in subterms(new.term) if t.op == "app" for i in t.args)
        alike = {i: at for i in indices for at in cursors if context.proves(eq(i, at))}
        new = new.map(replacing(alike))
        return lambda count: new.map(assign((counter,), (count - 1,)))

    found = {}
    for n in (n for n in states if tiles[n].term.sort is Sort.INT and tiles[n].base is None):
        closed = loaded(tiles[n].holding(Value(after[n].term)))
        starts = all_of(eq(closed(ints.ZERO).term, tiles[n].term), not_(tiles[n].value.bad))
        if (
            is_settled(after[n].term)
            and after[n].wide is tiles[n].wide
            and machine.context.proves(starts)
        ):
            found[n] = closed
    return found


def _as_a_bound(machine: Machine, k: Term, condition: Value) -> Value:
    """A test of what was loaded, as the one bound on `k` in it that it is shown to follow."""
    context = machine.context.assume(le(0, k))
    parts = (t for t in subterms(condition.term) if t.op == "ge" and k in t.free and not t.names)
    same = (t for t in parts if context.proves(iff(t, condition.term)))
    return condition._replace(term=next(same, condition.term))


def _by_segments(
    machine: Machine, op: Op, initial: list[Operand], known: dict[int, Closed], test: Test
) -> list[Operand] | None:
    """Side conditions: the guess is right at the start, and the test holds just as it says."""

    def probe(tiles: list[Tile]) -> tuple[Term, list[Tile]]:
        goes_on, passed = test(unflatten(initial, tiles))
        return goes_on.term, _flat(machine.run(op.regions[1], passed))

    cut = segments.guess(machine, _flat(initial), probe)
    if cut is None or cut.cursor in known:
        return None

    def expect(operands: list[Operand], outcome: bool) -> list[Operand]:
        goes_on, passed = test(operands)
        right = all_of(not_(goes_on.bad), iff(goes_on.term, truth(outcome)))
        machine.require(right, Reason.UNSUPPORTED, "a while loop with this test is not supported")
        return passed

    def body(counter: Term, operands: list[Operand]) -> list[Operand]:
        tiles = _flat(operands)
        tiles[cut.cursor] = tiles[cut.cursor].map(machine.context.simplify)
        return machine.run(op.regions[1], expect(unflatten(initial, tiles), True))

    machine.require(lt(0, cut.size), Reason.GRID, "the while loop may never end")
    _confirm(machine, cut.start, cut.at(ints.ZERO))
    known = known | {cut.cursor: cut.at}
    finals = _flat(_iterate(machine, op, body, initial, known, cut.room, cut.size)[1])
    finals[cut.cursor] = cut.final
    return expect(unflatten(initial, finals), False)


@handles("scf.while")
def while_loop(machine: Machine, op: Op, *carried: Operand) -> list[Operand]:
    """Side condition: the test is `k * step < room` in iteration `k`, for a positive `step`."""
    initial = list(carried)
    if signals.is_spin(machine.module, op):
        return signals.spin(machine, op, initial)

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
    first = len(machine.ledger.conditions)

    def goes_on() -> Value:
        unknown = (tile.holding(values.garbage(tile.term.sort)) for tile in tiles)
        current = [known[n](k) if n in known else tile for n, tile in enumerate(unknown)]
        with machine.given(le(0, k)):
            return test(unflatten(initial, current))[0]

    condition = goes_on()
    if condition.bad is TRUE:
        del machine.ledger.conditions[first:]
        if (results := _by_segments(machine, op, initial, known, test)) is not None:
            return results
        condition = goes_on()
    if condition.bad is TRUE and known and not machine.probing:
        known |= _read_ahead(machine, body, initial, known)
        condition = _as_a_bound(machine, k, goes_on())
    parts = {
        c: ints.coefficient_of(c.args[0], k) if c.op == "ge" else None
        for c in conjuncts(condition.term)
    }
    # A part that no later iteration can make false only decides whether the loop starts.
    gates = [c for c, limit in parts.items() if limit and limit[0].lo >= 0]
    limits = [limit for c, limit in parts.items() if c not in gates]
    steps = {-limit[0] for limit in limits if limit}
    if None in limits or len(steps) != 1 or len(machine.ledger.conditions) > first:
        del machine.ledger.conditions[first:]
        return search(machine, op, initial, test, partial(body, k))
    step = steps.pop()
    room = reduce(ints.minimum, [limit[1] + 1 for limit in limits if limit])
    room = ite(substitute(all_of(*gates), {k: ints.ZERO}), room, ints.ZERO)
    machine.require(lt(0, step), Reason.GRID, "the while loop may never end")
    count, results = _iterate(machine, op, body, initial, known, room, step)
    machine.sound(condition, "the test of the while loop", all_of(le(0, k), le(k, count)))
    return test(results)[1]
