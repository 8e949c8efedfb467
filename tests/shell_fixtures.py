"""Fixtures for the tests that run commands and pools."""

import json
import os
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import pytest
from shell_support import settle, write

from theformalera import cli
from theformalera.cli import verify as verifying
from theformalera.project.config import Config
from theformalera.project.files import Project, open_project
from theformalera.run.pool import Pool


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("THEFORMALERA_CACHE_DIR", raising=False)
    monkeypatch.delenv("FORCE_COLOR", raising=False)


@pytest.fixture(scope="session")
def shared_pool(tmp_path_factory):
    """Importing torch is most of a small run, so the tests share one warm process."""
    with Pool(Project(tmp_path_factory.mktemp("root"), Config(), ())) as pool:
        yield pool


@pytest.fixture
def pool_for(shared_pool):
    def turn(project, jobs=None, timeout=None):
        shared_pool.reset(project)
        shared_pool.jobs, shared_pool.timeout = jobs or 2, timeout or project.config.timeout
        ours = {name: value for name, value in os.environ.items() if name.startswith("KERNEL_")}
        shared_pool.before_import = partial(settle, os.getcwd(), ours)
        return shared_pool

    return turn


@pytest.fixture
def pool_of(pool_for, tmp_path):
    """Write files, and return a pool for them."""

    def make(files, paths=(".",), profile=None, **options):
        write(tmp_path, files)
        return pool_for(open_project(paths, profile), **options)

    return make


@dataclass
class Run:
    code: int
    out: str
    err: str
    report: dict | None

    def column(self, key):
        return [result[key] for result in self.report["results"]]


@pytest.fixture
def verify(pool_for, monkeypatch, capsys, tmp_path):
    """Write files, and run `theformalera verify` in this process."""
    monkeypatch.setattr(verifying, "Pool", lambda *given: nullcontext(pool_for(*given)))
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)

    def run(files, *arguments):
        write(tmp_path, files)
        report = tmp_path / "report.json"
        report.unlink(missing_ok=True)
        flags = [] if "--json" in arguments else ["--json", str(report)]
        monkeypatch.setattr(sys, "argv", ["theformalera", "verify", *arguments, *flags])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        written = json.loads(report.read_text()) if report.exists() else None
        return Run(stop.value.code, *capsys.readouterr(), written)

    return run
