"""Scalar atomics by which programs take turns: spin locks, their flags, and counters."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from theformalera.core import hardware
from theformalera.core.execute.machine import Machine, garbage
from theformalera.core.loops.summary import PROBED
from theformalera.core.memory import arrivals, locks
from theformalera.core.memory.access import Kind, Site, Sync
from theformalera.core.memory.sharing import ARRIVAL
from theformalera.core.memory.state import returned
from theformalera.core.program.steps import Launch
from theformalera.core.terms import ints, values
from theformalera.core.terms.core import Sort, Term, app, fresh, fresh_name
from theformalera.core.terms.logic import FALSE, TRUE, eq, lt
from theformalera.core.terms.rewrite import substitute
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Operand, Tile, flatten, signed, unflatten
from theformalera.core.triton.compiler import waits_to_release
from theformalera.core.triton.ir import Module, Op, Region, orders, walk
from theformalera.errors import Unsupported

ADD, EXCHANGE = 4, 10
_ONE_PROGRAM = 2
_WAITING = (
    "a wait for another program, which may not be running, or a spin lock that is not taken by "
    "swapping one constant for another,"
)


def is_signal(op: Op) -> bool:
    """Whether an atomic is on one integer, and adds to it or swaps it."""
    kind = op.result_types[0]
    swaps = op.name == "tt.atomic_cas" or op.attributes["atomic_rmw_op"] in (ADD, EXCHANGE)
    return swaps and not kind.shape and not kind.is_float


def _sync(op: Op, stem: str, held: int = 0) -> Sync:
    acquires, releases = (False, False) if op.attributes["scope"] == _ONE_PROGRAM else orders(op)
    return Sync(fresh_name(stem), acquires, releases, held)


def signal(machine: Machine, op: Op, site: Site, new: Value, wanted: Value | None) -> Value:
    """What the atomic returns. `wanted` is what a compare-and-swap must find."""
    memory, adds = machine.memory, op.attributes.get("atomic_rmw_op") == ADD
    if machine.spinning is not None:
        free = Value(ints.ZERO) if wanted is None else wanted
        constant = all(x.term.op == "const" and x.bad is FALSE for x in (free, new))
        if adds or not constant or free == new:
            raise machine.unsupported(_WAITING)
        memory.store(replace(site, sync=_sync(op, "lock", new.term.data)), Kind.LOCK, free)
        return Value(machine.spinning)
    lock = memory.holding()
    if lock is None and adds:
        before = len(memory.accesses)
        memory.store(replace(site, sync=_sync(op, ARRIVAL)), Kind.ADD, new)
        return returned(memory.accesses[-1]) if memory.accesses[before:] else garbage(op)[0]
    site = replace(site, sync=_sync(op, "atomic"))
    if lock is not None and not adds and memory.is_at(site, lock):
        assert lock.sync is not None
        if wanted in (None, Value(ints.const(lock.sync.held))):
            memory.store(site, Kind.UNLOCK, new)
            return garbage(op)[0]
    if lock is not None:
        old = memory.load(site)
        if adds:
            new = signed(Tile(values.strict(ints.add, old, new)), op.result_types[0].bits)
        found = Value(TRUE) if wanted is None else values.strict(eq, old, wanted)
        memory.store(site, Kind.STORE, values.select(found, new, old))
        return old
    if wanted is not None or not memory.arrival_behind(site.guard):
        raise machine.unsupported("a swap that is no part of a spin lock")
    memory.store(site, Kind.STORE, new)
    return garbage(op)[0]


def probed() -> Value:
    return Value(app(PROBED, (fresh("atomic"),), Sort.INT))


def _swaps(module: Module, region: Region) -> bool:
    """Whether it has an atomic of its own, outside any loop."""

    def has(op: Op) -> bool:
        if op.name == "tt.call":
            return _swaps(module, module.functions[op.attributes["callee"]])
        return op.name == "tt.atomic_cas" or op.attributes.get("atomic_rmw_op") == EXCHANGE

    return any(has(op) for block in region for op in block.ops)


def is_spin(module: Module, op: Op) -> bool:
    """Whether a `while` tests what an atomic returns, there or as the body's only access."""
    if any(inner.name.startswith("tt.atomic_") for inner in walk(op.regions[0])):
        return True
    others = [x for x in walk(op.regions[1]) if x.regions or x.name.endswith(("load", "store"))]
    return _swaps(module, op.regions[0]) or (_swaps(module, op.regions[1]) and not others)


