"""Whether the tuner's timing runs, on the caller's own tensors, can change what a call computes.

Every config is proved from the memory that the caller gives it. So it is enough that each run
during tuning, and the last, finds that memory again wherever its contents matter.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum

from theformalera.claims.annotated.claim import Claim
from theformalera.claims.tuner.accesses import accesses
from theformalera.claims.tuner.timeline import copying, spare
from theformalera.claims.variant import Variant
from theformalera.core.program.steps import Effect, Launch, Pointer, TorchStep, Tuning
from theformalera.core.program.tensors import Role


class _Held(Enum):
    GIVEN = "what the call found"
    RESULT = "what a timing run left"
    ANYTHING = "what a hook restored without saving it"


_Contents = _Held | float
"""A number is that value in every element."""


@dataclass(frozen=True)
class Disturbance:
    """The buffers that tuning leaves otherwise than the proofs of a step take them to be."""

    pointers: tuple[str, ...]
    repeats: bool
    """If each config is right after one timing run of its own, then any runs leave it right."""
    filled: bool
    """A hook is to blame, rather than the kernel."""


def _after(
    effects: Iterable[Effect], contents: _Contents, copies: dict[float, _Contents]
) -> _Contents:
    for effect in effects:
        if effect.action == "save":
            copies[effect.value] = contents
        elif effect.action == "restore":
            contents = copies.get(effect.value, _Held.ANYTHING)
        else:
            contents = effect.value
    return contents


def _on(pointer: str, tuning: Tuning) -> tuple[tuple[Effect, ...], ...]:
    moments = tuning.config_hook, tuning.before_timing, tuning.after_timing, tuning.after_tuning
    return tuple(tuple(e for e in effects if e.pointer == pointer) for effects in moments)


def _starts(
    pointer: str, tunings: Sequence[Tuning], given: _Contents, written: bool
) -> set[tuple[_Contents, _Contents]]:
    """What any run may start from, in any order of configs, beside what its proof starts from."""
    kinds = {_on(pointer, tuning) for tuning in tunings}
    starts: set[tuple[_Contents, _Contents]] = set()
    left: set[_Contents] = set()
    waiting = {given}
    while waiting:
        found = waiting.pop()
        for hook, before, after, _ in kinds:
            copies: dict[float, _Contents] = {}
            start = _after((*hook, *before), found, copies)
            starts.add((start, _after(hook, given, {})))
            end = _after(after, _Held.RESULT if written else start, copies)
            waiting |= {end} - left
            left.add(end)
    for hook, _, _, reset in kinds:
        starts |= {(_after((*reset, *hook), end, {}), _after(hook, given, {})) for end in left}
    return starts


def disturbance(claim: Claim, number: int, variants: Sequence[Variant]) -> Disturbance | None:
    """None if tuning this step is harmless, given that all these variants are proved."""
    step, launches = claim.steps[number], [variant.launches[number] for variant in variants]
    tunings = [launch.tuning for launch in launches if launch.tuning is not None]
    is_one_code = all(_code(launch) == _code(launches[0]) for launch in launches)
    position = claim.stages.index(step)
    earlier, later = _held(claim, slice(position)), _held(claim, slice(position + 1, None))
    read: set[str] = set()
    written: set[str] = set()
    disturbed: dict[str, str] = {}
    for buffer in launches[0].buffers:
        name, outputs = buffer.name, [view.after for view in buffer.views if view.after]
        kept = any(view.before or view.tensor.name in earlier for view in buffer.views)
        zeros = step.assumed("zeros", name) and not kept
        if not (kept or zeros or any(_on(name, tuning)[0] for tuning in tunings)):
            continue  # the proofs start from garbage
        if outputs and not written:
            for found in map(accesses, launches):
                read, written = read | found.read, written | found.written
        starts = _starts(
            name, tunings, 0 if zeros else _Held.GIVEN, bool(outputs) and name in written
        )
        if not (kept or zeros):
            starts = {pair for pair in starts if pair[1] is not _Held.GIVEN}
        wrong = {start for start, proved in starts if start != proved}
        final = all(t.role is Role.OUTPUT and t.name not in later for t in outputs)
        if wrong == {_Held.RESULT} and name not in read and (final or is_one_code):
            continue  # it is only overwritten, and every run leaves the same in it
        if wrong == {_Held.RESULT}:
            # Each config leaves the spec's value, so a second run sees the same after any first.
            hooked = any(any(_on(name, tuning)[1:]) for tuning in tunings)
            whole = all(tensor.excused is None for tensor in outputs)
            disturbed[name] = "result" if final and whole and not hooked else "other"
        elif wrong:
            steady = len({start for start, _ in starts}) == 1 and not wrong & set(_Held)
            disturbed[name] = "steady" if steady else "other" if wrong & set(_Held) else "filled"
    kinds = set(disturbed.values())
    if not kinds:
        return None
    repeats = kinds in ({"result"}, {"steady"})
    return Disturbance(tuple(disturbed), repeats, kinds <= {"steady", "filled"})


def _code(launch: Launch) -> object:
    """What tells two variants' launches of one stage apart. Those of other stages may differ."""
    given = launch.arguments.values()
    return launch.grid, *(x.offset if isinstance(x, Pointer) else x for x in given)


def _held(claim: Claim, stages: slice) -> set[str]:
    """The tensors that some of a claim's stages are given, or return."""
    return {
        name
        for stage in claim.stages[stages]
        for name in (
            stage.outputs
            if isinstance(stage, TorchStep)
            else (name for held in stage.pointers.values() for name in held.names)
        )
    }


def from_garbage(variant: Variant, number: int, pointers: Sequence[str]) -> Variant | None:
    """The variant with garbage in some buffers as a launch starts. None if one holds an input."""
    launch, tensors = variant.launches[number], dict(variant.tensors)
    views = [v for buffer in launch.buffers if buffer.name in pointers for v in buffer.views]
    if any(view.before for view in views):
        return None
    steps = []
    for view in views:
        blank = spare(view.tensor, tensors)
        tensors[blank.name] = blank
        steps.append(copying(blank.name, view.tensor.name))
    at = variant.steps.index(launch)
    return replace(
        variant, tensors=tensors, steps=(*variant.steps[:at], *steps, *variant.steps[at:])
    )
