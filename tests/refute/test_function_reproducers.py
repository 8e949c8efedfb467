"""A function's reproducer exits 1, and 0 once the function or its claim is corrected."""

import json
import subprocess
import sys

import pytest
from refute_support import SAMPLES, function_result

FUNCTIONS = SAMPLES / "functions.py"
FIXES = {
    "ignores_strides": ("MISMATCH", "assume=[]", 'assume=["contiguous(x)"]'),
    "hides_in_rounding": ("MISMATCH", "2.0001", "2.0"),
    "has_another_type": ("MISMATCH", ".float()", ""),
    "allocates_on_the_cpu": ("CRASH", "dtype=x.dtype))", 'dtype=x.dtype, device="cuda"))'),
    "does_not_compile": ("COMPILE", "BLOCK=24", "BLOCK=16"),
    "reuses_its_input": ("MISMATCH", "overwrites=[]", 'overwrites=["x"]'),
    "outgrows_the_grid": ("GRID", "rows[(1, len(x))]", "rows[(len(x),)]"),
    "is_timed": ("MISMATCH", 'key=["n"]', 'key=["n"], restore_value=["x"]'),
    "forgets_expanded_gradients": ("OUT_OF_BOUNDS", "max(grad.stride(0), 1)", "grad.stride(0)"),
    "overflows": ("PRECISION", "shift=False", "shift=True"),
    "races_between_threads": ("RACE", "# no barrier", "tl.debug_barrier()"),
    "is_ragged": ("MISMATCH", " + 1 * b", ""),
    "returns_garbage": ("UNWRITTEN", "x.new_empty(len(x) + 1)", "x.new_zeros(len(x) + 1)"),
    "has_a_batch_norm": ("MISMATCH", "normed(x), 3.0", "normed(x), 2.0"),
    "takes_complex": ("MISMATCH", "flatten(), 0.25", "flatten(), 0.5"),
}


@pytest.mark.parametrize("name", FIXES)
def test_it_shows_the_fault_until_that_is_fixed(name, status, tmp_path):
    script, fixed, (reason, old, new) = tmp_path / "script.py", tmp_path / "fixed.py", FIXES[name]
    result = function_result(FUNCTIONS, name)
    assert result.reason == reason
    script.write_text(result.counterexample.script)
    assert old in FUNCTIONS.read_text()
    fixed.write_text(FUNCTIONS.read_text().replace(old, new))
    assert (status(script), status(script, fixed)) == (1, 0)


def test_trouble_in_the_reproducer_does_not_pass_for_the_fault(status, tmp_path):
    script, broken = tmp_path / "script.py", tmp_path / "broken.py"
    script.write_text(function_result(FUNCTIONS, "hides_in_rounding").counterexample.script)
    unknown = "tl.inline_asm_elementwise('', '=r,r', [i], tl.int32, True, 1)"
    broken.write_text(FUNCTIONS.read_text().replace("src + i * step", f"src + {unknown}"))
    assert (status(script, broken), status(script, tmp_path / "missing.py")) == (2, 2)


REFERENCE = """
import torch

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.ones(1, 4096))

    def forward(self, x):
        return x * self.gain

def get_inputs():
    return [torch.rand(65536, 4096)]

def get_init_inputs():
    return []
"""
CANDIDATE = """
import torch, triton, triton.language as tl

@triton.jit
def kernel(x, gain, out):
    i = tl.program_id(0) * 4096 + tl.arange(0, 4096)
    tl.store(out + i, tl.load(x + i) * tl.load(gain + i % 2048))

class ModelNew(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.g = torch.nn.Parameter(torch.ones(4096))

    def forward(self, x):
        out = torch.empty_like(x)
        kernel[(len(x),)](x, self.g, out)
        return out
"""


def test_a_pair_of_files_with_tensors_too_large_to_fill(status, tmp_path):
    (tmp_path / "old.py").write_text(REFERENCE)
    (tmp_path / "new.py").write_text(CANDIDATE)
    (tmp_path / "fixed.py").write_text(CANDIDATE.replace("2048", "4096"))
    flags = ["--given", "--no-cache", "--json", "report.json", "--reproducers", "out"]
    command = [sys.executable, "-m", "theformalera", "compare", "old.py", "new.py", *flags]
    subprocess.run(command, cwd=tmp_path, capture_output=True)
    (result,) = json.loads((tmp_path / "report.json").read_text())["results"]
    script = tmp_path / result["counterexample"]["reproducer"]
    assert (status(script), status(script, tmp_path / "fixed.py")) == (1, 0)
