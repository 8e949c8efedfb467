"""`check` imports torch only where it is used, and a lean torch becomes whole when asked."""

import subprocess
import sys
from pathlib import Path

import pytest
from shell_support import HEAD, kernel, spec, write

from theformalera.check.pool import CheckingPool
from theformalera.check.project import Checker
from theformalera.project.files import open_project
from theformalera.run.lean_torch import suffices
from theformalera.run.pool import Pool

IMPORTS = "import torch\nimport torch.nn.functional as F\n" + HEAD


def problems(folder, files):
    """The paths of the problems that a check finds, and whether it imported torch."""
    write(folder, files)
    with CheckingPool(open_project([folder], start=folder), 2) as pool:
        found = Checker(pool, None, "3.9.0").findings(pool.discover().claims)
        return [p.path for one in found for p in one.fields], pool._full._root is not None


def test_a_file_that_only_imports_torch_is_checked_without_it(tmp_path):
    files = {"a.py": IMPORTS + kernel(), "b.py": IMPORTS + kernel(extra="domain={'T': (0, 9)}")}
    assert problems(tmp_path, files) == (["b.add.domain.T"], False)


def test_no_answer_rests_on_the_stand_in(tmp_path):
    caught = "try:\n    N = torch.ones(3).numel()\nexcept BaseException:\n    N = 0\n"
    files = {
        "caught.py": IMPORTS + caught + kernel(extra="domain={'T': (N, 9)}"),
        "missing.py": IMPORTS + "import torch.no_such_part\n" + kernel(),
        "misspelt.py": IMPORTS + "F.sofmax\n" + kernel(),
        "own.py": HEAD + spec(body="x[:, :7]") + kernel(target="acme/ops@1.0:add"),
    }
    expected = ["missing", "misspelt", "own.add.function"]
    assert problems(tmp_path, files) == (expected, True)


def test_a_spec_is_traced_without_triton(tmp_path):
    body = "x + h if 'triton' not in __import__('sys').modules else x[:, :7]"
    files = {"ops.py": spec(body=body), "a.py": HEAD + kernel(target="acme/ops@1.0:add")}
    assert problems(tmp_path, files) == ([], True)


@pytest.mark.parametrize(("domain", "expected"), [("(2, 9)", []), ("1", ["ops.add.function"])])
def test_a_spec_that_fails_at_some_sizes_is_traced_for_each_annotation(tmp_path, domain, expected):
    narrowed = kernel(target="acme/ops@1.0:add", extra=f"domain={{'T': {domain}}}")
    files = {"ops.py": spec(body="x + h + x[1]"), "a.py": HEAD + narrowed}
    assert problems(tmp_path, files) == (expected, True)


def test_a_job_that_uses_torch_is_run_again_with_it(tmp_path):
    heuristic = "@triton.heuristics({'BLOCK': lambda a: torch.finfo(torch.half).bits})\n@triton.jit"
    source = kernel().replace(', "BLOCK": 128', "").replace("@triton.jit", heuristic)
    assert problems(tmp_path, {"a.py": IMPORTS + source}) == ([], True)


@pytest.mark.parametrize(
    ("source", "lean"),
    [
        ("import os, torch\nfrom helper import x  # not torch.compile", True),
        ("f = torch.compile(f)", False),
        ("from transformers import AutoConfig", False),
        ("tfe.kernel(\n    'liger_kernel.ops.swiglu:k')", False),
    ],
)
def test_lean_torch_is_for_files_that_need_no_more(source, lean):
    assert suffices({Path("a.py"): source.encode(), Path("helper.py"): b""}) is lean


@pytest.mark.parametrize(
    "use",
    [
        "from torch.export import Dim",
        "import importlib; importlib.import_module('torch.func').vmap",
        "assert torch.vmap(torch.sum)(torch.ones(2, 3)).tolist() == [3, 3]",
        "torch.compile(lambda x: x + 1, backend='eager')(torch.ones(2))",
    ],
)
def test_lean_torch_completes_itself(use):
    script = f"""
import sys
from theformalera.run.lean_torch import import_torch
import_torch()
import torch
assert "torch._meta_registrations" not in sys.modules
{use}
assert "torch._meta_registrations" in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_torch_is_imported_whole_if_it_will_not_import_in_parts(tmp_path):
    class Brittle(Pool):
        def _prepare(self, root, lean):
            if lean:
                root.call(int, "torch")
            super()._prepare(root, lean)

    write(tmp_path, {"a.py": IMPORTS + kernel()})
    with Brittle(open_project([tmp_path], start=tmp_path), preload=("torch",)) as pool:
        assert [claim.kernel for claim in pool.discover().claims] == ["add"]
