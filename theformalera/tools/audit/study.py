"""From the recorded calls of one kind to the claims that an audit proves."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch

from theformalera.annotation import Literal
from theformalera.claims.functions.signature import REFUSALS
from theformalera.core.terms.core import Sort, Term
from theformalera.core.torch.factories import LARGEST_TABLE
from theformalera.errors import AnnotationError
from theformalera.results import Reason
from theformalera.tools.audit import tables
from theformalera.tools.audit.general import General, names_in
from theformalera.tools.audit.model import MEMORY_GB, Reach
from theformalera.tools.audit.probes import Found, Probes, fixed
from theformalera.tools.audit.relations import Relations, without_lone_numbers
from theformalera.tools.audit.shortcuts import shortcuts
from theformalera.tools.calls import dims, strides
from theformalera.tools.calls.dims import Unfollowed
from theformalera.tools.calls.noting import SEQUENCES, Call, TensorSeen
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
_MOST_CONFIGS = 64
"""With more combinations, a backward pass is quicker to audit by its own launchers."""
_SMALL_GB = 2
"""No tensor of a call that fits in this has 2**31 entries."""


class Study:
    def __init__(self, call: Call, others: Sequence[Call], wrappers: Sequence[str]) -> None:
        """`others` are further calls with tensors of the same ranks. Raises Unfollowed."""
        dims.require_types(call)
        more = {"may_refuse": [*map(str, REFUSALS)], **shortcuts(call, wrappers)}
        sketcher = dims.followed(call, **more)
        own, self.probes = sketcher.own(), Probes()
        sizes = [Proposal.of(other).sizes | _integers(other) for other in others]
        relations = Relations(sketcher.proposal, own, sizes, self.probes)
        constexprs = [
            x.arguments[p.name] for x in own.launches for p in x.kernel.params if p.is_constexpr
        ]
        terms = [x for x in constexprs if isinstance(x, Term) and x.sort is Sort.INT]
        blocks = (x.data for x in terms if x.op == "const" and x.data.bit_count() == 1)
        general = replace(relations.merged(), blocks=frozenset(blocks))
        self.unsure: list[str] = []
        """The tables of which too little is known to say more than the recorded call shows."""
        self.may_leave_gaps = False
        """Entries that meet their conditions may leave a result unwritten, as no real ones do."""
        general = self._launchable(general)
        has_flags = any(x.dtype is torch.bool for x in call.tensors.values())
        self.needs_its_flags = has_flags and not self.probes.is_safe(general)
        """Whether it is safe may hang on what a mask holds, of which nothing is inferred."""
        general = self._with_tables(general, own)
        if not self.unsure:
            general = relations.related(without_lone_numbers(relations.split(general)))
        names = names_of(own, general, general.dims)
        self.general = general.named(names)
        listed = {n for _, x in call.arguments if type(x) in SEQUENCES for n in x if type(n) is int}
        given = (dim for dim, value in general.seen.items() if value in listed - {0, 1})
        tied = *relations.fixed, *given, *self._shared_out(general), *self._pinned(general)
        self.fixed = {names[dim] for dim in tied}
        """The dims that keep their recorded values."""
        compiled = (self.general.dims.get(v.data) for term in terms for v in term.free)
        self._compiled = {dim for dim in compiled if dim in self.general.seen}
        self._keeps_strides = bool(general.packings)

    def narrow(self, refusal: str) -> bool:
        """Fix the strides or dims that a refusal names, widths first. False if it names none."""
        if not (advice := re.search(r"narrow (?:(.*) in )?dims\)", refusal)):
            return False
        named = {*names_in(advice[1])} if advice[1] else self._compiled
        if not self._keeps_strides and any("_stride_" in name for name in named):
            self._keeps_strides = True
            return True
        free = (named & self.general.seen.keys()) - self.fixed
        self.fixed |= free - {*self.lengths} or free - {*self.lengths[-1:]} or free
        return bool(free)

    def _launchable(self, general: General) -> General:
        """With no backward pass, if that stops the proof. Its own launchers are audited then."""
        sketch = Sketcher(general, fixed, Depth.KERNELS).own()
        why = dims.why_unfollowed(sketch)
        if general.grad and (why or sketch.configs > _MOST_CONFIGS):
            return self._launchable(replace(general, grad=()))
        if why:
            raise Unfollowed(why)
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

    def _shared_out(self, general: General) -> Iterator[str]:
        """The dims that integer arguments tie down, as heads and their width do their product."""
        counts = [
            x
            for name, x in general.call.arguments
            if type(x) is int and x > 0 and isinstance(general.entry(name, x), Literal)
        ]
        for dim, value in general.seen.items() if counts and not self.unsure else ():
            alike = (count for count in counts if value and (count == 1) == (value == 1))
            if any(0 in (value % count, count % value) for count in alike):
                others = (general.at({dim: n}) for n in (2 * value, value // 2) if n)
                is_tied = any(self.probes(other) is Found.UNSAFE for other in others)
                yield from [dim] * (is_tied and self.probes.is_safe(general))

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
        outer = (dim for dim in (*first[:-1], *highest[:-1]) if dim in general.seen)
        found += sorted(outer, key=general.value)[-1:]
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
        is_bound = self._keeps_strides or _has_strided_kernels(general)
        assume = laid if is_bound else strides.taken_for_granted(general, span)
        is_wider = len(free) > len(longer) or {*assume} != {*laid}
        return self._options(general, span, assume) if is_wider else None

    @property
    def long(self) -> int:
        """A length that any grid should take. If the sequence is fixed, it is a batch of those."""
        general = self.general
        outer = next((a for name in general.call.tensors if (a := general.axes(name)[:-1])), [])
        longest = max(outer, key=general.value, default="")
        return LONG // max(general.values[longest], 1) if longest in self.fixed else LONG

    def of_long_grids(self) -> dict[str, Any]:
        """A grid that CUDA refuses is a fault if only the sequence need be longer for that."""
        span = self._span(self.lengths[-1:], self.long)
        options = self._options(self.general, span, strides.as_they_lay(self.general))
        return options | {"may_refuse": [str(r) for r in REFUSALS if r is not Reason.GRID]}


def _has_strided_kernels(general: General) -> bool:
    """Whether inputs with gaps go to a kernel that the call did not reach."""

    def spread(x: Any) -> Any:
        if not isinstance(x, TensorSeen):
            return x
        return x._replace(strides=tuple(2 * n for n in x.strides), is_contiguous=False)

    call = replace(general.call, arguments=tuple((n, spread(x)) for n, x in general.call.arguments))
    own, other = (
        {x.kernel for x in Sketcher(each, fixed).own().launches}
        for each in (general, replace(general, call=call))
    )
    return not other <= own


def _integers(call: Call) -> dict[str, int]:
    return {f"{name}_value": x for name, x in call.arguments if type(x) is int}


def without_wraps(options: Mapping[str, Any]) -> dict[str, Any]:
    return {**options, "memory_gb": _SMALL_GB}
