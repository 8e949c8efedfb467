"""Discovers a project's claims and runs a function on each, in processes that can be killed.

    project = open_project(paths, profile)        # project/files.py; raises UsageError
    with Pool(project) as pool:
        found = pool.discover()                   # .claims, and .broken: a Result for each bad file
        answers = pool.map(job, found.claims)     # in order; each is the job's value or a Failure

A file has a host, and a set of claims, for each of the project's GPUs.

A job is a module-level function (or a `functools.partial` of one) that takes a
`project.subject.Subject` and returns something picklable. The subject has the live `annotation`,
`target`, `node` and `settings`. A job that raises, crashes or hangs yields a `Failure`, which
`claim.result(failure)` turns into a `Result`. For the prover with its cache, use
`run.proving.Prover(pool).discover()` and `.prove(claims)`.

The caller imports neither torch nor users' code. One warm process imports the libraries; a host
forked from it imports one file; a worker forked from the host runs one job. So every job starts
from a state that depends on its own file alone, whatever the order and the number of jobs.
"""

from __future__ import annotations

import os
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from theformalera.project.claims import ClaimId, Discovery, Failure, Listing
from theformalera.project.files import Project
from theformalera.project.subject import Subject
from theformalera.results import Reason, Result
from theformalera.run import worker
from theformalera.run.process import Died, Process, Raised
from theformalera.run.spec_index import SpecIndex

T = TypeVar("T")
U = TypeVar("U")
Host = tuple[Path, str]
"""A file, and the GPU that it is imported on."""
PRELOAD = ("torch", "theformalera.run.warm_up")
_KEPT_HOSTS = 16
"""Hosts beyond this many are dropped after discovery and started again, to keep memory flat."""
_SHORTEST_IMPORT_LIMIT = 5.0
_ONE_THREAD = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def default_jobs() -> int:
    return min(len(os.sched_getaffinity(0)), 16)


def worker_environment() -> dict[str, str]:
    """Thread pools do not survive a fork, and the order of a set must not vary between runs."""
    kept = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    return {**kept, **dict.fromkeys(_ONE_THREAD, "1"), "PYTHONHASHSEED": "0"}


