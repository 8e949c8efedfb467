"""Writes an audit's claims and reproducers as files that stand without it."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from theformalera.emit.files import write_atomically
from theformalera.emit.reproducers import write_reproducers
from theformalera.project.files import REPRODUCER_PREFIX
from theformalera.results import Verdict
from theformalera.tools.audit.auditing import verdict_of
from theformalera.tools.audit.summary import Summary
from theformalera.tools.draft.model import FunctionDraft
from theformalera.tools.draft.writing import file_names, render_claims


def claim_files(summary: Summary, folder: Path) -> Iterator[tuple[Path, str]]:
    """For each source file, the claims behind its functions' results."""
    claims: dict[str, list[FunctionDraft]] = defaultdict(list)
    for function in sorted(summary.functions):
        verdicts = (verdict_of([each]) for each in summary.audited[function])
        for claim in (verdict.claim for verdict in verdicts if verdict and verdict.claim):
            claims[function.file] += [claim] * (claim not in claims[function.file])
    for file, name in file_names(list(claims)).items():
        yield (
            folder / f"audit_{name}.py",
            render_claims(claims[file], folder, _search(summary, folder)),
        )


def _search(summary: Summary, folder: Path) -> list[str]:
    """The folders that the command imported from, less the one that every claim's file has."""
    own = (p for p in summary.recording.search if p != str(summary.project.root))
    return [os.path.relpath(path, folder) for path in own]


def reproducers(summary: Summary, folder: Path) -> Sequence[str | None]:
    """One for each finding, beside a file with the claim that it breaks."""
    folder, results, root = Path(os.path.abspath(folder)), [], summary.project.root
    search = [os.path.relpath(path, folder) for path in (*summary.recording.search, str(root))]
    for number, finding in enumerate(summary.findings, 1):
        result, claim = finding.decided.result, finding.decided.claim
        assert result.verdict is Verdict.FAILED and claim is not None
        path = folder / f"{REPRODUCER_PREFIX}claims" / f"finding_{number}.py"
        if result.counterexample:
            write_atomically(path, render_claims([claim], path.parent, [f"../{p}" for p in search]))
        results.append(replace(result, file=str(path)))
    written = write_reproducers(results, folder, root)
    return [written.get(number) for number in range(len(results))]
