"""From the recorded calls of one kind to the claims that an audit proves."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from theformalera.claims.functions.signature import REFUSALS
from theformalera.claims.functions.tensors import Window
from theformalera.core.torch.factories import LARGEST_TABLE
from theformalera.errors import AnnotationError
from theformalera.results import Reason
from theformalera.tools.audit import tables
from theformalera.tools.audit.general import General
from theformalera.tools.audit.model import MEMORY_GB, Reach
from theformalera.tools.audit.probes import Found, Probes, fixed
from theformalera.tools.audit.relations import Relations, without_lone_numbers
from theformalera.tools.calls import dims, strides
from theformalera.tools.calls.dims import Unfollowed
from theformalera.tools.calls.noting import SEQUENCES, Call
from theformalera.tools.calls.proposal import Proposal, Span
from theformalera.tools.calls.sketch import Depth, Sketch, Sketcher
from theformalera.tools.draft.claiming import names_of

LONG = 2**17
"""A sequence that any grid should take."""
_FLAT, _ROWS, _TOKENS = 2**35, 2**24, 2**20
"""The most entries of a vector, rows of a larger tensor, and tokens of one sequence."""
_SEQUENCES = 2**10
_WIDTHS = {3: 2**14, 2: 2**18, 1: 2**18}
_HEAD = 2**9
"""The greatest width, by the rank of its tensors."""
_MOST_CONFIGS = 256
_SMALL_GB = 2
"""No tensor of a call that fits in this has 2**31 entries."""


class Study:
    def __init__(self, call: Call, others: Sequence[Call], wrappers: Sequence[str]) -> None:
        """`others` are further calls with tensors of the same ranks. Raises Unfollowed."""
        more = {"may_refuse": [*map(str, REFUSALS)], "transparent": [*wrappers]}
        if wrappers and _launches(call, more) != _launches(call, {}, otherwise=more):
            more["transparent"] = []
        sketcher = dims.followed(call, **more)
        own, self.probes = sketcher.own(), Probes()
        sizes = [Proposal.of(other).sizes | _integers(other) for other in others]
        relations = Relations(sketcher.proposal, own, sizes, self.probes)
        general = relations.merged()
        self.unsure: list[str] = []
        """The tables of which too little is known to say more than the recorded call shows."""
        self.may_leave_gaps = False
        """Entries that meet their conditions may leave a result unwritten, as no real ones do."""
        general = self._launchable(general)
        general = self._with_tables(general, own)
        if not self.unsure:
            general = relations.related(without_lone_numbers(relations.split(general)))
        names = names_of(own, general, general.dims)
        self.general = general.named(names)
        listed = {n for _, x in call.arguments if type(x) in SEQUENCES for n in x if type(n) is int}
        given = (dim for dim, value in general.seen.items() if value in listed - {0, 1})
        self.fixed = {names[dim] for dim in (*relations.fixed, *given, *self._pinned(general))}
        """The dims that keep their recorded values."""

    def _launchable(self, general: General) -> General:
        """With no backward pass, if that stops the proof. Its own launchers are audited then."""
        sketch = Sketcher(general, fixed, Depth.KERNELS).own()
        why = dims.why_unfollowed(sketch)
        if general.grad and (why or sketch.configs > _MOST_CONFIGS // 4):
            return self._launchable(replace(general, grad=()))
        if why or sketch.configs > _MOST_CONFIGS:
            raise Unfollowed(why or f"its launches have {sketch.configs} combinations of configs")
        return general

    def _with_tables(self, general: General, own: Sketch) -> General:
        packed = [*tables.packed(general, own)]
        for self.probes.is_strict in (True, False) if tables.tables_of(general) else ():
            if self.probes.is_strict and self.probes.is_safe(general):
                return general
            for trial in (*packed[::-1], general):
                if found := tables.with_conditions(trial, self.probes):
                    self.may_leave_gaps = not self.probes.is_strict
                    return found
        self.probes.is_strict = False
        is_understood = packed and not tables.tables_of(packed[-1])
        if is_understood and self._has_fault(general):
            return packed[-1]
        self.unsure = list(tables.tables_of(general))
        return general

    def _as_recorded(self, general: General) -> General | None:
        """With the very entries that its tables held, if those are known."""
        own = tables.tables_of(general)
        general = replace(general, entries={}, assume=())
        are_known = all(len(x.contents) == x.numel <= LARGEST_TABLE for x in own.values())
        return replace(general, given=frozenset(own)) if are_known else None

    def _has_fault(self, general: General) -> bool:
        exact = self._as_recorded(general)
        return exact is not None and self.probes(exact) is Found.UNSAFE

    def _pinned(self, general: General) -> set[str]:
        """The dims of which each value is a path, or a kernel, of its own."""
        small = {dim: 4 for dim, value in general.seen.items() if value < 3}
        for trial in (general.at(small), general)[not small :]:
            try:
                sketch = next(Sketcher(trial, dims.near, Depth.KERNELS).paths(), None)
            except AnnotationError:
                continue
            if sketch and (sketch.trace.ending is None or trial is general):
                return dims.pinned_in(sketch, trial)
        return set()

    @property
    def lengths(self) -> list[str]:
        """The dims that are taken for the batch and the sequence, the longest last."""
        general = self.general
        tensors = {name: general.axes(name) for name in general.call.tensors}
        first = next((axes for axes in tensors.values() if axes), [])
        highest = max(tensors.values(), key=len)
        found = [
            *first[:1],
            *(axes[0] for n, axes in tensors.items() if axes and n in general.entries),
        ]
        found += sorted(highest[:-1], key=general.value)[-1:]
        found += [dim for p in general.packings for dim in (p.batch, p.longest)]
        free = (dim for dim in dict.fromkeys(found) if dim in general.seen.keys() - self.fixed)
        return sorted(free, key=general.values.__getitem__)

    def _apart(self, lengths: Sequence[str]) -> list[str]:
        """The longest of each tensor's. Offsets are then linear, and quick to decide."""
        found, taken = [], set[str]()
        for dim in reversed(lengths):
            tensors = {name for name, _ in self.general.places(dim)}
            found += [dim] * taken.isdisjoint(tensors)
            taken |= tensors
        return found

    def _are_beside(self, dim: str, batches: Collection[str]) -> bool:
        """Whether a length shares a tensor with a batch."""
        own, places = {name for name, _ in self.general.places(dim)}, self.general.places
        return dim in self.lengths and any(n in own for other in batches for n, _ in places(other))

    def _span(self, free: Sequence[str], longest: int | None = None) -> Span:
        general, lengths = self.general, self.lengths
        batches = {*lengths} - {*self._apart(lengths)} | {p.batch for p in general.packings}
        is_flat = all(len(x.sizes) < 2 for x in general.call.tensors.values())

        def span(dim: str, value: int) -> tuple[int, int]:
            if dim not in free:
                return value, value
            places = [(len(general.call.tensors[n].sizes), a) for n, a in general.places(dim)]
            most = _WIDTHS.get(max((rank for rank, _ in places), default=1), _HEAD)
            if dim in batches:
                most = _SEQUENCES
            elif any(dim == p.longest for p in general.packings) or self._are_beside(dim, batches):
                most = _TOKENS
            elif is_flat:
                most = _FLAT
            elif dim in lengths or all(axis == -rank for rank, axis in places):
                most = _ROWS
            return min(value, 1), max(longest or most, 4 * value)

        return span

    def _options(self, general: General, span: Span, assume: Sequence[str]) -> dict[str, Any]:
        own = [text for text in assume if not set(re.findall(r"\w+", text)) & general.given]
        general = replace(general, assume=(*general.assume, *own))
        return general.options(span) | {"memory_gb": MEMORY_GB}

    def options(self, reach: Reach) -> dict[str, Any] | None:
        """Of the claim that reaches so far. None if it would be no wider than the one before."""
        general, laid = self.general, strides.as_they_lay(self.general)
        if reach is Reach.RECORDED:
            exact = self._as_recorded(general) if self.unsure or self.may_leave_gaps else general
            return self._options(exact, fixed, laid) if exact else None
        longer = self._apart(self.lengths)
        if reach is Reach.LONGER:
            return self._options(general, self._span(longer), laid)
        free = [dim for dim in general.seen if dim not in self.fixed]
        span = self._span(free)
        assume = strides.taken_for_granted(general, span) if not general.packings else laid
        is_wider = len(free) > len(longer) or {*assume} != {*laid}
        return self._options(general, span, assume) if is_wider else None

    def of_long_grids(self) -> dict[str, Any]:
        """A grid that CUDA refuses is a fault if only the sequence need be longer for that."""
        span = self._span(self.lengths[-1:], LONG)
        options = self._options(self.general, span, strides.as_they_lay(self.general))
        return options | {"may_refuse": [str(r) for r in REFUSALS if r is not Reason.GRID]}


def _launches(call: Call, more: Mapping[str, Any], otherwise: Any = None) -> list[Any]:
    """The numbers that the call's kernels get: under `otherwise`, if it cannot be followed."""
    sketch = Sketcher(Proposal.of(call, has_scalars=False, more=more), fixed).own()
    if sketch.trace.ending is not None and otherwise:
        return _launches(call, otherwise)
    given = ((id(x.kernel), *x.grid, *x.arguments.values()) for x in sketch.launches)
    return [(x.sizes, x.offset) if isinstance(x, Window) else x for each in given for x in each]


def _integers(call: Call) -> dict[str, int]:
    return {f"{name}_value": x for name, x in call.arguments if type(x) is int}


def without_wraps(options: Mapping[str, Any]) -> dict[str, Any]:
    return {**options, "memory_gb": _SMALL_GB}
