"""Turns claims into results: from the cache where it can, else in workers or on a cluster."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from theformalera.project.claims import ClaimId, Discovery, Failure
from theformalera.results import Result
from theformalera.run import jobs, policy
from theformalera.run.cache import Cache, is_lasting
from theformalera.run.jobs import Identity, Pending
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
        self._results: dict[ClaimId, Result] = {}
        """Those of the function claims so far, on which others may rest."""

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
            if claim.is_function:
                self._results[claim] = result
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
            own = {c: known[c] for c in left() if c in known and c.recorded is None}
            self.cluster.prove(pool, own, finish)
        identified = cache is not None or bool(given)
        pending: dict[ClaimId, Pending] = {}

        def arrive(claim: ClaimId, answer: tuple[Result, Identity] | Pending | Failure) -> None:
            if isinstance(answer, Pending):
                pending[claim] = answer
            else:
                finish(claim, answer)

        pool.map(partial(jobs.prove_or_defer, identified=identified), left(), arrive)
        self._settle({c: pending[c] for c in claims if c in pending}, identified, finish)
        return [results[claim] for claim in claims]

    def _settle(
        self,
        pending: Mapping[ClaimId, Pending],
        identified: bool,
        finish: Callable[[ClaimId, tuple[Result, Identity | None] | Failure], None],
    ) -> None:
        """Finish each claim that rests on others, once their results are known."""
        known, again = self._premises(list(pending.values())), []
        for claim, waiting in pending.items():
            premises = [known[premise] for premise in waiting.premises]
            if all(map(policy.is_outright, premises)):
                finish(claim, (policy.resting_on(waiting.result, premises), waiting.identity))
            else:
                again.append(claim)

        def arrive(claim: ClaimId, answer: tuple[Result, Identity] | Failure) -> None:
            lasts = all(is_lasting(known[premise]) for premise in pending[claim].premises)
            finish(claim, answer if lasts or isinstance(answer, Failure) else (answer[0], None))

        self.pool.map(partial(jobs.prove, identified=identified, known=known), again, arrive)

    def _premises(self, pending: Sequence[Pending]) -> dict[ClaimId, Result]:
        """The result of each, as the file that rests on it has it.

        That is the result of one of this run's claims if their fingerprints are equal. Otherwise
        it comes from the cache, or is proved in a worker that has imported that file.
        """
        wanted = {
            claim: Identity(fingerprint, waiting.identity.reads)
            for waiting in pending
            for claim, fingerprint in waiting.premises.items()
        }
        names = {(claim.kernel, claim.file, claim.target, claim.gpu) for claim in wanted}
        twins = [c for c in self._results if (c.kernel, c.file, c.target, c.gpu) in names]
        # A result from the cache will be found there again, with no need to trace its claim.
        twins = [claim for claim in twins if not self._results[claim].cached]
        found = {c: self.proved_as.get(c) for c in twins}
        unnamed = [claim for claim, fingerprint in found.items() if fingerprint is None]
        for claim, answer in zip(unnamed, self.pool.map(jobs.identify, unnamed), strict=True):
            found[claim] = None if isinstance(answer, Failure) else answer.fingerprint
        results: dict[Any, Result] = {f: self._results[c] for c, f in found.items() if f}
        keys = {claim: identity.fingerprint or claim for claim, identity in wanted.items()}
        missing = {key: claim for claim, key in keys.items() if key not in results}
        if missing:
            given, self.identities = self.identities, {c: wanted[c] for c in missing.values()}
            try:
                results |= zip(missing, self.prove([*missing.values()]), strict=True)
            finally:
                self.identities = given
        return {claim: results[key] for claim, key in keys.items()}
