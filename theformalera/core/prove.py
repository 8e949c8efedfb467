"""Proves one program: runs each step once, then checks each obligation on what that leaves."""

from __future__ import annotations

from dataclasses import replace

from theformalera.core.algebra.tables.modes import NeedsNames
from theformalera.core.chunks.names import naming
from theformalera.core.chunks.proof import Prover, prover_of
from theformalera.core.chunks.scans import scan_in
from theformalera.core.execute.effects import Effects, Execution
from theformalera.core.execute.machine import Conventions
from theformalera.core.guesses import Guesses
from theformalera.core.memory.access import Kind
from theformalera.core.obligations import floats, integers, launch, memory, races, threads, values
from theformalera.core.outcome import Gap, Hazard, Outcome
from theformalera.core.program.model import Program
from theformalera.core.program.sizes import Sizes, unwrapped
from theformalera.core.program.steps import TorchStep
from theformalera.core.solver.context import Context, Meter
from theformalera.core.terms.core import fresh
from theformalera.core.terms.literals import Literals
from theformalera.core.terms.values import ONLY_GARBAGE
from theformalera.core.torch.trace import Traced
from theformalera.errors import Unsupported
from theformalera.results import Obligation, Reason, Settings

SAFETY = frozenset(Obligation) - {Obligation.VALUES, Obligation.RANGE}
_PATIENCE = 50_000_000
"""An attempt ends after this much of the solver's work has come to nothing: about 12 seconds."""
_LITTLE_PATIENCE = 2_000_000
_CONDITIONS = {
    Obligation.LAUNCH: launch.gaps,
    Obligation.INTEGERS: integers.gaps,
    Obligation.MEMORY: memory.gaps,
}


def prove(
    program: Program,
    expected: Traced,
    settings: Settings,
    guesses: Guesses,
    meter: Meter | None = None,
    values_too: bool = True,
) -> Outcome:
    """Prove that a program is safe, and if `values_too`, that its outputs are the `expected` ones.

    If only values are in doubt, masking literals are read as -inf in a second attempt.
    """
    fixed = [dim.data for dim in program.dims.values() if dim.op == "const"]
    work = meter or Meter()
    patience = min(work.patience, _PATIENCE)
    sizes = Sizes(program, Context(program.facts).proves)

    names_tables: bool | None = None
    chunks = _chunks(sizes, expected, guesses) if expected.scans else None

    def attempt(soft_masks: bool) -> tuple[Outcome, set[float]]:
        """Tables get names once they are found to need them. That may hide a plain equality."""
        nonlocal names_tables
        try:
            found = once(soft_masks, names_tables, patience)
        except NeedsNames:
            names_tables = True
            found = once(soft_masks, names_tables, patience)
        if names_tables and found[0].gaps:
            plain = once(soft_masks, False, min(patience, _LITTLE_PATIENCE))
            return plain if len(plain[0].proved) > len(found[0].proved) else found
        return found

    def once(soft_masks: bool, named: bool | None, most: float) -> tuple[Outcome, set[float]]:
        work.patience = most
        literals = Literals(expected.numbers, fixed)
        reading = Conventions(literals, settings, soft_masks, sizes=sizes, names_tables=named)
        execution = Execution(sizes.program, reading, guesses, work)
        with naming(chunks is not None):
            outcome = _checked(execution, expected if values_too else None, chunks)
        outcome = outcome if sizes.program is program else outcome.map(unwrapped)
        return outcome, {m for effects in execution.effects for m in effects.memory.ledger.masks}

    exact, masks = attempt(soft_masks=False)
    outputs = [program.tensors[name] for name in expected.outputs]
    if exact.gaps and exact.proved == SAFETY and all(tensor.unspecified for tensor in outputs):
        # The program is safe, so a NaN that its arithmetic makes is no concern.
        token = ONLY_GARBAGE.set(True)
        try:
            clean = not attempt(soft_masks=False)[0].gaps
        finally:
            ONLY_GARBAGE.reset(token)
        if clean and all(g.output or g.suspicion is Reason.UNSUPPORTED for g in exact.gaps):
            return replace(exact, gaps=(), proved=SAFETY | {Obligation.VALUES})
    if masks and exact.gaps and exact.proved == SAFETY and not (soft := attempt(True)[0]).gaps:
        note = f"the mask {max(masks):g} is read as -inf: every real score must lie well above it"
        return replace(soft, approximations=(*soft.approximations, note), warnings=exact.warnings)
    return exact


