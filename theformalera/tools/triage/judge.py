"""Puts each of one kernel's changed conditions in its bucket, and finds stale restrictions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from theformalera.core.solver.models import Model
from theformalera.core.terms import logic
from theformalera.core.terms.core import Term
from theformalera.errors import Place
from theformalera.project.config import Profile
from theformalera.tools.triage.cells import Cells, occurrences, view_at, worst
from theformalera.tools.triage.launches import stated
from theformalera.tools.triage.model import (
    ANNOTATED,
    IN_KERNEL,
    Bucket,
    Cell,
    Change,
    Condition,
    Finding,
    GuardModule,
    Kind,
    Launched,
    Site,
    finding,
)
from theformalera.tools.triage.reasoning import breach, implies, is_readable
from theformalera.tools.triage.view import View
from theformalera.tools.triage.world import World

_ORDER = list(Kind)


@dataclass(frozen=True)
class Case:
    """One kernel of one claim, which something launches."""

    new: Launched
    old_sites: tuple[Site, ...]
    changes: Sequence[Change]
    annotated: Place
    proved: bool
    guards: Mapping[str, GuardModule]
    profiles: Sequence[Profile]
    lines: Mapping[tuple[str, str], Place]
    """Where the config bounds each (profile, dim)."""

    @property
    def has_questions(self) -> bool:
        """Whether anything changed, or restricts the kernel and so might be TIGHT."""
        kernel, sites = self.new.kernel, self.new.sites
        narrowed = any(c.kind in (Kind.DOMAIN, Kind.ASSUMPTION) for c in self.new.conditions)
        guarded = any(module.conditions.get(kernel) for module in self.guards.values())
        return bool(self.changes or narrowed or guarded or any(s.conditions for s in sites))


@dataclass(frozen=True)
class Restriction:
    """A launcher's or a guard's condition, and whether this claim's proof can do without it."""

    condition: Condition
    stale: bool
    left_by: tuple[int, ...] = ()
    """The positions of the deleted conditions that it went with."""


@dataclass(frozen=True)
class Judgement:
    findings: list[Finding]
    """One for each change, in order."""
    restrictions: list[Restriction]
    droppable: list[Condition]
    """The assumptions and narrowings that a proof might do without."""


def judge_case(world: World, case: Case, is_current: Callable[[GuardModule], bool]) -> Judgement:
    judge = _Judge(world, case, is_current)
    bare, layouts = view_at(world, None), world.layouts()
    # A dense layout has the proof rely on contiguity whether or not that is also assumed.
    own = [c for c in case.new.conditions if c.kind in (Kind.DOMAIN, Kind.ASSUMPTION)]
    droppable = [c for c in own if bare.holds(c) not in layouts and case.proved]
    return Judgement([*map(judge.finding, case.changes)], [*judge.restrictions()], droppable)


