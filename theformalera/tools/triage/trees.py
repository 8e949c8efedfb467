"""Reads one side of the comparison: its claims, with each kernel's conditions and launches."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from theformalera.errors import Place
from theformalera.project.claims import ClaimId, Failure
from theformalera.project.files import Project
from theformalera.project.problems import UsageError
from theformalera.results import Reason, Result
from theformalera.run.pool import Pool
from theformalera.run.proving import Prover
from theformalera.tools.check.project import check_first
from theformalera.tools.triage import function_jobs, jobs
from theformalera.tools.triage.function_jobs import Called
from theformalera.tools.triage.index import Index
from theformalera.tools.triage.launches import Finder, stated
from theformalera.tools.triage.model import Condition, GuardModule, Kind, Launched

_BOUND = re.compile(r"(.*) \(so that i32 offsets into (\S+) cannot wrap\)")


@dataclass(frozen=True)
class Side:
    project: Project
    folders: Sequence[Path]
    """Where launches are looked for."""
    before_import: Callable[[], None] | None = None
    """What each worker runs first, so that it imports this side's packages."""
    hidden: Sequence[Path] = ()
    """The library's other version, which may lie inside the project."""


@dataclass(frozen=True, eq=False)
class _Claimed:
    claim: ClaimId
    result: Result | None

    @property
    def proved(self) -> bool:
        """A broken policy is no fault in the proof."""
        return self.result is not None and self.result.reason in (None, Reason.POLICY)


@dataclass(frozen=True, eq=False)
class Entry(_Claimed):
    fingerprint: str
    stages: tuple[Launched, ...]


@dataclass(frozen=True, eq=False)
class FunctionEntry(_Claimed):
    called: Called


@dataclass(frozen=True)
class Tree:
    entries: list[Entry]
    functions: list[FunctionEntry]
    guards: Mapping[str, GuardModule]
    finder: Finder
    faults: list[str]
    """The files and claims that could not be read."""


def turn_to(pool: Pool, side: Side, index: Index) -> None:
    """Have the pool read this side, with a stand-in for each of its guard modules."""
    modules = [path for path, source in index.sources.items() if source.is_guard_module]
    project = side.project
    files, specs = (
        tuple(path for path in paths if path.resolve() not in modules)
        for paths in (project.files, project.spec_files)
    )
    names = tuple(dict.fromkeys((*project.guard_modules, *(path.stem for path in modules))))
    pool.reset(replace(project, files=files, spec_files=specs, guard_modules=names))
    pool.before_import = side.before_import


def read_tree(pool: Pool, side: Side, cache: bool, newer: Tree | None = None) -> Tree:
    """The older side, which is given the `newer`, is proved only to learn its inferred bounds."""
    finder = Finder(Index(side.folders, side.hidden))
    turn_to(pool, side, finder.index)
    prover = Prover(pool, cache)
    found = prover.discover()
    if newer is None:
        checked = check_first(pool, prover.cache, found.claims, whole=False)
        if errors := [f"{p.path}: {p.message}" for p in checked.field if p.severity == "error"]:
            raise UsageError("\n".join(errors))
    kernels = [claim for claim in found.claims if not claim.is_function]
    answers = dict(zip(kernels, pool.map(jobs.describe, kernels), strict=True))
    faults = [f"{result.file}: {result.message}" for result in found.broken]
    faults += [f"{c.kernel}: {a.message}" for c, a in answers.items() if isinstance(a, Failure)]
    described = {claim: a for claim, a in answers.items() if not isinstance(a, Failure)}
    known = {e.fingerprint: e.result for e in newer.entries if e.fingerprint} if newer else {}
    wanted = [
        claim
        for claim, own in described.items()
        if newer is None or (own.fingerprint and own.fingerprint not in known)
    ]
    results = dict(zip(wanted, prover.prove(wanted), strict=True))
    entries = []
    for claim, own in described.items():
        result = results.get(claim) or known.get(own.fingerprint)
        stages = tuple(finder.complete(s) for s in _bounded(own.stages, claim, result))
        entries.append(Entry(claim, result, own.fingerprint, stages))
    claimed = [claim for claim in found.claims if claim.is_function]
    functions = _functions(prover, claimed, newer, faults)
    return Tree(entries, functions, finder.guard_modules(), finder, faults)


def _functions(
    prover: Prover, claims: Sequence[ClaimId], newer: Tree | None, faults: list[str]
) -> list[FunctionEntry]:
    answers = dict(zip(claims, prover.pool.map(function_jobs.describe, claims), strict=True))
    faults += [f"{c.kernel}: {a.message}" for c, a in answers.items() if isinstance(a, Failure)]
    described = {claim: a for claim, a in answers.items() if not isinstance(a, Failure)}
    known = {e.called.fingerprint: e.result for e in (newer.functions if newer else ())}
    known.pop(None, None)
    wanted = [claim for claim, own in described.items() if own.fingerprint not in known]
    results, entries = dict(zip(wanted, prover.prove(wanted), strict=True)), []
    for claim, own in described.items():
        result = results.get(claim) or known[own.fingerprint]
        conditions = (*own.conditions, *_inferred(claim, result))
        entries.append(FunctionEntry(claim, result, replace(own, conditions=conditions)))
    return entries


def _inferred(claim: ClaimId, result: Result | None) -> Iterator[Condition]:
    """Each bound, with its pointer as its subject."""
    for text in result.inferred if result else ():
        if bound := _BOUND.fullmatch(text):
            comment = f"so that i32 offsets into {bound[2]} cannot wrap"
            place = Place(str(claim.path), claim.line)
            yield stated(Kind.INFERRED, bound[1], place, bound[2], comment)


def _bounded(stages: Sequence[Launched], claim: ClaimId, result: Result | None) -> list[Launched]:
    """Give each inferred bound to the first launch that has its pointer."""
    found = list(stages)
    for made in _inferred(claim, result):
        n = next((n for n, stage in enumerate(found) if made.subject in stage.pointers), 0)
        found[n] = replace(found[n], conditions=(*found[n].conditions, made))
    return found