class Pool:
    """Starts no process until one is needed. `preload` names the modules that workers inherit.

    Unless hosts are to be kept for later jobs (`keep`), a file's only job runs in its host.
    """

    def __init__(
        self,
        project: Project,
        jobs: int | None = None,
        timeout: float | None = None,
        preload: Sequence[str] = PRELOAD,
        keep: bool = True,
    ) -> None:
        self.project = project
        self.jobs = jobs or default_jobs()
        self.timeout = timeout or project.config.timeout
        self.listings: dict[Path, Listing] = {}
        self.before_import: Callable[[], None] | None = None
        """A picklable function that each host calls first, to change its `sys.path`, say."""
        self.after_import: Callable[[], None] | None = None
        """One that the host of several claims calls last, to do once what each job would."""
        self._specs = SpecIndex({})
        self._preload, self._keep = tuple(preload), keep
        self._root: Process | None = None
        self._hosts: dict[Host, Process] = {}
        self._host_locks: dict[Host, threading.Lock] = defaultdict(threading.Lock)
        self._root_lock = threading.Lock()
        self._closed = False
        # A process dies with the thread that started it, so one thread lives as long as the pool.
        self._starter = ThreadPoolExecutor(1)

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed = True
        # The root dies with the starter's thread, and must first end what it has adopted.
        with suppress(RuntimeError):
            self._starter.submit(lambda: self._root and self._root.kill())
        self._starter.shutdown()

    def reset(self, project: Project) -> None:
        """Turn to another project, or to this one's edited files, and stay warm."""
        for host in list(self._hosts):
            self._release(host)
        self.project, self.listings = project, {}

    def discover(self, known: Mapping[Path, Listing] | None = None) -> Discovery:
        """Import each file, but for those whose listing is `known` to be current."""
        project, known = self.project, known or {}
        paths = [*project.files, *project.spec_files]
        new = [path for path in paths if path not in known]
        listed = {**known, **dict(zip(new, self._each(self._survey, new), strict=True))}
        self.listings = {path: listed[path] for path in paths}
        self._specs = SpecIndex(self.listings)
        broken = tuple(
            Result(path.stem, project.show(path), fault.line or 1, "", fault.reason, fault.message)
            for path in paths
            if (fault := listed[path].failure)
        )
        broken = tuple(replace(result, gpu=project.gpus[0]) for result in broken)
        return Discovery(tuple(c for path in project.files for c in listed[path].claims), broken)

    def map(
        self,
        job: Callable[[Subject], T],
        claims: Sequence[ClaimId],
        done: Callable[[ClaimId, T | Failure], None] | None = None,
    ) -> list[T | Failure]:
        """Run `job` on discovered claims. `done` is called in this thread as each one ends."""
        return self._map(lambda claim: job, claims, done)

    def run(
        self,
        jobs: Mapping[ClaimId, Callable[[Subject], T]],
        done: Callable[[ClaimId, T | Failure], None] | None = None,
    ) -> list[T | Failure]:
        """As `map`, with a job for each claim, so that no worker is sent the others' arguments."""
        return self._map(jobs.__getitem__, [*jobs], done)

    def _map(
        self,
        job_of: Callable[[ClaimId], Callable[[Subject], T]],
        claims: Sequence[ClaimId],
        done: Callable[[ClaimId, T | Failure], None] | None,
    ) -> list[T | Failure]:
        waiting = Counter((claim.path, claim.gpu) for claim in claims)

        def finish(claim: ClaimId, answer: T | Failure) -> None:
            waiting[host := (claim.path, claim.gpu)] -= 1
            if not waiting[host] and len(self._hosts) > _KEPT_HOSTS:
                self._release(host)
            if done is not None:
                done(claim, answer)

        only = {host for host, count in waiting.items() if count == 1}
        return self._each(
            lambda c: self._run(job_of(c), c, (c.path, c.gpu) in only), claims, finish
        )

    def run_on_files(self, jobs: Mapping[Path, Callable[[Path], T]]) -> list[T | Failure]:
        """Run a job on each of some discovered files, in a worker that has imported it."""
        gpu = self.project.gpus[0]
        return self._each(lambda path: self._call((path, gpu), True, jobs[path], path), jobs)

    def spec_files(self, claim: ClaimId) -> list[Path]:
        """The other files that declare the claim's spec, or one that its source mentions."""
        return self._specs.needed(claim)

    def _each(
        self,
        function: Callable[[U], T],
        items: Iterable[U],
        done: Callable[[U, T], None] | None = None,
    ) -> list[T]:
        threads = ThreadPoolExecutor(self.jobs)
        try:
            futures = {threads.submit(function, item): item for item in items}
            for future in as_completed(futures):
                if done is not None:
                    done(futures[future], future.result())
            return [future.result() for future in futures]
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            self.close()
            raise
        finally:
            threads.shutdown()

    def _start_root(self) -> Process:
        self._root = Process.start(worker_environment())
        return self._root

    def warm(self) -> Process:
        """The process that has imported the libraries, started if need be."""
        with self._root_lock:
            if self._closed:
                raise Died("was stopped")
            if self._root is not None and self._root.alive:
                return self._root
            if self._root is not None:
                self._root.kill()
            root = self._starter.submit(self._start_root).result()
            try:
                root.call(worker.warm, self._preload)
            except Raised:
                root.kill()
                raise
            return root

    def _load(self, key: Host) -> Listing:
        """Start the file's host."""
        self._release(key)
        path, gpu = key
        limit = max(self.timeout, _SHORTEST_IMPORT_LIMIT)
        try:
            host = self._hosts[key] = self.warm().fork()
        except (Died, Raised, OSError) as error:
            return Listing(path, failure=Failure(Reason.INTERNAL, f"no worker starts: {error}"))
        try:
            if self.before_import is not None:
                host.call(self.before_import, timeout=limit)
            listing = host.call(worker.load, path, self._slim().on(gpu), timeout=limit)
            failure = listing.failure
            if failure is None:
                if self.after_import is not None and len(listing.claims) > 1:
                    host.call(self.after_import, timeout=limit)
                return listing
        except TimeoutError:
            message = f"importing the file did not end within {limit:g} s"
            listing, failure = Listing(path), Failure(Reason.TIMEOUT, message)
        except Died as error:
            message = f"the file cannot be imported: the process importing it {error}"
            listing, failure = Listing(path), Failure(Reason.IMPORT, message)
        except Raised as error:
            listing, failure = Listing(path), Failure(Reason.INTERNAL, str(error))
        self._release(key)
        message = self.project.shorten(failure.message) + f" (on {gpu})" * (
            len(self.project.gpus) > 1
        )
        return replace(listing, failure=replace(failure, message=message))

    def _slim(self) -> Project:
        """The project less its lists of files, so that a job's cost does not grow with them."""
        return replace(self.project, files=(), spec_files=())

    def _survey(self, path: Path) -> Listing:
        every = []
        for gpu in self.project.gpus:
            every.append(listing := self._load((path, gpu)))
            if not listing.claims or len(self._hosts) > _KEPT_HOSTS:
                self._release((path, gpu))
            if listing.failure:
                return listing
        claims = sorted((c for one in every for c in one.claims), key=lambda claim: claim.index)
        reads = {key: seen for one in every for key, seen in one.reads.items()}
        return replace(every[0], claims=tuple(claims), reads=reads)

    def _release(self, key: Host) -> None:
        if host := self._hosts.pop(key, None):
            host.kill()

    def _worker(self, key: Host, is_only: bool) -> Process | Failure:
        """A file's only job runs in the host itself, if that would not be kept anyway."""
        with self._host_locks[key]:
            if key not in self._hosts or not self._hosts[key].alive:
                listing = self._load(key)
                if listing.failure is not None:
                    return listing.failure
                if listing.claims != (
                    *(c for c in self.listings[key[0]].claims if c.gpu == key[1]),
                ):
                    self._release(key)
                    return Failure(Reason.IMPORT, "the file's annotations changed during the run")
            if is_only and (not self._keep or len(self._hosts) > _KEPT_HOSTS):
                return self._hosts.pop(key)
            return self._hosts[key].fork()

    def _run(self, job: Callable[[Subject], T], claim: ClaimId, is_only: bool) -> T | Failure:
        needed = self.spec_files(claim)
        arguments: Any = job, claim, self._slim(), needed, self._specs.unrelated(claim, needed)
        return self._call((claim.path, claim.gpu), is_only, worker.work, *arguments)

    def _call(
        self, key: Host, is_only: bool, function: Callable[..., T], *arguments: Any
    ) -> T | Failure:
        start = partial(self._worker, key, is_only)
        return answer_of(start, self.timeout, function, *arguments)


def answer_of(
    start: Callable[[], Process | Failure],
    timeout: float,
    function: Callable[..., T],
    *arguments: Any,
) -> T | Failure:
    """Run a function in a process that is started for it, and end that process."""
    process, began = None, time.monotonic()
    try:
        process = start()
        if isinstance(process, Failure):
            return process
        began = time.monotonic()
        return process.call(function, *arguments, timeout=timeout)
    except TimeoutError:
        reason = Reason.TIMEOUT
        message = f"no answer within {timeout:g} s; --timeout sets the limit"
    except (Died, OSError) as error:
        reason, message = Reason.INTERNAL, f"the worker {error}"
    except Raised as error:
        reason, message = Reason.INTERNAL, f"the worker failed: {error}"
    finally:
        if isinstance(process, Process):
            process.kill()
    return Failure(reason, message, seconds=time.monotonic() - began)
