"""Infers which sizes of a call are one dim. Each has its own, unless the function needs otherwise.

Two sizes that were equal are merged if the Python turns away every call in which they differ, or
if a launch is safe only while they are equal. The second never merges two axes of one tensor: a
kernel that is safe only on square tensors, and does not say so, has a fault.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from theformalera.claims.functions import wording
from theformalera.claims.functions.lowering import lower
from theformalera.claims.functions.traces import Pointed, Refused, Skipped
from theformalera.claims.variant import trace
from theformalera.core.prove import prove
from theformalera.core.solver.context import Context, Meter, TooHard, give_up
from theformalera.core.terms import ints, logic
from theformalera.core.terms.core import Sort, Term, var
from theformalera.core.terms.rewrite import substitute
from theformalera.core.terms.show import show
from theformalera.errors import AnnotationError, CompileError, Unsupported
from theformalera.guess import GUESSES
from theformalera.results import Settings
from theformalera.tools.calls.noting import Call
from theformalera.tools.calls.proposal import Proposal, size_name
from theformalera.tools.calls.sketch import Depth, Sketch, Sketcher

_MOST_PATHS = 12
"""In the search for a call that the function accepts."""
_MOST_PROOFS = 24
_MOST_WORK = 6_000_000
"""Of one proof, in the solver's units: about a second and a half."""


class Unfollowed(Exception):
    """The call cannot be repeated on symbolic sizes."""


class NoEffect(Unfollowed):
    """The function only checks or times a launcher."""


@dataclass(frozen=True)
class Inference:
    proposal: Proposal
    unchecked: frozenset[str]
    """The dims that stand for sizes which the function never compares."""
    pinned: frozenset[str]
    """The dims whose values the Python or a kernel needs, so that each value is a path."""
    refusal: str | None
    """Why the launches cannot be followed, though the Python can."""


