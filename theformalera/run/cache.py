"""Remembers results between runs, in a folder of small JSON files.

A result is stored under its fingerprint, which takes Triton and torch to compute. So it is also
stored under a quick key, with a note of every file and variable that was read on the way to it:
while those and the installed packages are the same, nothing needs importing.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from theformalera.emit.files import write_atomically
from theformalera.emit.report import plain, restore
from theformalera.emit.wording import source_lines
from theformalera.project import reads
from theformalera.project.claims import ClaimId, Listing
from theformalera.project.files import Project
from theformalera.project.problems import UsageError
from theformalera.results import Reason, Result, Verdict
from theformalera.versions import installed, source_digest

_PLACE = re.compile(r"([^\s()\"]+\.py):(\d+)|\bline (\d+)")


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def is_lasting(result: Result) -> bool:
    return result.verdict is not Verdict.ERROR and result.reason is not Reason.TIMEOUT


class Cache:
    """One run's view of the cache. An entry that cannot be read or written is only a miss."""

    def __init__(self, project: Project) -> None:
        self.project = project
        chosen = os.environ.get("THEFORMALERA_CACHE_DIR")
        self.folder = Path(chosen or project.root / ".theformalera" / "cache").absolute()
        self._marked = bool(chosen)
        self._now: dict[str, str] = {}
        triton = {name: os.environ[name] for name in reads.triton_variables()}
        places = [os.getcwd(), sys.path, project.root, project.config.specs, project.guard_modules]
        places.append(project.pair)
        self._gpus = list(project.gpus)
        self._setting = _digest(source_digest(), sys.version, installed(), triton, plain(places))

    def listings(self) -> dict[Path, Listing]:
        """What the project's files declare, for each one that would import as it did before."""
        found = {}
        for path in (*self.project.files, *self.project.spec_files):
            entry = self._current("quick", _digest(self._setting, str(path), self._gpus))
            if entry is not None:
                claims = tuple(ClaimId(**{**claim, "path": path}) for claim in entry["claims"])
                specs = tuple(entry["specs"]), tuple(entry["imported_specs"])
                found[path] = Listing(
                    path, claims, *specs, reads=entry["reads"], flows=entry["flows"]
                )
        return found

    def store_listing(self, listing: Listing) -> None:
        if listing.failure is None and reads.can_repeat(listing.reads):
            key = _digest(self._setting, str(listing.path), self._gpus)
            self._write("quick", key, plain(listing))

    def quick(
        self, claim: ClaimId, spec_files: Sequence[Path]
    ) -> tuple[Result, Mapping[str, str]] | None:
        """The claim's result and what it read, if none of that has changed."""
        entry = self._current("quick", self._quick_key(claim, spec_files))
        if entry is None:
            return None
        return replace(restore(entry["result"]), cached=True), entry["reads"]

    def store_quick(
        self, claim: ClaimId, spec_files: Sequence[Path], read: Mapping[str, str], result: Result
    ) -> None:
        if is_lasting(result) and reads.can_repeat(read):
            entry = {"reads": read, "result": plain(result)}
            self._write("quick", self._quick_key(claim, spec_files), entry)

    def findings(self, key: Any) -> Any:
        """What a check found, as plain data, if nothing that it read has changed."""
        entry = self._current("checks", _digest(self._setting, plain(key)))
        return entry and entry["found"]

    def store_findings(self, key: Any, read: Mapping[str, str], found: Any) -> None:
        if reads.can_repeat(read):
            entry = {"reads": read, "found": plain(found)}
            self._write("checks", _digest(self._setting, plain(key)), entry)

    def may_hold(self, claim: ClaimId) -> bool:
        """Whether any fingerprint is stored for this kernel and target."""
        return os.path.isdir(self.folder / _shelf(claim))

    def proof(self, claim: ClaimId, fingerprint: str) -> Result | None:
        """The result stored under a fingerprint."""
        entry = self._read(_shelf(claim), _digest(fingerprint))
        if entry is None:
            return None
        result = replace(restore(entry["result"]), file=claim.file, line=claim.line, cached=True)
        return result if entry["anchors"] == self._anchors(result) else None

    def store_proof(self, claim: ClaimId, fingerprint: str, result: Result) -> None:
        if is_lasting(result):
            entry = {"result": plain(result), "anchors": self._anchors(result)}
            self._write(_shelf(claim), _digest(fingerprint), entry)

    def _anchors(self, result: Result) -> str:
        """A digest of the lines that a result cites, which can move while its fingerprint stays."""
        texts = [result.message, *result.inferred, *result.approximations, *result.rejected]
        texts += [warning.message for warning in result.warnings]
        cited = [(f or result.file, int(a or b)) for t in texts for f, a, b in _PLACE.findall(t)]
        cited += [(result.file, warning.line) for warning in result.warnings if warning.line]
        root, home = self.project.root, None
        if (found := result.counterexample) is not None:
            cited.append((found.file, found.line))
            # The reproducer imports the user's files by their full paths.
            home = plain([root, self.project.pair])
        lines = [source_lines(root, file)[line - 1 : line] for file, line in cited]
        return _digest(lines, home, [result.file, result.line] if cited else None)

    def _quick_key(self, claim: ClaimId, spec_files: Sequence[Path]) -> str:
        project = self.project
        return _digest(self._setting, plain([claim, spec_files, project.settings, project.profile]))

    def _current(self, shelf: str, key: str) -> Any:
        entry = self._read(shelf, key)
        return entry if entry is not None and self._is_current(entry["reads"]) else None

    def _is_current(self, read: Mapping[str, str]) -> bool:
        for key in read.keys() - self._now.keys():
            self._now[key] = reads.observe(key)
        return all(self._now[key] == seen for key, seen in read.items())

    def _read(self, shelf: str, key: str) -> Any:
        with suppress(OSError, ValueError):
            seal, _, body = (self.folder / shelf / key).read_text("ascii").partition("\n")
            if seal == _digest(shelf, key, body):
                return json.loads(body)
        return None

    def _write(self, shelf: str, key: str, entry: Any) -> None:
        body = json.dumps(entry)
        with suppress(UsageError):
            if not self._marked:
                self._marked = True
                write_atomically(self.folder.parent / ".gitignore", "*\n")
            write_atomically(self.folder / shelf / key, f"{_digest(shelf, key, body)}\n{body}")


def _shelf(claim: ClaimId) -> str:
    # Functions often share a name, as in `compare`, and looking for one in vain costs its trace.
    names = claim.kernel, claim.target, claim.is_function and claim.file, claim.gpu
    return f"proofs/{_digest(source_digest(), *names)[:32]}"