def spin(machine: Machine, op: Op, carried: list[Operand]) -> list[Operand]:
    """Take a lock. Side conditions: the loop does nothing else, and ends just when it is free."""
    accesses, before = machine.memory.accesses, len(machine.memory.accesses)
    if machine.probing:
        tiles = (Tile(Value(app(PROBED, (), x.term.sort))) for x in _flat(carried))
        return machine.run(op.regions[0], _holding(carried, [x.value for x in tiles]))[1:]
    found = machine.spinning = fresh("found", -(2**31), 2**31 - 1)
    try:
        enters, *passed = machine.run(op.regions[0], carried)
        in_test = len(accesses) > before
        del accesses[before:]
        with machine.given(lt(0, fresh("tries")) if in_test else TRUE):
            after = machine.run(op.regions[1], _lost(passed))
        goes_on, *results = machine.run(op.regions[0], _lost(after) if in_test else after)
    finally:
        machine.spinning = None
    taken, test = accesses[before:], flatten(goes_on)[0].value
    if len(taken) != 1 or taken[0].kind is not Kind.LOCK:
        raise machine.unsupported(_WAITING)
    assert taken[0].value is not None and taken[0].sync is not None
    free, held = taken[0].value.term, ints.const(taken[0].sync.held)

    def given(x: Term) -> Callable[[Term], Term]:
        return lambda term: substitute(term, {found: x})

    tests = [test.map(given(x)) for x in (free, held)]
    starts = in_test or flatten(enters)[0].value == Value(TRUE)
    if not starts or tests != [Value(FALSE), Value(TRUE)]:
        raise machine.unsupported(_WAITING)
    return unflatten(results, [tile.map(given(free)) for tile in _flat(results)])


def _flat(operands: list[Operand]) -> list[Tile]:
    return [tile for operand in operands for tile in flatten(operand)]


def _holding(operands: list[Operand], new: list[Value]) -> list[Operand]:
    return unflatten(operands, [x.holding(v) for x, v in zip(_flat(operands), new, strict=True)])


def _lost(operands: list[Operand]) -> list[Operand]:
    """What a loop carries depends on how long it has waited."""
    return _holding(operands, [values.garbage(x.term.sort) for x in _flat(operands)])


def settle(machine: Machine, launch: Launch) -> None:
    """Side condition: a barrier makes all of a program's threads wait, and nothing passes one."""
    memory = machine.memory
    if not memory.sharing.is_used:
        return
    turns = [a for a in memory.accesses if a.kind is Kind.LOCK or a.last]
    if turns and (where := _unmodelled(machine, launch)):
        raise Unsupported(f"a lock or an arrival counter {where}", turns[0].place)
    locks.settle(memory, waits_to_release())
    arrivals.settle(memory)


def _unmodelled(machine: Machine, launch: Launch) -> str | None:
    if hardware.gpu().is_amd or launch.kernel.is_gluon():
        return "in a Gluon kernel" if launch.kernel.is_gluon() else f"on {hardware.gpu().name}"
    if any((n or 1) > 1 for n in launch.values_of("num_ctas")):
        return "with several CTAs"
    if machine.memory.unrolled:
        return "beside a loop that strikes out maxima"
    marks = ("tt.warp_specialize", "tt.flatten", "noinline = true")
    if any(mark in machine.module.printed for mark in marks):
        return "beside warp_specialize, flatten or noinline"
    described = (a.trail[-1] for a in machine.memory.accesses)
    ops = (op for body in machine.module.functions.values() for op in walk(body))
    if {op.number for op in ops if op.name.startswith("tt.descriptor_")}.intersection(described):
        return "beside a descriptor of what the launch writes"
    return None
