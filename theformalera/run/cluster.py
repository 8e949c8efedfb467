"""Proves claims on a Dask cluster whose workers have the same packages, but no checkout.

Each task carries the files and variables that its claim read here, less the private ones. The
worker unpacks them, proves the claim in a pool of its own, and computes the fingerprint again. A
result counts only if that is the same: otherwise the claim is left for the client to prove.
"""

from __future__ import annotations

import logging
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from theformalera.project import reads
from theformalera.project.claims import ClaimId, Failure
from theformalera.project.files import Project
from theformalera.project.private import ignored_by_git, is_secret_file
from theformalera.project.problems import UsageError
from theformalera.project.subject import Subject
from theformalera.results import Reason, Result
from theformalera.run import jobs
from theformalera.run.jobs import Identity
from theformalera.run.pool import Pool
from theformalera.versions import source_digest, tool_versions

T = TypeVar("T")
_CONNECT_SECONDS = 5
_FIRST_WORKER_SECONDS = 15
_NEXT_WORKER_SECONDS = 60
_MACHINE_VARIABLES = ("PATH", "HOME", "PWD", "TMPDIR", "TEMP", "TMP", "PYTHON", "LD_")
_READ_DIFFERENTLY = (
    "%s (%s) is proved on this machine: it needs a private file or variable, or a package, that "
    "the Dask worker does not have"
)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Parcel:
    """All that a worker needs to prove one claim. Paths are the client's."""

    claim: ClaimId
    project: Project
    timeout: float
    files: Mapping[str, bytes]
    environment: Mapping[str, str | None]
    search: tuple[str, ...]
    directory: str
    fingerprint: str | None
    versions: Mapping[str, str]


def versions() -> dict[str, str]:
    python = ".".join(map(str, sys.version_info[:2]))
    return {**tool_versions(), "python": python, "source": source_digest()[:12]}


def _check_versions(worker: str, theirs: Mapping[str, str], ours: Mapping[str, str]) -> None:
    names = {"version": "theformalera", "source": "theformalera source"}
    odd = [
        f"{names.get(key, key)} {theirs.get(key) or 'missing'} (here {ours[key]})"
        for key in ours
        if theirs.get(key) != ours[key]
    ]
    if odd:
        raise UsageError(f"--scheduler: {worker} has other versions: {', '.join(odd)}")


