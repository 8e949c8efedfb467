"""Searches for a counterexample, within a fixed amount of work."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from theformalera.annotation import Annotation
from theformalera.claims.variant import Variant
from theformalera.core.obligations.threads import ThreadGap
from theformalera.core.outcome import Gap
from theformalera.core.program.steps import TorchStep
from theformalera.errors import CompileError, Unsupported
from theformalera.refute import unwritten
from theformalera.refute.describe import counterexample
from theformalera.refute.execute.slices import Depth
from theformalera.refute.expected import ROUNDING
from theformalera.refute.replay import Effort
from theformalera.refute.scenarios import admission, leads, recipes
from theformalera.refute.scenarios.inputs import Data
from theformalera.refute.scenarios.recipes import Recipe
from theformalera.refute.scenarios.sweep import Landmarks, Sweep
from theformalera.refute.state.fills import Fill
from theformalera.refute.state.world import World
from theformalera.refute.tiles import Budget, Exhausted
from theformalera.refute.trial import Finding, Trials, confirmed
from theformalera.results import Counterexample, Reason, Settings

if TYPE_CHECKING:
    from theformalera.core.torch.trace import Traced

PLAIN = 1e-3
"""A wrong value is plain if it is off by this share, which fp32 shows beyond doubt."""

_QUICK = Effort(programs=2_000, coverage=8_000, program=40_000)
_SLIGHT = Effort(programs=1_000, coverage=4_000, program=12_000)
_FIRST = Effort(programs=2_000, coverage=16_000, program=60_000)
_FAR = Effort(programs=500, coverage=2_000, program=12_000)
_THOROUGH = Effort(programs=6_000, coverage=250_000, program=150_000)
_BRIEF = Effort(programs=300, coverage=0, program=12_000, inverted=2**14)
_COVERING = Effort(programs=2_000, coverage=40_000, program=40_000)
_LONG = Effort(programs=25_000, coverage=8_000, program=40_000)
_CENSUS = Effort(programs=0, coverage=0, census=3_000_000)
_WHOLE = Effort(programs=1_000_000, coverage=0, program=150_000)
_MOST_LEADS = 12
_MANY_PROGRAMS = 2_000
_ALL_PROGRAMS = range(100, 5_000)
"""With fewer, an ordinary replay runs them all."""
_MOST_ENTRIES = 2**25
_MOST_SOLVES = 3
_MOST_FACTORS = 4
_GRACE = 60_000
_EXACT = (Reason.OUT_OF_BOUNDS, Reason.ASSERTION, Reason.RACE, Reason.UNWRITTEN)
"""The suspicions whose leads tend to say just when the fault happens."""
_VAGUE = tuple(set(Reason) - {Reason.GRID, Reason.OVERFLOW, *_EXACT})


def refute(
    variant: Variant,
    traced: Traced,
    gaps: Sequence[Gap],
    settings: Settings,
    annotation: Annotation,
    target: str,
    quick: bool = False,
) -> Counterexample | None:
    """Return a fault that a replay has shown under a scenario that the claim covers, or None.

    If `quick`, only a few small shapes are tried.
    """
    finding = find(variant, traced, gaps, settings, quick)
    return counterexample(finding, settings, annotation, target) if finding else None


def find(
    variant: Variant, traced: Traced, gaps: Sequence[Gap], settings: Settings, quick: bool = False
) -> Finding | None:
    try:
        search = _Search(variant, traced, settings)
    except (CompileError, Unsupported):
        return None
    findings = search.glance() if quick else search.findings(gaps)
    if gaps and all(isinstance(gap, ThreadGap) for gap in gaps):
        findings = search.between_threads(gaps)
    return next(filter(confirmed, findings), None)


def first_sight(variant: Variant, traced: Traced, settings: Settings) -> Finding | None:
    try:
        search = _Search(variant, traced, settings)
    except (CompileError, Unsupported):
        return None
    return next(filter(confirmed, search.first_sight()), None)


def _in_turn(*streams: Iterable[Recipe]) -> Iterator[Recipe]:
    return (recipe for row in itertools.zip_longest(*streams) for recipe in row if recipe)


class _Search:
    def __init__(self, variant: Variant, traced: Traced, settings: Settings) -> None:
        self.variant, self.trials = variant, Trials(variant, traced, settings)
        self.settings = settings
        self.sweep = Sweep(variant, Landmarks.of(variant, traced.numbers))
        self._tried: dict[tuple[str, bool, Depth], Finding | None] = {}
        self._solves = 0
        self._unsettled: list[World] = []
        """Scenarios in which an element may be unwritten, with many programs to rule out."""
        self._done: set[tuple[str, Depth]] = set()
        self._faint: list[Finding] = []

    def first_sight(self) -> Iterator[Finding]:
        wishes = itertools.islice(_in_turn(self.sweep.small(), self.sweep.blocks()), 4)
        return self._phase(wishes, _SLIGHT, 8_000, grace=12_000)

    def glance(self) -> Iterator[Finding]:
        yield from self._phase(itertools.islice(self.sweep.small(), 1), _FIRST, 80_000)
        yield from self._phase(_in_turn(self.sweep.small(), self.sweep.blocks()), _QUICK, 40_000)

    def between_threads(self, gaps: Sequence[Gap]) -> Iterator[Finding]:
        """Scenarios that were clean in the source's own order are worth trying again."""
        search = _Search(self.variant, self.trials.traced, self.settings)
        sweep, search.trials.threads = search.sweep, True
        yield from search._phase(itertools.islice(sweep.small(), 1), _FIRST, 80_000)
        yield from search._leads(gaps)
        yield from search._phase(
            _in_turn(sweep.blocks(), sweep.small(), sweep.wide()), _QUICK, 150_000
        )

    def findings(self, gaps: Sequence[Gap]) -> Iterator[Finding]:
        sweep = self.sweep

        def suspecting(*reasons: Reason) -> list[Gap]:
            return [gap for gap in gaps if gap.suspicion in reasons]

        # Cheap guesses alternate with the solver. A cause is looked for before its effects.
        yield from self._phase(itertools.islice(sweep.small(), 1), _FIRST, 80_000)
        yield from self._leads(suspecting(Reason.GRID))
        yield from self._phase(sweep.small(), _QUICK, 10_000)
        if suspecting(Reason.OVERFLOW) and self._is_tangled():
            yield from self._largest()
        yield from self._leads(suspecting(Reason.OVERFLOW))
        if suspecting(Reason.OVERFLOW):
            yield from self._largest()
        if suspecting(Reason.UNDEFINED):
            yield from self._whole()
        yield from self._phase(_in_turn(sweep.small(), sweep.blocks()), _QUICK, 15_000)
        yield from self._phase(sweep.masked(), _QUICK, 30_000)
        yield from self._leads(suspecting(*_EXACT))
        yield from self._phase(
            _in_turn(sweep.small(), sweep.values(), sweep.blocks()), _QUICK, 40_000
        )
        yield from self._plainest()
        if suspecting(Reason.RACE):
            yield from self.between_threads(suspecting(Reason.RACE))
        aimed = sweep.indices(), sweep.windows(), sweep.crossings()
        yield from self._phase(_in_turn(*aimed), _COVERING, 100_000)
        yield from self._phase(sweep.ties(), _QUICK, 10_000)
        yield from self._phase(sweep.shares(), _COVERING, 40_000)
        yield from self._leads(suspecting(*_VAGUE))
        yield from self._phase(
            _in_turn(sweep.values(), sweep.blocks(), sweep.wide()), _QUICK, 130_000
        )
        yield from self._plainest()
        if suspecting(Reason.UNWRITTEN) and not self._unsettled:
            yield from self._uncovered()
        yield from self._phase(_in_turn(sweep.long(), sweep.peaks()), _LONG, 70_000)
        yield from self._phase(sweep.corners(), _FAR, 50_000)
        yield from self._phase(sweep.mixed(), _QUICK, 40_000)
        if gaps:
            yield from self._phase(_in_turn(sweep.blocks(), sweep.mixed()), _QUICK, 160_000)
        for world in self._unsettled[:1]:
            with contextlib.suppress(Exhausted):
                yield from filter(None, [self.trials.run(world, _CENSUS, Budget(4_000_000))])
        yield from self._plainest()

    def _uncovered(self) -> Iterator[Finding]:
        """Count what every program writes, at a few shapes of several blocks."""
        budget = Budget(700_000)
        with contextlib.suppress(Exhausted):
            for recipe in itertools.islice(self.sweep.wide(), 0, None, len(self.sweep.strides)):
                if world := recipes.build(self.variant, recipe, budget):
                    effort = replace(_CENSUS, census=budget.limit - budget.spent)
                    yield from filter(None, [self.trials.run(world, effort, budget)])

    def _whole(self) -> Iterator[Finding]:
        """A host step knows nothing after a sample, so run a least shape that is large in full.

        Its sizes are made odd, so that each block has a tail.
        """
        variant, budget = self.variant, Budget(2_500_000)
        later = itertools.dropwhile(lambda step: isinstance(step, TorchStep), variant.steps)
        if not any(isinstance(step, TorchStep) for step in later):
            return
        least = recipes.build(variant, self.sweep.even(1), budget)
        if least is None or sum(self._programs(least)) not in _ALL_PROGRAMS:
            return
        odd = {name: int(least.scenario.values[name]) | 1 for name in self.sweep.names}
        world = recipes.build(variant, Recipe(odd), budget) or least
        if sum(math.prod(world.numbers(b.sizes)) for b in variant.buffers) <= _MOST_ENTRIES:
            with contextlib.suppress(Exhausted):
                yield from filter(None, [self.trials.run(world, _WHOLE, budget)])

    def _plainest(self) -> Iterator[Finding]:
        """If a fault too slight for fp32 has shown, look for inputs that magnify it."""
        if not self._faint:
            return
        yield from self._phase(self.sweep.values(), _QUICK, 80_000)
        faint, self._faint = self._faint, []
        plainest = max(finding.fault.clarity for finding in faint)
        is_double = any(tensor.dtype == "fp64" for tensor in self.variant.tensors.values())
        least = 0 if is_double or plainest > ROUNDING else plainest
        yield from (found for found in faint if found.fault.clarity > max(plainest / 4, least))

    def _largest(self) -> Iterator[Finding]:
        return self._phase(self.sweep.largest(), _BRIEF, 20_000, Depth.ACCESSES)

    def _is_tangled(self) -> bool:
        """Whether a solver is slow to find the least wrap: of a product of many, or a long sum."""
        factors = (
            len({v for size in b.sizes for v in size.free}) + len(b.free)
            for b in self.variant.buffers
        )
        ragged = any(map(recipes.is_tokens, admission.variables(self.variant)))
        return ragged or max(factors, default=0) > _MOST_FACTORS

    def _replay(
        self, world: World | None, effort: Effort, budget: Budget, depth: Depth = Depth.VALUES
    ) -> Finding | None:
        if world is None:
            return None
        key = repr(world.scenario), effort.coverage >= _THOROUGH.coverage, depth
        if key not in self._tried:
            self._tried[key] = self.trials.run(world, effort, budget, depth)
        return self._tried[key]

    def _try(self, recipe: Recipe, effort: Effort, budget: Budget, depth: Depth) -> Finding | None:
        world = recipes.build(self.variant, recipe, budget)
        if world is None and self._solves < _MOST_SOLVES and effort in (_SLIGHT, _FIRST, _QUICK):
            self._solves += 1
            world = recipes.build(self.variant, recipe, budget, solving=True)
        return self._replay(world, effort, budget, depth)

    def _phase(
        self,
        wishes: Iterable[Recipe],
        effort: Effort,
        work: int,
        depth: Depth = Depth.VALUES,
        grace: int = _GRACE,
    ) -> Iterator[Finding]:
        # No replay starts after the work is done, but one that has started may finish.
        budget = Budget(work + grace)
        with contextlib.suppress(Exhausted):
            for recipe in wishes:
                if self.trials.stuck or budget.spent > work * 3 // 4:
                    return
                if (repr(recipe), depth) in self._done:
                    continue
                self._done.add((repr(recipe), depth))
                finding = self._try(recipe, effort, budget, depth)
                if finding:
                    if finding.fault.clarity < PLAIN:
                        self._faint.append(finding)
                    else:
                        yield from dict.fromkeys((self._shrunk(recipe, finding, effort), finding))

    def _leads(self, gaps: Sequence[Gap]) -> Iterator[Finding]:
        budget = Budget(400_000)
        pairs = dict.fromkeys((lead, gap) for gap in gaps for lead in gap.leads)
        with contextlib.suppress(Exhausted):
            for lead, gap in itertools.islice(pairs, _MOST_LEADS):
                for world in leads.follow(self.variant, gap, lead, budget):
                    finding = None
                    if self._is_vast(world) and (shown := unwritten.find(world, gap)):
                        yield shown
                    if gap.suspicion in (Reason.OVERFLOW, Reason.OUT_OF_BOUNDS):
                        finding = self._replay(world, _BRIEF, budget, Depth.ACCESSES)
                    if not finding and gap.suspicion is Reason.OVERFLOW:
                        yield from self._largest()
                    finding = finding or self._replay(world, self._effort_for(gap), budget)
                    if gap.suspicion is Reason.UNWRITTEN and self._is_vast(world):
                        self._unsettled.append(world)
                    if finding and finding.fault.clarity < PLAIN:
                        self._faint.append(finding)
                    elif finding:
                        if gap.suspicion in _VAGUE:
                            yield self._shrunk(Recipe({}), finding, _QUICK)
                        yield finding

    def _programs(self, world: World) -> list[int]:
        return [math.prod(world.numbers(launch.grid)) for launch in self.variant.launches]

    def _is_vast(self, world: World) -> bool:
        return max(self._programs(world), default=0) > _MANY_PROGRAMS

    def _effort_for(self, gap: Gap) -> Effort:
        thorough = gap.suspicion in (Reason.UNWRITTEN, Reason.RACE)
        return _THOROUGH if thorough else replace(_THOROUGH, programs=2_000, coverage=8_000)

    def _shrunk(self, recipe: Recipe, finding: Finding, effort: Effort) -> Finding:
        """Lower each size in turn for as long as the same kind of fault shows."""
        budget, best, fault = Budget(80_000), finding, finding.fault
        halts = fault.output is None and fault.reason is not Reason.RACE
        depth = Depth.ACCESSES if halts else Depth.VALUES
        if halts:
            effort = _BRIEF if fault.reason is Reason.OVERFLOW else replace(effort, programs=300)

        def fails(wish: Recipe) -> bool:
            nonlocal best, recipe
            found = self._replay(recipes.build(self.variant, wish, budget), effort, budget, depth)
            if not found or found.fault.reason is not fault.reason or found.fault.clarity < PLAIN:
                return False
            best, recipe = found, wish
            return True

        def fails_at(name: str, size: int, persist: bool) -> bool:
            wish = replace(recipe, sizes={**recipe.sizes, name: size})
            if fails(wish):
                return True
            # A wrong value may need luck that fewer entries have less of.
            others = [replace(wish, seed=wish.seed + n) for n in (2, 4)]
            others += [replace(wish, data=Data(Fill(among=(1,))))]
            return persist and fault.reason is Reason.MISMATCH and any(map(fails, others))

        with contextlib.suppress(Exhausted):
            if recipe.data != Data():
                sizes = (n for n in (2, 40, 250) if n == 2 or 2 * n < best.world.largest_input())
                milder = (
                    replace(recipe, data=Data(Fill(-n, n)), seed=s) for n in sizes for s in (0, 1)
                )
                any(map(fails, list(milder)))
            for variable in self.sweep.free:
                values = best.world.scenario.values
                recipe = replace(recipe, sizes={n: int(values[n]) for n in self.sweep.names})
                lo, hi = int(max(variable.lo, 0)), recipe.sizes[variable.data]
                edges = (k * b + 1 for b in self.sweep.landmarks.blocks for k in (1, 2))
                likely = sorted({lo, lo + 1, *edges})
                while lo < hi:
                    size = next((n for n in likely if lo <= n < hi), (lo + hi) // 2)
                    size = hi - 1 if hi in likely and size not in likely else size
                    if fails_at(variable.data, size, size in likely):
                        hi = size
                    else:
                        lo = size + 1
        return best
