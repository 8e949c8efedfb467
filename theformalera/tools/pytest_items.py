"""Collects claims as pytest items, and proves the selected ones together."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import replace
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from theformalera.emit.wording import describe, on_gpu, printable
from theformalera.project.claims import ClaimId, Discovery
from theformalera.project.config import find_config
from theformalera.project.files import Project, open_project
from theformalera.project.problems import UsageError
from theformalera.results import Result
from theformalera.run.pool import Pool
from theformalera.run.proving import Prover
from theformalera.run.requirements import require_supported_triton

_DECLARES = re.compile(rb"\b(implements|pipeline|matches|safe|Spec)\(")


def _project(config: pytest.Config) -> Project:
    """The config's files, and any under pytest's own arguments that annotate or declare."""
    start = config.invocation_params.dir
    profile = config.getoption("theformalera_profile")
    named = config.args_source is pytest.Config.ArgsSource.ARGS
    configured = open_project((), profile, start) if find_config(start) else None
    if configured and not named:
        return configured
    paths = [p for p in _arguments(config) if p.is_dir() or (p.suffix == ".py" and p.exists())]
    project = open_project(paths or [start], profile, start)
    listed = configured.files if configured else ()
    files = [path for path in project.files if path in listed or _declares(path)]
    return replace(project, files=tuple(files))


def _arguments(config: pytest.Config) -> list[Path]:
    return [config.invocation_params.dir / arg.partition("::")[0] for arg in config.args]


def _declares(path: Path) -> bool:
    text = path.read_bytes()
    return b"theformalera" in text and _DECLARES.search(text) is not None


class Proofs:
    """The plugin's state for one run."""

    def __init__(self, config: pytest.Config) -> None:
        try:
            require_supported_triton()
            self.project = _project(config)
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None
        if config.args_source is not pytest.Config.ArgsSource.ARGS:
            covered = _arguments(config)
            outside = (f for f in self.project.files if not any(map(f.is_relative_to, covered)))
            config.args.extend(map(str, outside))
        self.config, self.results = config, dict[ClaimId, Result]()
        # Under xdist the parallelism is pytest's, and no process knows which items it will get.
        self.alone = not hasattr(config, "workerinput")
        pool = Pool(self.project, jobs=None if self.alone else 1)
        config.add_cleanup(pool.close)
        self.prover = Prover(pool, cache=not config.getoption("theformalera_no_cache"))

    @cached_property
    def found(self) -> Discovery:
        return self.prover.discover()

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
        others = yield
        if file_path not in self.project.files:
            return others
        # Pytest would import a kernel file that is named on the command line as a test module.
        if not any(fnmatch(file_path.name, p) for p in self.config.getini("python_files")):
            others = [other for other in others if type(other) is not pytest.Module]
        return [*others, KernelFile.from_parent(parent, path=file_path, proofs=self)]

    def pytest_collection_finish(self) -> None:
        if not self.found.claims and not self.found.broken:
            raise pytest.UsageError("--theformalera: no annotated kernel found")

    def result(self, claim: ClaimId, session: pytest.Session) -> Result:
        if claim not in self.results:
            items = session.items if self.alone else []
            subjects = [item.subject for item in items if isinstance(item, Proof)]
            claims = list(dict.fromkeys(s for s in (claim, *subjects) if isinstance(s, ClaimId)))
            self.results.update(zip(claims, self.prover.prove(claims), strict=True))
        return self.results[claim]


class KernelFile(pytest.File):
    def __init__(self, *, proofs: Proofs, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.proofs = proofs

    def collect(self) -> Iterator[Proof]:
        found, file, uses = self.proofs.found, self.proofs.project.show(self.path), Counter[str]()
        subjects: list[ClaimId | Result] = [*found.claims, *found.broken]
        for subject in (subject for subject in subjects if subject.file == file):
            target = f"{subject.target}{on_gpu(subject.gpu)}"
            name = printable(f"{subject.kernel}[{target}]") if subject.target else "import"
            uses[name] += 1
            name = name if uses[name] == 1 else f"{name[:-1]}-{uses[name]}]"
            yield Proof.from_parent(self, name=name, proofs=self.proofs, subject=subject)


class Proof(pytest.Item):
    def __init__(self, *, proofs: Proofs, subject: ClaimId | Result, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.proofs, self.subject = proofs, subject
        self.add_marker("theformalera")

    def runtest(self) -> None:
        result = self.subject
        if isinstance(result, ClaimId):
            result = self.proofs.result(result, self.session)
        for warning in result.warnings:
            self.warn(UserWarning(printable(f"{warning.code}: {warning.message}")))
        if result.reason is not None:
            pytest.fail(describe(result, self.proofs.project.root), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.subject.line - 1, self.name