class _Judge:
    def __init__(self, world: World, case: Case, is_current: Callable[[GuardModule], bool]) -> None:
        self.world, self.case = world, case
        self.cells = Cells(world, case.new, case.guards, is_current, case.lines)
        self.needed = [c for c in case.new.conditions if c.kind in (*ANNOTATED, *IN_KERNEL)]
        self.changed = [change.new for change in case.changes]

    def _readings(self, change: Change) -> list[tuple[View, Term, Condition]]:
        condition = change.condition
        if condition.kind is not Kind.LAUNCHER:
            bare = view_at(self.world, None)
            return [(bare, bare.holds(condition), condition)]
        found = occurrences(condition, self.case.new.sites if change.new else self.case.old_sites)
        return [(v := view_at(self.world, site), v.holds(own), own) for site, own in found]

    def finding(self, change: Change) -> Finding:
        kernel, readings = self.case.new.kernel, self._readings(change)
        reasons = [self._harmless(change, *reading) for reading in readings]
        if weakened := self._weakened(change):
            return weakened
        if all(reasons):
            return finding(kernel, change, Bucket.IGNORE, reasons[0] or "")
        if change.new is None:
            cells, reason = self._after_deleting(change, readings)
        else:
            cells, reason = {p.name: self.cells.cell(change.new, p) for p in self.case.profiles}, ""
        bucket = Bucket.COVERED if all(cell.covered for cell in cells.values()) else Bucket.LOOSE
        tags = ("unproved",) * (not self.case.proved)
        return replace(finding(kernel, change, bucket, reason), cells=cells, tags=tags)

    def _weakened(self, change: Change) -> Finding | None:
        """The row of a launcher's assert that no longer enforces what a proof needs."""
        if not (change.old and change.new) or change.old.kind is not Kind.LAUNCHER:
            return None
        lost = Change(change.old, None)
        readings = self._readings(lost)
        if not all(is_readable(view, goal) for view, goal, _ in readings):
            return None
        cells, reason = self._after_deleting(lost, readings)
        if all(cell.covered for cell in cells.values()):
            return None
        return replace(finding(self.case.new.kernel, change, Bucket.LOOSE, reason), cells=cells)

    def _harmless(self, change: Change, view: View, goal: Term, own: Condition) -> str | None:
        """Why a condition cannot be violated, if that is so."""
        if own.kind is Kind.SPEC or implies(view, [], goal):
            return "implied by the spec"
        if not is_readable(view, goal):
            shown = own.kind is Kind.DEVICE_ASSERT and self.case.proved and change.new
            return "the proof shows that it holds" if shown else None
        for other in self._rivals(change, view, own):
            said = view.holds(other)
            first = change.new is None or self._rank(other) < self._rank(change.condition)
            overlaps = said.free & goal.free and is_readable(view, said)
            if (
                overlaps
                and implies(view, [said], goal)
                and (first or not implies(view, [goal], said))
            ):
                return f"restates `{other.text}`"
        given = [*self.world.layouts(), *self.world.chosen.values()]
        if own.kind is Kind.ASSUMPTION and not change.new and goal in self.world.layouts():
            return "the layout still requires it"
        if own.kind is Kind.LAUNCHER and change.new and implies(view, given, goal):
            return "restates the annotation's layouts or bindings"
        return None

    def _rivals(self, change: Change, view: View, own: Condition) -> list[Condition]:
        """What it may restate. A launcher's assert enforces an assumption, so is no such thing."""
        earlier = view.site.conditions if view.site and change.new else ()
        earlier = earlier[: earlier.index(own)] if own in earlier else ()
        if own.kind is Kind.LAUNCHER:
            asserts = [c for c in earlier if c.kind is Kind.LAUNCHER]
            return [*self.needed, *asserts] if change.new else []
        kinds = ANNOTATED if own.kind in ANNOTATED else (*ANNOTATED, *IN_KERNEL)
        return [c for c in self.needed if c.kind in kinds and c is not own]

    def _rank(self, condition: Condition) -> tuple[bool, int, int]:
        """Of two conditions that say the same, the newer or else the later one is the repeat."""
        if condition not in self.needed:
            return condition in self.changed, len(_ORDER), 0
        fresh = condition in self.changed
        return fresh, _ORDER.index(condition.kind), self.needed.index(condition)

    def _after_deleting(
        self, change: Change, readings: list[tuple[View, Term, Condition]]
    ) -> tuple[dict[str, Cell], str]:
        """What is at stake is whatever the deleted condition kept true, and is still needed."""
        old, case = change.condition, self.case

        def everywhere(cell: Cell) -> dict[str, Cell]:
            return {profile.name: cell for profile in case.profiles}

        if not all(is_readable(view, goal) for view, goal, _ in readings):
            unread = Cell("unprotected", case.annotated, "it cannot be read", tags=("unreadable",))
            return everywhere(unread), ""
        exposed = [] if case.proved or old.kind is Kind.LAUNCHER else [old]
        reason = "the kernel is not proved without it"
        if old.kind is Kind.LAUNCHER:
            exposed = [
                need
                for need in (*self.needed, *self.layouts())
                if any(_helps(view, goal, view.holds(need)) for view, goal, _ in readings)
            ]
            reason = "it enforced " + ", ".join(f"`{need.text}`" for need in exposed)
        if not exposed:
            return everywhere(Cell("forced", case.annotated, "no proof needs it")), ""
        cells = {p.name: worst([self.cells.cell(c, p) for c in exposed]) for p in case.profiles}
        return cells, reason

    def layouts(self) -> list[Condition]:
        """The dense tensors, as conditions."""
        world, layouts = self.world, self.world.layouts()
        dense = [name for name, b in world.buffers.items() if world.contiguous(b) in layouts]
        return [stated(Kind.ASSUMPTION, f"contiguous({n})", self.case.annotated) for n in dense]

    def restrictions(self) -> Iterator[Restriction]:
        case, called = self.case, set()
        for site in case.new.sites:
            for condition in site.conditions:
                yield self._restriction(view_at(self.world, site), condition)
            called |= {
                g.file for g in site.guards if g.function.endswith((case.new.kernel, "guarded"))
            }
        for file, module in case.guards.items():
            for condition in module.conditions.get(case.new.kernel, ()) if file in called else ():
                found = self._restriction(view_at(self.world, None), condition)
                # A current guard has conditions for each of the kernel's other annotations too.
                yield (
                    found
                    if found.stale and not self.cells.is_current(module)
                    else Restriction(condition, stale=False)
                )

    def _restriction(self, view: View, condition: Condition) -> Restriction:
        """It is stale if it turns away a launch that is proved."""
        goal, world = view.holds(condition), self.world
        proved = [*map(view.holds, self.needed), *world.layouts(), *world.chosen.values()]
        proved += view.linked
        readable = self.case.proved and is_readable(view, goal)
        if not readable or not isinstance(breach(view, proved, goal), Model):
            return Restriction(condition, stale=False)
        deleted = [
            (n, view.holds(change.condition))
            for n, change in enumerate(self.case.changes)
            if change.new is None and change.condition.kind is not Kind.LAUNCHER
        ]
        return Restriction(
            condition,
            stale=True,
            left_by=tuple(n for n, old in deleted if _helps(view, old, goal, proved)),
        )


def _helps(view: View, a: Term, b: Term, given: Sequence[Term] = ()) -> bool:
    """Whether two conditions that can both be violated are one a part of the other."""
    if not (a.free & b.free) or implies(view, given, a) or implies(view, given, b):
        return False
    parts = logic.conjuncts(a)
    either = (implies(view, [*given, b], p) and not implies(view, given, p) for p in parts)
    return implies(view, [*given, a], b) or any(either)
