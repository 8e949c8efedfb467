"""Tells, with no import of the user's files, that the certificate on disk would be written again.

Only this rests on the quick key. What is written, signed or checked is fingerprinted afresh.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from theformalera.project import reads
from theformalera.project.claims import ClaimId
from theformalera.project.private import ignored_by_git
from theformalera.run.cache import Cache
from theformalera.run.pool import Pool


class Unchanged:
    """For one certificate's file, and the claims that a pool has discovered."""

    def __init__(
        self, cache: Cache, pool: Pool, claims: Sequence[ClaimId], paths: Sequence[str], file: Path
    ) -> None:
        self._cache, self._root = cache, pool.project.root
        self._written = [f"file:{own.absolute()}" for own in (file, file.with_suffix(".md"))]
        covered = [(claim, pool.spec_files(claim)) for claim in claims]
        setting = pool.project.settings, pool.project.profile
        self._key = ["certificate", self._written, paths, covered, *setting]

    def summary(self) -> str | None:
        """What was said of the certificate, if it and all that it was made from are unchanged."""
        found = self._cache.findings(self._key)
        if found and self._ignored(found["files"]) == found["ignored"]:
            return str(found["summary"])
        return None

    def note(self, read: Iterable[Mapping[str, str]], summary: str) -> None:
        """Call this once the certificate is written, with what each of its claims read."""
        seen = {key: reads.observe(key) for key in self._written}
        for key, state in (item for own in read for item in own.items()):
            if seen.setdefault(key, state) != state:
                return
        files = reads.named("file", (key for key in seen if key not in self._written))
        found: dict[str, Any] = {
            "files": files,
            "ignored": self._ignored(files),
            "summary": summary,
        }
        self._cache.store_findings(self._key, seen, found)

    def _ignored(self, files: Sequence[str]) -> list[str]:
        """These are no subjects of a certificate."""
        return sorted(ignored_by_git(self._root, [f for f in files if not reads.is_installed(f)]))
