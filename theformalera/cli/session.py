"""What several commands start with: finding the claims, and proving them."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from theformalera.cli import output
from theformalera.emit.report import Report
from theformalera.emit.terminal import Terminal
from theformalera.project.claims import NO_CLAIM, ClaimId, Discovery, Failure
from theformalera.project.files import open_project
from theformalera.project.problems import UsageError
from theformalera.project.subject import Subject
from theformalera.results import Result
from theformalera.run.pool import Pool
from theformalera.run.proving import Prover
from theformalera.run.remembered import remembered

T = TypeVar("T")


@dataclass(frozen=True)
class Session:
    paths: Sequence[Path]
    profile: str | None
    jobs: int | None
    timeout: float | None
    cache: bool
    start: Path | None = None
    """Where the search for a config starts, if not in the working directory."""
    gpus: Sequence[str] = ()
    began: float = field(default_factory=time.monotonic)

    def pool(self, guard_module: Path | None = None) -> Pool:
        """A `guard_module` is not read as a kernel file, and imports of it get a stand-in."""
        project = open_project(self.paths, self.profile, self.start).on(self.gpus)
        if guard_module is not None:
            module = guard_module.resolve()
            project = replace(
                project,
                files=tuple(path for path in project.files if path.resolve() != module),
                spec_files=tuple(path for path in project.spec_files if path.resolve() != module),
                guard_modules=tuple(dict.fromkeys((*project.guard_modules, guard_module.stem))),
            )
        return Pool(project, self.jobs, self.timeout)


def discover(prover: Prover) -> Discovery:
    with output.progress("reading"):
        found = prover.discover()
    if not found.claims and not found.broken:
        raise UsageError(NO_CLAIM)
    return found


def prove(prover: Prover, claims: Sequence[ClaimId]) -> list[Result]:
    with output.progress("proving", len(claims)) as step:
        return prover.prove(claims, step)


def run_job(
    pool: Pool, doing: str, job: Callable[[Subject], T], claims: Sequence[ClaimId]
) -> tuple[dict[ClaimId, T], list[Result]]:
    """The job's answers, and a result for each claim on which it failed."""
    with output.progress(doing, len(claims)) as step:
        answers = dict(zip(claims, pool.map(job, claims, step), strict=True))
    return _parted(answers)


def recall(
    prover: Prover, doing: str, jobs: Mapping[ClaimId, partial[T]], restore: Callable[[Any], T]
) -> tuple[dict[ClaimId, T], list[Result]]:
    """As `run_job`, for jobs whose answers the cache keeps."""
    with output.progress(doing, len(jobs)) as step:
        return _parted(remembered(prover.pool, prover.cache, jobs, restore, step))


def _parted(answers: Mapping[ClaimId, T | Failure]) -> tuple[dict[ClaimId, T], list[Result]]:
    failed = [claim.result(a) for claim, a in answers.items() if isinstance(a, Failure)]
    return {claim: a for claim, a in answers.items() if not isinstance(a, Failure)}, failed


def report_faults(session: Session, pool: Pool, results: Sequence[Result]) -> int:
    """Print the results that are not PROVED, and return the exit code."""
    report = Report([r for r in results if r.reason is not None], root=pool.project.root)
    if report.results:
        terminal = Terminal(report.root, names_gpu=len(pool.project.gpus) > 1)
        for result in report.results:
            terminal.show(result)
        terminal.conclude(report, time.monotonic() - session.began)
    return report.exit_code