def _wide(_: str, value: int) -> tuple[int, int]:
    """No size becomes 1, with which torch would broadcast."""
    return max(min(value, 2), value // 2, value - 2000), min(2 * value + 2, value + 2000)


def near(_: str, value: int) -> tuple[int, int]:
    """Few enough values for a constexpr."""
    return max(min(value, 2), value // 2, value - 128), min(2 * value + 2, value + 127)


def why_unfollowed(sketch: Sketch) -> str | None:
    ending = sketch.trace.ending
    if isinstance(ending, Refused):
        return str(Unsupported(ending.construct, ending.place))
    if ending is None:
        return None if sketch.launches else "it launches nothing on symbolic sizes"
    return wording.ending(ending.fault if isinstance(ending, Skipped) else ending)


def _fixes_a_scalar(proposal: Proposal, sketch: Sketch) -> bool:
    """Whether a constexpr is given a float that is free, or a number that is taken for a count."""
    counts = {x for _, x in proposal.call.arguments if proposal.counted(x)}
    terms = (
        x.arguments[p.name] for x in sketch.launches for p in x.kernel.params if p.is_constexpr
    )
    return any(
        isinstance(t, Term) and t.free and (t.sort is Sort.REAL or proposal.point.of(t) in counts)
        for t in terms
    )


def require_types(call: Call) -> None:
    if odd := [x.dtype for x in call.tensors.values() if not x.type_name]:
        raise Unfollowed(f"claims have no type for {odd[0]}")


def followed(call: Call, **more: Any) -> Sketcher:
    """The most general proposal under which the call's own path runs to its end."""
    require_types(call)
    grad, why = tuple(name for name, x in call.tensors.items() if x.requires_grad), None
    for wanted, has_scalars in itertools.product(dict.fromkeys((grad, ())), (True, False)):
        proposal = Proposal.of(call, has_scalars=has_scalars, grad=wanted, more=more)
        try:
            sketch = (sketcher := Sketcher(proposal, _wide)).own()
        except AnnotationError as error:
            raise Unfollowed(str(error)) from None
        has_backward = any(launch.in_backward for launch in sketch.launches)
        why = why_unfollowed(sketch)
        is_apt = has_backward == bool(wanted) and not (
            has_scalars and _fixes_a_scalar(proposal, sketch)
        )
        if why is None and is_apt:
            if not sketch.results and not _has_effect(proposal):
                raise NoEffect(
                    "it returns no tensor, and its kernels write to none of its arguments"
                )
            return sketcher
    raise Unfollowed(why)


def pinned_in(sketch: Sketch, proposal: Proposal) -> set[str]:
    bounds = sketch.path.region.bounds
    return {dim for dim, value in proposal.seen.items() if bounds.get(dim) == (value, value)}


def _equation(fact: Term) -> str:
    return " == ".join(sorted(show(fact).split(" == "), key=str.isdigit))


def _as_the_python_needs(sketcher: Sketcher) -> Proposal:
    """Take in each equality on the call's path without which the function always raises."""
    proposal, own = sketcher.proposal, sketcher.own()
    variables = {dim: var(dim, *span) for dim, span in sketcher.signature.domain.items()}
    dims = frozenset(variables.values())
    equalities = [f for f in own.facts if f.op == "eq" and f.free <= dims and not f.names]
    equalities += [
        logic.eq(variables[d], proposal.seen[d]) for d in sorted(pinned_in(own, proposal))
    ]
    needed = [
        fact
        for fact in dict.fromkeys(equalities)
        if all(s.trace.ending is not None for s in sketcher.paths(_MOST_PATHS, logic.not_(fact)))
    ]
    context, new = Context(needed), dict[str, str | int]()
    tied = {dim: v for dim, v in variables.items() if any(v in fact.free for fact in needed)}
    for dim, variable in tied.items():
        value = proposal.seen[dim]
        equal = (d for d in tied if proposal.seen[d] == value)
        first = next(d for d in equal if context.proves(logic.eq(variable, tied[d])))
        new[dim] = value if context.proves(logic.eq(variable, value)) else first
    merged = {tied[d]: tied[x] if isinstance(x, str) else ints.const(x) for d, x in new.items()}
    left = logic.conjuncts(logic.all_of(*(substitute(fact, merged) for fact in needed)))
    return replace(proposal.renamed(new), requires=tuple(map(_equation, left)))


class _Safety:
    """Splits the dims of equal value as far as the launches on the call's path stay safe."""

    def __init__(self, proposal: Proposal) -> None:
        self.proposal, self._proofs = proposal, 0
        self._axes = {
            size_name(name, axis): (name, axis - len(x.sizes))
            for name, x in proposal.call.tensors.items()
            for axis in range(len(x.sizes))
        }

    def merged(self, groups: Sequence[Sequence[str]]) -> Proposal:
        return self.proposal.renamed({dim: group[0] for group in groups for dim in group})

    def _holds(self, groups: Sequence[Sequence[str]]) -> bool:
        self._proofs += 1
        if self._proofs > _MOST_PROOFS:
            return False
        sketch = Sketcher(self.merged(groups), near, Depth.KERNELS).own()
        if sketch.trace.ending is not None:
            return False
        try:
            variant = lower(sketch.signature, sketch.route).variant
            meter = Meter([(_MOST_WORK, give_up)])
            return not prove(variant, trace(variant), Settings(), GUESSES, meter, False).gaps
        except (Unsupported, CompileError, TooHard):
            return False

    def _places(self, dim: str) -> list[tuple[str, int]]:
        """Its tensors, each with the axis counted from the end."""
        return [self._axes[size] for size in self.proposal.members([dim]) if size in self._axes]

    def _by_axis(self, group: Sequence[str]) -> list[list[str]]:
        found: dict[int, list[str]] = {}
        for dim in group:
            found.setdefault(max((a for _, a in self._places(dim)), default=-1), []).append(dim)
        return list(found.values())

    def _parts(self, group: list[str]) -> Iterator[list[str]]:
        """What might be split off a group, the likeliest first."""
        pairs = itertools.combinations(group, 2) if len(group) > 3 else ()
        singles = ([dim] for dim in group[: len(group) - (len(group) == 2)])
        for part in dict.fromkeys(map(tuple, (*self._by_axis(group), *singles, *pairs))):
            if len(part) < len(group):
                yield list(part)

    def _with_bounded_entries(self, groups: list[list[str]]) -> bool:
        """Integers that are addresses must lie below some dim: try the least that they did."""
        start = self.proposal
        indices = {n: x.entries for n, x in start.call.tensors.items() if x.entries}
        limits = {
            name: sorted(
                (d for d in start.sizes if start.sizes[d] > most), key=start.sizes.__getitem__
            )
            for name, (least, most) in indices.items()
            if least >= 0
        }
        for chosen in itertools.islice(itertools.product(*limits.values()), 4 * bool(limits)):
            bounds = (f"0 <= {name} < {dim}" for name, dim in zip(limits, chosen, strict=True))
            self.proposal = replace(start, requires=(*start.requires, *bounds))
            if self._holds(groups):
                return True
        self.proposal = start
        return False

    def _follow_the_fixed(self) -> None:
        """Fix each size that equals one which the Python insists on, if a launch needs that."""
        start = self.proposal
        alike = {dim: n for dim, n in start.seen.items() if n in start.dims.values()}

        def holds(fixed: dict[str, int]) -> bool:
            self.proposal = start.renamed(fixed)
            return self._holds([])

        needed = alike if alike and holds(alike) else {}
        for dim in list(needed):
            if holds(fewer := {d: n for d, n in needed.items() if d != dim}):
                needed = fewer
        self.proposal = start.renamed(needed)

    def groups(self) -> list[list[str]]:
        self._follow_the_fixed()
        equal: dict[int, list[str]] = {}
        for dim, value in self.proposal.seen.items():
            equal.setdefault(value, []).append(dim)
        pending, done = list(equal.values()), list[list[str]]()
        has_indices = any(x.entries for x in self.proposal.call.tensors.values())
        if (all(len(group) == 1 for group in pending) and not has_indices) or self._holds([]):
            return []
        is_safe = self._holds(pending) or self._with_bounded_entries(pending)
        while pending:
            group = pending.pop()
            splits = ([part, [d for d in group if d not in part]] for part in self._parts(group))
            safe = (s for s in splits if is_safe and self._holds([*done, *pending, *s]))
            if found := next(safe, None):
                pending += found
            else:
                done.append(group)
        return [part for group in done for part in self._across_tensors(group)]

    def _across_tensors(self, group: list[str]) -> list[list[str]]:
        tensors = [name for dim in group for name in {n for n, _ in self._places(dim)}]
        return [group] if len(tensors) == len(set(tensors)) else self._by_axis(group)


def _has_effect(proposal: Proposal) -> bool:
    """A function that only checks or times a launcher has none."""
    made = Sketcher(proposal, near, Depth.KERNELS).own().trace
    pointers = (
        x for launch in made.launches for _, x in launch.arguments if isinstance(x, Pointed)
    )
    inputs = proposal.call.tensors
    writes = any(x.memory.is_written and x.memory.name in inputs for x in pointers)
    return writes or bool(made.shapes) or made.ending is not None


def infer(call: Call) -> Inference:
    """Raises Unfollowed."""
    safety = _Safety(_as_the_python_needs(followed(call)))
    groups = [group for group in safety.groups() if len(group) > 1]
    proposal = safety.merged(groups)
    # An integer that is no tensor's size only happened to equal one.
    sized = {dim for size, dim in proposal.dims.items() if not size.endswith("_value")}
    proposal = proposal.renamed({d: n for d, n in proposal.seen.items() if d not in sized})
    sketch = Sketcher(proposal, near, Depth.KERNELS).own()
    pinned = frozenset(dim for dim in pinned_in(sketch, proposal) if proposal.seen[dim] > 2)
    refusal = why_unfollowed(sketch) if isinstance(sketch.trace.ending, Refused) else None
    return Inference(proposal, frozenset(group[0] for group in groups), pinned, refusal)
