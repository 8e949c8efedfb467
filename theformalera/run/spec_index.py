"""Which files declare the specs that a claim may use. A look-up does not grow with the project."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from theformalera.project.claims import ClaimId, Listing

_MOST_SUGGESTED_FILES = 20
_Declared = tuple[int, str, Path]
"""A spec's position in the project, its name and its file."""


class SpecIndex:
    def __init__(self, listings: Mapping[Path, Listing]) -> None:
        self._listings = listings
        self._files = [path for path, listing in listings.items() if listing.specs]
        self._named: dict[bytes, list[_Declared]] = defaultdict(list)
        declared = ((name, path) for path in self._files for name in listings[path].specs)
        for position, (name, path) in enumerate(declared):
            self._named[name.encode(errors="replace")].append((position, name, path))
        self._lengths = {len(name) for name in self._named}
        self._in_files: dict[Path, set[_Declared]] = {}
        self._foreign: dict[tuple[Path, Path], set[_Declared]] = {}

    def needed(self, claim: ClaimId) -> list[Path]:
        """The other files that declare the claim's spec, or one that its source mentions."""
        sources = [claim.path]
        in_target = self._not_of(claim.path, self._in(claim.target.encode(errors="replace")))
        for source in sources:
            for _, _, path in sorted(in_target | self._mentioned(claim.path, source)):
                sources += [path] * (path not in sources)
        return sources[1:]

    def unrelated(self, claim: ClaimId, needed: list[Path]) -> list[Path]:
        """A few of the remaining files, whose specs a mistaken target may have meant."""
        rest = (path for path in reversed(self._files) if path not in (claim.path, *needed))
        return list(islice(rest, _MOST_SUGGESTED_FILES))[::-1]

    def _mentioned(self, own: Path, source: Path) -> set[_Declared]:
        if source not in self._in_files:
            self._in_files[source] = self._in(_contents(source)) if self._named else set()
        if (own, source) not in self._foreign:
            self._foreign[own, source] = self._not_of(own, self._in_files[source])
        return self._foreign[own, source]

    def _in(self, text: bytes) -> set[_Declared]:
        """The specs whose name stands before a colon."""
        colons = (found.start() for found in re.finditer(b":", text))
        names = {text[max(at - n, 0) : at] for at in colons for n in self._lengths}
        return {declared for name in names for declared in self._named.get(name, ())}

    def _not_of(self, path: Path, specs: set[_Declared]) -> set[_Declared]:
        """A file's own spec, or one that it imports, comes before any other of its name."""
        own = self._listings[path].specs, self._listings[path].imported_specs
        return {spec for spec in specs if spec[1] not in own[0] and spec[1] not in own[1]}


def _contents(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes()
    return b""
