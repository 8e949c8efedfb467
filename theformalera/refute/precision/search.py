"""Searches for a witness within a fixed amount of work, most of it where there is cause."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

from theformalera.claims.variant import Variant, trace
from theformalera.core.outcome import HazardKind, Outcome
from theformalera.core.program.steps import TorchStep
from theformalera.core.triton.compiler import compile_launch
from theformalera.core.triton.ir import Module
from theformalera.errors import CompileError, Place, Unsupported
from theformalera.refute.execute import slices
from theformalera.refute.execute.typed import Observer
from theformalera.refute.precision import blame, rule, suspects
from theformalera.refute.precision.blame import Cause
from theformalera.refute.precision.inputs import LEAST, MOST, Inputs
from theformalera.refute.precision.replay import TypedReplay
from theformalera.refute.precision.rule import RELATIVE, Rule, Wrong
from theformalera.refute.precision.suspects import Suspect
from theformalera.refute.replay import Effort
from theformalera.refute.scenarios import recipes
from theformalera.refute.scenarios.recipes import Recipe
from theformalera.refute.state.fills import Fill, constant
from theformalera.refute.state.storage import entry
from theformalera.refute.state.world import World
from theformalera.refute.tiles import Budget, Fault, Halt, Inconclusive
from theformalera.refute.trial import Finding, Trials, confirmed
from theformalera.refute.wording import at_line, pair
from theformalera.results import Obligation, Reason, Settings

if TYPE_CHECKING:
    from theformalera.core.torch.trace import Traced

Stream = Callable[[Inputs], Iterator[Recipe]]
Plan = dict[Stream, int]
"""How much work each stream of inputs gets, in the units of `Budget`."""

_ALWAYS: Plan = {Inputs.glance: 1_200, Inputs.masked: 3_000}
_FOR: dict[Suspect | HazardKind | Reason, Plan] = {
    Suspect.NARROW: {Inputs.offsets: 1_000, Inputs.small: 2_000, Inputs.anything: 2_500},
    Suspect.ACCUMULATOR: {Inputs.sums: 40_000},
    Suspect.CANCELLATION: {Inputs.close: 3_000},
    Suspect.SQUARES: {Inputs.close: 48_000},
    Suspect.TRUNCATION: {Inputs.quotients: 3_000, Inputs.whole: 6_000},
    Suspect.CONVERSION: {Inputs.whole: 1_000},
    HazardKind.OVERFLOW: {Inputs.large: 6_000, Inputs.anything: 3_000},
    HazardKind.UNDERFLOW: {Inputs.large: 4_000, Inputs.small: 3_000, Inputs.anything: 3_000},
    HazardKind.DOMAIN: {Inputs.close: 12_000, Inputs.small: 2_000, Inputs.anything: 3_000},
    HazardKind.UNBOUNDED: {Inputs.large: 3_000, Inputs.small: 1_500, Inputs.anything: 1_500},
    Reason.PRECISION: {
        **dict.fromkeys((Inputs.small, Inputs.large, Inputs.quotients), 10_000),
        **dict.fromkeys((Inputs.whole, Inputs.anything), 30_000),
    },
}
_LONG = (Inputs.sums, Inputs.whole, Inputs.close, Inputs.masked)
_MOST_KINDS = 4
"""Beyond this many kinds of variant, they share the work."""
_USUAL_TRIAL, _DEAR_TRIAL = 6_000, 50_000
_FEWEST_LANES = 64
_SHRINKING = 30_000
_PLAIN = 0.25
_BUILDING = 100, 700
"""What a trial costs beyond what it counts: without tables, and with them."""


def witness(
    outcomes: Mapping[Variant, Outcome],
    settings: Settings,
    spec: Callable[[Variant], Traced] = trace,
) -> Finding | None:
    """Inputs on which one of the variants, in its own types, is far from its spec or breaks a rule.

    Give it what the prover made of each variant of one result. The finding's reason is PRECISION,
    unless there are gaps and it is a fault over the reals too.
    """
    kinds: dict[object, list[Variant]] = {}
    for variant in (variant for variant in outcomes if not variant.doubt):
        with contextlib.suppress(CompileError, Unsupported):
            types = tuple(tensor.dtype for tensor in variant.tensors.values())
            steps = (*map(suspects.arithmetic, _modules(variant)),)
            kinds.setdefault((types, steps), []).append(variant)
    share = min(1, _MOST_KINDS / max(len(kinds), 1))
    for alike in kinds.values():
        plan = _plan(_modules(alike[0]), [outcomes[variant] for variant in alike])
        # Variants that differ only in their tiles round alike. The last has the longest rows.
        usual, longest = min(alike, key=_bulk), alike[-1]
        search = cache(lambda variant: _Search(variant, spec(variant), settings))
        with contextlib.suppress(CompileError, Unsupported):
            for stream, work in plan.items():
                chosen = dict.fromkeys((usual, longest) if stream in _LONG else (usual,))
                for variant in chosen:
                    if found := search(variant).along(stream, int(work * share) // len(chosen)):
                        is_open = bool(outcomes[variant].gaps)
                        return is_open and search(variant).over_the_reals(found) or found
    return None


def _modules(variant: Variant) -> list[Module]:
    return [compile_launch(launch) for launch in variant.launches]


def _bulk(variant: Variant) -> tuple[bool, int]:
    """Orders variants by the work of their tiles, but puts those with hardly any lanes last."""
    operations = (op for module in _modules(variant) for op in slices.dependencies(module).home)
    sizes = [math.prod(kind.shape) for op in operations for kind in op.result_types]
    narrow = max(sizes, default=0) < _FEWEST_LANES
    return narrow, -sum(sizes) if narrow else sum(sizes)


def _plan(modules: Sequence[Module], outcomes: Sequence[Outcome]) -> Plan:
    causes: set[object] = {s for module in modules for s in suspects.suspects(module)}
    for outcome in outcomes:
        causes |= {hazard.kind for hazard in outcome.hazards}
        causes |= {gap.suspicion for gap in outcome.gaps}
        if not outcome.hazards and Obligation.RANGE not in outcome.proved:
            causes |= {HazardKind.OVERFLOW, HazardKind.UNDERFLOW}
    plan = dict(_ALWAYS)
    for wishes in (wishes for cause, wishes in _FOR.items() if cause in causes):
        plan |= {stream: max(work, plan.get(stream, 0)) for stream, work in wishes.items()}
    # Random mixtures make the least readable witnesses.
    return dict(sorted(plan.items(), key=lambda item: item[0] is Inputs.anything))


@dataclass(frozen=True)
class _Witness:
    recipe: Recipe
    replay: TypedReplay
    what: Wrong | Fault
    """A wrong entry, or what a program did that is illegal."""


class _Search:
    def __init__(self, variant: Variant, traced: Traced, settings: Settings) -> None:
        self.variant, self.settings = variant, settings
        self.trials, self.modules = Trials(variant, traced, settings), _modules(variant)
        operations = [op for module in self.modules for op in slices.dependencies(module).home]
        self.rule = Rule(traced.binding, rule.roundoff(variant.tensors, operations))
        self.inputs = Inputs(variant, traced, operations)
        self.whole = len(variant.steps) > 1 or any(op.name in slices.ATOMICS for op in operations)
        """An output may need every program."""
        self.tried: set[str] = set()
        self.dear = False

    def along(self, stream: Stream, work: int) -> Finding | None:
        """No trial starts once the work is done, but one that has started may finish."""
        budget = Budget(2**62)
        for recipe in stream(self.inputs):
            if budget.spent >= work:
                break
            found = self._affordably(recipe, stream in _LONG, work, budget)
            if found and self._stands(found):
                plainer = self._shrunk(found)
                return self._finding(plainer if self._stands(plainer) else found)
        return None

    def over_the_reals(self, found: Finding) -> Finding | None:
        """The fault that the same inputs show with no rounding. The reals have no -0.0."""
        if any(fill.negative_zero for fill in found.world.scenario.fills.values()):
            return None
        world = World(self.variant, replace(found.world.scenario, programs=found.fault.programs))
        with contextlib.suppress(Inconclusive):
            plain = self.trials.run(world, Effort(), Budget(4 * _DEAR_TRIAL))
            return plain if plain and plain.fault.clarity > RELATIVE and confirmed(plain) else None
        return None

    def _affordably(self, recipe: Recipe, long: bool, work: int, budget: Budget) -> _Witness | None:
        """A kernel too dear to judge at the usual sizes gets more work, at the least sizes."""
        if long and self.dear and work < _USUAL_TRIAL:
            budget.spend(work)
            return None
        if long or not self.dear:
            trial = Budget(max(work, _USUAL_TRIAL), budget)
            found = self._try(recipe, trial)
            self.dear |= not long and trial.spent > _USUAL_TRIAL // 2
            if found or long or self.rule.compared or not self.tried:
                return found
            self.dear = True
        sizes = {name: 1 if size <= 2 else 3 for name, size in recipe.sizes.items()}
        return self._try(replace(recipe, sizes=sizes), Budget(max(work, _DEAR_TRIAL), budget))

    def _try(self, recipe: Recipe, budget: Budget) -> _Witness | None:
        with contextlib.suppress(Inconclusive):
            world = recipes.build(self.variant, recipe, budget)
            if world is None or repr(world.scenario) in self.tried:
                return None
            self.tried.add(repr(world.scenario))
            budget.spend(_BUILDING[bool(world.scenario.tables)])
            share = budget.limit * self.whole
            effort = Effort(share // 8 if self.dear else share // 2, share // 6, budget.limit)
            replay = TypedReplay(world, self.settings.masked_load_zero, effort, budget)
            try:
                replay.run()
            except Halt as halt:
                return _Witness(recipe, replay, halt.fault)
            replay.budget = Budget(2**62, budget.parent)
            wrong = self.rule.wrong(replay)
            return _Witness(recipe, replay, wrong) if wrong else None
        return None

    def _shows(self, found: _Witness, observer: Observer) -> bool:
        like = found.replay
        budget = Budget(8 * like.effort.program)
        replay = TypedReplay(
            like.world, self.settings.masked_load_zero, like.effort, budget, observer
        )
        try:
            replay.run()
        except Halt:
            return isinstance(found.what, Fault)
        except Inconclusive:
            return False
        return isinstance(found.what, Wrong) and found.what.shows_in(replay)

    def _stands(self, found: _Witness) -> bool:
        """Rule out what is no matter of precision: a score below a finite mask, or a wrap."""
        world = found.replay.world
        if isinstance(found.what, Fault) or self.trials.has_mask(world):
            return not blame.is_unrounded_wrong(partial(self._shows, found))
        return True

    def _shrunk(self, best: _Witness) -> _Witness:
        """Make each input a round constant and each dim small, while the witness stays as plain."""
        budget, dims = Budget(2**62), self.inputs.sweep.free

        def improves(recipe: Recipe) -> bool:
            nonlocal best
            limit = Budget(best.replay.effort.program, budget)
            found = self._try(recipe, limit) if budget.spent < _SHRINKING else None
            if found is None or found.what.clarity < min(best.what.clarity, _PLAIN):
                return False
            best = found
            return True

        def refills(fills: Mapping[str, Fill]) -> bool:
            own = (*(dict(best.recipe.data.own) | dict(fills)).items(),)
            return improves(replace(best.recipe, data=replace(best.recipe.data, own=own)))

        world, drawn = best.replay.world, best.replay.world.scenario.fills
        if isinstance(best.what, Wrong):
            read = self.rule.read_for(world, best.what)
        else:
            read = {name: world.choices(self.variant.tensors[name]) for name in drawn}
        held = {name: read[name].tolist() for name in drawn if name in read}
        refills({name: constant(values[0]) for name, values in held.items() if len(values) == 1})
        for name, values in held.items():
            for fill in map(constant, _rounder(values[-1], values[0])):
                if best.replay.world.scenario.fills[name] == fill or refills({name: fill}):
                    break
        for dim in dims:
            sizes = {v.data: int(best.replay.world.scenario.values[v.data]) for v in dims}
            for size in _smaller(sizes[dim.data], self.inputs.landmarks.blocks):
                if improves(replace(best.recipe, sizes=sizes | {dim.data: size})):
                    break
        return best

    def _cause(self, found: _Witness) -> Cause:
        modules = [found.replay.module(launch) for launch in self.variant.launches]
        if cause := blame.cause(partial(self._shows, found), modules):
            return cause
        if any(fill.negative_zero for fill in found.replay.world.scenario.fills.values()):
            every = (op for module in modules for op in slices.dependencies(module).home)
            readers = (op.place for op in every if "bitcast" in op.name or "extern" in op.name)
            return Cause("-0.0 has its sign bit set", "compare with 0", next(readers, None))
        for step in (step for step in self.variant.steps if isinstance(step, TorchStep)):
            code = getattr(step.function, "__code__", None)
            place = code and Place(code.co_filename, code.co_firstlineno)
            return Cause("a step in PyTorch loses the value", "use a stable form there", place)
        return Cause("the value is lost", "", None)

    def _finding(self, found: _Witness) -> Finding:
        what, replay, cause = found.what, found.replay, self._cause(found)
        if isinstance(what, Fault):
            fault, effect = what, what.message.partition("; ")[0] + at_line(what.place, cause.place)
        else:
            right, wrong = pair(what.expected, what.actual)
            effect = f"{entry(what.tensor.name, what.index)} is {wrong} where it should be {right}"
            fault = self._stored(replay, what)
        line = f" (line {cause.place.line})" if cause.place else ""
        text = f"{cause.text}{line}, so {effect}" + (f"; {cause.advice}" if cause.advice else "")
        place = cause.place or fault.place
        fault = replace(fault, reason=Reason.PRECISION, message=text, place=place)
        return Finding(replay.world, fault, replay.extent)

    def _stored(self, replay: TypedReplay, wrong: Wrong) -> Fault:
        """The wrong entry, with the program that stored it."""
        # Where the replay gives NaN, a GPU that adds in another order may give some wild number.
        wild = math.inf if math.isfinite(wrong.actual) else abs(wrong.expected) + 1
        bound = min(wrong.bound, wild)
        fault = Fault(Reason.PRECISION, "", None, len(self.variant.steps) - 1, bound=bound)
        found = replay.memory.logical(wrong.tensor, rule.lone(wrong.index))
        if found is not None and found.sites[0] >= 0:
            site = replay.memory.sites[found.sites[0]]
            programs = (site.program,) if site.program else ()
            fault = replace(fault, place=site.place, stage=site.stage, programs=programs)
        return replace(
            fault,
            output=wrong.tensor.name,
            index=wrong.index,
            expected=wrong.expected,
            actual=wrong.actual,
        )


def _smaller(size: int, blocks: Iterable[int]) -> list[int]:
    """Sizes to try in place of this one, least first."""
    likely = {1, 2, 3, 7, *(block + 1 for block in blocks), size // 4, size // 2}
    return sorted(n for n in likely if 0 < n < size)


def _rounder(*values: float) -> list[float]:
    """Numbers to try in place of these, the roundest first."""
    near = (float(f"{x:.{digits}g}") + 0.0 for digits in (1, 3) for x in values)
    allowed = (x for x in near if x == 0 or LEAST <= abs(x) <= MOST)
    milder = (math.copysign(200, x) for x in values if 300 < abs(x) <= MOST)
    return [1, *milder, *allowed, *values]
