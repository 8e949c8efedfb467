"""The report as SARIF 2.1.0, which code-scanning services show beside the line at fault."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

from theformalera.emit import wording
from theformalera.emit.report import Report, to_json
from theformalera.results import Result, Verdict
from theformalera.version import VERSION

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)


def render_sarif(report: Report) -> str:
    base, rules, findings = _repository(report.root), {}, []

    def location(file: str, line: int) -> dict[str, Any]:
        path = os.path.relpath(report.root / file, base)
        artifact = {"uri": quote(os.fsencode(path)), "uriBaseId": "SRCROOT"}
        region = {"startLine": max(line, 1)}
        return {"physicalLocation": {"artifactLocation": artifact, "region": region}}

    def finding(result: Result, rule: str, level: str, text: str, *at: Any) -> dict[str, Any]:
        # SARIF reads square brackets as links and braces as placeholders.
        text = text.translate({ord(c): f"\\{c}" for c in "\\[]"} | {ord(c): c * 2 for c in "{}"})
        return {
            "ruleId": rule,
            "level": level,
            "message": {"text": text},
            "locations": [location(*at)],
            "properties": {"kernel": result.kernel, "target": result.target, "gpu": result.gpu},
        }

    for position, result in enumerate(report.results):
        if result.reason is not None:
            rules[str(result.reason)] = wording.MEANINGS[result.reason]
            level = "warning" if result.verdict is Verdict.UNKNOWN else "error"
            name = result.kernel + wording.on_gpu(result.gpu)
            text = f"{name}: {wording.describe(result, report.root)}"
            file, line = wording.fault_place(result)
            # A service can show a finding only in a file of the repository.
            inside = Path(os.path.normpath(report.root / file)).is_relative_to(base)
            at = (file, line) if inside else (result.file, result.line)
            findings.append(finding(result, str(result.reason), level, text, *at))
            if position in report.tolerated:
                findings[-1].update(level="note", baselineState="unchanged")
        for warning in result.warnings:
            rules[warning.code] = warning.code.replace("-", " ").capitalize()
            text = f"{result.kernel}: {warning.message}"
            at = result.file, wording.warning_line(result, warning, report.root)
            findings.append(finding(result, warning.code, "warning", text, *at))
    run = {
        "tool": {
            "driver": {
                "name": "TheFormalEra",
                "version": VERSION,
                "rules": [{"id": k, "shortDescription": {"text": v}} for k, v in rules.items()],
            }
        },
        "originalUriBaseIds": {"SRCROOT": {"description": {"text": "The root of the repository."}}},
        "invocations": [
            {
                "executionSuccessful": all(p.severity != "error" for p in report.field_problems),
                "toolConfigurationNotifications": [
                    {"level": p.severity, "message": {"text": str(p)}} for p in report.problems
                ],
            }
        ],
        "results": findings,
    }
    return to_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _repository(root: Path) -> Path:
    return next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
