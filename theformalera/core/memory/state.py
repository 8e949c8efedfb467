"""Memory during one launch: what each load reads, and a record of what may be written."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from theformalera import dtypes
from theformalera.core.algebra.tables.modes import Unnamed
from theformalera.core.guesses import Guesses
from theformalera.core.loops.summary import State, is_settled
from theformalera.core.memory import packed
from theformalera.core.memory.access import Access, Kind, Site, shared_loops
from theformalera.core.memory.addresses import find_element
from theformalera.core.memory.ledger import Ledger
from theformalera.core.memory.routes import by_entry
from theformalera.core.memory.sharing import ARRIVAL, Sharing, instance_of, unknown
from theformalera.core.memory.writers import Writer, accumulated, latest
from theformalera.core.program.strides import dense_strides
from theformalera.core.program.tensors import Buffer, Formula, Tensor, View
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints, values
from theformalera.core.terms.core import Index, Sort, Term
from theformalera.core.terms.logic import FALSE, TRUE, all_of, any_of, conjuncts, le, lt, not_, same
from theformalera.core.terms.rewrite import substitute
from theformalera.core.terms.values import Value
from theformalera.core.tiles import Tile
from theformalera.core.triton.ir import Trail
from theformalera.results import Reason


def held(lock: Access, load: Access) -> Value:
    """What a load finds under a lock. It is for `locks` to say more."""
    assert lock.sync is not None and load.view is not None
    name, sort = f"{lock.sync.name}.{load.view.tensor.name}", load.view.tensor.sort
    bounds = (-math.inf, math.inf) if sort is Sort.REAL else dtypes.INTEGERS[load.buffer.dtype]
    return unknown(name, (*instance_of(lock), *load.index), sort, *bounds)


def returned(arrival: Access) -> Value:
    """What an atomic addition finds in a counter. It is for `arrivals` to say more."""
    assert arrival.sync is not None
    bounds = dtypes.INTEGERS[arrival.buffer.dtype]
    return unknown(arrival.sync.name, instance_of(arrival), Sort.INT, *bounds)


class Memory:
    def __init__(
        self,
        context: Context,
        buffers: Sequence[Buffer],
        program: Index,
        written: Mapping[Tensor, Formula],
        guesses: Guesses,
    ) -> None:
        self.guesses, self.tables = guesses, Unnamed()
        self.context, self.buffers, self.program = context, buffers, program
        self.written = written
        """What earlier steps left in each tensor."""
        self.ledger = Ledger()
        self.accesses: list[Access] = []
        """In source order. Loads from read-only buffers are left out."""
        self.kept: dict[Term, list[tuple[State, Access]]] = {}
        """For the counter of each open loop: the loads that it carries."""
        self.loops: dict[Term, tuple[Trail, Context, Term]] = {}
        """For the counter of each loop: where it is, what holds there, and when it runs at all."""
        self.unrolled: set[Trail] = set()
        """The accesses in loops that were run once for each iteration, and so have no counter."""
        self.sharing = Sharing()

    def holding(self) -> Access | None:
        """The lock that has been taken, in the source's order, and not yet released."""
        marks = (a for a in reversed(self.accesses) if a.kind in (Kind.LOCK, Kind.UNLOCK))
        mark = next(marks, None) if self.sharing.is_used else None
        return mark if mark and mark.kind is Kind.LOCK else None

    def is_at(self, site: Site, access: Access) -> bool:
        """Whether a site is surely at the element that an access was."""
        context = self.context.assume(site.guard)
        found = (index for view, index, _ in self._targets(site) if view is access.view)
        return any(context.proves(same(index, access.index)) for index in found)

    @staticmethod
    def arrival_behind(guard: Term) -> str:
        """The name of a counter's atomic on whose result a guard depends, if there is one."""
        found = (name for name in guard.names if name.startswith(f"{ARRIVAL}#"))
        return min(found, default="").partition(".")[0]

    def at_launch(self, buffer: Buffer, view: View, index: Index) -> Value:
        """What an element that the view owns holds when the launch starts."""
        for tensor in (view.after, view.before):
            if tensor is not None and tensor in self.written:
                return self.tables.formula(self.written[tensor], tensor.shape)(index)
        nothing = values.garbage(view.tensor.sort)
        if view.before is not None:
            given = self.tables.formula(view.before.value, view.before.shape)(index)
            self.tables.note_address(given.term if view.tensor.sort is Sort.INT else ints.ZERO)
            return values.select(Value(view.before.filled(index)), given, nothing)
        return Value(nothing.term) if buffer.zeros else nothing

    def _targets(self, site: Site) -> list[tuple[View, Index, Term]]:
        """Each view that the site may touch, with the element, and when it is that one."""
        context = self.context.assume(site.guard)
        self.tables.note_address(site.address)
        if not site.buffer.views:
            return []
        cell, found = self.guesses.cell(context, site.buffer, self._dense(site)), []
        for view in site.buffer.views:
            index, hit = find_element(
                self.guesses.solve, context, site.buffer, view, cell, site.address
            )
            if context.proves(hit, hard=len(site.buffer.views) == 1):
                return [(view, index, TRUE)]
            hit = all_of(*(c for c in conjuncts(hit) if not context.proves(c)))
            if not context.proves(not_(hit)):
                found.append((view, index, hit))
        return found

    def _dense(self, site: Site) -> Term:
        """The address with the strides of other, contiguous tensors at their dense values."""
        pairs = (
            pair
            for b in self.buffers
            if b.contiguous
            for pair in zip(b.strides, dense_strides(b.sizes), strict=True)
        )
        usual = {s: dense for s, dense in pairs if s not in site.buffer.strides}
        return substitute(site.address, usual | dict(site.buffer.usual))

    def _record(
        self,
        site: Site,
        kind: Kind,
        view: View | None,
        index: Index,
        hit: Term,
        value: Value | None,
    ) -> Access:
        guard = all_of(site.guard, hit)
        access = Access(
            kind,
            site.buffer,
            view,
            index,
            guard,
            self.program,
            site.counters,
            site.lanes,
            value,
            site.place,
            site.trail,
            sync=site.sync,
            last=self.arrival_behind(guard),
        )
        self.sharing.note(site.trail)
        self.sharing.is_used |= site.sync is not None
        self.accesses.append(access)
        return access

    def load(self, site: Site) -> Value:
        buffer, targets = site.buffer, self._targets(site)
        context = self.context.assume(site.guard)
        lands = any_of(*(hit for _, _, hit in targets))
        if not context.proves(lands):
            occupied = all_of(*(lt(0, size) for size in buffer.sizes))
            between = all_of(
                occupied, le(buffer.offset, site.address), le(site.address, buffer.last)
            )
            goal = any_of(lands, between if buffer.views else FALSE)
            message = f"a load may fall outside {buffer.name}"
            self.ledger.require(site.guard, goal, Reason.OUT_OF_BOUNDS, message, site.place)
            if any(view.after is not None for view in buffer.views):
                self._record(site, Kind.LOAD, None, (site.address,), not_(lands), None)
        result = values.garbage(Sort.REAL if buffer.dtype in dtypes.FLOATS else Sort.INT)
        for view, index, hit in targets:
            value = self.at_launch(buffer, view, index)
            if view.after is not None:
                value = self._current(self._record(site, Kind.LOAD, view, index, hit, None), value)
            if value.bad.op != "const" and context.assume(hit).proves(not_(value.bad)):
                value = value._replace(bad=FALSE)
            term = packed.as_end(context.assume(hit), self.buffers, value.term)
            result = values.select(Value(hit), value._replace(term=term), result)
        return result

    def _current(self, load: Access, value: Value) -> Value:
        """Apply this program's earlier stores in the same iteration. `races` rules out the rest.

        A real that each iteration of a loop loads from one place is carried by that loop, so
        that it does see the stores of earlier iterations.
        """
        context, earlier = self.context.assume(load.guard), self.accesses
        if load.last:
            own = [access for access in earlier if access.last == load.last]
            return self._after(own, load, self._left_by_all(load), context)
        if lock := self.holding():
            self.sharing.totals.add(load.buffer)
            return self._after(earlier[earlier.index(lock) :], load, held(lock, load), context)
        counter = load.counters[-1] if load.counters else None
        steady = counter is not None and all(
            counter not in i.free and not i.names for i in load.index
        )
        if counter is not None and steady and value.term.sort is Sort.REAL:
            before = [access for access in earlier if counter not in access.counters]
            earlier = earlier[len(before) :]
            shape = tuple(int(lane.hi) + 1 for lane in load.lanes)
            state = State(Tile(self._after(before, load, value, self.context), shape))
            self.kept.setdefault(counter, []).append((state, load))
            self.accesses[-1], value = replace(load, carried=True), state.current.value
        return self._after(earlier, load, value, context)

    def _left_by_all(self, load: Access) -> Value:
        """What the last program to arrive finds. `arrivals` shows that all the rest is done."""
        assert load.view is not None
        writes = [a for a in self._every_write(load.view) if not a.last]
        kinds = {access.kind for access in writes}
        terms = (t for a in writes for t in (a.guard, *a.index, *(a.value or ())))
        locked = writes and any(access.kind is Kind.LOCK for access in self.accesses)
        if len(kinds) > 1 or locked or not all(map(is_settled, terms)):
            return values.garbage(load.view.tensor.sort)
        if kinds - {Kind.STORE}:
            self.sharing.totals.add(load.buffer)
        return self._over(writes, partial(self.at_launch, load.buffer, load.view))(load.index)

    def at_end(self, counter: Term, context: Context) -> dict[State, Value]:
        """What each element that a loop keeps in memory holds at the end of the iteration."""
        body = [access for access in self.accesses if counter in access.counters]
        kept = self.kept.pop(counter, ())
        return {
            state: self._after(body, load, state.current.value, context) for state, load in kept
        }

    def _after(self, accesses: list[Access], load: Access, value: Value, context: Context) -> Value:
        """What the loaded element holds after those of these accesses that are stores."""
        writers = []
        for store in accesses:
            if store.view is load.view and store.kind is Kind.STORE:
                own = (*store.counters[shared_loops(store, load) :], *store.lanes)
                twin = store.twin(own)
                if not context.assume(twin.guard).proves(not_(same(twin.index, load.index))):
                    writers.append(Writer(self.guesses.solve, self.context, store, own))
        return latest(writers, load.index, value, context)

    def store(self, site: Site, kind: Kind, value: Value) -> None:
        targets = [target for target in self._targets(site) if target[0].after is not None]
        writable = any(view.after is not None for view in site.buffer.views)
        message = (
            f"a store may fall outside {site.buffer.name}"
            if writable
            else f"a store goes to {site.buffer.name}, which is not an output"
        )
        lands = any_of(*(hit for _, _, hit in targets))
        self.ledger.require(site.guard, lands, Reason.OUT_OF_BOUNDS, message, site.place)
        for view, index, hit in targets:
            self._record(site, kind, view, index, hit, value)

    def _every_write(self, view: View) -> list[Access]:
        return [a for a in self.accesses if a.view is view and a.kind is not Kind.LOAD]

    def writes(self, view: View) -> list[Access]:
        """Those of the last arrivals, if they make any, and otherwise all."""
        every = self._every_write(view)
        return [access for access in every if access.last] or every

    def initial(self, buffer: Buffer, view: View, index: Index) -> Value:
        """What an element holds before the `writes`."""
        late = self.writes(view)
        early = [access for access in self._every_write(view) if access not in late]
        return self._over(early, partial(self.at_launch, buffer, view))(index)

    def final(self, buffer: Buffer, view: View, exact: bool = True) -> Formula:
        """What the view holds after the launch, given that it is free of races."""
        return self._over(self.writes(view), partial(self.initial, buffer, view), exact)

    def _over(self, writes: list[Access], start: Formula, exact: bool = True) -> Formula:
        solve, context = self.guesses.solve, self.context
        if any(access.kind is not Kind.STORE for access in writes):
            writes = [by_entry(solve, self.tables, context, atomic) or atomic for atomic in writes]
            return lambda index: accumulated(solve, context, writes, index, start(index), exact)
        writers = [Writer(solve, context, store, store.variables) for store in writes]
        return lambda index: latest(writers, index, start(index))
