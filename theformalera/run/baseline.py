"""Compares results with those of an earlier JSON report."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from theformalera.core.hardware import DEFAULT
from theformalera.emit.report import SCHEMA_VERSION, result_json
from theformalera.project.problems import Problem, UsageError
from theformalera.results import Reason, Result, Verdict
from theformalera.versions import tool_versions

_PLACE = re.compile(r"[^\s(]*\.py:\d+|\blines? \d+(?:(?:,| and) \d+)*")
_WITNESS = ("dims", "params", "program", "output", "index", "expected", "actual")


@dataclass(frozen=True)
class Entry:
    """What tells one result that is not PROVED from another. Lines move, so they don't count."""

    claim: tuple[Path, str, str, str]
    reason: Reason
    symptom: Any
    fingerprint: str | None

    def is_repeated_by(self, now: Entry) -> bool:
        # Only a kernel's first fault is shown, so after an edit another may lie behind it.
        edited = self.fingerprint is not None and self.fingerprint != now.fingerprint
        return (self.reason, self.symptom) == (now.reason, now.symptom) and not edited


@dataclass(frozen=True)
class Baseline:
    entries: Sequence[Entry]
    problems: Sequence[tuple[str, str | None, str]]
    """The path, rule and message of each error that the checks found."""
    root: Path

    def tolerated(
        self, results: Sequence[Result], fingerprints: Mapping[int, str]
    ) -> frozenset[int]:
        """The positions of the results that are no worse than before. An old one excuses one."""
        left = list(self.entries)
        unexcused = {
            position: _entry(result_json(result), fingerprints.get(position), self.root)
            for position, result in enumerate(results)
            if result.reason is not None
        }
        excused = set()
        for excuses in (Entry.is_repeated_by, _shows_no_fault):
            for position, now in unexcused.items():
                old = next((e for e in left if e.claim == now.claim and excuses(e, now)), None)
                if old is not None and position not in excused:
                    left.remove(old)
                    excused.add(position)
        return frozenset(excused)

    def known(self, problems: Sequence[Problem]) -> frozenset[Problem]:
        """Those of the problems that were there before. An old one excuses one."""
        left, known = list(self.problems), set()
        for problem in problems:
            if (key := (problem.path, problem.rule, _placeless(problem.message))) in left:
                left.remove(key)
                known.add(problem)
        return frozenset(known)


def read_baseline(path: Path, root: Path) -> Baseline:
    """`root` is what the report's relative paths start from."""
    hint = "write one with `theformalera verify --json FILE`"
    try:
        report = json.loads(path.read_bytes())
        if report["schema_version"] != SCHEMA_VERSION:
            raise UsageError(f"--baseline {path}: another version wrote this report; {hint}")
        tools, now = report.get("tool", {}), tool_versions()
        comparable = all(tools.get(name) == now[name] for name in ("version", "triton", "z3"))
        entries = [
            _entry(row, row.get("fingerprint") if comparable else None, root)
            for row in report["results"]
            if Verdict(row["verdict"]) is not Verdict.PROVED
        ]
        found = report.get("problems", {})
        problems = [
            (problem["path"], problem.get("rule"), _placeless(problem["message"]))
            for problem in (*found.get("field", ()), *found.get("rule", ()))
            if problem["severity"] == "error"
        ]
        return Baseline(entries, problems, root)
    except OSError as error:
        raise UsageError(f"--baseline {path}: {error.strerror}; {hint}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise UsageError(f"--baseline {path}: not a JSON report; {hint}") from None


def _shows_no_fault(old: Entry, now: Entry) -> bool:
    return now.reason.verdict is Verdict.UNKNOWN


def _entry(row: Mapping[str, Any], fingerprint: str | None, root: Path) -> Entry:
    claim = (root / row["file"]).resolve(), row["kernel"], row["target"], row.get("gpu", DEFAULT)
    found = row.get("counterexample") or {}
    symptom = _placeless(row["message"]), [found.get(key) for key in _WITNESS]
    return Entry(claim, Reason(row["reason"]), symptom, fingerprint)


def _placeless(message: str) -> str:
    return _PLACE.sub("", message)
