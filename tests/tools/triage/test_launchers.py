"""One kernel and one guard module, under every launcher of launchers.txt."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from shell_support import TARGET, write
from triage_support import source

from theformalera.annotation import RECORDED
from theformalera.catalog import find
from theformalera.claims.annotated.resolve import resolve
from theformalera.errors import Place
from theformalera.project.config import Profile
from theformalera.tools.triage.cells import Cells
from theformalera.tools.triage.index import Index
from theformalera.tools.triage.launches import Finder, stated
from theformalera.tools.triage.model import Kind, Launched
from theformalera.tools.triage.world import World

IMPORTS = """from kernels.add import add_kernel
from kernels._theformalera_guards import *
"""
LAUNCH = "add_kernel[(triton.cdiv(x.numel(), 1024),)](x, h, torch.empty_like(x), x.numel(), 1024)"
_, *PARTS = re.split(r"(?m)^## (.*)\n", Path(__file__).with_name("launchers.txt").read_text())
LAUNCHERS = dict(zip(PARTS[::2], PARTS[1::2], strict=True))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project") / "kernels"
    write(folder, {"__init__.py": "", "add.py": source('assume=["T <= 4096"],', launch="pass")})
    emit = ["guards", ".", "--emit", "_theformalera_guards.py", "--no-cache"]
    subprocess.run([sys.executable, "-m", "theformalera", *emit], cwd=folder, check=True)
    runpy.run_path(str(folder / "add.py"))
    annotation, node = RECORDED.pop(), find(TARGET)
    return folder, World(annotation, node, resolve(annotation, node), 0)


@pytest.mark.parametrize("title", LAUNCHERS)
def test_a_launcher_gets_its_cell(title, project, tmp_path):
    folder, world = project
    text = LAUNCHERS[title].replace("LAUNCH", LAUNCH).replace("GUARD", "guard_add_kernel(len(x))")
    files = re.split(r"(?m)^--- (.*)\n", f"--- app.py\n{IMPORTS}{text}")[1:]
    write(tmp_path, dict(zip(files[::2], files[1::2], strict=True)))
    finder = Finder(Index([folder, tmp_path]))
    assert all(file.tree.body for file in finder.index.sources.values() if file.text)
    condition = stated(Kind.ASSUMPTION, "T <= 4096", Place("add.py", 1))
    launched = finder.complete(Launched("add_kernel", world.step.kernel.place, 0, (), (condition,)))
    found = "unused"
    if launched.sites:
        cells = Cells(world, launched, finder.guard_modules(), lambda module: True, {})
        cell = cells.cell(condition, Profile("any"))
        found = "fallback" if cell.fallback else cell.state
        found += " indirect" * (cell.covered and "indirect" in cell.tags)
    assert found == title.partition(":")[0]
