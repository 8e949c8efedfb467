"""Turns claims into results: from the cache where it can, else in workers or on a cluster."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING

from theformalera.project.claims import ClaimId, Discovery, Failure
from theformalera.results import Result
from theformalera.run import jobs
from theformalera.run.cache import Cache
from theformalera.run.jobs import Identity
from theformalera.run.pool import Pool

if TYPE_CHECKING:
    from theformalera.run.cluster import Cluster


class Prover:
    """`discover`, then `prove`. Neither starts a process for what the cache holds."""

    def __init__(self, pool: Pool, cache: bool = True, cluster: Cluster | None = None) -> None:
        self.pool, self.cluster = pool, cluster
        self.cache = Cache(pool.project) if cache else None
        self.seen: dict[ClaimId, Collection[str]] = {}
        """The keys of all that each result depends on, as `project.reads` has them."""
        self.identities: dict[ClaimId, Identity] = {}
        """A claim that is entered here before `prove` is looked up by its fingerprint alone."""
        self.proved_as: dict[ClaimId, str | None] = {}
        """The fingerprint that each result came with, unless the quick key found it."""

    def discover(self) -> Discovery:
        known = self.cache.listings() if self.cache else {}
        found = self.pool.discover(known)
        for path, listing in self.pool.listings.items():
            if self.cache and path not in known:
                self.cache.store_listing(listing)
        return found

    def prove(
        self, claims: Sequence[ClaimId], done: Callable[[Result], None] | None = None
    ) -> list[Result]:
        """One result for each claim, in order. `done` is called as each is known."""
        pool, cache, given = self.pool, self.cache, self.identities
        results: dict[ClaimId, Result] = {}
        known: dict[ClaimId, Identity] = {}

        def finish(claim: ClaimId, answer: tuple[Result, Identity | None] | Failure) -> None:
            result, identity = (
                (claim.result(answer), None) if isinstance(answer, Failure) else answer
            )
            results[claim] = result
            if identity:
                self.seen[claim] = tuple(map(sys.intern, identity.reads))
                self.proved_as[claim] = identity.fingerprint
            if cache and identity:
                cache.store_quick(claim, pool.spec_files(claim), identity.reads, result)
                if identity.fingerprint and not result.cached:
                    cache.store_proof(claim, identity.fingerprint, result)
            if done:
                done(result)

        def look_up(claim: ClaimId, identity: Identity | Failure) -> None:
            if isinstance(identity, Failure):
                finish(claim, identity)
            elif identity.fingerprint:
                known[claim] = identity
                if cache and (hit := cache.proof(claim, identity.fingerprint)):
                    finish(claim, (hit, identity))

        def left() -> list[ClaimId]:
            return [claim for claim in claims if claim not in results]

        for claim in claims:
            if claim in given:
                look_up(claim, given[claim])
            elif cache and (hit := cache.quick(claim, pool.spec_files(claim))):
                self.seen[claim] = tuple(map(sys.intern, hit[1]))
                finish(claim, (hit[0], None))
        likely = [claim for claim in left() if self.cluster or (cache and cache.may_hold(claim))]
        pool.map(jobs.identify, [claim for claim in likely if claim not in given], look_up)
        if self.cluster:
            self.cluster.prove(pool, {c: known[c] for c in left() if c in known}, finish)
        identified = cache is not None or bool(given)
        pool.map(partial(jobs.prove, identified=identified), left(), finish)
        return [results[claim] for claim in claims]
