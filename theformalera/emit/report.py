"""A run's report, and its JSON form. Every other format is drawn from the same `Report`."""

from __future__ import annotations

import dataclasses
import json
import math
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from theformalera.project.problems import Problem
from theformalera.results import Caution, Counterexample, Reason, Result, Verdict
from theformalera.versions import tool_versions

SCHEMA_VERSION = 1
_EXIT_CODES = {Verdict.FAILED: 1, Verdict.ERROR: 2, Verdict.UNKNOWN: 3}


def exit_code(results: Iterable[Result]) -> int:
    """1 for a FAILED, else 2 for an ERROR, else 3 for an UNKNOWN, else 0."""
    return min((_EXIT_CODES[r.verdict] for r in results if r.reason is not None), default=0)


@dataclass(frozen=True)
class Report:
    results: Sequence[Result] = ()
    field_problems: Sequence[Problem] = ()
    rule_problems: Sequence[Problem] = ()
    rules_applied: str = ""
    root: Path = Path()
    """What the results' relative paths start from."""
    profile: str | None = None
    reproducers: Mapping[int, str] = field(default_factory=dict)
    """The scripts that were written, by the position of their result."""
    tolerated: frozenset[int] = frozenset()
    """The positions of the results that are no worse than in a baseline."""
    known_problems: frozenset[Problem] = frozenset()
    """The errors that a baseline has."""
    fingerprints: Mapping[int, str] = field(default_factory=dict)
    """Those of the FAILED results, by position. They tell a later run what has been edited."""
    audit: Mapping[str, Any] | None = None
    """An audit's findings and kernels, as JSON has them."""

    @property
    def exit_code(self) -> int:
        code = exit_code(r for n, r in enumerate(self.results) if n not in self.tolerated)
        return 2 if code != 1 and any(map(self.counts, self.problems)) else code

    def counts(self, problem: Problem) -> bool:
        """Whether a problem fails the run."""
        return problem.severity == "error" and problem not in self.known_problems

    @property
    def problems(self) -> list[Problem]:
        return [*self.field_problems, *self.rule_problems]

    @property
    def further_problems(self) -> list[Problem]:
        """Those that no result's message has told already."""
        told = {r.message.partition(": ")[2] or r.message for r in self.results if r.reason}
        missed = any(r.message.startswith("target: ") for r in self.results)

        def is_told(problem: Problem) -> bool:
            repeats = any(text and text in problem.message for text in told)
            return repeats or (missed and problem.path.startswith("references."))

        return [*(p for p in self.field_problems if not is_told(p)), *self.rule_problems]


def plain(value: Any) -> Any:
    """A value as strict JSON can hold it. What has no JSON form, such as NaN, becomes text."""
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict | Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else str(float(value))
    return str(value)


def restore(data: Mapping[str, Any]) -> Result:
    """The inverse of `plain` for a result."""
    fields = _tupled(data)
    if (found := data["counterexample"]) is not None:
        found = Counterexample(**{**_tupled(found), "reason": Reason(found["reason"])})
    fields.update(
        reason=None if data["reason"] is None else Reason(data["reason"]),
        domain=_tupled(data["domain"]),
        warnings=tuple(Caution(**warning) for warning in data["warnings"]),
        counterexample=found,
    )
    return Result(**fields)


def _tupled(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(item) if isinstance(item, list) else item for key, item in data.items()}


def normalise(result: Result, root: Path) -> Result:
    """The result as plain data that needs no library to unpickle, with paths relative to `root`."""
    prefix = os.path.join(root, "")

    def shorten(value: Any) -> Any:
        if isinstance(value, dict):
            kept = ("script", "assumptions")
            return {key: item if key in kept else shorten(item) for key, item in value.items()}
        if isinstance(value, list):
            return [shorten(item) for item in value]
        return value.replace(prefix, "") if isinstance(value, str) and prefix != "/" else value

    return restore(shorten(plain(result)))


def result_json(result: Result, reproducer: str | None = None) -> dict[str, Any]:
    data = plain(result)
    head = {key: data.pop(key) for key in ("kernel", "file", "line", "target")}
    if (found := data["counterexample"]) is not None:
        del found["script"], found["reason"]
        found = {key: item for key, item in found.items() if item is not None or key == "program"}
        data["counterexample"] = found | ({"reproducer": reproducer} if reproducer else {})
    return {**head, "verdict": str(result.verdict), **data, "seconds": round(result.seconds, 3)}


def report_json(report: Report) -> dict[str, Any]:
    def problems(layer: Sequence[Problem]) -> list[dict[str, Any]]:
        return [{k: v for k, v in plain(problem).items() if v is not None} for problem in layer]

    results = [result_json(r, report.reproducers.get(n)) for n, r in enumerate(report.results)]
    for position, fingerprint in report.fingerprints.items():
        results[position]["fingerprint"] = fingerprint
    for position in report.tolerated:
        results[position]["in_baseline"] = True
    return {
        "schema_version": SCHEMA_VERSION,
        "tool": tool_versions(),
        "ok": report.exit_code == 0,
        "profile": report.profile,
        "problems": {
            "field": problems(report.field_problems),
            "rule": problems(report.rule_problems),
            "rules_applied": report.rules_applied,
        },
        "results": results,
        **({"audit": report.audit} if report.audit else {}),
    }


def to_json(data: Any) -> str:
    return json.dumps(data, indent=2, allow_nan=False) + "\n"


def render_json(report: Report) -> str:
    return to_json(report_json(report))