class Cluster:
    """A connection to a scheduler. Raises UsageError if the cluster cannot be used."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            message = "--scheduler needs Dask: install theformalera with its `dask` extra"
            raise UsageError(message) from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        self.address = address
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS)
        except Exception as error:
            raise UsageError(f"--scheduler: cannot reach {address}: {error}") from None
        try:
            self._check_workers()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        with suppress(Exception):
            self._client.close()

    def _check_workers(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
            found = self._client.run(versions)
        except TimeoutError:
            hint = f"start some with `dask worker {self.address}`"
            raise UsageError(f"--scheduler: {self.address} has no workers; {hint}") from None
        except Exception as error:
            hint = "install the same version of theformalera on every worker"
            raise UsageError(f"--scheduler: a worker cannot be used: {error}; {hint}") from None
        for worker, theirs in found.items():
            _check_versions(f"worker {worker}", theirs, versions())

    def prove(
        self,
        pool: Pool,
        claims: Mapping[ClaimId, Identity],
        finish: Callable[[ClaimId, tuple[Result, Identity | None] | Failure], None],
    ) -> None:
        """`finish` is not called for a claim that a worker reads differently."""

        def arrived(claim: ClaimId, answer: Result | Failure) -> None:
            finish(claim, answer if isinstance(answer, Failure) else (answer, claims[claim]))

        parcels = (_pack(pool, claim, identity) for claim, identity in claims.items())
        self._run(prove_parcel, parcels, arrived)

    def map(
        self,
        pool: Pool,
        job: Callable[[Subject], tuple[T, Mapping[str, str]]],
        claims: Sequence[ClaimId],
        finish: Callable[[ClaimId, tuple[T, Mapping[str, str]] | Failure], None],
    ) -> None:
        """Run a job that returns a value and all that it read. Each file's import is carried.

        `finish` is not called for a claim on which the job met other files than this machine has.
        """

        def arrived(claim: ClaimId, answer: tuple[T, Mapping[str, str]] | Failure) -> None:
            if isinstance(answer, Failure):
                finish(claim, answer)
            elif _is_as_here(answer[1]):
                here = {key: reads.observe(key) for key in answer[1]}
                finish(claim, (answer[0], {**here, **pool.listings[claim.path].reads}))
            else:
                _log.warning(_READ_DIFFERENTLY, claim.kernel, claim.file)

        parcels = (_pack(pool, c, Identity(None, pool.listings[c.path].reads)) for c in claims)
        self._run(partial(run_parcel, job), parcels, arrived)

    def _run(
        self,
        task: Callable[[Parcel], Any],
        parcels: Iterable[Parcel],
        arrived: Callable[[ClaimId, Any], None],
    ) -> None:
        from distributed import KilledWorker, wait

        pending = {self._client.submit(task, p, pure=False): p.claim for p in parcels}
        staffed = time.monotonic()
        try:
            while pending:
                with suppress(TimeoutError):
                    wait(list(pending), timeout=1, return_when="FIRST_COMPLETED")
                for future in [future for future in pending if future.done()]:
                    claim = pending.pop(future)
                    try:
                        answer = future.result()
                    except KilledWorker:
                        answer = Failure(Reason.INTERNAL, "each Dask worker that took it died")
                    if answer is not None:
                        arrived(claim, answer)
                    else:
                        _log.warning(_READ_DIFFERENTLY, claim.kernel, claim.file)
                if self._client.nthreads():
                    staffed = time.monotonic()
                elif time.monotonic() - staffed > _NEXT_WORKER_SECONDS:
                    raise UsageError(f"--scheduler: {self.address} has no workers left")
        except UsageError:
            raise
        except Exception as error:
            detail = f"{type(error).__name__}: {error}"
            raise UsageError(f"--scheduler: the run on {self.address} failed: {detail}") from None


def _pack(pool: Pool, claim: ClaimId, identity: Identity) -> Parcel:
    packages = [p for p in reads.named("exists", identity.reads) if p.endswith("/__init__.py")]
    read = [
        name for name in (*reads.named("file", identity.reads), *packages) if os.path.isfile(name)
    ]
    data = [name for name in read if not (name.endswith(".py") or reads.is_installed(name))]
    private = {*filter(is_secret_file, data), *ignored_by_git(pool.project.root, data)}
    files = {name: Path(name).read_bytes() for name in read if name not in private}
    names = [*reads.named("env", identity.reads), *reads.triton_variables()]
    portable = {n for n in names if not n.startswith(_MACHINE_VARIABLES)} - {"TRITON_INTERPRET"}
    launcher = os.path.dirname(sys.executable)
    folders = (os.path.abspath(folder) for folder in sys.path if folder != launcher)
    return Parcel(
        claim,
        replace(
            pool.project.on(claim.gpu),
            files=(claim.path,),
            spec_files=tuple(pool.spec_files(claim)),
        ),
        pool.timeout,
        files,
        {name: os.environ.get(name) for name in portable},
        tuple(f for f in folders if os.path.isdir(f) and not reads.is_standard(f + os.sep)),
        os.getcwd(),
        identity.fingerprint,
        versions(),
    )


_thread = threading.local()


def prove_parcel(parcel: Parcel) -> Result | Failure | None:
    """None means that the claim is not the same here as on the client."""
    answer = run_parcel(partial(jobs.prove, identified=True), parcel)
    if not isinstance(answer, tuple):
        return answer
    return answer[0] if answer[1].fingerprint == parcel.fingerprint else None


def run_parcel(job: Callable[[Subject], T], parcel: Parcel) -> T | Failure | None:
    """Runs on a Dask worker, each of whose threads keeps a warm pool. None if the job cannot."""
    from distributed import get_worker

    worker = get_worker()
    _check_versions(f"worker {worker.address}", versions(), parcel.versions)
    with tempfile.TemporaryDirectory(dir=worker.local_directory) as scratch:
        mirror = os.path.realpath(scratch)
        project = _unpack(parcel, mirror)
        if not hasattr(_thread, "pool"):
            _thread.pool = Pool(project, jobs=1)
        pool: Pool = _thread.pool
        pool.reset(project)
        pool.timeout = parcel.timeout
        pool.before_import = partial(_move_in, replace(parcel, files={}), mirror)
        claims = [c for c in pool.discover().claims if c.index == parcel.claim.index]
        answers = pool.map(job, claims)
        pool.reset(project)
    if not answers:
        return None
    if isinstance(answer := answers[0], Failure):
        return answer if answer.reason is Reason.TIMEOUT else None
    return _unmirrored(answer, mirror)


def _unmirrored(x: Any, mirror: str) -> Any:
    """Plain data, with the client's paths in it."""
    inner = partial(_unmirrored, mirror=mirror)
    if type(x) is str:
        return x.replace(mirror, "")
    if is_dataclass(x) and not isinstance(x, type):
        return replace(x, **{f.name: inner(getattr(x, f.name)) for f in fields(x)})
    if isinstance(x, dict):
        return {inner(key): inner(value) for key, value in x.items()}
    if isinstance(x, tuple | list):
        return getattr(x, "_make", type(x))(map(inner, x))
    return x


def _is_as_here(read: Mapping[str, str]) -> bool:
    """Whether each module that a worker read, or looked for, is the same on this machine."""
    own = (key for key in read if key.endswith(".py") and not key.startswith("env:"))
    return all(
        reads.observe(key) == read[key]
        or (key.startswith("file:") and reads.is_installed(key))
        and reads.observe(key) == "absent"
        for key in own
    )


def _unpack(parcel: Parcel, mirror: str) -> Project:
    for name, data in parcel.files.items():
        path = Path(mirror + name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    for folder in (parcel.directory, *parcel.search):
        os.makedirs(mirror + folder, exist_ok=True)
    project, pair = parcel.project, parcel.project.pair
    return replace(
        project,
        root=Path(f"{mirror}{project.root}"),
        files=tuple(Path(f"{mirror}{path}") for path in project.files),
        spec_files=tuple(Path(f"{mirror}{path}") for path in project.spec_files),
        pair=pair and pair._replace(reference=Path(f"{mirror}{pair.reference}")),
    )


def _move_in(parcel: Parcel, mirror: str) -> None:
    """Make this process see what the client saw. Its own installed packages still come first."""
    installed = [folder for folder in parcel.search if reads.is_installed(folder + os.sep)]
    ordinary = [folder for folder in parcel.search if folder not in installed]
    own = [folder for folder in sys.path if reads.is_installed(folder + os.sep)]
    sys.path[:] = [*(mirror + f for f in ordinary), *own, *(mirror + f for f in installed)]
    os.chdir(mirror + parcel.directory)
    for name, value in parcel.environment.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
