"""Turns what programs do under spin locks into the atomics that it amounts to.

    while tl.atomic_cas(Lock, 0, 1) == 1:
        pass
    if tl.atomic_xchg(Seen, 1) == 1:
        part += tl.load(Total)
    tl.store(Total, part)
    tl.debug_barrier()
    tl.atomic_xchg(Lock, 0)

A load under a lock gives an unknown. By induction over the holders of a lock, a flag such as `Seen`
has its first value just for the first of them, and an element holds what they have added so far.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from theformalera import dtypes
from theformalera.core import hardware
from theformalera.core.algebra.cases import outside_binders
from theformalera.core.algebra.equality import equal
from theformalera.core.memory import sharing
from theformalera.core.memory.access import Access, Kind
from theformalera.core.memory.sharing import Exclusion, Turn, apart, instance_of, twinned
from theformalera.core.memory.state import Memory, held
from theformalera.core.memory.writers import COMBINE, IDENTITY
from theformalera.core.program.tensors import View
from theformalera.core.solver.context import Context
from theformalera.core.terms import ints, logic, values
from theformalera.core.terms.core import BINDERS, Sort, Term, app, fresh_name, var
from theformalera.core.terms.logic import FALSE, TRUE, all_of, any_of, eq, iff, not_, same
from theformalera.core.terms.rewrite import replacing
from theformalera.core.terms.values import Value
from theformalera.errors import Unsupported
from theformalera.results import Reason

Case = dict[Term, Term]
"""Values for the unknowns of a flag."""


@dataclass(frozen=True, eq=False)
class _Effect:
    access: Access
    lock: Access
    flag: Access | None = None
    """It says who is first, where that one overwrites the element."""
    is_flag: bool = False


def settle(memory: Memory, waits_to_release: bool) -> None:
    """`waits_to_release`: the compiler itself puts a barrier before an atomic that releases."""
    sections = [_Section(memory, *found, waits_to_release) for found in _sections(memory.accesses)]
    effects = [effect for section in sections for effect in section.effects()]
    gone = {a for section in sections for a in (section.lock, section.unlock, *section.replaced)}
    others = [access for access in memory.accesses if access not in gone]
    memory.accesses[:] = [*others, *(effect.access for effect in effects)]
    memory.sharing.exclusions += _exclusions([s.lock for s in sections], effects, others)


def _sections(accesses: list[Access]) -> Iterator[tuple[Access, list[Access], Access]]:
    """Side condition: each lock is released before the next is taken, so none waits for ever."""
    marks = [n for n, access in enumerate(accesses) if access.kind in (Kind.LOCK, Kind.UNLOCK)]
    for start, end in itertools.zip_longest(marks[::2], marks[1::2]):
        lock, unlock = accesses[start], None if end is None else accesses[end]
        paired = unlock and (lock.kind, unlock.kind) == (Kind.LOCK, Kind.UNLOCK)
        if not (unlock and paired and instance_of(lock) == instance_of(unlock)) or lock.last:
            raise Unsupported("a lock that no one atomic releases before the next", lock.place)
        yield lock, accesses[start + 1 : end], unlock


def _exclusions(
    locks: list[Access], effects: list[_Effect], others: list[Access]
) -> Iterator[Exclusion]:
    """Only its own atomics reach a lock, and only holders of one lock reach what it guards."""
    for a, b in itertools.product(locks, (*locks, *others, *(e.access for e in effects))):
        agree = (
            a.sync and b.sync and (b.kind, b.value, b.sync.held) == (a.kind, a.value, a.sync.held)
        )
        if sharing.may_meet(a, b) and not agree:
            yield Exclusion(a, b.bare(), TRUE, f"this may reach a lock in {a.buffer.name}")
    for effect in effects:
        a, name = effect.access, effect.access.buffer.name
        unguarded = f"this may reach an element of {name} that another lock, or none, guards"
        for b in others:
            if sharing.may_meet(a, b) and not b.last:
                yield Exclusion(a, b.bare(), TRUE, unguarded)
        for other in (e for e in effects[effects.index(effect) :] if e.access.view is a.view):
            alone = any(e.flag or e.is_flag for e in (effect, other)) and other is not effect
            shared = effect.lock.view is other.lock.view and not alone
            unordered = apart(a, effect.lock, other.lock) if shared else TRUE
            yield Exclusion(a, other.access.bare(), unordered, unguarded)
        if effect.flag:
            message = f"two programs may each take themselves for the first to write {name}"
            yield Exclusion(a, a.bare(), apart(a, effect.flag, effect.flag), message)
        turn = instance_of(effect.lock)
        twice = all_of(
            same(twinned(a, turn), turn), not_(same(twinned(a, a.variables), a.variables))
        )
        yield Exclusion(a, a.bare(), twice, f"two lanes or iterations may update one {name}")


class _Section:
    """The accesses from the taking of a lock to its release."""

    def __init__(
        self, memory: Memory, lock: Access, inside: list[Access], unlock: Access, waits: bool
    ) -> None:
        assert lock.sync is not None
        self.memory, self.lock, self.inside, self.unlock = memory, lock, inside, unlock
        self.name, self.waits = lock.sync.name, waits
        self.context = memory.context.assume(lock.guard)
        self.replaced: list[Access] = []

    def _require(self, guard: Term, goal: Term, why: Reason, text: str, at: Access) -> None:
        self.memory.ledger.require(guard, goal, why, text, at.place)

    def _initial(self, access: Access) -> Value:
        assert access.view is not None
        return self.memory.at_launch(access.buffer, access.view, access.index)

    def effects(self) -> list[_Effect]:
        self._check_lock()
        groups: dict[View, list[Access]] = defaultdict(list)
        for access in self.inside:
            if access.view is not None:
                groups[access.view].append(access)
        shared = [group for group in groups.values() if self._is_shared(group)]
        flags = [group for group in shared if not _is_real(group[0])]
        if len(flags) > 1 or any(access.lanes for group in flags for access in group):
            raise Unsupported("integers under a lock, other than one flag,", flags[-1][0].place)
        found, first, later, flag = [], Case(), Case(), None
        for group in flags:
            flag, first, later = self._flag(group)
            found.append(_Effect(flag, self.lock, is_flag=True))
        for group in (group for group in shared if group not in flags):
            found.append(self._accumulation(group, flag, first, later))
            self.memory.sharing.turns.append(Turn(group, len(self.lock.counters)))
        self.replaced = [access for group in shared for access in group]
        for access in self.inside:
            if access.sync and access not in self.replaced and access.kind is Kind.STORE:
                raise Unsupported("this atomic under a lock", access.place)
        self._check_order()
        return found

    def _is_shared(self, group: list[Access]) -> bool:
        """Whether what is written to a view may depend on what was found under the lock."""
        kinds = {access.kind for access in group}
        steered = sharing.mentions(self.name, (access.guard for access in group))
        return kinds != {Kind.LOAD} and (Kind.LOAD in kinds or steered)

    def _check_lock(self) -> None:
        """It starts free, and whoever takes it frees it."""
        lock, unlock = self.lock, self.unlock
        assert lock.value is not None and unlock.value is not None
        start, free = self._initial(lock), lock.value.term
        is_free = all_of(not_(start.bad), eq(start.term, free))
        message = f"a lock in {lock.buffer.name} may not be {free.data} when the launch starts"
        self._require(lock.guard, is_free, Reason.GRID, message, lock)
        frees = all_of(unlock.guard, not_(unlock.value.bad), eq(unlock.value.term, free))
        self._require(lock.guard, frees, Reason.GRID, "this lock may never be released", lock)
        message = "this may release a lock that was not taken"
        self._require(unlock.guard, lock.guard, Reason.RACE, message, unlock)

    def _check_order(self) -> None:
        """The next holder sees all that this one's threads did, if the lock ever has two."""
        lock, unlock = self.lock, self.unlock
        assert lock.sync is not None and unlock.sync is not None
        alone = not_(any_of(*map(self._also_holds, self.memory.accesses)))
        if self.replaced and not lock.sync.acquires:
            message = 'this lock does not acquire: give it sem="acquire" and the default scope'
            self._require(lock.guard, alone, Reason.RACE, message, lock)
        if self.replaced and not unlock.sync.releases:
            message = 'this lock does not release: give it sem="release" and the default scope'
            self._require(lock.guard, alone, Reason.RACE, message, unlock)
        for access in self.replaced:
            # Spare copies of a real are unknowns that no proof can use, but a flag's steer warps.
            steers = access.kind is Kind.LOAD and not access.sync and not _is_real(access)
            by_one_thread = not (access.lanes or steers or lock.counters)
            if not by_one_thread and not self.memory.sharing.is_barred(
                self.context, access, unlock
            ):
                message = (
                    f"another thread may still be at its access of {access.buffer.name} when the "
                    "lock is released: put tl.debug_barrier() before this atomic"
                )
                self._require(access.guard, alone, Reason.RACE, message, unlock)
                return

    def _also_holds(self, access: Access) -> Term:
        """When another turn, here or anywhere else in the kernel, takes this same lock."""
        lock = self.lock
        if access.kind is not Kind.LOCK or access.view is not lock.view:
            return FALSE
        rival = access.twin(access.variables)
        is_own = same(instance_of(rival), instance_of(lock)) if access is lock else FALSE
        return all_of(rival.guard, same(rival.index, lock.index), not_(is_own))

    def _one_place(self, group: list[Access]) -> Access:
        """A write of the group. Side condition: all are to its element, and under the lock."""
        model = next(access for access in group if access.kind is not Kind.LOAD)
        for access in group:
            together = all_of(self.lock.guard, same(access.index, model.index))
            if access.variables != model.variables or not (
                self.memory.context.assume(access.guard).proves(together)
            ):
                what = f"reaching {model.buffer.name} in two ways under one lock"
                raise Unsupported(what, access.place)
        return replace(model, sync=None, locked=True)

    def _finding(self, group: list[Access], value: Value) -> Case:
        """The unknowns of the group's loads, if its element holds this value."""
        found = (held(self.lock, access) for access in group if access.kind is Kind.LOAD)
        return {a: b for x in found for a, b in zip(x, value, strict=True) if a is not FALSE}

    def _left(self, context: Context, group: list[Access], case: Case, start: Value) -> Value:
        """What the group leaves in an element that held `start`."""
        put, value = replacing(case | self._finding(group, start)), start
        for write in (access for access in group if access.value is not None):
            assert write.value is not None
            new, guard = write.value.map(put), put(write.guard)
            new = new if write.kind is Kind.STORE else COMBINE[write.kind](value, new)
            decided = context.decide(guard)
            taken = guard if decided is None else logic.truth(decided)
            value = values.select(Value(taken), new, value)
        return value

    def _flag(self, group: list[Access]) -> tuple[Access, Case, Case]:
        """What becomes of a flag, and what the first holder and the later ones find in it.

        Side condition: the first sets it to another constant, or each adds 1 and it cannot wrap.
        """
        model, context = self._one_place(group), self.context
        start = self._initial(model)
        first = context.simplify(start.term)

        def becomes(old: Term, new: Term) -> bool:
            left = self._left(context, group, {}, Value(old))
            return context.proves(all_of(not_(left.bad), eq(left.term, new)))

        second = context.simplify(self._left(context, group, {}, Value(first)).term)
        is_set = second.op == first.op == "const" and second is not first
        if model.counters != self.lock.counters or not is_set or not becomes(first, second):
            raise Unsupported("an integer under a lock that no holder surely sets", model.place)
        if becomes(second, second):
            later, effect = second, replace(model, kind=Kind.STORE, value=Value(second))
        else:
            most = first.data + max(_most_turns(self.lock), 2)
            later = app(
                f"{self.name}.turn", instance_of(self.lock), Sort.INT, first.data + 1, most - 1
            )
            fits = most <= dtypes.INTEGERS[model.buffer.dtype][1]
            if not (fits and second is first + 1 and becomes(later, later + 1)):
                what = "an integer under a lock that is neither a flag nor a count of its holders"
                raise Unsupported(what, model.place)
            effect = replace(model, kind=Kind.ADD, value=Value(ints.ONE))
        message = f"a flag in {model.buffer.name} may hold garbage when the launch starts"
        self._require(self.lock.guard, not_(start.bad), Reason.RACE, message, model)
        self._check_copies(group)
        cases = [self._finding(group, Value(x)) for x in (first, later)]
        sound = replacing({a: b for a, b in cases[0].items() if a.sort is Sort.BOOL})
        conditions = self.memory.ledger.conditions
        conditions[:] = [condition.map(sound) for condition in conditions]
        return replace(effect, guard=self.lock.guard), cases[0], cases[1]

    def _check_copies(self, group: list[Access]) -> None:
        """Every warp makes a plain load of a flag for itself, and all must find the same."""
        for a, b in itertools.combinations(group, 2):
            spread = [x for x in (a, b) if x.kind is Kind.LOAD and not x.sync]
            waits = self.waits and b.sync is not None and b.sync.releases
            if (
                len(spread) == 1
                and not waits
                and not self.memory.sharing.is_barred(self.context, a, b)
            ):
                message = (
                    f"one warp may load {a.buffer.name} before another writes it, and one after: "
                    "put tl.debug_barrier() before this line"
                )
                self._require(all_of(a.guard, b.guard), FALSE, Reason.RACE, message, b)

    def _accumulation(
        self, group: list[Access], flag: Access | None, first: Case, later: Case
    ) -> _Effect:
        """The atomic that does to an element what the group does.

        Side conditions: what is added, and where, does not depend on the order of the holders. If
        the first overwrites, it does so wherever a later one adds, or the element starts empty.
        """
        model = self._one_place(group)
        writes = any_of(*(access.guard for access in group if access.kind is not Kind.LOAD))
        guard = replacing(later)(writes)
        context = self.context.assume(guard)
        reach = any_of(*(access.guard for access in group))
        steady = all_of(
            *(iff(replacing(case)(x), guard) for case in (first, later) for x in (writes, reach))
        )
        mixed = (
            all_of(a.guard, b.guard)
            for a, b in itertools.combinations(group, 2)
            if a.kind in COMBINE or b.kind in COMBINE
        )
        is_plain = self.context.proves(all_of(steady, not_(any_of(*mixed))))
        for kind, empty in IDENTITY.items() if is_plain else ():
            part = self._left(context, group, later, empty)
            if sharing.mentions(self.name, (*part, guard, *model.index)):
                continue
            some = Value(var(fresh_name("total"), sort=Sort.REAL))

            def adds(case: Case, kind: Kind = kind, part: Value = part, some: Value = some) -> bool:
                found = (self._left(context, group, case, x) for x in (some, IDENTITY[kind]))
                wanted = COMBINE[kind](some, part), part
                return all(map(_alike, [context] * 2, found, wanted))

            if not adds(later):
                continue
            effect, start = replace(model, kind=kind, guard=guard, value=part), self._initial(model)
            wrong = any_of(
                *(x for x, own in zip(start[2:4], empty[2:4], strict=True) if own is FALSE)
            )
            message = f"{model.buffer.name} may be infinite when the launch starts"
            self._require(guard, any_of(start.bad, not_(wrong)), Reason.RACE, message, model)
            if flag is None or adds(first):
                return _Effect(effect, self.lock)
            if _alike(context, self._left(context, group, first, held(self.lock, model)), part):
                if not _alike(context, start, empty):
                    message = "the first holder may not write all that the others add to"
                    self._require(
                        guard, sharing.is_alike(effect, flag), Reason.RACE, message, model
                    )
                    effect = replace(effect, starts=True)
                return _Effect(effect, self.lock, flag)
        what = "an update under a lock that is not a sum, a maximum or a minimum of each one's part"
        raise Unsupported(what, model.place)


def _is_real(access: Access) -> bool:
    return access.buffer.dtype in dtypes.FLOATS


def _most_turns(lock: Access) -> float:
    programs = min(math.prod(v.hi + 1 for v in lock.program), hardware.MOST_PROGRAMS)
    return programs * math.prod(v.hi + 1 for v in lock.counters)


def _alike(context: Context, actual: Value, wanted: Value) -> bool:
    """Whether a value is the wanted one wherever that is not bad. Sums are not looked into."""
    if actual == wanted:
        return True
    inner = (t for part in (*actual, *wanted) for t in outside_binders(part) if t.op in BINDERS)
    named = replacing({t: var(fresh_name("part"), sort=t.sort) for t in inner})
    actual, wanted = actual.map(named), wanted.map(named)
    context = context.assume(not_(wanted.bad))
    flags = all_of(not_(actual.bad), *map(iff, actual[2:5], wanted[2:5]))
    return context.proves(flags) and equal(
        context.assume(not_(wanted.infinite)), actual.term, wanted.term
    )
