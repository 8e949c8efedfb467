"""Verifies what a Python caller hands over: files in a pool, and live objects in forks."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from theformalera.annotation import RECORDED, Annotation
from theformalera.claims.annotated.kernels import kernel_name
from theformalera.core import hardware
from theformalera.function_claim import FunctionClaim
from theformalera.phrases import brief
from theformalera.project.claims import HOW_TO_CLAIM, ClaimId, Failure
from theformalera.project.config import LONGEST_TIMEOUT
from theformalera.project.files import Project, open_project, project_without_files
from theformalera.project.live import annotations_of, flattened, specs_beside
from theformalera.project.problems import UsageError
from theformalera.project.subject import Subject
from theformalera.results import Result
from theformalera.run import jobs, worker
from theformalera.run.pool import Pool, answer_of, default_jobs
from theformalera.run.process import Process
from theformalera.run.proving import Prover
from theformalera.run.requirements import require_supported_triton
from theformalera.spec import DECLARED, Spec


def verify_given(
    given: Sequence[Any],
    select: str,
    profile: str | None,
    gpu: str | Sequence[str] | None,
    workers: int | None,
    timeout: float | None,
    cache: bool,
) -> list[Result]:
    require_supported_triton()
    if timeout is not None and not 0 < timeout < LONGEST_TIMEOUT:
        raise UsageError(f"timeout: expected seconds, above 0 and below {LONGEST_TIMEOUT}")
    if workers is not None and workers < 1:
        raise UsageError("jobs: expected 1 or more")
    items = list(flattened(given))
    paths = [Path(item) for item in items if isinstance(item, str | os.PathLike)]
    live = [item for item in items if not isinstance(item, str | os.PathLike)]
    results: list[Result] = []
    if paths or not given:
        with Pool(open_project(paths, profile).on(gpu), workers, timeout) as pool:
            prover = Prover(pool, cache)
            found = prover.discover()
            results = [*prover.prove([c for c in found.claims if c.matches(select)]), *found.broken]
            order = {pool.project.show(path): rank for rank, path in enumerate(pool.listings)}
        results.sort(key=lambda result: order[result.file])
    if live:
        project = project_without_files(profile).on(gpu)
        results += _verify_live(live, project, select, workers, timeout)
    if not results:
        chosen = f" that matches {select!r}" if select else ""
        raise UsageError(f"no annotated kernel found{chosen}; {HOW_TO_CLAIM}")
    return results


def _verify_live(
    items: Sequence[Any], project: Project, select: str, workers: int | None, timeout: float | None
) -> list[Result]:
    """Nothing says what a live object was made from, so the cache is not used."""
    annotations: dict[Annotation, None] = {}
    for item in items:
        found = annotations_of(item)
        if not found and not isinstance(item, Spec | ModuleType):
            raise UsageError(f"{brief(item)} has no annotation; {HOW_TO_CLAIM}")
        annotations |= dict.fromkeys(found)
    specs = [DECLARED.index(item) for item in items if isinstance(item, Spec) and item in DECLARED]
    tasks = []
    for made in annotations:
        file, line = made.place.file, made.place.line
        for n, target in enumerate(made.targets):
            claim = ClaimId(Path(file), n, kernel_name(made), project.show(file), line, str(target))
            each = [(replace(claim, gpu=gpu), RECORDED.index(made)) for gpu in project.gpus]
            tasks += each * claim.matches(select)
    import_module("theformalera.run.decision")  # once, rather than in each fork
    if any(isinstance(made, FunctionClaim) for made in annotations):
        import_module("theformalera.run.functions.decision")
    root = Process.copy_of_this_one()

    def verify(claim: ClaimId, recorded: int) -> Result:
        limit = timeout or project.config.timeout
        answer = answer_of(root.fork, limit, _prove, claim, recorded, specs, project)
        return claim.result(answer) if isinstance(answer, Failure) else answer

    threads = ThreadPoolExecutor(workers or default_jobs())
    try:
        root.call(worker.settle)
        return list(threads.map(lambda task: verify(*task), tasks))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        root.kill()


def _prove(claim: ClaimId, recorded: int, specs: list[int], project: Project) -> Result | Failure:
    hardware.select(claim.gpu)
    made = RECORDED[recorded]
    own, latest = specs_beside(made, [DECLARED[n] for n in specs])
    own += [spec for spec in latest if all(spec.name != other.name for other in own)]
    subject = Subject(claim, project, made, made.targets[claim.index], own, ())
    answer = worker.attempt(jobs.prove, subject)
    return answer if isinstance(answer, Failure) else answer[0]
