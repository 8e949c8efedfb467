"""What the workers run. Each job also says what it read, so that its answer can be cached."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from theformalera.project import importer, reads
from theformalera.project.claims import ClaimId, Failure
from theformalera.project.subject import Subject
from theformalera.run import worker
from theformalera.tools.check.findings import Findings

Answer = tuple[Findings, Mapping[str, str]]


def check_claim(version: str, catalog: bool, traces: bool, subject: Subject) -> Answer:
    from theformalera.tools.check.fields import Scope, check_annotation

    scope = Scope(subject.project.root, version, subject.own, subject.others, catalog, traces)
    scope = replace(scope, subject=subject if catalog else None)
    given = subject.written, subject.given_target, subject.claim.path
    found = check_annotation(*given, scope)
    if any(problem.path.startswith("references.") for problem in found.fields):
        # It fails again, but now with every spec to list.
        rest = [s for p in subject.unrelated_spec_files for s in importer.import_file(p).specs]
        found = check_annotation(*given, replace(scope, others=[*scope.others, *rest]))
    return found, reads.observed()


def check_batch(
    job: Callable[[Subject], Answer], batch: Sequence[ClaimId], subject: Subject
) -> list[Answer | Failure]:
    """Check several claims of one file, since a fork costs more than a check."""
    shared = subject.project, subject.spec_files, subject.unrelated_spec_files
    return [worker.work(job, claim, *shared) for claim in batch]


def check_file(root: Path, implemented: Collection[str] | None, path: Path) -> Answer:
    from theformalera.tools.check.specs import check_specs

    return check_specs(importer.import_file(path).specs, root, implemented), reads.observed()
