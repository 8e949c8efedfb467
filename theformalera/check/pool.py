"""A pool for checking, which waits for torch only where torch is used.

Importing torch takes longer than checking a whole project. So each file and job is first tried
without it (`run.absent_torch`), and whatever fails there is done again in a second pool, which has
torch. That one starts at once if a file declares a spec, since a spec is checked by tracing it.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from theformalera.project.claims import Discovery, Failure, Listing
from theformalera.project.files import Project
from theformalera.results import Reason
from theformalera.run import absent_torch, inside
from theformalera.run.pool import Pool
from theformalera.run.process import Died, Process, Raised

T = TypeVar("T")
_EVERY = ("theformalera.check.jobs", "theformalera.check.specs", "theformalera.spec.catalog")
_CHECKING = (*_EVERY, "theformalera.check.fields")
_TRACING = ("torch", *_EVERY, "theformalera.prover.vacuity")


class _TracingPool(Pool):
    """Imports Triton only for a file that may have kernels. Most often it just traces specs."""

    def _prepare(self, root: Process, lean: bool) -> None:
        root.call(inside.warm, self._preload, lean, False)

    def _load(self, path: Path) -> Listing:
        if path in self.listings and not self.listings[path].claims:
            listing = super()._load(path)
            if not _is_doubtful(listing.failure):
                return listing
        with suppress(Died, Raised, OSError):  # Loading reports a failure to start.
            self.warm().call(inside.warm, _CHECKING, False)
        return super()._load(path)


class CheckingPool(Pool):
    has_torch = False

    def __init__(self, project: Project, jobs: int | None = None) -> None:
        super().__init__(project, jobs, keep=False)
        self._need_torch: set[Path] = set()
        self._background = ThreadPoolExecutor(1)
        # Everything waits for torch in the end, so its import gets a core of its own.
        self._cores = threading.Semaphore(self.jobs)
        self._full = _TracingPool(project, jobs, preload=_TRACING, keep=False)

    def close(self) -> None:
        ending = threading.Thread(target=self._full.close)
        ending.start()
        super().close()
        ending.join()
        self._background.shutdown()

    def discover(self, known: Mapping[Path, Listing] | None = None) -> Discovery:
        found = super().discover(known)
        self._full.listings = self.listings
        return found

    def map_files(self, job: Callable[[Path], T], paths: Sequence[Path]) -> list[T | Failure]:
        """These jobs are on specs, and so will want torch."""
        return self._full.map_files(job, paths)

    def _is_lean(self) -> bool:
        """This pool imports no torch, so it need not read the files to choose how much of it."""
        return False

    def _prepare(self, root: Process, lean: bool) -> None:
        if any(b"Spec(" in source for source in self._sources().values()):
            self._background.submit(self._import_torch)
        root.call(inside.warm, _CHECKING, lean)
        root.call(absent_torch.withhold)

    def _import_torch(self) -> None:
        with self._cores:
            self._full.warm()

    def _core(self) -> threading.Semaphore:
        """None is taken until the processes have been started. A job reports a failure to start."""
        with suppress(Died, Raised, OSError):
            self.warm()
        return self._cores

    def _survey(self, path: Path) -> Listing:
        # Where one file uses torch as it is imported, its neighbours mostly do too.
        if not self._need_torch:
            with self._core():
                listing = super()._survey(path)
            if not _is_doubtful(listing.failure):
                return listing
        self._need_torch.add(path)
        return self._full._survey(path)

    def _call(
        self, path: Path, is_only: bool, function: Callable[..., T], *arguments: Any
    ) -> T | Failure:
        if path not in self._need_torch:
            with self._core():
                answer = super()._call(path, is_only, function, *arguments)
            if not (isinstance(answer, Failure) and _is_doubtful(answer)):
                return answer
        return self._full._call(path, is_only, function, *arguments)


def _is_doubtful(failure: Failure | None) -> bool:
    return failure is not None and failure.reason is not Reason.TIMEOUT
