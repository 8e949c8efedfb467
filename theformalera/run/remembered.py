"""Runs a job on those claims for which the cache has no answer, under the quick key."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from theformalera.project import reads
from theformalera.project.claims import ClaimId, Failure
from theformalera.project.subject import Subject
from theformalera.run.cache import Cache
from theformalera.run.pool import Pool

T = TypeVar("T")


def remembered(
    pool: Pool,
    cache: Cache | None,
    jobs: Mapping[ClaimId, partial[T]],
    restore: Callable[[Any], T],
    done: Callable[[], None] = lambda: None,
) -> dict[ClaimId, T | Failure]:
    """Each claim's answer, in order. A job's arguments must be plain data.

    `restore` is the inverse of `plain` for an answer.
    """
    setting = pool.project.settings, pool.project.profile
    answers: dict[ClaimId, T | Failure] = {}

    def key(claim: ClaimId) -> Any:
        job = jobs[claim]
        named = job.func.__module__, job.func.__qualname__, job.args, job.keywords
        return [named, claim, pool.spec_files(claim), *setting]

    def keep(claim: ClaimId, answer: tuple[T, Mapping[str, str]] | Failure) -> None:
        answers[claim] = answer if isinstance(answer, Failure) else answer[0]
        if cache and not isinstance(answer, Failure):
            cache.store_findings(key(claim), answer[1], [answer[0]])
        done()

    for claim in jobs:
        if cache and (found := cache.findings(key(claim))):
            answers[claim] = restore(found[0])
            done()
    pool.run({c: partial(_with_reads, job) for c, job in jobs.items() if c not in answers}, keep)
    return {claim: answers[claim] for claim in jobs}


def _with_reads(job: Callable[[Subject], T], subject: Subject) -> tuple[T, Mapping[str, str]]:
    return job(subject), reads.observed()