def _chunks(sizes: Sizes, expected: Traced, guesses: Guesses) -> Prover | None:
    """A prover for the spec's scan, if that is of a form which kernels take a chunk at a time."""
    tensors = sizes.program.tensors
    entries = (
        formula(tuple(fresh("i") for _ in tensors[name].shape))
        for name, formula in expected.outputs.items()
    )
    scan = scan_in(*(sizes.factored(entry.term) for entry in entries))
    return prover_of(scan, guesses.chunks) if scan else None


def _checked(execution: Execution, expected: Traced | None, chunks: Prover | None) -> Outcome:
    notes: dict[str, None] = {}
    gaps, proved = _safety(execution)
    is_safe = not gaps
    if is_safe and expected is not None:
        try:
            gaps = list(values.gaps(execution, expected.outputs, notes, chunks))
        except Unsupported as error:
            gaps = [_unsupported(error)]
        proved |= set() if gaps else {Obligation.VALUES}
    suspects = [
        replace(gap, step=effects.step)
        for effects in execution.effects
        for gap, surely in effects.memory.ledger.suspects.items()
        if surely or gaps
    ]
    gaps += suspects
    hazards: tuple[Hazard, ...] = ()
    if not gaps and expected is not None:
        gaps, hazards = floats.check(execution, lambda again: _safety(again)[0])
        proved |= set() if gaps or hazards else {Obligation.RANGE}
    # A value that was given up on is the likely cause of whatever is left open.
    doubts = [doubt for effects in execution.effects for doubt in effects.memory.ledger.doubts]
    if gaps and doubts and Obligation.VALUES not in proved and gaps[0].suspicion is not Reason.GRID:
        gaps.insert(0, replace(_unsupported(Unsupported(*doubts[0])), step=gaps[0].step))
    # This comes last, so that a value that is wrong in the source's own order keeps its leads.
    for effects in execution.effects if is_safe else ():
        if unordered := [replace(gap, step=effects.step) for gap in threads.gaps(effects)]:
            gaps, proved = [*gaps, *unordered], frozenset()
            break
    approximations = (*execution.reading.literals.readings.values(), *notes)
    inferred, warnings = tuple(execution.inferred), tuple(execution.warnings)
    return Outcome(tuple(gaps), proved, inferred, approximations, warnings, hazards)


def _unsupported(error: Unsupported) -> Gap:
    return Gap(Reason.UNSUPPORTED, f"{error.construct} is not supported", error.place)


def _safety(execution: Execution) -> tuple[list[Gap], frozenset[Obligation]]:
    """The gaps of the first step that has any, and the obligations that hold of every step."""
    steps = execution.program.steps
    for number, step in enumerate(steps):
        proved = set(SAFETY)
        try:
            if isinstance(step, TorchStep):
                execution.torch_step(number, step)
                continue
            step = execution.tables.launch(step)
            if gaps := list(launch.grid_gaps(execution.context, step)):
                proved.clear()
            for effects in () if gaps else execution.launch(number, step):
                gaps += _unsafe(effects, proved)
        except Unsupported as error:
            gaps, proved = [_unsupported(error)], set()
        if gaps:
            is_last = all(isinstance(later, TorchStep) for later in steps[number + 1 :])
            return [replace(g, step=number) for g in gaps], frozenset(proved if is_last else ())
    return [], SAFETY


def _unsafe(effects: Effects, proved: set[Obligation]) -> list[Gap]:
    """Take from `proved` each obligation that has a gap, and each that rests on one."""
    found = {obligation: list(check(effects)) for obligation, check in _CONDITIONS.items()}
    if not any(found.values()):
        found[Obligation.RACES] = list(races.gaps(effects))
    for obligation, gaps in found.items():
        if gaps:
            proved -= _resting_on(obligation, effects)
    order = {item.place: n for n, item in reversed([*enumerate(effects.memory.ledger.conditions)])}
    every = [gap for gaps in found.values() for gap in gaps]
    return every if Obligation.RACES in found else sorted(every, key=lambda gap: order[gap.place])


def _resting_on(obligation: Obligation, effects: Effects) -> frozenset[Obligation]:
    """The obligations whose proofs take this one for granted, itself among them."""
    if obligation is Obligation.MEMORY:
        return frozenset({Obligation.MEMORY, Obligation.RACES})
    if obligation is Obligation.RACES:
        # A racing load may give anything, and all else may have used it.
        reads = any(access.kind is Kind.LOAD for access in effects.memory.accesses)
        return SAFETY if reads else frozenset({Obligation.RACES})
    loops = obligation is Obligation.LAUNCH or effects.memory.ledger.has_loops
    return SAFETY if loops else SAFETY - {Obligation.LAUNCH}
