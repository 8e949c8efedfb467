"""Validates the files of a project, in the workers of a pool."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from theformalera.project.claims import ClaimId, Failure
from theformalera.project.config import Config
from theformalera.project.files import Project
from theformalera.project.problems import Problem
from theformalera.project.subject import Subject
from theformalera.results import Reason, Verdict
from theformalera.run.cache import Cache
from theformalera.run.pool import Pool
from theformalera.tools.check import jobs
from theformalera.tools.check.findings import Findings, Validation, conclude, dotted
from theformalera.tools.check.profiles import check_profiles
from theformalera.versions import tool_versions

_BATCH = 16


def checking_pool(project: Project, jobs: int | None = None) -> Pool:
    """A pool that loads no prover."""
    return Pool(project, jobs, preload=("torch", "theformalera.tools.check.fields"), keep=False)


def release_of(config: Config, chosen: str | None = None) -> str:
    """The Triton release whose rules apply. A build's tag, as in `3.6.0+git`, is not part of it."""
    named = chosen if chosen is not None else config.triton
    return named if named is not None else tool_versions()["triton"].partition("+")[0]


def check_first(
    pool: Pool, cache: Cache | None, claims: Sequence[ClaimId], whole: bool
) -> Validation:
    """The checks that `verify` starts with. Its own verdicts cover an import that times out."""
    version = release_of(pool.project.config)
    # The proof traces each function anyway, and has the installed release compile its kernels.
    checker = Checker(pool, cache, version, traces=version != release_of(Config()))
    found = checker.findings(claims, slow_import="warning")
    return conclude([*found, check_profiles(pool.project.config.profiles, found, whole)], version)


class Checker:
    """The pool must have discovered its claims."""

    def __init__(
        self,
        pool: Pool,
        cache: Cache | None,
        version: str,
        catalog: bool = True,
        traces: bool = True,
    ) -> None:
        self.pool, self.cache, self.version, self.catalog = pool, cache, version, catalog
        self.root, self.traces = pool.project.root, traces

    def findings(self, claims: Sequence[ClaimId], slow_import: str = "error") -> list[Findings]:
        # What is checked here is the same on every GPU, so each claim is looked at once.
        claims = list({replace(c, gpu=""): c for c in reversed(claims)}.values())[::-1]
        found = []
        for path, listing in self.pool.listings.items():
            if fault := listing.failure:
                severity = slow_import if fault.reason is Reason.TIMEOUT else "error"
                where = f"{self.pool.project.show(path)}:{fault.line or 1}"
                problem = Problem(severity, dotted(path, self.root), f"{fault.message} ({where})")
                found.append(Findings((problem,), dims=None))
        own = self._of_claims(claims)
        return [*found, *self._of_specs(), *(own[claim] for claim in claims)]

    def _of_specs(self) -> list[Findings]:
        listings = self.pool.listings.items()
        given = self._implemented([path for path, x in listings if x.specs and not x.failure])
        keys = {path: ("specs", path, argument) for path, argument in given.items()}
        known = {path: kept for path in given if (kept := self._recall(keys[path]))}
        new = {p: partial(jobs.check_file, self.root, given[p]) for p in given if p not in known}
        for path, answer in zip(new, self.pool.run_on_files(new), strict=True):
            known[path] = self._keep(keys[path], dotted(path, self.root), answer)
        return list(known.values())

    def _of_claims(self, claims: Sequence[ClaimId]) -> dict[ClaimId, Findings]:
        setting = self.version, self.catalog, self.traces
        keys = {claim: (claim, self.pool.spec_files(claim), setting) for claim in claims}
        known = {claim: kept for claim in claims if (kept := self._recall(keys[claim]))}
        new = [claim for claim in claims if claim not in known]
        for claim, answer in self._check(partial(jobs.check_claim, *setting), new, _BATCH).items():
            name = f"{dotted(claim.path, self.root)}.{claim.kernel}"
            known[claim] = self._keep(keys[claim], name, answer)
        return known

    def _check(
        self, job: Callable[[Subject], jobs.Answer], claims: Sequence[ClaimId], size: int
    ) -> dict[ClaimId, jobs.Answer | Failure]:
        """If a batch's worker fails, each of its claims gets one of its own."""
        alike = defaultdict(list)
        for claim in claims:
            alike[claim.path, *self.pool.spec_files(claim)].append(claim)
        starts = ((own, n) for own in alike.values() for n in range(0, len(own), size))
        batches = {own[n]: own[n : n + size] for own, n in starts}
        answers = self.pool.run({c: partial(jobs.check_batch, job, b) for c, b in batches.items()})
        found: dict[ClaimId, jobs.Answer | Failure] = {}
        for batch, answer in zip(batches.values(), answers, strict=True):
            if not isinstance(answer, Failure):
                found |= zip(batch, answer, strict=True)
            else:
                found |= self._check(job, batch, 1) if batch[1:] else {batch[0]: answer}
        return found

    def _implemented(self, paths: Sequence[Path]) -> dict[Path, list[str] | None]:
        """Each file's nodes that claims have. None if no other node is to be traced either."""
        listings, covered, targets = (
            self.pool.listings,
            {*self.pool.project.files},
            defaultdict(set),
        )
        for claim in (claim for listing in listings.values() for claim in listing.claims):
            targets[claim.target.partition(":")[0]].add(claim.target)
        return {
            path: sorted({target for name in listings[path].specs for target in targets[name]})
            if self.catalog and path in covered
            else None
            for path in paths
        }

    def _keep(self, key: Any, path: str, answer: jobs.Answer | Failure) -> Findings:
        if isinstance(answer, Failure):
            severity = "error" if answer.reason.verdict is Verdict.ERROR else "warning"
            problem = Problem(severity, path, f"it was not checked: {answer.message}")
            return Findings((problem,), dims=None)
        found, read = answer
        if self.cache and all(problem.severity != "error" for problem in found.fields):
            self.cache.store_findings(key, read, found)
        return found

    def _recall(self, key: Any) -> Findings | None:
        data = self.cache and self.cache.findings(key)
        if not data:
            return None
        fields, rules = (tuple(Problem(**p) for p in data[layer]) for layer in ("fields", "rules"))
        dims = data["dims"] and {dim: (lo, hi) for dim, (lo, hi) in data["dims"].items()}
        return Findings(fields, rules, data["target"], dims)
