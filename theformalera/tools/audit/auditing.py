"""Audits each outermost function, and the ones inside it where that leaves a kernel unsettled."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from theformalera.emit.report import plain, restore
from theformalera.project import reads
from theformalera.project.claims import ClaimId, Failure
from theformalera.project.subject import Subject
from theformalera.results import Reason, Result, Verdict
from theformalera.run.cache import Cache
from theformalera.run.pool import Pool
from theformalera.tools.audit.model import Audited, Decided, Definition, Reach
from theformalera.tools.audit.planning import Plan, Task
from theformalera.tools.draft.model import FunctionDraft

if TYPE_CHECKING:
    from theformalera.run.cluster import Cluster

_SLACK = 8
"""A job stops itself when its CPU time is up. The pool ends one that takes this many times that."""


def _audit(seconds: float, subject: Subject) -> tuple[Audited, Mapping[str, str]]:
    from theformalera.tools.audit.jobs import audit  # It imports torch.

    return audit(seconds, subject)


def _restored(data: Mapping[str, Any]) -> Audited:
    def decided(x: Mapping[str, Any]) -> Decided:
        return Decided(
            replace(restore(x["result"]), cached=True),
            x["claim"] and FunctionDraft(**x["claim"]),
            Reach(x["reach"]),
            tuple(Definition(*kernel) for kernel in x["kernels"]),
            x["culprit"] and Definition(*x["culprit"]),
        )

    return Audited([*map(decided, data["decided"])], data["seconds"])


def _as_recorded(audited: Audited, task: Task) -> Audited:
    """A generated kernel may get a file of another name in each process."""
    own = {(Path(k.file).parent, *k[1:]): k for k in task.kernels}

    def known(k: Definition) -> Definition:
        return k if k in task.kernels else own.get((Path(k.file).parent, *k[1:]), k)

    decided = (
        replace(d, kernels=(*map(known, d.kernels),), culprit=d.culprit and known(d.culprit))
        for d in audited.decided
    )
    return replace(audited, decided=[*decided])


def _would_recur(result: Result) -> bool:
    """Whether the functions between this one and the launcher are likely to end as it did."""
    return result.verdict is Verdict.FAILED or result.reason is Reason.TIMEOUT


def verdict_of(audited: Sequence[Audited]) -> Decided | None:
    """The nearest fault, or else whatever stopped a proof, or else the widest proof."""
    every = [decided for each in audited for decided in each.decided]
    faults = [d for d in every if d.result.verdict is Verdict.FAILED]
    left = [d for d in every if d.result.reason is not None]
    widest = [each.decided[-1] for each in audited if each.decided]
    return min(faults, key=lambda d: d.reach, default=None) or next(iter(left + widest), None)


class Auditor:
    def __init__(self, pool: Pool, cache: bool, cluster: Cluster | None, folder: Path) -> None:
        self.pool, self.cluster, self.folder = pool, cluster, folder
        self.cache = Cache(pool.project) if cache else None
        self.seconds = pool.timeout
        self.audited: dict[Definition, list[Audited]] = {}
        self.read: set[str] = set()
        self._claims: dict[Task, ClaimId | Result] = {}
        self._files: dict[Path, list[Task]] = {}

    def next_functions(self, plan: Plan, select: str) -> list[Definition]:
        """Those to audit in the next round. A backward pass waits for the function that has it."""
        settled, wanted = self.settled, dict[bool, dict[Definition, None]]({False: {}, True: {}})
        for kernel, in_backward, callers in plan.chains:
            chosen = [f for f in callers if select.lower() in f"{f.name} {f.file}".lower()]
            left = [f for f in chosen if f not in self.audited]
            if left and (kernel not in settled or not (in_backward or self._has_verdict(chosen))):
                ends = (verdict_of(self.audited.get(f, ())) for f in chosen)
                if not any(end and _would_recur(end.result) for end in ends):
                    wanted[in_backward][left[0]] = None
                elif chosen[-1] in left:
                    wanted[in_backward][chosen[-1]] = None
        return list(wanted[False] or wanted[True])

    def _has_verdict(self, functions: Sequence[Definition]) -> bool:
        return any(verdict_of(self.audited.get(function, ())) for function in functions)

    @property
    def settled(self) -> dict[Definition, Verdict]:
        """The kernels that hold a fault, and those that a function which is PROVED launches."""
        found: dict[Definition, Verdict] = {}
        for each in (each for audited in self.audited.values() for each in audited):
            if (verdict := verdict_of([each])) and verdict.result.reason is None:
                found |= dict.fromkeys(verdict.kernels, Verdict.PROVED)
        every = (d for audited in self.audited.values() for each in audited for d in each.decided)
        return found | {d.culprit: Verdict.FAILED for d in every if d.culprit}

    def _key(self, task: Task) -> list[Any]:
        project = self.pool.project
        return ["audit", task.recorded, project.settings, project.gpus, self.seconds]

    def _claim(self, plan: Plan, task: Task) -> ClaimId | Result:
        """A package is imported only once some task of it is not in the cache."""
        if task not in self._claims:
            self._files = self._files or plan.write(self.folder)
            path, tasks = next(pair for pair in self._files.items() if task in pair[1])
            pool = self.pool
            pool.project = replace(pool.project, files=(*pool.listings, path))
            pool.discover(pool.listings)
            listing = pool.listings[path]
            if fault := listing.failure:
                broken = Result("", "", 0, "safe", fault.reason, fault.message)
                self._claims |= dict.fromkeys(tasks, broken)
            else:
                self._claims |= zip(tasks, listing.claims, strict=True)
        return self._claims[task]

    def audit(self, plan: Plan, functions: Sequence[Definition], step: Callable[[], None]) -> None:
        """`step` is called as each task ends."""
        tasks = [task for function in functions for task in plan.tasks[function]]
        found: dict[Task, Audited] = {}
        claims: dict[ClaimId, Task] = {}

        def finish(claim: ClaimId, answer: tuple[Audited, Mapping[str, str]] | Failure) -> None:
            task = claims[claim]
            if isinstance(answer, Failure):
                found[task] = Audited([Decided(claim.result(answer))], answer.seconds)
            else:
                found[task] = _as_recorded(answer[0], task)
                self._keep(task, plan.token, claim, found[task], answer[1])
            step()

        self.pool.timeout = _SLACK * max(self.seconds, 5)
        for task in tasks:
            if self.cache and (kept := self._kept(task, plan.token)):
                found[task] = _restored(kept["audited"])
                self.read.update(kept["files"])
                step()
            elif isinstance(claim := self._claim(plan, task), Result):
                found[task] = Audited([Decided(claim)])
            else:
                claims[claim] = task
        job = partial(_audit, self.seconds)
        if self.cluster and claims:
            self.cluster.map(self.pool, job, list(claims), finish)
        self.pool.map(job, [claim for claim, task in claims.items() if task not in found], finish)
        self.audited |= {f: [found[task] for task in plan.tasks[f]] for f in functions}

    def _kept(self, task: Task, token: str) -> Any:
        assert self.cache is not None
        keys = self._key(task), [*self._key(task), token]
        return next(filter(None, map(self.cache.findings, keys)), None)

    def _keep(
        self, task: Task, token: str, claim: ClaimId, audited: Audited, read: Mapping[str, str]
    ) -> None:
        """The file of claims is left out: the key has this task's part of it.

        If the package read what cannot be looked at again, its result lasts for one recording.
        """
        own = {k: x for k, x in read.items() if not k.endswith((f":{claim.path}", reads.VOLATILE))}
        files = [f"file:{n}" for n in reads.named("file", own) if not reads.is_installed(n)]
        self.read.update(files)
        key = self._key(task) + [token] * (not reads.can_repeat(read))
        if self.cache and all(d.result.reason is not Reason.INTERNAL for d in audited.decided):
            self.cache.store_findings(key, own, {"audited": plain(audited), "files": files})
