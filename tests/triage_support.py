"""Kernels and git repositories for the tests of `check` and `triage`."""

import json
import subprocess
import sys
from contextlib import nullcontext
from dataclasses import dataclass

import pytest
from shell_support import HEAD, TARGET, write

from theformalera import cli
from theformalera.cli import session, triage, verify
from theformalera.project.config import Config
from theformalera.project.files import Project
from theformalera.run.pool import Pool
from theformalera.tools.check import project as checking

CONFIG = """[project]
kernels = ["kernels"]

[profiles.decode]
domain = { T = [1, 256] }

[profiles.prefill]
"""
LAUNCH = "add_kernel[grid](x, h, y, n, BLOCK=1024)"


def source(extra="", before="", launch=LAUNCH, inside="", top="", needy=False, target=TARGET):
    """A kernel and its launcher. A `needy` one is right only for T <= 4096."""
    limit = "tl.minimum(n, 4096 * 5120)" if needy else "n"
    return f"""{HEAD}
{top}

@tfe.implements(
    {target!r},
    grid=("cdiv(T * 5120, BLOCK)",),
    bind={{"X": "x", "Hh": "h", "Y": "y", "n": "T * 5120", "BLOCK": 1024}},
    {extra}
)
@triton.jit
def add_kernel(X, Hh, Y, n, BLOCK: tl.constexpr):
    offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offs < {limit}
    {inside}
    tl.store(Y + offs, tl.load(X + offs, mask=mask) + tl.load(Hh + offs, mask=mask), mask=mask)


def add(x, h):
    T, H = x.shape
    y, n = x.new_empty(T, H), x.numel()
    grid = (triton.cdiv(n, 1024),)
    {before}
    {launch}
    return y
"""


def git(folder, *arguments):
    who = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    run = subprocess.run(["git", *who, *arguments], cwd=folder, capture_output=True, check=True)
    return run.stdout.decode()


@dataclass
class Run:
    code: int
    out: str
    err: str
    report: dict | None


class Workspace:
    """A folder in which commands run in this process, on one warm pool."""

    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self._monkeypatch, self._capsys = folder, monkeypatch, capsys

    def write(self, files):
        write(self.folder, files)

    def commit(self, files):
        """Commit files, as `origin/main`."""
        self.write(files)
        git(self.folder, "init", "-q", "-b", "main")
        git(self.folder, "add", ".")
        git(self.folder, "commit", "-q", "--allow-empty", "-m", "base")
        git(self.folder, "update-ref", "refs/remotes/origin/main", "HEAD")

    def run(self, command, *arguments):
        flags = [] if command == "guards" else ["--json", "-"]
        self._monkeypatch.setattr(sys, "argv", ["theformalera", command, *arguments, *flags])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        out, err = self._capsys.readouterr()
        return Run(stop.value.code, out, err, json.loads(out) if flags and out else None)

    def line(self, file, text):
        """A citation of the first line that has the text."""
        lines = (self.folder / file).read_text().splitlines()
        return f"{file}:{next(n for n, line in enumerate(lines, 1) if text in line)}"


@pytest.fixture(scope="session")
def warm_pool(tmp_path_factory):
    with Pool(Project(tmp_path_factory.mktemp("root"), Config(), ())) as pool:
        yield pool


@pytest.fixture
def space(warm_pool, tmp_path, monkeypatch, capsys):
    def turn(project, *options, **keywords):
        warm_pool.reset(project)
        warm_pool.before_import = None
        return nullcontext(warm_pool)

    for module in (checking, session, triage, verify):
        monkeypatch.setattr(module, "Pool", turn)
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.delenv("THEFORMALERA_CACHE_DIR", raising=False)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.chdir(tmp_path)
    return Workspace(tmp_path, monkeypatch, capsys)
